"""`doctor` and the `api` check. The doctor judges a whole cluster, so it gets its own."""

import json

from testbed import Webhook
from testbed.certmanager import CertManager
from testbed.workloads import pod, pods_with, workload


def test_the_api_server_reports_itself_ready(product):
    product.run(check="api").expect("ready", "Ready")


def test_a_sound_cluster_passes_and_a_sick_one_lists_root_causes_first(own_cluster):
    cluster, product = own_cluster, own_cluster.product()
    api = cluster.api.within(cluster.namespace("shop"))
    api.create(workload("Deployment"))
    web = cluster.kubelet.set_state(pods_with(api)[0])
    cluster.kubelet.set_state(api.create(pod("done", app="done")), "Succeeded")
    webhook = Webhook(cluster, "shop").install()
    sound = product.cli("doctor", "--timeout", "1m")
    assert sound.returncode == 0, sound.stdout

    cluster.kubelet.set_state(web, "ImagePullBackOff")
    api.wait("Deployment", "web", lambda found: not found["status"].get("readyReplicas"))
    webhook.backends[0].server.stop()
    manager = CertManager(api).install()
    manager.certificate("shop-tls", "shop.example.com")
    manager.fail("shop-tls", "rate limited")
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "lost"}})
    held = {"name": "held", "namespace": cluster.namespace("stuck"), "finalizers": ["example.com/hold"]}
    api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": held})
    api.delete("Namespace", "stuck")

    sick = product.cli("doctor", "-o", "json")
    result = json.loads(sick.stdout)
    unwell = {each["target"]: each["message"] for each in result["checks"] if each["status"] != "ready"}
    assert sick.returncode == 1
    assert list(unwell) == ["nodes", "webhooks", "workloads", "certificates", "namespaces"]
    assert result["msg"].startswith("doctor nodes: ")
    evidence = ["lost", "refuses port", web["metadata"]["name"], "rate limited", "stuck"]
    assert [words in message for words, message in zip(evidence, unwell.values(), strict=True)] == [True] * 5

    elsewhere = json.loads(product.cli("doctor", "-n", "default", "-o", "json").stdout)
    assert "doctor workloads" not in elsewhere["msg"]


def test_a_webhook_that_we_have_no_route_to_only_warns_beside_a_sound_one(cluster, namespace, webhook):
    Webhook(cluster, namespace, "managed").register(url="https://127.0.0.1:1/validate")
    laptop = cluster.product(laptop=True)
    laptop.run(check="webhook", timeout=0).expect("unknown", "NoRoute")
    webhook.install()
    result = laptop.run(check="webhook", timeout=0).expect("ready", None, "1 of 2")
    assert "127.0.0.1:1" in result["warnings"][0]
