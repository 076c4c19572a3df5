"""Objects that many tests need."""

from .api import Json
from .cluster import Cluster
from .processes import unique


def config_map(name: str, **metadata: object) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def crd(group: str, kind: str = "Widget", versions: tuple[str, ...] = ("v1",), **spec: object) -> Json:
    """A namespaced kind that takes any fields. The first version is the stored one."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [{"name": v, "served": True, "storage": v == versions[0], "schema": schema} for v in versions]
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": served, **spec},
    }


def widget(cluster: Cluster) -> Json:
    """Creates an object of a new custom kind, and returns the `resource` check for it."""
    api, group = cluster.api.within(cluster.namespace()), f"{unique('group')}.example.com"
    api.create(crd(group))
    api.create({"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}})
    return {"check": "resource", "kind": f"widgets.{group}", "name": "one", "namespace": api.namespace}


def deployment(name: str, labels: dict[str, str], pod_spec: Json, replicas: int = 1) -> Json:
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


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
