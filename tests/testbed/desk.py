"""A directory with a kubeconfig in it, from which both kubectl and the product look for one ConfigMap."""

import base64
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .api import Json
from .cluster import Cluster, rule
from .objects import config_map
from .pki import Identity
from .processes import WAIT_TIMEOUT, scratch, tool, unique
from .product import Product, Result

EXEC_V1 = "client.authentication.k8s.io/v1"
MARKER: Json = {"check": "resource", "kind": "ConfigMap", "name": "marker"}


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@dataclass(frozen=True)
class Tenant:
    """The one user who may read the marker, so that finding it proves both user and namespace."""

    namespace: str
    name: str
    token: str
    identity: Identity

    @staticmethod
    def create(cluster: Cluster) -> "Tenant":
        api = cluster.api.within(cluster.namespace())
        api.create(config_map("marker"))
        api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "alice"}})
        token = api.request("POST", api.path("ServiceAccount", "alice/token"), {"spec": {}})["status"][
            "token"
        ]
        name = f"system:serviceaccount:{api.namespace}:alice"
        cluster.grant(name, [rule("get list watch", "configmaps")], api.namespace)
        return Tenant(api.namespace, name, token, cluster.ca.issue(name))


class Desk:
    """Starts out with a kubeconfig that works. Tests change `cluster`, `user`, `context` and `env`."""

    def __init__(self, testbed: Cluster, tenant: Tenant) -> None:
        self.testbed, self.tenant = testbed, tenant
        self.directory = scratch("desk")
        self.directory.mkdir()
        self.cluster: Json = {"server": testbed.server, "certificate-authority-data": testbed.ca.bundle}
        self.user: Json = {"token": tenant.token}
        self.context: Json = {"cluster": "main", "user": "alice", "namespace": tenant.namespace}
        self.config: Json = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "main", "cluster": self.cluster}],
            "users": [{"name": "alice", "user": self.user}],
            "contexts": [{"name": "main", "context": self.context}],
            "current-context": "main",
        }
        self.env = {"KUBECONFIG": "kube/config"}

    @property
    def text(self) -> str:
        return yaml.safe_dump(self.config, width=10_000)

    def write(self, name: str, content: str | bytes | Json, mode: int = 0o600) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        # Renamed into place, because a run may be reading it.
        draft = self.directory / unique("draft")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.chmod(mode)
        return draft.replace(path)

    def sign_in(self, fields: Json) -> None:
        self.user.clear()
        self.user.update(fields)

    def use_certificate(self, identity: Identity) -> None:
        self.sign_in({"client-certificate-data": b64(identity.cert), "client-key-data": b64(identity.key)})

    def use_plugin(self, script: str, **fields: Any) -> None:
        """`script` is shell, run in the desk's directory."""
        self.write("kube/bin/plugin", f"#!/bin/sh\ncd {self.directory}\necho >> runs\n{script}\n", 0o700)
        settings = {"apiVersion": EXEC_V1, "command": "./bin/plugin", "interactiveMode": "Never"}
        self.sign_in({"exec": settings | fields})

    def credential(self, version: str = EXEC_V1, **status: str) -> str:
        """A shell command that prints an ExecCredential, by default with the tenant's token."""
        status = status or {"token": self.tenant.token}
        self.write("answer", {"apiVersion": version, "kind": "ExecCredential", "status": status})
        return "cat answer"

    @property
    def plugin_runs(self) -> int:
        runs = self.directory / "runs"
        return len(runs.read_text()) if runs.exists() else 0

    def save(self) -> None:
        if not (self.directory / "kube/config").exists():
            self.write("kube/config", self.text)

    def product(self, *prefix: str) -> Product:
        product = Product(self.env, ["env", f"--chdir={self.directory}", *prefix])
        self.testbed.defer(product.stop)
        return product

    def look(self, **options: Any) -> Result:
        self.save()
        return self.product().run(**MARKER | {"timeout": 30} | options)

    def kubectl(self, *what: str) -> subprocess.CompletedProcess[str]:
        self.save()
        return subprocess.run(
            [tool("kubectl"), "get", *(what or ["configmap", "marker"])],
            cwd=self.directory,
            env=os.environ | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=WAIT_TIMEOUT,
            check=False,
        )

    def both_succeed(self) -> Result:
        theirs = self.kubectl()
        assert theirs.returncode == 0, f"kubectl: {theirs.stderr}"
        return self.look().expect("ready")
