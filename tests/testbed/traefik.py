"""A real Traefik, set up as k3s has it, which serves the Ingresses of one namespace."""

import contextlib
import http.client
import os
import subprocess
from collections.abc import Sequence

from .cluster import Cluster
from .network import free_port
from .objects import crd
from .processes import WAIT_TIMEOUT, eventually, spawn, tool

# It reads none of its kinds until all of them are served.
_KINDS = (
    "IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP ServersTransport "
    "ServersTransportTCP TLSOption TLSStore TraefikService"
)


class Traefik:
    def __init__(
        self,
        cluster: Cluster,
        namespace: str,
        settings: dict[str, str] | None = None,
        prefix: Sequence[str] = (),
    ) -> None:
        """`prefix` is a command that places it in a real node's network."""
        self._host = cluster.address
        for kind in _KINDS.split():
            cluster.api.apply(crd("traefik.io", kind, versions=["v1alpha1"]))
        self._http_port, https_port = free_port(), free_port()
        self.address = f"{self._host}:{https_port}"
        self.http_address = f"{self._host}:{self._http_port}"
        flags = {
            "global.checkNewVersion": "false",
            "entryPoints.web.address": self.http_address,
            "entryPoints.websecure.address": self.address,
            "entryPoints.websecure.http.tls": "true",
            "providers.providersThrottleDuration": "100ms",
            "providers.kubernetesCRD.namespaces": namespace,
            "providers.kubernetesIngress.namespaces": namespace,
            **(settings or {}),
        }
        process = spawn(
            [*prefix, tool("traefik"), *(f"--{flag}={value}" for flag, value in flags.items())],
            env=os.environ | {"KUBECONFIG": str(cluster.kubeconfig)},
            stderr=subprocess.STDOUT,
        )
        cluster.defer(process.wait)
        cluster.defer(process.kill)

    def until_http_answers(self, host: str, code: int) -> http.client.HTTPMessage:
        """Asks for the front page over plain HTTP until that is the answer, and returns its headers."""

        def headers() -> http.client.HTTPMessage | None:
            connection = http.client.HTTPConnection(self._host, self._http_port, timeout=WAIT_TIMEOUT)
            with contextlib.closing(connection), contextlib.suppress(ConnectionRefusedError):
                connection.request("GET", "/", headers={"Host": host})
                answer = connection.getresponse()
                return answer.headers if answer.status == code else None
            return None

        return eventually(headers, f"Traefik to answer {code} for {host}")
