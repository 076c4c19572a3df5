"""A cluster of real nodes: kubelet, kube-proxy, scheduler, containerd and runc, set up as by kubeadm."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from .api import Json
from .cluster import Cluster
from .containers import BUSYBOX
from .control_plane import Daemon
from .machine import POD_NETWORKS, Machine
from .network import SERVICE_NETWORK, Laptop, sh
from .processes import eventually, scratch
from .product import Product

NAME = "node"
_SERVICE_NETWORKS = [SERVICE_NETWORK, "fd00:96::/112"]


class Node(Cluster):
    """One node. Dual-stack, IPv4 first. The API server calls webhooks at their Service's address."""

    _numbers = itertools.count(1)

    def __init__(self) -> None:
        self._number = next(self._numbers)
        super().__init__(f"10.250.{self._number}.1")
        client = {"kubeconfig": self.kubeconfig, "leader-elect": "false", "secure-port": 0}
        self.scheduler = Daemon("kube-scheduler", client)
        self.machines = self._machines()
        first = self.machines[0]
        self.sandbox = first.sandbox
        """Of the first machine, in whose network the control plane and the product run."""
        self.real_kubelet = first.kubelet
        self.kube_proxy = first.kube_proxy
        self.containerd = first.containerd

    def __enter__(self) -> Self:
        try:
            self._boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    @cached_property
    def laptop(self) -> Laptop:
        return Laptop(self.address, self.sandbox.in_network)

    def product(
        self,
        kubeconfig: Path | None = None,
        laptop: bool | Laptop = False,
        env: Mapping[str, str] | None = None,
    ) -> Product:
        if laptop:
            return super().product(kubeconfig, self.laptop if laptop is True else laptop, env)
        return self.product_on(self.machines[0], kubeconfig, env)

    def product_on(
        self, machine: Machine, kubeconfig: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Product:
        environment = {"KUBECONFIG": str(kubeconfig or self.kubeconfig), **(env or {})}
        product = Product(environment, machine.sandbox.in_network)
        self.defer(product.stop)
        return product

    def namespace(self, name: str = "") -> str:
        """Creates a namespace that takes pods. It is deleted when the scope ends, so that they stop."""
        name = super().namespace(name)
        self.defer(lambda: self.api.delete("Namespace", name))
        self.api.within(name).wait("ServiceAccount", "default")
        return name

    def load_image(self, name: str) -> None:
        """Makes busybox available under that name."""
        for machine in self.machines:
            machine.load_image(name)

    def _machines(self) -> list[Machine]:
        return [Machine(self, NAME, [self.address, "fd00:250::1"], [POD_NETWORKS[0], "fd00:244::/64"])]

    def _boot(self) -> None:
        self._connect()
        for daemon in (self.etcd, self.api_server, self.controllers, self.scheduler):
            daemon.prefix = self.sandbox.in_network
            self.defer(daemon.kill)
        self.start()
        self.load_image(BUSYBOX)
        for machine in self.machines:
            machine.kubelet.start()
        self.scheduler.start()
        eventually(self._is_schedulable, "every node to be Ready")
        for machine in self.machines:
            machine.kube_proxy.start()
        self.api.wait("ServiceAccount", "default")
        eventually(self._routes_services, "kube-proxy's first rules")

    def _connect(self) -> None:
        """Starts the machines on a bridge in this process's network, and routes their pods to each other."""
        bridge = f"nodes{self._number}"
        sh(
            "ip",
            "link",
            "add",
            bridge,
            "up",
            "address",
            f"02:00:00:00:00:{self._number:02x}",
            "type",
            "bridge",
        )
        sh("ip", "address", "add", f"10.250.{self._number}.2/24", "dev", bridge)
        for machine in self.machines:
            self.defer(machine.stop)
            machine.start(bridge)
        for machine, other in itertools.permutations(self.machines, 2):
            machine.route_to(other)

    def _is_schedulable(self) -> bool:
        for machine in self.machines:
            machine.containerd.require_alive()
            machine.kubelet.require_alive()
        self.controllers.require_alive()
        self.scheduler.require_alive()
        return sum(not node["spec"].get("taints") for node in self.api.items("Node")) == len(self.machines)

    def _routes_services(self) -> bool:
        for machine in self.machines:
            machine.kube_proxy.require_alive()
        return all("KUBE-SEP-" in machine.rules() for machine in self.machines)

    def _api_server_flags(self, etcd_url: str) -> Json:
        client = self.ca.issue("kube-apiserver")
        return super()._api_server_flags(etcd_url) | {
            "service-cluster-ip-range": ",".join(_SERVICE_NETWORKS),
            "enable-aggregator-routing": "false",
            "disable-admission-plugins": "",
            "kubelet-client-certificate": client.cert_file,
            "kubelet-client-key": client.key_file,
        }

    def _controller_flags(self) -> Json:
        return super()._controller_flags() | {
            "controllers": "*,-serviceaccount-token",
            "root-ca-file": self.ca.cert_file,
            "flex-volume-plugin-dir": scratch("volume-plugins"),
        }


class ThreeNodes(Node):
    """node-1, which has the control plane, node-2 and node-3. The pods of node-N are in 10.244.N.0/24."""

    @contextlib.contextmanager
    def route_cut(self, one: Machine, other: Machine) -> Iterator[None]:
        """Packets from either machine to the other's pods vanish, as when an overlay network breaks."""
        with contextlib.ExitStack() as cuts:
            for sender, receiver in itertools.permutations([one, other]):
                nft = [*receiver.sandbox.in_network, "nft"]
                sources = f"{{ {sender.addresses[0]}, {sender.pod_networks[0]} }}"
                chain = "type filter hook prerouting priority raw"
                drop = f"ip saddr {sources} ip daddr {receiver.pod_networks[0]} drop"
                sh(*nft, f"table ip cut {{ chain incoming {{ {chain}; {drop}; }}; }}")
                cuts.callback(sh, *nft, "delete table ip cut")
            yield

    def _machines(self) -> list[Machine]:
        def machine(number: int, address: str) -> Machine:
            pod_networks = [f"10.244.{number}.0/24", f"fd00:244:0:{number}::/64"]
            return Machine(self, f"node-{number}", [address, f"fd00:250::{number}"], pod_networks)

        return [machine(1, self.address), *(machine(n, f"10.250.{self._number}.1{n}") for n in (2, 3))]

    def _boot(self) -> None:
        super()._boot()
        self.api.patch(
            "Node", "node-1", {"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}
        )
