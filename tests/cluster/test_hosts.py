"""The static binary on bare and foreign hosts, each a chroot."""

import json
import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from typing import Any

import pytest

from testbed import NODE_ADDRESS, Cluster, Result, Run
from testbed.desk import MARKER, Desk, Tenant
from testbed.playbook import static_binary

NAME_SERVER = "127.0.0.53"


class Host(Desk):
    """The desk's directory as a root that holds only the binary: no /dev, /proc, /tmp or /etc."""

    def run(self, **options: Any) -> Result:
        command = ["chroot", str(self.directory), "/kube-converge", "-"]
        env = self.env | {"KUBE_CONVERGE_LOG": "/trace"}
        return Run(command, json.dumps(MARKER | {"timeout": 30} | options), env).result()

    def reach(self, name: str, **options: Any) -> Result:
        self.cluster |= {"server": f"https://{name}:{self.testbed.port}", "tls-server-name": "kubernetes"}
        return self.run(kubeconfig=self.config, **options)


@pytest.fixture
def host(cluster: Cluster, tenant: Tenant) -> Host:
    host = Host(cluster, tenant)
    host.env = {"HOME": "/root"}
    shutil.copy(static_binary(), host.directory / "kube-converge")
    cluster.defer((host.directory / "kube-converge").unlink)
    return host


@pytest.fixture
def name_server() -> Iterator[None]:
    """Knows api.corp.test as the node, and never answers about names that start with `silent`."""

    def serve() -> None:
        while (received := server.recvfrom(512))[0]:
            query, client = received
            question = query[12 : query.index(0, 12) + 5]
            known = question.startswith(b"\3api\4corp\4test\0")
            record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(NODE_ADDRESS)
            answer = record if known and question.endswith(b"\0\1\0\1") else b""
            header = query[:2] + bytes([0x81, 0x80 if known else 0x83, 0, 1, 0, bool(answer), 0, 0, 0, 0])
            if not question.startswith(b"\6silent"):
                server.sendto(header + question + answer, client)

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((NAME_SERVER, 53))
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield
        server.sendto(b"", (NAME_SERVER, 53))
        thread.join()


@pytest.mark.parametrize("name", [NODE_ADDRESS, "[::1]", "localhost"])
def test_an_empty_chroot(host, name):
    host.use_certificate(host.tenant.identity)
    host.reach(name).expect("ready")


def test_a_name_that_nothing_resolves(host):
    host.reach("api.corp.test", timeout=1).expect("unknown", "ApiUnavailable", "cannot resolve api.corp.test")


@pytest.mark.usefixtures("name_server")
@pytest.mark.parametrize("name", ["from-file", "api", "api.corp.test."])
def test_names_resolve_without_the_hosts_nss_plugins(host, name):
    """A plugin built for another libc crashes a static binary. This one does so for certain."""
    source = host.write("crash.c", "__attribute__((constructor)) static void f(void) { __builtin_trap(); }")
    (host.directory / "lib").mkdir()
    plugin = host.directory / "lib/libnss_foreign.so.2"
    subprocess.run(["cc", "-shared", "-nostdlib", "-o", plugin, source], check=True)
    host.write("etc/nsswitch.conf", "passwd: foreign\nhosts: foreign [NOTFOUND=return] files dns\n")
    # Nothing listens at the first address.
    host.write("etc/hosts", f"fd00::9 from-file\n{NODE_ADDRESS} node from-file # comment\n")
    host.write("etc/resolv.conf", f"search other.test corp.test\nnameserver {NAME_SERVER}\n")
    host.env = {"HOME": ""}
    host.reach(name).expect("ready")


@pytest.mark.usefixtures("name_server")
def test_a_hung_look_up_does_not_hold_the_process(host):
    # One look-up takes longer than the testbed waits for a run.
    host.write("etc/resolv.conf", f"nameserver {NAME_SERVER}\n" * 3 + "options timeout:30 attempts:5\n")
    host.reach("silent.corp.test", timeout=2).expect("unknown", "ApiUnavailable", "silent.corp.test")


def test_the_order_of_sources(host):
    result = host.run()
    assert result["rc"] == 2
    assert "no kubeconfig found" in result["msg"]

    account = {"token": host.tenant.token, "ca.crt": host.testbed.ca.cert, "namespace": host.tenant.namespace}
    for name, content in account.items():
        host.write(f"var/run/secrets/kubernetes.io/serviceaccount/{name}", content)
    host.env |= {"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": str(host.testbed.port)}
    assert "in-cluster" in json.dumps(host.run().expect("ready"))

    for path, variable in [
        ("/etc/kubernetes/admin.conf", None),
        ("/etc/rancher/rke2/rke2.yaml", None),
        ("/etc/rancher/k3s/k3s.yaml", None),
        ("/root/.kube/config", None),
        ("/by-kubeconfig", "KUBECONFIG"),
        ("/by-k8s-auth", "K8S_AUTH_KUBECONFIG"),
    ]:
        host.env |= {variable: path} if variable else {}
        host.write(path.lstrip("/"), "clusters: [")
        result = host.run()
        assert (result["rc"], path in result["msg"]) == (2, True), result
        host.write(path.lstrip("/"), host.text)
        assert path in json.dumps(host.run().expect("ready"))
