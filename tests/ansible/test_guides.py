"""The playbooks of docs/guides, with the collection installed. tests/node runs those that need containers."""

import json

import yaml

from testbed import ROOT, Webhook
from testbed.helm import Helm, chart
from testbed.objects import crd
from testbed.playbook import start_example
from testbed.workloads import workload


def manifest(*objects):
    return "".join(f"---\n{json.dumps(each)}\n" for each in objects)


def in_namespace(name, *objects):
    return [each | {"metadata": each["metadata"] | {"namespace": name}} for each in objects]


def test_k3s(own_cluster, tmp_path):
    """The test applies each file, as k3s would, once the play has said that it is waiting for it."""
    cluster, namespace = own_cluster, own_cluster.namespace()
    metallb = [*yaml.safe_load_all((ROOT / "molecule/metallb/files/metallb.yaml").read_text())]
    metallb = [*filter(None, metallb), workload("Deployment", "controller")]
    cert_manager = [
        crd("cert-manager.io", "ClusterIssuer", status=True),
        *in_namespace(cluster.namespace("cert-manager"), workload("Deployment", "cert-manager")),
    ]
    for each, service in ((namespace, "metallb-webhook-service"), ("cert-manager", "cert-manager-webhook")):
        Webhook(cluster, each, service).install()
        cluster.kubelet.manage(each, lambda pod: "Ready" if "ownerReferences" in pod["metadata"] else None)
    files = {"metallb.yaml": manifest(*metallb), "cert-manager.yaml": manifest(*cert_manager)}
    variables = {"manifests": tmp_path, "metallb_namespace": namespace, "metallb_kubectl": "kubectl"}
    run = start_example("k3s.yml", cluster.kubeconfig, files, **variables)

    api = cluster.api.within(namespace)
    for file, task, into in (
        ("metallb.yaml", "Wait for the manifest", api),
        ("cert-manager.yaml", "would accept the issuer", cluster.api.within("cert-manager")),
        ("issuer.yaml", "the issuer is ready", api),
    ):
        run.wait_for(task).wait_for("localhost: waiting")
        into.apply((tmp_path / file).read_text())
    api.set_status("ClusterIssuer", "self-signed", {"conditions": [{"type": "Ready", "status": "True"}]})
    run.finish().ok()
    assert api.get("IPAddressPool", "first-pool")["spec"]["addresses"] == ["192.168.30.80-192.168.30.90"]


def test_verify(cluster, api, namespace):
    Webhook(cluster, namespace, "policy").install()
    cluster.kubelet.manage(namespace, lambda pod: "Ready" if "ownerReferences" in pod["metadata"] else None)
    service = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": service})
    api.create(workload("Deployment", "web"))
    run = start_example("verify.yml", cluster.kubeconfig, shop_namespace=namespace)
    run.wait_for("localhost: waiting")
    api.create(workload("Deployment", "worker"))
    run.finish().ok()


def test_tear_down(cluster, api, namespace):
    cluster.kubelet.manage(namespace)
    Helm(cluster, namespace).run("install", "shop", chart([workload("Deployment")]))
    held = {"name": "database", "finalizers": ["example.com/backup"]}
    database = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": held}
    api.create(database)
    files = {"database.yaml": manifest(database)}
    run = start_example("tear_down.yml", cluster.kubeconfig, files, release_namespace=namespace)
    run.wait_for("Wait until the database is gone").wait_for("example.com/backup")
    assert api.items("Pod") == []
    api.patch("ConfigMap", "database", {"metadata": {"finalizers": None}})
    run.finish().ok()
    assert namespace not in [each["metadata"]["name"] for each in api.items("Namespace")]
