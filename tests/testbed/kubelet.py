"""The one stand-in: it binds pods, writes their status and forwards ports, but runs no container."""

import contextlib
import http.client
import socket
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from .api import Api, ApiError, Json
from .network import NODE_ADDRESS, free_port, pod_address
from .pki import Identity
from .port_forward import forward
from .tcp import Listener, read_request, response

NODE = "node-1"

Policy = Callable[[Json], str | None]
"""Gives the state for a pod that has not been started, or None to leave it alone."""


class Kubelet:
    """A pod's state is Ready, NotReady, Succeeded, Failed, Evicted, or a waiting reason like ErrImagePull."""

    def __init__(self, api: Api, identity: Identity) -> None:
        self._api = api
        self._managed: dict[str, object] = {}
        self._listener = Listener(NODE_ADDRESS, free_port(), self._serve)
        self._listener.tls = identity.server_context()

    def start(self) -> None:
        self._listener.start()
        self.add_node(NODE)

    def stop(self) -> None:
        self.release()
        self._listener.stop()

    def add_node(self, name: str, port: int | None = None) -> None:
        """Registers a Ready node. With another `port`, its kubelet cannot be reached."""
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        status = {
            "addresses": [{"type": "InternalIP", "address": NODE_ADDRESS}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port or self._listener.port}},
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        }
        metadata = {"name": name, "labels": labels}
        self._api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})

    def set_state(self, pod: Json, state: str = "Ready", message: str = "", age: float = 60) -> Json:
        """Schedules the pod if need be, gives it an address and reports `state`. Returns the updated pod.

        Its containers have run for `age` seconds: by default so long that no check waits for them to age.
        """
        api, name = self._api.within(pod["metadata"]["namespace"]), pod["metadata"]["name"]
        pod = api.get("Pod", name)
        if not pod["spec"].get("nodeName"):
            binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": _node_for(pod)}}
            api.request("POST", api.path("Pod", f"{name}/binding"), binding)
        return api.set_status("Pod", name, _status(pod, state, message, age))

    def manage(self, namespace: str, policy: Policy = lambda _: "Ready") -> None:
        """Until the test ends, starts the namespace's new pods and removes those that are being deleted."""
        self._managed[namespace] = turn = object()
        threading.Thread(target=self._follow, args=[namespace, policy, turn], daemon=True).start()

    def release(self) -> None:
        """Stops managing all namespaces."""
        self._managed.clear()

    def _follow(self, namespace: str, policy: Policy, turn: object) -> None:
        handled: set[tuple[str, bool]] = set()
        while self._managed.get(namespace) is turn:
            try:
                for pods in self._api.within(namespace).watch("Pod"):
                    if self._managed.get(namespace) is not turn:
                        return
                    for uid, pod in pods.items():
                        step = (uid, "deletionTimestamp" in pod["metadata"])
                        if step not in handled and self._tend(pod, policy):
                            handled.add(step)
            except (OSError, ApiError, http.client.HTTPException, ValueError):
                threading.Event().wait(0.2)

    def _tend(self, pod: Json, policy: Policy) -> bool:
        metadata = pod["metadata"]
        if "deletionTimestamp" in metadata:
            self._api.within(metadata["namespace"]).delete("Pod", metadata["name"])
        elif "containerStatuses" not in pod["status"]:
            if not (state := policy(pod)):
                return False
            self.set_state(pod, state)
        return True

    def _serve(self, client: socket.socket) -> None:
        if not (request := read_request(client.makefile("rb"))):
            return
        url = urlsplit(request.target)
        with contextlib.suppress(ApiError, KeyError):
            match url.path.split("/"):
                case ["", "portForward", namespace, name] if "Sec-WebSocket-Key" in request.headers:
                    address = self._api.within(namespace).get("Pod", name)["status"]["podIP"]
                    forward(client, request, address, int(parse_qs(url.query)["port"][0]))
                    return
        client.sendall(response(404, b"pod does not exist", "text/plain"))


def _node_for(pod: Json) -> str:
    """A DaemonSet pins each pod to its node by affinity."""
    try:
        affinity = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        return str(affinity["nodeSelectorTerms"][0]["matchFields"][0]["values"][0])
    except KeyError:
        return NODE


def _status(pod: Json, state: str, message: str, age: float) -> Json:
    now, started = (
        (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")
        for seconds in (0, age)
    )
    container: Json
    match state:
        case "Ready" | "NotReady":
            phase, container = "Running", {"running": {"startedAt": started}}
        case "Succeeded":
            phase, container = state, {"terminated": {"exitCode": 0, "reason": "Completed"}}
        case "Failed" | "Evicted":
            phase, container = (
                "Failed",
                {"terminated": {"exitCode": 1, "reason": "Error", "message": message}},
            )
        case _:
            phase = "Running" if state == "CrashLoopBackOff" else "Pending"
            container = {"waiting": {"reason": state, "message": message}}
    ready = state == "Ready"
    unready = {"status": "False", "reason": "PodCompleted" if state == "Succeeded" else "ContainersNotReady"}
    readiness = {"status": "True"} if ready else unready
    address = pod["status"].get("podIP") or pod_address()
    return {
        "phase": phase,
        "reason": "Evicted" if state == "Evicted" else None,
        "hostIP": NODE_ADDRESS,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": pod["status"].get("startTime", now),
        "conditions": [
            {"type": kind, "lastTransitionTime": now} | (readiness if "Ready" in kind else {"status": "True"})
            for kind in ("PodScheduled", "Initialized", "ContainersReady", "Ready")
        ],
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "imageID": "", "ready": ready, "state": container}
            | {"restartCount": 3 if state == "CrashLoopBackOff" else 0}
            for each in pod["spec"]["containers"]
        ],
    }
