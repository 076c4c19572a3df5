"""API servers whose way to a webhook is not the plain one, or whose clock is not this host's."""

import contextlib
import json
import re
import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from testbed import NODE_ADDRESS, Cluster, Webhook, free_port
from testbed.middlemen import splice
from testbed.network import local_address
from testbed.processes import scratch
from testbed.tcp import Listener, read_request, readable, response


def sampled(cluster, namespace=""):
    hook = Webhook(cluster, cluster.namespace(namespace))
    hook.guard_an_object()
    return hook.install()


def test_an_https_proxy_matters_only_where_the_webhooks_call_takes_it():
    def refuse(client):
        read_request(client.makefile("rb"))
        client.sendall(response(403))

    proxy, cluster = Listener(NODE_ADDRESS, free_port(), refuse), Cluster()
    proxy.start()
    exempt = f".exempt.svc,{NODE_ADDRESS}"
    cluster.api_server.env = {"HTTPS_PROXY": f"http://{NODE_ADDRESS}:{proxy.port}", "NO_PROXY": exempt}
    with cluster:
        cluster.defer(proxy.stop)
        healthy, broken = sampled(cluster, "exempt"), sampled(cluster)
        assert (healthy.call(), broken.call().endswith("Forbidden")) == ("allowed", True)
        for product in (cluster.product(), cluster.product(laptop=True)):
            product.run(**healthy.check).expect("ready")
            result = product.run(**broken.check, timeout=0).expect("pending", None, "HTTPS_PROXY")
            assert "NO_PROXY" in result["hint"]
        blind = (
            cluster.product().run(**broken.check, end_to_end=False).expect("ready", unverified=["service"])
        )
        assert any("HTTPS_PROXY" in warning for warning in blind["warnings"])


class Tunnel:
    """An egress proxy like that of k3s. It fails a dial with `refusal`, and all while `is_broken`."""

    def __init__(self):
        self.refusal, self.is_broken = b"", False
        self.path = scratch("tunnel")
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self.path))
        listener.listen()
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _accept(self, listener):
        while True:
            threading.Thread(target=self._serve, args=[listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError):
            host, _, port = read_request(client.makefile("rb")).target.rpartition(":")
            with socket.socket() as server:
                if self.is_broken or server.connect_ex((host, int(port))):
                    client.sendall(self.refusal)
                    return
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                splice(client, server)


def test_a_tunnel_that_fails_the_dial_is_not_the_pods_fault():
    tunnel, cluster = Tunnel(), Cluster()
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(tunnel.path)}}}
    selector = {"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration"}
    selector["egressSelections"] = [{"name": "cluster", "connection": connection}]
    cluster.api_server.command.append(
        f"--egress-selector-config-file={scratch('egress', json.dumps(selector))}"
    )
    with cluster:
        for tunnel.refusal in (response(502), b"HTTP/1.1 200 OK\r\n\r\n"):
            hook = Webhook(cluster, cluster.namespace()).install(listen=False)
            for probe in ("http", "tls"):
                cluster.product().run(**hook.check, probe=probe, timeout=0).expect(
                    "pending", "ConnectionRefused"
                )
            hook.backends[0].server.start()
            tunnel.is_broken = True
            for probe, laptop in [("http", False), ("tls", False), ("http", True), ("tls", True)]:
                result = cluster.product(laptop=laptop).run(**hook.check, probe=probe, timeout=0)
                result.expect("pending", "BackendTimeout", "the API server cannot reach pod")
            tunnel.is_broken = False
            for probe in ("http", "tls"):
                cluster.product().run(**hook.check, probe=probe, timeout=0).expect(
                    "ready", unverified=["service"]
                )


def test_a_services_address_counts_where_services_work_and_the_api_server_uses_it(cluster):
    hook = sampled(cluster)
    address = hook.api.get("Service", hook.service)["spec"]["clusterIP"]
    control = Listener(cluster.api.get("Service", "kubernetes")["spec"]["clusterIP"], 443, lambda _: None)
    with local_address(address), local_address(control.address):
        cluster.product().run(**hook.check, end_to_end=False).expect("ready", unverified=["service"])
        control.start()
        cluster.defer(control.stop)
        result = cluster.product().run(**hook.check, end_to_end=False, timeout=0)
        result.expect("pending", "ServiceNotRouted", address)
        cluster.product().run(**hook.check, timeout=0).expect("ready")


@pytest.mark.parametrize(("ahead", "status"), [(10, "pending"), (-10, "ready")])
def test_a_certificate_is_judged_by_the_api_servers_clock(cluster, webhook, ahead, status):
    def with_another_date(client):
        plain = socket.create_connection((NODE_ADDRESS, cluster.port))
        with cluster.ca.client_context().wrap_socket(plain, server_hostname=NODE_ADDRESS) as server:
            while data := (source := readable(client, server)).recv(65536):
                date = format_datetime(datetime.now(UTC) + timedelta(minutes=ahead), usegmt=True).encode()
                (server if source is client else client).sendall(
                    re.sub(rb"(?<=\r\nDate: ).* GMT", date, data)
                )

    relay = Listener(NODE_ADDRESS, free_port(), with_another_date)
    relay.tls = cluster.serving.server_context()
    relay.start()
    cluster.defer(relay.stop)
    expiry = datetime.now(UTC) + timedelta(minutes=ahead / 2)
    webhook.install(identity=webhook.ca.issue(webhook.host, not_after=expiry))
    product = cluster.product(cluster.write_kubeconfig(server=f"https://{NODE_ADDRESS}:{relay.port}"))
    product.run(**webhook.check, timeout=0).expect(
        status, "CertificateExpired" if ahead > 0 else None, unverified=["service"]
    )
