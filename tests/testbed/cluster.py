"""A control plane with one node, and the things that tests make on it."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from .api import Json
from .control_plane import ControlPlane
from .kubelet import Kubelet
from .network import NODE_ADDRESS, Laptop, shared_laptop
from .processes import eventually, tool, unique
from .product import Product

# Left behind, these would change what later tests see, whoever created them.
_SWEPT = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "CustomResourceDefinition"]
_RBAC = "rbac.authorization.k8s.io"


def rule(verbs: str, resources: str, groups: str = "*") -> Json:
    """An RBAC rule from space-separated words."""
    return {"verbs": verbs.split(), "resources": resources.split(), "apiGroups": groups.split(" ")}


class Cluster(ControlPlane):
    def __init__(self, address: str = NODE_ADDRESS) -> None:
        super().__init__(address)
        self.kubelet = Kubelet(self.api, self.serving)
        self._cleanups = [contextlib.ExitStack()]

    def __enter__(self) -> Self:
        self.defer(self.stop)
        self.defer(self.kubelet.stop)
        self.start()
        self.kubelet.start()
        # The controllers have started once they have made this Service's EndpointSlice.
        spec = {"selector": {"app": "none"}, "ports": [{"port": 1}]}
        self.api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "canary"}, "spec": spec})
        self.api.wait_all("EndpointSlice", bool, labelSelector="kubernetes.io/service-name=canary")
        self.api.delete("Service", "canary")
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanups[0].close()

    def defer(self, cleanup: Callable[[], object]) -> None:
        """Runs `cleanup` when the current scope, usually the test, ends."""
        self._cleanups[-1].callback(cleanup)

    @contextlib.contextmanager
    def scope(self) -> Iterator[Self]:
        """Removes the cluster-wide objects, servers and runs made inside. Namespaces are unique, and stay."""
        before, written = self._swept(), len(self.api.cluster_wide)
        self._cleanups.append(contextlib.ExitStack())
        try:
            yield self
        finally:
            self._cleanups.pop().close()
            self.kubelet.release()
            made = [(each["kind"], each["metadata"]["name"]) for each in self.api.cluster_wide[written:]]
            del self.api.cluster_wide[written:]
            swept = [each for each in self._swept() if each not in before]
            for kind, name in swept + [each for each in made if each[0] not in ("Namespace", *_SWEPT)]:
                self.api.delete(kind, name)
            for kind, name in swept:
                self.api.wait_gone(kind, name)

    def _swept(self) -> list[tuple[str, str]]:
        return [(kind, each["metadata"]["name"]) for kind in _SWEPT for each in self.api.items(kind)]

    def namespace(self, name: str = "") -> str:
        """Creates a namespace, by default with a new name."""
        name = name or unique("test")
        self.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        return name

    def user(self, name: str, rules: Sequence[Json] = (), namespace: str = "") -> Json:
        """The kubeconfig `user` entry of someone who has exactly these rights."""
        identity = self.ca.issue(name)
        if rules:
            self.grant(name, rules, namespace)
        return {"client-certificate": str(identity.cert_file), "client-key": str(identity.key_file)}

    def grant(self, user: str, rules: Sequence[Json], namespace: str = "") -> None:
        """Adds rights, everywhere or in one namespace, and waits until they are in force."""
        api, role = self.api.within(namespace), "Role" if namespace else "ClusterRole"
        common: Json = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": unique("grant")}}
        api.create(common | {"kind": role, "rules": [*rules, rule("get", common["metadata"]["name"])]})
        reference = {"apiGroup": _RBAC, "kind": role, "name": common["metadata"]["name"]}
        subjects = [{"apiGroup": _RBAC, "kind": "User", "name": user}]
        api.create(common | {"kind": f"{role}Binding", "roleRef": reference, "subjects": subjects})
        # The extra rule names no real resource: it only shows when this very grant has taken effect.
        marker = {"verb": "get", "resource": reference["name"], "namespace": namespace}
        review = {"spec": {"user": user, "resourceAttributes": marker}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: api.request("POST", path, review)["status"]["allowed"], f"the rights of {user}")

    def limit_seats(self, user: str) -> None:
        """Gives a user a priority level of 3 seats, beyond which the API server answers 429."""
        group = self.api.request("GET", "/apis/flowcontrol.apiserver.k8s.io")
        common: Json = {"apiVersion": group["preferredVersion"]["groupVersion"], "metadata": {"name": user}}
        # One share is 600 / 246 seats, rounded up.
        limited = {"nominalConcurrencyShares": 1, "borrowingLimitPercent": 0}
        if self.minor_version < 26:
            limited = {"assuredConcurrencyShares": 1}
        level = {"type": "Limited", "limited": limited | {"limitResponse": {"type": "Reject"}}}
        self.api.create(common | {"kind": "PriorityLevelConfiguration", "spec": level})
        everything = {
            "subjects": [{"kind": "User", "user": {"name": user}}],
            "resourceRules": [rule("*", "*") | {"namespaces": ["*"], "clusterScope": True}],
            "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
        }
        schema = {"priorityLevelConfiguration": {"name": user}, "matchingPrecedence": 50}
        self.api.create(common | {"kind": "FlowSchema", "spec": schema | {"rules": [everything]}})
        self.api.wait("FlowSchema", user, lambda found: "'Found'" in str(found["status"]))

    def product(
        self,
        kubeconfig: Path | None = None,
        laptop: bool | Laptop = False,
        env: Mapping[str, str] | None = None,
    ) -> Product:
        """The binary as the administrator on the node, unless told otherwise."""
        host = shared_laptop() if laptop is True else laptop
        environment = {"KUBECONFIG": str(kubeconfig or self.kubeconfig), **(env or {})}
        product = Product(environment, host.prefix if host else ())
        self.defer(product.stop)
        return product

    def kubectl(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [tool("kubectl"), f"--kubeconfig={self.kubeconfig}", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
