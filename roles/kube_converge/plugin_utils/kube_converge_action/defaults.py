"""The connection options that a play's `module_defaults` give to kubernetes.core, or to us."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError

from . import Json, SetupError, is_path

Render = Callable[[Any], Any]

# Ansible applies these itself, but not to the other way of installing the module,
# and before 2.19 not to an option that is `omit`, as in the roles' tasks.
OURS = ("group/converge.k8s.k8s", "converge.k8s.kube_converge", "kube_converge")

# The second is what `group/k8s` stands for.
K8S_GROUP = ("group/kubernetes.core.k8s", "group/ansible.builtin.k8s")
HELM_GROUP = ("group/kubernetes.core.helm",)
# The modules that talk to a cluster, by the group that holds them. A group stands for its first module.
MODULES = {
    K8S_GROUP: ("k8s", "k8s_info", "k8s_exec", "k8s_log", "k8s_scale", "k8s_service", "k8s_cp", "k8s_drain"),
    HELM_GROUP: ("helm", "helm_info"),
}
UNGROUPED = ("k8s_cluster_info", "k8s_json_patch", "k8s_rollback", "k8s_taint")

ALIASES = {
    "ssl_ca_cert": "ca_cert",
    "cert_file": "client_cert",
    "key_file": "client_key",
    "verify_ssl": "validate_certs",
    "kubeconfig_path": "kubeconfig",
    "kube_context": "context",
}
CLUSTER = ("kubeconfig", "context", "host")
CONNECTION = {
    *CLUSTER,
    *("proxy", "no_proxy", "proxy_headers"),
    *("api_key", "username", "password", "impersonate_user", "impersonate_groups"),
    *ALIASES.values(),
}


def connection_of(arguments: Mapping[str, Any]) -> Json:
    """The connection options that are set, under their main names."""
    named = {ALIASES.get(name, name): value for name, value in arguments.items()}
    return {name: value for name, value in named.items() if name in CONNECTION and value not in (None, "")}


class ModuleDefaults:
    def __init__(self, levels: list[Json], render: Render, is_local: bool) -> None:
        # As in Ansible, the innermost entry under a key replaces the outer ones whole.
        self._entries = {key: entry for level in levels for key, entry in level.items()}
        self._render = render
        self._is_local = is_local

    def ours(self, arguments: Json) -> Json:
        """What Ansible has left out of our own defaults. An option that a task sets to null stays unset."""
        own = connection_of(arguments)
        if own.keys() & {"kubeconfig", "host"}:
            return {}
        given = {ALIASES.get(name, name) for name in arguments}
        return {name: value for name, value in _added(own, self._under(OURS)).items() if name not in given}

    def of_kubernetes_core(self, arguments: Json) -> Json:
        """What the defaults of kubernetes.core add to a task's connection options.

        A task that names its own cluster takes nothing, so that no credential goes to another one.
        """
        own = connection_of(arguments)
        if own.keys() & {"kubeconfig", "host"}:
            return {}
        found = {key: added for key, options in self._neighbours() if (added := _added(own, options))}
        naming = {key: options for key, options in found.items() if options.keys() & CLUSTER}
        if not naming:
            return next(iter(found.values()), {})
        (first, chosen), *others = naming.items()
        for key, options in others:
            if self._cluster(own | options) != self._cluster(own | chosen):
                raise SetupError(
                    f"`module_defaults` name two clusters: {first} has {_described(chosen)}, and {key} has "
                    f"{_described(options)}. Give this task the `kubeconfig` and `context` of the one to check"
                )
        return chosen

    def _neighbours(self) -> Iterator[tuple[str, Json]]:
        """The options that each module gets, under the key that sets them last."""
        for group, modules in MODULES.items():
            shared = self._under(group)
            main, *others = (f"kubernetes.core.{module}" for module in modules)
            own = self._under((main,))
            yield (main if own else group[0]), shared | own
            if any(name in shared and shared[name] != own.get(name, shared[name]) for name in CLUSTER):
                yield group[0], shared
            yield from ((key, shared | options) for key in others if (options := self._under((key,))))
        for key in (f"kubernetes.core.{module}" for module in UNGROUPED):
            yield key, self._under((key,))

    def _under(self, keys: tuple[str, ...]) -> Json:
        merged: Json = {}
        for key in filter(self._entries.__contains__, keys):
            entry = self._entries[key]
            try:
                # Other options may use variables that only their own tasks define.
                options = entry if isinstance(entry, Mapping) else self._render(entry) or {}
                merged |= connection_of(self._render(connection_of(options)))
            except AnsibleError as error:
                raise SetupError(
                    f"`module_defaults` of {key} may name the cluster, but cannot be read here: {error} "
                    "Give this task its own `kubeconfig`"
                ) from error
        return merged

    def _cluster(self, options: Json) -> tuple[object, ...]:
        """Equal for two spellings of one cluster, as far as the controller can tell."""
        kubeconfig, context = options.get("kubeconfig"), options.get("context")
        if isinstance(kubeconfig, str):
            kubeconfig = os.path.normpath(kubeconfig)
            if self._is_local:
                with contextlib.suppress(OSError, ValueError, yaml.YAMLError):
                    kubeconfig = yaml.safe_load(Path(os.path.expanduser(kubeconfig)).read_bytes())
        if isinstance(kubeconfig, Mapping):
            context = context or kubeconfig.get("current-context")
        return kubeconfig, context, str(options.get("host", "")).rstrip("/")


def _added(own: Json, shared: Json) -> Json:
    if "context" in own and "host" in shared:
        return {}
    return {name: value for name, value in shared.items() if name not in own}


def _described(options: Json) -> str:
    """Where the options lead, without a kubeconfig's content or the credentials in a URL."""
    words = []
    if kubeconfig := options.get("kubeconfig"):
        words.append(f"the kubeconfig {kubeconfig}" if is_path(kubeconfig) else "an inline kubeconfig")
    if context := options.get("context"):
        words.append(f"the context {context}")
    if host := options.get("host"):
        words.append(f"the host {str(host).rpartition('@')[2]}")
    return " with ".join(words)
