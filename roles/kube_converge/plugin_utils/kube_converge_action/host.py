"""Runs the binary on the task's host, uploading it only the first time.

A task that passes at once costs one command: a few lines of POSIX shell pick the binary by `uname`, find it
in the cache and run it with the arguments on standard input. The host needs no Python.
"""

from __future__ import annotations

import contextlib
import contextvars
import json
import os
import queue
import re
import threading
from collections.abc import Callable
from pathlib import Path
from shlex import quote
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from . import Json, SetupError
from .binaries import available_binaries, binary_for, fingerprint
from .shell import (
    CACHES,
    FIND_IN_CACHE,
    FIND_IN_PLACE,
    INSTALL,
    LOCATE,
    PRELUDE,
    assign,
    by_platform,
    one_line,
)


class NoAnswer(AnsibleConnectionFailure):  # type: ignore[misc]
    """A connection whose packets are dropped. ssh would not notice for hours."""


def within(limit: float | None, work: Callable[[], Any]) -> Any:
    """A connection plugin's command cannot be cut short, so one that hangs is left to its thread."""
    outcomes: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put((work(), None))
        except Exception as error:
            outcomes.put((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=[attempt], daemon=True).start()
    try:
        value, error = outcomes.get(timeout=limit)
    except queue.Empty:
        raise NoAnswer(f"the host has not answered for {limit} seconds") from None
    if error:
        raise error
    return value


class BinaryAction(ActionBase):  # type: ignore[misc]
    """An action that can reach the binary."""

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        self._vars = task_vars or {}
        self._use_stdin = self._stdin_may_work()
        return dict(super().run(tmp, task_vars))

    def _start_job(self, module: str, arguments: str) -> Json:
        module_args = {"binary": self._with_binary(LOCATE, b"")[1], "arguments": arguments}
        return dict(self._execute_module(module, module_args, task_vars=self._vars, wrap_async=True))

    def _with_binary(
        self, action: str, data: bytes, limit: float | None = None, may_upload: bool = True
    ) -> tuple[str, str]:
        """Find the host's binary, uploading it if need be, and return the answer of `action`."""
        own_build = self._setting("kube_converge_binary")
        if own_build and not own_build.startswith("~"):
            own_build = os.path.join(self._loader.get_basedir(), own_build)
        binaries = available_binaries(own_build)

        if self._is_local():
            choice = by_platform({key: assign(file=path) for key, path in binaries.items()})
            word, text = self._shell(action + choice + one_line(FIND_IN_PLACE), data, limit)
            if word != "missing":
                return word, text

        caches = assign(base=self._setting("kube_converge_cache_dir")) + one_line(CACHES)
        choice = by_platform({key: fingerprint(path) for key, path in binaries.items()})
        find = action + choice + caches + one_line(FIND_IN_CACHE)
        word, text = self._shell(find, data, limit)
        if word == "missing" and may_upload:
            self._upload(binary_for(text, binaries), caches)
            word, text = self._shell(find, data, limit)
        if word == "missing":
            raise SetupError(f"kube-converge was uploaded for {text}, but the host does not find it")
        return word, text

    def _upload(self, binary: Path, caches: str) -> None:
        self._display.vv(f"kube_converge: uploading {binary}")
        script = fingerprint(binary) + caches + one_line(INSTALL)
        word, text = self._shell(script, binary.read_bytes())
        if word == "refused":
            raise SetupError(
                f"no directory on the host can hold the kube-converge binary: {text}. Set "
                "kube_converge_cache_dir to one that is writable and not mounted noexec"
            )
        if word == "unfit":
            raise SetupError(
                f"{binary} does not run on the host: {text}. "
                "`scripts/build` makes a static binary, which needs no library there"
            )
        if word != "installed":
            raise SetupError(f"{binary} did not arrive whole in {text}: is the disk full?")

    def _shell(self, script: str, data: bytes, limit: float | None = None) -> tuple[str, str]:
        """Run a script with `data` as its input; return the first word and rest of its answer."""
        command = " ".join(
            (self._compute_environment_string(), "/bin/sh -c", quote(one_line(PRELUDE) + script))
        )
        ran = within(None if self._is_local() else limit, lambda: self._execute(command, data))

        for line in reversed(ran["stdout"].splitlines()):
            if line.startswith("@kube-converge ") and line.split()[1] != "terminal":
                word, text = line.removeprefix("@kube-converge ").partition(" ")[::2]
                return word, text
            # A terminal echoes the arguments, which must not be taken for the result.
            with contextlib.suppress(ValueError):
                if line.startswith("{") and {"rc", "failed"} <= json.loads(line).keys():
                    return "result", line

        output = f"{ran['stdout']} {ran['stderr']}".strip()
        if self._use_stdin and re.search(r"@kube-converge terminal|\btty\b", output):
            self._use_stdin = False  # sudo's requiretty, or RequestTTY in ssh's configuration
            return self._shell(script, data, limit)
        raise SetupError(f"kube-converge gave no result (exit status {ran['rc']}): {output[-2000:]}")

    def _execute(self, command: str, data: bytes) -> Any:
        if self._use_stdin:
            # Without any input, ssh would ask for a terminal.
            return self._low_level_execute_command(command, in_data=data or b"\n")
        if not data:
            return self._low_level_execute_command(f"{command} </dev/null")
        directory = self._make_tmp_path()
        try:
            file = self._transfer_data(self._connection._shell.join_path(directory, "input"), data)
            self._fixup_perms2([directory, file], execute=False)
            return self._low_level_execute_command(f"{command} <{quote(file)}")
        finally:
            self._remove_tmp_path(directory)

    def _stdin_may_work(self) -> bool:
        """Whether to try standard input, which unlike pipelining needs no setting."""
        options = ("ssh_args", "ssh_common_args", "ssh_extra_args")
        ssh_args = " ".join(self.get_connection_option(name) or "" for name in options).strip()
        if ssh_args and re.search(r"(^|\s)-t+(\s|$)|RequestTTY[= ]+(yes|force)", ssh_args, re.IGNORECASE):
            return False
        # Methods other than sudo, and any local password prompt, take over standard input.
        become = self._connection.become
        if become and (become.name != "sudo" or (self._is_local() and become.get_option("become_pass"))):
            return False
        return bool(self._connection.has_pipelining)

    def _is_local(self) -> bool:
        return bool(self._connection.transport == "local")

    def _setting(self, name: str) -> str:
        """A variable of the host that really runs the task."""
        delegated = self._vars.get("ansible_delegated_vars", {})
        variables = delegated.get(self._task.delegate_to, self._vars)
        return str(self._templar.template(variables.get(name) or "") or "")
