//! What the check keeps of a Node.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::causes::Assessment;
use crate::cluster::{Look, Projection, clock};
use health::object::{Object, items, string, time};
use health::placement::Placement;
use health::{Facts, Judge};

/// The roles that kubeadm, k3s and RKE give to a node with an API server.
const CONTROL_PLANE_ROLES: [&str; 3] = ["control-plane", "master", "controlplane"];

#[derive(Clone, Debug, PartialEq)]
pub struct NodeInfo {
    pub name: String,
    /// By the rule of its kind, as if it were not cordoned.
    pub assessment: Assessment,
    /// The status of its condition Ready: True, False or Unknown.
    pub ready: String,
    /// When its kubelet last wrote its status, by the node's own clock.
    pub reported: Option<Timestamp>,
    pub version: String,
    /// Empty for a virtual node.
    pub boot_id: String,
    pub is_cordoned: bool,
    pub has_api_server: bool,
    /// It has an API server or a member of etcd.
    pub is_control_plane: bool,
    pub addresses: Vec<String>,
    pub attached_volumes: Vec<String>,
    /// The parts of the Node that decide which pods may run on it.
    labels_and_taints: Value,
}

impl NodeInfo {
    pub fn projection(cx: &Look) -> Projection<Self> {
        Projection::keyed(cx.judge().clone(), |judge, node| Some(Self::of(node, judge)))
    }

    pub fn of(value: &Value, judge: &Judge) -> Self {
        let node = Object(value);
        let (labels, status) = (&node.metadata()["labels"], node.status());
        let has_role =
            |role| labels[format!("node-role.kubernetes.io/{role}")].as_str().is_some_and(|is| is != "false");
        let has_api_server = CONTROL_PLANE_ROLES.into_iter().any(has_role);
        let ready = node.condition("Ready");
        let mut uncordoned = value.clone();
        uncordoned.pointer_mut("/spec/unschedulable").map(Value::take);
        let addresses =
            items(&status["addresses"]).iter().filter(|each| string(&each["type"]).ends_with("IP"));
        let volumes = items(&status["volumesAttached"]).iter();
        Self {
            name: node.name().to_owned(),
            assessment: Assessment::of(&uncordoned, judge, Facts { now: clock::now(), ..Facts::default() }),
            ready: ready.map_or("Unknown", |ready| ready.status()).to_owned(),
            reported: ready.and_then(|ready| time(&ready.0["lastHeartbeatTime"])),
            version: string(&status["nodeInfo"]["kubeletVersion"]).to_owned(),
            boot_id: string(&status["nodeInfo"]["bootID"]).to_owned(),
            is_cordoned: node.spec()["unschedulable"] == true,
            has_api_server,
            is_control_plane: has_api_server || has_role("etcd"),
            addresses: addresses.map(|each| string(&each["address"]).to_owned()).collect(),
            attached_volumes: volumes.map(|volume| string(&volume["name"]).to_owned()).collect(),
            labels_and_taints: json!({
                "metadata": {"name": node.name(), "labels": labels},
                "spec": {"taints": node.spec()["taints"]},
            }),
        }
    }

    /// Whether its labels and taints let such pods run on it.
    pub fn admits(&self, placement: &Placement) -> bool {
        placement.barred_by(Object(&self.labels_and_taints)).is_some_and(|taints| taints.is_empty())
    }
}

#[cfg(test)]
impl NodeInfo {
    /// A healthy worker, with a merge patch applied.
    pub fn example(patch: &str) -> Self {
        let node = "
apiVersion: v1
kind: Node
metadata: {name: a}
status:
  nodeInfo: {bootID: first}
  addresses: [{type: InternalIP, address: 192.0.2.1}]
  conditions: [{type: Ready, status: 'True', lastHeartbeatTime: '2026-03-01T11:58:00Z'}]
";
        Self::of(&health::testing::patched(node, patch), &Judge::default())
    }
}
