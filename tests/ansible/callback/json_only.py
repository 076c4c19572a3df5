"""Like ansible.posix.json, makes the whole of standard output one JSON document."""

import json
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "json_only"

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._display.display(json.dumps({"failures": stats.failures}))
