"""The `resource` check on workloads that the real controllers roll out."""

from datetime import UTC, datetime

import pytest

from testbed import Api, Json, rule
from testbed.workloads import IMAGE, NEW_IMAGE, image_of, pods_with, set_image, workload

WEB = {"check": "resource", "kind": "deploy", "name": "web"}


def old_pods_only(pod: Json) -> str | None:
    return "Ready" if image_of(pod) == IMAGE else None


def warn(api: Api, about: Json, reason: str, message: str) -> None:
    subject = {key: about["metadata"][key] for key in ("name", "namespace", "uid")} | {"kind": "Pod"}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "event-"}, "type": "Warning"}
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    api.create(
        event | {"involvedObject": subject, "reason": reason, "message": message, "lastTimestamp": now}
    )


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"])
def test_waits_from_before_creation_until_the_pod_is_ready(cluster, api, product, kind):
    run = product.start(check="resource", kind=kind, name="web").wait_for("NotFound")
    api.create(workload(kind))
    [pod] = pods_with(api)
    run.wait_for("RolloutInProgress")
    cluster.kubelet.set_state(pod, "ImagePullBackOff")
    run.wait_for("ImagePullBackOff")
    cluster.kubelet.set_state(pod, "Ready")
    run.result().expect("ready")


def test_an_old_pod_does_not_pass_a_rollout_and_an_old_replica_set_does_not_block_it(
    cluster, namespace, api, product
):
    cluster.kubelet.manage(namespace, old_pods_only)
    api.create(workload("Deployment"))
    product.run(**WEB).expect("ready")
    set_image(api, "Deployment", "web")
    [new] = pods_with(api, NEW_IMAGE)
    cluster.kubelet.set_state(new, "NotReady")
    api.wait("Deployment", "web", lambda web: web["status"]["replicas"] == 2)

    product.run(**WEB, timeout=0).expect("pending", "RolloutInProgress", new["metadata"]["name"])
    product.run(**WEB, condition="Available", timeout=0).expect("pending", None, "old template")

    cluster.kubelet.set_state(new, "Ready")
    product.run(**WEB).expect("ready")
    assert product.run(check="resource", kind="rs")["matched"] == 2


@pytest.mark.parametrize("reason", ["ImagePullBackOff", "CrashLoopBackOff", "CreateContainerConfigError"])
def test_msg_names_pod_container_reason_and_image(cluster, api, product, reason):
    api.create(workload("Deployment"))
    [pod] = pods_with(api)
    cluster.kubelet.set_state(pod, reason, "the kubelet's words")
    api.wait("Deployment", "web", lambda web: web["status"]["updatedReplicas"])
    evidence = (pod["metadata"]["name"], "container app", IMAGE, "the kubelet's words")
    product.run(**WEB, timeout=0).expect("pending", reason, *evidence)
    for options in ({}, {"condition": "Ready"}):
        pods = product.run(check="resource", kind="pods", label_selectors="app=web", timeout=0, **options)
        pods.expect("pending", reason, *evidence)


def test_an_unschedulable_pod_is_waited_for(api, product):
    api.create(workload("Deployment"))
    [pod] = pods_with(api)
    condition = {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "Insufficient cpu",
    }
    api.set_status("Pod", pod["metadata"]["name"], {"conditions": [condition]})
    assert product.start(**WEB).wait_for("Unschedulable").running
    product.run(**WEB, timeout=0).expect("pending", "Unschedulable", "Insufficient cpu")


def test_an_event_explains_what_the_status_does_not(cluster, api, product):
    api.create(workload("StatefulSet"))
    [pod] = pods_with(api)
    cluster.kubelet.set_state(pod, "ContainerCreating")
    options = WEB | {"kind": "sts"}
    run = product.start(**options).wait_for("RolloutInProgress")
    warn(api, pod, "FailedMount", 'secret "web-tls" not found')
    run.wait_for("FailedMount")
    product.run(**options, timeout=0).expect("pending", "FailedMount", "web-0", 'secret "web-tls" not found')


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet", "Job"])
def test_pods_that_admission_refuses_are_explained(namespace, api, product, kind):
    api.patch(
        "Namespace", namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    api.create(workload(kind))
    product.start(**WEB | {"kind": kind}).wait_for("FailedCreate")
    product.run(**WEB | {"kind": kind}, timeout=0).expect("pending", "FailedCreate", "violates PodSecurity")


def test_an_exceeded_deadline_fails_at_once_and_a_rollback_passes(cluster, namespace, api, product):
    cluster.kubelet.manage(namespace, lambda pod: old_pods_only(pod) or "ImagePullBackOff")
    api.create(workload("Deployment"))
    product.run(**WEB).expect("ready")
    set_image(api, "Deployment", "web")
    run = product.start(**WEB, timeout=600).wait_for("ImagePullBackOff")
    api.patch("Deployment", "web", {"spec": {"progressDeadlineSeconds": 2}})
    run.result().expect("failed", "ProgressDeadlineExceeded", "ImagePullBackOff", NEW_IMAGE)

    # Without its controller the failure stays on the status, as it does for a moment after any edit.
    cluster.controllers.kill()
    try:
        api.patch("Deployment", "web", {"spec": {"progressDeadlineSeconds": 600}})
        set_image(api, "Deployment", "web", IMAGE)
        run = product.start(**WEB).wait_for("StaleStatus")
    finally:
        cluster.controllers.start()
    run.result().expect("ready")


def test_a_paused_rollout_says_so(cluster, namespace, api, product):
    cluster.kubelet.manage(namespace)
    api.create(workload("Deployment"))
    product.run(**WEB).expect("ready")
    api.patch("Deployment", "web", {"spec": {"paused": True}})
    set_image(api, "Deployment", "web")
    run = product.start(**WEB).wait_for("DeploymentPaused")
    api.patch("Deployment", "web", {"spec": {"paused": False}})
    run.result().expect("ready")


def test_a_workload_that_runs_nothing_warns(api, product):
    api.create(workload("Deployment", replicas=0))
    product.run(**WEB).expect("ready", warns=["scaled to zero"])
    nowhere = workload("DaemonSet")
    nowhere["spec"]["template"]["spec"]["nodeSelector"] = {"gpu": "yes"}
    api.create(nowhere)
    product.run(check="resource", kind="ds").expect("ready", warns=["no node matches"])
    product.run(**WEB | {"kind": "ds"}, timeout=0).expect("pending", "NoMatchingNode")


def test_a_partition_needs_only_its_share_updated(cluster, namespace, api, product):
    cluster.kubelet.manage(namespace, old_pods_only)
    api.create(workload("StatefulSet", replicas=2, updateStrategy={"rollingUpdate": {"partition": 1}}))
    options = WEB | {"kind": "sts"}
    product.run(**options).expect("ready")
    set_image(api, "StatefulSet", "web")
    run = product.start(**options).wait_for("RolloutInProgress")
    cluster.kubelet.set_state(pods_with(api, NEW_IMAGE)[0])
    run.result().expect("ready", warns=["partition 1"])
    assert image_of(api.get("Pod", "web-0")) == IMAGE


def test_on_delete_does_not_wait_for_an_update_that_nobody_makes(cluster, namespace, api, product):
    cluster.kubelet.manage(namespace)
    api.create(workload("StatefulSet", updateStrategy={"type": "OnDelete"}))
    product.run(**WEB | {"kind": "sts"}).expect("ready")
    set_image(api, "StatefulSet", "web")
    product.run(**WEB | {"kind": "sts"}).expect("ready", warns=["OnDelete"])


def test_a_job_is_ready_when_it_has_completed(cluster, api, product):
    api.create(workload("Job"))
    [pod] = pods_with(api)
    cluster.kubelet.set_state(pod, "Ready")
    run = product.start(**WEB | {"kind": "job"}).wait_for("ConditionNotMet")
    cluster.kubelet.set_state(pod, "Succeeded")
    run.result().expect("ready")


@pytest.mark.parametrize("options", [{}, {"condition": "Complete"}])
def test_a_failed_job_fails_at_once(cluster, api, product, options):
    api.create(workload("Job", backoffLimit=0))
    [pod] = pods_with(api)
    cluster.kubelet.set_state(pod, "Failed")
    result = product.run(**WEB | {"kind": "job"}, timeout=600, **options)
    result.expect("failed", "BackoffLimitExceeded", pod["metadata"]["name"], "exited with code 1")
    product.run(**WEB | {"kind": "job"}, condition="Failed").expect("ready")


def test_an_evicted_pod_that_was_replaced_does_not_count(cluster, api, product):
    api.create(workload("Deployment"))
    [evicted] = pods_with(api)
    cluster.kubelet.set_state(evicted, "Evicted")
    name = evicted["metadata"]["name"]
    [successor] = [pod for pod in pods_with(api, count=2) if pod["metadata"]["name"] != name]
    cluster.kubelet.set_state(successor)
    pods = {"check": "resource", "kind": "pods", "timeout": 0}
    product.run(**pods).expect("ready", warns=[name])
    product.run(**pods, min_count=2).expect("pending", "NoMatches")
    product.run(**pods, name=name).expect("failed", "Evicted")
    failed = {"field_selectors": ["status.phase=Failed"]}
    product.run(**pods, **failed, state="absent").expect("pending", "StillPresent", name)


def test_the_right_to_read_the_workload_alone_gives_the_same_status(cluster, namespace, api):
    user = cluster.user(f"{namespace}-reader", [rule("get list watch", "deployments")], namespace)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
    product.run(**WEB, timeout=0).expect("pending", "NotFound")
    api.create(workload("Deployment"))
    [pod] = pods_with(api)
    cluster.kubelet.set_state(pod, "ImagePullBackOff")
    run = product.start(**WEB).wait_for("RolloutInProgress")
    result = product.run(**WEB, timeout=0).expect("pending", "RolloutInProgress")
    assert "pods could not be examined" in result["warnings"][0]
    cluster.kubelet.set_state(pod, "Ready")
    run.result().expect("ready", unverified=["pods"])
    product.run(**WEB, strict=True, timeout=0).expect("pending", "NotVerified", "pods")


def test_a_failure_that_outlives_its_rollback_is_not_believed(cluster, namespace, api, product):
    cluster.kubelet.manage(namespace, old_pods_only)
    api.create(workload("Deployment"))
    product.run(**WEB).expect("ready")
    set_image(api, "Deployment", "web")
    api.wait("Deployment", "web", lambda found: found["status"]["replicas"] == 2)
    api.patch("Deployment", "web", {"spec": {"progressDeadlineSeconds": 1}})
    product.run(**WEB).expect("failed", "ProgressDeadlineExceeded")
    failed = api.get("Deployment", "web")["status"]
    set_image(api, "Deployment", "web", IMAGE)
    product.run(**WEB).expect("ready")

    # The controller passes through this status for some milliseconds of every such rollback.
    cluster.controllers.kill()
    try:
        generation = api.get("Deployment", "web")["metadata"]["generation"]
        api.set_status("Deployment", "web", failed | {"observedGeneration": generation})
        product.run(**WEB, timeout=0).expect("pending", "RolloutInProgress", "rolling back")
    finally:
        cluster.controllers.start()
