"""Users who lack some rights, or all of them."""

import json
import time

import pytest

from testbed import authority, rule, unique
from testbed.processes import scratch

pytestmark = pytest.mark.side_by_side(at_once=16)

GRACE = 15


def as_user(cluster, *rules):
    name = unique("someone")
    return name, cluster.product(cluster.write_kubeconfig(cluster.user(name, rules)))


def test_a_denial_ends_after_the_grace_naming_user_verb_and_resource(cluster):
    user, product = as_user(cluster)
    result = product.run(check="namespace", name="default", timeout=120)
    result.expect("unknown", "Forbidden", user, "namespaces")
    assert "list" in result["msg"] or "get" in result["msg"]
    assert GRACE - 3 <= result["elapsed"] <= GRACE + 10
    assert result.check["hint"]


def test_a_rejected_token_ends_after_the_grace_and_is_not_shown(cluster):
    run = cluster.product(cluster.write_kubeconfig({"token": "s3cr3t-revoked"})).start(
        check="namespace", name="default", timeout=120
    )
    result = run.result().expect("unknown", "Unauthorized")
    assert GRACE - 3 <= result["elapsed"] <= GRACE + 10
    assert "s3cr3t" not in json.dumps(result) + run.trace


def test_rights_that_arrive_within_the_grace_are_used(cluster):
    user, product = as_user(cluster)
    run = product.start(check="namespace", name="default", timeout=120).wait_for("Forbidden")
    cluster.grant(user, [rule("get list watch", "namespaces")])
    run.result(within=10).expect("ready")


def test_a_denied_optional_check_only_warns(cluster):
    _, product = as_user(cluster, rule("get list watch", "namespaces"))
    checks = [{"check": "namespace", "name": "default"}, {"check": "webhook", "required": False}]
    result = product.run(checks=checks, timeout=120)
    assert (result["rc"], result["checks"][1]["reason"]) == (0, "Forbidden"), result
    assert any("Forbidden" in warning for warning in result["warnings"])


@pytest.mark.parametrize("verbs", ["get", "list", "get list", "list watch"])
def test_a_user_who_may_read_in_any_way_succeeds(cluster, verbs):
    _, product = as_user(cluster, rule(verbs, "namespaces"))
    name = unique("late")
    run = product.start(check="namespace", name=name, timeout=120).wait_for("NotFound")
    # Being refused a watch must not use up the grace.
    time.sleep(GRACE + 2)
    cluster.namespace(name)
    run.result(within=10).expect("ready")


def test_rights_on_one_name_are_enough(cluster):
    _, product = as_user(cluster, rule("get", "namespaces") | {"resourceNames": ["default"]})
    product.run(check="namespace", name="default", timeout=0).expect("ready")


def test_a_wrong_authority_for_the_api_server_fails_quickly(cluster):
    text = cluster.kubeconfig.read_text().replace(cluster.ca.bundle, authority().bundle)
    result = cluster.product(scratch("kubeconfig", text)).run(check="namespace", name="default", timeout=120)
    assert result["failed"]
    assert result["rc"] in (2, 3)
    assert "certificate" in result["msg"]
    assert result["elapsed"] < 10
