"""`http` and `tcp` by `service`. tests/node has what needs a real kubelet and kube-proxy."""

from typing import Any

import pytest

from testbed import Cluster, Identity, Json, Product, Webhook, authority, rule, unique
from testbed.network import Laptop, local_address
from testbed.tcp import response
from testbed.web_server import WebServer, redirect, text

CA = authority("site-ca")
READ = rule("list watch", "services pods endpointslices")
PROXY, FORWARD = rule("get", "pods/proxy"), rule("get create", "pods/portforward")

pytestmark = pytest.mark.side_by_side


class Shop:
    """The Service `web`, whose port 80 leads to 8443."""

    def __init__(self, cluster: Cluster, port: int = 80) -> None:
        self.cluster, self.parts = cluster, Webhook(cluster, cluster.namespace(), "web")
        self.host = self.parts.host
        self.service = self.parts.create_service(port)

    def add_pod(self, identity: Identity | None = None, state: str = "Ready") -> tuple[str, WebServer]:
        backend = self.parts.add_backend(listen=False, state=state)
        return backend.name, WebServer(self.cluster, backend.server.address, backend.server.port, identity)

    def product(self, *rights: Json, laptop: bool = True) -> Product:
        user = self.cluster.user(unique("user"), [READ, *rights]) if rights else None
        return self.cluster.product(
            self.cluster.write_kubeconfig(user, namespace=self.parts.namespace), laptop
        )


def web(check: str = "http", **options: Any) -> Json:
    return {"check": check, "service": "web", "timeout": 0} | options


@pytest.mark.parametrize("laptop", [False, True])
@pytest.mark.parametrize("check", ["http", "tcp"])
def test_every_backend_is_waited_for(cluster, check, laptop):
    shop = Shop(cluster)
    run = shop.product(laptop=laptop).start(**web(check, timeout=120)).wait_for("NoEndpoints")
    _, first = shop.add_pod()
    name, late = shop.add_pod()
    first.start()
    shop.product(laptop=laptop).run(**web(check)).expect("pending", "ConnectionRefused", name, "1 of 2")
    late.start()
    result = run.result().expect("ready", "Answering", "2 backends", unverified=["service"])
    assert len(result["warnings"]) == 1


@pytest.mark.parametrize("check", ["http", "tcp"])
def test_new_endpoints_must_settle(cluster, check):
    shop = Shop(cluster)
    shop.add_pod(state="NotReady")[1].start()
    run = shop.product(laptop=False).start(**web(check, timeout=120)).wait_for("BackendNotReady")
    shop.parts.set_state(shop.parts.backends[0], "Ready")
    run.wait_for("EndpointsSettling").result().expect("ready", unverified=["service"])


@pytest.mark.parametrize("check", ["http", "tcp"])
def test_min_count_excuses_a_standby_pod_unless_it_gets_connections(cluster, check):
    shop = Shop(cluster)
    shop.add_pod()[1].start()
    standby, _ = shop.add_pod(state="NotReady")
    product = shop.product(laptop=False)
    product.run(**web(check)).expect("pending", "BackendNotReady", standby)
    product.run(**web(check, min_count=2)).expect("pending", "BackendNotReady", standby)
    product.run(**web(check, min_count=1)).expect("ready", "Answering", "1 backend", unverified=["service"])
    shop.parts.create_service(80, publishNotReadyAddresses=True)
    product.start(**web(check, min_count=1, timeout=120, stable_for=60)).wait_for("ConnectionRefused")


@pytest.mark.parametrize("laptop", [False, True])
def test_a_redirect_to_https_on_the_services_name_stays_with_the_backend(cluster, laptop):
    shop = Shop(cluster)
    _, plain = shop.add_pod()
    plain.started({"/": redirect(f"https://{shop.host}/safe")})
    product, options = shop.product(laptop=laptop), web(port=80, contains="safe", ca_bundle=CA.cert_file)
    product.run(**options).expect("pending", "ServicePortMismatch", "no port 443")
    ports = [
        {"name": "http", "port": 80, "targetPort": 8443},
        {"name": "https", "port": 443, "targetPort": 9443},
    ]
    shop.parts.create_service(ports=ports)
    run = product.start(**options | {"timeout": 120}).wait_for(":9443 is refused")
    WebServer(cluster, plain.address, 9443, CA.issue(shop.host)).started({"/safe": text(200, "safe")})
    assert run.result().expect("ready", unverified=["service"])["redirects"] == 1


@pytest.mark.parametrize("rights", [[PROXY], [PROXY, FORWARD]], ids=["proxy", "forward"])
def test_a_reply_with_many_headers_and_its_content_reach_a_laptop(cluster, rights):
    shop = Shop(cluster)
    cookies = "".join(f"Set-Cookie: c{number}=1\r\n" for number in range(120))
    shop.add_pod()[1].started({"/": response(200, b'{"version": 2}', extra=cookies)})
    result = shop.product(*rights).run(**web(return_content=True)).expect("ready", unverified=["service"])
    assert result["json"] == {"version": 2}


@pytest.mark.parametrize("laptop", [False, True])
def test_the_pod_with_the_wrong_answer_is_named(cluster, laptop):
    shop = Shop(cluster)
    shop.add_pod()[1].start()
    name, server = shop.add_pod()
    server.started({"/": text(503, "no database")})
    result = shop.product(laptop=laptop).run(**web()).expect("pending", "BadResponse", name, "no database")
    assert (result["step"], result["status"]) == ("status", 503)
    server.replies["/"] = text(200, "old")
    shop.product(laptop=laptop).run(**web(contains="well")).expect("pending", "BadResponse", name, "text")


@pytest.mark.parametrize("check", ["http", "tcp"])
def test_a_foreign_pod_is_named(cluster, check):
    shop = Shop(cluster)
    shop.parts.labels = {"app": "web", "component": "server"}
    shop.add_pod()[1].start()
    spec = {
        "containers": [{"name": "main", "image": "example.com/worker:1", "ports": [{"containerPort": 1}]}]
    }
    metadata = {"name": "worker", "labels": {"app": "web"}}
    shop.parts.start_backend(
        shop.parts.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    )
    shop.product().run(**web(check)).expect("pending", "ForeignBackend", "pod worker", "component=server")


def test_a_pod_that_is_not_ready_and_a_wrong_port(cluster):
    shop = Shop(cluster)
    shop.add_pod(state="NotReady")[1].start()
    shop.product().run(**web()).expect("pending", "BackendNotReady")
    shop.product().run(**web(port=8443)).expect("pending", "ServicePortMismatch", "has 80")
    shop.product().run(**web(service="default/web")).expect("pending", "ServiceNotFound")


@pytest.mark.parametrize("rights", [[PROXY], [FORWARD]], ids=["proxy", "forward"])
def test_either_route_is_enough_and_says_what_it_cannot_show(cluster, rights):
    shop = Shop(cluster, 443)
    _, server = shop.add_pod(CA.issue(shop.host))
    product, options = shop.product(*rights), web(path="/old", contains="well", ca_bundle=CA.cert_file)
    for check in (options, web("tcp")):
        product.run(**check).expect("pending", "ConnectionRefused")
    server.started({"/old": redirect("/")})
    product.run(**options).expect(
        "ready", unverified=["service", "trust" if rights == [PROXY] else "address"]
    )
    assert {each.headers["Authorization"] for each in server.requests} == {None}
    product.run(**web("tcp")).expect(
        "ready", unverified=["service"] + ([] if rights == [PROXY] else ["address"])
    )


def test_the_pod_proxys_own_503_is_not_the_backends(cluster):
    shop = Shop(cluster)
    shop.add_pod()[1].started({"/": b"", "/busy": text(503)})
    product = shop.product(PROXY)
    product.run(**web(status=503, path="/busy")).expect("ready", unverified=["service"])
    product.run(**web(status=503)).expect("pending", "BadResponse", "sends no status")
    assert product.run(**web(scheme="https")).expect("pending", "TlsHandshakeFailed")["step"] == "tls"


@pytest.mark.parametrize("check", ["http", "tcp"])
def test_with_no_route_nothing_passes(cluster, check):
    shop = Shop(cluster)
    shop.add_pod()[1].start()
    shop.product(READ).run(**web(check)).expect("unknown", "NoRoute", "pods/proxy", "port-forward")
    shop.product(READ, laptop=False).run(**web(check)).expect("ready", unverified=["service"])


def test_the_certificate_is_verified_from_a_laptop(cluster):
    shop = Shop(cluster)
    name, server = shop.add_pod(authority(shop.host))
    server.start()
    options = web(scheme="https", headers={"X-Key": "k"})
    shop.product().run(**options, ca_bundle=CA.cert_file).expect("pending", "UntrustedCertificate", name)
    assert server.requests == []
    shop.product().run(**options, insecure=True).expect("ready", unverified=["service"])


def test_headers_reach_the_backend_and_never_the_pod_proxy(cluster):
    shop = Shop(cluster)
    _, server = shop.add_pod()
    server.start()
    options = web(headers={"Authorization": "Bearer mine"})
    shop.product(PROXY).run(**options).expect("unknown", "NoRoute", "headers")
    shop.product().run(**options).expect("ready", unverified=["service"])
    sent = {(each.headers["Authorization"], each.headers["Host"]) for each in server.requests}
    assert sent == {("Bearer mine", shop.host)}


def test_a_query_that_goes_through_the_pod_proxy_is_not_traced(cluster):
    shop = Shop(cluster)
    _, server = shop.add_pod()
    server.start()
    run = shop.product(PROXY).start(**web(path="/?key=hunter2"))
    assert "hunter2" not in str(run.result().expect("ready", unverified=["service"])) + run.trace
    assert server.requests[0].target == "/?key=hunter2"


def test_a_machine_with_a_pods_address_is_not_asked(cluster):
    shop = Shop(cluster)
    _, server = shop.add_pod()
    laptop = Laptop()
    laptop.ip("address", "add", f"{server.address}/32", "dev", "lo")
    stranger = WebServer(cluster, server.address, server.port)
    stranger.start(laptop.socket())
    product = cluster.product(cluster.write_kubeconfig(namespace=shop.parts.namespace), laptop)
    product.run(**web()).expect("pending", "ConnectionRefused")
    assert stranger.connections == 0


def test_a_node_asks_the_services_own_address_too(cluster):
    shop = Shop(cluster)
    shop.add_pod()[1].start()
    address = shop.service["spec"]["clusterIP"]
    with local_address(address):
        front = WebServer(cluster, address, 80).started()
        assert shop.product(laptop=False).run(**web()).expect("ready", "Answering", address)["warnings"] == []
        assert front.requests
