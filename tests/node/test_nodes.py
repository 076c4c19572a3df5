"""Three real nodes: probes between them, restarts of a kubelet, and a rolling upgrade."""

import json
import subprocess
import sys

import pytest

from testbed import ROOT, rule, unique
from testbed.containers import busybox, pod
from testbed.node import ThreeNodes
from testbed.playbook import command, installed_collection
from testbed.pod_webhook import PodWebhook
from testbed.processes import scratch
from testbed.workloads import workload

SERVES = "mkdir /www; echo open >/www/index.html; exec httpd -f -h /www"
LISTENS = {"tcpSocket": {"port": 80}, "periodSeconds": 1, "timeoutSeconds": 5}


@pytest.fixture(scope="module")
def shared_cluster():
    with ThreeNodes() as nodes:
        yield nodes


def serve(api, *machines):
    """A Service with a backend on each of these machines. Returns the options of a check."""
    name = unique("web")
    for machine in machines:
        spec = busybox(SERVES, readinessProbe=LISTENS) | {"nodeName": machine.name}
        api.create(pod(f"{name}-{machine.name}", spec, labels={"app": name}))
    service = {"selector": {"app": name}, "ports": [{"port": 80}]}
    api.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service})

    def has_all(slices):
        return sum(each["conditions"]["ready"] for each in slices[0]["endpoints"] or []) == len(machines)

    api.wait_all("EndpointSlice", has_all, labelSelector=f"kubernetes.io/service-name={name}")
    return {"service": f"{api.namespace}/{name}", "port": 80, "timeout": 90}


def webhook_on(cluster, machine):
    hook = PodWebhook(cluster, cluster.namespace())
    hook.guard_an_object()
    hook.create_service()
    hook.register(timeout=2)
    hook.create_deployment(replicas=0)
    pinned = {"replicas": 1, "template": {"spec": {"nodeName": machine.name}}}
    hook.api.patch("Deployment", hook.service, {"spec": pinned})
    hook.listening()
    return hook


def test_a_cut_route_holds_the_callers_that_need_it(cluster, api):
    first, second, third = cluster.machines
    web, hook = serve(api, second, third), webhook_on(cluster, second)
    checks = [{"check": "http", **web}, {"check": "tcp", **web}, hook.check | {"timeout": 90}]
    for run in [cluster.product().start(**check) for check in checks]:
        run.result().expect("ready")

    with cluster.route_cut(first, second):
        assert "failed calling webhook" in hook.create()
        held = [cluster.product().start(**check) for check in checks]
        # The third node reaches the webhook's pod, but the API server does not.
        held.append(cluster.product_on(third).start(**checks[2]))
        cluster.product_on(third).run(**checks[0]).expect("ready")
        for run in held:
            run.wait_for("pending ")
        once = [cluster.product().start(**check | {"timeout": 0}) for check in checks]
        for run in once:
            run.result().expect("pending")
        assert all(run.running for run in held)
    for run in held:
        run.result().expect("ready")
    assert hook.create() == "created"


def test_a_stopped_kube_proxy_holds_the_callers_on_its_node(cluster, api):
    first, second, third = cluster.machines
    with first.kube_proxy.paused():
        web, hook = serve(api, second), webhook_on(cluster, second)
        assert "failed calling webhook" in hook.create()
        held = [cluster.product().start(check=check, **web) for check in ("http", "tcp")]
        # The third node routes the Service, but the API server's node does not.
        from_third = cluster.product_on(third).start(**hook.check, timeout=90)
        cluster.product_on(third).run(check="http", **web).expect("ready")
        for run in held:
            run.wait_for("ServiceNotRouted")
        from_third.wait_for("own call fails")
    for run in (*held, from_third):
        run.result().expect("ready")
    assert hook.create() == "created"


def gates(cluster, machine):
    """Starts the check with the right to nodes/proxy, and without."""
    reader = cluster.user(unique("gate"), [rule("list watch", "nodes pods leases daemonsets events")])
    products = cluster.product(), cluster.product(cluster.write_kubeconfig(reader))
    return [product.start(check="node", name=machine.name, timeout=90) for product in products]


def test_statuses_from_before_a_reboot_do_not_pass(cluster, api):
    machine = cluster.machines[2]
    unmounted = machine.sandbox.directory / "run/unmounted"
    spec = busybox(f"until [ ! -e /node/unmounted ]; do sleep 0.2; done; {SERVES}", readinessProbe=LISTENS)
    spec["containers"][0]["volumeMounts"] = [{"name": "run", "mountPath": "/node"}]
    spec["volumes"] = [{"name": "run", "hostPath": {"path": "/run"}}]
    api.create(
        workload(
            "DaemonSet", "agent", pod_spec=spec | {"nodeSelector": {"kubernetes.io/hostname": machine.name}}
        )
    )
    static = machine.static_pods / "proxy.json"
    static.write_text(json.dumps(pod("proxy", busybox(), namespace=api.namespace)))
    cluster.defer(static.unlink)
    api.wait("Pod", f"proxy-{machine.name}")
    cluster.product().run(check="node", name=machine.name, timeout=90).expect(
        "ready", "Ready", "2 DaemonSet or static"
    )

    machine.stop_kubelet()
    unmounted.touch()
    machine.kill_containers()
    assert (
        cluster.kubectl("wait", "--for=condition=Ready", f"node/{machine.name}", "--timeout=0").returncode
        == 0
    )
    runs = gates(cluster, machine)
    runs[0].wait_for("KubeletNotResponding")
    runs[1].wait_for("pending ")
    subprocess.run(machine.restart_kubelet, check=True)
    api.wait_all(
        "Pod", lambda pods: all(each["status"]["containerStatuses"][0]["restartCount"] for each in pods)
    )
    assert all(run.running for run in runs)
    unmounted.unlink()
    for run in runs:
        run.result().expect("ready")


def test_a_kubelet_that_answers_but_cannot_reach_the_api_server_does_not_pass(cluster):
    machine = cluster.machines[2]
    elsewhere = cluster.write_kubeconfig(server=f"https://{cluster.address}:1")
    subprocess.run([machine.restart_kubelet, f"--kubeconfig={elsewhere}"], check=True)
    run = cluster.product().start(check="node", name=machine.name, timeout=90)
    run.wait_for("has not reported the node's status")
    subprocess.run(machine.restart_kubelet, check=True)
    run.result().expect("ready")


def test_a_kubelet_whose_runtime_hangs_does_not_pass(cluster):
    machine = cluster.machines[2]
    with machine.containerd.paused():
        run = cluster.product().start(check="node", name=machine.name, stable_for=5, timeout=90)
        run.wait_for("its container runtime")
    run.result().expect("ready")


def test_the_molecule_scenario_rolls_through_the_nodes(cluster):
    version = cluster.api.get("Node", "node-1")["status"]["nodeInfo"]["kubeletVersion"]
    hosts = {
        machine.name: {
            "restart_kubelet": str(machine.restart_kubelet),
            "run_directory": str(machine.sandbox.directory / "run"),
        }
        for machine in cluster.machines
    }
    variables = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "ansible_pipelining": True,
        "target_version": f"{version}+upgraded",
        "upgrade_tasks": str(ROOT / "molecule/node_upgrade/tasks/upgrade.yml"),
    }
    inventory = scratch("inventory").with_suffix(".json")
    inventory.write_text(json.dumps({"nodes": {"hosts": hosts, "vars": variables}}))
    env = installed_collection() | {"KUBECONFIG": str(cluster.kubeconfig), "NODE_INVENTORY": str(inventory)}
    command("molecule", "test", "--scenario-name", "node_upgrade", env=env, cwd=ROOT)
