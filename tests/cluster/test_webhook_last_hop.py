"""Settling, and the API server's own call, where it routes to endpoints itself. See also tests/node."""

import itertools
import json
import time

import pytest

from testbed import Webhook, WebhookServer, rule, unique
from testbed.objects import crd
from testbed.processes import eventually
from testbed.tcp import response
from testbed.workloads import workload

pytestmark = pytest.mark.side_by_side(at_once=12)


def sampled(cluster, **backend):
    hook = Webhook(cluster, cluster.namespace())
    hook.guard_an_object()
    return hook.install(**backend)


def run(hook, timeout=60, **options):
    return hook.cluster.product().run(**hook.check, timeout=timeout, **options)


def updates(server: WebhookServer):
    reviews = [json.loads(request.body)["request"] for request in server.requests if request.body]
    return [review for review in reviews if review["operation"] == "UPDATE"]


def amend(hook, **fields):
    configuration = hook.api.get("ValidatingWebhookConfiguration", hook.configuration)
    hook.api.patch(
        configuration["kind"], hook.configuration, {"webhooks": [configuration["webhooks"][0] | fields]}
    )


def updating(group, *resources):
    return [{"apiGroups": [group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": resources}]


def test_a_change_is_waited_out_and_a_quiet_service_is_not(cluster, webhook):
    webhook.install(state="NotReady")
    waiting = cluster.product().start(**webhook.check).wait_for("BackendNotReady")
    before_the_change = time.monotonic()
    webhook.set_state(webhook.backends[0], "Ready")
    waiting.result().expect("ready", unverified=["service"])
    assert time.monotonic() - before_the_change > 1.6
    assert "EndpointsSettling" not in [change["reason"] for change in run(webhook).check["timeline"]]


def test_a_single_look_lets_the_endpoints_settle(webhook):
    webhook.install(state="NotReady")
    before_the_change = time.monotonic()
    webhook.set_state(webhook.backends[0], "Ready")
    assert len(run(webhook, timeout=0).expect("ready", unverified=["service"])["warnings"]) == 1
    assert time.monotonic() - before_the_change > 1.6


@pytest.mark.parametrize("timeout", [0, 6])
def test_endpoints_that_never_settle_never_pass(cluster, webhook, timeout):
    webhook.install(replicas=2)
    states = itertools.cycle(["NotReady", "Ready"])
    waiting = cluster.product().start(**webhook.check, min_count=1, timeout=timeout)
    while waiting.running:
        cluster.kubelet.set_state(webhook.backends[1].pod, next(states))
        time.sleep(0.4)
    waiting.result().expect("pending")


def test_a_label_that_keeps_changing_is_no_change_of_routing(cluster, webhook):
    webhook.install()
    waiting = cluster.product().start(**webhook.check, timeout=30)
    while waiting.running:
        webhook.api.patch("Service", webhook.service, {"metadata": {"labels": {"touched": unique("now")}}})
        time.sleep(1)
    waiting.result().expect("ready", unverified=["service"])


@pytest.mark.parametrize("behaviour", ["allow", "deny"])
def test_the_real_call_is_a_dry_run_that_changes_nothing(cluster, behaviour):
    hook = sampled(cluster, behaviour=behaviour)
    run(hook).expect("ready", None, "configmaps")
    review = updates(hook.backends[0].server)[0]
    assert review["dryRun"]
    assert review["object"]["metadata"]["uid"] == review["oldObject"]["metadata"]["uid"]


@pytest.mark.parametrize("case", ["off", "no right", "other labels", "ignored", "secrets", "status"])
def test_without_a_real_call_the_service_is_said_to_be_unverified(cluster, case):
    hook, kubeconfig = sampled(cluster), None
    hook.api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "labels": hook.labels}})
    match case:
        case "no right":
            rights = [rule("get list watch create", "*")]
            kubeconfig = cluster.write_kubeconfig(cluster.user(unique("gate"), rights))
        case "other labels":
            amend(hook, objectSelector={"matchLabels": {"app": "other"}})
        case "ignored":
            amend(hook, failurePolicy="Ignore")
        case "secrets" | "status":
            amend(hook, rules=updating("", "secrets" if case == "secrets" else "configmaps/status"))
    result = cluster.product(kubeconfig).run(**hook.check, end_to_end=case != "off")
    result.expect("ready", None, "Service went unverified", unverified=["service"])
    assert len(result["warnings"]) == 1
    assert updates(hook.backends[0].server) == []


@pytest.mark.parametrize("case", ["wildcard", "custom", "namespace label"])
def test_an_object_is_found_by_the_webhooks_rules_and_selectors(cluster, case):
    hook, kind = sampled(cluster), "ConfigMap"
    if case == "wildcard":
        amend(hook, rules=updating("*", "*"))
    elif case == "custom":
        group, kind = f"{hook.namespace}.example.com", "Widget"
        hook.api.create(crd(group))
        hook.api.create(
            {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "w", "labels": hook.labels}}
        )
        amend(hook, rules=updating(group, "*/*"))
    else:
        hook.api.patch("Namespace", hook.namespace, {"metadata": {"labels": {"guard": hook.namespace}}})
        amend(hook, namespaceSelector={"matchLabels": {"guard": hook.namespace}})
    run(hook).expect("ready", None, "the API server called it")
    assert updates(hook.backends[0].server)[0]["kind"]["kind"] == kind


def test_a_server_that_fails_only_real_reviews_is_not_ready(cluster):
    hook = sampled(cluster, behaviour=lambda _: response(500))
    waiting = cluster.product().start(**hook.check).wait_for("WebhookUnavailable")
    hook.backends[0].server.change("allow")
    waiting.result().expect("ready")


def test_the_failure_of_another_webhook_of_the_same_name_is_not_this_ones(cluster):
    hook = sampled(cluster)
    amended = hook.register("Mutating", url="https://127.0.0.1:1/validate")
    assert amended["webhooks"][0]["name"] == "hook.example.com"
    run(hook).expect("ready", None, "another webhook", unverified=["service"])


def test_a_real_call_does_not_excuse_another_backend(cluster):
    hook = sampled(cluster)
    broken = hook.add_backend(listen=False)
    run(hook, timeout=5).expect("pending", "ConnectionRefused", broken.name)


def test_an_external_name_cannot_be_called_with_aggregator_routing(cluster):
    hook = sampled(cluster)
    server = hook.backends[0].server
    hook.api.delete("Service", hook.service)
    hook.create_service(server.port, type="ExternalName", externalName=server.address, selector=None)
    hook.register(port=server.port)
    eventually(lambda: "unsupported service type" in hook.call(), "the API server to see the new Service")
    run(hook, timeout=0).expect("pending", "WebhookUnavailable", "unsupported service type")


def test_a_terminating_pod_that_still_gets_calls_must_work(webhook):
    webhook.install(replicas=2)
    leaving = webhook.backends[0]
    webhook.create_service(publishNotReadyAddresses=True)
    webhook.api.delete("Pod", leaving.name, grace=600)
    run(webhook).expect("ready", None, "1 backend", unverified=["service"])
    leaving.server.stop()
    run(webhook, timeout=0).expect("pending", "ConnectionRefused", leaving.name, "terminating")


def test_answers_that_take_seconds_are_no_timeout(webhook):
    webhook.install(behaviour=lambda _: time.sleep(3.3) or response(200))
    result = run(webhook, stable_for=1).expect("ready", unverified=["service"])
    assert "BackendTimeout" not in [change["reason"] for change in result.check["timeline"]]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_webhook_that_blocks_its_own_pods_is_told_so(webhook, kind):
    webhook.install(replicas=0)
    amend(webhook, rules=[updating("", "pods", "configmaps")[0] | {"operations": ["CREATE"]}])
    assert "failed calling webhook" in webhook.call()
    webhook.api.create(workload(kind, "hook", webhook.labels, webhook.pod_spec()))
    eventually(lambda: "blocks its own pods" in run(webhook, timeout=0)["msg"], "the cause")
    assert (
        "namespaceSelector"
        in run(webhook, timeout=0).expect("pending", "NoEndpoints", f"{kind} hook")["hint"]
    )


def test_a_workload_that_is_missing_or_scaled_to_zero_is_named(webhook):
    webhook.install(replicas=0)
    run(webhook, timeout=0).expect("pending", "NoEndpoints", "no Deployment")
    webhook.api.create(workload("Deployment", "hook", webhook.labels, webhook.pod_spec(), replicas=0))
    run(webhook, timeout=0).expect("pending", "NoEndpoints", "Deployment hook is scaled to 0")
