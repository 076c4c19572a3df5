"""ansible-doc, the argument specs and the READMEs agree with the binary and with each other."""

import json
import re

import pytest
import yaml

from testbed import ROOT, Json
from testbed.playbook import command

ROLES = sorted((ROOT / "roles").iterdir())


@pytest.fixture(scope="module")
def manual() -> Json:
    shown = command(
        "ansible-doc", "--json", "--module-path", ROOT / "roles/kube_converge/library", "kube_converge"
    )
    return dict(json.loads(shown)["kube_converge"])


@pytest.fixture(scope="module")
def schema(binary) -> Json:
    return dict(json.loads(command(binary, "schema")))


def role_options(name: str) -> Json:
    specs = yaml.safe_load((ROOT / "roles" / name / "meta/argument_specs.yml").read_text())
    return dict(specs["argument_specs"]["main"]["options"])


def test_ansible_doc_shows_the_options_of_the_binary(manual, schema):
    options = [
        *schema["run"],
        *schema["common"],
        *(o for each in schema["checks"].values() for o in each["options"]),
    ]
    shown, remedy = manual["doc"]["options"], "run scripts/docs"
    assert shown.keys() == {option["name"] for option in options}, remedy
    for option in options:
        entry = shown[option["name"]]
        text = re.sub(r"[CV]\((.*?)\)", r"\1", " ".join(entry["description"]))
        assert option["help"].replace("`", "") in text, remedy
        assert entry["type"] in (option["type"], "raw"), remedy
        for key in ("aliases", "choices"):
            of_all_checks = {word for each in options if each["name"] == option["name"] for word in each[key]}
            assert set(entry.get(key, [])) == of_all_checks - (shown.keys() if key == "aliases" else set()), (
                remedy
            )
        if f"The default is {option['default']}." not in text:
            assert entry.get("default") == yaml.safe_load(option["default"] or ""), remedy


def test_ansible_doc_shows_every_key_of_a_result(manual, product):
    result = product.run(checks=[{"check": "namespace", "name": "absent"}, {"check": "api"}], timeout=0)
    assert result.keys() - {"changed", "failed"} <= manual["return"].keys()
    assert result["checks"][0].keys() <= manual["return"]["checks"]["contains"].keys()


def test_the_examples_are_valid(manual, binary, tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/main.yml").write_text(manual["examples"])
    assert json.loads(command(binary, "lint", "--output", "json", tmp_path))["findings"] == []


def test_the_role_takes_options_that_the_binary_has(schema):
    run = {option["name"]: option for option in schema["run"]}
    for variable, spec in role_options("kube_converge").items():
        if (name := variable.removeprefix("kube_converge_")) not in ("binary", "cache_dir"):
            assert spec["type"] in (run[name]["type"], "raw")
            assert spec.get("no_log", False) == run[name]["secret"]


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_defaults_specs_and_readme_agree(role):
    options, readme = role_options(role.name), (role / "README.md").read_text()
    facts = {"kube_converge_result", "tls_gate_stage", "tls_gate_url", "tls_gate_redirect"}
    assert set(re.findall(f"`({role.name}_[a-z_]+)`", readme)) <= options.keys() | facts
    for file in role.glob("defaults/main.yml"):
        defaults = yaml.safe_load(file.read_text())
        assert defaults.keys() == {name for name, spec in options.items() if not spec.get("required")}
        literal = {name: value for name, value in defaults.items() if "{{" not in str(value)}
        assert literal == {name: spec["default"] for name, spec in options.items() if "default" in spec}
