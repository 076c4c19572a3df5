"""Custom resources of a real operator, Dask's, for which the product has no rule.

It is built on kopf, writes no observedGeneration, and says Running whatever its pods do.
"""

import os
import signal
from pathlib import Path

import pytest
import yaml

from testbed.containers import busybox
from testbed.processes import scratch, spawn

GROUP = "kubernetes.dask.org"
PROBE = {"exec": {"command": ["true"]}, "periodSeconds": 1}


@pytest.fixture(scope="module")
def operator(shared_cluster):
    home = Path(os.environ["DASK_OPERATOR"])
    definitions = list(
        home.glob("lib/*/site-packages/dask_kubernetes/operator/deployment/helm/*/crds/*.yaml")
    )
    assert definitions
    command = [home / "bin/kopf", "run", "--standalone", "-A", "-m", "dask_kubernetes.operator.controller"]
    environment = os.environ | {"KUBECONFIG": str(shared_cluster.kubeconfig)}
    with shared_cluster.scope(), scratch("dask.log").open("w") as log:
        for path in definitions:
            shared_cluster.api.create(yaml.safe_load(path.read_text()))
        process = spawn(command, env=environment, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            print(Path(log.name).read_text())
            # Its finalizers would now hold the CRD for ever.
            for each in shared_cluster.api.request("GET", f"/apis/{GROUP}/v1/daskclusters")["items"]:
                api = shared_cluster.api.within(each["metadata"]["namespace"])
                api.patch("DaskCluster", "shop", {"metadata": {"finalizers": None}})


def cluster_spec(worker="sleep 1000000", workers=1):
    """The operator starts its pods but never calls them, so they need not run Dask."""
    service = {
        "selector": {"dask.org/cluster-name": "shop", "dask.org/component": "scheduler"},
        "ports": [{"name": "tcp-comm", "port": 8786}],
    }
    return {
        "scheduler": {"spec": busybox(readinessProbe=PROBE), "service": service},
        "worker": {"replicas": workers, "spec": busybox(worker, readinessProbe=PROBE)},
    }


def dask(kind, spec):
    return {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": {"name": "shop"}, "spec": spec}


def available(api):
    return sum(each["status"].get("availableReplicas", 0) for each in api.items("Deployment"))


def test_a_cluster_is_held_until_its_operator_has_acted_on_an_install_and_on_an_edit(operator, api, product):
    check = {"check": "resource", "kind": "daskcluster", "name": "shop"}
    definition = dask("DaskCluster", cluster_spec())

    operator.send_signal(signal.SIGSTOP)
    try:
        api.create(definition)
        manifest = product.run(check="manifest", definition=definition, timeout=0)
        manifest.expect("pending", "StaleStatus", "its CRD prints status.phase")
        run = product.start(**check).wait_for("StaleStatus")
    finally:
        operator.send_signal(signal.SIGCONT)
    run.result().expect("ready", None, "Running")
    assert available(api) == 2

    operator.send_signal(signal.SIGSTOP)
    try:
        api.patch("DaskCluster", "shop", {"spec": {"worker": {"replicas": 2}}})
        product.run(**check, timeout=0).expect("pending", "StaleStatus", "last handled another spec")
        run = product.start(**check).wait_for("StaleStatus")
    finally:
        operator.send_signal(signal.SIGCONT)
    run.result().expect("ready")
    assert available(api) == 3


@pytest.mark.usefixtures("operator")
def test_crashing_workers_hold_a_cluster_that_says_running(api, product):
    api.create(dask("DaskCluster", cluster_spec(worker="exit 3")))
    api.wait("DaskCluster", "shop", lambda found: found["status"]["phase"] == "Running")
    product.start(check="resource", kind="daskcluster", name="shop").wait_for("exited with code 3")


@pytest.mark.usefixtures("operator")
@pytest.mark.parametrize(
    ("code", "outcome", "status"), [(0, "Successful", "ready"), (3, "Failed", "pending")]
)
def test_a_job_passes_only_when_it_has_succeeded(api, product, code, outcome, status):
    runner = busybox(f"exit {code}") | {"restartPolicy": "Never"}
    api.create(dask("DaskJob", {"job": {"spec": runner}, "cluster": {"spec": cluster_spec(workers=0)}}))
    check = {"check": "resource", "kind": "daskjob", "name": "shop"}
    run = product.start(**check)
    api.wait("DaskJob", "shop", lambda found: found["status"]["jobStatus"] == outcome)
    result = run.result() if status == "ready" else product.run(**check, timeout=0)
    result.expect(status, None, f"its jobStatus is {outcome}")
    assert run.running == (status == "pending")
