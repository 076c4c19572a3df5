"""SIGINT and SIGTERM end a run promptly, with a result and no child left behind."""

import signal
from pathlib import Path

import pytest

from testbed.fault_proxy import FaultProxy
from testbed.processes import eventually, scratch

PROMPTLY = 5

pytestmark = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])


def alive(pid: str) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_the_result_holds_the_last_thing_seen(product, number):
    run = product.start(check="namespace", name="never").wait_for("NotFound")
    run.process.send_signal(number)
    run.result(within=PROMPTLY).expect("pending", "NotFound")


def test_the_command_line_fails_and_says_what_it_waited_for(product, number):
    run = product.start_cli("namespace", "never", "-v").wait_for("NotFound")
    run.process.send_signal(number)
    finished = run.finish(within=PROMPTLY)
    assert finished.returncode == 1
    assert "NotFound" in finished.stdout


def test_a_request_that_hangs_does_not_hold_up_the_end(cluster, number):
    proxy = FaultProxy(cluster)
    proxy.inject("unanswered")
    run = proxy.product.start(check="namespace", name="default")
    proxy.wait_for(lambda seen: seen.faulted)
    run.process.send_signal(number)
    result = run.result(within=PROMPTLY)
    assert (result["failed"], result.check["status"]) == (True, "unknown")
    assert number.name in result["msg"]


def test_an_interrupted_period_of_stability_is_no_pass(cluster, number):
    proxy = FaultProxy(cluster)
    run = proxy.product.start(check="namespace", name="default", stable_for=200)
    proxy.wait_for(lambda seen: "watch" in seen.request.target)
    run.process.send_signal(number)
    result = run.result(within=PROMPTLY)
    assert (result["converged"], result["failed"], result["rc"]) == (False, True, 1)


def test_a_credential_plugin_and_its_children_end_too(cluster, number):
    pids = scratch("pids", "")
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "interactiveMode": "Never",
        "command": "sh",
        "args": ["-c", f"sleep 100 & echo $$ $! > {pids}; wait"],
    }
    run = cluster.product(cluster.write_kubeconfig({"exec": plugin})).start(check="namespace", name="default")
    children = eventually(lambda: pids.read_text().split(), "the plugin to start")
    run.process.send_signal(number)
    assert run.result(within=PROMPTLY)["failed"]
    eventually(lambda: not any(map(alive, children)), "the plugin to end", timeout=PROMPTLY)
