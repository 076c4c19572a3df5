"""Completes a task's arguments on the controller, runs the binary, and shows its progress and failure."""

from __future__ import annotations

import datetime
import json
import os
import re
import sys
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.module_utils.common.text.converters import to_text
from ansible.release import __version__

# Ansible gives a plain role no way to import its own code. The collection has this file in plugins/action.
HERE = Path(__file__).resolve().parent
ROLE = HERE.parents[1] / "roles/kube_converge" if HERE.name == "action" else HERE.parent
sys.path.append(str(ROLE / "plugin_utils"))

from kube_converge_action import ANSIBLE, Json, SetupError, defaults, is_path, output, template
from kube_converge_action.kubectl import kubectl_connection
from kube_converge_action.wait import WaitingAction

WIDEST_REPORT = 100
COLLECTION = "converge.k8s" if __name__.startswith("ansible_collections.") else "ansible.legacy"
JOB_MODULE = f"{COLLECTION}.kube_converge_job"


def plain(value: object) -> object:
    """JSON for what YAML and Ansible add: dates, sets, bytes and vault-encrypted text."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Set) else to_text(value)


def untrusted(result: Json) -> Json:
    """Keep text from the cluster from being run as a template. Ansible 2.19 does so by itself."""
    if ANSIBLE >= (2, 19):
        return result
    from ansible.utils.unsafe_proxy import wrap_var

    return dict(wrap_var(result))


def checks_in(arguments: Json) -> list[Json]:
    """The mappings that hold a check's options. The binary is the judge of anything malformed."""
    listed = arguments.get("checks")
    return (
        [arguments, *(each for each in listed if isinstance(each, dict))]
        if isinstance(listed, list)
        else [arguments]
    )


class ActionModule(WaitingAction):
    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        try:
            arguments = self._arguments()
            if self._task.async_val:
                return self._start_job(JOB_MODULE, json.dumps(arguments | self._settings(), default=plain))
            result = self._check(arguments)
        except SetupError as error:
            result = self._failure(str(error), error.rc)
        except OSError as error:
            result = self._failure(str(error), 2)

        report = result.pop("_ansible_kube_converge_report", "")
        if output.is_final_attempt(self._task) and report:
            output.show(f"kube_converge on {self._host_label()}:\n{report.rstrip()}", constants.COLOR_ERROR)
        return untrusted(result)

    def _host_label(self) -> str:
        return " -> ".join(filter(None, [self._vars.get("inventory_hostname"), self._task.delegate_to]))

    def _has_no_log(self) -> bool:
        return bool(self._task.no_log or self._play_context.no_log or constants.DEFAULT_NO_LOG)

    def _failure(self, message: str, rc: int) -> Json:
        result = {"changed": False, "failed": True, "rc": rc, "converged": False, "checks": []}
        # As the binary does: from 2.19 on, Ansible prints `msg` even under `no_log`.
        if self._has_no_log() and ANSIBLE >= (2, 19):
            return result | {"msg": "kube_converge failed, and no_log hides why", "hidden_msg": message}
        return result | {"msg": message}

    def _settings(self) -> Json:
        """What Ansible would tell a module about the task."""
        return {
            "_ansible_check_mode": bool(self._task.check_mode),
            "_ansible_no_log": self._has_no_log(),
            "_ansible_version": __version__,
        }

    def _check(self, arguments: Json) -> Json:
        width = {"_ansible_kube_converge_width": min(self._display.columns, WIDEST_REPORT)}
        result = self._wait(
            json.dumps(arguments | self._settings() | width, default=plain),
            lambda line: output.show(f"{self._host_label()}: {line}", constants.COLOR_SKIP),
        )
        if result["rc"] == 2:
            result["msg"] += self._advice_on_controller_files(arguments, result["msg"])
        if self._vars.get("kube_converge_for_kubectl"):
            result["kubectl"] = kubectl_connection(defaults.connection_of(arguments), self._environment())
        return result

    def _environment(self) -> Json:
        """The binary's variables, as far as the controller knows them."""
        given: Json = {}
        self._compute_environment_string(given)
        return {**os.environ, **given} if self._is_local() else given

    def _arguments(self) -> Json:
        given = defaults.ModuleDefaults(
            self._task.module_defaults or [], self._render_default, self._is_local()
        )
        own = {**self._task.args, **given.ours(self._task.args)}
        shared = given.of_kubernetes_core(own)
        # The round trip makes a plain copy: with `until`, the task's arguments are used again.
        arguments: Json = json.loads(json.dumps(own | shared, default=plain))
        if self._is_local() and is_path(arguments.get("kubeconfig")):
            paths = arguments["kubeconfig"].split(os.pathsep)
            if "kubeconfig" in shared:
                # The very file that kubernetes.core reads: files/ comes first, and `~` ignores `become`.
                paths = [self._on_controller("files", path) or path for path in paths if path]
            arguments["kubeconfig"] = os.pathsep.join(map(self._local_file, paths))
        for check in checks_in(arguments):
            if check.get("check") in ("manifest", "admission") and check.get("template") is not None:
                if others := [name for name in ("definition", "src") if check.get(name) is not None]:
                    raise SetupError(f"`template` and `{others[0]}` exclude each other: give one of them")
                texts = [self._render(*each) for each in template.templates(check.pop("template"))]
                check["definition"] = texts[0] if len(texts) == 1 else texts
            if self._is_local() and is_path(check.get("src")):
                check["src"] = self._local_file(check["src"])
        return arguments

    def _render_default(self, value: Any) -> Any:
        rendered = self._templar.template(value)
        if ANSIBLE < (2, 19) and isinstance(rendered, Mapping):
            return {name: each for name, each in rendered.items() if each != self._vars.get("omit")}
        return rendered

    def _render(self, path: str, settings: Json) -> Any:
        found = self._on_controller("templates", path)
        if not found or not os.path.isfile(found):
            raise SetupError(
                f"`template`: the controller has no file {path}, beside the task or in templates/"
            )
        directories = [*self._task.get_search_path(), self._loader.get_basedir(), os.path.dirname(found)]
        try:
            text = Path(self._loader.get_real_file(found)).read_text(encoding="utf-8")
            return template.render(self._templar, text, settings, self._vars, directories) or ""
        except (AnsibleError, UnicodeError) as error:
            raise SetupError(f"`template`: {found}: {error}") from error

    def _on_controller(self, folder: str, path: str) -> str | None:
        try:
            return str(self._find_needle(folder, path))
        except AnsibleFileNotFound:
            return None

    def _local_file(self, path: str) -> str:
        """As kubernetes.core does on a local connection: look in files/ too, and open a vault."""
        beside_playbook = os.path.join(self._loader.get_basedir(), path)
        found = beside_playbook if os.path.exists(beside_playbook) else self._on_controller("files", path)
        # Under `become` the binary has another home, and may read what we cannot.
        if not path or path.startswith(("~", "$")) or not found or not os.access(found, os.R_OK):
            return path
        readable = str(self._loader.get_real_file(found)) if os.path.isfile(found) else found
        return path if os.path.normpath(readable) == os.path.normpath(beside_playbook) else readable

    def _advice_on_controller_files(self, arguments: Json, message: str) -> str:
        for src in (check["src"] for check in checks_in(arguments) if is_path(check.get("src"))):
            if not re.search(f"{re.escape(src)}.*(no such file|not exist)", message, re.IGNORECASE):
                continue
            file = self._on_controller("files", src)
            if not file or src.endswith(".j2"):
                if found := file or self._on_controller("templates", src):
                    return f". {found} is a template on the controller: write `template: {file or src}`"
                continue
            lookup = f"write `definition: \"{{{{ lookup('ansible.builtin.file', '{src}') }}}}\"`"
            instead = lookup if os.path.isfile(file) else "copy the directory to the host"
            return f". {file} is only on the controller: {instead}, or use `delegate_to: localhost`"
        return ""
