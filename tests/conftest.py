"""Fixtures for all black-box tests. Each pytest process has its own network namespace and control plane."""

from collections.abc import Iterator

import pytest

from testbed import Api, Cluster, Product, Webhook, isolate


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
