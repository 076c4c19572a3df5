"""Objects that many tests need."""

from collections.abc import Sequence

from .api import Json
from .cluster import Cluster
from .processes import unique


def config_map(name: str, **metadata: object) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def service(name: str, app: str = "web", target: int | str = 8080, **spec: object) -> Json:
    spec = {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": target}], **spec}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def ingress(name: str, backend: str, port: int = 80, **spec: object) -> Json:
    """Sends all of NAME.example.com to one Service."""
    path = {
        "path": "/",
        "pathType": "Prefix",
        "backend": {"service": {"name": backend, "port": {"number": port}}},
    }
    spec = {"rules": [{"host": f"{name}.example.com", "http": {"paths": [path]}}], **spec}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name}, "spec": spec}


def crd(
    group: str,
    kind: str = "Widget",
    versions: Sequence[str] = ("v1",),
    status: bool = False,
    short_names: Sequence[str] = (),
    **spec: object,
) -> Json:
    """A kind that takes any fields, stored in its first version. One named Cluster* has no namespace."""
    plural = f"{kind.lower()}s"
    common: Json = {
        "served": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    if status:
        common["subresources"] = {"status": {}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster" if kind.startswith("Cluster") else "Namespaced",
            "names": {"kind": kind, "plural": plural, "shortNames": list(short_names)},
            "versions": [common | {"name": each, "storage": each == versions[0]} for each in versions],
            **spec,
        },
    }


def widget(cluster: Cluster) -> Json:
    """Creates an object of a new custom kind, and returns the `resource` check for it."""
    api, group = cluster.api.within(cluster.namespace()), f"{unique('group')}.example.com"
    api.create(crd(group))
    api.create({"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}})
    return {"check": "resource", "kind": f"widgets.{group}", "name": "one", "namespace": api.namespace}


def broken_api_service(group: str) -> Json:
    """An aggregated API whose Service does not exist, as when metrics-server is down."""
    service = {"namespace": "default", "name": "missing"}
    priority = {"groupPriorityMinimum": 100, "versionPriority": 100}
    return {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": f"v1.{group}"},
        "spec": {"group": group, "version": "v1", "service": service, "insecureSkipTLSVerify": True}
        | priority,
    }
