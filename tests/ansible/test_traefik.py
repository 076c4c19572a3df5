"""The role tls_gate and the certificate check's `address`, against a real Traefik."""

import socket

from testbed import Api, Cluster, Json
from testbed.certmanager import CertManager
from testbed.network import pod_address
from testbed.playbook import Outcome, play
from testbed.processes import eventually
from testbed.tcp import Listener, read_request, response
from testbed.traefik import Traefik

HOST = "shop.example.com"
CHAIN = "traefik.ingress.kubernetes.io/router.middlewares"
WAIT = "Wait for the certificates of the Ingress"


def serve_shop(cluster: Cluster, api: Api, status: int) -> Json:
    """Starts a web server behind a Service, and returns the Ingress rule that leads there."""

    def answer(client: socket.socket) -> None:
        read_request(client.makefile("rb"))
        client.sendall(response(status, b"shop", "text/plain", "Connection: close\r\n"))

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


class Shop:
    """A site behind Traefik, with a certificate that is issued but not served yet."""

    def __init__(
        self, cluster: Cluster, api: Api, settings: dict[str, str] | None = None, status: int = 200
    ) -> None:
        self.cluster, self.api, self.manager = cluster, api, CertManager(api).install()
        self.manager.ingress("shop", {"shop-tls": [HOST]})
        api.patch("Ingress", "shop", {"spec": {"rules": [serve_shop(cluster, api, status)]}})
        self.manager.certificate("shop-tls", HOST)
        self.identity = self.manager.issue("shop-tls")
        self.traefik = Traefik(cluster, api.namespace, settings)
        self.traefik.until_http_answers(HOST, status)

    def serve_certificate(self) -> None:
        pem = {"tls.crt": self.identity.cert.decode(), "tls.key": self.identity.key.decode()}
        self.api.apply(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-tls"}, "stringData": pem}
        )

    def gate(self, **variables: object) -> Outcome:
        common = {
            "ingress": "shop",
            "namespace": self.api.namespace,
            "address": self.traefik.address,
            "timeout": 60,
            "settle_time": 2,
            "kubectl": "kubectl",
            "kubeconfig": str(self.cluster.kubeconfig),
        }
        return play(
            roles=["tls_gate"], vars={f"tls_gate_{name}": each for name, each in (common | variables).items()}
        )

    def chain(self) -> str | None:
        return self.api.get("Ingress", "shop")["metadata"]["annotations"].get(CHAIN)


def test_visitors_are_redirected_only_while_the_certificate_is_served(cluster, api, product):
    shop = Shop(cluster, api)
    variables = {"middleware": "to.https--now", "http_address": shop.traefik.http_address}
    early = shop.gate(**variables, timeout=0).ok().of(WAIT)
    assert (early["checks"][0]["reason"], early["redirect"]) == ("NotServedYet", False)
    assert "traefik.default, self-signed" in early["msg"]

    shop.serve_certificate()
    attached = shop.gate(**variables).ok()
    assert attached.of(WAIT)["url"] == f"https://{HOST}"
    assert [check["id"] for check in attached.of("Check that the site still answers")["checks"]] == [
        "https",
        "http",
    ]
    assert shop.traefik.until_http_answers(HOST, 302)["Location"] == f"https://{HOST}/"
    assert shop.gate(**variables).ok().changed == []

    # A second host, whose certificate never comes.
    api.patch(
        "Ingress", "shop", {"spec": {"tls": [{"secretName": "shop-tls", "hosts": [HOST, "new.example.com"]}]}}
    )
    shop.manager.certificate("shop-tls", HOST, "new.example.com")
    shop.manager.fail("shop-tls", "no DNS")
    kept = shop.gate(**variables).ok()
    facts = {"tls_gate_url": f"https://{HOST}", "tls_gate_stage": "ready", "tls_gate_redirect": True}
    assert (kept.of("Set the address to publish")["ansible_facts"], kept.changed) == (facts, [])
    assert "These have none yet: new.example.com." in kept.of("Explain why the redirect stays")["msg"]
    api.patch(
        "Ingress", "shop", {"spec": {"tls": [{"secretName": "shop-tls", "hosts": ["new.example.com", HOST]}]}}
    )
    assert shop.gate(**variables).ok().of("Set the address to publish")["ansible_facts"] == facts
    api.patch(
        "Ingress", "shop", {"spec": {"tls": [{"secretName": "shop-tls", "hosts": [HOST, "new.example.com"]}]}}
    )

    api.delete("Secret", "shop-tls")
    served = {"check": "certificate", "ingress": "shop", "hostname": HOST, "address": shop.traefik.address}
    eventually(lambda: not product.run(**served, timeout=0)["earlier_certificate"], "Traefik to drop it")
    lost = shop.gate(**variables).ok()
    assert lost.of(WAIT)["url"] == f"http://{HOST}"
    tasks = [result["task"] for result in lost.results]
    assert tasks.index("Detach the redirect from the Ingress") < tasks.index(WAIT)
    shop.traefik.until_http_answers(HOST, 200)


def test_a_redirect_that_takes_the_site_offline_is_taken_off_again(cluster, api):
    """Also for an API, whose front page is a 404 of its own."""
    shop = Shop(cluster, api, {"providers.kubernetesIngress.crossProviderNamespaces": "elsewhere"}, 404)
    shop.serve_certificate()
    message = shop.gate(settle_time=1).failure["msg"]
    assert "Traefik's 404 in place of the site's own" in message
    assert f"crossProviderNamespaces, add {api.namespace}" in message
    assert (shop.chain(), api.items("Middleware")) == (None, [])


def test_a_reference_that_traefik_does_not_know_is_replaced_by_the_user_s(cluster, api, tmp_path):
    (tmp_path / "own.yml").write_text("http: {middlewares: {secure: {redirectScheme: {scheme: https}}}}")
    shop = Shop(cluster, api, {"providers.file.filename": str(tmp_path / "own.yml")})
    shop.serve_certificate()
    unknown = f"{api.namespace}_shop-https-redirect@kubernetescrd"
    api.patch("Ingress", "shop", {"metadata": {"annotations": {CHAIN: unknown}}})
    shop.traefik.until_http_answers(HOST, 404)

    message = shop.gate(reference=unknown).failure["msg"]
    assert "taken off again, and the site answers. If Traefik has safeNaming" in message
    assert shop.chain() is None
    shop.gate(reference="secure@file").ok()
    assert shop.chain() == "secure@file"
    shop.traefik.until_http_answers(HOST, 302)


def test_http_by_ingress_waits_out_the_fallback_certificate(cluster, api, product):
    shop = Shop(cluster, api)
    address, _, port = shop.traefik.address.partition(":")
    api.set_status("Ingress", "shop", {"loadBalancer": {"ingress": [{"ip": address}]}})
    check = {"check": "http", "ingress": "shop", "port": port, "contains": "shop", "timeout": 60}
    run = product.start(**check, ca_bundle=shop.manager.ca.cert_file).wait_for("traefik.default, not shop")
    shop.serve_certificate()
    run.result().expect("ready", "Answering", f"https://{HOST}:{port}/")

    api.delete("Endpoints", "shop")
    product.start(**check, insecure=True, stable_for=30).wait_for("NoEndpoints")
