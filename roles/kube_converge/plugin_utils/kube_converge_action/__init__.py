"""The parts of the action plugin kube_converge."""

from typing import Any

from ansible.release import __version__

ANSIBLE = tuple(map(int, __version__.split(".")[:2]))

Json = dict[str, Any]


class SetupError(Exception):
    """The binary could not be run; the text says why and what to do."""

    def __init__(self, message: str, rc: int = 2) -> None:
        super().__init__(message)
        self.rc = rc


def is_path(value: object) -> bool:
    """Not a file's content, which may be secret: at -vvvvv Ansible prints every name that it looks for."""
    return isinstance(value, str) and "\n" not in value and not value.lstrip().startswith("{")
