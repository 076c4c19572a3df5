//! A node as the cause of a pod that is not ready: it is dead, or cordoned.

use serde_json::Value;

use super::Assessment;
use super::confirm::confirm;
use super::source::{Digest, Rows, Source};
use crate::cluster::Query;
use health::object::Object;
use health::object::kinds::NODE;
use health::verdict::{Status, Verdict, reason};
use health::{Facts, Judge};
use text::some_of;

/// A node, judged by its kubelet alone.
#[derive(Clone, PartialEq)]
struct Kubelet(Assessment);

impl Digest for Kubelet {
    fn of(node: &Value, _: &Judge) -> Option<Self> {
        let mut assessment = Assessment::of(node, &Judge::default(), Facts::default());
        if Object(node).true_condition("Ready").is_some() {
            assessment.verdict = Verdict::ready(reason::READY, "its status says Ready");
        }
        Some(Self(assessment))
    }
}

/// The verdict on a pod whose node has stopped reporting, so that the pod's own status is out of date.
pub async fn with_dead_node(source: Source<'_>, mut verdict: Verdict, node: &str) -> Option<Verdict> {
    if node.is_empty()
        || verdict.status == Status::Failed && verdict.reason != reason::PROGRESS_DEADLINE_EXCEEDED
    {
        return None;
    }
    let kubelets = source.read::<Kubelet>(&Query::all(&NODE).named(node)).await.ok()?;
    let cause = confirm(source, &kubelets.first()?.0).await.ok().filter(|cause| !cause.is_ready())?;
    verdict.append(&format!("its node {node} is not ready: {}", cause.message));
    if verdict.status != Status::Failed {
        verdict.reason = reason::NODE_NOT_READY;
    }
    // Its kubelet could serve no log.
    verdict.culprit = None;
    let hint = format!(
        "Check the kubelet and the network plugin on node {node}. If it is gone for good, delete the Node."
    );
    Some(verdict.hint(hint).detail("node", node))
}

#[derive(Clone, PartialEq)]
struct Cordoned(String);

impl Digest for Cordoned {
    fn of(node: &Value, _: &Judge) -> Option<Self> {
        (node["spec"]["unschedulable"] == true).then(|| Self(Object(node).name().to_owned()))
    }
}

/// Names the nodes that the scheduler has passed over for a cordon.
pub async fn with_cordon(source: Source<'_>, mut verdict: Verdict) -> Verdict {
    if !["node(s) were unschedulable", "node.kubernetes.io/unschedulable"]
        .iter()
        .any(|it| verdict.message.contains(it))
    {
        return verdict;
    }
    let cordoned = source.read::<Cordoned>(&Query::all(&NODE)).await;
    let names = Vec::from_iter(cordoned.iter().flat_map(Rows::iter).map(|node| node.0.as_str()));
    let (clause, node) = match names[..] {
        // The scheduler has yet to try again.
        [] if cordoned.is_ok() => return verdict,
        [] => ("a node is cordoned".to_owned(), "NODE"),
        [node] => (format!("node {node} is cordoned"), node),
        _ => (format!("nodes {} are cordoned", some_of(&names, 3)), "NODE"),
    };
    verdict.append(&clause);
    verdict.hint(format!("A cordoned node takes no new pods. Run `kubectl uncordon {node}` once it may."))
}
