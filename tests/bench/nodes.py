"""Restarts of a real kubelet: how often a gate passes for a dead one, and how soon for one that works."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator

from testbed import ApiError, Cluster, binary, rule, spawn
from testbed.containers import busybox
from testbed.node import NAME, Node
from testbed.processes import eventually
from testbed.workloads import workload

from .measure import Command, Row, seconds, shown

RESTARTS = int(os.environ.get("BENCH_RESTARTS", 20))
PEER = "`kubectl wait --for=condition=Ready node`"
_READ = rule("list watch", "nodes pods leases daemonsets events")


def _start(gate: Command) -> "subprocess.Popen[str]":
    return spawn(gate, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _restart(node: Node, *flags: str) -> None:
    subprocess.run([node.machines[0].restart_kubelet, *flags], check=True)


def _passes_when_dead(node: Node, gates: list[Command]) -> list[int]:
    passes = [0] * len(gates)
    for _ in range(RESTARTS):
        _restart(node, "--no-such-flag")
        # The timeout outlasts the time in which a renewal of the Lease was due.
        runs = [_start([*gate, "--timeout=14s"]) for gate in gates]
        passes = [count + (run.wait() == 0) for count, run in zip(passes, runs, strict=True)]
        _restart(node)
        seconds(gates[0])
    return passes


def _delays(node: Node, gates: list[Command]) -> list[float]:
    """From when the new kubelet has found the DaemonSet's pod ready to each pass."""
    _restart(node)
    runs = [_start(gate) for gate in gates]
    times: dict[object, float] = {}

    def is_over() -> bool:
        if "works" not in times and _has_probed(node):
            times["works"] = time.monotonic()
        for run in runs:
            if run.poll() is not None:
                times.setdefault(run, time.monotonic())
        return len(times) > len(runs)

    while not is_over():
        time.sleep(0.02)
    assert all(run.returncode == 0 for run in runs)
    return [times[run] - times["works"] for run in runs]


def _has_probed(node: Node) -> bool:
    try:
        with node.api.open("GET", f"/api/v1/nodes/{NAME}/proxy/metrics/probes") as metrics:
            return b'probe_type="Readiness",result="successful"' in metrics.read()
    except ApiError:
        return False


def _summary(delays: tuple[float, ...]) -> str:
    early = sum(delay < -0.1 for delay in delays)
    late = [max(delay, 0) for delay in delays]
    return f"{shown(statistics.median(late))}, at most {shown(max(late))}; too early in {early} of {RESTARTS}"


def measure(_: Cluster) -> Iterator[Row]:
    with Node() as node:
        probe = {"exec": {"command": ["true"]}, "periodSeconds": 1}
        node.api.create(workload("DaemonSet", "agent", pod_spec=busybox(readinessProbe=probe)))
        eventually(lambda: _has_probed(node), "the DaemonSet's pod")
        without_proxy = node.write_kubeconfig(node.user("gate", [_READ]))
        gates: list[Command] = [
            [binary(), "node", NAME, f"--kubeconfig={node.kubeconfig}"],
            [binary(), "node", NAME, f"--kubeconfig={without_proxy}"],
            ["kubectl", "wait", "--for=condition=Ready", f"node/{NAME}", f"--kubeconfig={node.kubeconfig}"],
        ]
        *our_passes, their_passes = _passes_when_dead(node, gates)
        *our_delays, their_delays = zip(*(_delays(node, gates) for _ in range(RESTARTS)), strict=True)
        for rights, passes, delays in zip(("with", "without"), our_passes, our_delays, strict=True):
            yield Row(
                f"Passes after a restart of a kubelet that does not come back, {rights} `nodes/proxy`",
                f"{passes} of {RESTARTS}",
                f"{PEER}: {their_passes} of {RESTARTS}",
            )
            yield Row(
                f"Time to pass once a restarted node works, {rights} `nodes/proxy`",
                _summary(delays),
                f"{PEER}: {_summary(their_delays)}",
            )
