"""Bytes, requests and memory beside 300 CRDs of 100 kB, 2,000 pods of 9 kB and 230 Secrets of 900 kB."""

import base64
import random
import time
from collections.abc import Callable, Iterable, Iterator

from testbed import Api, Cluster, Json, Webhook, concurrently
from testbed.meter import Meter, requests
from testbed.objects import config_map, crd
from testbed.workloads import pod

from .measure import Row, make, peak_memory

# A vocabulary of this size packs about as well as the prose of real schemas.
WORDS = [random.Random(number).randbytes(4).hex() for number in range(200)]
FIRST_LOOK = 20


def _prose(size: int, seed: object) -> str:
    return " ".join(random.Random(str(seed)).choices(WORDS, k=size // 9))


def _crd(number: int, **spec: Json) -> Json:
    made = crd(f"group{number % 30}.example.com", f"Widget{number}", **spec)  # type: ignore[arg-type]
    fields = {
        f"field{each}": {"type": "string", "description": _prose(5000, (number, each))} for each in range(20)
    }
    made["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    return made


def _pod(number: int) -> Json:
    made = pod(f"web-{number}")
    variables = [{"name": f"SETTING_{each}", "value": _prose(300, (number, each))} for each in range(20)]
    made["spec"]["containers"][0]["env"] = variables
    return made


def _secret(name: str, size: int) -> Json:
    data = {"release": base64.b64encode(random.Random(name).randbytes(size)).decode()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}


def _create(api: Api, kind: str, definition: Callable[[int], Json], numbers: Iterable[int]) -> None:
    path = api.path(kind)
    make(lambda number: api.request("POST", path, definition(number)), numbers)


class Metered:
    """One run, with its bytes and requests since `reset`, and its peak memory."""

    def __init__(self, cluster: Cluster, work: str, options: Json) -> None:
        self._work, self._meter = work, Meter(cluster)
        self.run = self._meter.product.start(**options)
        self._bytes = self._requests = self._memory = 0

    def reset(self) -> None:
        self._bytes, self._requests = self._meter.received, requests(self.run)

    def row(self, status: str) -> Row:
        while self.run.running:
            self._memory = max(self._memory, peak_memory(self.run.process.pid))
            time.sleep(0.002)
        verdicts = self.run.result()["checks"]
        assert {each["status"] for each in verdicts} == {status}, verdicts
        megabytes, asked = (self._meter.received - self._bytes) / 1e6, requests(self.run) - self._requests
        memory = f", {self._memory / 1024:.0f} MiB" if self._memory else ""
        return Row(self._work, f"{megabytes:.2f} MB, {asked} requests{memory}")


def _minutes(cluster: Cluster, waits: dict[str, Json]) -> Iterator[Row]:
    """The last minute of each wait, with the look before its deadline. They run side by side."""
    started = [
        Metered(cluster, f"A minute of waiting for {what}", options | {"timeout": FIRST_LOOK + 60})
        for what, options in waits.items()
    ]
    for each in started:
        time.sleep(max(0, each.run.started + FIRST_LOOK - time.monotonic()))
        assert ": pending " in each.run.trace, "the first look has not ended"
        each.reset()
    for future in concurrently(lambda each: each.row("pending"), started).values():
        yield future.result()


def measure(cluster: Cluster) -> Iterator[Row]:
    api = cluster.api.within(cluster.namespace("large"))
    webhook = Webhook(cluster, cluster.namespace()).install()
    client = {"clientConfig": webhook.client_config(), "conversionReviewVersions": ["v1"]}
    api.create(_crd(0, conversion={"strategy": "Webhook", "webhook": client}))
    _create(api, "CustomResourceDefinition", _crd, range(1, 300))
    _create(api, "Pod", _pod, range(2000))
    _create(api, "Secret", lambda number: _secret(f"sh.helm.release.v1.shop.v{number}", 900_000), range(230))
    _create(api, "Secret", lambda number: _secret(f"small-{number}", 100), range(2))
    teams = [cluster.namespace(f"team-{number}") for number in range(60)]
    spread = [config_map("settings", namespace=team) for team in teams]
    spread += [_secret("token", 100) | {"metadata": {"name": "token", "namespace": team}} for team in teams]
    for each in spread[1:]:
        api.create(each)

    here = {"namespace": api.namespace}
    secret = here | {"check": "resource", "kind": "Secret"}
    passes = {
        "One healthy `webhook` by Service, with a conversion webhook": webhook.check,
        "A manifest of two CRDs": {"check": "manifest", "definition": [_crd(1), _crd(2)]},
        "Two small Secrets by name": {"checks": [secret | {"name": f"small-{each}"} for each in range(2)]},
    }
    for work, options in passes.items():
        yield Metered(cluster, work, options).row("ready")
    waits: dict[str, Json] = {
        "a webhook": webhook.check | {"service": "missing"},
        "2,000 pods": here | {"check": "resource", "kind": "Pod"},
        "two Secrets": {"checks": [secret | {"name": f"missing-{each}"} for each in range(2)]},
        "a kind": here | {"check": "resource", "kind": "Missing"},
        "a manifest over 60 namespaces": {"check": "manifest", "definition": spread},
    }
    yield from _minutes(cluster, waits)
