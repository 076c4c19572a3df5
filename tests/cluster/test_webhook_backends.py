"""Which pods count, what is sent to them, and how their answers are read."""

import json
import os
import subprocess
import threading
import time
from pathlib import Path

import pytest

from testbed import Webhook, authority, spawn, unique
from testbed.network import pod_address
from testbed.processes import scratch
from testbed.tcp import Request, response
from testbed.webhook_server import WebhookServer
from testbed.workloads import workload

pytestmark = pytest.mark.side_by_side


def look(hook: Webhook, **options: object):
    return hook.cluster.product().run(**hook.check, timeout=0, **options)


def test_a_rolling_restart_is_pending_while_only_the_old_pod_works(cluster, webhook):
    webhook.install(replicas=0)
    webhook.api.create(workload("Deployment", "hook", webhook.labels, webhook.pod_spec()))
    old = webhook.start_backend(webhook.api.wait_all("Pod", bool)[0])
    look(webhook).expect("ready", unverified=["service"])

    assert cluster.kubectl("rollout", "restart", "deployment/hook", "-n", webhook.namespace).returncode == 0
    [pod] = webhook.api.wait_all("Pod", bool, fieldSelector=f"metadata.name!={old.name}")
    assert webhook.call() == "allowed"
    look(webhook).expect("pending", "BackendNotReady", pod["metadata"]["name"])

    run = cluster.product().start(**webhook.check).wait_for("BackendNotReady")
    new = webhook.start_backend(pod, listen=False)
    run.wait_for("ConnectionRefused")
    new.server.start()
    run.result(within=15).expect("ready", unverified=["service"])


def test_a_terminating_pod_is_neither_probed_nor_counted(webhook):
    webhook.install(replicas=2)
    leaving, staying = webhook.backends
    webhook.api.delete("Pod", leaving.name, grace=600)
    look(webhook).expect("ready", unverified=["service"])
    assert look(webhook, min_count=2).check["status"] == "pending"
    webhook.api.delete("Pod", staying.name, grace=600)
    look(webhook).expect("pending", "NoEndpoints")
    assert leaving.server.connections == 0


def test_min_count_accepts_enough_verified_backends(webhook):
    webhook.install(replicas=2)
    webhook.add_backend(state="NotReady")
    look(webhook).expect("pending", "BackendNotReady")
    look(webhook, min_count=2).expect("ready", unverified=["service"])
    look(webhook, min_count=3).expect("pending", "BackendNotReady")


def test_min_count_waits_for_more_backends(cluster, webhook):
    webhook.install()
    assert look(webhook, min_count=2).check["status"] == "pending"
    run = cluster.product().start(**webhook.check, min_count=2)
    webhook.add_backend()
    run.result().expect("ready", unverified=["service"])


def test_min_count_never_accepts_a_ready_backend_that_is_broken(webhook):
    webhook.install(replicas=2)
    broken = webhook.add_backend(listen=False)
    look(webhook, min_count=1).expect("pending", "ConnectionRefused", broken.name)


def test_min_count_waits_for_a_ready_pod_that_is_no_endpoint_yet(cluster, webhook):
    webhook.install()
    # A pod on a node that does not exist stays in the moment before it gets its endpoint.
    metadata, spec = {"name": "new", "labels": webhook.labels}, webhook.pod_spec() | {"nodeName": "unknown"}
    cluster.kubelet.set_state(
        webhook.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    )
    look(webhook, min_count=1).expect("pending", "NoEndpoints", "pod new")


def test_a_service_without_a_selector_is_followed_to_its_endpoints(cluster, webhook):
    webhook.create_service(selector=None)
    webhook.register()
    server = WebhookServer(pod_address(), 8443, webhook.ca.issue(webhook.host))
    cluster.defer(server.stop)
    subsets = [{"addresses": [{"ip": server.address}], "ports": [{"port": 8443}]}]
    webhook.api.create(
        {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "hook"}, "subsets": subsets}
    )
    run = cluster.product().start(**webhook.check).wait_for("ConnectionRefused")
    server.start()
    run.result(within=15).expect("ready", unverified=["service"])


def test_a_target_port_that_no_pod_names_is_a_mismatch(webhook):
    webhook.add_backend()
    webhook.create_service(target_port="https")
    webhook.register()
    webhook.api.wait_all("EndpointSlice", bool)
    look(webhook).expect("pending", "ServicePortMismatch", "https")


def test_the_probe_is_the_safe_one_and_creates_nothing(cluster, webhook):
    webhook.install()
    look(webhook).expect("ready", unverified=["service"])
    # A probe that is slow to answer is raced by a second one.
    empty, review = {request.body: request for request in webhook.backends[0].server.requests}.values()
    assert (empty.method, empty.body, empty.headers["Content-Type"]) == ("POST", b"", "application/json")
    request = json.loads(review.body)["request"]
    assert (request["operation"], request["dryRun"], request.get("object")) == ("CONNECT", True, None)
    groups = {request[key]["group"] for key in ("kind", "resource", "requestKind", "requestResource")}
    assert groups == {"probe.invalid"}
    assert cluster.token not in f"{empty.headers}{review.headers}"
    assert len(webhook.api.items("Pod")) == 1


def answering(first: bytes, second: bytes = response(200)):
    def answer(request: Request) -> bytes:
        return second if request.body else first

    return answer


ANSWERS = {
    "200": ("ready", answering(response(200, b"{}"))),
    "417": ("ready", answering(response(417))),
    "500": ("ready", answering(response(500, b"panic"))),
    "401": ("ready", answering(response(401))),
    "403": ("ready", answering(response(403))),
    "429": ("ready", answering(response(429))),
    "400-then-404": ("ready", answering(response(400), response(404))),
    "400-then-500": ("ready", answering(response(400), response(500))),
    "400-then-503": ("pending", answering(response(400), response(503))),
    "404-then-200": ("ready", answering(response(404))),
    "404-then-404": ("pending", answering(response(404), response(404))),
    "405": ("pending", answering(response(405))),
    "301": ("pending", answering(response(301, extra="Location: /validate/\r\n"))),
    "502": ("pending", answering(response(502))),
    "504": ("pending", answering(response(504))),
    "no-controller": (
        "pending",
        answering(response(400, b"no controller registered for: /validate", "text/plain")),
    ),
    "reset": ("pending", "reset"),
    "huge": ("ready", answering(response(200, b" " * 8_000_000))),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_are_read_as_the_frameworks_mean_them(webhook, name):
    status, behaviour = ANSWERS[name]
    result = look(webhook.install(behaviour=behaviour)).expect(status, unverified=["service"])
    assert len(result["warnings"]) == (status == "ready")


@pytest.mark.parametrize(("allowed", "status"), [(30, "ready"), (1, "pending")])
def test_a_slow_backend_gets_as_long_as_the_api_server_gives_it(cluster, webhook, allowed, status):
    def slowly(_: Request) -> bytes:
        time.sleep(2.5)
        return response(200)

    webhook.install(behaviour=slowly)
    webhook.register(timeout=allowed)
    look(webhook).expect(status, unverified=["service"])
    cluster.product().run(**webhook.check, timeout=10).expect(status, unverified=["service"])


def test_changes_to_other_webhooks_do_not_restart_a_slow_probe(cluster, webhook):
    other = Webhook(cluster, cluster.namespace())

    def slowly(_: Request) -> bytes:
        other.register(path=f"/{unique('moved')}")
        time.sleep(2.5)
        return response(200)

    webhook.install(behaviour=slowly)
    cluster.product().run(**webhook.check, timeout=30).expect("ready", unverified=["service"])


def test_text_from_a_backend_cannot_drive_the_terminal(cluster, webhook):
    webhook.install(behaviour=answering(response(503, b"\x1b[2J\x07\xff\xe2\x80\xa8" * 999)))
    assert len(look(webhook).expect("pending", "BadResponse")["msg"]) < 2000
    finished = cluster.product().cli("webhook", webhook.service, "-n", webhook.namespace, "--timeout=0")
    assert finished.returncode == 1
    assert not set(finished.stdout + finished.stderr) & set("\x1b\x07\u2028")


def test_probe_tls_sends_no_request_but_checks_trust(webhook):
    webhook.install(behaviour="stall")
    server = webhook.backends[0].server
    look(webhook, probe="tls").expect("ready", unverified=["service"])
    assert server.requests == []
    server.change(identity=authority().issue(webhook.host))
    look(webhook, probe="tls").expect("pending", "UntrustedCertificate")


def test_probe_none_makes_no_connection(webhook):
    webhook.install(behaviour="silent")
    result = look(webhook, probe="none").expect(
        "ready", unverified=["connection", "http", "service", "tls", "trust"]
    )
    assert len(result["warnings"]) == 1
    assert webhook.backends[0].server.connections == 0
    webhook.set_state(webhook.backends[0], "NotReady")
    look(webhook, probe="none").expect("pending", "BackendNotReady")


@pytest.mark.parametrize("place", ["node", "laptop"])
def test_a_server_that_wants_a_client_certificate_is_not_broken(cluster, webhook, place):
    webhook.install(client_authority=authority("clients"))
    product = cluster.product(laptop=place == "laptop")
    result = product.run(**webhook.check, timeout=30)
    result.expect("ready", warns=["client certificate"], unverified=["http", "service"])
    webhook.backends[0].server.change(identity=authority().issue(webhook.host))
    product.run(**webhook.check, timeout=0).expect("pending", "UntrustedCertificate")


def test_probes_back_off_and_spare_the_healthy_backend(cluster, webhook):
    webhook.install()
    healthy, broken = webhook.backends[0], webhook.add_backend(behaviour=answering(response(503)))
    started = time.monotonic()
    cluster.product().run(**webhook.check, timeout=10).expect("pending", "BadResponse")
    assert 2 <= len(broken.server.requests) <= 5 * (time.monotonic() - started)
    assert len(healthy.server.requests) <= len(broken.server.requests)


def test_kopf_is_waited_for_and_runs_no_handler(cluster, webhook):
    webhook.install(listen=False)
    server, calls = webhook.backends[0].server, scratch("calls", "")
    run = cluster.product().start(**webhook.check).wait_for("ConnectionRefused")
    settings = {
        "KUBECONFIG": cluster.kubeconfig,
        "POD_IP": server.address,
        "TLS_CERT": server.identity.cert_file,
        "TLS_KEY": server.identity.key_file,
        "CALLS": calls,
    }
    operator = Path(__file__).with_name("kopf_operator.py")
    command = ["kopf", "run", "--standalone", f"--namespace={webhook.namespace}", str(operator)]
    cluster.defer(spawn(command, env={**os.environ, **settings}, stderr=subprocess.DEVNULL).kill)
    run.result().expect("ready", unverified=["service"])
    assert calls.read_text() == ""
    assert "denied by kopf" in webhook.call()
    assert calls.read_text() == "guarded\n"


def test_many_broken_backends_do_not_multiply_the_rate_of_probes(cluster, webhook):
    webhook.create_service(selector=None)
    webhook.register()
    addresses = [{"ip": pod_address()} for _ in range(100)]
    subsets = [{"addresses": addresses, "ports": [{"port": 8443}]}]
    servers = [WebhookServer(each["ip"], 8443, webhook.ca, "plain") for each in addresses]
    for server in servers:
        cluster.defer(server.stop)
        server.start()
    webhook.api.create(
        {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "hook"}, "subsets": subsets}
    )
    webhook.api.wait_all("EndpointSlice", bool)
    result = cluster.product().run(**webhook.check, timeout=6).expect("pending", "TlsHandshakeFailed")
    assert sum(server.connections for server in servers) <= 200 + 60 * result["elapsed"]


def test_a_probe_that_outlasts_the_deadline_is_not_blamed_on_the_api_server(cluster, webhook):
    delays = iter([2])

    def ever_slower(_: Request) -> bytes:
        time.sleep(next(delays, 30))
        return response(503)

    webhook.install(behaviour=ever_slower)
    cluster.product().run(**webhook.check, timeout=5).expect("pending", None, webhook.backends[0].name)


def test_dry_runs_that_outlast_the_deadline_are_not_blamed_on_the_api_server(cluster, webhook):
    webhook.install()
    server, turn = webhook.backends[0].server, threading.Lock()

    def in_turn(request: Request) -> bytes:
        with turn:
            time.sleep(0.1)
        return server.answer(request)

    server.change(in_turn)
    assert webhook.call() == "allowed"
    result = cluster.product().run(check="admission", definition=[webhook.guarded_object()] * 100, timeout=4)
    assert result.check["reason"] in ("NotChecked", "WebhookUnavailable")


def test_an_endpoint_that_names_no_pod_is_matched_by_its_address(webhook):
    # The controller makes no endpoint for a pod whose node does not exist.
    backend = webhook.add_backend(node="unregistered")
    webhook.install(replicas=0)
    webhook.api.create(
        {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": "by-hand", "labels": {"kubernetes.io/service-name": webhook.service}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [backend.server.address]}],
            "ports": [{"name": "", "port": 8443}],
        }
    )
    [seen] = look(webhook).expect("ready", unverified=["service"])["backends"]
    assert (seen["pod"], seen["http_via"]) == (backend.name, "pod proxy")


def test_a_workload_is_foreign_to_a_bare_pod_of_the_same_image(webhook):
    webhook.install()
    own = webhook.backends[0].name
    webhook.api.patch("Pod", own, {"metadata": {"labels": {"tier": "admission"}}})
    webhook.api.create(workload("Deployment", "operator", webhook.labels, webhook.pod_spec()))
    webhook.start_backend(
        webhook.api.wait_all("Pod", bool, fieldSelector=f"metadata.name!={own}")[0], listen=False
    )
    look(webhook).expect("pending", "ForeignBackend", "Deployment operator", "tier=admission")
