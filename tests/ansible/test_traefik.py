"""The role tls_gate and the certificate check's `address`, against a real Traefik."""

import socket

import pytest

from testbed import Api, Cluster, Json
from testbed.certmanager import CertManager
from testbed.network import pod_address
from testbed.playbook import play
from testbed.tcp import Listener, read_request, response
from testbed.traefik import Traefik

HOST = "shop.example.com"


def serve_shop(cluster: Cluster, api: Api) -> Json:
    """Starts a web server behind a Service, and returns the Ingress rule that leads there."""

    def answer(client: socket.socket) -> None:
        read_request(client.makefile("rb"))
        client.sendall(response(200, b"shop", "text/plain", "Connection: close\r\n"))

    server = Listener(pod_address(), 80, answer)
    server.start()
    cluster.defer(server.stop)
    named: Json = {"apiVersion": "v1", "metadata": {"name": "shop"}}
    ports = [{"name": "http", "port": 80}]
    api.create(named | {"kind": "Service", "spec": {"ports": ports}})
    api.create(
        named | {"kind": "Endpoints", "subsets": [{"addresses": [{"ip": server.address}], "ports": ports}]}
    )
    backend = {"service": {"name": "shop", "port": {"number": 80}}}
    return {"host": HOST, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}


@pytest.mark.parametrize("middleware", ["shop-https-redirect", "to.https--now"])
def test_visitors_are_redirected_only_while_the_certificate_is_served(cluster, api, namespace, middleware):
    manager = CertManager(api).install()
    manager.ingress("shop", {"shop-tls": [HOST]})
    api.patch("Ingress", "shop", {"spec": {"rules": [serve_shop(cluster, api)]}})
    manager.certificate("shop-tls", HOST)
    identity = manager.issue("shop-tls")
    traefik = Traefik(cluster, namespace)
    traefik.until_http_answers(HOST, 200)

    def gate(timeout: int) -> Json:
        variables = {
            "ingress": "shop",
            "namespace": namespace,
            "address": traefik.address,
            "middleware": middleware,
            "timeout": timeout,
            "kubectl": "kubectl",
            "kubeconfig": str(cluster.kubeconfig),
        }
        outcome = play(
            roles=["tls_gate"], vars={f"tls_gate_{name}": each for name, each in variables.items()}
        )
        return outcome.ok().of("Wait for the certificates of the Ingress")

    early = gate(timeout=0)
    assert (early["checks"][0]["reason"], early["redirect"]) == ("NotServedYet", False)
    assert "traefik.default, self-signed" in early["msg"]

    pem = {"tls.crt": identity.cert.decode(), "tls.key": identity.key.decode()}
    api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-tls"}, "stringData": pem})
    assert gate(timeout=60)["url"] == f"https://{HOST}"
    assert traefik.until_http_answers(HOST, 302)["Location"] == f"https://{HOST}/"

    manager.fail("shop-tls", "rate limited")
    assert gate(timeout=60)["url"] == f"http://{HOST}"
    traefik.until_http_answers(HOST, 200)
