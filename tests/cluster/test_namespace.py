"""The `namespace` check."""

from testbed import unique
from testbed.objects import config_map


def test_an_active_namespace_is_ready(product):
    result = product.run(check="namespace", name="default").expect("ready")
    assert (result.check["check"], result.check["target"]) == ("namespace", "default")
    assert result["warnings"] == []


def test_a_missing_namespace_is_pending(product):
    result = product.run(check="namespace", name="defaul", timeout=0).expect("pending", "NotFound", "defaul")
    assert result.check["hint"]


def test_a_namespace_that_comes_late_ends_the_wait(cluster, product):
    name = unique("late")
    run = product.start(check="namespace", name=name).wait_for("NotFound")
    cluster.namespace(name)
    run.result(within=10).expect("ready")


def test_a_terminating_namespace_names_what_holds_it_and_may_come_back(cluster, api, product):
    api.create(config_map("held", finalizers=["example.com/hold"]))
    api.delete("Namespace", api.namespace)
    api.wait("Namespace", api.namespace, lambda found: "example.com/hold" in str(found["status"]))
    check = {"check": "namespace", "name": api.namespace}
    product.run(**check, timeout=0).expect("pending", "Terminating", "example.com/hold", "configmaps")

    run = product.start(**check).wait_for("Terminating")
    api.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    run.wait_for("NotFound")
    cluster.namespace(api.namespace)
    run.result(within=10).expect("ready")
