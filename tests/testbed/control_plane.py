"""Real etcd, kube-apiserver and kube-controller-manager."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .api import Api, ApiError, Json
from .network import NODE_ADDRESS, SERVICE_NETWORK, free_port, require_isolation
from .pki import authority
from .processes import eventually, scratch, spawn, tool

CONTROLLERS = (
    "daemonset,deployment,disruption,endpoint,endpointslice,endpointslicemirroring,garbagecollector,job,"
    "namespace,replicaset,statefulset,ttl-after-finished"
)


class Daemon:
    def __init__(self, program: str, flags: Json) -> None:
        self.command = [tool(program), *(f"--{flag}={value}" for flag, value in flags.items())]
        self.prefix: list[str] = []
        """A command that places it on another host."""
        self.env: dict[str, str] = {}
        self.log = scratch(program)
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> None:
        command, env = [*self.prefix, *self.command], os.environ | self.env
        with self.log.open("a") as log:
            self.process = spawn(command, stdout=log, stderr=log, start_new_session=True, env=env)

    def signal(self, number: int) -> None:
        assert self.process
        os.killpg(self.process.pid, number)

    def kill(self) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                self.signal(signal.SIGKILL)
            self.process.wait()
            self.process = None

    def require_alive(self) -> None:
        if self.process and self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} has exited:\n{self.log.read_text()[-3000:]}")

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)


class ControlPlane:
    """The API server listens on `port` of every address, IPv6 too, and trusts clients that `ca` signed."""

    def __init__(self, address: str = NODE_ADDRESS) -> None:
        require_isolation()
        self.address = address
        self.ca = authority("kubernetes-ca")
        self.serving = self.ca.issue("kubernetes", "localhost", address, "127.0.0.1", "::1")
        self.port = free_port()
        self.server = f"https://{address}:{self.port}"
        self.token = secrets.token_hex(16)
        self.api = Api(address, self.port, self.ca.client_context(), self.token)
        self.kubeconfig = self.write_kubeconfig()
        etcd_url = f"http://127.0.0.1:{free_port()}"
        self.etcd = Daemon("etcd", self._etcd_flags(etcd_url))
        self.api_server = Daemon("kube-apiserver", self._api_server_flags(etcd_url))
        self.controllers = Daemon("kube-controller-manager", self._controller_flags())

    @property
    def minor_version(self) -> int:
        return int(self.api.request("GET", "/version")["gitVersion"].split(".")[1])

    def write_kubeconfig(self, user: Json | None = None, server: str = "", namespace: str = "") -> Path:
        """A kubeconfig for the administrator, or for another `user` entry, or through another `server`."""
        cluster = {"server": server or self.server, "certificate-authority-data": self.ca.bundle}
        context = {"cluster": "testbed", "user": "testbed"} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "testbed",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": "testbed", "user": {"token": self.token} if user is None else user}],
            "contexts": [{"name": "testbed", "context": context}],
        }
        return scratch("kubeconfig", json.dumps(config))

    def start(self) -> None:
        self.etcd.start()
        self.start_api_server()
        self.controllers.start()

    def start_api_server(self) -> None:
        self.api_server.start()
        self.wait_ready()

    def wait_ready(self) -> None:
        eventually(self._ready, "the API server to be ready", timeout=300)

    def stop(self) -> None:
        for daemon in (self.controllers, self.api_server, self.etcd):
            daemon.kill()

    def _ready(self) -> bool:
        self.etcd.require_alive()
        self.api_server.require_alive()
        try:
            with self.api.open("GET", "/readyz"):
                return True
        except (OSError, ApiError):
            return False

    def _etcd_flags(self, url: str) -> Json:
        return {
            "data-dir": scratch("etcd-data"),
            "listen-client-urls": url,
            "advertise-client-urls": url,
            "listen-peer-urls": f"http://127.0.0.1:{free_port()}",
            "unsafe-no-fsync": "true",
        }

    def _api_server_flags(self, etcd_url: str) -> Json:
        signer = authority("service-accounts")
        return {
            "etcd-servers": etcd_url,
            "bind-address": "::",
            "advertise-address": self.address,
            "secure-port": self.port,
            "tls-cert-file": self.serving.cert_file,
            "tls-private-key-file": self.serving.key_file,
            "client-ca-file": self.ca.cert_file,
            "token-auth-file": scratch("tokens", f"{self.token},admin,admin,system:masters\n"),
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": signer.key_file,
            "service-account-signing-key-file": signer.key_file,
            "service-cluster-ip-range": SERVICE_NETWORK,
            "allow-privileged": "true",
            # The API server then calls a webhook's endpoints itself, so no kube-proxy is needed.
            "enable-aggregator-routing": "true",
            # These wait for controllers that do not run here.
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            "kubelet-preferred-address-types": "InternalIP",
        }

    def _controller_flags(self) -> Json:
        return {
            "kubeconfig": self.kubeconfig,
            "controllers": CONTROLLERS,
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 500,
            "kube-api-burst": 500,
        }
