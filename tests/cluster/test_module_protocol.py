"""Ansible's binary-module protocol, and options that are refused before any request."""

import json

import pytest

from testbed import Product
from testbed.fault_proxy import FaultProxy
from testbed.processes import scratch

DEFAULT = {"check": "namespace", "name": "default"}


def test_arguments_come_from_a_file_and_stdout_holds_one_result(product):
    internal = {"_ansible_check_mode": True, "_ansible_verbosity": 4, "_ansible_not_invented_yet": {"a": 1}}
    finished = product.cli(scratch("args", json.dumps(DEFAULT | internal)))
    result = json.loads(finished.stdout)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert result.keys() >= {
        "changed",
        "failed",
        "rc",
        "converged",
        "elapsed",
        "api_retries",
        "warnings",
        "msg",
    }
    assert result["checks"][0].keys() >= {
        "id",
        "check",
        "target",
        "status",
        "reason",
        "message",
        "elapsed",
        "details",
    }
    assert not result.keys() & {"skipped", "results", "items"}


def test_the_details_of_a_single_check_also_stand_at_the_top(product, webhook):
    result = product.run(**webhook.install().check).expect("ready", unverified=["service"])
    assert result.check["details"]
    assert result.check["details"].items() <= result.items()


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": "30"},
        {"timeout": 30.5},
        {"timeout": "1m30s"},
        {"wait_timeout": "5m"},
        {"required": "yes", "validate_certs": "True"},
        {"namespace": None, "context": None, "kubeconfig": None, "checks": None, "stable_for": None},
    ],
    ids=str,
)
def test_strings_and_nulls_are_taken_as_ansible_means_them(product, options):
    product.run(**DEFAULT, **options).expect("ready")


def test_a_string_can_make_a_check_optional(product):
    result = product.run(check="namespace", name="never", required="no", timeout="0")
    assert (result["rc"], result.check["status"]) == (0, "pending")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (DEFAULT | {"timeuot": 5}, ["timeuot", "timeout"]),
        ({"checks": [DEFAULT, {"check": "webhook", "servce": "hook"}]}, ["servce", "service"]),
        ({"check": "webhok"}, ["webhok", "webhook"]),
        ({"check": "webhook", "probe": "htp"}, ["probe", "http"]),
        (DEFAULT | {"timeout": "soon"}, ["timeout", "soon"]),
        (DEFAULT | {"timeout": -1}, ["timeout"]),
        (DEFAULT | {"required": "perhaps"}, ["required", "perhaps"]),
        (DEFAULT | {"service": "hook"}, ["service"]),
        ({"check": "webhook", "min_count": "two"}, ["min_count"]),
        ({"check": "webhook", "service": "hook", "configuration": "hook"}, ["service", "configuration"]),
        ({"check": "namespace", "name": ["a", "b"]}, ["name"]),
        ({"check": "namespace", "name": "../secrets"}, ["name", "../secrets"]),
        ({"check": "namespace", "name": ""}, ["name"]),
        ({"check": "webhook", "service": "hook", "namespace": "Shop?x=1"}, ["namespace"]),
        ({"checks": []}, ["checks"]),
        ({"checks": [DEFAULT], **DEFAULT}, ["checks"]),
        ({"checks": [DEFAULT | {"id": "twin"}, DEFAULT | {"id": "twin"}]}, ["twin"]),
        ({}, ["check"]),
    ],
    ids=str,
)
def test_bad_options_fail_before_any_request(cluster, options, words):
    proxy = FaultProxy(cluster)
    result = proxy.product.run(**options)
    assert (result["rc"], result["failed"], result["changed"], result["converged"]) == (2, True, False, False)
    assert [word for word in words if word not in result["msg"]] == [], result["msg"]
    assert proxy.connections == 0


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "null", "\x00\xff", "[" * 100_000], ids=lambda text: repr(text[:5])
)
def test_arguments_that_are_no_json_object_still_get_a_result(text):
    finished = Product().cli("-", stdin=text)
    result = json.loads(finished.stdout)
    assert (result["rc"], result["failed"], finished.stderr) == (2, True, "")


def test_the_result_is_plain_ascii(product):
    name = "caf\u00e9 \u2028 \U0001f680"
    finished = product.cli("-", stdin=json.dumps(DEFAULT | {"id": name}))
    assert finished.stdout.isascii()
    assert json.loads(finished.stdout)["checks"][0]["id"].startswith("caf\u00e9")


def test_no_cluster_at_all_is_a_configuration_error():
    result = Product().run(**DEFAULT, timeout=0)
    assert (result["rc"], result["failed"]) == (2, True)
    assert "kubeconfig" in result["msg"]
