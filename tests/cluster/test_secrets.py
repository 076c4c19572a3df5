"""Secrets are planted in every kind of source that is quoted. No output shows one, and the cause stays."""

import base64
import json
import random
import string

import pytest
import yaml

from testbed import unique
from testbed.helm import Helm, chart
from testbed.objects import config_map, crd
from testbed.processes import scratch
from testbed.web_server import WebServer, text
from testbed.workloads import pod, workload

CAUSE = "lookup db-0.db.shop.svc: no such host"
ALPHABETS = [string.ascii_lowercase, string.ascii_letters + string.digits, string.hexdigits + "!#%*+,-./@^_~"]

pytestmark = pytest.mark.side_by_side


def secret_of(seed):
    """From an ordinary word, which only its source gives away, to one full of punctuation."""
    chance = random.Random(seed)
    return "z" + "".join(chance.choices(ALPHABETS[seed % len(ALPHABETS)], k=chance.randint(8, 24))) + "q"


def ended_pod(cluster, api, secret, volumes=(), **container):
    definition = pod("web")
    definition["spec"]["volumes"] = volumes
    definition["spec"]["containers"][0] |= container
    cluster.kubelet.set_state(api.create(definition), "Failed", f"tried {secret}, {CAUSE}")
    return {"check": "resource", "kind": "Pod", "name": "web"}


def variable(cluster, api, secret):
    return ended_pod(cluster, api, secret, env=[{"name": "DB_PASSWORD", "value": secret}])


def argument(cluster, api, secret):
    return ended_pod(cluster, api, secret, args=["--api-key", secret])


def variable_from_a_secret(cluster, api, secret):
    api.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"a": secret}}
    )
    return ended_pod(cluster, api, secret, envFrom=[{"secretRef": {"name": "db"}}])


def mounted_secret(cluster, api, secret):
    api.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"a": secret}}
    )
    volumes = [{"name": name, "secret": {"secretName": name, "optional": True}} for name in ("db", "absent")]
    mounts = [{"name": each["name"], "mountPath": f"/{each['name']}"} for each in volumes]
    return ended_pod(cluster, api, secret, volumes, volumeMounts=mounts)


def returned_object(cluster, api, secret):
    """With no `check`, the objects are returned as k8s_info returns them."""
    return variable(cluster, api, secret) | {"check": None}


def waiting_container(cluster, api, secret):
    message = f"Server=db;User Id=sa;Pwd={secret}; ##[error] ::error::{CAUSE}"
    cluster.kubelet.set_state(api.create(pod("web")), "CreateContainerError", message)
    return {"check": "resource", "kind": "Pod", "name": "web"}


def condition(cluster, api, secret):
    group = f"{unique('group')}.example.com"
    api.create(crd(group))
    ready = {"type": "Ready", "status": "False", "message": f"postgres://shop:{secret}@db failed: {CAUSE}"}
    widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}}
    api.create(widget | {"status": {"conditions": [ready]}})
    return {"check": "resource", "kind": f"widgets.{group}", "name": "one"}


def expression(cluster, api, secret):
    deployment = workload("Deployment", replicas=0)
    variables = [{"name": "DB_PASSWORD", "value": secret}, {"name": "NOTE", "value": CAUSE}]
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = variables
    api.create(deployment)
    api.wait("Deployment", "web", lambda found: found["status"].get("observedGeneration"))
    containers = "spec.template.spec.containers"
    test = f"{containers}.size() == 2 || {containers}[0].env.exists(each, each.value == '')"
    return {"check": "resource", "kind": "Deployment", "name": "web", "expression": test}


def default_of_a_chart(cluster, api, secret):
    directory = chart([config_map("settings", labels={"a": "{{ .Values.db.password }} " + CAUSE})])
    (directory / "values.yaml").write_text(json.dumps({"db": {"password": f"{secret}!"}}))
    Helm(cluster, api.namespace).run("install", "shop", directory, fails=True)
    return {"check": "helm", "name": "shop"}


def dry_run(cluster, api, secret):
    definition = config_map("settings", labels={"token": f"{secret}!", "b": CAUSE})
    return {"check": "admission", "definition": definition}


def credential_plugin(cluster, api, secret):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "interactiveMode": "Never",
        "command": "sh",
        "args": ["-c", f'echo "tried $PIN, {CAUSE}" >&2; exit 1'],
        "env": [{"name": "PIN", "value": secret}],
    }
    return {"check": "api", "kubeconfig": str(cluster.write_kubeconfig({"exec": plugin}))}


def header(cluster, api, secret):
    server = WebServer(cluster).started({"/": text(500, f"tried {secret}, {CAUSE}")})
    return {"check": "http", "url": server.url, "headers": {"Authorization": f"Bearer {secret}"}}


SOURCES = [
    variable,
    argument,
    variable_from_a_secret,
    mounted_secret,
    returned_object,
    waiting_container,
    condition,
    expression,
    default_of_a_chart,
    dry_run,
    credential_plugin,
    header,
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", SOURCES)
def test_no_output_shows_a_secret(cluster, api, product, source, seed):
    secret, junit = secret_of(seed + 3 * SOURCES.index(source)), scratch("junit")
    options = source(cluster, api, secret) | {"timeout": 0}
    module = product.start(**options)
    result = module.result()
    printed = product.cli("run", "-", "-v", "--junit", junit, stdin=yaml.safe_dump(options))

    everything = "\n".join(
        [json.dumps(result), module.trace, printed.stdout, printed.stderr, junit.read_text()]
    )
    assert secret not in everything, everything
    assert base64.b64encode(secret.encode()).decode() not in everything
    assert "##[" not in everything
    assert " ::error::" not in everything
    assert result["failed"]
    # The body of an answer is not quoted at all.
    assert CAUSE in result["msg"] or source is header, result


def test_a_secret_in_a_task_is_not_linted_into_the_open(cluster, product):
    secret, tasks = secret_of(1), scratch("tasks").with_suffix(".yml")
    tasks.write_text(f"- shell: DB_PASS={secret} kubectl --token {secret} get endpoints web\n")
    for output in ("text", "json", "github", "sarif"):
        printed = product.cli("lint", "--output", output, tasks)
        assert printed.returncode == 1
        assert secret not in printed.stdout + printed.stderr
