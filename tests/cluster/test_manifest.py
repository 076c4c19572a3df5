"""The `manifest` check: every check that a manifest implies."""

import contextlib
import json

import pytest

from testbed import unique, workloads
from testbed.api import ApiError
from testbed.certmanager import CertManager
from testbed.objects import broken_api_service, config_map, crd
from testbed.processes import scratch
from testbed.workloads import IMAGE, NEW_IMAGE, image_of, pods_with, set_image, workload

CONFIG = config_map("settings")


def look(product, objects):
    return product.run(check="manifest", definition=objects, timeout=0)


def upgraded():
    deployment = workload("Deployment")
    deployment["spec"]["template"]["spec"]["containers"][0]["image"] = NEW_IMAGE
    return deployment


def test_each_link_of_an_install_is_waited_for_in_turn(product, api, cluster, webhook):
    pools = crd("install.example.com", "Pool", status=True)
    pool = {"apiVersion": "install.example.com/v1", "kind": "Pool", "metadata": {"name": "main"}}
    webhook.install(listen=False)
    configuration = api.get("ValidatingWebhookConfiguration", webhook.configuration)
    run = product.start(check="manifest", definition=[configuration, workload("Deployment"), pool, pools])
    run.wait_for("NotFound: CustomResourceDefinition")
    for each in (pools, pool, workload("Deployment")):
        api.create(each)
    cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    run.wait_for("ImagePullBackOff")
    cluster.kubelet.set_state(pods_with(api)[0], "Ready")
    run.wait_for("ConnectionRefused")
    webhook.backends[0].server.start()
    # Nothing shows that a Pool ever gets a status.
    run.result().expect("ready", "Converged", "4 objects", unverified=["service", "status"])


def test_the_healthy_predecessor_does_not_pass_an_upgrade(product, api, cluster, namespace):
    cluster.kubelet.manage(namespace, lambda pod: "Ready" if image_of(pod) == IMAGE else None)
    api.create(workload("Deployment"))
    product.run(check="manifest", definition=workload("Deployment")).expect("ready")
    look(product, upgraded()).expect("pending", "NotAppliedYet", IMAGE, NEW_IMAGE)

    run = product.start(check="manifest", definition=upgraded()).wait_for("NotAppliedYet")
    set_image(api, "Deployment", "web")
    new = pods_with(api, NEW_IMAGE)[0]
    assert run.wait_for("pending").running
    cluster.kubelet.set_state(new)
    run.result().expect("ready")


def test_the_predecessors_failure_does_not_fail_an_upgrade(product, api):
    api.create(workload("Deployment"))
    # A pod that came after the deadline would count as progress, and lift the failure.
    api.wait("Deployment", "web", lambda found: found["status"]["updatedReplicas"] == 1)
    api.patch("Deployment", "web", {"spec": {"progressDeadlineSeconds": 1}})
    api.wait("Deployment", "web", lambda found: "ProgressDeadlineExceeded" in str(found["status"]))
    look(product, workload("Deployment")).expect("failed", "ProgressDeadlineExceeded")
    look(product, upgraded()).expect("pending", "NotAppliedYet")


def test_each_workload_is_explained_by_its_own_pod(product, api, cluster):
    states = {"web": "ImagePullBackOff", "worker": "CrashLoopBackOff"}
    objects = [api.create(workload("Deployment", name)) for name in states]
    expected = {}
    for pod in pods_with(api, count=2):
        name = pod["metadata"]["labels"]["app"]
        cluster.kubelet.set_state(pod, states[name])
        api.wait("Deployment", name, lambda found: found["status"]["updatedReplicas"] == 1)
        expected[states[name]] = pod["metadata"]["name"]
    assert {each["reason"]: each["details"]["pod"] for each in look(product, objects)["problems"]} == expected


def test_a_warning_names_its_object(product, api, namespace):
    idle = api.create(workload("Deployment", "idle", replicas=0))
    warning = f"Deployment {namespace}/idle: it is scaled to zero"
    product.run(check="manifest", definition=idle).expect("ready", warns=[warning])


def test_a_kind_in_lower_case_is_more_than_present(product, api):
    look(product, api.create(workload("Deployment")) | {"kind": "deployment"}).expect("pending")


def test_a_certificate_must_be_issued(product, api):
    manager = CertManager(api).install()
    certificate = manager.certificate("shop-tls", "shop.example.com")
    look(product, certificate).expect("pending", "CertificateIssuing", "shop-tls")
    manager.issue("shop-tls")
    look(product, certificate).expect("ready")


def test_a_load_balancer_needs_an_address(product, api):
    balancer = config_map("door") | {
        "kind": "Service",
        "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]},
    }
    api.create(balancer)
    look(product, balancer).expect("pending", "ConditionNotMet")
    api.set_status("Service", "door", {"loadBalancer": {"ingress": [{"ip": "192.0.2.9"}]}})
    look(product, balancer).expect("ready", warns=["no ready endpoint"])


def test_trouble_holds_a_manifest_and_nothing_to_report_is_unverified(product, api):
    api.create(crd("silent.example.com", "Pool", status=True))
    pool = {"apiVersion": "silent.example.com/v1", "kind": "Pool", "metadata": {"name": "main"}}
    ingress = pool | {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress"}
    objects = [pool, ingress | {"spec": {"rules": [{"host": "shop.example.com"}]}}]
    for each in objects:
        api.create(each)
    look(product, objects).expect("ready", warns=["Pool ", "Ingress "], unverified=["address", "status"])
    product.run(check="manifest", definition=objects, strict=True, timeout=0).expect("pending")

    degraded = {"type": "Degraded", "status": "True", "reason": "NoDisk", "message": "the disk is gone"}
    api.set_status("Pool", "main", {"conditions": [degraded]})
    look(product, pool).expect("pending", "NoDisk", "the disk is gone")
    own_rule = {"apiVersion": "silent.example.com/v1", "kind": "Pool", "current": "true"}
    product.run(check="manifest", definition=pool, health_rules=[own_rule]).expect("ready")


def test_a_claim_may_wait_for_its_first_consumer(product, api, namespace):
    storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": namespace}}
    api.create(storage | {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"})
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    claim["spec"] = spec | {"storageClassName": namespace}
    api.create(claim)
    look(product, claim).expect("ready", warns=["PersistentVolumeClaim"])


def test_a_custom_kind_may_be_called_a_list(product, api):
    api.create(crd("lists.example.com", "AllowList"))
    allowed = {"apiVersion": "lists.example.com/v1", "kind": "AllowList", "metadata": {"name": "ips"}}
    listing = json.dumps(allowed | {"items": ["a"]})
    look(product, listing).expect("pending", "NotFound", "AllowList")
    # The API server stores such an object, but takes it for a list in its answer.
    with contextlib.suppress(ApiError):
        api.create(listing)
    look(product, listing).expect("ready", "Converged", "1 object")
    look(product, allowed | {"items": ["b"]}).expect("pending", "NotAppliedYet", "items")


def test_an_api_service_must_be_available(product, api):
    service = api.create(broken_api_service("down.example.com"))
    look(product, service).expect("pending", None, "APIService v1.down.example.com")


def test_every_missing_object_is_listed(product, api):
    objects = [CONFIG | {"metadata": {"name": f"settings-{n}"}} for n in range(8)]
    api.create(objects[0])
    result = look(product, objects).expect("pending", "NotFound", "settings-1", "and 4 more")
    assert result["problem_count"] == len(result["problems"]) == 7


@pytest.mark.parametrize(
    "text", ["", "---\n# only a comment\n---\n", "apiVersion: v1\nkind: List\nitems: []\n"]
)
def test_an_empty_manifest_is_an_error(product, text):
    result = product.run(check="manifest", src=scratch("manifest", text))
    assert result["rc"] == 2
    assert "is empty" in result["msg"]


def test_a_broken_manifest_is_named_with_its_line(product):
    path = scratch("manifest", "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n---\nkind: Pod\n")
    result = product.run(check="manifest", src=path)
    assert (result["rc"], result["msg"]) == (2, f"{path}:5: the object has no `apiVersion`")


def test_a_job_that_deletes_itself_need_not_be_there(product, api):
    job = workload("Job", "patch", ttlSecondsAfterFinished=0)
    look(product, job).expect("pending", "NotFound")
    look(product, [job, CONFIG]).expect("pending", "NotFound", "settings")
    api.create(CONFIG)
    look(product, [job, CONFIG]).expect("ready", warns=["Job patch is gone"], unverified=["job"])
    api.create(job)
    look(product, [job, CONFIG]).expect("pending", None, "patch")


def test_the_outcome_of_a_job_outlasts_its_deletion(product, api, cluster):
    job = workload("Job", "patch", ttlSecondsAfterFinished=0)
    api.create(job)
    run = product.start(check="manifest", definition=[job, CONFIG]).wait_for("has not completed")
    cluster.kubelet.set_state(pods_with(api)[0], "Succeeded")
    # The testbed runs no TTL controller.
    api.wait("Job", "patch", lambda found: "completionTime" in found["status"])
    cluster.kubectl("delete", "-n", api.namespace, "job/patch")
    api.create(CONFIG)
    run.result().expect("ready")


def test_a_teardown_waits_for_finalizers_and_pods(product, api, cluster, namespace):
    held = config_map("held", finalizers=["example.com/hold"])
    kept = config_map("kept", annotations={"helm.sh/resource-policy": "keep"})
    removed = {"apiVersion": "removed.example.com/v1", "kind": "Gadget", "metadata": {"name": "one"}}
    for each in (
        workload("Deployment"),
        held,
        kept,
        workload("Deployment", "web-canary", {"app": "web", "a": "b"}),
    ):
        api.create(each)
    [pod] = [
        cluster.kubelet.set_state(each)
        for each in pods_with(api, count=2)
        if "a" not in each["metadata"]["labels"]
    ]
    absent = {
        "check": "manifest",
        "definition": [workload("Deployment"), held, kept, removed],
        "state": "absent",
    }
    run = product.start(**absent).wait_for("StillPresent")
    cluster.kubectl("delete", "-n", namespace, "--wait=false", "deployment/web", "configmap/held")
    product.run(**absent, timeout=0).expect("pending", "StillPresent", "held by finalizer example.com/hold")
    api.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    product.run(**absent, timeout=0).expect(
        "pending", "StillPresent", "has left 1 pod", pod["metadata"]["name"]
    )
    api.delete("Pod", pod["metadata"]["name"])
    run.result().expect("ready", "Absent", warns=["kept: it stays"])

    blind = cluster.product(cluster.write_kubeconfig(cluster.user(unique("blind"), []), namespace=namespace))
    blind.run(**absent, timeout=0).expect("unknown", "Forbidden")
    typo = workload("Deployment") | {"kind": "Deploymnet"}
    product.run(**absent | {"definition": typo}, timeout=0).expect("failed", None, "Deployment")


def test_a_teardown_waits_for_a_hook_that_is_being_deleted_and_for_an_operators_pod(product, api, cluster):
    hook = config_map("hook", finalizers=["example.com/hold"], annotations={"helm.sh/hook": "pre-install"})
    api.create(hook)
    absent = {"check": "manifest", "state": "absent", "timeout": 0}
    product.run(**absent, definition=hook).expect("ready", warns=["it stays"])
    api.delete("ConfigMap", "hook")
    product.run(**absent, definition=hook).expect("pending", "StillPresent", "example.com/hold")
    api.patch("ConfigMap", "hook", {"metadata": {"finalizers": None}})

    group = f"{unique('acme')}.example.com"
    api.create(crd(group))
    widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "db"}}
    owner = {"apiVersion": f"{group}/v1", "kind": "Widget", "name": "db", "uid": "gone", "controller": True}
    left = workloads.pod("db-1")
    left["metadata"] |= {"ownerReferences": [owner], "finalizers": ["example.com/hold"]}
    api.create(left)
    product.run(**absent, definition=widget).expect("pending", "StillPresent", "db-1")
    api.patch("Pod", "db-1", {"metadata": {"finalizers": None}})
    api.delete("Pod", "db-1")
    product.run(**absent | {"timeout": 60}, definition=widget).expect("ready")
    product.run(**absent, definition=widget | {"kind": "Widgte"}).expect("ready", warns=["did you mean"])


def test_an_issuer_that_is_applied_after_its_certificate_is_waited_for(product, api):
    manager = CertManager(api).install()
    certificate = manager.certificate("shop-tls", "shop.example.com", issuer="late")
    run = product.start(check="manifest", definition=certificate).wait_for("ClusterIssuerNotFound")
    manager.issuer("late")
    manager.issue("shop-tls")
    run.result().expect("ready")
