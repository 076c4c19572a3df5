"""Appends each task's result, as callbacks see it, to $RESULTS_FILE."""

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "record"

    def v2_runner_on_ok(self, result: Any) -> None:
        entry = {**result._result, "task": result._task.name, "host": result._host.name}
        with open(os.environ["RESULTS_FILE"], "a") as file:
            print(json.dumps(entry, default=str), file=file)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.v2_runner_on_ok(result)
