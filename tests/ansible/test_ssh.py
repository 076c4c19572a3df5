"""The action plugin over a real sshd: the cache, become and the other task keywords."""

import hashlib
import json

import pytest

from testbed import concurrently
from testbed.playbook import LOCAL, play
from testbed.sshd import PASSWORD, SshHost

UPLOAD = "kube_converge: uploading"
PYTHON = {"ansible_python_interpreter": "/usr/bin/python3"}


def cached(host: SshHost) -> list[str]:
    """Owner, mode and directory of each copy of the binary, whole or not."""
    found = host.sh("find /home /tmp /var/tmp /dev/shm -type f -size +100k -printf '%u %m %h\n'")
    return sorted(found.splitlines())


def test_uploads_once_and_then_costs_one_command(host, gate, binary):
    hosts = {"node": host.variables()}
    first = play([gate, gate | {"loop": [1, 2]}], "-vv", hosts=hosts).ok()
    assert first.output.count(UPLOAD) == 1
    assert cached(host) == ["deploy 700 /home/deploy/.cache/kube-converge"]
    assert host.sh("ls /home/deploy/.cache/kube-converge").endswith(
        hashlib.sha256(binary.read_bytes()).hexdigest()
    )

    again = play([gate, gate | {"become": False, "check_mode": True}], "-vvv", hosts=hosts).ok()
    assert again.output.count("SSH: EXEC") == 2
    assert again.of("gate")["converged"] is True
    assert again.changed == []


@pytest.mark.parametrize(
    ("login", "become", "runs_as"),
    [
        ("deploy", {}, "root"),
        ("deploy", {"ansible_become_user": "app"}, "app"),
        ("asked", {"ansible_become_password": PASSWORD}, "root"),
        ("strict", {}, "root"),
        ("deploy", {"ansible_become_method": "su", "ansible_become_password": PASSWORD}, "root"),
        ("root", {"ansible_become_method": "su", "ansible_become_user": "app"}, "app"),
        ("deploy", {"ansible_ssh_extra_args": "-tt"}, "root"),
    ],
    ids=["sudo", "unprivileged", "password", "requiretty", "su", "su-unprivileged", "forced-terminal"],
)
def test_become(host, gate, cluster, login, become, runs_as):
    outcome = play([gate, gate], "-vvvv", hosts={"node": host.variables(login) | become}, become=True).ok()
    assert outcome.output.count(UPLOAD) == 1
    assert cached(host) == [f"{runs_as} 700 /home/{runs_as}/.cache/kube-converge"]
    assert cluster.token not in outcome.output
    assert host.sh(f"grep -rls {cluster.token} /home /tmp /var/tmp || true") == ""


def test_root_keeps_nothing_in_the_home_of_another_user(host, gate):
    play(
        [gate | {"environment": {"HOME": "/home/deploy"}}], hosts={"node": host.variables()}, become=True
    ).ok()
    assert cached(host) == ["root 700 /var/tmp/kube-converge-0"]


@pytest.mark.parametrize("become", [False, True])
def test_async(host, gate, cluster, become):
    background = gate | {"async": 60, "poll": 1}
    missing = {"kube_converge": gate["kube_converge"] | {"name": "absent", "timeout": 0}, "name": "missing"}
    outcome = play(
        [background, background | missing], "-vvvv", hosts={"node": host.variables() | PYTHON}, become=become
    )
    assert (outcome.of("gate")["converged"], outcome.of("gate")["changed"]) == (True, False)
    assert "NotFound" in outcome.failure["msg"]
    assert outcome.output.count(UPLOAD) == 1
    assert cluster.token not in outcome.output


def test_delegation_takes_the_delegate_s_host_and_variables(host, gate):
    hosts = {
        "laptop": LOCAL | {"kube_converge_cache_dir": "/not/this"},
        "server": host.variables() | {"kube_converge_cache_dir": "~/{{ 'bin' }} dir"},
    }
    task = gate | {"delegate_to": "{{ item }}", "loop": ["server", "laptop"]}
    play([task], "--limit=laptop", hosts=hosts).ok()
    assert cached(host) == ["deploy 700 /home/deploy/bin dir/kube-converge-4001"]


def test_environment_reaches_the_binary(host, kubeconfig):
    host.sh(f"echo '{json.dumps(kubeconfig)}' >\"/home/deploy/it's here\"")
    environment = {"KUBECONFIG": "/home/deploy/it's here", "PATH": "/nowhere"}
    task = {"kube_converge": {"check": "namespace", "name": "default"}, "environment": environment}
    play([task, task | {"become": True}], hosts={"node": host.variables()}).ok()


def test_runs_that_race_leave_one_whole_file(host, gate):
    hosts = {f"node{number}": host.variables() for number in range(4)}
    for run in concurrently(lambda _: play([gate], hosts=hosts), range(2)).values():
        run.result().ok()
    assert cached(host) == ["deploy 700 /home/deploy/.cache/kube-converge"]


def test_a_truncated_copy_is_replaced_and_old_ones_are_removed(host, gate):
    hosts = {"node": host.variables()}
    play([gate], hosts=hosts).ok()
    host.sh("cd /home/deploy/.cache/kube-converge; truncate -s 0 *; touch -d '9 days ago' kube-converge-old")
    assert UPLOAD in play([gate], "-vv", hosts=hosts).ok().output
    assert len(host.sh("ls /home/deploy/.cache/kube-converge").split()) == 1


@pytest.mark.parametrize("option", ["ro", "noexec", "size=1m"])
def test_falls_back_when_home_is_unusable(host, gate, option):
    host.sh(f"mount -o remount,{option} /home")
    assert play([gate, gate], "-vv", hosts={"node": host.variables()}).ok().output.count(UPLOAD) == 1
    assert cached(host) == ["deploy 700 /var/tmp/kube-converge-4001"]


def test_says_why_no_directory_will_do(host, gate):
    host.sh("mount -o remount,ro /home; mount -o remount,noexec /tmp; mount -o remount,size=1m /dev/shm")
    host.sh("install -d -m 777 -o deploy /var/tmp/kube-converge-4001")
    failure = play([gate], hosts={"node": host.variables()}).failure
    for cause in (
        "/home/deploy/.cache/kube-converge cannot be created",
        "/var/tmp/kube-converge-4001 is not a directory of this user with mode 700",
        "/tmp/kube-converge-4001 does not allow programs to run (noexec)",
        "/dev/shm/kube-converge-4001 has no room",
        "kube_converge_cache_dir",
    ):
        assert cause in failure["msg"]
    assert failure["rc"] == 2


def test_a_copy_that_others_could_have_written_is_not_run(host, gate):
    hosts = {"node": host.variables()}
    play([gate], hosts=hosts).ok()
    host.sh("chmod 777 /home/deploy/.cache/kube-converge")
    assert UPLOAD in play([gate], "-vv", hosts=hosts).ok().output
    assert "deploy 700 /var/tmp/kube-converge-4001" in cached(host)


def test_an_architecture_without_a_binary_is_named(host, gate):
    host.sh("printf '#!/bin/sh\necho Linux armv7l' >/tmp/uname; chmod 755 /tmp/uname")
    failure = play([gate | {"environment": {"PATH": "/tmp"}}], hosts={"node": host.variables()}).failure
    for words in ("no kube-converge binary for Linux armv7l", "scripts/build", "kube_converge_binary"):
        assert words in failure["msg"]


def test_an_own_build_that_does_not_run_there_is_explained(host, gate, tmp_path):
    own = tmp_path / "own"
    own.write_text("#!/bin/sh\necho 'libc.so.6: version not found' >&2; exit 1")
    failure = play([gate], hosts={"node": host.variables() | {"kube_converge_binary": str(own)}}).failure
    assert f"{own} does not run on the host: libc.so.6: version not found" in failure["msg"]
