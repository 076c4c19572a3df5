"""A real OPA, which answers 404 both at a wrong path and where its policy has no result for the input."""

import subprocess

import pytest

from testbed import Webhook, spawn
from testbed.processes import scratch, tool
from testbed.tcp import response

pytestmark = pytest.mark.side_by_side

POLICY = """
package hook

review := {
    "apiVersion": "admission.k8s.io/v1",
    "kind": "AdmissionReview",
    "response": {"uid": input.request.uid, "allowed": true},
}

configmaps := review if input.request.kind.kind == "ConfigMap"
"""


def run_opa(hook: Webhook, path: str) -> None:
    hook.create_service()
    hook.register(path=path)
    server = hook.add_backend(listen=False).server
    command = [
        *(tool("opa"), "run", "--server", "--skip-version-check", f"--addr={server.address}:{server.port}"),
        *(
            f"--tls-cert-file={server.identity.cert_file}",
            f"--tls-private-key-file={server.identity.key_file}",
        ),
    ]
    policy = scratch("policy").with_suffix(".rego")
    policy.write_text(POLICY)
    hook.cluster.defer(spawn([*command, policy], stderr=subprocess.DEVNULL).kill)


@pytest.mark.parametrize(
    ("rule", "has_real_call", "unverified"),
    [
        ("review", False, ["service"]),
        ("review", True, []),
        ("configmaps", False, ["http", "service"]),
        ("configmaps", True, []),
    ],
)
def test_a_policy_that_needs_a_review_passes(cluster, webhook, rule, has_real_call, unverified):
    if has_real_call:
        webhook.guard_an_object()
    run_opa(webhook, f"/v0/data/hook/{rule}")
    cluster.product().run(**webhook.check).expect("ready", unverified=unverified)
    webhook.api.create(webhook.guarded_object())


@pytest.mark.parametrize("path", ["/v0/data/hook/typo", "/validate"])
def test_a_wrong_path_is_caught(cluster, webhook, path):
    webhook.guard_an_object()
    run_opa(webhook, path)
    cluster.product().start(**webhook.check).wait_for("BadResponse").kill()
    cluster.product().run(**webhook.check, timeout=0).expect("pending", "BadResponse", "404", path)
    assert "failed calling webhook" in webhook.call()


def test_a_real_call_overrules_a_404_only_at_its_own_path_and_where_backends_agree(cluster, webhook):
    webhook.guard_an_object()

    def only_updates(request):
        return webhook.backends[0].server.answer(request) if b'"UPDATE"' in request.body else response(404)

    webhook.install(replicas=2, behaviour=only_updates)
    product = cluster.product()
    product.run(**webhook.check, timeout=0).expect("ready")
    product.run(**webhook.check, timeout=0, end_to_end=False).expect("pending", "BadResponse", "404")

    webhook.backends[0].server.change("allow")
    product.run(**webhook.check, timeout=0).expect("pending", "BadResponse", webhook.backends[1].name)

    webhook.backends[0].server.change(only_updates)
    webhook.register(kind="Mutating", path="/mutate", failure_policy="Ignore")
    product.run(**webhook.check, timeout=0).expect("pending", "BadResponse", "/mutate")
