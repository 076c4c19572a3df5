from collections.abc import Iterator
from pathlib import Path

import pytest

from testbed import Cluster, Json
from testbed.playbook import staged
from testbed.sshd import SshHost


@pytest.fixture(scope="session", autouse=True)
def binary() -> Path:
    return next((staged() / "roles/kube_converge/files").iterdir())


@pytest.fixture
def host() -> Iterator[SshHost]:
    host = SshHost()
    yield host
    host.stop()


@pytest.fixture
def kubeconfig(cluster: Cluster) -> Json:
    """An inline kubeconfig, which reaches any host and user without a file."""
    server = {"server": cluster.server, "certificate-authority-data": cluster.ca.bundle}
    return {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": cluster.token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }


@pytest.fixture
def gate(kubeconfig: Json) -> Json:
    """A task that passes at once."""
    return {
        "name": "gate",
        "kube_converge": {"check": "namespace", "name": "default", "kubeconfig": kubeconfig},
    }
