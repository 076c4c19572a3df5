"""`doctor` and the `api` check. The doctor judges a whole cluster, so it gets its own."""

import json

from testbed import Webhook, rule, unique
from testbed.certmanager import CertManager, ago
from testbed.objects import crd, ingress, service
from testbed.processes import eventually, scratch
from testbed.workloads import pod, pods_with, workload


def test_the_api_server_reports_itself_ready_with_its_version(product, api):
    version = api.request("GET", "/version")["gitVersion"]
    assert product.run(check="api").expect("ready", "Ready")["version"] == version
    for wanted in (version, ".".join(version[1:].split(".")[:2])):
        product.run(check="api", version=wanted).expect("ready")
    other = product.run(check="api", version="1.99", timeout=0).expect("pending", "VersionMismatch", version)
    assert other["version"] == version


def area(result, name):
    return next(each for each in result["checks"] if each["target"] == name)


def test_a_baseline_excuses_what_was_broken_and_nothing_else(product, api, cluster, namespace):
    def workloads(**options):
        return area(product.run(check="doctor", namespace=namespace, **options), "workloads")

    api.create(workload("Deployment", replicas=2))
    first, second = pods_with(api, count=2)
    cluster.kubelet.set_state(first, "ImagePullBackOff")
    cluster.kubelet.set_state(second)
    api.wait("Deployment", "web", lambda found: found["status"].get("readyReplicas") == 1)
    before = product.run(check="doctor", namespace=namespace, required=False)
    expected = {"workload": f"Deployment {namespace}/web", "reason": "ImagePullBackOff", "count": 1}
    assert area(before, "workloads")["details"]["unhealthy"] == [expected]

    api.delete("Pod", first["metadata"]["name"])
    [replacement] = [
        each for each in pods_with(api, count=2) if each["metadata"]["name"] != second["metadata"]["name"]
    ]
    cluster.kubelet.set_state(replacement, "ImagePullBackOff")
    after = product.run(check="doctor", namespace=namespace, baseline=before)
    assert area(after, "workloads")["status"] == "ready"
    assert any("web was already unhealthy: ImagePullBackOff" in warning for warning in after["warnings"])
    printed = product.cli("doctor", "-n", namespace, "--baseline", scratch("before.json", json.dumps(before)))
    assert "was already unhealthy" in printed.stdout

    cluster.kubelet.set_state(replacement, "CrashLoopBackOff")
    assert "the baseline has another cause" in workloads(baseline=before)["message"]
    for each in (replacement, second):
        cluster.kubelet.set_state(each, "ImagePullBackOff")
    api.wait("Deployment", "web", lambda found: not found["status"].get("readyReplicas"))
    assert "worse than in the baseline" in workloads(baseline=before)["message"]

    refused = product.run(check="doctor", baseline=product.run(check="api"))
    assert (refused["rc"], "not the result of a `doctor` run" in refused["msg"]) == (2, True)


def test_what_only_waits_for_a_workload_or_a_certificate_is_not_reported_again(
    product, api, cluster, namespace
):
    manager = CertManager(api).install()
    manager.ingress("site", {"site-tls": ["site.example.com"]})
    manager.certificate("site-tls", "site.example.com")
    for each in (workload("Deployment"), service("web"), ingress("web", "web"), ingress("typo", "wbe")):
        api.create(each)
    for name in ("site", "web", "typo"):
        api.set_status("Ingress", name, {"loadBalancer": {"ingress": [{"ip": "192.0.2.9"}]}})
    cluster.kubelet.set_state(pods_with(api)[0], "CrashLoopBackOff")
    result = product.run(check="doctor", namespace=namespace)
    unhealthy = [each for check in result["checks"] for each in check["details"].get("unhealthy", [])]
    assert [
        each["workload"].replace(f"{namespace}/", "") for each in unhealthy if namespace in each["workload"]
    ] == [
        "Deployment web",
        "Ingress typo",
        "Certificate site-tls",
    ]


def test_a_pod_may_terminate_and_a_schedule_may_have_failed_before(product, api, cluster, namespace):
    def problems():
        return unhealthy_in(product.run(check="doctor", namespace=namespace)).get("workloads", {})

    cluster.kubelet.set_state(api.create(pod("leaving")))
    api.patch("Pod", "leaving", {"metadata": {"finalizers": ["example.com/hold"]}})
    api.delete("Pod", "leaving", grace=300)
    job = workload("Job", "run", backoffLimit=0)
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job["spec"]}}
    schedule = {"apiVersion": "batch/v1", "kind": "CronJob"}
    uid = api.create(schedule | {"metadata": {"name": "backup"}, "spec": spec})["metadata"]["uid"]

    def run(name, state, condition):
        owner = schedule | {"name": "backup", "uid": uid, "controller": True}
        api.create(job | {"metadata": {"name": name, "ownerReferences": [owner]}})
        [its_pod] = api.wait_all("Pod", bool, labelSelector=f"job-name={name}")
        running = problems()
        cluster.kubelet.set_state(its_pod, state)
        api.wait(
            "Job", name, lambda found: condition in [each["type"] for each in found["status"]["conditions"]]
        )
        return running

    assert run("backup-1", "Failed", "Failed") == {}
    assert problems() == {f"Job {namespace}/backup-1": "BackoffLimitExceeded"}
    # Creation times are in whole seconds.
    created = api.get("Job", "backup-1")["metadata"]["creationTimestamp"]
    eventually(lambda: ago(0) > created, "the next second")
    run("backup-2", "Succeeded", "Complete")
    assert problems() == {}

    api.delete("Pod", "leaving")
    eventually(lambda: problems() == {f"Pod {namespace}/leaving": "Terminating"}, "the held pod")
    api.patch("Pod", "leaving", {"metadata": {"finalizers": None}})


def test_a_user_who_may_see_nothing_gets_no_pass(cluster):
    blind = cluster.product(cluster.write_kubeconfig(cluster.user(unique("blind"), [])))
    result = blind.run(check="doctor")
    assert (result["rc"], area(result, "workloads")["reason"]) == (3, "Forbidden")
    assert area(result, "nodes")["details"]["unverified"] == ["nodes"]


def test_a_healthy_cluster_passes_and_a_broken_one_lists_root_causes_first(own_cluster):
    cluster, product = own_cluster, own_cluster.product()
    api = cluster.api.within(cluster.namespace("shop"))
    api.create(workload("Deployment"))
    web = cluster.kubelet.set_state(pods_with(api)[0])
    once = pod("done", app="done")
    once["spec"]["restartPolicy"] = "Never"
    cluster.kubelet.set_state(api.create(once), "Succeeded")
    webhook = Webhook(cluster, "shop").install()
    healthy = product.cli("doctor", "--timeout", "1m")
    assert healthy.returncode == 0, healthy.stdout

    cluster.kubelet.set_state(web, "ImagePullBackOff")
    api.wait("Deployment", "web", lambda found: not found["status"].get("readyReplicas"))
    webhook.backends[0].server.stop()
    manager = CertManager(api).install()
    manager.certificate("shop-tls", "shop.example.com")
    manager.fail("shop-tls", "rate limited")
    request = manager.child(api.get("Certificate", "shop-tls"), "CertificateRequest", {"conditions": []})
    manager.child(request, "Order", {"state": "errored"})
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "lost"}})
    held = {"name": "held", "namespace": cluster.namespace("stuck"), "finalizers": ["example.com/hold"]}
    api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": held})
    api.delete("Namespace", "stuck")

    broken = product.cli("doctor", "-o", "json")
    result = json.loads(broken.stdout)
    unhealthy = {each["target"]: each["message"] for each in result["checks"] if each["status"] != "ready"}
    assert broken.returncode == 1
    assert list(unhealthy) == ["nodes", "webhooks", "workloads", "certificates", "namespaces"]
    assert result["msg"].startswith("doctor nodes: ")
    assert [warning for warning in result["warnings"] if "shop-tls" in warning] == []
    evidence = ["lost", "refuses port", web["metadata"]["name"], "rate limited", "stuck"]
    assert [words in message for words, message in zip(evidence, unhealthy.values(), strict=True)] == [
        True
    ] * 5

    elsewhere = json.loads(product.cli("doctor", "-n", "default", "-o", "json").stdout)
    assert "doctor workloads" not in elsewhere["msg"]

    manager.certificate("blog-tls", "blog.example.com", issuer="typo")
    problems = unhealthy_in(product.run(check="doctor", namespace="shop"))["certificates"]
    assert problems["Certificate shop/blog-tls"] == "ClusterIssuerNotFound"

    operated_things(cluster)


def unhealthy_in(result):
    """The reason of each problem, by area and object."""
    areas = {each["target"]: each["details"].get("problems", []) for each in result["checks"]}
    return {
        area: {each["target"]: each["reason"] for each in found} for area, found in areas.items() if found
    }


def operated_things(cluster):
    api, product = cluster.api.within(cluster.namespace("data")), cluster.product()
    doctor = {"check": "doctor", "namespace": "data"}
    api.create(crd("example.com", status=True))
    widget = {"apiVersion": "example.com/v1", "kind": "Widget"}
    owner = api.create(widget | {"metadata": {"name": "db"}})["metadata"]
    late = {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    api.create(
        {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "late"}} | late
    )

    def claim(name):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
        spec["storageClassName"] = name
        api.create(
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}
        )

    claim("late")
    assert not {"claims", "customresources"} & set(unhealthy_in(product.run(**doctor)))

    claim("typo")
    api.set_status("Widget", "db", {"conditions": [{"type": "Ready", "status": "False", "reason": "NoDisk"}]})
    balancer = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "door"}, "spec": balancer})
    replicas = workload("ReplicaSet")
    replicas["metadata"]["ownerReferences"] = [
        widget | {"name": "db", "uid": owner["uid"], "controller": True}
    ]
    api.create(replicas)
    cluster.kubelet.set_state(pods_with(api)[0], "CrashLoopBackOff")
    api.wait("ReplicaSet", "web", lambda found: found["status"].get("observedGeneration"))
    found = unhealthy_in(product.run(**doctor))
    assert list(found["claims"]) == ["PersistentVolumeClaim data/typo"]
    assert list(found["services"]) == ["Service data/door"]
    assert found["workloads"] == {"ReplicaSet data/web": "CrashLoopBackOff"}
    assert found["customresources"] == {"Widget data/db": "NoDisk"}

    groups = " apps batch apiextensions.k8s.io apiregistration.k8s.io"
    kinds = "namespaces nodes services pods events replicasets customresourcedefinitions apiservices"
    reader = cluster.product(cluster.write_kubeconfig(cluster.user("reader", [rule("list", kinds, groups)])))
    areas = {each["target"]: each for each in reader.run(**doctor)["checks"]}
    for area in ("claims", "customresources"):
        assert (areas[area]["status"], len(areas[area]["details"]["unverified"])) == ("ready", 1)


def test_a_webhook_that_we_have_no_route_to_only_warns_beside_a_healthy_one(cluster, namespace, webhook):
    Webhook(cluster, namespace, "managed").register(url="https://127.0.0.1:1/validate")
    laptop = cluster.product(laptop=True)
    laptop.run(check="webhook", timeout=0).expect("unknown", "NoRoute")
    webhook.install()
    result = laptop.run(check="webhook", timeout=0)
    assert (result["converged"], "1 of 2" in result["msg"]) == (True, True)
    assert any("127.0.0.1:1" in warning for warning in result["warnings"])
