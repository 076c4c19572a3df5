"""The role metallb beyond its molecule scenario: BGP, upgrades, retries and check mode."""

import json
import os

import pytest
import yaml

from testbed import ROOT, Webhook
from testbed.playbook import Outcome, play
from testbed.processes import tool
from testbed.sshd import SshHost

APPLY = "Apply the MetalLB configuration"


@pytest.fixture
def metallb(cluster, api, namespace):
    """Installs a stand-in for MetalLB v1, and returns a function that runs the role."""
    cluster.kubelet.manage(namespace, lambda pod: None if "app" in pod["metadata"]["labels"] else "Ready")
    api.create((ROOT / "molecule/metallb/files/metallb.yaml").read_text())
    speaker = {key: api.get("DaemonSet", "speaker")["spec"][key] for key in ("selector", "template")}
    spec = yaml.safe_load(yaml.safe_dump(speaker).replace("speaker", "controller"))
    api.create(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "controller"}, "spec": spec}
    )
    Webhook(cluster, namespace, "metallb-webhook-service").install()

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
