"""Lists of names, kinds, conditions and values; quorums; and a pasted k8s_info task."""

import json
import re

import pytest

from testbed import Api, rule, unique
from testbed.objects import config_map, crd
from testbed.workloads import pod, pods_with, workload

WIDGETS = {"check": "resource", "kind": "widgets.example.com"}
UP = {"type": "Ready", "status": "True"}
DOWN = {"type": "Ready", "status": "False", "reason": "NoDisk"}
STALLED = {"type": "Stalled", "status": "True"}


def widgets(api: Api, **conditions: object) -> None:
    api.apply(crd("example.com"))
    for name, condition in conditions.items():
        status = {"conditions": [condition], "size": 0}
        api.apply(
            {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "status": status}
        )


def test_every_name_must_exist(api, product):
    widgets(api, a=UP, b=DOWN, other=STALLED)
    check = WIDGETS | {"name": ["a", "b", "c", "d", "a"]}
    result = product.run(**check, timeout=0).expect("pending", "NotFound", "c, d do not exist", "Widget b")
    assert (result["missing"], result["matched"]) == (["c", "d"], 2)
    run = product.start(**check).wait_for("NotFound")
    widgets(api, c=UP, d=UP)
    run.wait_for("NoDisk")
    widgets(api, b=UP)
    run.result().expect("ready", None, "all 4 matches")
    product.run(**WIDGETS, name=["other", "e"], timeout=600).expect("failed", "Stalled", "e does not exist")
    product.run(**WIDGETS, name="['e', 'a']", state="absent", timeout=0).expect("pending", "StillPresent")
    product.run(**WIDGETS, name=["e", "f"], state="absent", timeout=0).expect("ready", "Absent")


def test_the_matches_of_all_kinds_count_together(cluster, api, product):
    api.create(workload("Deployment"))
    api.create(workload("StatefulSet", "db"))
    pods = pods_with(api, count=2)
    check = {"check": "resource", "kind": "deploy,sts,ds"}
    product.run(**check, timeout=0).expect("pending", None, "0 of 2 are ready")
    for each in pods:
        cluster.kubelet.set_state(each)
    product.run(**check, name=["web", "db"]).expect("ready", None, "Deployment,StatefulSet,DaemonSet")
    twice = {"check": "resource", "kind": ["deploy", "Deployment", "sts"], "timeout": 0}
    product.run(**twice, min_count=3).expect("pending", "NoMatches", "only 2 of the 3")
    product.run(check="resource", kind="deploy,stss", timeout=0).expect("pending", "KindNotServed", "stss")
    product.run(check="resource", kind="stss,sts", state="absent", timeout=0).expect(
        "pending", "StillPresent"
    )


def test_a_quorum_passes_whatever_the_others_are(api, product):
    widgets(api, a=UP, b=DOWN, c=STALLED)
    product.run(**WIDGETS, min_ready=3, timeout=0).expect("pending", None, "1 of the 3 wanted")
    product.run(**WIDGETS, name=["a", "b", "c"], min_ready=3, timeout=600).expect("failed", "Stalled")
    run = product.start(**WIDGETS, name=["a", "b", "c"], min_ready=2).wait_for("Stalled")
    widgets(api, b=UP)
    assert run.result().expect("ready", None, "2 of 3", "Widget c (Stalled)")["warnings"] == []
    product.run(**WIDGETS, min_ready=2, min_count=4, timeout=0).expect("pending", "NoMatches", "3 of the 4")
    result = product.run(**WIDGETS, name=["a", "b", "e"], min_ready=2, timeout=0)
    result.expect("ready", warns=["e does not exist"])
    product.run(**WIDGETS, name=["a", "e", "f"], min_ready=2, timeout=0).expect("pending", "NotFound")


def test_a_pod_that_was_shut_down_holds_a_selection_until_it_is_replaced(cluster, api, product):
    pods = {"check": "resource", "kind": "pods"}
    cluster.kubelet.set_state(api.create(pod("bare", app="other")), "Succeeded")
    for options in ({}, {"condition": "Ready"}, {"name": "bare"}, {"min_ready": 1}):
        product.run(**pods, **options, timeout=0).expect("pending", None, "shut down")
    api.delete("Pod", "bare")

    api.create(workload("Deployment"))
    [old] = pods_with(api)
    cluster.kubelet.set_state(old, "Succeeded")
    [new] = [each for each in pods_with(api, count=2) if each["metadata"]["name"] != old["metadata"]["name"]]
    product.run(**pods, timeout=0).expect("pending", None, new["metadata"]["name"])
    cluster.kubelet.set_state(new)
    product.run(**pods).expect("ready", warns=["left out"])


def test_an_evicted_pod_counts_if_it_is_named_or_said_to_be_a_failure(cluster, api, product):
    api.create(workload("Deployment"))
    [evicted] = pods_with(api)
    cluster.kubelet.set_state(evicted, "Evicted")
    names = [each["metadata"]["name"] for each in pods_with(api, count=2)]
    pods = {"check": "resource", "kind": "pods"}
    product.run(**pods, name=names).expect("failed", "Evicted")
    product.run(**pods, fail_expression="status.phase == 'Failed'").expect("failed", None, "fail_expression")


def test_every_condition_must_hold_and_any_value_will_do(api, product):
    widgets(api, a=UP)
    check = WIDGETS | {"name": "a", "timeout": 0}
    product.run(**check, condition=["Ready", {"type": "Synced"}]).expect("pending", None, "no Synced")
    api.patch("Widget", "a", {"status": {"conditions": [UP, {"type": "Synced", "status": "False"}]}})
    product.run(**check, condition=["Ready", "Synced=False"]).expect("ready")
    product.run(**check, jsonpath=".status.size", value=[1, 0]).expect("ready")
    product.run(**check, jsonpath=".status.size", value=[1, 2]).expect("pending", None, 'not "1" or "2"')
    for path in (".status.size", ".status.conditions[1].status"):
        product.run(**check, jsonpath=path).expect("pending", "ConditionNotMet")
    product.run(**check, jsonpath=".metadata.generation").expect("ready")


def test_the_command_line_takes_lists(api, product):
    def status(line):
        return product.cli("resource", *line.split(), "--timeout", "0").returncode

    widgets(api, a=UP, b=UP, c=DOWN)
    assert status("widget a b") == status("widget/a widget/b") == status("widget,cm a b") == 0
    assert status("widget a b c") == status("widget a --for condition=Ready --for condition=Up") == 1
    assert status("widget a b c --min-ready 2") == 0
    assert status("widget a --jsonpath .status.size --value 0 --value 1") == 0
    assert status("widget c --expression status.size==0 --fail-expression status.size<0") == 0
    assert status("widget/a cm/b") == status("widget a b --min-ready 3") == 2


def test_named_objects_need_only_the_right_to_get_them(cluster, api):
    api.create(config_map("a"))
    rights = [rule("get", "configmaps") | {"resourceNames": ["a", "b"]}]
    user = cluster.user(unique("least"), rights, api.namespace)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=api.namespace))
    run = product.start(check="resource", kind="cm", name=["a", "b"], expression="has(metadata.uid)")
    run.wait_for("NotFound")
    api.create(config_map("b"))
    assert run.result().expect("ready")["warnings"] == []


def test_a_list_of_kinds_needs_only_list_and_watch_on_each(cluster, api):
    api.create(config_map("a"))
    user = cluster.user(unique("least"), [rule("list watch", "configmaps secrets")], api.namespace)
    product = cluster.product(cluster.write_kubeconfig(user, namespace=api.namespace))
    run = product.start(check="resource", kind="cm,secret", min_ready=1)
    run.result().expect("ready")
    assert "403" not in re.findall(r": (\d{3}) ", run.trace)


def test_a_k8s_info_task_can_be_pasted(cluster, api, product):
    label = unique("app")
    elsewhere = api.within(cluster.namespace())
    created = elsewhere.create(pod("a", label))
    task = {
        "api": "v1",
        "kind": "Pod",
        "label_selectors": [f"app = {label}"],
        "field_selectors": [],
        "wait_sleep": 10,
        "wait_timeout": 600,
        "wait_condition": {"type": "Ready", "status": True, "reason": None},
        "hidden_fields": ["spec.containers[0].image", "metadata.labels[app]"],
    }
    assert len(product.run(**task, wait=False).expect("pending")["resources"]) == 1
    run = product.start(**task, wait="yes").wait_for("ConditionNotMet")
    cluster.kubelet.set_state(created)
    result = run.result().expect("ready")
    [found] = result["resources"]
    assert (result["api_found"], found["metadata"]["labels"]) == (True, {})
    assert "image" not in found["spec"]["containers"][0]
    assert set(product.run(**task, metadata_only=True)["resources"][0]) == {"apiVersion", "kind", "metadata"}
    product.run(**task, check="resource", wait=False).expect("pending", "NoMatches")
    result = product.run(kind="Gadget", wait=False).expect("pending", "KindNotServed")
    assert (result["api_found"], result["resources"]) == (False, []), json.dumps(result)


def test_an_entry_of_checks_can_look_once(api, product):
    never = {"check": "resource", "kind": "cm", "name": "never", "wait": False}
    assert product.run(checks=[never, {"check": "api"}], timeout=600)["rc"] == 1
    assert product.run(checks=[never | {"required": False}, {"check": "api"}], timeout=600)["rc"] == 0


@pytest.mark.parametrize(
    "task",
    [{"kind": "cm/only"}, {"name": "cm/only"}, {"checks": [{"kind": "cm", "label_selectors": ["only"]}]}],
)
def test_a_short_form_that_is_not_k8s_infos_stays_in_its_namespace(cluster, api, product, task):
    only = config_map("only", labels={"only": "yes"})
    cluster.api.within(cluster.namespace()).create(only)
    product.run(**task, timeout=0).expect("pending")
    api.create(only)
    assert "resources" not in product.run(**task).expect("ready").check["details"]
