"""Child processes, threads and scratch files that do not outlive the tests."""

import atexit
import functools
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

ROOT = Path(__file__).resolve().parents[2]
WAIT_TIMEOUT = 90.0
"""How long to wait for something that must happen, on a machine that may be very busy."""

# The kernel sends the death signal when the parent *thread* ends, so one lasting thread starts all children.
_parent = ThreadPoolExecutor(max_workers=1)
_serial = itertools.count(1)
# Every thread that waits for the interpreter wakes this often, which hundreds of them turn into a storm.
sys.setswitchinterval(0.1)


def unique(prefix: str) -> str:
    return f"{prefix}-{next(_serial)}"


@functools.cache
def _scratch_root() -> Path:
    directory = Path(tempfile.mkdtemp(prefix="testbed-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def scratch(prefix: str, content: str | bytes | None = None) -> Path:
    """A new path that is removed at exit; a file is written there if `content` is given."""
    path = _scratch_root() / unique(prefix)
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def tool(name: str) -> str:
    """The path of a program, as chosen by scripts/tools."""
    path = Path(os.environ.get("KUBEBUILDER_ASSETS", "/nonexistent")) / name
    if not path.exists():
        raise RuntimeError(f'{name} is not in KUBEBUILDER_ASSETS: run eval "$(scripts/tools)" first')
    return str(path)


def spawn(command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[str]":
    """Like Popen in text mode, but the child is killed when this process dies."""
    line = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    options.setdefault("stdin", subprocess.DEVNULL)
    return _parent.submit(lambda: subprocess.Popen(line, text=True, **options)).result()


def eventually(look: Callable[[], T | None], what: str, timeout: float = WAIT_TIMEOUT) -> T:
    """Polls for a true value, where there is no event to wait on."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause := min(pause * 1.5, 0.2))
    return found


def concurrently(work: Callable[[T], U], cases: Iterable[T], at_once: int = 32) -> dict[T, Future[U]]:
    """Runs slow, independent cases side by side. Each finished future returns or raises for its own case."""
    with ThreadPoolExecutor(max_workers=at_once) as pool:
        return {case: pool.submit(work, case) for case in cases}


def wait_for_words(
    process: "subprocess.Popen[Any]",
    log: Callable[[], str],
    words: str,
    start: int,
    result: Callable[[], str] = str,
) -> int:
    """Waits until the log of a running process shows `words` after `start`, and returns where they end."""

    def shown() -> bool:
        is_running, is_found = process.poll() is None, words in log()[start:]
        assert is_found or is_running, f"ended before {words}: {result()}\n{log()}"
        return is_found

    try:
        eventually(shown, words)
    except TimeoutError:
        raise AssertionError(f"{words} never came: {log()}") from None
    return log().index(words, start) + len(words)
