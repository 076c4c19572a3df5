"""`http` by `url` and `tcp` by `address`, with no kubeconfig at all."""

import json
import socket
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pytest

from testbed import NODE_ADDRESS, Cluster, Product, Result, authority, free_port
from testbed.desk import b64
from testbed.middlemen import Proxy
from testbed.network import pod_address
from testbed.tcp import Listener, hang, response
from testbed.web_server import WebServer, redirect, text

SECRET = "hunter2hunter2"
CA = authority("site-ca")

pytestmark = pytest.mark.side_by_side


def alone(cluster: Cluster, **env: str) -> Product:
    product = Product(env)
    cluster.defer(product.stop)
    return product


def get(cluster: Cluster, url: str, **options: Any) -> Result:
    return alone(cluster).run(check="http", url=url, **{"timeout": 0} | options)


def test_each_step_is_waited_out(cluster):
    server = WebServer(cluster)
    server.replies["/"] = text(503, "warming up")
    run = alone(cluster).start(check="http", url=server.url, contains="well", timeout=120)
    run.wait_for("ConnectionRefused")
    server.start()
    run.wait_for("503 Service Unavailable, not 2xx: warming up")
    server.replies["/"] = text(200, "all is well")
    assert run.result().expect("ready", "Answering")["status"] == 200


def test_a_kubeconfig_that_is_not_there_does_not_matter(cluster):
    get(cluster, WebServer(cluster).started().url, kubeconfig="/no/such/config").expect("ready")


def plain(cluster: Cluster, reply: Any) -> str:
    return WebServer(cluster).started({"/": reply}).url


def served_as(cluster: Cluster, name: str, **options: Any) -> str:
    return WebServer(cluster, identity=CA.issue(name, **options)).started().url


FAILURES: dict[str, tuple[Callable[[Cluster], str], str, str, str]] = {
    "no such name": (lambda _: "http://shop.invalid", "name", "NameNotResolved", "shop.invalid"),
    "closed": (lambda c: WebServer(c).url, "connection", "ConnectionRefused", "refused"),
    "no route": (lambda _: "http://192.0.2.1", "connection", "BackendTimeout", "network unreachable"),
    "not TLS": (lambda c: plain(c, b"").replace("http", "https"), "tls", "TlsHandshakeFailed", "not TLS"),
    "other CA": (
        lambda c: WebServer(c, identity=authority(NODE_ADDRESS)).started().url,
        "tls",
        "UntrustedCertificate",
        "self-signed",
    ),
    "other name": (lambda c: served_as(c, "other"), "tls", "CertificateNameMismatch", "valid for other"),
    "expired": (
        lambda c: served_as(c, NODE_ADDRESS, not_after=datetime(2020, 2, 3, tzinfo=UTC)),
        "tls",
        "CertificateExpired",
        "2020-02-03",
    ),
    "not HTTP": (lambda c: plain(c, b"SSH-2.0\r\n"), "status", "BadResponse", "not HTTP"),
    "hangs up": (lambda c: plain(c, b""), "status", "BadResponse", "closed"),
    "wrong status": (lambda c: plain(c, text(404, "well")), "status", "BadResponse", "404 Not Found"),
    "redirect loop": (lambda c: plain(c, redirect("/")), "status", "BadResponse", "after 5 redirects"),
    "redirect to a file": (lambda c: plain(c, redirect("file:///x")), "status", "BadResponse", "Location"),
    "other text": (lambda c: plain(c, text(200, "Well")), "text", "BadResponse", "not in the 4 bytes"),
    "cut off": (lambda c: plain(c, text(200, "all is well")[:-2]), "text", "BadResponse", "cut off"),
    "text too late": (lambda c: plain(c, text(200, " " * 2**20 + "well")), "text", "BadResponse", "1 MiB"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_names_its_step(cluster, case):
    serve, step, reason, words = FAILURES[case]
    result = get(cluster, serve(cluster), contains="well", ca_bundle=CA.cert_file)
    assert result.expect("pending", reason, words)["step"] == step
    assert step in result["msg"].lower()
    assert result["hint"]


def endless(start: bytes) -> Callable[[socket.socket], None]:
    def reply(client: socket.socket) -> None:
        client.sendall(start)
        hang(client)

    return reply


@pytest.mark.parametrize(("start", "step"), [(b"", "status"), (b"HTTP/1.1 200 OK\r\n\r\nall is", "text")])
def test_the_deadline_finds_where_a_silent_server_stopped(cluster, start, step):
    result = get(cluster, plain(cluster, endless(start)), contains="well", timeout=3)
    assert result.expect("pending", "BackendTimeout")["step"] == step


@pytest.mark.parametrize("options", [{}, {"contains": "well"}])
def test_an_endless_body_can_pass(cluster, options):
    get(cluster, plain(cluster, endless(b"HTTP/1.1 200 OK\r\n\r\nall is well")), **options).expect("ready")


def test_endless_interim_replies_are_given_up_on(cluster):
    def continuing(client: socket.socket) -> None:
        while True:
            client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n" * 4000)

    get(cluster, plain(cluster, continuing)).expect("pending", "BadResponse", "100 Continue")
    get(cluster, plain(cluster, b"HTTP/1.1 103 Early Hints\r\n\r\n" * 3 + text(200))).expect("ready")


def test_silent_servers_do_not_starve_another_check(cluster):
    silent = WebServer(cluster).started({"/": endless(b"")})
    others = [{"check": "http", "url": f"{silent.url}/?{number}"} for number in range(30)]
    checks = [*others, {"check": "http", "url": WebServer(cluster).started().url, "id": "last"}]
    optional = [each | {"required": False} for each in others]
    runs = [alone(cluster).start(checks=each, timeout=4) for each in (checks, [*optional, checks[-1]])]
    for run, converged in zip(runs, (False, True), strict=True):
        result = run.result()
        assert [each["reason"] for each in result["checks"]] == ["BackendTimeout"] * 30 + ["Answering"]
        assert result["converged"] == converged


def test_return_content_gives_the_whole_body_or_does_not_pass(cluster):
    replies = {
        "/json": response(200, b'{"a": [1]}'),
        "/busy": text(503, "later"),
        "/cut": text(200, "all")[:-1],
    }
    url = WebServer(cluster).started(replies | {"/huge": text(200, " " * (2**24 + 1))}).url

    def content(path: str, **options: Any) -> Result:
        return get(cluster, url, path=path, return_content=True, **options)

    assert "content" not in get(cluster, url).expect("ready").check["details"]
    details = content("/", contains="all").expect("ready").check["details"]
    assert (details["content"], "json" in details) == ("all is well", False)
    assert content("/json").expect("ready").check["details"]["json"] == {"a": [1]}
    assert content("/busy").expect("pending", "BadResponse", "later").check["details"]["content"] == "later"
    content("/cut").expect("pending", "BadResponse", "cut off")
    content("/huge").expect("pending", "BadResponse", "16 MiB")


def test_a_hung_connection_does_not_hide_a_recovery(cluster):
    server = WebServer(cluster).started({"/": endless(b"")})
    run = alone(cluster).start(check="http", url=server.url, timeout=9).wait_for("BackendTimeout")
    server.replies["/"] = text(200)
    run.result().expect("ready")


def test_a_slow_server_is_stable(cluster):
    def slowly(client: socket.socket) -> None:
        time.sleep(2.5)
        client.sendall(text(200))

    get(cluster, plain(cluster, slowly), stable_for=1, timeout=60).expect("ready")


@pytest.mark.parametrize(
    ("status", "verdict"), [(401, "ready"), ("200, 401", "ready"), (["200", 401], "ready"), (200, "pending")]
)
def test_status_is_a_code_or_a_list(cluster, status, verdict):
    assert get(cluster, plain(cluster, text(401)), status=status).expect(verdict)["status"] == 401


def test_a_listed_redirect_is_not_followed(cluster):
    server = WebServer(cluster).started({"/old": redirect("/", 308)})
    assert get(cluster, server.url, path="old").expect("ready")["status"] == 200
    assert get(cluster, server.url, path="/old", status=308).expect("ready")["redirects"] == 0


@pytest.mark.parametrize("form", ["file", "text", "base64", "insecure", "system"])
def test_ways_to_trust(cluster, form):
    url = served_as(cluster, NODE_ADDRESS)
    get(cluster, url, validate_certs=False).expect(
        "pending", "UntrustedCertificate", warns=["insecure: true"]
    )
    options = {
        "file": {"ca_bundle": CA.cert_file},
        "text": {"ca_bundle": CA.cert.decode()},
        "base64": {"ca_bundle": CA.bundle},
        "insecure": {"insecure": "yes"},
    }.get(form, {})
    product = alone(cluster, **({} if options else {"SSL_CERT_FILE": str(CA.cert_file)}))
    assert product.run(check="http", url=url, timeout=0, **options).expect("ready")["warnings"] == []


def test_a_host_header_names_the_site_at_the_urls_address(cluster):
    server = WebServer(cluster, identity=CA.issue("shop.test")).started(
        {"/a": redirect("https://shop.test/")}
    )
    get(cluster, f"{server.url}/a", headers={"host": "shop.test"}, ca_bundle=CA.cert_file).expect("ready")
    assert [request.headers["Host"] for request in server.requests[:2]] == ["shop.test"] * 2


@pytest.mark.parametrize("other", ["host", "port"])
def test_headers_and_login_go_to_no_other_server(cluster, other):
    port = free_port()
    stranger = (WebServer(cluster, pod_address(), port) if other == "host" else WebServer(cluster)).started()
    server = WebServer(cluster, port=port).started({"/": redirect("/next"), "/next": redirect(stranger.url)})
    url = server.url.replace("//", f"//me:{SECRET}@")
    get(cluster, url, headers={"X-Key": SECRET}).expect("ready")
    sent = {(request.headers["X-Key"], request.headers["Authorization"]) for request in server.requests}
    assert sent == {(SECRET, f"Basic {b64(f'me:{SECRET}'.encode())}")}
    assert {(each.headers["X-Key"], each.headers["Authorization"]) for each in stranger.requests} == {
        (None, None)
    }


def test_headers_do_not_reach_a_server_that_is_not_trusted(cluster):
    server = WebServer(cluster, identity=authority(NODE_ADDRESS)).started()
    get(cluster, server.url, headers={"X-Key": SECRET}).expect("pending", "UntrustedCertificate")
    assert server.requests == []


LEAKS: dict[str, Callable[[str], dict[str, Any]]] = {
    "echoed in the body": lambda url: {"url": f"{url}/echo", "headers": {"X-Key": SECRET}},
    "echoed in a redirect": lambda url: {"url": f"{url}/away", "headers": {"X-Key": SECRET}},
    "query": lambda url: {"url": f"{url}/echo?key={SECRET}"},
    "query in path": lambda url: {"url": url, "path": f"/echo?key={SECRET}"},
    "token in the path": lambda url: {"url": f"{url}/hooks/{SECRET}{SECRET}"},
    "password": lambda url: {"url": url.replace("//", f"//me:{SECRET}@") + "/echo"},
    "password in a bad URL": lambda _: {"url": f"ftp://me:{SECRET}@shop"},
    "password with a slash": lambda url: {"url": f"{url}/{SECRET}@shop"},
    "password with a slash and a hash": lambda url: {"url": f"{url}/{SECRET}#x@shop"},
    "password with a slash in Host": lambda url: {"url": url, "headers": {"Host": f"me:12/{SECRET}@shop"}},
    "header of two lines": lambda url: {"url": url, "headers": {"X-Key": f"{SECRET}\n{SECRET}"}},
    "header without a name": lambda url: {"url": url, "headers": SECRET},
    "key as ca_bundle": lambda url: {"url": url, "ca_bundle": SECRET},
}


@pytest.mark.parametrize("case", LEAKS)
def test_no_secret_reaches_any_output(cluster, case):
    server = WebServer(cluster).started(
        {"/echo": text(401, f"bad key {SECRET}"), "/away": redirect(f"/{SECRET}")}
    )
    run = alone(cluster).start(check="http", timeout=0, **LEAKS[case](server.url))
    assert run.result()["failed"]
    assert SECRET not in json.dumps(run.result()) + run.trace


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_environments_proxy_is_used_unless_it_exempts_the_host(cluster, scheme):
    proxy = Proxy(cluster, login="me:pw")
    server = WebServer(cluster, identity=CA.issue("shop.test") if scheme == "https" else None).started()
    options = {
        "check": "http",
        "url": f"{scheme}://shop.test:{server.port}",
        "ca_bundle": CA.cert_file,
        "timeout": 0,
    }
    env = {f"{scheme}_proxy": f"http://me:pw@{proxy.address}"}
    alone(cluster, **env).run(**options).expect("ready", "Answering", f"through the proxy {proxy.url}")
    assert server.requests[0].headers["Proxy-Authorization"] is None
    alone(cluster, **env, NO_PROXY=".test").run(**options).expect("pending", "NameNotResolved")


def test_the_command_line(cluster):
    server = WebServer(cluster, identity=authority()).started({"/a": response(202, b"fine")})
    flags = ["-k", "-H", "X-A: 1, 2", "--header=X-B:3", "--status=200,202", "--contains=fine", "--path=/a"]
    finished = alone(cluster).cli("http", server.url, "--timeout=0", *flags)
    assert finished.returncode == 0, finished.stdout
    assert (server.requests[0].headers["X-A"], server.requests[0].headers["X-B"]) == ("1, 2", "3")
    assert alone(cluster).cli("tcp", f"{NODE_ADDRESS}:{server.port}", "--timeout=0").returncode == 0


def test_tcp_waits_for_a_listener_and_ignores_proxies(cluster):
    listener, proxy = Listener(NODE_ADDRESS, free_port(), hang), Proxy(cluster)
    cluster.defer(listener.stop)
    product = alone(cluster, HTTP_PROXY=proxy.url, HTTPS_PROXY=proxy.url)
    run = product.start(check="tcp", address=NODE_ADDRESS, port=listener.port).wait_for("ConnectionRefused")
    listener.start()
    run.result().expect("ready", "Answering")
    assert not proxy.asked


def test_tcp_names_an_address_that_swallows_packets(cluster):
    result = cluster.product(laptop=True).run(check="tcp", address=f"{pod_address()}:80", timeout=3)
    assert result.expect("pending", "BackendTimeout", "no answer")["step"] == "connection"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"check": "http"}, "`url` or `service` or `ingress` is required"),
        ({"check": "http", "url": "shop/healthz"}, "http://"),
        ({"check": "http", "url": "http://shop", "port": 80}, "exclude each other"),
        ({"check": "http", "url": "http://shop", "status": []}, "status code"),
        ({"check": "http", "url": "http://shop", "status": 600}, "status code"),
        ({"check": "http", "url": "http://shop", "contains": ""}, "not empty"),
        ({"check": "http", "url": "http://shop", "ca_bundle": "/no/ca.pem"}, "/no/ca.pem"),
        ({"check": "http", "url": "http://shop", "ca_bundle": "ca.pem", "insecure": True}, "contradicts"),
        ({"check": "http", "service": "web", "scheme": "ftp"}, "http, https"),
        ({"check": "http", "service": "web", "hostname": "shop"}, "needs `ingress`"),
        ({"check": "http", "url": "http://shop", "min_count": 1}, "needs `service`"),
        ({"check": "tcp", "address": "shop"}, "needs a port"),
        ({"check": "tcp", "address": "shop:0"}, "HOST:PORT"),
        ({"check": "tcp", "service": "web", "port": 65536}, "65535"),
    ],
)
def test_bad_options_are_refused(cluster, options, words):
    result = alone(cluster).run(**options, timeout=0)
    assert result["rc"] == 2
    assert words in result["msg"]
