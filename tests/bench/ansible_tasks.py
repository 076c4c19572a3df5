"""What a task costs under ansible-playbook."""

import shutil
import statistics
import time
from collections.abc import Iterator

from testbed import Cluster, Json, Webhook, binary
from testbed.playbook import installed_collection, play
from testbed.processes import scratch
from testbed.sshd import SshHost
from testbed.workloads import workload

from .measure import Row, compared

RUNS = 7
FURTHER_TASKS = 10
COMMANDS = [
    "get namespace metallb-system",
    "get deployment controller",
    "wait deployment controller --for condition=Available",
    "get replicaset -l app=controller",
    "wait pod -l app=controller --for condition=Ready",
    "rollout status daemonset speaker",
    "wait pod -l app=speaker --for condition=Ready",
    "get endpoints hook",
]
CHECKS = [
    {"check": "namespace", "name": "metallb-system"},
    {"check": "resource", "kind": "Deployment", "name": "controller"},
    {"check": "resource", "kind": "DaemonSet", "name": "speaker"},
    {"check": "webhook", "service": "hook"},
]


def _extra(base: Json, more: Json, runs: int = RUNS) -> float:
    """How much longer one play takes than another. They alternate, so that drift cancels out."""

    def seconds(keywords: Json) -> float:
        began = time.perf_counter()
        play(**keywords).ok()
        return time.perf_counter() - began

    seconds(more)
    return statistics.median(seconds(more) - seconds(base) for _ in range(runs))


def gate(cluster: Cluster) -> Iterator[Row]:
    namespace = cluster.namespace("metallb-system")
    Webhook(cluster, namespace).install()
    cluster.kubelet.manage(namespace)
    for each in (workload("Deployment", "controller"), workload("DaemonSet", "speaker")):
        cluster.api.within(namespace).create(each)
    host = {"node": {"ansible_connection": "local", "ansible_python_interpreter": shutil.which("python")}}
    empty: Json = {"hosts": host, "roles": []}
    theirs = _extra(
        empty, empty | {"tasks": [{"command": f"kubectl -n {namespace} {line}"} for line in COMMANDS]}
    )
    for way, module, setup in [
        ("the collection", "converge.k8s.kube_converge", {"roles": [], "env": installed_collection()}),
        ("the plain role", "kube_converge", {}),
    ]:
        task = {module: {"namespace": namespace, "checks": CHECKS}}
        job = setup | {"hosts": host, "tasks": [task], "vars": {"kube_converge_binary": str(binary())}}
        ours = _extra(empty, job, 5 * RUNS)
        yield compared(f"A healthy MetalLB-shaped gate, from {way}", ours, "eight kubectl tasks", theirs)


def ssh(cluster: Cluster) -> Iterator[Row]:
    host = SshHost()
    cluster.defer(host.stop)
    library = scratch("library")
    library.mkdir()
    shutil.copy(binary(), library / "plain_binary")
    options = {
        "check": "namespace",
        "name": "default",
        "host": cluster.server,
        "api_key": cluster.token,
        "validate_certs": False,
    }
    common = {
        "hosts": {"node": host.variables()},
        "env": {"ANSIBLE_LIBRARY": str(library)},
        "vars": {"kube_converge_binary": str(binary())},
    }

    def further(module: str) -> float:
        task = [{module: options}]
        return (
            _extra(common | {"tasks": task}, common | {"tasks": task * (1 + FURTHER_TASKS)}, 5)
            / FURTHER_TASKS
        )

    yield compared(
        "Each further task over SSH",
        further("kube_converge"),
        "the same as a plain binary module",
        further("plain_binary"),
    )
