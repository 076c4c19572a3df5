"""The real API server calls a webhook that serves each certificate shape, and we must give its answer."""

import base64

import pytest

from certificates.setups import NAMESPACE, named
from certificates.shapes import BUILDS, CHANGED_IN_GO, NO_HANDSHAKE, REFUSED, TRUSTED, UNVERIFIED
from testbed import NODE_ADDRESS, Cluster, Json, Webhook, WebhookServer, authority, concurrently, free_port

pytestmark = pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1 is deprecated")


@pytest.fixture(scope="module")
def answers(shared_cluster: Cluster) -> dict[str, tuple[str, Json]]:
    """By shape: what the API server said, and our check of it. One run checks them all."""
    webhooks = {shape: Webhook(shared_cluster, NAMESPACE, f"shape-{n}") for n, shape in enumerate(BUILDS)}

    def install_and_call(shape: str) -> str:
        webhook = webhooks[shape]
        setup = BUILDS[shape](webhook.host)
        webhook.create_service()
        webhook.register(ca_bundle=base64.b64encode(setup.bundle).decode(), timeout=30)
        webhook.add_backend(identity=setup.server)
        return webhook.call()

    with shared_cluster.scope():
        shared_cluster.namespace(NAMESPACE)
        theirs = concurrently(install_and_call, BUILDS, at_once=8)
        checks = [{"check": "webhook", "configuration": each.configuration} for each in webhooks.values()]
        ours = shared_cluster.product().run(checks=checks, timeout=0)["checks"]
    return {shape: (theirs[shape].result(), check) for shape, check in zip(BUILDS, ours, strict=True)}


@pytest.mark.parametrize("shape", TRUSTED)
def test_both_trust(shared_cluster, answers, shape):
    theirs, ours = answers[shape]
    assert theirs == "allowed" or (shape in CHANGED_IN_GO and shared_cluster.minor_version < 34), theirs
    assert (ours["status"], ours["details"]["unverified"]) == ("ready", ["service"]), ours


@pytest.mark.parametrize("shape", REFUSED)
def test_both_refuse(shared_cluster, answers, shape):
    theirs, ours = answers[shape]
    _, reason, words = REFUSED[shape]
    refused = any(cause in theirs for cause in ("x509:", "tls:", "unable to load root certificates"))
    assert refused or (shape in CHANGED_IN_GO and shared_cluster.minor_version < 34), theirs
    if not refused and shape in NO_HANDSHAKE:
        # The pod proxy shows us the handshake of the API server at hand.
        assert ours["status"] == "ready", ours
    else:
        assert (ours["status"], ours["reason"]) == ("pending", reason), ours
        assert words in ours["message"]


@pytest.mark.parametrize("shape", UNVERIFIED)
def test_what_we_cannot_judge_is_unverified_and_no_fault(answers, shape):
    theirs, ours = answers[shape]
    assert theirs == "allowed"
    assert (ours["status"], ours["details"]["unverified"]) == ("ready", ["service", "trust"]), ours
    assert UNVERIFIED[shape][1] in ours["details"]["backends"][0]["unverified"][0]


@pytest.mark.parametrize(
    ("offered", "is_trusted"),
    [
        (f"ip:{NODE_ADDRESS}", True),
        (f"ip:::ffff:{NODE_ADDRESS}", True),
        (NODE_ADDRESS, False),
        ("ip:10.9.9.9", False),
    ],
)
def test_a_url_with_an_address_needs_that_address_as_an_ip_name(
    cluster, webhook, product, offered, is_trusted
):
    setup = named(offered)(NODE_ADDRESS)
    server = WebhookServer(NODE_ADDRESS, free_port(), setup.server)
    cluster.defer(server.stop)
    server.start()
    url = f"https://{NODE_ADDRESS}:{server.port}/validate"
    webhook.register(url=url, ca_bundle=base64.b64encode(setup.bundle).decode())
    assert (webhook.call() == "allowed") == is_trusted
    ours = product.run(check="webhook", configuration=webhook.configuration, timeout=0)
    ours.expect(*(["ready"] if is_trusted else ["pending", "CertificateNameMismatch", NODE_ADDRESS]))


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_an_empty_bundle_means_the_system_roots(cluster, webhook, tmp_path, variable):
    server = WebhookServer(NODE_ADDRESS, free_port(), webhook.ca.issue(NODE_ADDRESS))
    cluster.defer(server.stop)
    server.start()
    webhook.register(url=f"https://{NODE_ADDRESS}:{server.port}/validate", ca_bundle="")
    store = tmp_path / "roots.pem"
    product = cluster.product(env={variable: str(store if variable == "SSL_CERT_FILE" else tmp_path)})
    options = {"check": "webhook", "configuration": webhook.configuration, "timeout": 0}
    store.write_bytes(authority("stranger").cert)
    product.run(**options).expect("pending", "CaBundleMissing")
    store.write_bytes(webhook.ca.cert)
    assert product.run(**options).expect("ready")["warnings"] == []
