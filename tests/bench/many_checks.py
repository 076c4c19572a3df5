"""What many checks cost each other. Each row is measured at the usual size and at ten times that."""

import json
import resource
import socket
import subprocess
import time
from collections.abc import Iterator

from testbed import Cluster, Json, binary
from testbed.network import NODE_ADDRESS
from testbed.processes import scratch
from testbed.web_server import WebServer
from testbed.workloads import pod

from .measure import Row, make, peak_memory, shown

WAIT = 10


def _cost(options: Json) -> tuple[list[Json], str]:
    """The checks of one run, and the CPU time and peak memory that it took."""
    result, before = scratch("result"), _cpu_of_children()
    command = [binary(), scratch("options", json.dumps(options))]
    memory = 0
    with result.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            memory = max(memory, peak_memory(process.pid))
            time.sleep(0.002)
    checks: list[Json] = json.loads(result.read_text())["checks"]
    return checks, f"{shown(_cpu_of_children() - before)} of CPU, {memory / 1024:.0f} MiB"


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _silent_probes(cluster: Cluster, count: int) -> Row:
    healthy = {"check": "http", "url": WebServer(cluster).started().url}
    # The kernel accepts for a socket that only listens, so the server takes no time from the run.
    with socket.create_server((NODE_ADDRESS, 0), backlog=4096) as listening:
        url = f"http://{NODE_ADDRESS}:{listening.getsockname()[1]}"
        silent = [{"check": "http", "url": f"{url}/{n}", "required": False} for n in range(count)]
        checks, cost = _cost({"checks": [*silent, healthy], "timeout": WAIT})
    assert checks[-1]["status"] == "ready", checks[-1]
    work = f"A required `http` check behind {count} optional ones on a silent server"
    return Row(work, f"ready after {shown(checks[-1]['elapsed'])}, {cost}")


def _expressions(cluster: Cluster, count: int) -> Row:
    api = cluster.api.within(cluster.namespace())
    make(lambda number: api.create(pod(f"web-{number}")), range(count * 10))
    named = [
        {"check": "resource", "kind": "Pod", "name": name, "expression": f"metadata.name == '{name}'"}
        for name in (f"web-{number}" for number in range(count))
    ]
    checks, cost = _cost({"checks": named, "namespace": api.namespace})
    assert {each["status"] for each in checks} == {"ready"}, checks[0]
    return Row(f"{count} named checks, each with its own expression, among {count * 10:,} pods", cost)


def _events(cluster: Cluster, count: int, events: int) -> Row:
    api = cluster.api.within(cluster.namespace())

    def unrelated(number: int) -> None:
        about = {"kind": "Pod", "namespace": api.namespace, "name": f"other-{number}"}
        event = {"involvedObject": about, "type": "Warning", "reason": "Unhealthy", "message": "no answer"}
        api.create({"apiVersion": "v1", "kind": "Event", "metadata": {"name": f"event-{number}"}} | event)

    make(lambda number: api.create(pod(f"web-{number}")), range(count))
    make(unrelated, range(events))
    named = [{"check": "resource", "kind": "Pod", "name": f"web-{number}"} for number in range(count)]
    checks, cost = _cost({"checks": named, "namespace": api.namespace, "timeout": WAIT})
    assert {each["status"] for each in checks} == {"pending"}, checks[0]
    return Row(f"{WAIT} s of {count} unready checks beside {events:,} unrelated events", cost)


def measure(cluster: Cluster) -> Iterator[Row]:
    for times in (1, 10):
        yield _silent_probes(cluster, 24 * times)
    for times in (1, 10):
        yield _expressions(cluster, 20 * times)
    for times in (1, 10):
        yield _events(cluster, 30 * times, 500 * times)
