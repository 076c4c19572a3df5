"""One deadline, many checks: `timeout`, `required`, `id` and `stable_for`."""

import time

import pytest

from testbed import Cluster, Json, Webhook, unique
from testbed.fault_proxy import FaultProxy
from testbed.objects import config_map, widget
from testbed.tcp import Request
from testbed.workloads import pods_with, workload

pytestmark = pytest.mark.side_by_side


def namespace_check(name: str, **options: object) -> Json:
    return {"check": "namespace", "name": name, **options}


def statuses(result: Json) -> list[str]:
    return [check["status"] for check in result["checks"]]


def test_checks_share_one_deadline_and_keep_their_order(cluster):
    names = ["never-c", "default", "never-a", "never-b"]
    result = cluster.product().run(checks=[namespace_check(name) for name in names], timeout=3)
    assert [check["target"] for check in result["checks"]] == names
    assert statuses(result) == ["pending", "ready", "pending", "pending"]
    assert 3 <= result["elapsed"] <= 4
    assert (result["rc"], result["failed"], result["converged"]) == (1, True, False)
    assert "never-c" in result["msg"]


def test_ids_are_kept_and_default_to_distinct_ones(cluster):
    checks = [
        namespace_check("default", id="mine"),
        namespace_check("default"),
        namespace_check("kube-system"),
    ]
    ids = [check["id"] for check in cluster.product().run(checks=checks)["checks"]]
    assert ids[0] == "mine"
    assert len(set(ids)) == 3


def test_an_optional_check_is_waited_for_and_then_only_warns(cluster):
    checks = [namespace_check("default"), namespace_check("never", required=False)]
    result = cluster.product().run(checks=checks, timeout=3)
    assert (result["rc"], result["converged"], result["failed"]) == (0, True, False)
    assert statuses(result) == ["ready", "pending"]
    assert result["elapsed"] >= 3
    assert any("never" in warning and "NotFound" in warning for warning in result["warnings"])


def test_an_optional_check_that_becomes_ready_does_not_warn(cluster):
    name = unique("late")
    checks = [namespace_check("default"), namespace_check(name, required=False)]
    run = cluster.product().start(checks=checks).wait_for("NotFound")
    cluster.namespace(name)
    result = run.result(within=10)
    assert (statuses(result), result["warnings"]) == (["ready", "ready"], [])


def test_checks_must_be_ready_at_the_same_time(cluster):
    api = cluster.api.within(cluster.namespace())
    checks = [{"check": "resource", "kind": "ConfigMap", "name": name} for name in ("first", "second")]
    api.create(config_map("first"))
    run = cluster.product().start(checks=checks, namespace=api.namespace).wait_for("NotFound")
    api.delete("ConfigMap", "first")
    run.wait_for("NotFound")
    api.create(config_map("second"))
    time.sleep(2)
    assert run.running, run.result()
    api.create(config_map("first"))
    assert run.result(within=10)["converged"]


def test_a_timeout_gives_the_last_thing_seen_and_how_it_came_about(cluster):
    webhook = Webhook(cluster, cluster.namespace())
    run = cluster.product().start(**webhook.check, timeout=15).wait_for("NotRegistered")
    webhook.register()
    result = run.result().expect("pending", "ServiceNotFound")
    assert [change["reason"] for change in result.check["timeline"]] == ["NotRegistered", "ServiceNotFound"]


def test_stable_for_holds_back_a_pass(cluster):
    result = cluster.product().run(**namespace_check("default"), stable_for="2s").expect("ready")
    assert result["elapsed"] >= 2


def test_stable_for_repeats_probes_and_starts_again_after_a_lapse(cluster):
    webhook = Webhook(cluster, cluster.namespace()).install(listen=False)
    server = webhook.backends[0].server
    run = cluster.product().start(**webhook.check, stable_for=6).wait_for("ConnectionRefused")
    server.start()
    run.wait_for(": ready ")
    server.stop()
    run.wait_for("ConnectionRefused")
    healed = time.monotonic()
    server.start()
    run.result().expect("ready", unverified=["service"])
    assert time.monotonic() - healed >= 6


def test_a_stable_period_that_the_deadline_cuts_short_is_no_pass(cluster):
    name = unique("late")
    run = cluster.product().start(**namespace_check(name), stable_for=7, timeout=8).wait_for("NotFound")
    time.sleep(2)
    cluster.namespace(name)
    result = run.result()
    assert (result["rc"], result["converged"]) == (1, False)
    assert "stable" in result["msg"].lower()


def test_a_check_takes_its_own_namespace_then_the_runs_then_the_contexts(cluster):
    own, of_run, of_context = (cluster.namespace() for _ in range(3))
    product = cluster.product(cluster.write_kubeconfig(namespace=of_context))
    check = {"check": "webhook", "service": "hook"}
    result = product.run(checks=[check | {"namespace": own}, check], namespace=of_run, timeout=0)
    assert [each["target"] for each in result["checks"]] == [f"{own}/hook", f"{of_run}/hook"]
    assert product.run(**check, timeout=0).check["target"] == f"{of_context}/hook"


def slow_webhook(cluster: Cluster, seconds: float) -> Webhook:
    webhook = Webhook(cluster, cluster.namespace()).install()
    assert webhook.call() == "allowed"
    server = webhook.backends[0].server

    def slowly(request: Request) -> bytes:
        time.sleep(seconds)
        return server.answer(request)

    server.change(slowly)
    return webhook


def test_a_slow_check_that_is_healthy_outlasts_an_optional_one(cluster):
    checks = [slow_webhook(cluster, 1.5).check, namespace_check("never", required=False)]
    result = cluster.product().run(checks=checks, timeout=12)
    assert (result["rc"], statuses(result)) == (0, ["ready", "pending"]), result


def test_a_slow_dry_run_can_be_stable(cluster):
    guarded = slow_webhook(cluster, 1.5).guarded_object()
    cluster.product().run(check="admission", definition=guarded, stable_for=4, timeout=25).expect("ready")


def test_dry_runs_that_hang_do_not_blind_other_checks(cluster):
    guarded = slow_webhook(cluster, 20).guarded_object()
    objects = [guarded | {"metadata": guarded["metadata"] | {"name": f"n{n}"}} for n in range(30)]
    checks = [namespace_check("default"), {"check": "admission", "definition": objects}]
    result = cluster.product().run(checks=checks, timeout=6)
    assert (result["rc"], statuses(result)) == (1, ["ready", "pending"]), result


def test_strict_holds_what_would_only_warn(cluster):
    api, product = cluster.api.within(cluster.namespace()), cluster.product()
    api.create(workload("Deployment", replicas=0))
    web = {"check": "resource", "kind": "Deployment", "name": "web", "namespace": api.namespace}
    product.run(**web).expect("ready", warns=["scaled to zero"])
    product.run(**web, strict=True, timeout=0).expect("pending", "NotVerified", "scaled to zero")
    run = product.start(**web, strict=True).wait_for("NotVerified")
    api.patch("Deployment", "web", {"spec": {"replicas": 1}})
    cluster.kubelet.set_state(pods_with(api)[0])
    assert run.result().expect("ready")["warnings"] == []


def test_an_optional_check_with_its_own_timeout_does_not_use_the_whole_deadline(cluster):
    checks = [namespace_check("default"), namespace_check("never", required=False, timeout=2)]
    result = cluster.product().run(checks=checks, timeout=100)
    assert (result["rc"], statuses(result)) == (0, ["ready", "pending"])
    assert 2 <= result["elapsed"] < 10
    refused = cluster.product().run(checks=checks, timeout=1)
    assert (refused["rc"], "checks[1]: `timeout` is longer" in refused["msg"]) == (2, True)


def test_a_kind_is_not_absent_while_the_other_versions_cannot_be_read(cluster):
    check, proxy = widget(cluster), FaultProxy(cluster)
    mistaken = {"kind": "Widget", "api_version": f"{check['kind'].removeprefix('widgets.')}/v2"}
    proxy.inject("503", only=lambda request: request.target == "/apis")
    run = proxy.product.start(**check | mistaken, state="absent").wait_for("unknown")
    proxy.heal()
    run.wait_for("under the API version")


def test_a_kind_under_another_api_version_says_so_and_is_not_absent(cluster):
    check = widget(cluster)
    served = f"{check['kind'].removeprefix('widgets.')}/v1"
    mistaken = check | {"kind": "Widget", "api_version": f"{served}beta1"}
    for state in ("ready", "absent"):
        result = cluster.product().run(**mistaken, state=state, timeout=3)
        result.expect("pending", "KindNotServed", f"under the API version {served}")
    result = cluster.product().run(check="resource", api_version="v1", kind="Deployment", name="web")
    result.expect("failed", "KindNotServed", "apps/v1")
