"""The testbed is what the other tests take it for."""

import subprocess
import sys

from testbed import NODE_ADDRESS, authority, rule
from testbed.network import shared_laptop
from testbed.workloads import workload


def test_there_is_no_route_out():
    routes = subprocess.check_output(["ip", "route", "show", "default"], text=True)
    assert routes == ""


def test_the_api_server_calls_a_webhook_and_verifies_it(webhook):
    server = webhook.install().backends[0].server
    assert webhook.call() == "allowed"
    server.change(identity=authority().issue(webhook.host))
    assert "unknown authority" in webhook.call()


def test_controllers_and_kubelet_roll_out_workloads(cluster, api):
    cluster.kubelet.manage(api.namespace)
    for kind, field in [("Deployment", "readyReplicas"), ("DaemonSet", "numberReady")]:
        api.create(workload(kind, "app", {"app": kind}))
        assert api.wait(kind, "app", lambda found, field=field: found["status"][field])["status"][field] == 1


def test_a_user_has_only_the_rights_given(cluster):
    kubeconfig = cluster.write_kubeconfig(cluster.user("reader", [rule("list", "pods")]))
    assert cluster.kubectl(f"--kubeconfig={kubeconfig}", "get", "pods").returncode == 0
    assert "Forbidden" in cluster.kubectl(f"--kubeconfig={kubeconfig}", "get", "secrets").stderr


def test_a_laptop_reaches_the_api_server_but_no_pod(cluster, webhook):
    def dial(address, port):
        code = f"import socket; socket.create_connection(({address!r}, {port}), 1)"
        return subprocess.run(
            [*shared_laptop().prefix, sys.executable, "-c", code], capture_output=True
        ).stderr

    server = webhook.install().backends[0].server
    assert dial(NODE_ADDRESS, cluster.port) == b""
    assert b"timed out" in dial(server.address, server.port)
