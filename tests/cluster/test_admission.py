"""The `admission` check, against the real API server's dry runs."""

import json

import pytest

from testbed import Cluster, Webhook, rule
from testbed.objects import config_map, crd
from testbed.processes import eventually, scratch
from testbed.workloads import pod, workload

CONFIG = config_map("settings") | {"data": {"a": "b"}}


def admit(product, definition, timeout=30, **options):
    return product.run(check="admission", definition=definition, timeout=timeout, **options)


def test_an_accepted_dry_run_changes_nothing(product, api):
    existing = api.create(CONFIG)
    generated = CONFIG | {"metadata": {"generateName": "one-"}}
    objects = [existing | {"data": {"a": "changed"}}, workload("Deployment"), generated]
    admit(product, objects).expect("ready", "Accepted", "3 objects")
    assert [each["data"] for each in api.items("ConfigMap") if "a" in each["data"]] == [{"a": "b"}]
    assert api.items("Deployment") == []


def test_a_file_and_yaml_text_are_read_like_objects(product):
    text = f"---\n{json.dumps(CONFIG)}\n---\n# nothing\n---\n{json.dumps(workload('Deployment'))}\n"
    admit(product, text).expect("ready", "Accepted", "2 objects")
    product.run(check="admission", src=scratch("manifest", text)).expect("ready", "Accepted", "2 objects")


def test_a_webhook_that_does_not_listen_yet_is_waited_for(product, webhook):
    webhook.install(listen=False)
    assert "connection refused" in webhook.call()
    run = product.start(check="admission", definition=webhook.guarded_object()).wait_for("WebhookUnavailable")
    webhook.backends[0].server.start()
    run.result().expect("ready", "Accepted")


def test_a_silent_webhook_is_not_blamed_on_the_api_server(product, webhook):
    webhook.install()
    assert webhook.call() == "allowed"
    webhook.backends[0].server.change("stall")
    admit(product, webhook.guarded_object(), timeout=4).expect("pending", "WebhookUnavailable")


def test_a_denial_ends_the_run(product, webhook):
    webhook.install(behaviour="deny")
    assert "denied the request" in webhook.call()
    admit(product, webhook.guarded_object(), timeout=600).expect("failed", "Denied", "hook.example.com")


def test_a_denial_by_pod_security_is_not_a_lack_of_rights(product, api, namespace):
    api.patch(
        "Namespace", namespace, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    admit(product, pod("web"), timeout=600).expect("failed", "Denied", "PodSecurity")


@pytest.mark.parametrize(
    ("spec", "evidence"),
    [
        ({"replicas": -1}, "spec.replicas"),
        ({"replicas": "two"}, "spec.replicas"),
        ({"replicaz": 1}, "replicaz"),
    ],
)
def test_an_invalid_object_fails_and_names_the_field(product, spec, evidence):
    admit(product, workload("Deployment", **spec), timeout=600).expect("failed", "Invalid", "web", evidence)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_changed_selector_must_be_recreated(product, api, kind):
    api.create(workload(kind, replicas=0))
    changed = workload(kind, "other") | {"metadata": {"name": "web"}}
    result = admit(product, changed, timeout=600).expect("failed", "ImmutableField")
    assert f"delete the {kind} and recreate it" in result.check["hint"]


def test_a_field_that_the_users_apply_would_remove_is_no_false_alarm(product, api):
    api.create(workload("Deployment", replicas=0))
    admit(product, workload("Deployment", strategy={"type": "Recreate"})).expect("ready", "Accepted")
    assert api.get("Deployment", "web")["spec"]["strategy"]["type"] == "RollingUpdate"


def test_a_namespace_and_a_kind_that_come_late_are_waited_for(product, cluster, namespace):
    late = f"{namespace}-late"
    widget = {
        "apiVersion": "late.example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "w", "namespace": late},
    }
    run = product.start(check="admission", definition=widget).wait_for("KindNotServed")
    cluster.api.create(crd("late.example.com", status=True))
    run.wait_for(f"the namespace {late} does not exist")
    cluster.namespace(late)
    run.result().expect("ready", "Accepted")


def test_objects_that_need_their_own_namespace_say_so(product):
    own = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "never"}}
    inside = CONFIG | {"metadata": {"name": "a", "namespace": "never"}}
    assert "creates nothing" in admit(product, [own, inside], timeout=0).expect("pending", "NotFound")["hint"]


def test_a_lack_of_rights_is_no_verdict_on_the_object(cluster, namespace):
    reader = cluster.user("dry-runner", [rule("get", "configmaps")])
    product = cluster.product(cluster.write_kubeconfig(user=reader, namespace=namespace))
    admit(product, CONFIG, timeout=0).expect("unknown", "Forbidden", "dry-runner", "patch", "configmaps")


@pytest.mark.parametrize(
    "fields", [{"stringData": {"k": 987654321}}, {"data": {"k": "987654321 is no base64"}}]
)
def test_an_invalid_secret_is_not_quoted(product, fields):
    result = admit(product, {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}} | fields)
    assert "987654321" not in json.dumps(result.expect("failed", "Invalid"))


def test_what_only_server_side_apply_refuses_is_accepted(product, api):
    deployment = workload("Deployment")
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": v} for v in "12"]
    admit(product, deployment).expect("ready", "Accepted")
    assert api.items("Deployment") == []
    api.create(deployment)


def test_a_failing_webhook_does_not_turn_a_clash_into_an_invalid_object(product, api, webhook):
    api.create(workload("Deployment", replicas=0))
    webhook.create_service()
    configuration = webhook.register()
    rules = [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["*"]}]
    patch = {"webhooks": [configuration["webhooks"][0] | {"rules": rules, "objectSelector": {}}]}
    api.patch(configuration["kind"], webhook.configuration, patch)
    eventually(lambda: not admit(product, workload("Deployment"), timeout=0)["converged"], "the webhook")
    changed = workload("Deployment", strategy={"type": "Recreate"})
    admit(product, changed, timeout=0).expect("pending", "WebhookUnavailable")


def test_an_object_that_waits_for_a_crd_beside_it_is_told_so(product):
    definition = crd("beside.example.com")
    widget = {"apiVersion": "beside.example.com/v1", "kind": "Widget", "metadata": {"name": "one"}}
    for objects, is_told in (
        ([definition, widget], True),
        ([definition, widget | {"kind": "Gadget"}], False),
    ):
        result = product.run(check="admission", definition=objects, timeout=0).expect(
            "pending", "KindNotServed"
        )
        assert ("among these objects" in result["hint"]) == is_told


def test_a_value_of_the_wrong_type_is_not_quoted_for_any_kind(product):
    wrong = pod("web")
    wrong["spec"]["containers"][0]["env"] = [{"name": "PIN", "value": 987654321}]
    assert "987654321" not in json.dumps(admit(product, wrong).expect("failed", "Invalid", "PIN"))


def test_the_last_real_answer_outlasts_a_silence(product, webhook):
    server = webhook.install(listen=False).backends[0].server
    assert "connection refused" in webhook.call()
    run = product.start(check="admission", definition=webhook.guarded_object(), timeout=5)
    run.wait_for("connection refused")
    server.change("stall")
    server.start()
    run.result().expect("pending", "WebhookUnavailable", "connection refused")


def test_a_policy_that_lacks_its_parameters_is_waited_for(product, api, cluster, namespace):
    if cluster.minor_version < 30:
        pytest.xfail("ValidatingAdmissionPolicy is served from Kubernetes 1.30")
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": namespace}}
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}]
    here = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    policy = {
        "paramKind": {"apiVersion": "limits.example.com/v1", "kind": "Limit"},
        "matchConstraints": {"resourceRules": rules, "namespaceSelector": here},
        "validations": [{"expression": "true"}],
    }
    api.create(common | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    api.create(common | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    eventually(lambda: not admit(product, CONFIG, timeout=0)["converged"], "the policy")
    admit(product, CONFIG, timeout=0).expect("pending", "PolicyNotReady", "failed to configure policy")


def test_a_pod_that_waits_for_its_service_account_is_not_blamed_on_a_webhook():
    cluster = Cluster()
    cluster.api_server.command = [
        str(flag).replace("ServiceAccount,", "") for flag in cluster.api_server.command
    ]
    with cluster:
        Webhook(cluster, cluster.namespace()).register(url="https://127.0.0.1:1/unrelated")
        run = cluster.product().start(check="admission", definition=pod("web"), namespace="default")
        run.wait_for("error looking up service account")
        cluster.api.create(config_map("default") | {"kind": "ServiceAccount"})
        assert "WebhookUnavailable" not in json.dumps(run.result().expect("ready", "Accepted"))
