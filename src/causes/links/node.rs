//! From a Node to its Lease, and from a DaemonSet that runs no pod to the nodes.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Finding;
use crate::causes::source::{Digest, Source, Unread};
use crate::cluster::{Query, clock};
use health::Judge;
use health::object::kinds::{LEASE, NODE};
use health::object::{Object, integer, time};
use health::placement::{Placement, Taint};
use health::verdict::{Verdict, reason};
use text::some_of;

/// How late a renewal may be. A kubelet adds jitter, and a busy API server takes its time.
const LATE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, PartialEq)]
struct Lease {
    /// By the node's clock.
    renewed: Timestamp,
    /// By the API server's clock, unless it was only created.
    updated: Option<Timestamp>,
    interval: SignedDuration,
}

impl Digest for Lease {
    fn of(value: &Value, _: &Judge) -> Option<Self> {
        let lease = Object(value);
        let written = lease.last_written(|_| true);
        let duration = integer(&lease.spec()["leaseDurationSeconds"]).unwrap_or(40).clamp(4, 86_400);
        Some(Self {
            renewed: time(&lease.spec()["renewTime"])?,
            updated: written.filter(|written| Some(*written) > lease.created()),
            interval: SignedDuration::from_secs(duration) / 4,
        })
    }
}

impl Lease {
    /// How long ago it was renewed. A node's clock may be wrong, which a renewal during the run shows.
    fn age(&self, now: Timestamp, run_age: Duration) -> SignedDuration {
        let by_node = now.duration_since(self.renewed);
        match self.updated.map(|updated| now.duration_since(updated)) {
            Some(by_server) if by_server.unsigned_abs() < run_age => by_server,
            Some(by_server) => by_server.max(by_node),
            None => by_node,
        }
    }
}

/// A Node says Ready for most of a minute after its kubelet has died. Some virtual nodes have no Lease.
pub async fn lease(source: Source<'_>, node: &str) -> Result<Finding, Unread> {
    let leases = source.read_any::<Lease>(&Query::within(&LEASE, "kube-node-lease").named(node)).await?;
    let Some(lease) = leases.first() else {
        return Ok(Finding::Nothing);
    };
    let age = lease.age(clock::now(), source.run_age().unwrap_or_default());
    if let Ok(left) = Duration::try_from(lease.interval + LATE - age) {
        source.again_in(left);
        return Ok(Finding::Nothing);
    }
    let message = format!(
        "its status says Ready, but its kubelet has not renewed its Lease since {:.0}, and should every {} s",
        lease.renewed,
        lease.interval.as_secs()
    );
    Ok(Finding::Replaces(Verdict::pending(reason::KUBELET_NOT_RESPONDING, message).hint(
        "Check that the kubelet on that node runs and reaches the API server, and that the node's clock is right.",
    )))
}

/// The labels and taints of a node.
#[derive(Clone, PartialEq)]
struct Node(Value);

impl Digest for Node {
    fn of(node: &Value, _: &Judge) -> Option<Self> {
        let metadata = json!({"name": node["metadata"]["name"], "labels": node["metadata"]["labels"]});
        Some(Self(json!({"metadata": metadata, "spec": {"taints": node["spec"]["taints"]}})))
    }
}

/// Says which taints keep a DaemonSet that runs no pod off the nodes that it selects.
pub async fn placement(source: Source<'_>, placement: &Placement) -> Result<Finding, Unread> {
    let nodes = source.read::<Node>(&Query::all(&NODE)).await?;
    let selected = Vec::from_iter(nodes.iter().filter_map(|node| placement.barred_by(Object(&node.0))));
    if selected.is_empty() {
        return Ok(Finding::Nothing);
    }
    let taints: BTreeSet<String> = selected.iter().flatten().map(Taint::to_string).collect();
    let kept_off =
        format!("it runs no pod: it is kept off every node that it selects by taint {}", some_of(taints, 5));
    Ok(Finding::Replaces(if selected.iter().any(Vec::is_empty) {
        Verdict::pending(reason::ROLLOUT_IN_PROGRESS, "a node is meant to run it, but has no pod yet")
            .hint("Allow more time, or check that kube-controller-manager is running.")
    } else if selected.iter().any(|taints| taints.iter().all(Taint::is_for_start_up)) {
        Verdict::pending(reason::UNSCHEDULABLE, kept_off)
            .hint("Check the network plugin or cloud controller that removes the taint, or tolerate it.")
    } else {
        // Any other taint may well be meant to keep it off.
        Verdict::pending(reason::NO_MATCHING_NODE, kept_off)
            .hint("Tolerate the taint. If the DaemonSet need only exist, use `state: present`.")
            .only_by_name()
    }))
}
