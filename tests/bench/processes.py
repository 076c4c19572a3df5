"""Whole processes that do little: one check each, and the linter."""

import shutil
from collections.abc import Iterator

from testbed import ROOT, Cluster, Webhook, binary
from testbed.processes import scratch

from .measure import Row, compared, median, seconds, shown


def start(cluster: Cluster) -> Iterator[Row]:
    ours = median(lambda: seconds([binary(), "namespace", "default"]), 30)
    theirs = median(lambda: seconds(["kubectl", "get", "namespace", "default"]), 30)
    yield compared("One namespace check, whole process", ours, "`kubectl get`", theirs)
    # The run that warms the caches also waits for the endpoints to settle.
    namespace = Webhook(cluster, cluster.namespace()).install().namespace
    quiet = median(lambda: seconds([binary(), "webhook", "hook", "-n", namespace]), 30)
    yield Row("One healthy, quiet webhook", shown(quiet))


def lint(_: Cluster) -> Iterator[Row]:
    role = ROOT / "roles/metallb"
    ours = median(lambda: seconds([binary(), "lint", role]), 30)
    theirs = median(lambda: seconds(["ansible-lint", "--offline", role]), 3)
    yield compared("Lint one role", ours, "ansible-lint", theirs)

    tree = scratch("roles")
    times = []
    for copies in (range(100), range(100, 1000)):
        for number in copies:
            shutil.copytree(role, tree / f"role{number}")
        times.append(shown(median(lambda: seconds([binary(), "lint", tree]), 3)))
    yield Row("Lint 100 and 1,000 copies of that role", ", ".join(times))
