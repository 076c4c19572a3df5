"""The module as a playbook sees it, on a local connection."""

import json
import os
import shutil

import yaml

from testbed import ROOT, free_port
from testbed.playbook import command, play, staged


def test_a_local_task_runs_the_binary_where_it_lies(gate, binary, tmp_path):
    outcome = play([gate], "-vvv", env={"HOME": str(tmp_path)}).ok()
    assert str(binary) in outcome.output
    assert not list(tmp_path.rglob("kube-converge*"))
    assert outcome.of("gate")["rc"] == 0


def test_an_own_build_without_its_execute_bit_goes_through_the_cache(gate, binary, tmp_path):
    shutil.copyfile(binary, tmp_path / "own")
    variables = {"kube_converge_binary": "~/own", "kube_converge_cache_dir": str(tmp_path / "cache")}
    play([gate], vars=variables, env={"HOME": str(tmp_path)}).ok()
    assert len(list(tmp_path.glob(f"cache/kube-converge-{os.geteuid()}/*"))) == 1


def test_an_own_build_that_is_missing_is_no_reason_to_use_another(gate):
    failure = play([gate], vars={"kube_converge_binary": "/no/such/file"}).failure
    assert "kube_converge_binary is /no/such/file" in failure["msg"]


def test_module_defaults_and_templated_values(kubeconfig):
    task = {
        "kube_converge": {
            "check": "namespace",
            "name": "{{ item }}",
            "timeout": "{{ 60 }}",
            "id": "{{ omit }}",
        }
    }
    defaults = {"kube_converge": {"kubeconfig": kubeconfig}}
    play([task | {"loop": ["default", "kube-system"]}], "--check", module_defaults=defaults).ok()


def test_check_mode_looks_once_and_only_warns(gate):
    absent = gate["kube_converge"] | {"name": "absent"}
    go_on = {"ignore_errors": True}
    nowhere = {"check": "api", "host": f"https://127.0.0.1:{free_port()}", "api_key": "none"}
    tasks = [
        {"name": "absent", "kube_converge": absent | {"stable_for": 60}},
        {"name": "real", "kube_converge": absent | {"timeout": 1}, "check_mode": False} | go_on,
        {"name": "misspelt", "kube_converge": absent | {"nmae": "a"}} | go_on,
        {"name": "unreachable", "kube_converge": nowhere} | go_on,
    ]
    role = {
        "kube_converge_checks": [{"check": "namespace", "name": "later"}],
        "kube_converge_fail_after": "10s",
    }
    outcome = play(tasks, "--check", vars=role | {"kube_converge_kubeconfig": absent["kubeconfig"]}).ok()
    results = [
        outcome.of(name) for name in ("Wait for the cluster to converge", *(task["name"] for task in tasks))
    ]
    assert [(each["rc"], each["converged"]) for each in results] == [(rc, False) for rc in (0, 0, 1, 2, 3)]
    assert "[WARNING]: namespace absent: NotFound" in outcome.output
    assert outcome.of("real")["elapsed"] >= 1


def test_yaml_dates_and_vault_values_arrive_as_text(cluster, tmp_path):
    cluster.namespace("2031-02-03")
    (tmp_path / "password").write_text("password")
    vault = f"--vault-password-file={tmp_path}/password"
    secret = command("ansible-vault", "encrypt_string", vault, cluster.token).replace("\n", "\n    ")
    tasks = f"""
- kube_converge:
    check: namespace
    name: 2031-02-03
    host: {cluster.server}
    ca_cert: {cluster.ca.cert_file}
    api_key: {secret}
"""
    assert cluster.token not in play(tasks, vault, "-vvvv").ok().output


def test_secrets_stay_out_of_the_most_verbose_output(cluster, kubeconfig, gate):
    misspelt = {"kube_converge": {"check": "namespace", "nmae": "default", "api_key": cluster.token}}
    role = {"kube_converge_kubeconfig": kubeconfig, "kube_converge_checks": [{"check": "api"}]}
    texts = [
        {"kube_converge": {"check": "api", "kubeconfig": dump(kubeconfig)}}
        for dump in (json.dumps, yaml.dump)
    ]
    outcome = play([gate, *texts, misspelt], "-vvvvvv", vars=role)
    assert "nmae" in outcome.failure["msg"]
    assert outcome.failure["rc"] == 2
    # Ansible 2.19 quotes the playbook around a failed task, which is why real ones use variables.
    assert cluster.token not in "".join(
        line for line in outcome.output.splitlines() if not line[:1].isdigit()
    )


def test_warnings_are_shown_and_no_log_hides_the_result(gate):
    absent = gate["kube_converge"] | {"timeout": 0}
    optional = {"kube_converge": absent | {"name": "optional", "required": False}}
    hidden = {"kube_converge": absent | {"name": "hush-hush", "required": False}, "no_log": True}
    outcome = play([optional, hidden], "-v").ok()
    assert any("WARNING" in line and "optional" in line for line in outcome.output.splitlines())
    assert "censored" in outcome.results[-1]
    assert "hush-hush" not in outcome.output


def test_text_from_the_cluster_is_never_run_as_a_template(api, gate):
    api.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"b": "{{ 6 * 7 }}"}}
    )
    read = {
        "check": "resource",
        "kind": "cm",
        "name": "a",
        "namespace": api.namespace,
        "return_resources": True,
    }
    tasks = [
        {"kube_converge": gate["kube_converge"] | read, "register": "found"},
        {"name": "show", "debug": {"msg": "is {{ found.resources[0].data.b }}"}},
    ]
    assert play(tasks).ok().of("show")["msg"] == "is {{ 6 * 7 }}"


def test_the_role_refuses_an_empty_list_of_checks():
    assert "checks" in play(vars={"kube_converge_checks": []}).failure["msg"]


def test_the_binary_is_also_a_plain_binary_module(gate, binary, tmp_path):
    shutil.copy(binary, tmp_path / "kube_converge")
    outcome = play([gate], roles=[], env={"ANSIBLE_LIBRARY": str(tmp_path)}).ok()
    assert outcome.of("gate")["converged"] is True


def test_a_mac_gets_the_darwin_binary(gate, tmp_path):
    """With a Linux binary and a `uname` that stand in for a Mac's."""
    (tmp_path / "uname").write_text("#!/bin/sh\necho Darwin arm64")
    (tmp_path / "uname").chmod(0o755)
    mach_o = tmp_path / "intel"
    mach_o.write_bytes(bytes.fromhex("cffaedfe07000001"))
    task = gate | {"environment": {"PATH": str(tmp_path)}, "delegate_to": "localhost"}
    failure = play([task], "--extra-vars", f"kube_converge_binary={mach_o}").failure
    assert f"no kube-converge binary for Darwin arm64 ({mach_o} is for Darwin x86_64)" in failure["msg"]

    role = shutil.copytree(staged() / "roles/kube_converge", tmp_path / "roles/kube_converge")
    darwin = next((role / "files").iterdir()).rename(role / "files/kube-converge-darwin-arm64")
    assert str(darwin) in play([task], "-vvv", env={"ANSIBLE_ROLES_PATH": str(role.parent)}).ok().output


def test_the_playbook_that_the_hosted_workflow_runs_on_macos():
    line = [
        "ansible-playbook",
        "--inventory=localhost,",
        "--connection=local",
        ROOT / "tests/ansible/start.yml",
    ]
    assert "ok=2" in command(*line, env={"ANSIBLE_ROLES_PATH": str(staged() / "roles")})
