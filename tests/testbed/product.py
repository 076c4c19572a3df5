"""Runs the built binary as a black box."""

import json
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .api import Json
from .network import require_isolation
from .processes import ROOT, WAIT_TIMEOUT, scratch, spawn, wait_for_words


def binary() -> Path:
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    path = Path(os.environ.get("KUBE_CONVERGE_BIN", target / "debug/kube-converge")).resolve()
    if not path.exists():
        raise RuntimeError(f"{path} does not exist: run cargo build, or set KUBE_CONVERGE_BIN")
    return path


class Result(dict[str, Any]):
    """The module's JSON result."""

    @property
    def check(self) -> Json:
        assert len(self.get("checks", [])) == 1, self
        return dict(self["checks"][0])

    def expect(
        self,
        status: str,
        reason: str | None = None,
        *evidence: str,
        warns: Sequence[str] = (),
        unverified: Sequence[str] = (),
    ) -> "Result":
        """Asserts the verdict of a single required check, and that `msg` alone gives reason and evidence.

        A pass must have no caveat but those named: words of each warning, and the links that went unverified.
        """
        shown = json.dumps(self, indent=1)
        assert (self.check["status"], self.check["reason"]) == (status, reason or self.check["reason"]), shown
        assert self["rc"] == {"ready": 0, "unknown": 3}.get(status, 1), shown
        assert self["converged"] == (status == "ready") != self.get("failed", False), shown
        assert self["changed"] is False, shown
        for words in (*evidence, *([reason] if reason and status != "ready" else [])):
            assert words in self["msg"], f"{words!r} is not in msg: {shown}"
        warnings = self.get("warnings", [])
        for words in warns:
            assert any(words in warning for warning in warnings), f"no warning says {words!r}: {shown}"
        if status == "ready":
            assert self.check["details"].get("unverified", []) == sorted(unverified), shown
            # What went unverified comes with warnings of its own.
            unnamed = [warning for warning in warnings if not any(words in warning for words in warns)]
            assert warnings if unverified else not unnamed, f"unexpected warnings: {shown}"
        return self


class Run:
    """A run in the background. Its trace tells which reasons it has reported so far."""

    def __init__(self, command: Sequence[str | Path], stdin: str, env: Mapping[str, str]) -> None:
        require_isolation()
        self._trace, self._stdout, self._stderr = (
            scratch(name, "") for name in ("trace", "stdout", "stderr")
        )
        self._seen = 0
        environment = {**os.environ, "KUBE_CONVERGE_LOG": str(self._trace), **env}
        with scratch("stdin", stdin).open() as i, self._stdout.open("w") as o, self._stderr.open("w") as e:
            self.process = spawn(command, stdin=i, stdout=o, stderr=e, env=environment)
        self.started = time.monotonic()

    @property
    def trace(self) -> str:
        return self._trace.read_text() + self._stderr.read_text()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def wait_for(self, words: str) -> "Run":
        """Waits until the trace shows `words`, later than what the previous call found."""
        self._seen = wait_for_words(
            self.process, lambda: self.trace, words, self._seen, self._stdout.read_text
        )
        return self

    def finish(self, within: float = 2 * WAIT_TIMEOUT) -> subprocess.CompletedProcess[str]:
        try:
            status = self.process.wait(within)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {within} s: {self.trace}") from None
        return subprocess.CompletedProcess(
            self.process.args, status, self._stdout.read_text(), self._stderr.read_text()
        )

    def result(self, within: float = 2 * WAIT_TIMEOUT) -> Result:
        finished = self.finish(within)
        assert finished.stdout, f"exit status {finished.returncode} and no result: {finished.stderr}"
        return Result(json.loads(finished.stdout))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Product:
    """The binary, with an environment and perhaps a command that places it on another host."""

    def __init__(self, env: Mapping[str, str] | None = None, prefix: Sequence[str] = ()) -> None:
        self.env = dict(env or {})
        self._prefix = prefix
        self._runs: list[Run] = []

    def run(self, **options: Any) -> Result:
        """Runs as an Ansible module with these options."""
        return self.start(**options).result()

    def start(self, **options: Any) -> Run:
        return self.start_cli("-", stdin=json.dumps(options, default=str))

    def cli(self, *arguments: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return self.start_cli(*arguments, stdin=stdin).finish()

    def start_cli(self, *arguments: str | Path, stdin: str = "") -> Run:
        run = Run([*self._prefix, binary(), *arguments], stdin, self.env)
        self._runs.append(run)
        return run

    def stop(self) -> None:
        for run in self._runs:
            run.kill()
