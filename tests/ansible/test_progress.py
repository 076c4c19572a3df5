"""A wait says what it is waiting for, survives a lost connection, and leaves nothing behind."""

import json
import re
from xml.etree import ElementTree

import pytest

from testbed import Json
from testbed.playbook import LOCAL, play, start_play
from testbed.processes import eventually, unique
from testbed.sshd import PASSWORD, Link, SshHost

LOST = "the connection was lost"


@pytest.fixture
def awaiting(gate):
    """A task that waits for a namespace."""

    def task(name: str, **options: object) -> Json:
        return {"name": "wait", "kube_converge": gate["kube_converge"] | {"name": name, **options}}

    return task


@pytest.fixture
def link(host):
    link = Link(host)
    yield link
    link.stop()


def runs(host: SshHost) -> list[int]:
    return [pid for pid, line in host.processes().items() if re.match(r"\S*/kube-converge-\w+ -", line)]


def assert_nothing_is_left(host: SshHost) -> None:
    # Well before a run would end for having been abandoned.
    eventually(lambda: not runs(host), "the run to end", timeout=30)
    assert host.sh("find /home /tmp /var/tmp /dev/shm ! -type d ! -size +100k") == ""


def test_each_host_says_what_it_waits_for_before_the_task_ends(cluster, host, awaiting):
    name = unique("late")
    hosts = {
        "plain": host.variables(),
        "app": host.variables() | {"ansible_become": True, "ansible_become_user": "app"},
        "sudo": host.variables("asked") | {"ansible_become": True, "ansible_become_password": PASSWORD},
        "terminal": host.variables("strict") | {"ansible_become": True},
        "local": LOCAL,
        "laptop": LOCAL | {"delegate": "plain"},
    }
    task = awaiting("{{ item }}") | {
        "loop": ["default", name],
        "delegate_to": "{{ delegate | default(omit) }}",
    }
    run = start_play([task], "--forks=6", hosts=hosts)
    for label in ("plain", "app", "sudo", "terminal", "local", "laptop -> plain"):
        run.wait_for(f"\n{label}: waiting (", from_start=True)
    assert re.search(rf"\nlocal: waiting \(\d:\d\d of 5:00\): namespace {name}: NotFound: ", run.output)
    assert host.sh(f"grep -rls {cluster.token} /home /tmp /var/tmp /proc/[0-9]*/cmdline || true") == ""
    cluster.namespace(name)
    outcome = run.finish().ok()
    assert outcome.output.count(f"namespace {name}: NotFound: ") == len(hosts)
    assert_nothing_is_left(host)


def test_the_wait_survives_a_connection_that_is_cut_or_goes_silent(cluster, host, link, awaiting):
    name = unique("late")
    variables = host.variables() | {"ansible_port": link.port, "ansible_timeout": 5}
    run = start_play([awaiting("default"), awaiting(name)], "-v", hosts={"node": variables})
    # First while the command that started the run has not answered.
    run.wait_for("ok: [node] => ").wait_for('"converged": true')
    eventually(lambda: runs(host), "the run to start")
    link.drop_connections()
    run.wait_for(LOST).wait_for(f"namespace {name}: NotFound")

    link.stop()
    run.wait_for(LOST).wait_for(LOST)
    link.start()
    eventually(lambda: len(runs(host)) == 2, "the next question")
    link.drop_packets()
    cluster.namespace(name)
    outcome = run.finish().ok()
    first, last = outcome.of("wait")["checks"][0]["timeline"]
    assert (first["reason"], last["status"], last["elapsed"] > 3) == ("NotFound", "ready", True)
    assert outcome.output.count(f"namespace {name}: NotFound: ") == 1
    assert_nothing_is_left(host)


def test_a_host_that_was_never_reached_is_unreachable_at_once(host, link, gate):
    link.stop()
    outcome = play([gate], "-v", hosts={"node": host.variables() | {"ansible_port": link.port}})
    assert (outcome.status, "UNREACHABLE" in outcome.output, LOST in outcome.output) == (4, True, False)


def test_nothing_is_left_after_the_task_s_timeout_or_ctrl_c(host, awaiting):
    tasks = [
        awaiting("default"),
        awaiting("first") | {"timeout": 8, "ignore_errors": True},
        awaiting("second"),
    ]
    run = start_play(tasks, hosts={"node": host.variables()}, become=True)
    run.wait_for("...ignoring").wait_for("namespace second: NotFound")
    assert len(runs(host)) <= 2
    run.interrupt()
    assert run.finish().status != 0
    assert_nothing_is_left(host)


def test_a_run_that_is_killed_fails_the_task(host, awaiting):
    run = start_play([awaiting("never")], hosts={"node": host.variables()}).wait_for(
        "namespace never: NotFound"
    )
    host.kill(min(runs(host)))
    failure = run.finish().failure
    assert (failure["rc"], failure["converged"], "has gone" in failure["msg"]) == (3, False, True)


def test_who_may_not_see_the_lines_does_not(awaiting, tmp_path):
    hosts = {
        "shown": LOCAL | {"progress": True, "hide": False},
        "quiet": LOCAL | {"progress": False, "hide": False},
        "hidden": LOCAL | {"progress": True, "hide": True},
    }
    task = awaiting("never", timeout=5, progress="{{ progress }}") | {"no_log": "{{ hide }}"}
    env = {
        "ANSIBLE_STDOUT_CALLBACK": "json_only",
        "ANSIBLE_CALLBACKS_ENABLED": "junit",
        "JUNIT_OUTPUT_DIR": str(tmp_path),
    }
    run = start_play([task], hosts=hosts, env=env, merged=False)
    assert json.loads(run.finish().output) == {"failures": dict.fromkeys(hosts, 1)}
    assert re.findall(r"(?m)^(\w+): waiting", run.stderr) == ["shown"]
    assert "kube_converge on hidden" not in run.stderr
    assert len(ElementTree.parse(next(tmp_path.glob("*.xml"))).findall(".//testcase[@name]/*[@message]")) >= 3
