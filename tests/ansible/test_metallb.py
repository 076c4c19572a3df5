"""The role metallb beyond its molecule scenario: BGP, upgrades, retries and check mode."""

import json
import os

import pytest
import yaml

from testbed import ROOT, Webhook, free_port, rule
from testbed.objects import crd
from testbed.playbook import Outcome, play
from testbed.processes import tool
from testbed.sshd import SshHost

APPLY = "Apply the MetalLB configuration"
SAME_CLUSTER = "Require that kubectl reaches the cluster that the checks saw"


@pytest.fixture
def metallb_webhook(cluster, namespace, request):
    service, configuration = getattr(request, "param", ("metallb-webhook-service", "renamed"))
    webhook = Webhook(cluster, namespace, service)
    webhook.configuration = configuration
    return webhook.install()


@pytest.fixture
def metallb(cluster, api, namespace, metallb_webhook):
    """Installs a stand-in for MetalLB v1, and returns a function that runs the role."""
    cluster.kubelet.manage(namespace, lambda pod: None if "app" in pod["metadata"]["labels"] else "Ready")
    api.create((ROOT / "molecule/metallb/files/metallb.yaml").read_text())
    speaker = {key: api.get("DaemonSet", "speaker")["spec"][key] for key in ("selector", "template")}
    spec = yaml.safe_load(yaml.safe_dump(speaker).replace("speaker", "controller"))
    api.create(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "controller"}, "spec": spec}
    )

    def run(*arguments: str, **variables: object) -> Outcome:
        common = {"metallb_namespace": namespace, "k3s_kubectl_binary": "kubectl", "metallb_delay": 0}
        environment = {"KUBECONFIG": str(cluster.kubeconfig)}
        return play([], *arguments, roles=["metallb"], vars=common | variables, environment=environment)

    return run


def test_bgp_from_the_variables_of_k3s_ansible(metallb, api):
    variables = {
        "metal_lb_mode": "bgp",
        "metal_lb_ip_range": "192.0.2.80-192.0.2.90",
        "metal_lb_bgp_my_asn": "64513",
        "metal_lb_bgp_peer_asn": "4200000000",
        "metal_lb_bgp_peer_address": "192.0.2.1",
        "metal_lb_available_timeout": "240s",
        "kube_converge_checks": [{"check": "meant for another role"}],
    }
    assert metallb(**variables).ok().changed == [APPLY]
    peer = {"myASN": 64513, "peerASN": 4200000000, "peerAddress": "192.0.2.1"}
    assert api.get("BGPPeer", "default")["spec"] == peer
    assert api.get("IPAddressPool", "first-pool")["spec"] == {"addresses": ["192.0.2.80-192.0.2.90"]}
    assert api.get("BGPAdvertisement", "default")["spec"] == {"ipAddressPools": ["first-pool"]}
    assert api.items("L2Advertisement") == []

    assert metallb(**variables).ok().changed == []
    peers = [{"name": "default", "ebgpMultiHop": "yes", **peer}, {"name": "second", **peer}]
    assert metallb(**variables, metallb_bgp_peers=peers).ok().changed == [APPLY]
    assert [each["spec"] for each in api.items("BGPPeer")] == [peer | {"ebgpMultiHop": True}, peer]


def test_the_old_release_does_not_pass_for_an_upgrade(metallb, api, tmp_path):
    manifest = tmp_path / "metallb.yaml"
    manifest.write_text((ROOT / "molecule/metallb/files/metallb.yaml").read_text().replace(':v1"', ':v2"'))
    pool = {"metallb_addresses": ["192.0.2.0/28"]}
    failure = metallb(**pool, metallb_manifest=str(manifest), metallb_timeout=5).failure
    assert "NotAppliedYet" in failure["msg"]
    assert (
        "speaker:v2"
        in metallb(**pool, metallb_speaker_version="v2", metallb_timeout=0).failure["results"][0]["msg"]
    )
    assert api.items("IPAddressPool") == []

    api.apply(manifest.read_text())
    assert metallb(**pool, metallb_manifest=str(manifest), metallb_speaker_version="v2").ok().changed == [
        APPLY
    ]


def test_a_failed_apply_is_retried_and_at_last_reported(metallb, tmp_path):
    flaky = tmp_path / "flaky"
    flaky.write_text(
        '[ -e "$0.ran" ] && exec kubectl "$@"; touch "$0.ran"; echo ServiceUnavailable >&2; exit 1'
    )
    pool = {"metallb_addresses": "192.0.2.0/28"}
    assert metallb(**pool, metallb_kubectl=f"sh {flaky}").ok().of(APPLY)["attempts"] == 2
    assert metallb(**pool, metallb_kubectl="false", metallb_retries=1).failure["task"] == APPLY


def test_included_over_ssh_with_sudo_and_no_python(metallb, cluster, api, kubeconfig):
    host = SshHost()
    cluster.defer(host.stop)
    host.sh(f"echo '{json.dumps(kubeconfig)}' >'/home/root/my config'")
    variables = {
        "metallb_namespace": api.namespace,
        "metallb_addresses": ["192.0.2.0/28"],
        "metallb_kubectl": os.path.realpath(tool("kubectl")),
        "metallb_kubeconfig": "~/my config",
        "metallb_context": "test",
    }
    twice = [{"include_role": {"name": "metallb"}}] * 2
    outcome = play(twice, roles=[], hosts={"node": host.variables() | variables}, become=True).ok()
    assert [result["changed"] for result in outcome.results if result["task"] == APPLY] == [True, False]


def test_speakers_that_fit_no_node_do_not_pass(metallb, api):
    api.patch("DaemonSet", "speaker", {"spec": {"template": {"spec": {"nodeSelector": {"no": "node"}}}}})
    api.wait("DaemonSet", "speaker", lambda speakers: "numberAvailable" not in speakers["status"])
    failure = metallb(metallb_addresses=["192.0.2.0/28"], metallb_timeout=0).failure
    assert "at least one speaker" in failure["msg"]


def test_check_mode_before_metallb_is_installed_only_warns(cluster):
    variables = {"metallb_addresses": "192.0.2.0/28", "metallb_kubeconfig": str(cluster.kubeconfig)}
    later = {"metallb_manifest": "/not/written/yet.yaml", "metallb_controller_version": "v2"}
    outcome = play([], "--check", roles=["metallb"], vars=variables | later).ok()
    assert "[WARNING]: namespace metallb-system: NotFound" in outcome.output
    assert outcome.results[-1]["ansible_facts"] == {"metallb_works": False}


def test_check_mode_ends_after_the_dry_run(metallb, api):
    outcome = metallb("--check", metallb_addresses=["192.0.2.0/28"]).ok()
    assert outcome.of("Dry-run the MetalLB configuration")["converged"]
    assert api.items("IPAddressPool") == []


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({}, "metallb_addresses"),
        ({"metallb_addresses": ["192.0.2.0/28"], "metallb_mode": "bgp"}, "metallb_bgp_peers"),
        ({"metallb_addresses": ["192.0.2.0/28"], "metal_lb_mode": "l2"}, "layer2"),
    ],
)
def test_bad_variables_are_named(variables, named):
    assert named in play(roles=["metallb"], vars=variables).failure["msg"]


def test_no_pool_is_withdrawn(metallb, api, cluster):
    pools = [
        {"name": "a", "addresses": ["192.0.2.0/28"]},
        {"name": "b", "addresses": "192.0.2.16/28", "autoAssign": "no"},
    ]
    selectors = {"ipAddressPoolSelectors": [{"matchLabels": {"zone": "dmz"}}]}
    before = {"named": {"ipAddressPools": ["old"]}, "all": {}, "selected": selectors}

    # What kubectl has applied, it also removes when a later apply leaves it out.
    def apply(kind: str, spec: object, **metadata: object) -> None:
        text = json.dumps(
            {"apiVersion": "metallb.io/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}
        )
        cluster.kubectl(
            "apply", f"--namespace={api.namespace}", "--filename=-", stdin=text
        ).check_returncode()

    apply("IPAddressPool", {"addresses": ["192.0.2.0/28"]}, name="a", labels={"zone": "dmz"})
    for name, spec in before.items():
        apply("L2Advertisement", spec, name=name)
        metallb(metallb_pools=pools, metallb_advertisement_name=name).ok()
    narrowed = metallb(metallb_pools=pools[1:], metallb_advertisement_name="all", metallb_interfaces="eth1")
    assert "also announces a, which metallb_interfaces would confine to eth1" in narrowed.failure["msg"]
    assert api.get("IPAddressPool", "a")["metadata"]["labels"] == {"zone": "dmz"}
    assert {each["metadata"]["name"]: each["spec"] for each in api.items("L2Advertisement")} == {
        "named": {"ipAddressPools": ["old", "a", "b"]},
        "all": {},
        "selected": selectors | {"ipAddressPools": ["a", "b"]},
    }
    assert api.get("IPAddressPool", "b")["spec"] == {"addresses": ["192.0.2.16/28"], "autoAssign": False}


@pytest.mark.parametrize(
    "metallb_webhook", [("webhook-service", "metallb-webhook-configuration")], indirect=True, ids=["v0.14.3"]
)
def test_the_webhook_is_found_by_its_configuration_and_frr_k8s_is_waited_for(metallb, cluster, api):
    spec = {key: api.get("DaemonSet", "speaker")["spec"][key] for key in ("selector", "template")}
    spec = json.loads(json.dumps(spec).replace('"component": "speaker"', '"app": "frr"'))
    api.create(
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "frr-k8s-daemon"}, "spec": spec}
    )
    frr = Webhook(cluster, api.namespace, "frr-k8s-webhook-service").install(listen=False)

    failure = metallb(metallb_addresses=["192.0.2.0/28"], metallb_timeout=10).failure
    waiting = [check["target"] for check in failure["checks"] if check["status"] != "ready"]
    assert ["frr-k8s-daemon" in waiting[0], frr.configuration in waiting[1], len(waiting)] == [True, True, 2]
    assert api.items("IPAddressPool") == []

    frr.backends[0].server.start()
    cluster.kubelet.manage(
        api.namespace, lambda pod: "Ready" if "ownerReferences" in pod["metadata"] else None
    )
    api.patch(
        "DaemonSet", "frr-k8s-daemon", {"spec": {"template": {"metadata": {"labels": {"again": "yes"}}}}}
    )
    metallb(metallb_addresses=["192.0.2.0/28"]).ok()


def test_a_configuration_that_metallb_reports_invalid_fails(metallb, api):
    api.create(crd("metallb.io", "ConfigurationState", versions=["v1beta1"]))
    state = {"apiVersion": "metallb.io/v1beta1", "kind": "ConfigurationState"}
    api.create(state | {"metadata": {"name": "controller"}, "status": {"result": "Valid"}})
    invalid = {"result": "Invalid", "errorSummary": "secret ref not found for peer"}
    api.create(state | {"metadata": {"name": "speaker-a"}, "status": invalid})
    variables = {"metallb_addresses": ["192.0.2.0/28"], "metallb_settle_time": 1}
    assert "speaker-a: secret ref not found for peer" in metallb(**variables).failure["msg"]
    api.patch("ConfigurationState", "speaker-a", {"status": {"result": "Unknown"}})
    assert "speaker-a" in metallb(**variables, metallb_timeout=1).failure["msg"]
    api.patch("ConfigurationState", "speaker-a", {"status": {"result": "Valid"}})
    assert metallb(**variables).ok().of("Wait for MetalLB to accept the configuration")["converged"]


def test_kubectl_goes_where_the_checks_go(metallb, cluster, api, kubeconfig):
    elsewhere = cluster.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}")

    def run(given: object, kubectl: str = "kubectl", **environment: str) -> Outcome:
        variables = {"metallb_namespace": api.namespace, "metallb_addresses": "192.0.2.0/28"}
        return play(
            roles=["metallb"],
            vars=variables | {"metallb_kubectl": kubectl, "metallb_retries": 1, "metallb_delay": 0},
            module_defaults={"group/kubernetes.core.k8s": {"kubeconfig": given}},
            environment={"KUBECONFIG": str(elsewhere), **environment},
            env={"ANSIBLE_COLLECTIONS_PATH": os.environ["KUBERNETES_CORE"]},
        )

    assert (
        "set metallb_kubeconfig" in run(None, K8S_AUTH_KUBECONFIG=str(cluster.kubeconfig)).failure["stdout"]
    )
    assert run(str(cluster.kubeconfig)).ok().changed == [APPLY]
    inline = run(kubeconfig, f"kubectl --kubeconfig {cluster.kubeconfig}").ok()
    assert (inline.of(SAME_CLUSTER)["rc"], inline.changed) == (0, [])


def test_rights_in_metallb_s_namespace_are_enough_beside_frr_k8s_in_another(metallb, cluster, api):
    Webhook(cluster, cluster.namespace(), "frr-k8s-webhook-service").install()
    api.create(crd("metallb.io", "ConfigurationState", versions=["v1beta1"]))
    watched = (
        "namespaces validatingwebhookconfigurations mutatingwebhookconfigurations customresourcedefinitions"
    )
    user = cluster.user(api.namespace, [rule("list watch", watched)])
    inside = [
        rule("list watch", "deployments daemonsets services endpointslices pods"),
        rule("get create patch", "ipaddresspools l2advertisements"),
    ]
    cluster.grant(api.namespace, inside, api.namespace)
    environment = {
        name: str(cluster.write_kubeconfig(user)) for name in ("KUBECONFIG", "K8S_AUTH_KUBECONFIG")
    }
    variables = {"metallb_namespace": api.namespace, "metallb_addresses": "192.0.2.0/28"}
    outcome = play(
        roles=["metallb"], vars=variables | {"metallb_kubectl": "kubectl"}, environment=environment
    )
    assert outcome.ok().changed == [APPLY]
    assert "daemonsets" in outcome.of("Say that frr-k8s cannot be seen")["msg"]
