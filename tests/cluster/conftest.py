"""Fixtures for the tests of kubeconfigs and credentials, and the marker `side_by_side`."""

from collections.abc import Iterator
from concurrent.futures import Future

import pytest

from testbed import Cluster, concurrently
from testbed.desk import Desk, Tenant

_outcomes: dict[pytest.Function, Future[object]] = {}


@pytest.fixture(scope="module")
def tenant(shared_cluster: Cluster) -> Iterator[Tenant]:
    with shared_cluster.scope():
        yield Tenant.create(shared_cluster)


@pytest.fixture
def desk(cluster: Cluster, tenant: Tenant) -> Desk:
    return Desk(cluster, tenant)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Runs the tests of one file that are marked `side_by_side` at the same time, since they mostly wait.

    Such a test takes the `cluster` fixture and its parameters only, and works in a namespace of its own.
    """

    def marked(item: pytest.Function) -> bool:
        return item.path == pyfuncitem.path and item.get_closest_marker("side_by_side") is not None

    def call(item: pytest.Function) -> object:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return item.function(cluster=pyfuncitem.funcargs["cluster"], **parameters)

    if not marked(pyfuncitem):
        return None
    if pyfuncitem not in _outcomes:
        tests = (item for item in pyfuncitem.session.items if isinstance(item, pytest.Function))
        at_once = next(pyfuncitem.iter_markers("side_by_side")).kwargs.get("at_once", 8)
        _outcomes.update(concurrently(call, filter(marked, tests), at_once))
    _outcomes.pop(pyfuncitem).result()
    return True
