"""The role tls_gate beyond its molecule scenario."""

import pytest

from testbed import ROOT, Api, free_port
from testbed.playbook import Outcome, play

CHAIN = "traefik.ingress.kubernetes.io/router.middlewares"
READY = {"notAfter": "2999-01-01T00:00:00Z", "conditions": [{"type": "Ready", "status": "True"}]}
FAILED = {"failedIssuanceAttempts": 1, "conditions": [{"type": "Ready", "status": "False"}]}


@pytest.fixture
def tls_gate(cluster, api, namespace):
    """Installs a site whose certificate is not issued yet, and returns a function that runs the role."""
    for name in ("crds", "shop"):
        api.create((ROOT / f"molecule/tls_gate/files/{name}.yaml").read_text())

    def run(*arguments: str, **variables: object) -> Outcome:
        common = {
            "ingress": "shop",
            "namespace": namespace,
            "kubectl": "kubectl",
            "kubeconfig": str(cluster.kubeconfig),
        }
        prefixed = {f"tls_gate_{name}": value for name, value in (common | variables).items()}
        return play([], *arguments, roles=["tls_gate"], vars=prefixed)

    return run


def published(outcome: Outcome) -> tuple[str, str | None, bool]:
    facts = outcome.ok().of("Set the address to publish")["ansible_facts"]
    return facts["tls_gate_stage"], facts["tls_gate_url"] or None, facts["tls_gate_redirect"]


def annotations(api: Api) -> dict[str, str]:
    return dict(api.get("Ingress", "shop")["metadata"].get("annotations", {}))


def test_a_certificate_that_never_comes_changes_nothing_and_fails_nothing(tls_gate):
    assert published(tls_gate(timeout=0)) == ("issuing", None, False)
    late = tls_gate(grace=1)
    assert published(late) == ("unavailable", "http://shop.example.com", False)
    assert "CertificateTimedOut" in late.output
    assert late.changed == []


@pytest.mark.parametrize("others", [{CHAIN: None, "note": "it's {{ mine }}"}, None], ids=["some", "none"])
def test_an_ingress_without_middlewares_ends_as_it_began(tls_gate, api, others):
    api.patch("Ingress", "shop", {"metadata": {"annotations": others}})
    before = annotations(api)
    api.set_status("Certificate", "shop-tls", READY)
    assert published(tls_gate(middleware="to.https")) == ("ready", "https://shop.example.com", True)
    assert annotations(api) == before | {CHAIN: f"{api.namespace}-to-https@kubernetescrd"}

    api.set_status("Certificate", "shop-tls", FAILED)
    tls_gate(middleware="to.https").ok()
    assert annotations(api) == before
    assert api.items("Middleware") == []


def test_without_an_address_a_stored_certificate_keeps_https_but_does_not_turn_it_on(tls_gate, api):
    out_of_date = {"type": "Ready", "status": "False", "reason": "RequestChanged"}
    api.set_status("Certificate", "shop-tls", READY | FAILED | {"conditions": [out_of_date]})
    assert published(tls_gate()) == ("unavailable", "http://shop.example.com", False)
    attached = f"{api.namespace}-shop-https-redirect@kubernetescrd"
    api.patch("Ingress", "shop", {"metadata": {"annotations": {CHAIN: attached}}})
    kept = tls_gate()
    assert (published(kept), annotations(api)[CHAIN]) == (
        ("ready", "https://shop.example.com", True),
        attached,
    )
    assert "not verified" in kept.of("Explain why the redirect stays")["msg"]


def test_the_redirect_waits_for_every_host(tls_gate, api):
    api.set_status("Certificate", "shop-tls", READY)
    api.patch(
        "Ingress", "shop", {"spec": {"rules": [{"host": "shop.example.com"}, {"host": "b.example.com"}]}}
    )
    plain = tls_gate()
    assert published(plain) == ("ready", "https://shop.example.com", False)
    assert "b.example.com" in plain.of("Explain why there is no redirect")["msg"]

    tls = [*api.get("Ingress", "shop")["spec"]["tls"], {"hosts": ["*.example.com"], "secretName": "rest"}]
    api.patch("Ingress", "shop", {"spec": {"tls": tls}})
    assert published(tls_gate(hostname="shop.example.com", timeout=0)) == (
        "ready",
        "https://shop.example.com",
        False,
    )
    assert api.items("Middleware") == []


def test_check_mode_and_an_unseen_cluster_change_nothing(tls_gate, api, cluster):
    before = annotations(api)
    api.set_status("Certificate", "shop-tls", READY)
    assert published(tls_gate("--check")) == ("ready", "https://shop.example.com", True)
    assert (
        tls_gate("--check", ingress="later").ok().results[-1]["ansible_facts"]["tls_gate_stage"] == "issuing"
    )
    nowhere = cluster.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}")
    assert tls_gate(kubeconfig=str(nowhere), timeout=1).failure["checks"][0]["status"] == "unknown"
    assert annotations(api) == before


def test_a_middleware_added_meanwhile_is_not_overwritten(tls_gate, api, tmp_path, cluster):
    api.set_status("Certificate", "shop-tls", READY)
    flags = f"--kubeconfig {cluster.kubeconfig} --namespace {api.namespace} --overwrite"
    meddle = f"kubectl annotate ingress shop {CHAIN}=new@file {flags}"
    (tmp_path / "kubectl").write_text(f'{meddle} </dev/null; exec kubectl "$@"')
    outcome = tls_gate(kubectl=f"sh {tmp_path}/kubectl", retries=1, delay=0)
    assert outcome.failure["task"] == "Attach the redirect to the Ingress"
    assert annotations(api)[CHAIN] == "new@file"
