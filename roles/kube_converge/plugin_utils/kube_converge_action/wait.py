"""Follows a run on the host from its start to its result. src/module/background.rs is the other side."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import time
from collections.abc import Callable, Iterator
from types import FrameType

from ansible.errors import AnsibleAuthenticationFailure, AnsibleConnectionFailure, AnsibleError

from . import Json, SetupError
from .host import BinaryAction, NoAnswer
from .shell import run_command

# Seconds. The host keeps a run for as long after it was last asked about it.
RECONNECT_FOR = 120
RECONNECT_PAUSE = 1
# The host answers within ten seconds, so silence means that packets are being dropped.
# The first command may also have to wait for somebody to accept a host key.
START_LIMIT, NEXT_LIMIT, END_LIMIT = 60, 20, 5

NEVER_LOGGED_IN = (
    "connect to host|resolve hostname|Permission denied|Host key|_exchange_identification|banner exchange"
    "|Too many authentication|Bad configuration|privilege escalation prompt"
)


class WaitingAction(BinaryAction):
    """An action that can run the checks."""

    def _wait(self, arguments: str, show: Callable[[str], None]) -> Json:
        """The result. Until it comes, `show` gets each line of progress."""
        self._run_id = os.urandom(12).hex()
        self._must_end = True
        with ending(self._end):
            word, text = self._ask(f"start {self._run_id}", arguments.encode(), START_LIMIT)
            self._must_end = word == "waiting"
            seen = 0
            while word == "waiting":
                for line in json.loads(text):
                    show(line)
                    seen += 1
                word, text = self._ask(f"next {self._run_id} {seen}", b"", NEXT_LIMIT)
        if word == "lost":
            raise SetupError(
                f"the kube-converge process on the host has gone ({text}), so nothing was verified. "
                "If the host restarts, put `wait_for_connection` before this task",
                rc=3,
            )
        return dict(json.loads(text))

    def _ask(self, command: str, data: bytes, limit: int) -> tuple[str, str]:
        """Repeats a command for as long as the connection is down."""
        give_up_at = time.monotonic() + RECONNECT_FOR
        # A host that cannot be reached to begin with is unreachable at once, as for any task.
        was_reached = not data
        while True:
            try:
                return self._with_binary(run_command(command), data, limit + self._play_context.timeout)
            except AnsibleError as error:
                # Under `become`, ssh gives up on a silent connection before we do.
                is_silent = isinstance(error, NoAnswer) or "waiting for privilege escalation" in str(error)
                if not is_silent and not isinstance(error, AnsibleConnectionFailure):
                    raise
                was_reached = was_reached or self._was_cut(error)
                is_refused = isinstance(error, AnsibleAuthenticationFailure)
                if is_refused or not was_reached or time.monotonic() > give_up_at:
                    self._must_end = False
                    raise
                self._display.v("kube_converge: the connection was lost, and the wait goes on")
                if is_silent or not self._is_ssh():
                    with contextlib.suppress(AnsibleError):
                        self._connection.reset()
                time.sleep(RECONNECT_PAUSE)

    def _is_ssh(self) -> bool:
        return bool(self._connection.transport == "ssh")

    def _was_cut(self, error: AnsibleError) -> bool:
        return isinstance(error, NoAnswer) or (self._is_ssh() and not re.search(NEVER_LOGGED_IN, str(error)))

    def _end(self) -> None:
        if self._must_end:
            self._must_end = False
            # A run that this does not reach ends by itself.
            with contextlib.suppress(AnsibleError, SetupError, OSError):
                self._with_binary(run_command(f"end {self._run_id}"), b"", END_LIMIT, may_upload=False)


@contextlib.contextmanager
def ending(end: Callable[[], None]) -> Iterator[None]:
    """Calls `end` after the block, also when Ctrl-C is about to kill the worker without an exception."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def on_signal(received: int, frame: FrameType | None) -> None:
        # Ansible follows one signal with another.
        for number in handlers:
            signal.signal(number, signal.SIG_IGN)
        end()
        restore()
        signal.raise_signal(received)

    for number, handler in handlers.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, on_signal)
    try:
        yield
    finally:
        end()
        restore()
