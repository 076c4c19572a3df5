"""`expression`, `fail_expression` and `health_rules`."""

import base64
import json

import pytest
import yaml

from testbed import Api, Product, Result
from testbed.certmanager import CertManager
from testbed.objects import config_map, crd
from testbed.workloads import pods_with, workload

WIDGET = {"check": "resource", "kind": "widgets.example.com", "name": "w"}
OBJECT = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"nodes": 2}}
READY = "status.conditions.filter(e, e.type == 'Ready')"
# The shape of most rules in Flux's cheat sheet.
FLUX_RULE = {
    "apiVersion": "example.com/v1beta1",
    "kind": "Widget",
    "failed": f"{READY}.all(e, e.status == 'False')",
    "current": f"{READY}.all(e, e.status == 'True')",
}


@pytest.fixture
def widget(api: Api):
    api.create(crd("example.com", status=True))
    api.create(OBJECT)
    return lambda **status: api.set_status("Widget", "w", status)


def judge(status, rules, *more) -> Result:
    saved = OBJECT | {"metadata": {"name": "w", "generation": 2}, "status": status}
    flags = [word for each in (rules, *more) for word in ("--health-rules", str(each))]
    return Result(
        json.loads(Product().cli("judge", "-", "-o", "json", *flags, stdin=json.dumps(saved)).stdout)
    )


def test_an_expression_is_waited_for_and_says_what_it_read(widget, product):
    check = WIDGET | {"expression": "status.up >= spec.nodes"}
    product.run(**check, timeout=0).expect("pending", "ConditionNotMet", "status.up is not set")
    widget(up=1)
    product.run(**check, timeout=0).expect("pending", "ConditionNotMet", "status.up is 1, spec.nodes is 2")
    run = product.start(**check).wait_for("ConditionNotMet")
    widget(up=2)
    assert run.result().expect("ready", "ConditionMet")["warnings"] == []
    product.run(**check, condition="Ready", timeout=0).expect("pending", None, "no Ready condition")
    widget(observedGeneration=0)
    product.run(**check, timeout=0).expect("pending", "StaleStatus")


def test_a_fail_expression_ends_the_wait_and_replaces_nothing(widget, product):
    check = WIDGET | {"fail_expression": "status.errors > 2"}
    widget(conditions=[{"type": "Ready", "status": "True"}])
    product.run(**check, timeout=0).expect("pending", "ConditionNotMet", "status.errors is not set")
    widget(errors=0)
    product.run(**check, timeout=0).expect("ready")
    widget(conditions=[{"type": "Ready", "status": "False", "reason": "Starting"}])
    run = product.start(**check, timeout=600).wait_for("Starting")
    widget(errors=3)
    run.result().expect("failed", "FailConditionMet", "status.errors is 3")
    product.run(**check, expression="true", timeout=600).expect("failed", "FailConditionMet")


def test_what_is_no_clear_yes_does_not_pass_quietly(widget, product):
    widget(up=1, conditions=[])
    for expression in ("status.up", "status.up / 0 == 1", "status.up > 'a'"):
        product.run(**WIDGET, expression=expression, timeout=0).expect("pending", "ExpressionError")
    result = product.run(**WIDGET, expression=FLUX_RULE["current"], timeout=0)
    result.expect("pending", "ConditionNotMet", "only because a list is empty")
    product.run(**WIDGET, expression="!status.conditions.exists(c, c.status == 'False')").expect("ready")


def test_a_syntax_error_is_refused_before_any_request(product):
    run = product.start(**WIDGET, expression="status.up >= ")
    result = run.result()
    assert (result["rc"], result["checks"]) == (2, [])
    assert "`expression` is not valid: line 1, column 14" in result["msg"]
    assert "GET" not in run.trace


def test_nothing_of_a_secret_is_shown(api, product):
    api.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "hunter2"}}
    )
    encoded = base64.b64encode(b"hunter2").decode()
    for expression in (
        f"data.k != '{encoded}'",
        "data.k + 1 == 2",
        "data[string(base64.decode(data.k))] == ''",
    ):
        run = product.start(check="resource", kind="secret", name="s", expression=expression, timeout=0)
        output = json.dumps(run.result().expect("pending", None, "data.k")) + run.trace
        assert "hunter2" not in output
        assert encoded not in output


def test_costly_expressions_do_not_outlast_the_deadline(api, product):
    for index in range(200):
        api.create(config_map(f"c{index}") | {"data": {"n": "x" * 200}})
    check = {"check": "resource", "kind": "cm", "field_selectors": ["metadata.name!=kube-root-ca.crt"]}
    square = "[data.n.split('')].all(l, l.all(a, l.all(b, {})))"
    result = product.run(**check, name="c0", expression=square.format("l.all(c, true)"), timeout=600)
    result.expect("failed", "ExpressionError", "too costly")
    # Each is within its budget, and all of them would take half a minute.
    result = product.run(**check, expression=square.format("a + b + a + b != ''"), timeout=8)
    result.expect("failed", "ExpressionError", "too costly for so many objects")
    assert "more time" not in json.dumps(result)


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"a": True, "b": True, "c": True}, ("pending", "ConditionNotMet", "inProgress")),
        ({"a": False, "b": True, "c": True}, ("failed", "FailConditionMet", "status.b is true")),
        ({"a": False, "b": False, "c": True}, ("ready", "Ready")),
        ({"a": False, "b": False, "c": False}, ("pending", "ConditionNotMet", "status.c is false")),
        ({"a": False, "c": True}, ("pending", "ConditionNotMet", "status.b is not set")),
        ({"a": False, "b": True, "observedGeneration": 1}, ("pending", "StaleStatus")),
        ({"a": False, "b": False, "c": True, "observedGeneration": 3}, ("pending", "StaleStatus")),
        ({"a": False, "b": False, "c": True, "observedGeneration": "1"}, ("ready", "Ready")),
    ],
)
def test_a_rule_is_evaluated_in_the_order_of_flux(status, expected):
    rule = {
        "apiVersion": "example.com/v1",
        "inProgress": "status.a",
        "failed": "status.b",
        "current": "status.c",
    }
    judge(status, json.dumps([rule])).expect(*expected)


def test_rules_come_from_text_files_and_kustomizations(tmp_path):
    source = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "a"}}
    path = tmp_path / "apps.yaml"
    path.write_text(
        yaml.dump_all([source, source | {"kind": "Kustomization", "spec": {"healthCheckExprs": [FLUX_RULE]}}])
    )
    broken = {"conditions": [{"type": "Ready", "status": "False", "reason": "NoDisk"}]}
    for rules in (path, yaml.dump([FLUX_RULE]), yaml.dump({"healthCheckExprs": [FLUX_RULE]}), FLUX_RULE):
        judge(broken, rules).expect("failed", "FailConditionMet", "Ready is False (NoDisk)")
    judge(broken, "{apiVersion: example.com/v1, current: 'true'}", path).expect("failed")
    judge({"conditions": []}, path).expect("pending", None, "only because a list is empty")
    for rules, words in [
        (tmp_path / "none.yaml", "none.yaml"),
        (source, "holds no rule"),
        (FLUX_RULE | {"current": "a b"}, "`current` for Widget is not valid: line 1, column 3"),
        (FLUX_RULE | {"inprogress": "a"}, "did you mean `inProgress`"),
        ([FLUX_RULE, FLUX_RULE | {"current": "true"}], "two rules for Widget"),
    ]:
        result = judge({}, rules)
        assert (result["rc"], words in result["msg"]) == (2, True), result


def test_rules_replace_the_built_in_one_in_every_check(cluster, api, product, widget):
    def rule(api_version, kind, current):
        return {"health_rules": [{"apiVersion": api_version, "kind": kind, "current": current}], "timeout": 0}

    widget(up=1, conditions=[{"type": "Ready", "status": "False"}])
    for check in (WIDGET, {"check": "manifest", "definition": OBJECT}):
        product.run(**check, **rule("example.com/v1", "Widget", "status.up == 1")).expect("ready")
        product.run(**check, **rule("example.com/v1", "Widget", "status.up == 2")).expect(
            "pending", None, "up is 1"
        )

    labelled = rule("v1", "Namespace", "has(metadata.labels.team)")
    product.run(check="namespace", name=api.namespace, **labelled).expect("pending", None, "labels.team")
    doctor = product.cli("doctor", "-o", "json", "--health-rules", yaml.dump(labelled["health_rules"]))
    [area] = [each for each in json.loads(doctor.stdout)["checks"] if each["target"] == "namespaces"]
    assert "labels.team is not set" in area["message"]

    api.create(workload("Deployment"))
    cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    web = {"check": "resource", "kind": "deploy", "name": "web"}
    product.run(**web, **rule("apps/v1", "Deployment", "spec.replicas == 1") | {"timeout": 30}).expect(
        "ready"
    )
    product.run(**web, **rule("apps/v1", "Deployment", "spec.replicas == 2")).expect(
        "pending", "ImagePullBackOff"
    )


def test_a_rule_for_certificates_holds_in_their_own_check(api, product):
    manager = CertManager(api).install()
    manager.certificate("shop", "shop.example.com")
    manager.issue("shop")
    check = {"check": "certificate", "name": "shop", "timeout": 0}
    rule = {"apiVersion": "cert-manager.io/v1", "kind": "Certificate"}
    product.run(**check, health_rules=[rule | {"current": FLUX_RULE["current"]}]).expect("ready")
    result = product.run(**check, health_rules=[rule | {"current": "has(status.audited)"}])
    result.expect("pending", "CertificateIssuing", "status.audited is not set")
