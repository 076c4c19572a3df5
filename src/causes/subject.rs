//! The object that a verdict is about.

use jiff::Timestamp;
use serde_json::Value;

use super::aging::Young;
use super::operator::CustomResource;
use super::storage::Claim;
use health::dependency::Dependency;
use health::object::{Object, integer, items, selector, string};
use health::readiness_field::Unreported;
use health::rules::pod::container::containers;
use health::rules::{self, Manages};

/// The little of an object that is needed to confirm and explain its verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// Kind, name and uid.
    pub owner: Option<[String; 3]>,
    pub manages: Manages,
    /// The labels of its pods, if it is a workload.
    pub selector: Option<String>,
    pub wanted_pods: Option<usize>,
    pub revision: Option<i64>,
    pub created: Option<Timestamp>,
    /// The ReplicaSet that a Deployment's Progressing condition speaks of.
    pub progressing: Option<String>,
    /// What the pods of a StatefulSet or DaemonSet should run.
    pub wanted_template: Option<Box<Template>>,
    pub pod: Option<Box<PodState>>,
    pub claim: Option<Box<Claim>>,
    pub custom: Option<Box<CustomResource>>,
    pub(super) dependencies: Vec<Dependency>,
    pub(super) unreported: Option<Box<Unreported>>,
    pub(super) young: Option<Box<Young>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub revision: String,
    /// Pods with a lower ordinal are meant to stay as they are.
    pub partition: i64,
    /// Whether the controller replaces a pod of an older template that is not ready.
    pub replaces_unready: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodState {
    pub step: PodStep,
    /// Empty until it is scheduled.
    pub node: String,
    pub claims: Vec<String>,
    /// That of its StatefulSet's or DaemonSet's template.
    pub revision: Option<String>,
}

/// The step that a pod has not got past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PodStep {
    Scheduling,
    /// Its volumes and its network.
    Sandbox,
    /// A container's image or configuration.
    Creating,
    Running,
}

impl PodState {
    fn of(pod: Object) -> Self {
        let waits_for = || containers(pod).map(|each| string(&each.status["state"]["waiting"]["reason"]));
        let is_early = |reason: &str| matches!(reason, "ContainerCreating" | "PodInitializing");
        let step = if !pod.spec()["nodeName"].is_string() {
            PodStep::Scheduling
        } else if waits_for().all(is_early) {
            PodStep::Sandbox
        } else if waits_for().any(|reason| !is_early(reason) && !matches!(reason, "" | "CrashLoopBackOff")) {
            PodStep::Creating
        } else {
            PodStep::Running
        };
        let claims = items(&pod.spec()["volumes"]).iter().filter_map(|volume| {
            let own = || {
                volume["ephemeral"].is_object().then(|| format!("{}-{}", pod.name(), string(&volume["name"])))
            };
            volume["persistentVolumeClaim"]["claimName"].as_str().map(str::to_owned).or_else(own)
        });
        let labels = &pod.metadata()["labels"];
        let revision =
            labels["pod-template-generation"].as_str().or(labels["controller-revision-hash"].as_str());
        Self {
            step,
            node: string(&pod.spec()["nodeName"]).to_owned(),
            claims: claims.collect(),
            revision: revision.map(str::to_owned),
        }
    }
}

impl Template {
    fn of(workload: Object) -> Option<Box<Self>> {
        let strategy = &workload.spec()["updateStrategy"];
        let revision = match workload.kind() {
            "StatefulSet" => workload.status()["updateRevision"].as_str()?,
            "DaemonSet" => workload.annotation("deprecated.daemonset.template.generation")?,
            _ => return None,
        };
        let partition = integer(&strategy["rollingUpdate"]["partition"]).unwrap_or(0);
        let replaces_unready = workload.kind() == "DaemonSet" && strategy["type"] != "OnDelete";
        Some(Box::new(Self { revision: revision.to_owned(), partition, replaces_unready }))
    }
}

impl Subject {
    pub fn of(value: &Value) -> Self {
        let object = Object(value);
        let manages = rules::of(object.group(), object.kind()).manages;
        let progress = object.condition("Progressing").map(|c| c.message()).unwrap_or_default();
        Self {
            kind: object.kind().to_owned(),
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            uid: object.uid().to_owned(),
            owner: object
                .owner()
                .map(|owner| ["kind", "name", "uid"].map(|key| string(&owner[key]).to_owned())),
            manages,
            selector: matches!(manages, Manages::Pods | Manages::ReplicaSets)
                .then(|| selector::written(&object.spec()["selector"])),
            wanted_pods: super::live_pods::wanted_by(object),
            revision: object.annotation("deployment.kubernetes.io/revision").and_then(|r| r.parse().ok()),
            created: object.created(),
            progressing: progress.split('"').nth(1).filter(|name| *name != object.name()).map(str::to_owned),
            wanted_template: Template::of(object),
            pod: object.is("", "Pod").then(|| Box::new(PodState::of(object))),
            claim: Claim::of(object),
            custom: CustomResource::of(object),
            dependencies: Vec::new(),
            unreported: None,
            young: None,
        }
    }

    pub fn owns(&self, other: &Self) -> bool {
        other.owner.as_ref().is_some_and(|[kind, name, uid]| {
            (kind, name, &other.namespace) == (&self.kind, &self.name, &self.namespace)
                && (uid.is_empty() || self.uid.is_empty() || *uid == self.uid)
        })
    }

    /// Whether a pod is a Deployment's, going by names alone: a ReplicaSet is called DEPLOYMENT-HASH.
    pub fn seems_to_run(&self, pod: &Self) -> bool {
        pod.owner.as_ref().is_some_and(|[kind, set, _]| {
            (self.kind.as_str(), kind.as_str(), &pod.namespace)
                == ("Deployment", "ReplicaSet", &self.namespace)
                && set.rsplit_once('-').is_some_and(|(deployment, _)| deployment == self.name)
                && self.progressing.as_ref().is_none_or(|newest| newest == set)
        })
    }
}
