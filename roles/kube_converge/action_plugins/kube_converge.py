"""Run the kube-converge binary on the task's host, uploading it only the first time.

A task normally costs one command: a few lines of POSIX shell pick the binary by `uname`, find it
in the cache and run it with the arguments on standard input. The host needs no Python.
"""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping, Set
from pathlib import Path
from shlex import quote
from typing import Any

from ansible import constants
from ansible.module_utils.common.text.converters import to_text
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as ansible_version

# Every script answers with one line: the binary's JSON, or `@kube-converge WORD [TEXT]`.
# The scripts are sent on one line, for the sake of odd login shells, so every command ends in `;`.
PRELUDE = """
    PATH=$PATH:/usr/bin:/bin;
    say() { echo "@kube-converge $*"; exit; };
    drain() { cat >/dev/null; };
    if [ -t 0 ]; then say terminal; fi;
    platform=$(uname -sm);
"""

# Sets "$@" to the directories that may hold the cache. `sudo -E` leaves another user's HOME.
CACHES = """
    own=kube-converge-$(id -u);
    if [ -n "$base" ]; then
        case $base in "~" | "~/"*) base=$HOME${base#?};; esac;
        set -- "$base/$own";
    else
        set -- "/var/tmp/$own" "/tmp/$own" "/dev/shm/$own";
        if [ -O "$HOME" ]; then set -- "$HOME/.cache/kube-converge" "$@"; fi;
    fi;
    private() { [ -O "$1" ] && case $(ls -ld -- "$1") in drwx--[-S]---*) ;; *) false;; esac; };
"""

FIND_IN_PLACE = """
    if [ -x "$file" ]; then found "$file"; fi;
    drain; say missing "$platform";
"""

# The size catches a file that a power cut left short.
FIND_IN_CACHE = """
    for dir; do
        file=$dir/kube-converge-$sum;
        if [ -x "$file" ] && private "$dir" && [ $(wc -c <"$file") = "$size" ]; then
            found "$file";
        fi;
    done;
    drain; say missing "$platform";
"""

# The final name appears by a rename, so runs that race never see half a file.
INSTALL = """
    umask 077; new=; refused=;
    trap 'rm -f -- "$new"' EXIT;
    usable() {
        why="cannot be created"; mkdir -p -- "$1" 2>/dev/null || [ -d "$1" ] || return;
        why="is not a directory of this user with mode 700"; private "$1" || return;
        why="cannot be written"; new=$(mktemp "$1/kube-converge-new.XXXXXX" 2>/dev/null) || return;
        why="has no room"; { echo exit >"$new" && chmod 700 "$new"; } 2>/dev/null || return;
        why="does not allow programs to run (noexec)"; "$new" 2>/dev/null || return;
        why="has no room"; set -- $(df -Pk "$1" 2>/dev/null | tail -n 1);
        case $2:$4 in 0:* | *: | *:*[!0-9]*) ;; *) [ "$4" -gt $((size / 1024)) ];; esac;
    };
    for dir; do
        if usable "$dir"; then
            cat >"$new" && [ $(wc -c <"$new") = "$size" ] || say damaged "$dir";
            if command -v sha256sum >/dev/null; then
                [ "$(sha256sum <"$new")" = "$sum  -" ] || say damaged "$dir";
            fi;
            output=$("$new" --version 2>&1) || say unfit $output;
            mv -f -- "$new" "$dir/kube-converge-$sum" || say damaged "$dir";
            find "$dir" -name "kube-converge-*" -mtime +7 -exec rm -f {} + 2>/dev/null;
            say installed;
        fi;
        rm -f -- "$new"; refused="$refused; $dir $why";
    done;
    drain; say refused "${refused#; }";
"""

RUN = 'found() { exec "$1" -; };'
LOCATE = 'found() { say found "$1"; };'

ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64", 0xF3: "riscv64"}
ANY_PLATFORM = "*"


class SetupError(Exception):
    """The binary could not be run; the text says why and what to do."""


def one_line(script: str) -> str:
    return re.sub(r"\n\s*", " ", script)


def assign(**values: object) -> str:
    return "".join(f"{name}={quote(str(value))}; " for name, value in values.items())


def by_platform(assignments: Mapping[str, str]) -> str:
    arms = "".join(
        f"{platform if platform == ANY_PLATFORM else quote(platform)}) {text};; "
        for platform, text in assignments.items()
    )
    return f'case $platform in {arms}*) drain; say missing "$platform";; esac;'


def files_dir() -> Path:
    """The role's files/, seen from the role's action_plugins/ or the collection's plugins/action/."""
    here = Path(__file__).resolve().parent
    if here.name == "action":
        return here.parents[1] / "roles/kube_converge/files"
    return here.parent / "files"


def platform_of(binary: Path) -> str | None:
    """What `uname -sm` prints where the binary runs, if its header tells."""
    with binary.open("rb") as file:
        header = file.read(20)
    machine = ELF_MACHINES.get(int.from_bytes(header[18:20], "little"))
    return f"Linux {machine}" if header.startswith(b"\x7fELF") and machine else None


def available_binaries(own_build: str) -> dict[str, Path]:
    """The controller's binaries by platform: the user's own, else the role's, else one on PATH."""
    if own_build:
        path = Path(os.path.expanduser(own_build))
        if not path.is_file():
            raise SetupError(f"kube_converge_binary is {path}, which is no file on the controller")
        return {platform_of(path) or ANY_PLATFORM: path}
    binaries = {}
    if installed := shutil.which("kube-converge"):
        path, controller = Path(installed).resolve(), os.uname()
        binaries[platform_of(path) or f"{controller.sysname} {controller.machine}"] = path
    for path in files_dir().glob("kube-converge-*"):
        if not path.suffix:
            binaries["Linux " + path.name.removeprefix("kube-converge-")] = path
    return binaries


def checksum(binary: Path) -> str:
    """SHA-256, remembered in the run's temporary directory because each task is a new process."""
    stat = binary.stat()
    identity = f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_ctime_ns}"
    memo = Path(constants.DEFAULT_LOCAL_TMP, f"kube-converge-{identity}")
    with contextlib.suppress(OSError):
        return os.readlink(memo)
    digest = hashlib.sha256(binary.read_bytes()).hexdigest()
    with contextlib.suppress(OSError):
        memo.symlink_to(digest)
    return digest


def fingerprint(binary: Path) -> str:
    return assign(sum=checksum(binary), size=binary.stat().st_size)


def plain(value: object) -> object:
    """JSON for what YAML and Ansible add: dates, sets, bytes and vault-encrypted text."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Set) else to_text(value)


def untrusted(result: dict[str, Any]) -> dict[str, Any]:
    """Keep text from the cluster from being run as a template. Ansible 2.19 does so by itself."""
    if tuple(map(int, ansible_version.split(".")[:2])) >= (2, 19):
        return result
    from ansible.utils.unsafe_proxy import wrap_var

    return dict(wrap_var(result))


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self._vars = task_vars or {}
        self._use_stdin = self._stdin_may_work()
        arguments = json.dumps(self._task.args, default=plain)
        try:
            if self._task.async_val:
                return self._start_job(arguments)
            return untrusted(json.loads(self._with_binary(RUN, arguments.encode(), "result")))
        except (SetupError, OSError) as error:
            failure = {"changed": False, "failed": True, "rc": 2, "converged": False, "checks": []}
            return untrusted({**failure, "msg": str(error)})

    def _start_job(self, arguments: str) -> dict[str, Any]:
        """Ansible's job runner takes only a module, so library/kube_converge.py starts the binary."""
        binary = self._with_binary(LOCATE, b"\n", "found")
        module_args = {**json.loads(arguments), "_ansible_kube_converge_binary": binary}
        return dict(self._execute_module(module_args=module_args, task_vars=self._vars, wrap_async=True))

    def _with_binary(self, action: str, data: bytes, expected: str) -> str:
        """Find the host's binary, uploading it if need be, and return the answer of `action`."""
        own_build = self._setting("kube_converge_binary")
        if own_build and not own_build.startswith("~"):
            own_build = os.path.join(self._loader.get_basedir(), own_build)
        binaries = available_binaries(own_build)

        if self._is_local():
            choice = by_platform({key: assign(file=path) for key, path in binaries.items()})
            word, text = self._shell(action + choice + one_line(FIND_IN_PLACE), data)
            if word == expected:
                return text

        caches = assign(base=self._setting("kube_converge_cache_dir")) + one_line(CACHES)
        choice = by_platform({key: fingerprint(path) for key, path in binaries.items()})
        find = action + choice + caches + one_line(FIND_IN_CACHE)
        word, text = self._shell(find, data)
        if word == "missing":
            self._upload(self._binary_for(text, binaries), caches)
            word, text = self._shell(find, data)
        if word != expected:
            raise SetupError(f"kube-converge was uploaded, but cannot be used: {word} {text}")
        return text

    def _binary_for(self, platform: str, binaries: Mapping[str, Path]) -> Path:
        if binary := binaries.get(platform) or binaries.get(ANY_PLATFORM):
            return binary
        system, _, machine = platform.partition(" ")
        have = ", ".join(f"{path} is for {key}" for key, path in sorted(binaries.items()))
        if system != "Linux":
            remedy = "Run the task on a Linux host"
        elif machine in ("x86_64", "aarch64"):
            remedy = f"Run `scripts/build --arch {machine}` in a checkout of kube-converge"
        else:
            remedy = "Run `scripts/build` in a checkout of kube-converge on such a machine"
        raise SetupError(
            f"there is no kube-converge binary for {platform} "
            f"({have or f'none in {files_dir()} or on the PATH of the controller'}). "
            f"{remedy}, or `cargo install` it, and set kube_converge_binary to the file; "
            "or use delegate_to with a host that has a binary"
        )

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

    def _shell(self, script: str, data: bytes) -> tuple[str, str]:
        """Run a script with `data` as its input; return the first word and rest of its answer."""
        command = " ".join(
            (self._compute_environment_string(), "/bin/sh -c", quote(one_line(PRELUDE) + script))
        )
        if self._use_stdin:
            ran = self._low_level_execute_command(command, in_data=data)
        else:
            ran = self._run_with_file(command, data)

        for line in reversed(ran["stdout"].splitlines()):
            if line.startswith("@kube-converge ") and line.split()[1] != "terminal":
                word, _, text = line.removeprefix("@kube-converge ").partition(" ")
                return word, text
            # A terminal echoes the arguments, which must not be taken for the result.
            with contextlib.suppress(ValueError):
                if line.startswith("{") and {"rc", "failed"} <= json.loads(line).keys():
                    return "result", line

        output = f"{ran['stdout']} {ran['stderr']}".strip()
        if self._use_stdin and re.search(r"@kube-converge terminal|\btty\b", output):
            self._use_stdin = False  # sudo's requiretty, or RequestTTY in ssh's configuration
            return self._shell(script, data)
        raise SetupError(f"kube-converge gave no result (exit status {ran['rc']}): {output[-2000:]}")

    def _run_with_file(self, command: str, data: bytes) -> Any:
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
        ssh_args = " ".join(self.get_connection_option(name) or "" for name in options)
        if re.search(r"(^|\s)-t+(\s|$)|RequestTTY[= ]+(yes|force)", ssh_args, re.IGNORECASE):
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
