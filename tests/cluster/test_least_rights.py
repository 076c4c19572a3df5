"""Each check works with exactly the ClusterRoles that docs/rbac.md gives it."""

import json
import re

import pytest

from testbed import ROOT, rule, unique
from testbed.certmanager import CertManager
from testbed.helm import Helm, chart
from testbed.objects import config_map
from testbed.rbac import ROLES, documented_rules
from testbed.web_server import WebServer
from testbed.workloads import pods_with, workload

CONFIG = config_map("settings")


@pytest.fixture
def user_of(cluster, namespace):
    def product(check, *more):
        user = cluster.user(unique("least"), [*documented_rules(check), *more])
        return cluster.product(cluster.write_kubeconfig(user, namespace=namespace), laptop=True)

    return product


def undenied(run, unverified=()):
    result = run.result().expect("ready", unverified=unverified)
    # A Secret is got by name once its list has been refused.
    assert not re.findall(r" /\S*(?<!/secrets)\?\S*: 403 | /[^ ?]*: 403 ", run.trace), run.trace
    return result


def test_the_roles_are_valid_and_the_whole_one_covers_the_parts(cluster):
    assert cluster.kubectl("apply", "--dry-run=server", "-f", str(ROOT / "docs/rbac.yaml")).returncode == 0

    def rights(name):
        rules = ROLES[name]["rules"]
        return {
            (g, r, v)
            for each in rules
            for g in each["apiGroups"]
            for r in each["resources"]
            for v in each["verbs"]
        }

    apart = ["kube-converge-probe", "kube-converge-helm", "kube-converge-secrets"]
    assert all(rights(name) <= rights("kube-converge") for name in ROLES if name not in apart)


def test_api(user_of):
    undenied(user_of("api").start(check="api"))


def test_namespace(user_of, cluster, namespace):
    run = user_of("namespace").start(check="namespace", name=f"{namespace}-late").wait_for("watch=true")
    cluster.namespace(f"{namespace}-late")
    undenied(run)


def test_webhook(user_of, webhook):
    result = undenied(user_of("webhook").start(**webhook.install().check), unverified=["service"])
    assert result["backends"][0]["verified"] == ["connection", "tls", "trust", "http"]


def test_resource(user_of, api, cluster):
    api.create(workload("Deployment"))
    pod = cluster.kubelet.set_state(pods_with(api)[0], "ImagePullBackOff")
    run = user_of("resource").start(check="resource", kind="deploy", name="web").wait_for("ImagePullBackOff")
    cluster.kubelet.set_state(pod)
    undenied(run)


def test_certificate(user_of, api):
    manager = CertManager(api).install()
    manager.ingress("shop", {"shop-tls": ["shop.example.com"]})
    manager.certificate("shop-tls", "shop.example.com")
    run = user_of("certificate").start(check="certificate", ingress="shop").wait_for("CertificateIssuing")
    manager.issue("shop-tls")
    undenied(run)


def test_admission(user_of):
    undenied(
        user_of("admission", rule("patch create", "configmaps")).start(check="admission", definition=CONFIG)
    )


def test_manifest(user_of, api):
    api.create(CONFIG)
    undenied(user_of("manifest", rule("list watch", "configmaps")).start(check="manifest", definition=CONFIG))


def test_helm(user_of, cluster, namespace):
    run = user_of("helm").start(check="helm", name="shop").wait_for("watch=true")
    Helm(cluster, namespace).run("install", "shop", chart([CONFIG]))
    undenied(run)


@pytest.mark.parametrize("check", ["http", "tcp"])
def test_a_service(user_of, webhook, check):
    options = {"status": 404, "ca_bundle": webhook.ca.cert_file} if check == "http" else {}
    run = user_of(check).start(check=check, service=webhook.install().service, **options)
    undenied(run, unverified=["service"])


def test_an_ingress(user_of, cluster, api):
    server = WebServer(cluster).started()
    CertManager(api).ingress("shop", {"shop-tls": ["shop.example.com"]})
    api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "shop-tls"}})
    run = user_of("http").start(check="http", ingress="shop", scheme="http", port=server.port)
    run.wait_for("no address")
    api.set_status("Ingress", "shop", {"loadBalancer": {"ingress": [{"ip": server.address}]}})
    undenied(run)


def test_doctor(user_of, api, webhook):
    CertManager(api).install()
    webhook.install()
    api.create(workload("Deployment"))
    done = user_of("doctor").cli("doctor", "-v", "-o", "json")
    assert [each for each in json.loads(done.stdout)["checks"] if each["status"] == "unknown"] == []
    # Helm's releases and TLS Secrets take roles of their own.
    denied = set(re.findall(r" (/[^ ?]*)\S*: 403 ", done.stderr))
    assert {path for path in denied if "/secrets" not in path} == {"/api/v1/configmaps"}
