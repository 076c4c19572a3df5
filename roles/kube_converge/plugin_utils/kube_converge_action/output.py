"""Prints beside Ansible's own output: the lines of a wait, and the report of a failure."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.utils.display import Display

CALLBACKS_FOR_PEOPLE = ("default", "minimal", "yaml", "debug")


def show(text: str, color: str) -> None:
    # A program may be reading the standard output of other callbacks.
    callback = constants.DEFAULT_STDOUT_CALLBACK.rpartition(".")[2]
    Display().display(text, color=color, stderr=callback not in CALLBACKS_FOR_PEOPLE)


def is_final_attempt(task: Any) -> bool:
    """Counts an attempt, and says whether a failure of it fails the task.

    Ansible evaluates `until` and `failed_when` only afterwards, and tells a plugin nothing of it.
    """
    task.kube_converge_attempts = attempts = getattr(task, "kube_converge_attempts", 0) + 1
    retries = task.retries if task.retries is not None else 3 if task.until else 0
    return bool(attempts > retries if retries > 0 else not task.failed_when)
