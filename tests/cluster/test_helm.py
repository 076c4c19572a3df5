"""The `helm` check, and doctor's view of releases, against the real Helm."""

import base64
import gzip
import json
import re

import pytest
import yaml

from testbed import rule, unique
from testbed.helm import Helm, chart
from testbed.objects import config_map
from testbed.workloads import NEW_IMAGE, pods_with, workload

SETTINGS = config_map("settings") | {"data": {"password": "{{ .Values.password }}"}}
# The API server refuses this label, and quotes it.
REFUSED = config_map("settings", labels={"password": "{{ .Values.password }}!"})
PASSWORD = "--set=password=hunter2"


@pytest.fixture
def helm(cluster, namespace):
    return Helm(cluster, namespace)


def look(product, **options):
    result = product.run(**{"check": "helm", "name": "shop", "timeout": 0} | options)
    assert "hunter2" not in json.dumps(result)
    return result


def hook(name, events, **annotations):
    job = workload("Job", name)
    job["metadata"]["annotations"] = {"helm.sh/hook": events, **annotations}
    return job


def test_an_install_is_followed_down_to_the_pod_at_fault(product, helm, api, cluster):
    run = product.start(check="helm", name="shop").wait_for("no such release")
    helm.run("install", "shop", chart([SETTINGS, workload("Deployment")]), PASSWORD)
    pod = cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    run.wait_for("ImagePullBackOff")
    look(product).expect("pending", "ImagePullBackOff", pod["metadata"]["name"])
    cluster.kubelet.set_state(pod)
    result = run.result().expect("ready", "Converged", "revision 1", "2 objects")
    assert (result["revision"], result["chart_version"], result["warnings"]) == (1, "1.0.0", [])

    look(product, name="shopp").expect("pending", "NotFound", "did you mean shop?")
    api.delete("ConfigMap", "settings")
    look(product).expect("pending", "NotFound", "settings")


def test_the_healthy_predecessor_does_not_pass_an_upgrade(product, helm, api, cluster):
    helm.run("install", "shop", chart([workload("Deployment")]))
    cluster.kubelet.set_state(pods_with(api)[0])
    product.run(check="helm", name="shop").expect("ready")
    run = product.start(check="helm", name="shop", chart_version="2.0.0").wait_for("NotAppliedYet")
    upgraded = workload("Deployment", pod_spec={"containers": [{"name": "app", "image": NEW_IMAGE}]})
    helm.run("upgrade", "shop", chart([upgraded], "2.0.0"))
    new = cluster.kubelet.set_state(pods_with(api, NEW_IMAGE)[0], "ImagePullBackOff")
    run.wait_for("ImagePullBackOff")
    cluster.kubelet.manage(api.namespace)
    cluster.kubelet.set_state(new)
    run.result().expect("ready", "Converged", "revision 2")


def test_a_failed_upgrade_ends_the_wait_and_a_rollback_does_not_pass_for_it(product, helm, namespace):
    helm.run("install", "shop", chart([SETTINGS]), PASSWORD)
    run = product.start(check="helm", name="shop", chart_version="2.0.0").wait_for("1.0.0, not 2.0.0")
    helm.run("upgrade", "shop", chart([REFUSED], "2.0.0"), PASSWORD, fails=True)
    assert "hunter2" in helm.run("history", "shop", "-o", "json")
    result = run.result().expect("failed", "ReleaseFailed", "revision 2", 'Upgrade "shop" failed', "labels")
    assert "hunter2" not in json.dumps(result) + run.trace
    look(product, chart_version="3.0.0").expect("pending", "NotAppliedYet")

    doctor = json.loads(product.cli("doctor", "-n", namespace, "-o", "json").stdout)
    [releases] = [each for each in doctor["checks"] if each["target"] == "releases"]
    assert (releases["reason"], 'Upgrade "shop" failed' in releases["message"]) == ("ReleaseFailed", True)

    helm.run("rollback", "shop", "1")
    rolled_back = 'revision 2 has failed and was rolled back: Upgrade "shop" failed'
    look(product, revision=3).expect("ready", "Converged", "revision 3", warns=[rolled_back])
    look(product, revision=2).expect("failed", "RevisionMismatch", "is 3, not 2", warns=[rolled_back])
    look(product, chart_version="2.0.0").expect("pending", "NotAppliedYet", "Rollback to 1")
    assert product.cli("helm", "shop", "--chart-version", "v1.0.0", "--timeout", "0").returncode == 0

    run = product.start(check="helm", name="shop", revision=4).wait_for(
        "NotAppliedYet: the newest revision is 3"
    )
    helm.run("upgrade", "shop", chart([SETTINGS], "2.0.1"), PASSWORD)
    run.result().expect("ready", "Converged", "revision 4")


@pytest.mark.parametrize(("kind", "cause"), [("Job", "is immutable"), ("Secret", "cannot unmarshal")])
def test_an_object_that_the_api_server_prints_is_left_out(product, helm, kind, cause):
    def version(password, port):
        job = workload("Job", pod_spec={"containers": [{"name": "app", "image": "app", "args": [password]}]})
        secret = config_map("login") | {"kind": "Secret", "stringData": {"key": password, "port": port}}
        return chart([job if kind == "Job" else secret])

    helm.run("install", "shop", version("hunter2", "80"), "--server-side=false")
    helm.run("upgrade", "shop", version("new", 80), fails=True)
    assert "aHVudGVyMg" not in json.dumps(look(product).expect("failed", "ReleaseFailed", cause))


def test_a_release_that_gave_up_waiting_names_the_pod(product, helm, api, cluster):
    helm.run("install", "shop", chart([workload("Deployment")]), "--wait", "--timeout=1s", fails=True)
    pod = cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    look(product).expect("failed", "ReleaseFailed", "ImagePullBackOff", pod["metadata"]["name"])
    assert 'Release "shop" failed' in product.cli("helm", "shop").stdout


def test_a_load_balancer_with_no_address_holds_a_release(product, helm):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    helm.run("install", "shop", chart([config_map("door") | {"kind": "Service", "spec": spec}]))
    look(product).expect("pending", "ConditionNotMet")


@pytest.mark.parametrize("flags", [[], ["--keep-history"]])
def test_an_uninstall_is_waited_for_down_to_the_last_pod(product, helm, api, cluster, flags):
    held = config_map("held", finalizers=["example.com/hold"])
    kept = config_map("kept", annotations={"helm.sh/resource-policy": "keep"})
    helm.run("install", "shop", chart([workload("Deployment"), held, kept]))
    api.create(workload("Deployment", "other"))
    other, pod = (
        cluster.kubelet.set_state(each)["metadata"]["name"]
        for each in sorted(pods_with(api, count=2), key=lambda each: each["metadata"]["name"])
    )
    early = product.start(check="helm", name="shop", state="absent").wait_for("revision 1 is deployed")
    helm.run("uninstall", "shop", *flags)
    late = product.start(check="helm", name="shop", state="absent")
    late.wait_for("held by finalizer example.com/hold")
    api.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    api.wait("Pod", pod, lambda found: "deletionTimestamp" in found["metadata"])
    assert other not in look(product, state="absent").expect("pending", "StillPresent", pod)["msg"]
    api.delete("Pod", pod)
    for run in (early, late):
        run.result().expect("ready", "Absent", warns=["kept: it stays"])


def test_what_a_release_has_left_in_another_namespace_is_found(product, helm, cluster):
    elsewhere = cluster.api.within(cluster.namespace())
    held = config_map("held", finalizers=["example.com/hold"], namespace=elsewhere.namespace)
    helm.run("install", "shop", chart([held]))
    Helm(cluster, elsewhere.namespace).run("install", "shop", chart([config_map("of-a-namesake")]))
    helm.run("uninstall", "shop")
    run = product.start(check="helm", name="shop", state="absent").wait_for("finalizer example.com/hold")
    elsewhere.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    run.result().expect("ready", "Absent")


def test_hooks_hold_a_release_only_while_helm_waits_for_them(product, helm, api, cluster, namespace):
    migration = hook("migrate", "pre-install", **{"helm.sh/hook-delete-policy": "hook-succeeded"})
    shop = chart([config_map("settings"), migration, hook("smoke", "test")])
    installing = helm.start("install", "shop", shop)
    run = product.start(check="helm", name="shop").wait_for("ReleasePending: revision 1 is pending-install")
    cluster.kubelet.set_state(pods_with(api)[0], "Succeeded")
    run.result().expect("ready", "Converged", "1 object")
    assert installing.wait() == 0

    rendered = helm.run("template", "shop", shop)
    assert len(list(filter(None, yaml.safe_load_all(rendered)))) == 3
    assert product.run(check="manifest", definition=rendered).expect("ready")["warnings"] == []
    product.run(check="manifest", definition=migration).expect("failed", "NoMatches", "hooks")


def test_an_interrupted_install_is_stuck(product, helm, api, namespace):
    installing = helm.start("install", "shop", chart([hook("migrate", "pre-install")]))
    pods_with(api)
    installing.kill()
    assert "helm uninstall shop" in look(product).expect("pending", "ReleasePending")["hint"]
    doctor = product.cli("doctor", "-n", namespace)
    assert (doctor.returncode, "pending-install" in doctor.stdout) == (1, True)


def test_an_uninstalled_release_is_not_found(product, helm):
    helm.run("install", "shop", chart([config_map("settings")]))
    helm.run("uninstall", "shop", "--keep-history")
    look(product).expect("pending", "NotFound", "uninstalled")
    helm.run("uninstall", "shop")
    look(product).expect("pending", "NotFound", "no such release")


def test_only_the_newest_of_many_revisions_is_downloaded(product, helm):
    for number in range(1, 12):
        helm.run("upgrade", "--install", "shop", chart([config_map("settings")], f"{number}.0.0"))
    run = product.start(check="helm", name="shop", chart_version="11.0.0")
    run.result().expect("ready", "Converged", "revision 11")
    assert re.findall(r"sh\.helm\.release\.v1\.shop\.v(\d+)", run.trace) == ["11"]


def test_the_config_map_driver_needs_no_right_to_secrets(product, cluster, namespace):
    user = cluster.user(unique("helm"), [rule("list watch", "configmaps")], namespace)
    limited = cluster.product(cluster.write_kubeconfig(user, namespace=namespace))
    for state in ("ready", "absent"):
        look(limited, state=state).expect("unknown", "Forbidden", "secrets")
    Helm(cluster, namespace, "configmap").run("install", "shop", chart([SETTINGS]), PASSWORD)
    look(product).expect("ready")
    look(limited).expect("ready")


def store(api, content):
    packed = base64.b64encode(gzip.compress(content)).decode()
    labels = {"owner": "helm", "name": "shop", "version": "1", "status": "deployed"}
    metadata = {"name": "sh.helm.release.v1.shop.v1", "labels": labels}
    api.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"release": packed}}
    )


def test_a_release_that_unpacks_to_too_much_is_refused(product, api):
    store(api, b" " * (65 << 20))
    look(product).expect("failed", "ReleaseUnreadable", "64 MiB")


def test_a_release_that_is_slow_to_read_is_named_and_holds_up_no_other_check(product, api):
    dense = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nx: [" + "0," * 120_000 + "0]\n"
    store(api, json.dumps({"name": "shop", "info": {}, "manifest": dense * 200}).encode())
    checks = [{"check": "helm", "name": "shop"}, {"check": "namespace", "name": "default"}]
    result = product.run(checks=checks, timeout=2)
    assert [each["status"] for each in result["checks"]] == ["pending", "ready"]
    assert "is still being read" in result["msg"]


@pytest.mark.parametrize(
    "options",
    [
        {"name": "a,owner!=helm"},
        {"name": None},
        {"chart_version": "^1.2"},
        {"revision": 0},
        {"revision": 1, "state": "absent"},
    ],
)
def test_bad_options_are_refused(product, options):
    assert look(product, **options)["rc"] == 2
