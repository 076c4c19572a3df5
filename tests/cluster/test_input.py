"""Input that is very large, or has a typo in it."""

import json

import pytest
import yaml

from testbed.processes import scratch
from testbed.product import Product

SECRET = "hunter2"


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_list_takes_less_than_eight_times_its_size(form):
    item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "NAME"}}
    item["data"] = {f"key-{number}": f"value-{number}" for number in range(400)}
    one = json.dumps(item) if form == "json" else yaml.safe_dump([item])
    items = [one.replace("NAME", f"c{number}") for number in range((9 << 20) // len(one))]
    # kubectl prints the kind after the items.
    text = (
        f'{{"apiVersion": "v1", "items": [{",".join(items)}], "kind": "List"}}'
        if form == "json"
        else f"apiVersion: v1\nitems:\n{''.join(items)}kind: List\n"
    )
    capped = Product(prefix=["prlimit", f"--data={8 * len(text)}"])
    ran = capped.cli("judge", "--output", "json", scratch("list", text))
    assert ran.returncode == 0, ran.stderr
    assert len(json.loads(ran.stdout)["checks"]) == len(items)


def test_yaml_brackets_around_too_much_are_refused():
    text = f"# Not JSON.\n{{kind: List, items: [{'{kind: ConfigMap},' * (1 << 19)}]}}"
    ran = Product().cli("judge", scratch("list", text))
    assert ran.returncode == 2
    assert "brackets hold more than the limit of 200000 entries" in ran.stderr


@pytest.mark.parametrize("kind", ["deployment", "DEPLOYMENT", "Deployment."])
def test_a_kind_in_another_spelling_keeps_its_rule(kind):
    saved = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web", "generation": 1}}
    saved |= {"spec": {"replicas": 2.0}, "status": {"observedGeneration": 1}}
    ran = Product().cli("judge", "-", stdin=json.dumps(saved))
    assert ran.returncode == 1
    assert "Deployment web" in ran.stdout
    assert "0 of 2" in ran.stdout


@pytest.mark.parametrize(
    "definition",
    [
        f"{{kind: Secret, stringData: {{password:{SECRET}}}",
        f'{{kind: Secret, data: {{password:"{SECRET}"}}',
        f"{{kind: Pod, spec: {{containers: [{{name: a, image: a, env: [{{name: PW, value:{SECRET}}}]}}]}}",
    ],
)
def test_a_value_that_ran_into_its_key_is_not_quoted(product, definition):
    result = product.run(check="admission", definition=definition + ", apiVersion: v1, metadata: {name: a}}")
    result.expect("failed", "Invalid", "[hidden]")
    assert SECRET not in json.dumps(result)
