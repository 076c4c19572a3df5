"""Fixtures for all black-box tests. Each pytest process has its own network namespace and control plane."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

import pytest

from testbed import Api, Cluster, Product, Webhook, concurrently, isolate

_outcomes: dict[pytest.Function, Future[object]] = {}


def pytest_configure() -> None:
    isolate()


@pytest.fixture(scope="session")
def shared_cluster() -> Iterator[Cluster]:
    """For fixtures that last longer than a test; they clean up with `scope()`."""
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster: Cluster) -> Iterator[Cluster]:
    with shared_cluster.scope():
        yield shared_cluster


@pytest.fixture
def own_cluster() -> Iterator[Cluster]:
    """A new control plane, for a test that judges or damages the whole cluster. It costs several seconds."""
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def namespace(cluster: Cluster) -> str:
    return cluster.namespace()


@pytest.fixture
def api(cluster: Cluster, namespace: str) -> Api:
    """The administrator's client, in the test's namespace."""
    return cluster.api.within(namespace)


@pytest.fixture
def product(cluster: Cluster, namespace: str) -> Product:
    """The binary as the administrator, with the test's namespace in its context."""
    return cluster.product(cluster.write_kubeconfig(namespace=namespace))


@pytest.fixture
def webhook(cluster: Cluster, namespace: str) -> Webhook:
    """A webhook of which nothing is installed yet."""
    return Webhook(cluster, namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """The first test of a file that is marked `side_by_side` runs them all. Each reports its outcome."""
    marker = pyfuncitem.get_closest_marker("side_by_side")
    if not marker:
        return None
    if pyfuncitem not in _outcomes:
        tests = [
            item
            for item in pyfuncitem.session.items
            if isinstance(item, pytest.Function)
            and item.path == pyfuncitem.path
            and item.get_closest_marker(marker.name)
        ]
        call = functools.partial(_call, pyfuncitem.funcargs)
        _outcomes.update(concurrently(call, tests, marker.kwargs.get("at_once", 8)))
    _outcomes.pop(pyfuncitem).result()
    return True


def _call(shared: Mapping[str, Any], test: pytest.Function) -> object:
    """pytest sets up one test at a time, so the fixtures that each test needs for itself are made here."""
    own = {each.__name__: inspect.unwrap(each) for each in (namespace, api, product, webhook)}
    values = {name: value for name, value in shared.items() if name not in own}
    values |= test.callspec.params if hasattr(test, "callspec") else {}

    def call(function: Callable[..., object]) -> object:
        names = inspect.signature(function).parameters
        for name in names:
            if name not in values:
                values[name] = call(own[name])
        return function(**{name: values[name] for name in names})

    return call(test.function)
