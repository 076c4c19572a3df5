"""`http` by `ingress`. No test's host name resolves."""

from collections.abc import Sequence
from typing import Any

import pytest

from testbed import Api, Cluster, Json, Product, authority
from testbed.network import pod_address
from testbed.web_server import WebServer, redirect, text

CA = authority("site-ca")

pytestmark = pytest.mark.side_by_side


def ingress(api: Api, rules: dict[str, str], addresses: Sequence[str] = (), tls: Sequence[str] = ()) -> None:
    """`rules` gives the path of each host."""
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    spec: Json = {
        "rules": [
            {"host": host, "http": {"paths": [{"path": path, "pathType": "Prefix", "backend": backend}]}}
            for host, path in rules.items()
        ],
        "tls": [{"hosts": list(tls)}] if tls else [],
    }
    api.create(
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "shop"}, "spec": spec}
    )
    assign(api, *addresses)


def serve(api: Api, name: str, *addresses: str) -> None:
    """A Service with these endpoints."""
    metadata = {"name": name, "labels": {"kubernetes.io/service-name": name}}
    api.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}}
    )
    endpoints = {
        "addressType": "IPv4",
        "endpoints": [{"addresses": [each]} for each in addresses],
        "ports": [{"name": "", "port": 80}],
    }
    api.apply(
        {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata} | endpoints
    )


def assign(api: Api, *addresses: str) -> None:
    api.set_status("Ingress", "shop", {"loadBalancer": {"ingress": [{"ip": each} for each in addresses]}})


def site(cluster: Cluster, **env: str) -> tuple[Api, Product, str]:
    api = cluster.api.within(cluster.namespace())
    serve(api, "web", pod_address())
    return api, cluster.product(cluster.write_kubeconfig(namespace=api.namespace), env=env), pod_address()


def check(**options: Any) -> Json:
    return {"check": "http", "ingress": "shop", "timeout": 0, "ca_bundle": CA.cert_file} | options


def test_an_ingress_its_address_and_its_site_are_waited_for(cluster):
    api, product, address = site(cluster, HTTP_PROXY="http://127.0.0.1:1")
    run = product.start(**check(path="/healthz", timeout=120)).wait_for("NotFound")
    ingress(api, {"shop.test": "/"})
    run.wait_for("no address")
    assign(api, address)
    run.wait_for("ConnectionRefused")
    server = WebServer(cluster, address, 80).started({"/healthz": text(200)})
    assert run.result().expect("ready", "Answering", address)["warnings"] == []
    assert server.requests[0].headers["Host"] == "shop.test"


def test_a_tls_host_needs_its_certificate(cluster):
    api, product, address = site(cluster)
    ingress(api, {"shop.test": "/"}, [address], tls=["*.test"])
    server = WebServer(cluster, address, 443, authority("default")).started()
    product.run(**check()).expect("pending", "CertificateNameMismatch", "not shop.test")
    server.tls = CA.issue("shop.test").server_context()
    product.run(**check()).expect("ready", "Answering", "https://shop.test/")


def test_redirects_to_its_own_hosts_stay_at_its_address(cluster):
    api, product, address = site(cluster)
    ingress(api, {"shop.test": "/", "www.shop.test": "/"}, [address])
    WebServer(cluster, address, 80).started({"/": redirect("https://shop.test/old")})
    secure = WebServer(cluster, address, 443, CA.issue("shop.test", "www.shop.test"))
    secure.started({"/old": redirect("https://www.shop.test/")})
    assert (
        product.run(**check(hostname="Shop.test", headers={"X-Key": "k"})).expect("ready")["redirects"] == 2
    )
    assert [each.headers["X-Key"] for each in secure.requests[:2]] == ["k", None]


def test_an_answer_from_a_login_page_leaves_the_site_unverified(cluster):
    api, product, address = site(cluster)
    ingress(api, {"shop.test": "/"}, [address])
    server = WebServer(cluster, address, 80).started({"/": redirect(WebServer(cluster).started().url)})
    product.run(**check()).expect("ready", warns=["another host"], unverified=["site"])
    server.replies["/"] = redirect("http://login.invalid/")
    assert "redirects there" in product.run(**check()).expect("pending", "NameNotResolved")["hint"]


def test_every_host_at_every_address(cluster):
    api, product, address = site(cluster)
    late = WebServer(cluster, pod_address(), 80)
    ingress(api, {"shop.test": "/", "api.test": "/v1"}, [address, late.address])
    WebServer(cluster, address, 80).started({"/v1": text(200)})
    product.run(**check()).expect("pending", "ConnectionRefused", late.address)
    late.start()
    result = product.run(**check()).expect(
        "pending", "BadResponse", f"api.test at {late.address}", "/v1 is 404"
    )
    assert (result["step"], result["status"]) == ("status", 404)
    product.run(**check(hostname="shop.test")).expect("ready")
    late.replies["/v1"] = text(200)
    product.run(**check()).expect("ready", "Answering", "2 hosts")


def test_a_family_that_this_host_lacks_is_unverified(cluster):
    api, product, address = site(cluster)
    ingress(api, {"shop.test": "/"}, ["2001:db8::1"])
    WebServer(cluster, address, 80).started()
    product.run(**check()).expect("pending", "BackendTimeout")
    assign(api, "2001:db8::1", address)
    product.run(**check()).expect("ready", unverified=["address"])


def test_a_hostname_must_be_the_ingresss_own(cluster):
    api, product, address = site(cluster)
    ingress(api, {"*.shop.test": "/"}, [address])
    WebServer(cluster, address, 80).started()
    product.run(**check(hostname="blog.test")).expect("pending", "NotFound", "only for *.shop.test")
    product.run(**check(hostname="eu.shop.test")).expect("ready")
    product.run(**check()).expect("ready", "Answering", "www.shop.test")


def test_a_backend_or_secret_that_no_request_meets_is_named(cluster):
    api, product, address = site(cluster)
    ingress(api, {"shop.test": "/", "blog.test": "/"}, [address])
    WebServer(cluster, address, 80).started()
    spec = api.get("Ingress", "shop")["spec"]
    backend = {"service": {"name": "cart", "port": {"number": 80}}}
    spec["rules"][0]["http"]["paths"].append({"path": "/cart", "pathType": "Prefix", "backend": backend})
    api.patch(
        "Ingress", "shop", {"spec": spec | {"tls": [{"hosts": ["shop.test"], "secretName": "shop-tls"}]}}
    )
    options = check(scheme="http")

    product.run(**options, hostname="blog.test").expect("ready")
    product.run(**options).expect("pending", "ServiceNotFound", "cart")
    serve(api, "cart")
    product.run(**options).expect("pending", "NoEndpoints", "cart")
    serve(api, "cart", pod_address())
    product.run(**options).expect("pending", "SecretNotFound", "shop-tls")
    api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-tls"}})
    product.run(**options).expect("ready")
