"""The real API server and etcd, killed, stopped and paused."""

import signal
from collections.abc import Iterator

import pytest

from testbed import Cluster, Webhook, rule, unique
from testbed.objects import broken_api_service, crd

RECOVERY = 10


@pytest.fixture(scope="module")
def victim() -> Iterator[Cluster]:
    with Cluster() as cluster:
        yield cluster


def test_a_restart_is_survived_by_a_user_bound_by_rbac(victim):
    api, name = victim.api.within(victim.namespace()), unique("late")
    api.create(crd("restart.example.com"))
    api.create({"apiVersion": "restart.example.com/v1", "kind": "Widget", "metadata": {"name": "stays"}})
    product = victim.product(victim.write_kubeconfig(victim.user("reader", [rule("get list watch", "*")])))
    widget = {
        "check": "resource",
        "kind": "Widget",
        "name": "stays",
        "namespace": api.namespace,
        "timeout": 300,
    }
    waiting = product.start(check="namespace", name=name, timeout=300).wait_for("NotFound")
    not_fooled = product.start(**widget, state="absent").wait_for("StillPresent")

    victim.api_server.kill()
    waiting.wait_for("ApiUnavailable")
    # These meet the new server in its first moments, when it denies everyone and knows no custom kind.
    started_blind = product.start(**widget).wait_for("ApiUnavailable")
    not_fooled_blind = product.start(**widget, state="absent").wait_for("ApiUnavailable")
    victim.start_api_server()
    victim.namespace(name)

    assert waiting.result(within=RECOVERY).expect("ready")["api_retries"] > 0
    started_blind.result(within=RECOVERY).expect("ready")
    for run in (not_fooled, not_fooled_blind):
        run.wait_for("StillPresent")
    api.delete("Widget", "stays")
    for run in (not_fooled, not_fooled_blind):
        run.result(within=RECOVERY).expect("ready")


def test_watches_left_silent_by_sigterm_are_given_up(victim):
    name, product = unique("late"), victim.product()
    waiting = product.start(check="namespace", name=name, timeout=300).wait_for("NotFound")
    doomed = product.start(check="namespace", name="never", timeout=12).wait_for("NotFound")
    stopping = victim.api_server.process
    victim.api_server.signal(signal.SIGTERM)
    try:
        result = doomed.result()
    finally:
        # The old process has closed its port, but lingers while it has watches to serve.
        victim.start_api_server()
    result.expect("unknown", "ApiUnavailable", "NotFound")
    assert result["elapsed"] <= 13
    victim.namespace(name)
    waiting.result(within=RECOVERY).expect("ready")
    stopping.kill()


def test_a_paused_etcd_is_unknown_and_then_survived(victim):
    name, product = unique("late"), victim.product()
    waiting = product.start(check="namespace", name=name, timeout=300).wait_for("NotFound")
    with victim.etcd.paused():
        started_blind = product.start(check="namespace", name="default", timeout=300)
        result = product.run(check="namespace", name="default", timeout=5)
    result.expect("unknown", "ApiUnavailable")
    assert result["elapsed"] <= 6
    started_blind.result(within=RECOVERY).expect("ready")
    victim.namespace(name)
    waiting.result(within=RECOVERY).expect("ready")


def test_a_broken_api_service_spoils_only_its_own_group(victim):
    api, product = victim.api.within(victim.namespace()), victim.product()
    api.create(crd("healthy.example.com", "Gadget"))
    api.create({"apiVersion": "healthy.example.com/v1", "kind": "Gadget", "metadata": {"name": "one"}})
    api.create(broken_api_service("broken.example.com"))
    api.wait(
        "APIService",
        "v1.broken.example.com",
        lambda found: found["status"]["conditions"][0]["status"] == "False",
    )

    checks = [
        {"check": "namespace", "name": api.namespace},
        {"check": "resource", "kind": "gadget", "name": "one"},
        Webhook(victim, api.namespace).install().check,
    ]
    result = product.run(checks=checks, namespace=api.namespace, timeout=30)
    assert result["converged"], result

    hidden = {"check": "resource", "api_version": "broken.example.com/v1", "kind": "Thing", "name": "one"}
    product.run(**hidden, state="absent", timeout=2).expect("unknown", "ApiUnavailable", "broken.example.com")
