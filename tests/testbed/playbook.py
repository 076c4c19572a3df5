"""Runs the real ansible-playbook, outside the checkout, and collects what each task returned."""

import fcntl
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .api import Json
from .network import require_isolation
from .processes import ROOT, WAIT_TIMEOUT, scratch, spawn, wait_for_words

LOCAL: Json = {"ansible_connection": "local", "ansible_python_interpreter": "/no/python/here"}


@functools.cache
def static_binary() -> Path:
    """Builds a static binary, so that no test runs a stale one."""
    build = (ROOT / "scripts/build", "--debug", "--output", "target/static")
    with (ROOT / "Cargo.toml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return Path(command(*build, env={"CARGO_NET_OFFLINE": "true"}).strip())


@functools.cache
def staged() -> Path:
    """A copy of the checkout's Ansible files with the tested binary, so that the role's own is left alone."""
    directory = scratch("staged")
    for name in ("meta", "molecule", "plugins", "roles"):
        ignored = shutil.ignore_patterns("kube-converge-*")
        shutil.copytree(ROOT / name, directory / name, symlinks=True, ignore=ignored)
    shutil.copy(ROOT / "galaxy.yml", directory)
    (directory / "tests").symlink_to(ROOT / "tests")
    (files := directory / "roles/kube_converge/files").mkdir(exist_ok=True)
    binary = os.environ.get("KUBE_CONVERGE_BIN") or static_binary()
    shutil.copy(binary, files / f"kube-converge-{os.uname().machine}")
    return directory


@functools.cache
def installed_collection() -> dict[str, str]:
    """Installs the collection outside the checkout. Returns an environment in which only it can be found."""
    into = scratch("collections")
    env = {"ANSIBLE_COLLECTIONS_PATH": str(into), "ANSIBLE_ROLES_PATH": str(into / "none")}
    command("ansible-galaxy", "collection", "install", "--offline", staged(), env=env)
    return env


def command(*line: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """Runs a command that must succeed, and returns its standard output."""
    environment = {**os.environ, **(env or {})}
    ran = subprocess.run(
        line, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, cwd=cwd, check=False
    )
    assert ran.returncode == 0, f"{line} exited with {ran.returncode}:\n{ran.stdout}\n{ran.stderr}"
    return ran.stdout


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    results: list[Json]
    """Each result of a task that ran, in order, with the keys `task` and `host` added."""

    def ok(self) -> "Outcome":
        assert self.status == 0, self.output
        return self

    def of(self, task: str) -> Json:
        found = [result for result in self.results if result["task"] == task]
        assert found, f"{task!r} did not run: {self.output}"
        return found[-1]

    @property
    def failure(self) -> Json:
        assert self.status == 2, self.output
        return self.results[-1]

    @property
    def changed(self) -> list[str]:
        return [result["task"] for result in self.results if result.get("changed")]


class Playing:
    """ansible-playbook in the background."""

    def __init__(
        self,
        directory: Path,
        hosts: Json,
        arguments: Sequence[str],
        env: Mapping[str, str],
        merged: bool = True,
    ) -> None:
        """Runs the play.yml in `directory`. `hosts` is the inventory's group `all`."""
        require_isolation()
        (directory / "hosts.yml").write_text(yaml.safe_dump({"all": hosts}))
        (directory / "results").touch()
        settings = {
            "ANSIBLE_CALLBACK_PLUGINS": str(ROOT / "tests/ansible/callback"),
            "ANSIBLE_NOCOLOR": "1",
            "RESULTS_FILE": str(directory / "results"),
        }
        self._directory = directory
        self._seen = 0
        with (directory / "stdout").open("a") as stdout, (directory / "stderr").open("a") as stderr:
            self._process = spawn(
                # A shell's background job ignores Ctrl-C, and its children would too.
                [
                    "env",
                    "--default-signal=INT",
                    "ansible-playbook",
                    "-i",
                    "hosts.yml",
                    "play.yml",
                    *arguments,
                ],
                stdout=stdout,
                stderr=stdout if merged else stderr,
                env={**os.environ, **settings, **env},
                cwd=directory,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return (self._directory / "stdout").read_text()

    @property
    def stderr(self) -> str:
        return (self._directory / "stderr").read_text()

    def wait_for(self, words: str, from_start: bool = False) -> "Playing":
        """Waits until the output shows `words`, later than what the previous call found."""
        start = 0 if from_start else self._seen
        self._seen = wait_for_words(self._process, lambda: self.output, words, start)
        return self

    def interrupt(self) -> None:
        """Ctrl-C."""
        os.killpg(self._process.pid, signal.SIGINT)

    def finish(self) -> Outcome:
        try:
            status = self._process.wait(4 * WAIT_TIMEOUT)
        finally:
            self._process.kill()
        results = (self._directory / "results").read_text().splitlines()
        return Outcome(status, self.output, [json.loads(line) for line in results])


def play(tasks: Sequence[Json] | str = (), *arguments: str, **options: Any) -> Outcome:
    """Runs one play to its end. See `start_play`."""
    return start_play(tasks, *arguments, **options).finish()


def start_play(
    tasks: Sequence[Json] | str = (),
    *arguments: str,
    hosts: Mapping[str, Json] | None = None,
    env: Mapping[str, str] | None = None,
    merged: bool = True,
    **keywords: object,
) -> Playing:
    """Starts one play, by default with the role kube_converge on a local host without Python.

    Tasks given as YAML text may use Ansible's own tags. `keywords` are the play's.
    Unless it is `merged`, standard error is kept apart from the output.
    """
    directory = scratch("play")
    directory.mkdir()
    header = {"hosts": "all", "gather_facts": False, "roles": ["kube_converge"], **keywords}
    (directory / "tasks.yml").write_text(tasks if isinstance(tasks, str) else yaml.safe_dump(list(tasks)))
    (directory / "play.yml").write_text(yaml.safe_dump([header | {"tasks": [{"import_tasks": "tasks.yml"}]}]))
    roles = {"ANSIBLE_ROLES_PATH": (env or {}).get("ANSIBLE_ROLES_PATH") or str(staged() / "roles")}
    inventory = {"hosts": dict(hosts or {"node": LOCAL})}
    return Playing(directory, inventory, arguments, {**roles, **(env or {})}, merged)


def start_example(
    name: str, kubeconfig: Path, files: Mapping[str, str] | None = None, **variables: object
) -> Playing:
    """Starts a playbook of ansible/examples with the installed collection. The group `server` is local."""
    directory = scratch("example")
    (directory / "files").mkdir(parents=True)
    shutil.copy(ROOT / "ansible/examples" / name, directory / "play.yml")
    for file, text in (files or {}).items():
        (directory / "files" / file).write_text(text)
    host = LOCAL | {"ansible_python_interpreter": sys.executable, "ansible_become": False}
    inventory = {"children": {"server": {"hosts": {"localhost": host}}}}
    env = installed_collection() | {"KUBECONFIG": str(kubeconfig)}
    return Playing(directory, inventory, ["--extra-vars", json.dumps(variables, default=str)], env)
