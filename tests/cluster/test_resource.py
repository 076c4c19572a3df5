"""The `resource` check: spellings, selections, states, and kinds other than workloads."""

import base64
import json

import pytest

from testbed import Api, Json
from testbed.certmanager import CertManager
from testbed.objects import crd
from testbed.workloads import NEW_IMAGE, pod, pods_with, set_image, workload

WIDGET = {"check": "resource", "kind": "widgets.example.com", "name": "w"}
PODS = {"check": "resource", "kind": "pods", "label_selectors": ["app=web"]}
CONFIG = {"check": "resource", "kind": "cm", "name": "settings"}


def widget(api: Api, status: bool = True) -> None:
    api.create(crd("example.com", status=status, short_names=["wd"]))
    api.create("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}}")


def report(api: Api, *conditions: Json, **status: object) -> None:
    api.set_status("Widget", "w", status | {"conditions": conditions})


def config_map(api: Api, **metadata: object) -> None:
    api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"} | metadata})


def test_a_kind_is_spelt_as_for_kubectl(api, product):
    widget(api, status=False)
    for kind in ("Widget", "widget", "widgets", "wd", "widgets.example.com", "widgets.v1.example.com"):
        product.run(**WIDGET | {"kind": kind}, timeout=0).expect("ready", None, f"Widget {api.namespace}/w")
    product.run(**WIDGET | {"kind": "Widget"}, api_version="example.com/v1", timeout=0).expect("ready")
    product.run(**WIDGET | {"kind": "widgte"}, timeout=0).expect("pending", "KindNotServed", "Widget")


def test_a_kind_whose_crd_is_still_to_come_is_waited_for(api, product):
    run = product.start(**WIDGET).wait_for("KindNotServed")
    widget(api)
    run.wait_for("StaleStatus")
    report(api, {"type": "Ready", "status": "True"})
    run.result().expect("ready")
    product.run(check="resource", kind="crd", name="widgets.example.com", timeout=0).expect("ready")


def test_other_kinds_go_by_their_conditions(api, product):
    widget(api)
    report(api, {"type": "Available", "status": "False", "reason": "NoDisk", "message": "the disk is full"})
    product.run(**WIDGET, timeout=0).expect("pending", "NoDisk", "the disk is full")
    report(api, {"type": "Ready", "status": "True"}, {"type": "Reconciling", "status": "True"})
    product.run(**WIDGET, timeout=0).expect("pending", None, "Reconciling")
    report(api, {"type": "Stalled", "status": "True", "message": "no such chart"})
    product.run(**WIDGET, timeout=600).expect("failed", "Stalled", "no such chart")


@pytest.mark.parametrize("options", [{}, {"condition": "Ready"}])
def test_a_stale_generation_is_pending(api, product, options):
    widget(api)
    api.patch("Widget", "w", {"spec": {"size": 2}})
    ready = {"type": "Ready", "status": "True"}
    report(api, ready, observedGeneration=1)
    product.run(**WIDGET, timeout=0, **options).expect("pending", "StaleStatus")
    report(api, ready | {"observedGeneration": 1}, observedGeneration=2)
    product.run(**WIDGET, timeout=0, **options).expect("pending", "StaleStatus")
    report(api, ready | {"observedGeneration": 2})
    product.run(**WIDGET, timeout=0, **options).expect("ready")


def test_condition_and_jsonpath_must_both_hold(api, product):
    widget(api)
    report(api, {"type": "Synced", "status": "False", "reason": "Off"}, size=1)
    product.run(**WIDGET, condition="Synced", timeout=0).expect("pending", "ConditionNotMet", "Off")
    product.run(**WIDGET, wait_condition={"type": "Synced", "status": False, "reason": "Off"}).expect("ready")
    run = product.start(**WIDGET, condition="Synced=False", jsonpath="{.status.size}", value=2)
    run.wait_for("ConditionNotMet")
    api.set_status("Widget", "w", {"size": 2})
    run.result().expect("ready")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("{.status.phase}", "Running"),
        ("{.status.phase}", "running"),
        (r"{.metadata.labels.app\.kubernetes\.io/name}", "web"),
        ('{.status.conditions[?(@.type=="Ready")].status}', "True"),
        ('{.status.conditions[?(@.type=="Other")].status}', "True"),
        ("{.status.containerStatuses[0].ready}", "true"),
        ("{.status.containerStatuses[-1].restartCount}", "0"),
        ("{.status.podIP}", ""),
        ("{.status.nominatedNodeName}", ""),
    ],
)
def test_jsonpath_agrees_with_kubectl_wait(cluster, namespace, api, product, path, value):
    labelled = pod("a")
    labelled["metadata"]["labels"]["app.kubernetes.io/name"] = "web"
    cluster.kubelet.set_state(api.create(labelled))
    test = f"{path}={value}".rstrip("=")
    theirs = cluster.kubectl("wait", "-n", namespace, "pod/a", f"--for=jsonpath={test}", "--timeout=0")
    ours = product.run(check="resource", kind="pod", name="a", jsonpath=path, value=value or None, timeout=0)
    if "jsonpath wait format" in theirs.stderr:
        # The `wait` of an old kubectl cannot parse the path, but its `get` can.
        found = cluster.kubectl("get", "-n", namespace, "pod/a", f"--output=jsonpath={path}").stdout
        theirs.returncode = int(found != value if value else not found)
    assert ours["rc"] == theirs.returncode, (ours, theirs)


def test_the_selection_is_live(cluster, api, product):
    api.create(pod("other", app="other"))
    run = product.start(**PODS, min_count=2).wait_for("NoMatches")
    cluster.kubelet.set_state(api.create(pod("doomed")), "CrashLoopBackOff")
    run.wait_for("CrashLoopBackOff")
    done = pod("done")
    done["spec"]["restartPolicy"] = "Never"
    cluster.kubelet.set_state(api.create(done), "Succeeded")
    api.delete("Pod", "doomed")
    run.wait_for("NoMatches")
    cluster.kubelet.set_state(api.create(pod("serving")))
    assert run.result().expect("ready")["matched"] == 2
    product.run(**PODS, condition="Ready", timeout=0).expect("ready")


def test_enough_ready_matches_do_not_excuse_one_that_is_not(cluster, api, product):
    cluster.kubelet.set_state(api.create(pod("good")))
    cluster.kubelet.set_state(api.create(pod("slow")), "NotReady")
    product.run(**PODS, min_count=1, timeout=0).expect("pending", None, "slow", "1 of 2")
    product.run(**PODS, field_selectors=["metadata.name!=slow"], timeout=0).expect("ready")
    product.run(**PODS, state="present", min_count=2, timeout=0).expect("ready")


def test_all_namespaces(cluster, namespace, api, product):
    other = cluster.namespace()
    for place in (namespace, other):
        config_map(api.within(place), labels={"test": namespace})
    options = {"check": "resource", "kind": "cm", "label_selectors": f"test={namespace}", "timeout": 0}
    assert product.run(**options)["matched"] == 1
    assert product.run(**options, all_namespaces=True)["matched"] == 2


def test_a_typo_in_the_name_or_namespace_is_pointed_out(api, product):
    widget(api, status=False)
    api.create("{apiVersion: example.com/v1, kind: Widget, metadata: {name: gearbox}}")
    product.run(**WIDGET | {"name": "gaerbox"}, timeout=0).expect(
        "pending", "NotFound", "did you mean gearbox"
    )
    product.run(**PODS, namespace="nowhere", timeout=0).expect("pending", "NoMatches", "no namespace nowhere")


def test_an_object_that_is_being_deleted_is_neither_ready_nor_absent(api, product):
    config_map(api, finalizers=["example.com/hold"])
    product.run(**CONFIG, timeout=0).expect("ready")
    run = product.start(**CONFIG, state="absent").wait_for("StillPresent")
    api.delete("ConfigMap", "settings")
    for state, reason in [("ready", "Terminating"), ("present", "Terminating"), ("absent", "StillPresent")]:
        product.run(**CONFIG, state=state, timeout=0).expect("pending", reason, "example.com/hold")
    assert run.running
    api.patch("ConfigMap", "settings", {"metadata": {"finalizers": None}})
    assert run.result().expect("ready")["warnings"] == []


def test_absent_fails_on_a_misspelt_kind_but_passes_on_one_that_is_not_served(api, product):
    widget(api, status=False)
    absent = {"check": "resource", "state": "absent", "timeout": 600}
    product.run(**absent, kind="Deploymnet").expect("failed", "KindNotServed", "did you mean Deployment")
    product.run(**absent, kind="widgtes.example.com").expect("failed", "KindNotServed", "did you mean Widget")
    product.run(**absent, kind="widgets.exmaple.com").expect("failed", "KindNotServed", "did you mean Widget")
    for removed in ("Gadget", "routes.route.openshift.io", "Route"):
        product.run(**absent, kind=removed).expect("ready", "Absent", warns=["does not serve"])


def test_kind_and_name_may_be_given_as_for_kubectl(api, product):
    config_map(api)
    for options in (
        {"kind": "cm/settings"},
        {"name": "cm/settings"},
        {"kind": "ConfigMap", "name": ["cm/settings"]},
        {"kind": "cm/settings", "name": "configmaps/settings"},
    ):
        product.run(check="resource", **options).expect("ready", None, f"ConfigMap {api.namespace}/settings")
    product.run(kind=["cm/settings", "cm/other"], timeout=0).expect("pending", "NotFound", "other does not")
    for options in ({"kind": "secret", "name": "cm/settings"}, {"kind": "cm/settings", "name": "other"}):
        result = product.run(check="resource", **options)
        assert (result["rc"], "objects of one kind" in result["msg"]) == (2, True), result


def test_available_does_not_pass_during_a_rollout_unless_it_is_paused(cluster, api, product):
    check = {"check": "resource", "kind": "deploy/web", "condition": "Available"}
    api.create(workload("Deployment"))
    cluster.kubelet.set_state(pods_with(api)[0])
    product.run(**check).expect("ready", "ConditionMet")
    set_image(api, "Deployment", "web")
    [new] = pods_with(api, NEW_IMAGE)
    run = product.start(**check).wait_for("Available is True, but")
    product.run(**check, state="present").expect("ready")
    run.kill()
    api.patch("Deployment", "web", {"spec": {"paused": True}})
    product.run(**check).expect("ready", warns=["the rollout is paused"])
    api.patch("Deployment", "web", {"spec": {"paused": False}})
    cluster.kubelet.set_state(new)
    product.run(**check).expect("ready")


def test_a_disruption_budget_must_be_met_when_it_is_named(cluster, api, product):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "web"},
        "spec": spec,
    }
    api.create(budget)
    run = product.start(check="resource", kind="pdb/web").wait_for("DisruptionBudgetNotMet")
    product.run(check="manifest", definition=budget).expect("ready", warns=["requires 1 healthy pod"])
    cluster.kubelet.set_state(api.create(pod("a")))
    run.result().expect("ready")


def test_a_job_that_deletes_itself_stays_complete(cluster, api, product):
    api.create(workload("Job", ttlSecondsAfterFinished=0))
    run = product.start(checks=[{"check": "resource", "kind": "job/web"}, CONFIG]).wait_for(
        "has not completed"
    )
    cluster.kubelet.manage(api.namespace, lambda _: "Succeeded")
    api.wait_gone("Job", "web")
    config_map(api)
    result = run.result()
    assert (result["converged"], result["warnings"]) == (True, []), result
    product.run(check="resource", kind="job/web", timeout=0).expect("pending", "NotFound")


def test_absent_passes_when_the_crd_is_deleted_meanwhile(api, product):
    widget(api)
    run = product.start(**WIDGET, state="absent").wait_for("StillPresent")
    api.delete("CustomResourceDefinition", "widgets.example.com")
    assert run.result().check["reason"] == "Absent"


def test_absent_is_unknown_without_the_right_to_look(cluster, namespace):
    product = cluster.product(cluster.write_kubeconfig(cluster.user("nobody"), namespace=namespace))
    product.run(**CONFIG, state="absent", timeout=0).expect("unknown", "Forbidden")


def test_resources_are_returned_on_request_but_never_a_secrets_data(cluster, namespace, api, product):
    config_map(api)
    api.patch("ConfigMap", "settings", {"data": {"colour": "blue"}})
    assert "resources" not in product.run(**CONFIG)
    assert product.run(**CONFIG, return_resources=True)["resources"][0]["data"] == {"colour": "blue"}

    secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2hunter2}}"
    assert cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=f"---\n{secret}").returncode == 0
    for options in ({}, {"jsonpath": "{.data.password}", "value": "x"}, {"jsonpath": "{..*}", "value": "x"}):
        run = product.start(check="resource", kind="secret", return_resources=True, timeout=0, **options)
        result = run.result()
        assert result["resources"][0]["metadata"]["name"] == "login"
        for spelling in ("hunter2hunter2", base64.b64encode(b"hunter2hunter2").decode()):
            assert spelling not in json.dumps(result) + run.trace


def test_a_claim_must_be_bound_and_as_large_as_it_asks(api, product):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "30Gi"}}}
    api.create(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "it"}, "spec": spec}
    )
    run = product.start(check="resource", kind="pvc/it").wait_for("ConditionNotMet")
    api.set_status("PersistentVolumeClaim", "it", {"phase": "Bound", "capacity": {"storage": "20Gi"}})
    run.wait_for("it asks for 30Gi, and has 20Gi")
    api.set_status("PersistentVolumeClaim", "it", {"capacity": {"storage": "30Gi"}})
    run.result().expect("ready")


def test_an_api_service_must_be_available(namespace, api, product):
    spec = {"group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": namespace, "name": "metrics"}
    name = "v1.metrics.example.com"
    api.create(
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": name},
            "spec": spec,
        }
    )
    product.start(check="resource", kind="apiservice", name=name).wait_for("ServiceNotFound")
    product.run(check="resource", kind="apiservice", name="v1.apps", timeout=0).expect("ready")


def test_a_certificate_must_be_issued(api, product):
    manager = CertManager(api).install()
    manager.certificate("shop-tls", "shop.example.com")
    run = product.start(check="resource", kind="certificates.cert-manager.io").wait_for("CertificateIssuing")
    manager.issue("shop-tls")
    run.result().expect("ready")


def test_nothing_that_a_healthy_control_plane_holds_is_waited_for(cluster, product):
    kinds = ["flowschemas", "prioritylevelconfigurations", "priorityclasses", "clusterroles"]
    kinds += ["servicecidrs"] if cluster.minor_version >= 33 else []
    checks = [{"check": "resource", "kind": kind} for kind in kinds]
    checks.append({"check": "resource", "kind": "svc", "namespace": "default"})
    result = product.run(checks=checks, timeout=20)
    assert (result["converged"], result["warnings"]) == (True, []), result


def test_a_cluster_scoped_custom_kind_is_not_said_to_be_in_a_namespace(api, product):
    CertManager(api).install()
    result = product.run(check="resource", kind="clusterissuers", name="letsencrypt").expect("ready")
    assert result.check["target"] == "ClusterIssuer letsencrypt"
