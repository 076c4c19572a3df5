"""A TLS webhook that, like MetalLB's, denies an address pool that does not parse.

Usage: webhook.py HOSTNAME LIFELINE. Prints its port and CA, then serves in the background
for as long as the file LIFELINE, which it creates, exists.
"""

import ipaddress
import json
import os
import socket
import sys
import time
from pathlib import Path

from testbed import Json, WebhookServer, authority


class PoolWebhook(WebhookServer):
    def _review(self, kind: str, request: Json) -> Json:
        try:
            for addresses in (request.get("object") or {}).get("spec", {}).get("addresses", []):
                for part in addresses.split("-"):
                    ipaddress.ip_network(part)
        except ValueError as error:
            return {"allowed": False, "status": {"code": 403, "message": f"invalid pool: {error}"}}
        return {"allowed": True}


def main(hostname: str, lifeline: Path) -> None:
    if os.fork():
        return
    with socket.create_server(("", 0)) as probe:
        port = probe.getsockname()[1]
    ca = authority()
    PoolWebhook("", port, ca.issue(hostname)).start()
    lifeline.touch()
    print(json.dumps({"port": port, "ca_bundle": ca.bundle}), flush=True)
    # Ansible's task ends when these close.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    while lifeline.exists():
        time.sleep(0.5)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
