"""Our own lack of a route or of rights never makes a webhook broken, and never hides what can be seen."""

import json
import time

import pytest

from testbed import NODE_ADDRESS, Cluster, Json, Webhook, WebhookServer, authority, free_port, rule, unique
from testbed.network import Laptop, local_address
from testbed.tcp import Relay, response

pytestmark = pytest.mark.side_by_side

READ = rule(
    "get list watch",
    "validatingwebhookconfigurations mutatingwebhookconfigurations customresourcedefinitions "
    "services endpointslices pods",
)
PROXY = rule("create get", "pods/proxy")
FORWARD = rule("create get", "pods/portforward")
RIGHTS = {"read": [READ], "proxy": [READ, PROXY], "forward": [READ, FORWARD], "all": [READ, PROXY, FORWARD]}
UNSEEN_FROM_A_LAPTOP = {
    "read": ["connection", "http", "tls", "trust"],
    "proxy": ["trust"],
    "forward": ["connection"],
    "all": [],
}


def installed(cluster: Cluster, **backend: object) -> Webhook:
    return Webhook(cluster, cluster.namespace()).install(1, **backend)


def look(hook: Webhook, place: str, rules: list[Json], timeout: int = 0):
    kubeconfig = hook.cluster.write_kubeconfig(hook.cluster.user(unique("gate"), rules))
    return hook.cluster.product(kubeconfig, laptop=place == "laptop").run(**hook.check, timeout=timeout)


def start_relay(cluster: Cluster) -> Relay:
    relay = Relay(NODE_ADDRESS, free_port(), cluster.port)
    cluster.defer(relay.stop)
    relay.start()
    return relay


def assert_no_grace_was_waited_out(result: Json) -> None:
    assert "Forbidden" not in [change["reason"] for change in result["checks"][0]["timeline"]]
    assert result["elapsed"] < 15


@pytest.mark.parametrize("rights", RIGHTS)
@pytest.mark.parametrize("place", ["node", "laptop"])
def test_a_healthy_webhook_is_ready_whatever_we_lack(cluster, place, rights):
    hook = installed(cluster)
    unseen = UNSEEN_FROM_A_LAPTOP[rights] if place == "laptop" else []
    result = look(hook, place, RIGHTS[rights], timeout=60).expect("ready", unverified=[*unseen, "service"])
    assert hook.backends[0].name in json.dumps(result.check["details"])
    assert_no_grace_was_waited_out(result)
    assert any("certificate" in warning for warning in result["warnings"]) == ("trust" in unseen)


def test_what_goes_unverified_on_every_backend_is_one_warning(webhook):
    webhook.install(replicas=3)
    result = look(webhook, "laptop", RIGHTS["proxy"])
    result.expect("ready", warns=["2 other backends"], unverified=["service", "trust"])
    assert len(result["warnings"]) == 2


@pytest.mark.parametrize(("place", "rights"), [("node", "read"), ("laptop", "proxy"), ("laptop", "forward")])
def test_any_one_route_shows_that_nothing_listens(cluster, place, rights):
    look(installed(cluster, listen=False), place, RIGHTS[rights]).expect("pending", "ConnectionRefused")


@pytest.mark.parametrize(("place", "rights"), [("node", "read"), ("node", "proxy"), ("laptop", "forward")])
def test_any_one_route_to_the_certificate_shows_a_wrong_one(cluster, place, rights):
    hook = installed(cluster, identity=authority().issue("elsewhere"))
    result = look(hook, place, RIGHTS[rights]).expect("pending")
    assert result.check["reason"] in ("UntrustedCertificate", "CertificateNameMismatch")


def test_probe_tls_also_takes_the_api_servers_way(cluster):
    hook = installed(cluster, listen=False)
    kubeconfig = cluster.write_kubeconfig(cluster.user(unique("gate"), RIGHTS["proxy"]))
    product = cluster.product(kubeconfig, laptop=True)
    product.run(**hook.check, probe="tls", timeout=0).expect("pending", "ConnectionRefused")
    hook.backends[0].server.start()
    product.run(**hook.check, probe="tls", timeout=30).expect("ready", unverified=["service", "tls", "trust"])
    assert hook.backends[0].server.requests == []


def test_an_empty_bundle_is_seen_without_the_certificate(cluster):
    hook = installed(cluster)
    hook.register(ca_bundle="")
    look(hook, "laptop", RIGHTS["proxy"]).expect("pending", "CaBundleMissing")


def test_no_right_to_read_crds_does_not_hold_up_an_admission_webhook(cluster):
    read = READ | {"resources": [name for name in READ["resources"] if name != "customresourcedefinitions"]}
    result = look(installed(cluster), "node", [read, PROXY], timeout=60).expect(
        "ready", unverified=["conversion webhooks", "service"]
    )
    assert_no_grace_was_waited_out(result)


def test_no_right_to_read_registrations_is_unknown(cluster):
    look(installed(cluster), "node", [rule("get list watch", "services endpointslices pods")]).expect(
        "unknown", "Forbidden"
    )


def test_an_unreachable_kubelet_only_leaves_the_certificate_unverified(cluster):
    node = unique("node")
    cluster.kubelet.add_node(node, port=free_port())
    result = look(installed(cluster, node=node), "laptop", RIGHTS["all"], timeout=60)
    result.expect("ready", warns=["certificate"], unverified=["service", "trust"])


@pytest.mark.parametrize("stranger", ["refuses", "https", "plain", "silent"])
@pytest.mark.parametrize("rights", ["proxy", "all"])
def test_another_machine_with_the_pods_address_is_not_taken_for_the_pod(cluster, rights, stranger):
    hook, laptop = installed(cluster), Laptop()
    address = hook.backends[0].server.address
    laptop.ip("route", "add", "local", f"{address}/32", "dev", "lo")
    if stranger != "refuses":
        behaviour = (lambda _: response(200, b"<html>", "text/html")) if stranger == "https" else stranger
        printer = WebhookServer(address, 8443, authority("printer.lan"), behaviour)
        printer.start(laptop.socket())
        cluster.defer(printer.stop)
    kubeconfig = cluster.write_kubeconfig(cluster.user(unique("gate"), RIGHTS[rights]))
    result = cluster.product(kubeconfig, laptop=laptop).run(**hook.check, timeout=20)
    result.expect("ready", unverified=[*UNSEEN_FROM_A_LAPTOP[rights], "service"])


def test_a_broken_backend_is_the_cause_rather_than_the_cluster_address(cluster):
    hook = installed(cluster, listen=False)
    with local_address(hook.api.get("Service", hook.service)["spec"]["clusterIP"]):
        cluster.product().run(**hook.check, timeout=0).expect("pending", "ConnectionRefused")


def test_a_refusal_of_the_cluster_address_means_nothing_on_a_laptop(cluster):
    hook, laptop = installed(cluster), Laptop()
    laptop.ip(
        "route", "add", "local", hook.api.get("Service", hook.service)["spec"]["clusterIP"], "dev", "lo"
    )
    cluster.product(laptop=laptop).run(**hook.check, timeout=20).expect("ready", unverified=["service"])


def test_a_url_that_only_the_api_server_can_reach_is_not_called_broken(cluster):
    hook = installed(cluster)
    server = hook.backends[0].server
    server.change(identity=hook.ca.issue(server.address))
    hook.register(url=f"https://{server.address}:{server.port}/validate")
    assert hook.call() == "allowed"
    result = cluster.product(laptop=True).run(check="webhook", configuration=hook.configuration, timeout=0)
    assert result.check["status"] == "unknown" or (result["converged"] and result["warnings"]), result


def test_a_busy_cluster_is_no_reason_to_pass_a_certificate_unseen(cluster):
    hook = installed(cluster, identity=authority().issue("elsewhere"))
    server = hook.backends[0].server
    assert server.tls
    server.tls.sni_callback = lambda *_: time.sleep(1.2)
    look(hook, "laptop", RIGHTS["all"]).expect("pending")


def test_a_cluster_that_has_slowed_down_is_given_time_to_open_a_port_forward(cluster):
    hook = installed(cluster, identity=authority().issue("elsewhere"), state="NotReady")
    relay = start_relay(cluster)
    user = cluster.user(unique("gate"), RIGHTS["forward"])
    kubeconfig = cluster.write_kubeconfig(user, server=f"https://{relay.address}:{relay.port}")
    run = cluster.product(kubeconfig, laptop=True).start(**hook.check).wait_for("BackendNotReady")
    relay.delay = 1
    hook.set_state(hook.backends[0], "Ready")
    run.wait_for("Certificate")


def test_the_distance_to_the_api_server_is_not_taken_for_a_silent_backend(cluster):
    hook, relay = installed(cluster), start_relay(cluster)
    hook.register(timeout=1)
    relay.delay = 1.1
    product = cluster.product(
        cluster.write_kubeconfig(server=f"https://{relay.address}:{relay.port}"), laptop=True
    )
    result = product.run(**hook.check).expect("ready", unverified=["service"])
    assert "BackendTimeout" not in [change["reason"] for change in result.check["timeline"]]


def test_a_url_on_a_remote_control_planes_loopback_is_not_called_broken(cluster, webhook):
    server = WebhookServer("127.0.0.1", free_port(), webhook.ca.issue("127.0.0.1"))
    webhook.register(url=f"https://127.0.0.1:{server.port}/validate")
    check = {"check": "webhook", "configuration": webhook.configuration, "timeout": 0}
    cluster.product().run(**check).expect("pending", "ConnectionRefused")
    server.start()
    cluster.defer(server.stop)
    cluster.product().run(**check).expect("ready")
    cluster.product(laptop=True).run(**check).expect("unknown", "NoRoute")
