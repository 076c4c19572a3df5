"""Every way in which a request can go wrong, at every stage of a run."""

import itertools
import time

import pytest

from testbed import Cluster, Json, unique
from testbed.fault_proxy import FAULTS, RETRY_AFTER, FaultProxy, is_discovery, is_watch
from testbed.objects import config_map, crd

pytestmark = pytest.mark.side_by_side(at_once=32)

WATCH_FAULTS = [name for name, fault in FAULTS.items() if fault.watches_only]
REQUEST_FAULTS = [name for name in FAULTS if name not in WATCH_FAULTS]
OUTAGE = 4
RECOVERY = 10
TIMEOUT = 8


def assert_bounded(proxy: FaultProxy, result: Json) -> None:
    allowed = 15 + 5 * result["elapsed"]
    assert len(proxy.seen) <= allowed, [seen.request.target for seen in proxy.seen]
    assert proxy.connections <= allowed


def assert_on_time(result: Json, timeout: int) -> None:
    assert timeout <= result["elapsed"] <= timeout + 1, result


def wait_for_namespace(cluster: Cluster, proxy: FaultProxy, name: str, timeout: int):
    return cluster.product(proxy.kubeconfig).start(check="namespace", name=name, timeout=timeout)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stage", ["start", "mid-wait"])
def test_a_fault_that_heals_is_survived(cluster, stage, fault):
    proxy, name = FaultProxy(cluster), unique("late")
    if stage == "start":
        proxy.inject(fault)
    run = wait_for_namespace(cluster, proxy, name, timeout=90)
    if stage == "mid-wait":
        run.wait_for("NotFound")
        proxy.wait_for(lambda seen: is_watch(seen.request))
        proxy.inject(fault)
    time.sleep(OUTAGE)
    assert run.running, run.result()

    # The change happens unseen, so the run cannot count on an event for it.
    cluster.namespace(name)
    proxy.heal()
    result = run.result(within=RECOVERY).expect("ready")
    assert_bounded(proxy, result)
    if fault in REQUEST_FAULTS and fault != "unanswered":
        assert result["api_retries"] > 0


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_fault_during_discovery_is_survived(cluster, fault):
    proxy, api, group = (
        FaultProxy(cluster),
        cluster.api.within(cluster.namespace()),
        f"{unique('g')}.example.com",
    )
    api.create(crd(group))
    api.create({"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}})
    proxy.inject(fault, only=is_discovery)
    check = {"check": "resource", "kind": f"widgets.{group}", "name": "one", "namespace": api.namespace}
    run = cluster.product(proxy.kubeconfig).start(**check, timeout=90)
    time.sleep(OUTAGE)
    assert run.running, run.result()
    proxy.heal()
    run.result(within=RECOVERY).expect("ready")


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_lasting_fault_ends_on_time_as_unknown(cluster, fault):
    proxy = FaultProxy(cluster)
    proxy.inject(fault)
    result = wait_for_namespace(cluster, proxy, "default", TIMEOUT).result()
    cause = {"refused": ["refused"], "429": ["429"], "500": ["leader changed"], "502-html": ["502"]}
    result.expect("unknown", "Unauthorized" if fault == "401" else "ApiUnavailable", *cause.get(fault, []))
    assert "<html>" not in result["msg"]
    assert_on_time(result, TIMEOUT)
    assert_bounded(proxy, result)


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_lasting_fault_in_mid_wait_keeps_the_last_thing_seen(cluster, fault):
    proxy = FaultProxy(cluster)
    run = wait_for_namespace(cluster, proxy, "never", 2 * TIMEOUT).wait_for("NotFound")
    proxy.inject(fault)
    result = run.result().expect("unknown", None, "NotFound")
    assert result["elapsed"] <= 2 * TIMEOUT + 1


@pytest.mark.parametrize("fault", WATCH_FAULTS)
def test_watches_that_never_work_again_are_made_up_for_by_lists(cluster, fault):
    proxy, name = FaultProxy(cluster), unique("late")
    proxy.inject(fault)
    run = wait_for_namespace(cluster, proxy, name, timeout=90)
    proxy.wait_for(lambda seen: seen.faulted)
    time.sleep(OUTAGE)
    cluster.namespace(name)
    assert_bounded(proxy, run.result(within=RECOVERY).expect("ready"))


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
@pytest.mark.parametrize("stage", ["discovery", "list"])
def test_no_fault_reads_as_absent(cluster, stage, fault):
    proxy, api, group = (
        FaultProxy(cluster),
        cluster.api.within(cluster.namespace()),
        f"{unique('g')}.example.com",
    )
    api.create(crd(group))
    api.create({"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}})
    proxy.inject(fault, only=lambda request: is_discovery(request) == (stage == "discovery"))
    check = {"check": "resource", "kind": f"widgets.{group}", "name": "one", "state": "absent"}
    cluster.product(proxy.kubeconfig).run(**check, namespace=api.namespace, timeout=TIMEOUT).expect("unknown")


@pytest.mark.parametrize("fault", ["watch-silent", "unanswered", "503"])
def test_a_stale_view_does_not_complete_a_pass(cluster, fault):
    proxy, api, late = FaultProxy(cluster), cluster.api.within(cluster.namespace()), unique("late")
    api.create(config_map("early"))
    checks = [
        {"check": "resource", "kind": "ConfigMap", "name": "early"},
        {"check": "namespace", "name": late},
    ]
    run = cluster.product(proxy.kubeconfig).start(checks=checks, namespace=api.namespace, timeout=2 * TIMEOUT)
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
    run = cluster.product(proxy.kubeconfig).start(**check, stable_for=5, timeout=2 * TIMEOUT)
    proxy.wait_for(lambda seen: is_watch(seen.request))
    proxy.inject(fault)
    api.delete("ConfigMap", "brief")
    run.result().expect("pending" if fault == "watch-silent" else "unknown")


def test_retry_after_is_honoured(cluster):
    proxy = FaultProxy(cluster)
    proxy.inject("429")
    wait_for_namespace(cluster, proxy, "default", TIMEOUT).result().expect("unknown")
    gaps = [later.time - earlier.time for earlier, later in itertools.pairwise(proxy.seen)]
    assert gaps
    assert min(gaps) >= RETRY_AFTER, gaps


def test_a_quiet_wait_is_driven_by_watches(cluster):
    proxy = FaultProxy(cluster)
    result = wait_for_namespace(cluster, proxy, "never", TIMEOUT).result().expect("pending", "NotFound")
    assert_on_time(result, TIMEOUT)
    assert result["api_retries"] == 0
    assert len([seen for seen in proxy.seen if not is_watch(seen.request)]) <= 3
    assert {seen.request.method for seen in proxy.seen} == {"GET"}


@pytest.mark.parametrize("fault", ["refused", "unanswered", "503"])
def test_one_look_at_a_broken_api_server_ends(cluster, fault):
    proxy = FaultProxy(cluster)
    proxy.inject(fault)
    wait_for_namespace(cluster, proxy, "default", timeout=0).result(within=30).expect(
        "unknown", "ApiUnavailable"
    )
