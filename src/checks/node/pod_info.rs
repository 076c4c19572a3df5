//! The pods of a node, as `kubectl drain` sorts them.

use jiff::Timestamp;
use serde_json::Value;

use crate::causes::Subject;
use crate::cluster::{Fault, Key, Look, Projection, Query};
use health::object::kinds::POD;
use health::object::{Object, string, strings, time};
use health::placement::Placement;

/// For more nodes than this, one list of all pods is cheaper than one for each node.
const FEW_NODES: usize = 8;
/// Marks the API's copy of a static pod, and holds the uid by which the kubelet knows that pod.
pub const MIRROR: &str = "kubernetes.io/config.mirror";

/// Reads the pods of each node of a selection.
#[derive(Clone, Copy)]
pub struct Pods {
    shares_one_list: bool,
}

impl Pods {
    pub fn for_selection_of(nodes: usize) -> Self {
        Self { shares_one_list: nodes > FEW_NODES }
    }

    /// What `projection` makes of the pods on a node. It pairs each digest with the pod's node.
    pub async fn on<T: Clone + PartialEq + 'static>(
        self,
        cx: &Look<'_>,
        node: &str,
        projection: &Projection<(String, T)>,
    ) -> Result<Vec<T>, Fault> {
        let fields = (!self.shares_one_list).then(|| format!("spec.nodeName={node}"));
        let by_node = projection.clone().grouped_by(|(node, _)| node);
        let view = cx.view_group(&Query { fields, ..Query::all(&POD) }, &by_node, node).await?;
        Ok(view.values().map(|(_, pod)| pod.clone()).collect())
    }
}

pub fn node_of(pod: &Value) -> String {
    string(&pod["spec"]["nodeName"]).to_owned()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    DaemonSet(Key),
    /// It is a static pod.
    Kubelet,
    OtherController,
    None,
}

impl Owner {
    pub fn of(pod: Object) -> Self {
        match pod.controller() {
            _ if pod.annotation(MIRROR).is_some() => Self::Kubelet,
            Some(owner) if owner["kind"] == "DaemonSet" && owner["apiVersion"] == "apps/v1" => {
                Self::DaemonSet(Key { name: string(&owner["name"]).to_owned(), ..Key::of(pod.0) })
            }
            Some(_) => Self::OtherController,
            None => Self::None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    pub key: Key,
    pub owner: Owner,
    pub labels: Value,
    pub phase: String,
    pub is_ready: bool,
    /// When its grace period ends, if it is being deleted.
    pub deletion: Option<Timestamp>,
    pub finalizers: Vec<String>,
    pub claims: Vec<String>,
    /// Where its replacement may run.
    pub placement: Placement,
}

impl PodInfo {
    pub fn projection() -> Projection<(String, Self)> {
        Projection::new(|pod| (node_of(pod), Self::of(pod)))
    }

    fn of(value: &Value) -> Self {
        let pod = Object(value);
        Self {
            key: Key::of(value),
            owner: Owner::of(pod),
            labels: pod.metadata()["labels"].clone(),
            phase: pod.phase().to_owned(),
            is_ready: pod.true_condition("Ready").is_some(),
            deletion: time(&pod.metadata()["deletionTimestamp"]),
            finalizers: strings(&pod.metadata()["finalizers"]).map(str::to_owned).collect(),
            claims: Subject::of(value).pod.map(|pod| pod.claims).unwrap_or_default(),
            placement: Placement::of_replacement(pod.spec()),
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Whether it keeps running through a drain.
    pub fn stays(&self) -> bool {
        matches!(self.owner, Owner::DaemonSet(_) | Owner::Kubelet)
    }

    /// Whether a drain has to stop it.
    pub fn must_leave(&self) -> bool {
        !self.stays() && !self.is_finished()
    }
}

#[cfg(test)]
impl PodInfo {
    /// A ready pod of a ReplicaSet, with a merge patch applied.
    pub fn example(patch: &str) -> Self {
        let pod = "
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec: {nodeName: drained}
status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
";
        Self::of(&health::testing::patched(pod, patch))
    }
}
