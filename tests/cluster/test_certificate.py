"""The `certificate` check, with the test writing what cert-manager would."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import pytest

from testbed import NODE_ADDRESS, Api, Cluster, Result, authority, free_port, rule
from testbed.api import Json
from testbed.certmanager import CertManager
from testbed.tcp import Listener, hang
from testbed.workloads import pod

HOST = "shop.example.com"
NAMED = {"check": "certificate", "name": "shop-tls"}
INGRESS = {"check": "certificate", "ingress": "shop"}

READY = ("ready", f"https://{HOST}", True)
ISSUING = ("issuing", None, False)
UNAVAILABLE = ("unavailable", f"http://{HOST}", False)


def published(result: Result) -> tuple[object, ...]:
    return (result["stage"], result["url"], result["redirect"])


@pytest.fixture(scope="module", autouse=True)
def installed(shared_cluster: Cluster) -> Iterator[None]:
    with shared_cluster.scope():
        CertManager(shared_cluster.api).install()
        yield


@pytest.fixture
def manager(api: Api) -> CertManager:
    return CertManager(api)


@pytest.fixture
def shop(manager: CertManager) -> CertManager:
    """An Ingress, and its Certificate with no status yet."""
    manager.ingress("shop", {"shop-tls": [HOST]})
    manager.certificate("shop-tls", HOST)
    return manager


@pytest.fixture
def server(cluster: Cluster) -> Listener:
    listener = Listener(NODE_ADDRESS, free_port(), hang)
    cluster.defer(listener.stop)
    return listener


@pytest.mark.parametrize("subject", [NAMED, INGRESS])
def test_from_nothing_to_ready(manager, product, subject):
    manager.ingress("shop", {"shop-tls": [HOST]})
    assert published(product.run(**subject, timeout=0).expect("pending", "CertificateIssuing")) == ISSUING
    run = product.start(**subject).wait_for("CertificateIssuing")
    manager.certificate("shop-tls", HOST)
    manager.issuing("shop-tls")
    assert published(product.run(**subject, timeout=0).expect("pending", "CertificateIssuing")) == ISSUING
    manager.issue("shop-tls")
    assert published(run.result().expect("ready", "TLSReady")) == READY


def test_ready_must_be_current_and_not_expired(api, shop, product):
    shop.issue("shop-tls", not_after=datetime.now(UTC) - timedelta(seconds=5))
    assert (
        published(product.run(**NAMED, timeout=0).expect("pending", "CertificateIssuing", "expired"))
        == ISSUING
    )
    shop.issue("shop-tls")
    api.patch("Certificate", "shop-tls", {"spec": {"dnsNames": [HOST, "www.example.com"]}})
    assert (
        published(product.run(**NAMED, timeout=0).expect("pending", "CertificateIssuing", "generation"))
        == ISSUING
    )


def test_a_failure_ends_the_wait_with_cert_managers_text(api, shop, product):
    run = product.start(**INGRESS, timeout=600).wait_for("CertificateIssuing")
    shop.fail("shop-tls", "429 rateLimited")
    assert published(run.result().expect("failed", "CertificateFailed", "429 rateLimited")) == UNAVAILABLE
    api.set_status("Certificate", "shop-tls", {"conditions": None})
    product.run(**NAMED).expect("failed", "CertificateFailed")


def test_ready_wins_over_the_clock_the_failure_count_and_a_missing_issuer(api, manager, product):
    manager.certificate("shop-tls", HOST, issuer="gone")
    manager.issue("shop-tls")
    api.set_status("Certificate", "shop-tls", {"failedIssuanceAttempts": 3})
    assert published(product.run(**NAMED, grace=0).expect("ready", "TLSReady")) == READY


def test_a_second_run_does_not_reset_the_grace(shop, product):
    shop.issuing("shop-tls", since=121)
    assert published(product.run(**NAMED, timeout=0).expect("failed", "CertificateTimedOut")) == UNAVAILABLE
    product.run(**NAMED, grace=600, timeout=0).expect("pending", "CertificateIssuing")
    shop.issue("shop-tls")
    assert published(product.run(**NAMED, timeout=0)) == READY


def test_the_grace_runs_out_without_any_event(shop, product):
    shop.issuing("shop-tls")
    product.run(**NAMED, grace=3, timeout=600).expect("failed", "CertificateTimedOut")


def test_a_certificate_that_never_comes_is_timed_from_its_ingress(manager, product):
    manager.ingress("shop", {"shop-tls": [HOST]})
    product.run(**INGRESS, grace=2, timeout=600).expect("failed", "CertificateTimedOut", "not been created")
    assert published(product.run(**INGRESS, grace=2, timeout=0)) == UNAVAILABLE


def test_an_optional_certificate_only_warns(shop, product):
    shop.fail("shop-tls", "no such host")
    result = product.run(**INGRESS, required=False)
    assert (result["rc"], published(result)) == (0, UNAVAILABLE)
    assert "CertificateFailed" in result["warnings"][0]


@pytest.mark.parametrize(
    ("annotations", "reason", "evidence"),
    [
        ({}, "ClusterIssuerNotConfigured", "cert-manager.io/cluster-issuer"),
        ({"cert-manager.io/cluster-issuer": "typo"}, "ClusterIssuerNotFound", "ClusterIssuer typo"),
        ({"cert-manager.io/issuer": "letsencrypt"}, "ClusterIssuerNotFound", "Issuer letsencrypt"),
    ],
)
def test_an_ingress_without_an_issuer_is_unavailable(manager, product, annotations, reason, evidence):
    manager.ingress("shop", {"shop-tls": [HOST]}, annotations)
    assert published(product.run(**INGRESS, timeout=600).expect("failed", reason, evidence)) == UNAVAILABLE


def test_an_issuer_that_is_not_ready_is_named(manager, product):
    manager.issuer("own", kind="Issuer", trouble="invalid contact address")
    manager.ingress("shop", {"shop-tls": [HOST]}, {"cert-manager.io/issuer": "own"})
    product.run(**INGRESS, timeout=0).expect(
        "pending", "CertificateIssuing", "Issuer own", "invalid contact address"
    )


def test_an_ingress_that_is_not_there_yet_is_waited_for(manager, product):
    assert published(product.run(**INGRESS, timeout=0).expect("pending", "NotFound")) == ISSUING
    assert (
        published(product.run(**INGRESS, hostname=HOST, grace=0).expect("failed", "NotFound")) == UNAVAILABLE
    )


def test_every_tls_entry_counts_unless_a_hostname_picks_one(manager, product):
    manager.ingress("shop", {"shop-tls": [HOST], "blog-tls": ["blog.example.com"]})
    manager.certificate("shop-tls", HOST)
    manager.issue("shop-tls")
    assert published(product.run(**INGRESS, timeout=0).expect("pending", None, "blog.example.com")) == ISSUING
    assert published(product.run(**INGRESS, hostname=HOST, timeout=0)) == READY
    manager.certificate("blog-tls", "blog.example.com")
    manager.issue("blog-tls")
    result = product.run(**INGRESS, timeout=0)
    assert published(result) == READY
    assert [site["url"] for site in result["sites"]] == [f"https://{HOST}", "https://blog.example.com"]


def test_what_is_stuck_is_named(api, shop, product):
    shop.issuing("shop-tls")
    waiting = {"type": "Ready", "status": "False", "reason": "Pending", "message": "Waiting on order"}
    request = shop.child(api.get("Certificate", "shop-tls"), "CertificateRequest", {"conditions": [waiting]})
    product.run(**NAMED, timeout=0).expect(
        "pending", None, "CertificateRequest shop-tls-1", "Waiting on order"
    )
    order = shop.child(request, "Order", {"state": "pending"})
    product.run(**NAMED, timeout=0).expect("pending", None, "Order shop-tls-1-1")
    shop.child(order, "Challenge", {"state": "pending", "reason": "wrong status code '404'"}, dnsName=HOST)
    product.run(**NAMED, grace=0).expect("failed", "CertificateTimedOut", "Challenge shop-tls-1-1-1", "'404'")


def test_with_an_address_the_issued_certificate_must_be_the_one_served(cluster, namespace, shop, server):
    user = cluster.user(f"{namespace}-reader", [rule("get list watch", "certificates ingresses")], namespace)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
    options = INGRESS | {"address": f"{server.address}:{server.port}", "grace": 0}
    previous = shop.issue("shop-tls", not_after=datetime.now(UTC) + timedelta(days=1))
    issued = shop.issue("shop-tls")

    assert (
        published(product.run(**options, timeout=0).expect("pending", "NotServedYet", "refused")) == ISSUING
    )
    server.tls = authority("default.invalid").server_context()
    server.start()
    product.run(**options, timeout=0).expect("pending", "NotServedYet", "self-signed", "default.invalid")
    server.tls = previous.server_context()
    product.run(**options, timeout=0).expect("pending", "NotServedYet", "valid from")

    run = product.start(**options).wait_for("NotServedYet")
    server.tls.sni_callback = lambda client, name, _: (
        setattr(client, "context", issued.server_context()) if name == HOST else None
    )
    assert published(run.result().expect("ready", "TLSReady", unverified=["secret"])) == READY


def test_an_address_that_stays_silent_is_not_serving(shop, product, server):
    shop.issue("shop-tls")
    server.start()
    result = product.run(**NAMED, address=f"{server.address}:{server.port}", timeout=2)
    assert published(result.expect("pending", "NotServedYet", "not answer")) == ISSUING


def test_the_right_to_read_certificates_alone_gives_the_same_verdict(cluster, namespace, shop):
    user = cluster.user(f"{namespace}-reader", [rule("get", "certificates ingresses")], namespace)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
    shop.issuing("shop-tls")
    for subject in (NAMED, INGRESS):
        result = product.run(**subject, timeout=0).expect("pending", "CertificateIssuing")
        assert "ClusterIssuer letsencrypt" in result["warnings"][0]
    shop.issue("shop-tls")
    assert published(product.run(**INGRESS, timeout=0)) == READY


def test_a_cluster_that_cannot_be_seen_publishes_nothing(cluster, namespace):
    product = cluster.product(cluster.write_kubeconfig(cluster.user("nobody"), namespace=namespace))
    assert published(product.run(**INGRESS, timeout=0).expect("unknown", "Forbidden")) == ISSUING


def test_cert_manager_may_be_installed_during_the_wait(own_cluster):
    manager, product = CertManager(own_cluster.api), own_cluster.product()
    manager.ingress("shop", {"shop-tls": [HOST]})
    assert (
        published(product.run(**INGRESS, grace=0).expect("failed", "CertificateTimedOut", "cert-manager"))
        == UNAVAILABLE
    )
    run = product.start(**NAMED).wait_for("KindNotServed")
    manager.install().certificate("shop-tls", HOST)
    manager.issue("shop-tls")
    assert published(run.result()) == READY


def test_a_temporary_certificate_is_not_published(api, shop, product):
    temporary = {"annotations": {"cert-manager.io/issue-temporary-certificate": "true"}}
    api.patch("Certificate", "shop-tls", {"metadata": temporary})
    conditions = [{"type": "Ready", "status": "True"}, {"type": "Issuing", "status": "True"}]
    api.set_status("Certificate", "shop-tls", {"conditions": conditions})
    assert published(product.run(**INGRESS, timeout=0).expect("pending", None, "temporary")) == ISSUING
    shop.issue("shop-tls")
    assert published(product.run(**INGRESS, timeout=0)) == READY


def test_a_corrected_certificate_is_issuing_again(shop, product):
    shop.fail("shop-tls", "no such host")
    shop.certificate("shop-tls", HOST, "www.example.com")
    run = product.start(**NAMED).wait_for("CertificateIssuing")
    shop.issuing("shop-tls")
    assert published(product.run(**NAMED, timeout=0).expect("pending", None, "tried again")) == ISSUING
    shop.issue("shop-tls")
    assert published(run.result()) == READY


def test_the_refusal_of_an_ingress_is_quoted(api, manager, product):
    uid = manager.ingress("shop", {"shop-tls": [HOST]})["metadata"]["uid"]
    about = {"kind": "Ingress", "name": "shop", "namespace": api.namespace, "uid": uid}
    event = {"type": "Warning", "reason": "BadConfig", "message": "invalid duration", "involvedObject": about}
    api.create({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "refusal"}} | event)
    product.run(**INGRESS, timeout=0).expect("pending", "CertificateIssuing", "BadConfig: invalid duration")


@pytest.mark.parametrize("subject", [NAMED, INGRESS])
def test_a_certificate_whose_secret_is_gone_is_not_published(shop, product, api, subject):
    shop.issue("shop-tls")
    api.delete("Secret", "shop-tls")
    assert (
        published(
            product.run(**subject, timeout=0).expect(
                "pending", "CertificateIssuing", "Secret shop-tls does not exist"
            )
        )
        == ISSUING
    )


def test_an_ingress_that_names_another_issuer_is_not_served_by_the_old_one(shop, product, api):
    ingress = api.get("Ingress", "shop")
    owner = {"apiVersion": ingress["apiVersion"], "kind": "Ingress", "name": "shop", "controller": True}
    api.patch(
        "Certificate",
        "shop-tls",
        {"metadata": {"ownerReferences": [owner | {"uid": ingress["metadata"]["uid"]}]}},
    )
    shop.issue("shop-tls")
    product.run(**INGRESS).expect("ready")
    shop.ingress("shop", {"shop-tls": [HOST]}, {"cert-manager.io/cluster-issuer": "production"})
    assert (
        published(product.run(**INGRESS, timeout=0).expect("pending", "IssuerMismatch", "production"))
        == ISSUING
    )


def pending_order(manager: CertManager) -> Json:
    manager.issuing("shop-tls")
    ready = {"type": "Ready", "status": "False", "reason": "Pending"}
    certificate = manager.api.get("Certificate", "shop-tls")
    request = manager.child(certificate, "CertificateRequest", {"conditions": [ready]})
    return manager.child(request, "Order", {"state": "pending"})


def test_a_wildcard_needs_a_dns_solver(manager, product, api):
    manager.issuer("http", "Issuer")
    manager.certificate("shop-tls", "*.example.com", issuerRef={"name": "http"})
    about = {key: pending_order(manager)["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "solver"}, "type": "Warning"}
    message = "no configured challenge solvers can be used for this challenge"
    api.create(event | {"involvedObject": about | {"kind": "Order"}, "reason": "Solver", "message": message})
    assert "DNS-01" in product.run(**NAMED, timeout=0).expect("pending", None, message)["hint"]
    api.patch("Issuer", "http", {"spec": {"acme": {"solvers": [{"http01": {}}]}}})
    product.run(**NAMED, timeout=0).expect("pending", None, "has only HTTP-01 solvers", "*.example.com")


def test_a_challenge_that_gets_a_404_is_explained_by_its_solver(shop, product, api, cluster):
    status = {"state": "pending", "reason": "wrong status code '404'"}
    solver = {"http01": {"ingress": {"ingressClassName": "ngnix"}}}
    challenge = shop.child(
        pending_order(shop), "Challenge", status, type="HTTP-01", dnsName=HOST, solver=solver
    )
    owner = {key: challenge[key] for key in ("apiVersion", "kind")} | {
        key: challenge["metadata"][key] for key in ("name", "uid")
    }
    solver_pod = pod("cm-acme-http-solver-x")
    solver_pod["metadata"] |= {
        "labels": {"acme.cert-manager.io/http01-solver": "true"},
        "ownerReferences": [owner],
    }
    solver_pod = cluster.kubelet.set_state(api.create(solver_pod), "ImagePullBackOff")
    product.run(**INGRESS, timeout=0).expect("pending", None, "cm-acme-http-solver-x", "ImagePullBackOff")
    cluster.kubelet.set_state(solver_pod)
    product.run(**INGRESS, timeout=0).expect("pending", None, "ingress class ngnix, which does not exist")
    api.patch("Ingress", "shop", {"spec": {"ingressClassName": "ngnix"}})
    assert "DNS" in product.run(**INGRESS, timeout=0).expect("pending", None, "404")["hint"]
