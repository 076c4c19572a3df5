"""Root causes, as a real kubelet, scheduler and container runtime report them."""

import json

import pytest

from testbed import rule
from testbed.containers import busybox, pod
from testbed.workloads import workload

pytestmark = pytest.mark.side_by_side(at_once=6)


def resource(kind, name="web", **options):
    return {"check": "resource", "kind": kind, "name": name} | options


def container_of(found):
    return found["status"].get("containerStatuses", [{}])[0]


def warned(api, reason):
    api.wait_all("Event", lambda events: any(each["reason"] == reason for each in events))


@pytest.mark.parametrize(("kind", "condition"), [("Pod", None), ("Pod", "Ready"), ("Deployment", None)])
def test_a_container_is_not_ready_between_its_crashes(api, product, kind, condition):
    spec = busybox("sleep 8; exit 1")
    api.create(pod("web", spec) if kind == "Pod" else workload(kind, pod_spec=spec))
    api.wait_all("Pod", lambda pods: any(container_of(each).get("restartCount") for each in pods))
    result = product.run(**resource(kind, condition=condition, timeout=5))
    result.expect("pending", "CrashLoopBackOff", "exited with code 1")


@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
def test_a_container_does_not_pass_on_a_first_run_that_ends_soon(api, product, kind):
    run = product.start(**resource(kind, timeout=120)).wait_for("NotFound")
    spec = busybox("sleep 3; exit 1")
    api.create(pod("web", spec) if kind == "Pod" else workload(kind, pod_spec=spec))
    assert run.wait_for("JustStarted").wait_for("CrashLoopBackOff").running


def test_an_image_name_that_is_invalid_fails_at_once_and_its_correction_passes(api, product):
    api.create(workload("Deployment", pod_spec=busybox(image="testbed/Busybox:1")))
    product.run(**resource("Deployment", timeout=120)).expect("failed", "InvalidImageName")
    api.patch("Deployment", "web", {"spec": {"template": {"spec": busybox()}}})
    product.run(**resource("Deployment", timeout=120)).expect("ready")


def test_a_container_that_has_outlived_its_failed_run_is_ready(api, product):
    mount = [{"name": "state", "mountPath": "/state"}]
    spec = busybox("test -e /state/ran && sleep 1000000; touch /state/ran; exit 1", volumeMounts=mount)
    api.create(pod("web", spec | {"volumes": [{"name": "state", "emptyDir": {}}]}))
    api.wait("Pod", "web", lambda found: container_of(found).get("restartCount"))
    product.run(**resource("Pod", timeout=60)).expect("ready")


def test_last_words_are_quoted_and_logs_come_only_when_asked_for(cluster, api, product):
    script = 'seq 300; echo "no table users, with $DB_PASSWORD" >/dev/termination-log; exit 3'
    spec = busybox(script, env=[{"name": "DB_PASSWORD", "value": "swordfish"}])
    api.create(workload("Job", pod_spec=spec, backoffLimit=0))

    quiet = product.run(**resource("Job")).expect("failed", "BackoffLimitExceeded", "no table users")
    assert "swordfish" not in json.dumps(quiet)
    assert "logs" not in quiet.check["details"]
    assert "`logs: 20`" in quiet["hint"]

    assert product.run(**resource("Job", logs=2)).check["details"]["logs"] == ["299", "300"]
    assert len(product.run(**resource("Job", logs=1000)).check["details"]["logs"]) == 200
    assert "│ 300" in product.cli("resource", "job/web", "--logs", "1").stdout

    reader = cluster.user(f"{api.namespace}-reader", [rule("list watch", "jobs pods events")])
    limited = cluster.product(cluster.write_kubeconfig(reader, namespace=api.namespace))
    result = limited.run(**resource("Job", logs=2)).expect("failed", "BackoffLimitExceeded")
    assert "pods/log" in result["warnings"][0]


def test_the_log_of_a_crash_loop_is_that_of_the_run_that_crashed(api, product):
    api.create(workload("Deployment", pod_spec=busybox("echo no such flag; exit 2")))
    api.wait_all("Pod", lambda pods: any(container_of(each).get("restartCount") for each in pods))
    result = product.run(**resource("Deployment", timeout=2, logs=5)).expect("pending", "CrashLoopBackOff")
    assert result.check["details"]["logs"] == ["no such flag"]


def test_a_pod_leads_to_its_claim_and_storage_class(api, product):
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    claim = {"metadata": {"name": "data"}, "spec": wanted | {"storageClassName": "fast"}}
    api.create(workload("StatefulSet", pod_spec=busybox(), volumeClaimTemplates=[claim]))
    warned(api, "FailedScheduling")
    result = product.run(**resource("StatefulSet", timeout=2))
    result.expect("pending", "Unschedulable", "claim data-web-0", "storage class fast does not exist")
    assert result["hint"].startswith("Create storage class fast")


def test_a_missing_volume_is_named_and_time_is_not_offered(api, product):
    spec = busybox(volumeMounts=[{"name": "tls", "mountPath": "/tls"}])
    api.create(pod("web", spec | {"volumes": [{"name": "tls", "secret": {"secretName": "web-tls"}}]}))
    warned(api, "FailedMount")
    result = product.run(**resource("Pod", timeout=0)).expect("pending", "FailedMount", "web-tls")
    assert "more time" not in result["hint"]


def test_a_failed_job_leads_to_the_events_of_pods_that_are_gone(api, product):
    spec = busybox(image="testbed/missing:1", imagePullPolicy="Never")
    api.create(workload("Job", pod_spec=spec))
    warned(api, "ErrImageNeverPull")
    api.patch("Job", "web", {"spec": {"activeDeadlineSeconds": 1}})
    api.wait_all("Pod", lambda pods: not pods)
    result = product.run(**resource("Job")).expect("failed", "DeadlineExceeded", "testbed/missing:1")
    assert "image" in result["hint"]


def test_a_pod_that_is_stuck_on_an_outdated_revision_must_be_deleted(api, product):
    api.create(workload("StatefulSet", pod_spec=busybox(image="testbed/missing:1", imagePullPolicy="Never")))
    warned(api, "ErrImageNeverPull")
    assert "outdated" not in product.run(**resource("StatefulSet", timeout=0))["msg"]
    api.patch("StatefulSet", "web", {"spec": {"template": {"spec": busybox()}}})
    api.wait("StatefulSet", "web", lambda found: found["status"]["observedGeneration"] == 2)
    result = product.run(**resource("StatefulSet", timeout=2)).expect("pending", None, "outdated revision")
    assert result["hint"].startswith("Delete pod web-0")
    api.delete("Pod", "web-0")
    product.run(**resource("StatefulSet", timeout=60)).expect("ready")


def test_a_sidecar_that_is_shut_down_is_not_blamed(api, product):
    sidecar = busybox("trap 'exit 2' TERM; while sleep 0.2; do :; done", "mesh", restartPolicy="Always")
    spec = busybox("exit 3") | {"restartPolicy": "Never", "initContainers": sidecar["containers"]}
    api.create(pod("web", spec))
    api.wait("Pod", "web", lambda found: found["status"]["phase"] == "Failed")
    result = product.run(**resource("Pod")).expect("failed", "Error", "container app", "code 3")
    assert "mesh" not in result["msg"]


def test_a_harmless_event_is_not_blamed(api, product):
    servers = {"nameservers": [f"127.0.0.{number}" for number in (2, 3, 4)]}
    probe = {"exec": {"command": ["false"]}, "initialDelaySeconds": 3600}
    api.create(pod("web", busybox(readinessProbe=probe) | {"dnsConfig": servers}))
    api.wait("Pod", "web", lambda found: container_of(found).get("started"))
    api.wait_all("Event", lambda events: any("DNS" in each["reason"] for each in events))
    result = product.run(**resource("Pod", timeout=0)).expect("pending", "ContainersNotReady")
    assert "DNS" not in result["msg"]
