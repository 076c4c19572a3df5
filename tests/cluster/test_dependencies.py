"""What links and young evidence need a cluster for: watches, rights, requests and the API server's clock.

The cases of each link are in src/causes/links/tests.rs.
"""

from datetime import UTC, datetime, timedelta

import pytest

from testbed import rule, unique
from testbed.meter import requests
from testbed.objects import crd, ingress, service
from testbed.workloads import pod, pods_with, workload

ADDRESS = {"loadBalancer": {"ingress": [{"ip": "192.0.2.9"}]}}


def resource(kind, name="web", **options):
    return {"check": "resource", "kind": kind, "name": name} | options


def widget(api, status):
    """Creates a custom resource with that status. Returns it, and its kind as `api` and a check spell it."""
    group = f"{unique('acme')}.example.com"
    api.create(crd(group, status=True))
    made = api.create(
        {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "web"}, "spec": {"size": 1}}
    )
    api.set_status(f"{group}/v1/Widget", "web", status)
    return made, f"{group}/v1/Widget", f"widgets.{group}"


def condition(name):
    return {"conditions": [{"type": name, "status": "True"}]}


@pytest.mark.side_by_side
def test_a_container_with_no_probe_passes_once_it_has_aged_even_in_a_single_look(cluster, api, product):
    cluster.kubelet.set_state(api.create(pod("web")), age=0)
    product.start(**resource("Pod", timeout=0)).wait_for("JustStarted").result().expect("ready")


@pytest.mark.side_by_side
@pytest.mark.parametrize("test", [{}, {"condition": "Ready"}, {"expression": "has(status.conditions)"}])
def test_an_edit_that_changes_no_status_passes_once_it_has_aged(api, product, test):
    _, kind, spelling = widget(api, condition("Ready"))
    assert "JustChanged" not in str(product.run(**resource(spelling, **test)).expect("ready"))
    api.patch(kind, "web", {"spec": {"size": 2}})
    product.start(**resource(spelling, **test)).wait_for("JustChanged").result().expect("ready")


@pytest.mark.side_by_side
@pytest.mark.parametrize("is_fixed", [True, False])
def test_a_failure_from_before_an_edit_does_not_end_the_wait_at_once(api, product, is_fixed):
    _, kind, spelling = widget(api, condition("Stalled"))
    api.patch(kind, "web", {"spec": {"size": 2}})
    run = product.start(**resource(spelling)).wait_for("JustChanged")
    if is_fixed:
        api.set_status(kind, "web", condition("Ready"))
    run.result().expect("ready" if is_fixed else "failed")


@pytest.mark.side_by_side
def test_a_load_balancer_needs_its_address_and_then_a_pod(cluster, api, product):
    balancer = service("web", type="LoadBalancer", loadBalancerIP="192.0.2.20")
    api.apply(balancer)
    run = product.start(check="manifest", definition=balancer).wait_for("ConditionNotMet")
    api.set_status("Service", "web", ADDRESS)
    run.wait_for("AddressMismatch")
    api.set_status("Service", "web", {"loadBalancer": {"ingress": [{"ip": "192.0.2.20"}]}})
    run.result().expect("ready", warns=["no ready endpoint"])

    run = product.start(**resource("Service")).wait_for("NoEndpoints")
    cluster.kubelet.set_state(api.create(pod("web")))
    run.result().expect("ready")


@pytest.mark.side_by_side
def test_a_link_that_may_not_be_read_is_unverified_at_once(cluster, namespace, api):
    api.create(ingress("web", "missing", tls=[{"secretName": "missing"}]))
    api.set_status("Ingress", "web", ADDRESS)
    user = cluster.user(f"{namespace}-reader", [rule("list watch", "ingresses")], namespace)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
    product.run(**resource("Ingress", timeout=0)).expect("ready", unverified=["backends", "secret"])


@pytest.mark.side_by_side
def test_an_ingress_with_nothing_to_compare_is_unverified_in_a_manifest(cluster, api, product):
    cluster.kubelet.set_state(api.create(pod("web")))
    objects = [service("web"), ingress("web", "web", ingressClassName=(name := unique("class")))]
    for each in objects:
        api.apply(each)
    run = product.start(check="manifest", definition=objects).wait_for("IngressClassNotFound")
    definition = {"metadata": {"name": name}, "spec": {"controller": "example.com/none"}}
    api.create({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass"} | definition)
    run.result().expect("ready", unverified=["address"])
    product.run(**resource("Ingress", timeout=0)).expect("pending", "ConditionNotMet")

    api.create(ingress("other", "web", ingressClassName=name))
    api.set_status("Ingress", "other", ADDRESS)
    product.run(check="manifest", definition=objects, timeout=0).expect(
        "pending", "ConditionNotMet", "same class"
    )


@pytest.mark.side_by_side
def test_a_custom_resource_waits_for_its_workload_and_names_a_stopped_operator(cluster, api, product):
    made, kind, spelling = widget(api, condition("Ready") | {"observedGeneration": 1})
    owner = {key: made[key] for key in ("apiVersion", "kind")} | {
        "name": "web",
        "uid": made["metadata"]["uid"],
    }
    api.create(workload("Deployment") | {"metadata": {"name": "web", "ownerReferences": [owner]}})
    [worker] = pods_with(api)
    cluster.kubelet.set_state(worker, "CrashLoopBackOff")
    run = product.start(**resource(spelling)).wait_for("CrashLoopBackOff")
    cluster.kubelet.set_state(worker)
    run.result().expect("ready")

    operator = f"{spelling.split('.')[1]}-operator"
    api.create(workload("Deployment", operator, replicas=0))
    api.patch(kind, "web", {"spec": {"size": 2}})
    product.run(**resource(spelling, timeout=0)).expect("pending", "StaleStatus", operator, "scaled to zero")


def test_a_node_needs_its_lease_and_no_start_up_taint(cluster, api, product):
    def renewed(seconds_ago):
        time = datetime.now(UTC) - timedelta(seconds=seconds_ago)
        return {"spec": {"leaseDurationSeconds": 40, "renewTime": time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")}}

    name, leases = unique("node"), api.within("kube-node-lease")
    cluster.kubelet.add_node(name)
    cluster.defer(lambda: leases.delete("Lease", name))
    leases.create(
        {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}} | renewed(20)
    )
    node = resource("Node", name)
    product.run(**node, condition="Ready", timeout=0).expect("pending", "KubeletNotResponding")
    run = product.start(**node).wait_for("KubeletNotResponding")
    leases.patch("Lease", name, renewed(0))
    run.result().expect("ready")

    taint = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": "NoSchedule"}
    api.patch("Node", name, {"spec": {"taints": [taint]}})
    leases.patch("Lease", name, renewed(0))
    product.run(**node, timeout=0).expect("pending", "StartupTaint")
    product.run(**node, condition="Ready").expect("ready")


def test_links_share_their_reads(cluster, api, product):
    cluster.kubelet.set_state(api.create(pod("web")))
    names = [f"web-{number}" for number in range(40)]
    objects = [each for name in names for each in (service(name), ingress(name, name))]
    for each in objects:
        api.apply(each)
    for name in names:
        api.set_status("Ingress", name, ADDRESS)
    product.run(check="manifest", definition=objects).expect("ready")
    run = product.start(check="manifest", definition=objects)
    run.result().expect("ready")
    assert 0 < requests(run) < 25


@pytest.mark.side_by_side
def test_a_service_needs_a_pod_that_has_aged_and_is_really_ready(cluster, api, product):
    api.create(service("web", publishNotReadyAddresses=True))
    created = cluster.kubelet.set_state(api.create(pod("web")), "NotReady")
    api.wait_all("EndpointSlice", lambda slices: any(each["endpoints"] for each in slices))
    run = product.start(**resource("Service")).wait_for("BackendNotReady")
    cluster.kubelet.set_state(created, age=0)
    run.wait_for("JustStarted").result().expect("ready", "Ready", "has a ready endpoint")


def test_metallb_gets_time_to_reject_an_edit(api, product):
    for kind in ("ConfigurationState", "BGPPeer"):
        api.create(crd("metallb.io", kind, versions=["v1beta1"]))
    named = {"apiVersion": "metallb.io/v1beta1", "metadata": {"name": "web"}}
    state = named | {"kind": "ConfigurationState"}
    api.apply(state | {"status": {"result": "Valid"}})
    api.apply(named | {"kind": "BGPPeer", "spec": {"bfdProfile": "missing"}})
    run = product.start(**resource("BGPPeer")).wait_for("JustChanged")
    api.apply(state | {"status": {"result": "Invalid"}})
    run.wait_for("ConfigurationRejected")
    api.apply(state | {"status": {"result": "Valid"}})
    run.result().expect("ready")
