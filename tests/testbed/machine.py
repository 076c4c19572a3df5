"""One machine of a real cluster: a sandbox with its own containerd, kubelet and kube-proxy."""

import itertools
import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from .api import Json
from .containers import BUSYBOX, image_archive, node_file
from .control_plane import ControlPlane, Daemon
from .network import POD_NETWORK, sh
from .processes import scratch, tool
from .sandbox import Sandbox

POD_NETWORKS = [POD_NETWORK, "fd00:244::/48"]
_CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
_RECORD_PID = ["sh", "-c", 'echo $$ >/run/kubelet.pid; exec "$@"', "sh"]
_STOP_KUBELET = """
    pid=$(cat /run/kubelet.pid)
    kill -KILL "$pid" 2>/dev/null
    while kill -0 "$pid" 2>/dev/null; do sleep 0.02; done
"""


class Machine:
    """Its addresses and its pods' networks are given for IPv4, then IPv6."""

    def __init__(
        self, cluster: ControlPlane, name: str, addresses: Sequence[str], pod_networks: Sequence[str]
    ) -> None:
        self.name = name
        self.addresses = addresses
        self.pod_networks = pod_networks
        self.sandbox = Sandbox()
        self.static_pods = scratch("static-pods")
        """The kubelet runs the pod of each file in this directory."""
        self.static_pods.mkdir()
        self.containerd = Daemon("containerd", {"config": self._containerd_config()})
        self.kubelet = Daemon("kubelet", self._kubelet_flags(cluster))
        self.kubelet.command = [*_RECORD_PID, *self.kubelet.command]
        self.kube_proxy = Daemon("kube-proxy", _kube_proxy_flags(cluster))
        self._daemons = (self.containerd, self.kubelet, self.kube_proxy)

    def start(self, bridge: str) -> None:
        """Plugs it into a bridge of this process's network, and starts containerd."""
        self.sandbox.start(self.name)
        link = f"veth{self.sandbox.pid}"
        sh("ip", "link", "add", link, "type", "veth", "peer", "name", "eth0", "netns", str(self.sandbox.pid))
        sh("ip", "link", "set", link, "master", bridge, "up")
        # The default routes are dead ends, but a Service's address needs some route before it is translated.
        commands = f"""
            address add {self.addresses[0]}/24 dev eth0
            address add {self.addresses[1]}/64 dev eth0 nodad
            link set eth0 up
            route add 0.0.0.0/0 dev eth0
            route add ::/0 dev eth0
        """
        sh(*self.sandbox.in_network, "ip", "-batch", str(scratch("ip", commands)))
        environment = self._environment()
        for daemon in self._daemons:
            daemon.prefix = self.sandbox.inside
            daemon.env = environment
        self.containerd.start()

    def stop(self) -> None:
        for daemon in self._daemons:
            daemon.kill()
        self.sandbox.stop()

    def route_to(self, other: "Machine") -> None:
        for network, gateway in zip(other.pod_networks, other.addresses, strict=True):
            sh(*self.sandbox.in_network, "ip", "route", "add", network, "via", gateway)

    def load_image(self, name: str) -> None:
        """Makes busybox available under that name."""
        self._ctr("images", "import", "-", stdin=image_archive(name))

    def kill_containers(self) -> None:
        """As a reboot does."""
        for task in self._ctr("tasks", "list", "--quiet").split():
            self._ctr("tasks", "kill", "--all", "--signal=KILL", task)

    def stop_kubelet(self) -> None:
        sh(*self.sandbox.inside, "sh", "-c", _STOP_KUBELET)

    @cached_property
    def restart_kubelet(self) -> Path:
        """A program that a playbook can run in place of systemctl. Its arguments are further flags."""
        inside, kubelet = self.sandbox.inside, self.kubelet
        start = [
            "env",
            *(f"{name}={value}" for name, value in kubelet.env.items()),
            *inside,
            *kubelet.command,
        ]
        lines = [
            "#!/bin/sh",
            shlex.join([*inside, "sh", "-c", _STOP_KUBELET]),
            f'setsid --fork {shlex.join(start)} "$@" </dev/null >>{shlex.quote(str(kubelet.log))} 2>&1',
        ]
        program = scratch("restart-kubelet", "\n".join(lines))
        program.chmod(0o755)
        return program

    def rules(self) -> str:
        """Its firewall, with what kube-proxy has written."""
        command = [*self.sandbox.in_network, "nft", "list", "ruleset"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)

    def _ctr(self, *arguments: str, stdin: bytes = b"") -> str:
        ctr = [tool("ctr"), f"--address={_CONTAINERD_SOCKET}", "--namespace=k8s.io"]
        return subprocess.check_output([*self.sandbox.inside, *ctr, *arguments], input=stdin).decode()

    def _environment(self) -> dict[str, str]:
        """In which the node's programs find each other. Only an installed iptables has its usual names."""
        links = scratch("iptables")
        links.mkdir()
        for family, suffix in itertools.product(["iptables", "ip6tables"], ["", "-save", "-restore"]):
            (links / f"{family}{suffix}").symlink_to(node_file("usr/sbin/xtables-nft-multi"))
        extensions = node_file("usr/lib/*/xtables")
        return {
            "PATH": f"{links}:{node_file('usr/bin')}:{node_file('usr/sbin')}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(extensions.parent),
            "XTABLES_LIBDIR": str(extensions),
            "TMPDIR": str(self.sandbox.directory),
        }

    def _containerd_config(self) -> Path:
        ipam = {"type": "host-local", "ranges": [[{"subnet": network}] for network in self.pod_networks]}
        bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "ipam": ipam}
        networks = scratch("cni")
        networks.mkdir()
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
        (networks / "pods.conflist").write_text(json.dumps(network))
        config = f"""
            version = 2
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{BUSYBOX}"
            # Asking for a lower score takes CAP_SYS_RESOURCE, which a build machine may lack.
            restrict_oom_score_adj = true
            disable_apparmor = true
            cni = {{ bin_dir = "{node_file("usr/lib/cni")}", conf_dir = "{networks}" }}
        """
        return scratch("containerd", config)

    def _kubelet_flags(self, cluster: ControlPlane) -> Json:
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "evictionHard": {"memory.available": "1Mi"},
            "imageGCHighThresholdPercent": 100,
            "resolvConf": "",
            # Nothing serves it, but without one every pod gets MissingClusterDNS warnings.
            "clusterDNS": ["10.96.0.10"],
            "volumePluginDir": "/var/lib/kubelet/volumeplugins",
            "staticPodPath": str(self.static_pods),
            "makeIPTablesUtilChains": False,
            "tlsCertFile": str(cluster.serving.cert_file),
            "tlsPrivateKeyFile": str(cluster.serving.key_file),
            "authentication": {"x509": {"clientCAFile": str(cluster.ca.cert_file)}},
            "authorization": {"mode": "AlwaysAllow"},
        }
        return {
            "config": scratch("kubelet", json.dumps(config)),
            "kubeconfig": cluster.kubeconfig,
            "node-ip": self.addresses[0],
            "container-runtime-endpoint": f"unix://{_CONTAINERD_SOCKET}",
        }


def _kube_proxy_flags(cluster: ControlPlane) -> Json:
    return {
        "kubeconfig": cluster.kubeconfig,
        "proxy-mode": "iptables",
        "cluster-cidr": ",".join(POD_NETWORKS),
        "oom-score-adj": 0,
        # Zero leaves each of these settings of the kernel as it is.
        "conntrack-max-per-core": 0,
        "conntrack-tcp-timeout-established": 0,
        "conntrack-tcp-timeout-close-wait": 0,
    }
