"""Healthy and broken installations, each seen from a node and from a laptop. Every broken one then heals."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from testbed import NODE_ADDRESS, Webhook, WebhookServer, authority, free_port
from testbed.tcp import response
from testbed.workloads import workload

pytestmark = [pytest.mark.side_by_side, pytest.mark.parametrize("place", ["node", "laptop"])]


def one_replica(hook):
    hook.install()


def two_replicas(hook):
    hook.install(replicas=2)


def denies_everything(hook):
    hook.install(behaviour="deny")


def mutating(hook):
    hook.create_service()
    hook.register(kind="Mutating")
    hook.add_backend()


def named_target_port_that_differs_by_pod(hook):
    hook.create_service(target_port="webhook")
    hook.register()
    hook.add_backend(port=9443)
    hook.add_backend(port=10443)


def second_port_of_the_service(hook):
    ports = [
        {"name": "metrics", "port": 80, "targetPort": 8080},
        {"name": "tls", "port": 444, "targetPort": 8443},
    ]
    hook.create_service(ports=ports)
    hook.register(port=444)
    hook.add_backend()


def finished_pods_left_over(hook):
    hook.install()
    for state in ("Evicted", "Succeeded"):
        hook.add_backend(state=state, listen=False)


def self_signed_authority_as_leaf(hook):
    hook.ca = authority(hook.host)
    hook.install(identity=hook.ca)


def serve_url(hook: Webhook) -> WebhookServer:
    server = WebhookServer(NODE_ADDRESS, free_port(), hook.ca.issue(NODE_ADDRESS))
    hook.cluster.defer(server.stop)
    hook.register(url=f"https://{NODE_ADDRESS}:{server.port}/validate")
    return server


def by_url(hook):
    serve_url(hook).start()


HEALTHY = [
    one_replica,
    two_replicas,
    denies_everything,
    mutating,
    named_target_port_that_differs_by_pod,
    second_port_of_the_service,
    finished_pods_left_over,
    self_signed_authority_as_leaf,
    by_url,
]


@dataclass(frozen=True)
class Broken:
    reason: str
    evidence: list[str]
    heal: Callable[[], object]
    api_server_notices: bool = True


def not_registered(hook):
    hook.create_service()
    hook.add_backend()
    return Broken("NotRegistered", [hook.service], hook.register, api_server_notices=False)


def no_service(hook):
    hook.register()
    return Broken("ServiceNotFound", [hook.service], hook.install)


def no_pods(hook):
    hook.install(replicas=0)
    return Broken("NoEndpoints", ["app=hook"], hook.add_backend)


def pod_not_ready(hook):
    backend = hook.install(state="NotReady").backends[0]
    return Broken("BackendNotReady", [backend.name], lambda: hook.set_state(backend, "Ready"))


def one_of_two_pods_crashing(hook):
    backend = hook.install().add_backend(state="CrashLoopBackOff")
    evidence = [backend.name, "CrashLoopBackOff"]
    return Broken(
        "BackendNotReady", evidence, lambda: hook.set_state(backend, "Ready"), api_server_notices=False
    )


def nothing_listens(hook):
    backend = hook.install(listen=False).backends[0]
    return Broken("ConnectionRefused", [backend.name, "8443"], backend.server.start)


def nothing_listens_under_ignore(hook):
    hook.create_service()
    hook.register(failure_policy="Ignore")
    backend = hook.add_backend(listen=False)
    return Broken("ConnectionRefused", [backend.name], backend.server.start, api_server_notices=False)


def selector_matches_another_workload(hook):
    pods = {}
    hook.install(replicas=0)
    for component in ("webhook", "operator"):
        hook.api.create(
            workload("Deployment", component, hook.labels | {"component": component}, hook.pod_spec())
        )
        [pod] = hook.api.wait_all("Pod", bool, labelSelector=f"component={component}")
        pods[component] = hook.start_backend(pod, listen=component == "webhook").name
    narrow = {"spec": {"selector": {"component": "webhook"}}}
    evidence = [pods["operator"], "Deployment operator", "component"]
    return Broken(
        "ForeignBackend",
        evidence,
        lambda: hook.api.patch("Service", "hook", narrow),
        api_server_notices=False,
    )


def service_has_another_port(hook):
    hook.create_service(port=8443)
    hook.register(port=443)
    hook.add_backend()
    return Broken("ServicePortMismatch", [" 443", "8443"], lambda: hook.register(port=8443))


def empty_bundle(hook):
    hook.create_service()
    hook.register(ca_bundle="")
    hook.add_backend()
    return Broken("CaBundleMissing", ["caBundle"], hook.register)


def wrong_authority(hook):
    hook.create_service()
    hook.register(ca_bundle=authority("another-ca").bundle)
    return Broken("UntrustedCertificate", [hook.add_backend().name], hook.register)


def misbehaving(hook: Webhook, reason: str, evidence: list[str], noticed: bool = True, **options) -> Broken:
    backend = hook.install(**options).backends[-1]
    if reason == "BackendTimeout":
        hook.register(timeout=3)
    healthy = hook.ca.issue(hook.host)
    return Broken(reason, [backend.name, *evidence], lambda: backend.server.change(identity=healthy), noticed)


def one_of_two_on_an_old_authority(hook):
    hook.install()
    return misbehaving(
        hook, "UntrustedCertificate", [], False, identity=authority("webhook-ca").issue(hook.host)
    )


def wrong_name(hook):
    names = ["hook.elsewhere.svc", hook.host]
    return misbehaving(hook, "CertificateNameMismatch", names, identity=hook.ca.issue(names[0]))


def expired(hook):
    identity = hook.ca.issue(hook.host, not_after=datetime(2021, 3, 4, 12, tzinfo=UTC))
    return misbehaving(hook, "CertificateExpired", ["2021-03-04"], identity=identity)


def silent_before_the_handshake(hook):
    return misbehaving(hook, "BackendTimeout", [], behaviour="silent")


def silent_after_the_handshake(hook):
    return misbehaving(hook, "BackendTimeout", [], behaviour="stall")


def plain_http(hook):
    return misbehaving(hook, "TlsHandshakeFailed", ["does not speak TLS"], behaviour="plain")


def answers_503(hook):
    return misbehaving(
        hook, "BadResponse", ["503"], behaviour=lambda _: response(503, b"warming up", "text/plain")
    )


def wrong_path(hook):
    hook.create_service()
    hook.register(path="/validate-v2")
    hook.add_backend()
    return Broken("BadResponse", ["/validate-v2", "404"], hook.register)


def url_refuses(hook):
    server = serve_url(hook)
    return Broken("ConnectionRefused", [str(server.port)], server.start)


def url_on_another_authority(hook):
    server = serve_url(hook)
    healthy = server.identity
    server.change(identity=authority().issue(NODE_ADDRESS))
    server.start()
    return Broken("UntrustedCertificate", [NODE_ADDRESS], lambda: server.change(identity=healthy))


BROKEN = [
    not_registered,
    no_service,
    no_pods,
    pod_not_ready,
    one_of_two_pods_crashing,
    nothing_listens,
    nothing_listens_under_ignore,
    selector_matches_another_workload,
    service_has_another_port,
    empty_bundle,
    wrong_authority,
    one_of_two_on_an_old_authority,
    wrong_name,
    expired,
    silent_before_the_handshake,
    silent_after_the_handshake,
    plain_http,
    answers_503,
    wrong_path,
    url_refuses,
    url_on_another_authority,
]


def check_for(hook: Webhook, arrange: Callable[..., object]):
    return (
        {"check": "webhook", "configuration": hook.configuration} if "url" in arrange.__name__ else hook.check
    )


def unverified(arrange: Callable[..., object]) -> list[str]:
    """There is no kube-proxy here, and no object for a dry run."""
    return [] if "url" in arrange.__name__ else ["service"]


@pytest.mark.parametrize("arrange", HEALTHY)
def test_a_healthy_installation_is_ready(cluster, webhook, place, arrange):
    arrange(webhook)
    assert "failed calling webhook" not in webhook.call()
    result = cluster.product(laptop=place == "laptop").run(**check_for(webhook, arrange), timeout=60)
    result.expect("ready", unverified=unverified(arrange))


@pytest.mark.parametrize("arrange", BROKEN)
def test_a_broken_installation_names_its_cause_and_may_heal(cluster, webhook, place, arrange):
    broken = arrange(webhook)
    product, check = cluster.product(laptop=place == "laptop"), check_for(webhook, arrange)
    waiting = product.start(**check)
    if broken.api_server_notices:
        assert "failed calling webhook" in webhook.call()
    result = product.run(**check, timeout=0).expect("pending", broken.reason, *broken.evidence)
    assert result.check["hint"]

    waiting.wait_for(broken.reason)
    broken.heal()
    waiting.result(within=15).expect("ready", unverified=unverified(arrange))
