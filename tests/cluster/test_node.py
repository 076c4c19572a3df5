"""The check `node`, by Leases alone: the stand-in kubelet gives no answer. tests/node has real kubelets."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from testbed import NODE_ADDRESS, Cluster, rule, unique
from testbed.control_plane import CONTROLLERS
from testbed.rbac import documented_rules
from testbed.workloads import IMAGE, pod, workload

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": "true"}
READ = documented_rules("node")
side_by_side = pytest.mark.side_by_side(at_once=12)


class WithBudgets(Cluster):
    def _controller_flags(self):
        return super()._controller_flags() | {"controllers": f"{CONTROLLERS},disruption"}


@pytest.fixture(scope="module")
def shared_cluster():
    """Its own, since the DaemonSets that other files leave behind would belong on these nodes."""
    with WithBudgets() as cluster:
        yield cluster


class Node:
    """A Ready node with a namespace for its pods. Its Lease is long, since only the test renews it."""

    def __init__(self, cluster, labels=None, lease=400, skew=timedelta(), address=NODE_ADDRESS):
        self.cluster, self.name, self._lease, self._skew = cluster, unique("worker"), lease, skew
        self.api = cluster.api.within(cluster.namespace())
        cluster.kubelet.add_node(self.name)
        self.api.patch("Node", self.name, {"metadata": {"labels": labels or {}}})
        addresses = [{"type": "InternalIP", "address": address}]
        self.set_status(nodeInfo={"kubeletVersion": "v1.34.3+k3s1"}, addresses=addresses)
        if lease:
            self.renew()

    def set_status(self, **status):
        self.api.set_status("Node", self.name, status)

    def set_spec(self, **spec):
        self.api.patch("Node", self.name, {"spec": spec})

    def renew(self):
        now = (datetime.now(UTC) + self._skew).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self.name, "leaseDurationSeconds": self._lease, "renewTime": now}
        lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.name}}
        self.api.within("kube-node-lease").apply(lease | {"spec": spec})

    def start(self, *rights, **options):
        user = self.cluster.user(unique("gate"), rights) if rights else None
        product = self.cluster.product(self.cluster.write_kubeconfig(user))
        return product.start(**{"check": "node", "name": self.name, "timeout": 60} | options)

    def start_and_renew(self, *rights, **options):
        run = self.start(*rights, **options).wait_for("AwaitingKubelet")
        self.renew()
        return run

    def look(self, state, *rights):
        return self.start(*rights, state=state, timeout=0).result()

    def run_pods(self, kind, *states, name="web", **pod_spec):
        """A workload on this node, with a pod in each state."""
        spec = {"containers": [{"name": "app", "image": IMAGE}], **pod_spec}
        spec["nodeSelector"] = {"kubernetes.io/hostname": self.name}
        if kind == "DaemonSet":
            self.api.create(workload(kind, name, pod_spec=spec))
        else:
            self.api.create(
                workload(kind, name, pod_spec=spec | {"nodeName": self.name}, replicas=len(states))
            )
        pods = self.api.wait_all("Pod", lambda found: len(found) >= len(states), labelSelector=f"app={name}")
        return [self.cluster.kubelet.set_state(*each) for each in zip(pods, states, strict=False)]

    def run_bare_pod(self, name, state="Ready", **metadata):
        bare = pod(name, app=name)
        bare["metadata"] |= metadata
        bare["spec"]["nodeName"] = self.name
        return self.cluster.kubelet.set_state(self.api.create(bare), state)

    def run_static_pod(self, name, state="Ready", **metadata):
        return self.run_bare_pod(name, state, annotations={"kubernetes.io/config.mirror": name}, **metadata)


@side_by_side
@pytest.mark.parametrize("hours", [-1, 0, 1])
def test_only_a_renewal_during_the_run_passes_whatever_the_nodes_clock_says(cluster, hours):
    node = Node(cluster, skew=timedelta(hours=hours))
    node.set_spec(unschedulable=True)
    result = (
        node.start_and_renew(*READ, version="1.34").result().expect("ready", "Ready", "renewed its Lease")
    )
    assert result.check["details"]["version"] == "v1.34.3+k3s1"


@side_by_side
def test_a_single_look_waits_for_the_next_renewal_and_no_longer(cluster):
    dead, alive = Node(cluster, lease=4), Node(cluster)
    of_dead, of_alive = dead.start(timeout=0), alive.start(timeout=0)
    of_dead.result().expect("pending", "KubeletNotResponding", "has not renewed its Lease")
    while of_alive.running:
        alive.renew()
    of_alive.result().expect("ready")


@side_by_side
def test_a_virtual_node_is_unverified_but_a_lease_that_may_not_be_read_proves_nothing(cluster):
    Node(cluster, lease=None).look("ready").expect("ready", unverified=["kubelet"])
    Node(cluster).look("ready", rule("list watch", "nodes pods")).expect("unknown", "Forbidden", "leases")
    run = Node(cluster).start_and_renew(rule("list watch", "nodes leases"))
    run.result().expect("ready", unverified=["pods"])


@side_by_side
def test_the_condition_the_taints_and_the_version_hold_it_in_turn(cluster):
    node = Node(cluster)
    node.set_status(conditions=[{"type": "Ready", "status": "False", "reason": "KubeletNotReady"}])
    node.set_spec(taints=[{"key": "node.cilium.io/agent-not-ready", "effect": "NoSchedule"}])
    run = node.start(version="v1.35").wait_for("KubeletNotReady")
    node.set_status(conditions=[{"type": "Ready", "status": "True"}])
    run.wait_for("StartupTaint")
    node.set_spec(taints=[])
    run.wait_for("VersionMismatch: its kubelet has version v1.34.3+k3s1, not")
    node.set_status(nodeInfo={"kubeletVersion": "v1.35.0+k3s1"})
    node.renew()
    run.result().expect("ready")


@side_by_side
def test_daemon_set_and_static_pods_hold_it_and_other_pods_do_not(cluster):
    node = Node(cluster)
    node.run_pods("ReplicaSet", "CrashLoopBackOff")
    node.run_pods("DaemonSet", name="cni")
    [agent] = node.api.wait_all("Pod", bool, labelSelector="app=cni")
    run = node.start().wait_for("of DaemonSet cni: it has not been scheduled")
    cluster.kubelet.set_state(agent, "CrashLoopBackOff")
    run.wait_for(f"CrashLoopBackOff: pod {node.api.namespace}/{agent['metadata']['name']} of DaemonSet cni")
    proxy = node.run_static_pod("haproxy", "ErrImagePull")
    cluster.kubelet.set_state(agent)
    run.wait_for(f"ErrImagePull: static pod {node.api.namespace}/haproxy")
    cluster.kubelet.set_state(proxy)
    node.renew()
    run.result().expect("ready", "Ready", "2 DaemonSet or static pods")


@side_by_side
def test_a_daemon_set_that_cannot_create_its_pod_is_named(cluster):
    node = Node(cluster)
    node.run_pods("DaemonSet", name="cni", priorityClassName="missing")
    node.start().wait_for("FailedCreate: DaemonSet").wait_for("no PriorityClass with name missing")


@side_by_side
def test_a_ready_status_from_before_the_restart_does_not_pass_at_the_first_renewal(cluster):
    node = Node(cluster)
    [agent] = node.run_pods("DaemonSet", "Ready")
    run = node.start().wait_for("AwaitingKubelet")
    node.renew()
    time.sleep(2)
    cluster.kubelet.set_state(agent, "CrashLoopBackOff")
    run.wait_for("CrashLoopBackOff")


@side_by_side
def test_a_selection_needs_each_name_and_enough_nodes(cluster):
    nodes = [Node(cluster, {"pool": "many"}) for _ in range(10)]
    first, pool = nodes[0], {"name": None, "label_selectors": ["pool=many"]}
    missing = first.start(name=[first.name, "typo"], timeout=0).result()
    missing.expect("pending", "NotFound", "there is no node typo; the cluster has node-1")
    first.start(**pool, min_count=11, timeout=0).result().expect("pending", "NoMatches", "found 10 nodes")
    nodes[3].run_bare_pod("debug")
    blocked = first.start(**pool, state="drainable", timeout=0).result()
    blocked.expect("pending", "UnmanagedPod", f"node {nodes[3].name}: ")
    run = first.start(**pool, min_count=10).wait_for("AwaitingKubelet")
    for node in nodes:
        node.renew()
    assert run.result().expect("ready").check["details"]["matched"] == 10


VIOLATES = "would violate the pod's disruption budget"
ALWAYS = {"minAvailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
# The states of the pods, the budgets, what the check says, and what kubectl says.
BUDGETS = {
    "room for all": (["Ready", "Ready"], [{"maxUnavailable": 2}], None, None),
    "never": (["Ready"], [{"minAvailable": 1}], "can never allow", VIOLATES),
    "empty selector": (["Ready"], [{"maxUnavailable": "0%", "selector": {}}], "can never allow", VIOLATES),
    "no selector": (["Ready"], [{"minAvailable": 1, "selector": None}], None, None),
    "used up": (["Ready", "NotReady"], [{"maxUnavailable": 1}], "needs 1 of its 2 pods", VIOLATES),
    "crashing": (["CrashLoopBackOff"], [{"maxUnavailable": 1}], "needs 0 of its 1 pods", VIOLATES),
    "crashing, allowed": (["CrashLoopBackOff"], [ALWAYS], None, None),
    "not started": (["ErrImagePull"], [{"minAvailable": 1}], None, None),
    "nowhere to go": (["Ready", "Ready"], [{"minAvailable": 1}], "no other node can take", VIOLATES),
    "two": (["Ready"], [{"maxUnavailable": 1}] * 2, "(budget-0, budget-1)", "more than one"),
}


def drain(node, finishes):
    """kubectl's own verdict. One that is blocked goes on trying until its timeout."""
    node.cluster.kubelet.manage(node.api.namespace, lambda _: None)
    flags = ["--ignore-daemonsets", "--delete-emptydir-data", f"--timeout={90 if finishes else 3}s"]
    drained = node.cluster.kubectl("drain", node.name, *flags)
    assert (drained.returncode == 0) == finishes, drained.stderr
    return drained.stderr


@side_by_side
@pytest.mark.parametrize("case", BUDGETS)
def test_drainable_agrees_with_kubectl_drain_about_budgets(cluster, case):
    states, budgets, ours, theirs = BUDGETS[case]
    if case == "crashing, allowed" and cluster.minor_version < 27:
        ours, theirs = "can never allow", VIOLATES
    node = Node(cluster)
    node.run_pods("ReplicaSet", *states)
    for number, spec in enumerate(budgets):
        budget = {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": f"budget-{number}"},
        }
        node.api.create(budget | {"spec": {"selector": {"matchLabels": {"app": "web"}}} | spec})
    healthy = 0 if case == "no selector" else states.count("Ready")

    def is_counted(found):
        return all(
            each["status"]["observedGeneration"] and each["status"]["currentHealthy"] == healthy
            for each in found
        )

    node.api.wait_all("PodDisruptionBudget", is_counted)
    result = node.look("drainable", *READ)
    assert not any("deletionTimestamp" in each["metadata"] for each in node.api.items("Pod"))
    if ours:
        result.expect("pending", "EvictionBlocked", "budget-0", ours)
        # Before 1.29, early patch releases evict in spite of a budget with an empty selector.
        if case != "empty selector" or cluster.minor_version >= 29:
            assert theirs in drain(node, finishes=False)
    else:
        result.expect("ready", "Drainable")
        drain(node, finishes=True)


@side_by_side
def test_drainable_and_drained_agree_with_kubectl_drain_about_owners(cluster):
    node = Node(cluster)
    node.run_pods("DaemonSet", "Ready", name="cni")
    node.run_pods("ReplicaSet", "Ready", volumes=[{"name": "cache", "emptyDir": {}}])
    node.run_static_pod("haproxy")
    node.run_bare_pod("done", "Succeeded")
    node.run_bare_pod("debug")
    node.look("drained").expect("pending", "NotCordoned")
    node.look("drainable").expect("pending", "UnmanagedPod", f"no owner: {node.api.namespace}/debug")
    assert "/debug" in drain(node, finishes=False)
    node.look("drained").expect("pending", "NotDrained", "it still has 2 pods")
    node.api.delete("Pod", "debug")
    node.look("drainable").expect("ready", "Drainable", "would evict 1 pod")
    node.look("drainable", rule("list watch", "nodes pods leases")).expect(
        "ready", unverified=["budgets", "daemonsets"]
    )
    # Its template names the node, so a replacement would come back to it.
    node.api.patch("ReplicaSet", "web", {"spec": {"template": {"spec": {"nodeName": None}}}})
    drain(node, finishes=True)
    node.look("drained", *READ).expect("ready", "Drained")


@side_by_side
def test_a_dead_kubelet_blocks_a_drain_only_if_it_has_pods_to_stop(cluster):
    node = Node(cluster)
    node.set_status(conditions=[{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}])
    node.look("drainable").expect("ready")
    node.run_pods("ReplicaSet", "Ready")
    node.look("drainable").expect("pending", "KubeletNotResponding")


@side_by_side
def test_drained_waits_for_every_volume_but_those_of_pods_that_stay(cluster):
    node = Node(cluster)
    node.set_spec(unschedulable=True)
    own, other = (f"{node.name}-{volume}" for volume in ("logs", "data"))
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "volumeName": own,
    }
    node.api.create(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "logs"}, "spec": claim}
    )
    node.run_pods(
        "DaemonSet", "Ready", volumes=[{"name": "logs", "persistentVolumeClaim": {"claimName": "logs"}}]
    )
    for volume in (own, other):
        spec = {
            "attacher": "csi.example.com",
            "nodeName": node.name,
            "source": {"persistentVolumeName": volume},
        }
        node.api.create(
            {
                "apiVersion": "storage.k8s.io/v1",
                "kind": "VolumeAttachment",
                "metadata": {"name": volume},
                "spec": spec,
            }
        )
        node.api.set_status(
            "VolumeAttachment", volume, {"attached": True, "detachError": {"message": "busy"}}
        )
    in_status = [
        {"name": f"kubernetes.io/csi/csi.example.com^{volume}", "devicePath": ""} for volume in (own, other)
    ]
    node.set_status(volumesAttached=in_status)
    node.look("drained").expect("pending", "NotDrained", f"volume {other} is still attached to it: busy")
    node.api.delete("VolumeAttachment", other)
    run = node.start(state="drained").wait_for(f"^{other} is still attached")
    node.set_status(volumesAttached=in_status[:1])
    run.result().expect("ready", "Drained")


def test_a_control_plane_node_is_drainable_only_while_the_others_are_alive(cluster):
    first = Node(cluster, CONTROL_PLANE)
    first.look("drainable").expect("ready", warns=["only control-plane node"])
    second = Node(cluster, CONTROL_PLANE)
    run = first.start(state="drainable").wait_for(f"AwaitingKubelet: control-plane node {second.name}")
    second.renew()
    run.result().expect("ready", warns=["only two control-plane nodes"])

    third = Node(cluster, {"node-role.kubernetes.io/etcd": "true"})
    third.set_status(conditions=[{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}])
    etcd = third.run_static_pod("etcd", "CrashLoopBackOff", labels={"component": "etcd"})
    Node(cluster).look("drainable").expect("ready")
    first.look("drainable").expect("pending", "QuorumAtRisk", f"node {third.name}", "Ready is Unknown")
    third.set_status(conditions=[{"type": "Ready", "status": "True"}])
    run = first.start(state="drainable").wait_for("is not healthy: static pod")
    cluster.kubelet.set_state(etcd)
    run.wait_for("AwaitingKubelet")
    second.renew()
    third.renew()
    run.result().expect("ready", "Drainable")


def test_a_control_plane_node_needs_its_own_api_server(cluster):
    Node(cluster, CONTROL_PLANE).start_and_renew().result().expect("ready")
    # The API server listens on this address too, so it answers for a node that is not listed.
    answering = Node(cluster, CONTROL_PLANE, address="10.244.250.1")
    run = answering.start().wait_for("pending ")
    answering.renew()
    run.result().expect("ready")
    run = Node(cluster, CONTROL_PLANE, address="192.0.2.1").start()
    run.wait_for(f"ApiNotReady: its own API server is not among those that are ready ({NODE_ADDRESS})")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"name": []}, "at least one"),
        ({"name": ""}, "`name`"),
        ({"name": "a", "min_count": 2}, "can never be met"),
        ({"state": "absent"}, "drainable"),
        ({"version": "latest"}, "`version`"),
    ],
)
def test_bad_options_are_refused(product, options, words):
    result = product.run(check="node", timeout=0, **options)
    assert (result["rc"], words in result["msg"]) == (2, True), result
