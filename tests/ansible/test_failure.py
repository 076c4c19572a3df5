"""A failure is shown as the command line shows it, and only when the task has really failed."""

import re
import sys

import pytest

from testbed import Json
from testbed.objects import crd
from testbed.playbook import LOCAL, play


def report_of(name: str) -> str:
    """How the report begins that names a missing namespace."""
    return f"\n✗ namespace {name}: NotFound\n"


@pytest.fixture
def missing(gate):
    def task(name: str, **keywords: object) -> Json:
        return {
            "name": name,
            "kube_converge": gate["kube_converge"] | {"name": name, "timeout": 0},
            **keywords,
        }

    return task


def test_each_cause_chain_and_hint_is_on_short_lines(webhook, kubeconfig):
    checks = [{"check": "api"}, {"check": "namespace", "name": "absent"}, webhook.install(listen=False).check]
    outcome = play([{"kube_converge": {"checks": checks, "timeout": 3, "kubeconfig": kubeconfig}}])
    shown = re.search("kube_converge on node:\n(.*\nNot converged: 1 of 3 [^\n]*)", outcome.output, re.DOTALL)
    assert shown, outcome.output
    assert max(map(len, shown[1].splitlines())) <= 100
    assert "└─ ✗ " in shown[1]
    for check in outcome.failure["checks"][1:]:
        for part in (check["reason"], check["message"], f"hint: {check['hint']}"):
            assert "".join(part.split()) in "".join(shown[1].split())
    assert outcome.failure["msg"].startswith("namespace absent: NotFound: ")
    assert "\n" not in outcome.failure["msg"]
    assert [key for key in outcome.failure if "report" in key] == []


def test_the_task_s_keywords_decide_whether_it_is_shown(missing, tmp_path):
    go_on = {"ignore_errors": True, "register": "r"}
    tasks = [
        missing("ignored", **go_on),
        missing("hidden", no_log=True, **go_on),
        missing("forgiven", failed_when="r.rc > 1", **go_on),
        missing("confirmed", failed_when="r.rc == 1", **go_on),
        missing("retried", until="r.rc == 0", retries=2, delay=0, **go_on),
        missing("both", failed_when="r.rc == 1", until="r is succeeded", retries=1, delay=0, **go_on),
        missing("settled", until="r.rc == 1", retries=2, delay=0, **go_on),
        missing("counted", failed_when=f"lookup('pipe', 'echo >>{tmp_path}/evaluations') == 'never'"),
        missing("{{ item }}", loop=["first", "default", "second"], until="r is succeeded", delay=0, **go_on)
        | {"name": "loop"},
        {
            "block": [missing("rescued")],
            "rescue": [{"name": "why", "debug": {"var": "ansible_failed_result.msg"}}],
        },
    ]
    outcome = play(tasks).ok()
    for name in ("ignored", "retried", "both", "first", "second", "rescued"):
        assert outcome.output.count(report_of(name)) == 1, outcome.output
    for name in ("forgiven", "confirmed", "settled"):
        assert report_of(name) not in outcome.output
    assert outcome.of("confirmed")["msg"].startswith("namespace confirmed: NotFound: ")
    assert (tmp_path / "evaluations").read_text() == "\n"
    assert "namespace hidden" not in outcome.output
    assert outcome.of("why")["ansible_failed_result.msg"].startswith("namespace rescued: NotFound: ")


def test_no_log_hides_messages_with_and_without_async(missing, tmp_path):
    hidden = {"no_log": True, "ignore_errors": True, "register": "r"}
    failing, optional = (missing("hush-hush", **hidden) | {"name": "hidden"} for _ in range(2))
    optional["kube_converge"]["required"] = False
    refused = failing | {"kube_converge": {"check": "manifest", "template": "hush-hush.j2"}}
    background = {"async": 60, "poll": 1}
    kept = {"assert": {"that": "'NotFound' in r.hidden_msg | default(r.msg)"}}
    tasks = [failing, kept, failing | background, kept, optional | background, refused]
    python = {"ansible_python_interpreter": sys.executable, "ansible_async_dir": str(tmp_path)}
    outcome = play(tasks, "-v", hosts={"node": LOCAL | python}).ok()
    # Ansible 2.19 quotes the playbook around a failed task, with line numbers.
    assert [
        line
        for line in outcome.output.splitlines()
        if "hush-hush" in line and not line.lstrip()[:1].isdigit()
    ] == []


def test_text_from_the_cluster_is_no_command_to_a_ci_runner(api, gate):
    api.create(crd("example.com", "Widget"))
    message = " ".join(["::error::a", "##[error]b", "##vso[task.complete]c", *["::warning file=x::d"] * 12])
    status = {"conditions": [{"type": "Ready", "status": "False", "reason": "Broken", "message": message}]}
    api.create(
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "status": status}
    )
    widget = {"check": "resource", "kind": "Widget", "name": "a", "namespace": api.namespace, "timeout": 0}
    tasks = [
        {"kube_converge": gate["kube_converge"] | widget | more}
        for more in ({"required": False}, {"timeout": 5})
    ]
    outcome = play(tasks, env={"ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml"})
    assert outcome.failure["checks"][0]["reason"] == "Broken"
    assert "node: waiting" in outcome.output
    assert re.findall(r"(?m)^\s*::.*|##\[.*|##vso\[.*", outcome.output) == []
