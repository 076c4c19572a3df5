"""`judge` gives the verdicts of `resource` on saved objects."""

import json
import os

import pytest

from testbed import Product, Result
from testbed.objects import crd
from testbed.workloads import IMAGE, pods_with, workload

WIDGET = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"


def judge(text: str) -> Result:
    finished = Product().cli("judge", "-", "--output", "json", stdin=text)
    result = Result(json.loads(finished.stdout))
    assert finished.returncode == result["rc"]
    return result


@pytest.mark.parametrize("output", ["yaml", "json"])
def test_a_saved_rollout_gets_the_verdict_of_the_live_one(cluster, namespace, api, product, output):
    def save(kinds):
        return cluster.kubectl("get", kinds, "-n", namespace, "-o", output).stdout

    api.create(workload("Deployment"))
    [pod] = pods_with(api)
    cluster.kubelet.set_state(pod, "ImagePullBackOff")
    api.wait("Deployment", "web", lambda web: web["status"]["updatedReplicas"])
    live = product.run(check="resource", kind="deploy", name="web", timeout=0).check
    saved = judge(save("deploy,rs,pods,events"))
    for key in ("check", "target", "status", "reason", "message", "hint"):
        assert saved["checks"][0][key] == live[key]
    assert (saved["rc"], len(saved["checks"])) == (1, 3)
    assert IMAGE in judge(save("deploy,pods"))["checks"][0]["message"]
    judge(save("deploy")).expect("pending", "RolloutInProgress")

    cluster.kubelet.set_state(pod, "Evicted")
    judge(save(f"pod/{pod['metadata']['name']}")).expect("failed", "Evicted")
    [successor] = [
        each for each in pods_with(api, count=2) if each["metadata"]["uid"] != pod["metadata"]["uid"]
    ]
    cluster.kubelet.set_state(successor)
    product.run(check="resource", kind="deploy", name="web").expect("ready")
    saved = judge(save("deploy,rs,pods"))
    assert saved["rc"] == 0
    assert "Evicted" in saved["warnings"][0]


def test_the_items_of_a_raw_list_get_its_kind(api):
    api.create(workload("Job"))
    judge(json.dumps(api.request("GET", api.path("Job")))).expect("pending", None, "Job")


def test_files_and_documents_are_judged_together(tmp_path):
    (tmp_path / "a.yaml").write_text(f"{CONFIG_MAP}---\n---\n{CONFIG_MAP}")
    (tmp_path / "b.json").write_text(json.dumps(workload("Deployment")))
    assert Product().cli("judge", tmp_path / "a.yaml").returncode == 0
    both = Product().cli("judge", tmp_path / "a.yaml", tmp_path / "b.json")
    assert both.returncode == 1
    assert "Deployment web: StaleStatus" in both.stdout


def test_a_crd_in_the_input_tells_whether_a_status_is_due():
    judge(WIDGET).expect("ready", warns=["without its CRD"], unverified=["status"])
    for has_status, reason in [(True, "StaleStatus"), (False, "Ready")]:
        definition = json.dumps(crd("example.com", status=has_status))
        assert judge(f"{WIDGET}---\n{definition}")["checks"][0]["reason"] == reason


@pytest.mark.parametrize(
    "text", ["", "# nothing\n---\n", "[]", '{"apiVersion": "v1", "kind": "List", "items": []}']
)
def test_no_object_is_never_a_pass(text):
    judge(text).expect("pending", "NoMatches")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind: [", "invalid YAML"),
        ("No resources found", "not a Kubernetes object"),
        ('{"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure"}', "metadata.name"),
    ],
)
def test_what_is_no_object_is_refused(text, cause):
    result = judge(text)
    assert result["rc"] == 2
    assert cause in result["msg"]


def test_input_that_never_ends_is_given_up_at_the_deadline(tmp_path):
    os.mkfifo(pipe := tmp_path / "objects.yaml")
    finished = Product().cli("judge", pipe, "--timeout", "1")
    assert finished.returncode == 3
    assert "NotChecked" in finished.stdout
