"""A real TLS webhook server that can misbehave in the ways that real ones do."""

import json
import socket
from collections.abc import Callable
from typing import Literal

from .api import Json
from .pki import Identity
from .tcp import Listener, Request, hang, read_request, reset, response

PATH = "/validate"
ANSWERED = "the testbed webhook answered"

Behaviour = Literal["allow", "deny", "silent", "stall", "plain", "reset"] | Callable[[Request], bytes]
"""`silent` never shakes hands, `stall` never answers HTTP, `plain` has no TLS; a function gives replies."""


class WebhookServer(Listener):
    """Answers admission and conversion reviews on PATH, in the manner of controller-runtime."""

    def __init__(
        self,
        address: str,
        port: int,
        identity: Identity,
        behaviour: Behaviour = "allow",
        client_authority: Identity | None = None,
    ) -> None:
        super().__init__(address, port, self._converse)
        self.requests: list[Request] = []
        self.identity = identity
        self._client_authority = client_authority
        self.change(behaviour)

    def change(self, behaviour: Behaviour = "allow", identity: Identity | None = None) -> None:
        """Behaves as if restarted with another behaviour or certificate."""
        self.behaviour = behaviour
        self.identity = identity or self.identity
        encrypted = behaviour not in ("silent", "plain")
        self.tls = self.identity.server_context(self._client_authority) if encrypted else None
        self.drop_connections()

    def _converse(self, connection: socket.socket) -> None:
        if self.behaviour == "plain":
            connection.recv(65536)
            connection.sendall(response(400, b"400 Bad Request", "text/plain"))
            return
        stream = connection.makefile("rb")
        while self.behaviour != "silent" and (request := read_request(stream)):
            self.requests.append(request)
            if self.behaviour == "reset":
                reset(connection)
                return
            if self.behaviour == "stall":
                break
            connection.sendall(self.behaviour(request) if callable(self.behaviour) else self.answer(request))
            if request.headers.get("Connection") == "close":
                return
        hang(connection)

    def answer(self, request: Request) -> bytes:
        if request.target.partition("?")[0] != PATH:
            return response(404, b"404 page not found\n", "text/plain")
        try:
            review = json.loads(request.body)
            answer = self._review(review["kind"], review["request"]) | {"uid": review["request"]["uid"]}
        except (ValueError, KeyError):
            return response(400, b"the body is not a review\n", "text/plain")
        reply = {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": answer}
        return response(200, json.dumps(reply).encode())

    def _review(self, kind: str, request: Json) -> Json:
        if kind == "ConversionReview":
            version = {"apiVersion": request["desiredAPIVersion"]}
            converted = [each | version for each in request.get("objects") or []]
            return {"result": {"status": "Success"}, "convertedObjects": converted}
        if self.behaviour == "deny":
            return {"allowed": False, "status": {"code": 403, "message": "denied by policy"}}
        return {"allowed": True, "warnings": [ANSWERED]}
