"""Verdicts that rest on other objects, in a cluster and saved. The tests play the operators."""

import json

import pytest

from testbed import Result, rule, unique
from testbed.objects import crd
from testbed.workloads import pods_with, workload

OLM = "operators.coreos.com"
SUBSCRIPTION = {"check": "resource", "kind": "subscriptions", "name": "web"}
DAEMON_SET = {"check": "resource", "kind": "ds", "name": "web"}


def custom(api, api_version, kind, name, status, **spec):
    api.create({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    api.set_status(f"{api_version}/{kind}", name, status)


def olm(api, kind, name, status, **spec):
    custom(api, f"{OLM}/v1alpha1", kind, name, status, **spec)


@pytest.fixture
def subscription(api):
    for kind in ["Subscription", "InstallPlan", "ClusterServiceVersion"]:
        api.create(crd(OLM, kind, versions=["v1alpha1"], status=True, scope="Namespaced"))
    status = {"currentCSV": "web.v1", "installedCSV": "web.v1", "installPlanRef": {"name": "install-a"}}
    olm(api, "Subscription", "web", status | {"state": "AtLatestKnown"})


@pytest.fixture
def saved(cluster, namespace, product):
    """The verdict of `judge` on the first of these kinds."""

    def judge(kinds):
        text = cluster.kubectl("get", kinds, "-n", namespace, "-o", "json").stdout
        return Result(json.loads(product.cli("judge", "-", "-o", "json", stdin=text).stdout))["checks"][0]

    return judge


def reader_of(cluster, resources):
    user = cluster.user(unique("reader"), [rule("list watch", resources)])
    return cluster.product(cluster.write_kubeconfig(user))


@pytest.mark.usefixtures("subscription")
def test_what_cannot_be_seen_goes_unverified(cluster, namespace, saved):
    reader = reader_of(cluster, "subscriptions installplans")
    reader.run(**SUBSCRIPTION, namespace=namespace).expect("ready", unverified=["csv"])
    alone = saved("subscriptions")
    assert (alone["status"], alone["details"]["unverified"]) == ("ready", ["csv"])


@pytest.mark.usefixtures("subscription")
def test_a_subscription_is_followed_to_the_pod_of_its_operator(cluster, api, product, saved):
    product.run(**SUBSCRIPTION, timeout=0).expect("pending", "NotFound", "ClusterServiceVersion web.v1")
    olm(api, "InstallPlan", "install-a", {"phase": "Complete"})
    installing = {"phase": "Installing", "reason": "InstallWaiting"}
    olm(
        api,
        "ClusterServiceVersion",
        "web.v1",
        installing,
        install={"spec": {"deployments": [{"name": "web"}]}},
    )
    api.create(workload("Deployment"))
    cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    run = product.start(**SUBSCRIPTION).wait_for("ImagePullBackOff")
    everything = "subscriptions,installplans,clusterserviceversions,deploy,rs,pods"
    assert saved(everything)["reason"] == "ImagePullBackOff"

    api.set_status("ClusterServiceVersion", "web.v1", {"phase": "Succeeded"})
    run.result().expect("ready")
    api.delete("InstallPlan", "install-a")
    assert not product.run(**SUBSCRIPTION).expect("ready").get("warnings")


@pytest.mark.usefixtures("subscription")
def test_a_subscription_fails_with_its_plan(api, product, saved):
    refused = {
        "type": "Installed",
        "status": "False",
        "reason": "InstallComponentFailed",
        "message": "no CRD",
    }
    olm(api, "InstallPlan", "install-a", {"phase": "Failed", "conditions": [refused]})
    product.run(**SUBSCRIPTION, timeout=600).expect("failed", "InstallComponentFailed", "install-a", "no CRD")
    assert saved("subscriptions,installplans")["status"] == "failed"


def test_a_daemon_set_names_the_taint_that_keeps_it_off_every_node(cluster, namespace, api, product, saved):
    node = unique("node")
    cluster.kubelet.manage(namespace)

    def taint(*keys):
        return {"taints": [{"key": key, "effect": "NoSchedule"} for key in keys]}

    # Created with its taint, so that no other test's DaemonSet runs on it.
    metadata = {"name": node, "labels": {"pool": node}}
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": taint("dedicated")})
    daemon_set = workload("DaemonSet")
    daemon_set["spec"]["template"]["spec"]["nodeSelector"] = {"pool": node}
    api.create(daemon_set)
    selected = product.run(check="resource", kind="ds")
    selected.expect("ready", warns=["dedicated:NoSchedule"])
    product.run(**DAEMON_SET, timeout=0).expect("pending", "NoMatchingNode", "dedicated:NoSchedule")
    assert "dedicated:NoSchedule" in saved("ds,nodes")["message"]
    blind = reader_of(cluster, "daemonsets").run(check="resource", kind="ds", namespace=namespace)
    blind.expect("ready", unverified=["nodes"])

    api.patch("Node", node, {"spec": taint("node.cloudprovider.kubernetes.io/uninitialized")})
    run = product.start(**DAEMON_SET).wait_for("Unschedulable")
    api.patch("Node", node, {"spec": taint()})
    assert run.result().expect("ready").check["message"] == "1 of 1 nodes have an available pod"


def test_a_token_secret_is_waited_for(api, product):
    metadata = {"name": "token", "annotations": {"kubernetes.io/service-account.name": "absent"}}
    token = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token"}
    api.create(token | {"metadata": metadata})
    run = product.start(check="resource", kind="secret", name="token").wait_for("no token yet")
    api.patch("Secret", "token", {"stringData": {"token": "s3cr3t"}})
    assert "s3cr3t" not in json.dumps(run.result().expect("ready")) + run.trace


def silent_widget(api, name="w", status=None, has_subresource=True):
    api.apply(crd("example.com", status=has_subresource))
    widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}}
    api.create(widget)
    if status:
        api.set_status("Widget", name, status)
    return [
        {"check": "resource", "kind": "widget", "name": name},
        {"check": "manifest", "definition": widget},
    ]


@pytest.mark.parametrize(("has_subresource", "status"), [(True, None), (True, {"id": 7}), (False, None)])
def test_a_status_that_says_nothing_holds_if_the_crd_prints_readiness(
    api, product, saved, has_subresource, status
):
    checks = silent_widget(api, status=status, has_subresource=has_subresource)
    [version] = api.get("CustomResourceDefinition", "widgets.example.com")["spec"]["versions"]
    version["additionalPrinterColumns"] = [{"name": "Status", "type": "string", "jsonPath": ".status.phase"}]
    api.patch("CustomResourceDefinition", "widgets.example.com", {"spec": {"versions": [version]}})
    for check in checks:
        product.run(**check, timeout=0).expect("pending", "StaleStatus", "its CRD prints status.phase")
    assert "its CRD prints" in saved("widgets,crd")["message"]
    assert "its CRD prints" in product.cli("doctor", "-n", api.namespace).stdout

    api.patch("Widget", "w/status" if has_subresource else "w", {"status": {"phase": "Running"}})
    for check in checks:
        product.run(**check).expect("ready")


def test_a_status_that_says_nothing_holds_if_others_of_its_kind_say_more(cluster, api, product, saved):
    checks = silent_widget(api, "a", {"id": 7})
    for check in checks:
        product.run(**check).expect("ready", unverified=["status"])
    blind = reader_of(cluster, "widgets deployments statefulsets daemonsets").run(
        **checks[0], namespace=api.namespace
    )
    blind.expect("ready", unverified=["crd", "status"])

    silent_widget(api, "b", {"conditions": [{"type": "Ready", "status": "True"}]})
    for check in checks:
        product.run(**check, timeout=0).expect("pending", "StaleStatus", "others of its kind")
    assert "others of its kind" in saved("widgets")["message"]


def test_a_blank_status_of_a_kind_that_never_reports_holds_only_resource(api, product):
    resource, manifest = silent_widget(api)
    product.run(**resource, timeout=0).expect("pending", "StaleStatus")
    product.run(**manifest).expect("ready", unverified=["status"])
