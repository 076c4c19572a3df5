"""Many pods, objects and webhooks. Each is measured at two sizes, to show how time grows."""

from collections.abc import Iterator

import yaml

from testbed import Cluster, Json, Webhook, binary
from testbed.processes import scratch
from testbed.workloads import IMAGE, pod, workload

from .measure import Command, Row, compared, footprint, make, median, seconds, shown


def _row(work: str, command: Command) -> Row:
    return Row(work, f"{shown(median(lambda: seconds(command), 5))}, {footprint(command)}")


def _pods(cluster: Cluster) -> Iterator[Row]:
    api = cluster.api.within(cluster.namespace("pods"))

    def ready_pod(number: int) -> None:
        made = pod(f"web-{number}")
        made["spec"]["nodeName"] = "node-1"
        cluster.kubelet.set_state(api.create(made))

    command: Command = [binary(), "resource", "pods", "-n", "pods", "-l", "app=web"]
    make(ready_pod, range(500))
    theirs = seconds(
        ["kubectl", "wait", "pods", "-n", "pods", "-l", "app=web", "--for=condition=Ready", "--timeout=10m"]
    )
    yield compared(
        "500 Ready pods by selector", median(lambda: seconds(command), 5), "`kubectl wait`", theirs
    )
    make(ready_pod, range(500, 5000))
    yield _row("5,000 Ready pods", command)


def _manifest(cluster: Cluster) -> Iterator[Row]:
    api = cluster.api.within(cluster.namespace("manifest"))

    def deployment(number: int) -> Json:
        variables = [{"name": f"SETTING_{each}", "value": f"value-{number}-{each}"} for each in range(10)]
        resources = {bound: {"cpu": "100m", "memory": "64Mi"} for bound in ("requests", "limits")}
        container = {"name": "app", "image": IMAGE, "env": variables, "resources": resources}
        return workload("Deployment", f"web-{number}", pod_spec={"containers": [container]}, replicas=0)

    for numbers in (range(100), range(100, 1000)):
        make(lambda number: api.create(deployment(number)), numbers)
        file = scratch("manifest", yaml.safe_dump_all(map(deployment, range(numbers.stop))))
        flags: Command = ["-n", "manifest", "-f", file]
        yield _row(f"A manifest of {numbers.stop:,} Deployments", [binary(), "manifest", *flags])
    yield _row("A dry run of those 1,000", [binary(), "admission", *flags])


def _webhooks(cluster: Cluster) -> Iterator[Row]:
    for numbers in (range(10), range(10, 100)):
        make(lambda number: Webhook(cluster, cluster.namespace(f"hook-{number}")).install(), numbers)
        yield _row(f"{numbers.stop} webhooks, each in its own namespace", [binary(), "webhook"])


def _list(_: Cluster) -> Iterator[Row]:
    settings = "".join(f"    key-{each:04}: value-{each:06}\n" for each in range(207))
    head = "- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: settings-{}\n  data:\n"
    items = "".join(head.format(number) + settings for number in range(10_000))
    file = scratch("list", f"apiVersion: v1\nkind: List\nitems:\n{items}")
    work = f"`judge` on one List of {file.stat().st_size / 2**20:.0f} MiB"
    yield Row(work, footprint([binary(), "judge", file]).split(",")[0])


def measure(cluster: Cluster) -> Iterator[Row]:
    for part in (_webhooks, _manifest, _pods, _list):
        yield from part(cluster)
