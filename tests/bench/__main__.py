"""Prints the benchmark's table."""

import os
import sys

from testbed import Cluster, binary, isolate

from . import ansible_tasks, cost, last_hop, latency, many_checks, nodes, processes, scale
from .measure import Row

PARTS = {
    "start": processes.start,
    "gate": ansible_tasks.gate,
    "latency": latency.measure,
    "scale": scale.measure,
    "cost": cost.measure,
    "many-checks": many_checks.measure,
    "nodes": nodes.measure,
    "last-hop": last_hop.measure,
    "ssh": ansible_tasks.ssh,
    "lint": processes.lint,
}


def main(parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"no part {', '.join(unknown)}: choose from {', '.join(PARTS)}")
    isolate()
    print("| Work | kube-converge | Peer | Ratio |\n|---|---|---|---|")
    for part in parts:
        # Each part gets a new control plane, so that none pays for another's objects.
        with Cluster() as cluster:
            os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
            for row in PARTS[part](cluster):
                print(row, flush=True)
    print(Row("Size of the binary", f"{binary().stat().st_size / 1e6:.1f} MB"))


main(sys.argv[1:] or list(PARTS))
