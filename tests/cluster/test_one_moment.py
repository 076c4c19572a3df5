"""A pass is true of one moment, by the real API server's word. src/converge/tests has more cases."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator

import pytest

from testbed import Cluster, Product, Webhook, rule, unique
from testbed.network import NODE_ADDRESS, free_port
from testbed.objects import config_map, crd
from testbed.processes import eventually
from testbed.tcp import Relay
from testbed.web_server import WebServer
from testbed.workloads import pod, pods_with, workload

side_by_side = pytest.mark.side_by_side


def far_away(cluster: Cluster, seconds: float, laptop: bool = False) -> Product:
    relay = Relay(NODE_ADDRESS, free_port(), cluster.port)
    relay.delay = seconds
    relay.start()
    cluster.defer(relay.stop)
    return cluster.product(cluster.write_kubeconfig(server=f"https://{relay.address}:{relay.port}"), laptop)


@contextlib.contextmanager
def repeating(step: Callable[[], object], pause: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(pause):
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@side_by_side
def test_a_pod_that_keeps_lapsing_for_an_instant_is_not_stable(cluster):
    api = cluster.api.within(cluster.namespace())
    web = cluster.kubelet.set_state(api.create(pod("web")))
    with repeating(lambda: [cluster.kubelet.set_state(web, state) for state in ("NotReady", "Ready")], 1):
        check = {"check": "resource", "kind": "Pod", "name": "web", "namespace": api.namespace}
        far_away(cluster, 0.3).run(**check, stable_for=6, timeout=12).expect("pending")


@side_by_side
def test_two_checks_that_take_turns_never_pass(cluster):
    api, turns = cluster.api.within(cluster.namespace()), itertools.cycle(["ab", "ba"])

    def swap() -> None:
        old, new = next(turns)
        api.delete("ConfigMap", old)
        api.create(config_map(new))

    checks = [{"check": "resource", "kind": "ConfigMap", "name": name} for name in "ab"]
    with repeating(swap, 0.2):
        assert not far_away(cluster, 0.3).run(checks=checks, namespace=api.namespace, timeout=8)["converged"]


@side_by_side
def test_distance_is_not_blamed_on_a_backend(cluster):
    site = Webhook(cluster, cluster.namespace())
    site.create_service(80)
    server = site.add_backend(listen=False).server
    WebServer(cluster, server.address, server.port, None).start()
    result = (
        far_away(cluster, 1, laptop=True)
        .run(**site.check | {"check": "http"})
        .expect("ready", unverified=["service"])
    )
    assert "BackendTimeout" not in str(result)


@side_by_side
def test_a_single_look_that_outlasts_the_run_names_the_backend(cluster):
    webhook = Webhook(cluster, cluster.namespace()).install(behaviour="stall")
    result = cluster.product().run(checks=[webhook.check | {"timeout": 0}], timeout=7)
    assert result.check["status"] == "pending", result


@side_by_side
@pytest.mark.parametrize("verbs", ["list watch", "get"])
def test_heartbeats_do_not_restart_stable_for(cluster, verbs):
    api, beats = cluster.api.within(cluster.namespace()), itertools.count()
    api.create(config_map("beating"))
    product = cluster.product(
        cluster.write_kubeconfig(cluster.user(unique("user"), [rule(verbs, "configmaps")]))
    )
    with repeating(lambda: api.patch("ConfigMap", "beating", {"data": {"beat": str(next(beats))}}), 0.2):
        check = {"check": "resource", "kind": "ConfigMap", "name": "beating", "namespace": api.namespace}
        result = product.run(**check, stable_for=3, timeout=60)
    result.expect("ready", unverified=["watch"] if verbs == "get" else [])


@side_by_side
def test_a_status_subresource_that_a_kind_gains_in_mid_wait_counts(cluster):
    api, group = cluster.api.within(cluster.namespace()), f"{unique('group')}.example.com"
    api.apply(crd(group))
    check = {"check": "resource", "kind": f"widgets.{group}", "name": "one", "namespace": api.namespace}
    run = cluster.product().start(**check).wait_for("NotFound")
    api.apply(crd(group, status=True))
    eventually(lambda: "widgets/status" in str(api.request("GET", f"/apis/{group}/v1")), "the subresource")
    api.create({"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}})
    run.wait_for("StaleStatus").kill()


def test_a_workload_does_not_pass_on_a_status_that_its_pods_belie(cluster, api, product):
    api.create(workload("Deployment"))
    only = cluster.kubelet.set_state(pods_with(api)[0])
    check = {"check": "resource", "kind": "deploy", "name": "web"}
    product.run(**check).expect("ready")
    with cluster.controllers.paused():
        api.delete("Pod", only["metadata"]["name"])
        product.run(**check, timeout=0).expect("pending", "RolloutInProgress", "0 of 1 pod")
