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


def test_a_terminating_namespace_names_what_holds_it_and_goes_or_comes_back(cluster, api, product):
    check = {"check": "namespace", "name": api.namespace}
    api.create(config_map("held", finalizers=["example.com/hold"]))
    gone = product.start(**check, state="absent").wait_for(
        "StillPresent: it exists, and is not being deleted"
    )
    api.delete("Namespace", api.namespace)
    api.wait("Namespace", api.namespace, lambda found: "example.com/hold" in str(found["status"]))
    product.run(**check, timeout=0).expect("pending", "Terminating", "example.com/hold", "configmaps")
    product.run(**check, state="absent", timeout=0).expect("pending", "StillPresent", "example.com/hold")

    run = product.start(**check).wait_for("Terminating")
    api.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    gone.result().expect("ready", "Absent")
    run.wait_for("NotFound")
    cluster.namespace(api.namespace)
    run.result(within=10).expect("ready")
