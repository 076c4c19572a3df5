"""API faults that never heal: the run ends on time, and claims nothing that it did not see."""

import itertools
import time

import pytest

from testbed import Json, unique
from testbed.fault_proxy import (
    REQUEST_FAULTS,
    RETRY_AFTER,
    FaultProxy,
    is_discovery,
    is_watch,
)
from testbed.objects import config_map, widget

pytestmark = pytest.mark.side_by_side(at_once=16)

TIMEOUT = 8


def assert_on_time(result: Json, timeout: int) -> None:
    assert timeout <= result["elapsed"] <= timeout + 1, result


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_lasting_fault_ends_on_time_as_unknown(cluster, fault):
    proxy = FaultProxy(cluster)
    proxy.inject(fault)
    result = proxy.product.run(check="namespace", name="default", timeout=TIMEOUT)
    cause = {"refused": ["refused"], "429": ["429"], "500": ["leader changed"], "502-html": ["502"]}
    result.expect("unknown", "Unauthorized" if fault == "401" else "ApiUnavailable", *cause.get(fault, []))
    assert "<html>" not in result["msg"]
    assert_on_time(result, TIMEOUT)
    proxy.assert_bounded(result["elapsed"])


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_lasting_fault_in_mid_wait_keeps_the_last_thing_seen(cluster, fault):
    proxy = FaultProxy(cluster)
    run = proxy.product.start(check="namespace", name="never", timeout=2 * TIMEOUT).wait_for("NotFound")
    proxy.inject(fault)
    result = run.result().expect("unknown", None, "NotFound")
    assert result["elapsed"] <= 2 * TIMEOUT + 1


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
@pytest.mark.parametrize("stage", ["discovery", "list"])
def test_no_fault_reads_as_absent(cluster, stage, fault):
    proxy, check = FaultProxy(cluster), widget(cluster)
    proxy.inject(fault, only=lambda request: is_discovery(request) == (stage == "discovery"))
    proxy.product.run(**check, state="absent", timeout=TIMEOUT).expect("unknown")


@pytest.mark.parametrize("fault", ["watch-silent", "unanswered", "503"])
def test_a_stale_view_does_not_complete_a_pass(cluster, fault):
    proxy, api, late = FaultProxy(cluster), cluster.api.within(cluster.namespace()), unique("late")
    api.create(config_map("early"))
    checks = [
        {"check": "resource", "kind": "ConfigMap", "name": "early"},
        {"check": "namespace", "name": late},
    ]
    run = proxy.product.start(checks=checks, namespace=api.namespace, timeout=2 * TIMEOUT)
    proxy.wait_for(lambda seen: is_watch(seen.request) and "configmaps" in seen.request.target)
    proxy.inject(fault, only=lambda request: "configmaps" in request.target)
    api.delete("ConfigMap", "early")
    time.sleep(2)
    cluster.namespace(late)
    result = run.result()
    expected = "pending" if fault == "watch-silent" else "unknown"
    assert [check["status"] for check in result["checks"]] == [expected, "ready"], result


@pytest.mark.parametrize("fault", ["watch-silent", "unanswered", "refused"])
def test_time_without_a_view_does_not_count_as_stable(cluster, fault):
    proxy, api = FaultProxy(cluster), cluster.api.within(cluster.namespace())
    api.create(config_map("brief"))
    check = {"check": "resource", "kind": "ConfigMap", "name": "brief", "namespace": api.namespace}
    run = proxy.product.start(**check, stable_for=TIMEOUT, timeout=2 * TIMEOUT)
    run.wait_for(": ready ")
    proxy.inject(fault)
    api.delete("ConfigMap", "brief")
    run.result().expect("pending" if fault == "watch-silent" else "unknown")


def test_retry_after_is_honoured(cluster):
    proxy = FaultProxy(cluster)
    proxy.inject("429")
    proxy.product.run(check="namespace", name="default", timeout=TIMEOUT).expect("unknown")
    gaps = [later.time - earlier.time for earlier, later in itertools.pairwise(proxy.seen)]
    assert gaps
    assert min(gaps) >= RETRY_AFTER, gaps


def test_a_quiet_wait_is_driven_by_watches(cluster):
    proxy = FaultProxy(cluster)
    result = proxy.product.run(check="namespace", name="never", timeout=TIMEOUT).expect("pending", "NotFound")
    assert_on_time(result, TIMEOUT)
    assert result["api_retries"] == 0
    assert len([seen for seen in proxy.seen if not is_watch(seen.request)]) <= 3
    assert {seen.request.method for seen in proxy.seen} == {"GET"}


@pytest.mark.parametrize("fault", ["refused", "unanswered", "503"])
def test_one_look_at_a_broken_api_server_ends(cluster, fault):
    proxy = FaultProxy(cluster)
    proxy.inject(fault)
    proxy.product.start(check="namespace", name="default", timeout=0).result(within=30).expect(
        "unknown", "ApiUnavailable"
    )


def test_an_early_silence_does_not_hide_a_late_one(cluster):
    proxy = FaultProxy(cluster)
    proxy.inject("unanswered")
    run = cluster.product(proxy.kubeconfig).start(check="namespace", name="never", timeout=16)
    run.wait_for("gave no answer")
    proxy.heal()
    run.wait_for("NotFound")
    time.sleep(max(0, run.started + 12 - time.monotonic()))
    proxy.inject("unanswered")
    run.result().expect("unknown", "ApiUnavailable")


def test_a_page_in_place_of_a_dry_run_is_no_missing_kind(cluster):
    proxy = FaultProxy(cluster)
    proxy.inject("404-html")
    result = cluster.product(proxy.kubeconfig).run(check="admission", definition=config_map("a"), timeout=0)
    result.expect("unknown", "ApiUnavailable")
