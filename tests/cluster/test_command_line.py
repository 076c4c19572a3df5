"""The command line: kubectl's conventions, and each form of output."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
from xml.etree import ElementTree

import pytest

from testbed.processes import scratch, spawn
from testbed.product import binary
from testbed.workloads import pod

CHECKS = "checks:\n- {check: namespace, name: default}\n- {check: namespace, name: nowhere}\n"


def on_a_terminal(product, *arguments, columns=100, **env):
    """All that the command wrote to a real terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {**os.environ, "CI": "", "NO_COLOR": "", "TERM": "xterm", **product.env, **env}
    process = spawn([binary(), *arguments], stdout=theirs, env=environment)
    os.close(theirs)
    written = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        # A terminal ends with an error once its other side is closed.
        while chunk := terminal.read(4096):
            written += chunk
    process.wait()
    return written.decode()


@pytest.mark.parametrize(
    "line",
    [
        "resource po/web",
        "resource pods web --for=condition=Ready",
        "resource pods -l app=web -l !other -A --field-selector metadata.namespace={namespace}",
        "--timeout 30s resource pod/web --for jsonpath={.status.phase}=Running",
        "resource pod/gone --for delete",
    ],
)
def test_objects_are_named_as_in_kubectl(product, api, cluster, namespace, line):
    cluster.kubelet.set_state(api.create(pod("web")))
    finished = product.cli("-n", namespace, *line.replace("{namespace}", namespace).split())
    assert finished.returncode == 0, finished
    assert "Converged" in finished.stdout


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("namespace nowhere --timeout 0", 1, "NotFound"),
        ("namespace Nowhere", 2, "lower-case"),
        ("namespce default", 2, "namespace"),
        ("run /no/such/file", 2, "/no/such/file"),
        ("api --server https://127.0.0.1:1 --timeout 0", 3, "connection refused"),
    ],
)
def test_the_exit_status_tells_the_outcome(product, line, status, words):
    finished = product.cli(*line.split())
    assert finished.returncode == status
    assert words in (finished.stderr if status == 2 else finished.stdout)


def test_a_pipe_gets_one_plain_line_per_change(product, cluster, namespace):
    run = (
        product.start_cli("namespace", f"{namespace}-late", "-v").wait_for("NotFound").wait_for("watch=true")
    )
    run.wait_for("watch=true")
    cluster.namespace(f"{namespace}-late")
    finished = run.finish()
    assert [line.split()[1] for line in finished.stdout.splitlines()[:2]] == ["pending", "ready"]
    assert len(finished.stdout.splitlines()) == 4
    assert "\x1b" not in finished.stdout + finished.stderr


def test_a_terminal_gets_a_live_line_and_colour_unless_told_otherwise(product):
    live = on_a_terminal(product, "namespace", "nowhere", "--timeout", "2s")
    assert "0:01 left" in live
    assert "\x1b[1A" in live
    assert "\x1b[33mNotFound" in live
    assert "\x1b[33m" not in on_a_terminal(product, "namespace", "nowhere", "--timeout", "1s", NO_COLOR="1")
    assert "\x1b[1A" not in on_a_terminal(product, "namespace", "nowhere", "--timeout", "1s", CI="true")


def test_a_failed_webhook_is_drawn_with_its_broken_link(product, webhook, namespace):
    webhook.install()
    broken = webhook.add_backend(listen=False)
    lines = product.cli("webhook", "hook", "--timeout", "0").stdout.splitlines()
    assert lines[2:4] == [
        f"  ✓ ValidatingWebhookConfiguration {webhook.configuration}  1 webhook",
        f"  └─ ✓ Service {namespace}/hook  port 443 to 8443",
    ]
    assert f"✗ pod {broken.name} at {broken.pod['status']['podIP']}  ← ConnectionRefused" in "".join(
        lines[4:6]
    )
    assert lines[6].startswith("  hint: ")


def test_a_flag_overrides_the_check_file_and_junit_has_a_case_per_check(product):
    report = scratch("report.xml", "")
    finished = product.cli(
        "run", "-", "--timeout=0", "-o", "json", "--junit", report, stdin=CHECKS + "wait_timeout: 1h"
    )
    assert [each["status"] for each in json.loads(finished.stdout)["checks"]] == ["ready", "pending"]
    suite = ElementTree.parse(report).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase[2]/failure").get("type") == "NotFound"


def test_refused_arguments_are_an_error_in_junit_too(product):
    finished = product.cli("namespace", "<&>", "-o", "junit")
    assert "<&>" in ElementTree.fromstring(finished.stdout).find(".//error").get("message")


def test_it_is_a_kubectl_plugin(product, cluster):
    directory = scratch("plugins")
    directory.mkdir()
    (directory / "kubectl-converge").symlink_to(binary())
    environment = {**os.environ, **product.env, "PATH": f"{directory}:{os.environ['PATH']}"}
    for arguments, words in [("namespace default", "Converged"), ("api --help", "kubectl converge api")]:
        command = ["kubectl", "converge", *arguments.split()]
        assert (
            words
            in subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
        )


def test_bash_completes_commands(product):
    script = product.cli("completions", "bash").stdout
    function = '$(complete -p kube-converge | grep -o "_kube[^ ]*")'
    ask = f"COMP_WORDS=(kube-converge web); COMP_CWORD=1; {function} kube-converge web"
    finished = subprocess.run(
        ["bash"], input=f"{script}\n{ask}\necho $COMPREPLY", capture_output=True, text=True, check=True
    )
    assert finished.stdout == "webhook\n"


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (CHECKS + "- check: webhook\n  servce: hook\n", ":5: checks[2]: unknown option `servce`"),
        (CHECKS + "- check: namespace\n", ":4: checks[2]: `name` is required"),
        (CHECKS + "timeout: soon\n", ":4: `timeout` must be"),
        (CHECKS + "---\n" + CHECKS, ":5: a second document"),
    ],
)
def test_a_fault_in_a_check_file_is_named_with_its_line(product, text, place):
    path = scratch("checks", text)
    finished = product.cli("run", path)
    assert finished.returncode == 2
    assert f"{path}{place}" in finished.stderr
