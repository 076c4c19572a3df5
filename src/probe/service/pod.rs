//! What matters of a pod that a Service selects, and whether it belongs there.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::causes::Assessment;
use health::object::{Object, items, string, time};
use health::{self, Facts};

/// Labels that differ between the replicas or revisions of one workload.
const PER_REPLICA: [&str; 7] = [
    "pod-template-hash",
    "pod-template-generation",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "app.kubernetes.io/version",
    "helm.sh/chart",
];
/// Labels that say what a pod is, best first.
const IDENTIFYING: [&str; 8] = [
    "app.kubernetes.io/component",
    "app.kubernetes.io/name",
    "component",
    "app",
    "name",
    "k8s-app",
    "control-plane",
    "role",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub name: String,
    /// Why it is not Ready, if it is not.
    pub unready: Option<Assessment>,
    /// When it last turned Ready, or ceased to be.
    pub readiness_changed: Option<Timestamp>,
    /// `Deployment web`, or none for a bare pod.
    pub owner: Option<String>,
    pub address: String,
    pub node_address: String,
    pub labels: BTreeMap<String, String>,
    /// Each declared port, with its name if any.
    pub ports: Vec<(u16, String)>,
    /// Without tags.
    images: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Life {
    Live(Box<Pod>),
    Terminating {
        since: Timestamp,
    },
    /// Or evicted.
    Finished,
}

impl Life {
    pub fn of(value: &Value) -> Self {
        let pod = Object(value);
        let grace =
            SignedDuration::from_secs(pod.metadata()["deletionGracePeriodSeconds"].as_i64().unwrap_or(0));
        match time(&pod.metadata()["deletionTimestamp"]) {
            Some(end) => Self::Terminating { since: end.checked_sub(grace).unwrap_or(end) },
            None if matches!(pod.phase(), "Succeeded" | "Failed") => Self::Finished,
            None => Self::Live(Box::new(Pod::of(value))),
        }
    }

    pub fn live(&self) -> Option<&Pod> {
        match self {
            Self::Live(pod) => Some(pod),
            _ => None,
        }
    }
}

impl Pod {
    fn of(value: &Value) -> Self {
        let pod = Object(value);
        let assess = || Assessment::with_verdict(value, health::readiness(value, Facts::default()));
        let unready = pod.true_condition("Ready").is_none().then(assess);
        let labels = pod.metadata()["labels"].as_object().into_iter().flatten();
        let containers =
            || items(&pod.spec()["containers"]).iter().chain(items(&pod.spec()["initContainers"]));
        let ports = containers().flat_map(|container| items(&container["ports"]));
        let ports = ports.filter_map(|port| {
            Some((port["containerPort"].as_u64()?.try_into().ok()?, string(&port["name"]).to_owned()))
        });
        Self {
            name: pod.name().to_owned(),
            unready,
            readiness_changed: pod.condition("Ready").and_then(|ready| ready.since()),
            owner: owner(pod),
            address: string(&pod.status()["podIP"]).to_owned(),
            node_address: string(&pod.status()["hostIP"]).to_owned(),
            labels: labels.map(|(key, value)| (key.clone(), string(value).to_owned())).collect(),
            ports: ports.collect(),
            images: containers()
                .map(|container| repository(string(&container["image"])).to_owned())
                .collect(),
        }
    }

    pub fn names_port(&self, wanted: &str) -> bool {
        self.ports.iter().any(|(_, name)| name == wanted)
    }

    pub fn declares(&self, port: u16) -> bool {
        self.ports.iter().any(|(declared, _)| *declared == port)
    }

    pub fn is_replica_of(&self, other: &Self) -> bool {
        // The ReplicaSets of one Deployment differ in their last word.
        let workload = |owner: &str| match owner.strip_prefix("ReplicaSet ") {
            Some(name) => format!("Deployment {}", name.rsplit_once('-').map_or(name, |(stem, _)| stem)),
            None => owner.to_owned(),
        };
        match (&self.owner, &other.owner) {
            (Some(one), Some(other)) => workload(one) == workload(other),
            (Some(_), None) | (None, Some(_)) => {
                self.images == other.images && self.workload_labels().eq(other.workload_labels())
            }
            (None, None) => {
                self.images == other.images
                    && IDENTIFYING.iter().all(|key| self.labels.get(*key) == other.labels.get(*key))
            }
        }
    }

    fn workload_labels(&self) -> impl Iterator<Item = (&String, &String)> {
        self.labels.iter().filter(|(key, _)| !PER_REPLICA.contains(&key.as_str()))
    }

    /// A label, as `key=value`, that all of `own` have and this pod has not.
    pub fn lacks_label_of(&self, own: &[&Self]) -> Option<String> {
        let shared = own.first()?.workload_labels().filter(|(key, value)| {
            let has = |pod: &Self| pod.labels.get(*key) == Some(value);
            own.iter().all(|pod| has(pod)) && !has(self)
        });
        let rank =
            |key: &str| IDENTIFYING.iter().position(|known| *known == key).unwrap_or(IDENTIFYING.len());
        shared.min_by_key(|(key, _)| rank(key)).map(|(key, value)| format!("{key}={value}"))
    }
}

fn owner(pod: Object) -> Option<String> {
    let owner = pod.owner()?;
    let (kind, name) = (string(&owner["kind"]), string(&owner["name"]));
    let hash = pod.metadata()["labels"]["pod-template-hash"].as_str().filter(|_| kind == "ReplicaSet");
    Some(match hash.and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(deployment) => format!("Deployment {deployment}"),
        None => format!("{kind} {name}"),
    })
}

fn repository(image: &str) -> &str {
    let image = image.split('@').next().unwrap_or(image);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(repository, _)| repository)
}
