"""A small Kubernetes client for arranging tests."""

import contextlib
import copy
import http.client
import json
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import yaml

from .processes import WAIT_TIMEOUT, eventually

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, code: int, body: str) -> None:
        super().__init__(f"{code}: {body}")
        self.code = code
        self.message = json.loads(body).get("message", body) if body.startswith("{") else body


@dataclass(frozen=True)
class _Resource:
    prefix: str
    plural: str
    namespaced: bool


class Api:
    """Acts in one namespace. A `kind` is spelt `Deployment`, or `apps/v1/Deployment` to pick a version."""

    def __init__(self, host: str, port: int, context: ssl.SSLContext, token: str) -> None:
        self.namespace = "default"
        self.cluster_wide: list[Json] = []
        """Objects without a namespace that were written, for cleaning up."""
        self._address = (host, port)
        self._context = context
        self._token = token
        self._resources: dict[str, _Resource] = {}

    def within(self, namespace: str) -> "Api":
        """The same client in another namespace; the empty name lists and watches all of them."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    @contextlib.contextmanager
    def open(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPSConnection(*self._address, context=self._context, timeout=WAIT_TIMEOUT)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        with contextlib.closing(connection):
            connection.request(method, path, None if body is None else json.dumps(body, default=str), headers)
            response = connection.getresponse()
            if response.status >= 400:
                raise ApiError(response.status, response.read().decode())
            yield response

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> Json:
        with self.open(method, path, body, content_type) as response:
            answer: Json = json.load(response)
            return answer

    def path(self, kind: str, name: str = "") -> str:
        resource = self._resource(kind)
        scope = f"/namespaces/{self.namespace}" if resource.namespaced and self.namespace else ""
        return f"{resource.prefix}{scope}/{resource.plural}/{name}".rstrip("/")

    def get(self, kind: str, name: str) -> Json:
        return self.request("GET", self.path(kind, name))

    def items(self, kind: str, labels: str = "") -> list[Json]:
        return list(self.request("GET", f"{self.path(kind)}?{urlencode({'labelSelector': labels})}")["items"])

    def create(self, definition: Json | str) -> Json:
        """Creates an object, or every document of YAML text, and returns the last."""
        return [self._write(document, apply=False) for document in _documents(definition)][-1]

    def apply(self, definition: Json | str) -> Json:
        """Like `create`, by server-side apply. A CRD is served by the time either returns."""
        return [self._write(document, apply=True) for document in _documents(definition)][-1]

    def patch(self, kind: str, name: str, patch: Json) -> Json:
        return self.request("PATCH", self.path(kind, name), patch, "application/merge-patch+json")

    def set_status(self, kind: str, name: str, status: Json) -> Json:
        return self.patch(kind, f"{name}/status", {"status": status})

    def delete(self, kind: str, name: str, grace: int = 0) -> None:
        """Deletes the object if it exists. A pod given some `grace` stays Terminating."""
        try:
            self.request("DELETE", self.path(kind, name), {"gracePeriodSeconds": grace})
        except ApiError as error:
            if error.code != 404:
                raise

    def watch(self, kind: str, **query: str) -> Iterator[dict[str, Json]]:
        """Yields all matching objects by UID: at once, after each change, and every few seconds."""
        while True:
            listing = self.request("GET", f"{self.path(kind)}?{urlencode(query)}")
            objects = {item["metadata"]["uid"]: item for item in listing["items"]}
            yield objects
            since = {
                "watch": 1,
                "timeoutSeconds": 10,
                "resourceVersion": listing["metadata"]["resourceVersion"],
            }
            with self.open("GET", f"{self.path(kind)}?{urlencode(query | since)}") as events:
                for event in map(json.loads, events):
                    if event["type"] == "ERROR":
                        break
                    uid = event["object"]["metadata"]["uid"]
                    objects[uid] = event["object"]
                    if event["type"] == "DELETED":
                        del objects[uid]
                    yield objects

    def wait_all(self, kind: str, until: Callable[[list[Json]], object], **query: str) -> list[Json]:
        """Waits until the objects that match `labelSelector` or `fieldSelector` satisfy `until`."""
        deadline = time.monotonic() + WAIT_TIMEOUT
        for objects in self.watch(kind, **query):
            found = list(objects.values())
            # A field that is not there yet is just another way of not being ready.
            with contextlib.suppress(KeyError, IndexError):
                if until(found):
                    return found
            if time.monotonic() > deadline:
                break
        raise TimeoutError(f"gave up waiting for {kind} {query}; last seen: {found}")

    def wait(self, kind: str, name: str, until: Callable[[Json], object] = bool) -> Json:
        return self.wait_all(kind, lambda found: until(found[0]), fieldSelector=f"metadata.name={name}")[0]

    def wait_gone(self, kind: str, name: str) -> None:
        self.wait_all(kind, lambda found: not found, fieldSelector=f"metadata.name={name}")

    def _write(self, document: Json, apply: bool) -> Json:
        kind, metadata = f"{document['apiVersion']}/{document['kind']}", document["metadata"]
        api = self.within(metadata.get("namespace", self.namespace))
        if apply:
            path = f"{api.path(kind, metadata['name'])}?fieldManager=testbed&force=true"
            written = api.request("PATCH", path, document, "application/apply-patch+yaml")
        else:
            written = api.request("POST", api.path(kind), document)
        if not self._resource(kind).namespaced:
            self.cluster_wide.append(written)
        if document["kind"] == "CustomResourceDefinition":
            self._await_served(document["spec"])
        return written

    def _await_served(self, spec: Json) -> None:
        for version in (version for version in spec["versions"] if version["served"]):
            self._await_kind(f"{spec['group']}/{version['name']}", spec["names"]["kind"])

    def _await_kind(self, api_version: str, kind: str) -> None:
        eventually(lambda: kind in self._discover(api_version), f"{kind} in {api_version}")

    def _resource(self, kind: str) -> _Resource:
        if kind not in self._resources:
            for api_version in [kind.rpartition("/")[0]] if "/" in kind else self._api_versions():
                self._discover(api_version)
                if kind in self._resources:
                    break
        return self._resources[kind]

    def _api_versions(self) -> Iterator[str]:
        yield "v1"
        for group in self.request("GET", "/apis")["groups"]:
            yield group["preferredVersion"]["groupVersion"]

    def _discover(self, api_version: str) -> list[str]:
        prefix = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        try:
            served = [entry for entry in self.request("GET", prefix)["resources"] if "/" not in entry["name"]]
        except ApiError:
            return []
        for entry in served:
            resource = _Resource(prefix, entry["name"], entry["namespaced"])
            self._resources[f"{api_version}/{entry['kind']}"] = resource
            if entry["kind"] != "Event" or api_version == "v1":
                self._resources[entry["kind"]] = resource
        return [entry["kind"] for entry in served]


def _documents(definition: Json | str) -> list[Json]:
    return list(filter(None, yaml.safe_load_all(definition))) if isinstance(definition, str) else [definition]
