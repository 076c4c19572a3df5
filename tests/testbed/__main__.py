"""Runs a command beside a control plane whose kubelet makes every pod Ready."""

import os
import signal
import sys

from . import Cluster, isolate, spawn


def main(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    isolate()
    with Cluster() as cluster:
        cluster.kubelet.manage("")
        child = spawn(command, stdin=None, env=os.environ | {"KUBECONFIG": str(cluster.kubeconfig)})
        # Ctrl-C reaches the command too, which decides whether to end.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        status = child.wait()
        return status if status >= 0 else 128 - status


sys.exit(main(sys.argv[1:] or [os.environ.get("SHELL", "sh")]))
