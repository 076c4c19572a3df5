"""`http` and `tcp` by `service`, where a port-forward leads to a real localhost and kube-proxy routes."""

import subprocess

import pytest

from testbed import Cluster, Json
from testbed.containers import busybox, node_file, pod
from testbed.workloads import workload

pytestmark = pytest.mark.side_by_side

POD_IP = [{"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}]


def serve(cluster: Cluster, command: str) -> Json:
    """A Service before one pod, which is Ready once `command` listens. Returns the options of a check."""
    api = cluster.api.within(cluster.namespace())
    listens = {"exec": {"command": ["sh", "-c", "netstat -ltn | grep 8080"]}, "periodSeconds": 1}
    spec = busybox(f"mkdir /www; echo well > /www/index.html; {command}", env=POD_IP, readinessProbe=listens)
    api.create(pod("web", spec, labels={"app": "web"}))
    service = {"selector": {"app": "web"}, "ports": [{"name": "main", "port": 80, "targetPort": 8080}]}
    api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": service})
    return {"service": f"{api.namespace}/web", "port": "main", "timeout": 90}


@pytest.mark.parametrize("bound", ["0.0.0.0", "$IP"])
def test_a_healthy_server_passes_from_the_node_and_a_laptop(cluster, bound):
    options = serve(cluster, f"httpd -f -h /www -p {bound}:8080")
    for check in ({"check": "http", "contains": "well"}, {"check": "tcp"}):
        cluster.product().run(**check, **options).expect("ready")
        cluster.product(laptop=True).run(**check, **options).expect("ready", unverified=["service"])


def test_a_server_on_localhost_alone_passes_from_nowhere(cluster):
    options = serve(cluster, "httpd -f -h /www -p 127.0.0.1:8080")
    cluster.product().start(check="tcp", **options).wait_for("ConnectionRefused").kill()
    for check in ("http", "tcp"):
        for laptop in (False, True):
            result = cluster.product(laptop=laptop).run(check=check, **options | {"timeout": 0})
            assert "localhost" in result.expect("pending", "ConnectionRefused")["hint"]


@pytest.mark.parametrize("manner", ["true", "sleep 60"], ids=["hangs up", "keeps silent"])
def test_tcp_needs_no_word_from_the_server(cluster, manner):
    options = serve(cluster, f"nc -ll -p 8080 -e {manner}")
    result = cluster.product(laptop=True).run(check="tcp", **options)
    result.expect("ready", unverified=["service"])


@pytest.mark.parametrize(
    ("check", "laptop", "replicas"), [("http", True, 1), ("tcp", True, 1), ("http", False, 4)]
)
def test_a_request_works_straight_after_a_cold_start_and_a_rolling_restart(cluster, check, laptop, replicas):
    api, labels = cluster.api.within(cluster.namespace()), {"app": "web"}
    spec = {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}
    service = api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec})
    server = busybox("mkdir /www; hostname > /www/index.html; httpd -f -h /www -p 8080")
    api.create(workload("Deployment", "web", labels, server, replicas=replicas))
    wget = [node_file("usr/bin/busybox"), "wget", "-qO-", f"http://{service['spec']['clusterIP']}/"]

    def answering_after_a_pass() -> set[str]:
        result = cluster.product(laptop=laptop).run(check=check, service=f"{api.namespace}/web", timeout=90)
        answers = [
            subprocess.check_output([*cluster.sandbox.in_network, *wget], text=True, timeout=5)
            for _ in range(5)
        ]
        result.expect("ready", unverified=["service"] if laptop else [])
        assert {each.strip() for each in answers} <= {each["pod"] for each in result["backends"]}
        return set(answers)

    old = answering_after_a_pass()
    api.patch("Deployment", "web", {"spec": {"template": {"metadata": {"labels": {"restart": "1"}}}}})
    api.wait_all("Pod", bool, labelSelector="restart=1")
    assert answering_after_a_pass().isdisjoint(old)
