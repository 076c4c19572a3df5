"""`fail_after` and `fail_on` see a fault that stands behind progress, and never count the progress."""

import pytest

from testbed.objects import service
from testbed.workloads import pods_with, workload

pytestmark = pytest.mark.side_by_side


def deploy(cluster, api, name, *states):
    image = f"registry.example.com/{name}:1"
    spec = {"containers": [{"name": "app", "image": image}]}
    api.create(workload("Deployment", name, pod_spec=spec, replicas=len(states)))
    for pod, state in zip(pods_with(api, image, len(states)), states, strict=True):
        cluster.kubelet.set_state(pod, state)


def test_each_workload_of_a_check_counts(cluster, api, product):
    deploy(cluster, api, "a-slow", "ContainerCreating")
    deploy(cluster, api, "b-crashing", "CrashLoopBackOff")
    deploy(cluster, api, "c-unpulled", "ImagePullBackOff")
    check = {"check": "resource", "kind": "Deployment", "timeout": 60}
    product.run(**check, fail_after=1).expect("failed", "CrashLoopBackOff", "b-crashing")
    product.run(**check, fail_on=["ErrImagePull"]).expect("failed", "ImagePullBackOff", "c-unpulled")
    product.run(**check | {"timeout": 3}, name="a-slow", fail_after=0).expect("pending")


def test_each_pod_of_a_workload_counts(cluster, api, product):
    deploy(cluster, api, "web", "CrashLoopBackOff", "ImagePullBackOff")
    for reason in ("CrashLoopBackOff", "ImagePullBackOff"):
        product.run(kind="deploy/web", fail_on=[reason], timeout=60).expect("failed", reason)
    result = product.run(kind="deploy/web", fail_on=["OutOfQuota"], timeout=3).expect("pending")
    assert "`fail_on` does not name" in result["hint"]


@pytest.mark.parametrize("check", ["http", "tcp"])
def test_the_pods_behind_a_service_count(cluster, api, product, check):
    for name, state in {"slow": "ContainerCreating", "web": "CrashLoopBackOff"}.items():
        api.create(service(name, name))
        deploy(cluster, api, name, state)
    product.run(check=check, service="web", timeout=0).expect("pending", "BackendNotReady")
    product.run(check=check, service="web", fail_after=1, timeout=60).expect("failed", "CrashLoopBackOff")
    product.run(check=check, service="slow", fail_after=0, timeout=3).expect("pending", "BackendNotReady")
