"""The real Helm, with charts made of the objects given."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .api import Json
from .cluster import Cluster
from .network import require_isolation
from .processes import WAIT_TIMEOUT, scratch, spawn, tool


def chart(objects: Sequence[Json], version: str = "1.0.0") -> Path:
    """Strings in the objects may hold Helm's own templates."""
    directory = scratch("chart")
    (directory / "templates").mkdir(parents=True)
    (directory / "Chart.yaml").write_text(
        json.dumps({"apiVersion": "v2", "name": "shop", "version": version})
    )
    (directory / "templates/all.yaml").write_text("".join(f"---\n{json.dumps(each)}\n" for each in objects))
    return directory


class Helm:
    def __init__(self, cluster: Cluster, namespace: str, driver: str = "secret") -> None:
        self._cluster = cluster
        self._env = os.environ | {
            "KUBECONFIG": str(cluster.kubeconfig),
            "HELM_NAMESPACE": namespace,
            "HELM_DRIVER": driver,
        }

    def start(self, *arguments: str | Path) -> "subprocess.Popen[str]":
        require_isolation()
        process = spawn(
            [tool("helm"), *arguments], env=self._env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self._cluster.defer(process.kill)
        return process

    def run(self, *arguments: str | Path, fails: bool = False) -> str:
        process = self.start(*arguments)
        output, errors = process.communicate(timeout=WAIT_TIMEOUT)
        assert (process.returncode != 0) == fails, errors
        return output
