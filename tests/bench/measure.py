"""Timing, memory, and the rows of the table."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from testbed import concurrently

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""

    def __str__(self) -> str:
        return f"| {self.work} | {self.ours} | {self.peer} | {self.ratio} |"


def shown(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"


def compared(work: str, ours: float, peer: str, theirs: float) -> Row:
    ratio = theirs / ours
    return Row(work, shown(ours), f"{peer}: {shown(theirs)}", f"{ratio:.{1 if ratio < 10 else 0}f}")


def seconds(command: Command) -> float:
    """The wall time of a command that must succeed."""
    began = time.perf_counter()
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    took = time.perf_counter() - began
    assert ran.returncode == 0, f"{command}:\n{ran.stdout[-2000:]}{ran.stderr[-2000:]}"
    return took


def median(once: Callable[[], float], runs: int) -> float:
    """After one run that warms the caches."""
    once()
    return statistics.median(once() for _ in range(runs))


def make(one: Callable[[int], object], numbers: Iterable[int]) -> None:
    for made in concurrently(one, numbers, 4).values():
        made.result()


def peak_memory(pid: int) -> int:
    """In KiB, or 0 once the process has ended."""
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return 0


def footprint(command: Command) -> str:
    """Peak memory and open sockets, sampled in a run that is not timed."""
    memory = sockets = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        proc = Path(f"/proc/{process.pid}")
        while process.poll() is None:
            memory = max(memory, peak_memory(process.pid))
            with contextlib.suppress(OSError):
                links = (str(each.readlink()) for each in (proc / "fd").iterdir())
                sockets = max(sockets, sum(link.startswith("socket:") for link in links))
            time.sleep(0.002)
    assert process.returncode == 0, command
    return f"{memory / 1024:.0f} MiB, {sockets} sockets"
