"""k3s's HelmChart, down to its release and pods. The tests play k3s's controller, and run the real Helm."""

import json

import pytest

from testbed import rule, unique
from testbed.helm import Helm, chart
from testbed.objects import config_map, crd
from testbed.workloads import pods_with, workload

API = "helm.cattle.io/v1"
CHART = {"check": "resource", "kind": "helmcharts", "name": "shop"}
JOB = "helm-install-shop"
JOB_IMAGE = "rancher/klipper-helm"
REFUSED = config_map("settings", labels={"level": "not allowed"})


@pytest.fixture(scope="module", autouse=True)
def installed(shared_cluster):
    with shared_cluster.scope():
        for kind in ("HelmChart", "HelmChartConfig"):
            shared_cluster.api.create(crd("helm.cattle.io", kind, status=kind == "HelmChart"))
        yield


class K3s:
    def __init__(self, cluster, api):
        self.cluster, self.api, self.helm = cluster, api, Helm(cluster, api.namespace)
        self.chart = {"apiVersion": API, "kind": "HelmChart", "metadata": {"name": "shop"}}
        api.create(self.chart | {"spec": {"chart": "shop", "version": "1.0.0"}})
        api.set_status(
            "HelmChart", "shop", {"jobName": JOB, "conditions": [{"type": "JobCreated", "status": "True"}]}
        )

    def run_job(self, config_hash, state="Succeeded"):
        """Replaces the Job, and returns its pod."""
        self.cluster.kubectl("delete", "-n", self.api.namespace, "--ignore-not-found", "job", JOB)
        env = [{"name": "VERSION", "value": "1.0.0"}, {"name": "CONFIG_HASH", "value": config_hash}]
        pod_spec = {"containers": [{"name": "helm", "image": f"{JOB_IMAGE}:{config_hash}", "env": env}]}
        self.api.create(workload("Job", JOB, pod_spec=pod_spec, backoffLimit=0))
        pod = self.cluster.kubelet.set_state(pods_with(self.api, f"{JOB_IMAGE}:{config_hash}")[0], state)
        if state in ("Succeeded", "Failed"):
            self.api.wait(
                "Job",
                JOB,
                lambda job: {"Complete", "Failed"} & {it["type"] for it in job["status"]["conditions"]},
            )
        return pod

    def install(self, config_hash, objects, *flags, fails=False):
        label = f"--labels=helmcharts.helm.cattle.io/configHash={config_hash}"
        self.helm.run("upgrade", "--install", "shop", chart(objects), label, *flags, fails=fails)


@pytest.fixture
def k3s(cluster, api):
    return K3s(cluster, api)


def look(product, **options):
    return product.run(**CHART | {"timeout": 0} | options)


def test_a_chart_is_followed_through_its_job_and_release_to_its_pods(k3s, product, cluster, api, namespace):
    look(product).expect("pending", "NotFound", f"Job {JOB}")
    job_pod = k3s.run_job("a1", "CrashLoopBackOff")
    look(product).expect("pending", "CrashLoopBackOff", job_pod["metadata"]["name"])
    run = product.start(**CHART)
    cluster.kubelet.set_state(job_pod, "Succeeded")
    run.wait_for("NotFound: release shop: it does not exist")
    k3s.install("a0", [workload("Deployment")])
    run.wait_for("revision 1 was made for another configuration")
    k3s.install("a1", [workload("Deployment")])
    pod = cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    run.wait_for("ImagePullBackOff")

    manifest = {"check": "manifest", "definition": k3s.chart, "timeout": 0}
    product.run(**manifest).expect("pending", "ImagePullBackOff", pod["metadata"]["name"])
    areas = {each["target"]: each for each in product.run(check="doctor", namespace=namespace)["checks"]}
    assert areas["customresources"]["message"].startswith(
        f"HelmChart {namespace}/shop: release shop: Deployment"
    )
    cluster.kubelet.set_state(pod)
    run.result().expect("ready", None, "revision 2")
    product.run(**manifest | {"timeout": 30}).expect("ready")

    saved = cluster.kubectl("get", "helmcharts,jobs", "-n", namespace, "-o", "json").stdout
    judged = json.loads(product.cli("judge", "-", "-o", "json", stdin=saved).stdout)["checks"][0]
    assert (judged["status"], judged["details"]["unverified"]) == ("ready", ["release"])
    for resources, unverified in [("", ["job", "release"]), ("jobs pods secrets", ["objects"])]:
        user = cluster.user(
            unique("reader"), [rule("list watch", f"helmcharts helmchartconfigs {resources}")]
        )
        reader = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
        look(reader, timeout=30).expect("ready", unverified=unverified)

    api.patch("HelmChart", "shop", {"spec": {"version": "2.0.0"}})
    look(product).expect("pending", "StaleStatus", "another version")


def test_the_release_of_another_chart_does_not_pass(k3s, product, api):
    k3s.install("a1", [config_map("settings")])
    k3s.run_job("a1")
    api.patch("HelmChart", "shop", {"spec": {"chart": "stable/other"}})
    product.start(**CHART).wait_for("has the chart shop, not other")


def test_a_config_holds_until_the_release_has_its_values(k3s, product, api):
    k3s.install("a1", [config_map("settings")])
    k3s.run_job("a1")
    config = k3s.chart | {"kind": "HelmChartConfig", "spec": {"valuesContent": "login: {password: hunter2}"}}
    api.create(config)
    result = look(product).expect("pending", "NotAppliedYet", "login.password")
    assert "hunter2" not in json.dumps(result)
    run = product.start(check="manifest", definition=config).wait_for("login.password")
    k3s.run_job("b2")
    look(product).expect("pending", "NotAppliedYet", "another configuration")
    k3s.install("b2", [config_map("settings")], "--set=login.password=hunter2")
    run.result().expect("ready")


def test_a_failed_release_is_tried_again_unless_the_policy_is_to_abort(k3s, product, api):
    k3s.install("a1", [REFUSED], fails=True)
    k3s.run_job("a1", "CrashLoopBackOff")
    look(product).expect("pending", "ReleaseFailed", "metadata.labels")
    assert (
        "k3s tries it again"
        in product.run(check="helm", name="shop", timeout=0).expect("pending", "ReleaseFailed")["hint"]
    )
    api.patch("HelmChart", "shop", {"spec": {"failurePolicy": "abort"}})
    product.run(check="helm", name="shop").expect("failed", "ReleaseFailed")


def test_a_chart_fails_with_its_job_until_it_is_corrected(k3s, product, api):
    k3s.run_job("a1", "Failed")
    failed = {"type": "Failed", "status": "True", "reason": "Job failed"}
    api.set_status("HelmChart", "shop", {"conditions": [{"type": "JobCreated", "status": "True"}, failed]})
    look(product, timeout=600).expect("failed", None, "exited with code 1")
    api.patch("HelmChart", "shop", {"spec": {"valuesContent": "corrected: true"}})
    look(product).expect("pending", "StaleStatus", "changed since its Job failed")
