//! Why a Service has no ready endpoint: what its selector selects, or was plainly meant to.

use std::collections::BTreeMap;
use std::fmt;

use futures::future::join_all;
use serde_json::Value;

use crate::causes::Assessment;
use crate::causes::confirm::conclude;
use crate::causes::source::{Digest, Rows, Source, Unread};
use crate::cluster::Query;
use health::dependency::Service;
use health::object::kinds::{DAEMON_SET, DEPLOYMENT, POD, STATEFUL_SET};
use health::object::selector::is_typo;
use health::object::{Object, string};
use health::verdict::{Verdict, reason};
use health::{Facts, Judge};

const EMPTY: &str = "it has no ready endpoint";
/// Endings that tell only the kind of an object.
const KIND_SUFFIXES: [&str; 5] = ["-svc", "-service", "-deployment", "-deploy", "-statefulset"];
/// Labels that name an application, and not a role or a version of it.
const NAME_LABELS: [&str; 4] = ["app", "app.kubernetes.io/name", "k8s-app", "name"];

/// A selector as a query has it.
pub struct Labels<'a>(pub &'a [(String, String)]);

impl fmt::Display for Labels<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(|(key, value)| format!("{key}={value}"))).join(","))
    }
}

/// A workload, or a pod that has no owner.
#[derive(Clone, PartialEq)]
struct Workload {
    kind: String,
    name: String,
    /// Of its pods.
    labels: BTreeMap<String, String>,
    /// Why it is meant to run no pod.
    idle: Option<&'static str>,
    assessment: Assessment,
}

impl Digest for Workload {
    fn of(value: &Value, judge: &Judge) -> Option<Self> {
        let object = Object(value);
        let is_pod = object.is("", "Pod");
        if object.is_deleted()
            || is_pod && (object.owner().is_some() || matches!(object.phase(), "Succeeded" | "Failed"))
        {
            return None;
        }
        let pod = if is_pod { value } else { &object.spec()["template"] };
        let labels = pod["metadata"]["labels"].as_object().into_iter().flatten();
        let idle = if object.spec()["replicas"] == 0 {
            Some("is scaled to zero")
        } else {
            let fits_no_node =
                object.status()["desiredNumberScheduled"] == 0 && object.observed_generation().is_some();
            fits_no_node.then_some("runs on no node")
        };
        Some(Self {
            kind: object.kind().to_owned(),
            name: object.name().to_owned(),
            labels: labels.map(|(key, value)| (key.clone(), string(value).to_owned())).collect(),
            idle,
            assessment: Assessment::of(value, judge, Facts::default()),
        })
    }
}

impl Workload {
    /// The entries of the selector that its pods do not have.
    fn differences<'a>(&self, service: &'a Service) -> Vec<&'a (String, String)> {
        service.selector.iter().filter(|(key, value)| self.labels.get(key) != Some(value)).collect()
    }

    /// The label that was meant by that entry of a selector: one with a typing mistake, or the
    /// application's name written in another way.
    fn misspelt(&self, (key, value): &(String, String)) -> Option<(&String, &String)> {
        let is_name = |key: &String| NAME_LABELS.contains(&key.as_str());
        // `webapp` is `web`, while `web-preview` is something else.
        let extends = |long: &str, short| {
            long.strip_prefix(short).is_some_and(|it| it.chars().all(char::is_alphabetic))
        };
        self.labels.iter().find(|(own_key, own)| match *own_key == key {
            true if is_name(key) => {
                is_typo(own, value) || *value == self.name || extends(own, value) || extends(value, own)
            }
            true => is_typo(own, value),
            false => *own == value && (is_typo(own_key, key) || is_name(own_key) && is_name(key)),
        })
    }

    /// A Service for replicas, or for the next version, also differs in one label. So it takes a
    /// misspelt label, or the same name.
    fn is_plainly_meant_by(&self, service: &Service) -> bool {
        let stem =
            |name| KIND_SUFFIXES.iter().find_map(|suffix| str::strip_suffix(name, suffix)).unwrap_or(name);
        let is_misspelt = matches!(self.differences(service)[..], [only] if self.misspelt(only).is_some());
        self.idle.is_none() && (is_misspelt || stem(&self.name) == stem(&service.name))
    }

    fn describe_difference(&self, service: &Service) -> String {
        let clauses = self.differences(service).into_iter().map(|entry @ (key, value)| {
            match self.labels.get_key_value(key).or_else(|| self.misspelt(entry)) {
                Some((own_key, own_value)) => format!("has {own_key}={own_value}, not {key}={value}"),
                None => format!("lacks {key}={value}"),
            }
        });
        format!("{} {} {}", self.kind, self.name, Vec::from_iter(clauses).join(", and "))
    }
}

/// The verdict on a Service with no ready endpoint. With no evidence of a fault, it holds only by name.
pub async fn why_empty(source: Source<'_>, service: &Service, has_unready: bool) -> Result<Verdict, Unread> {
    if service.selector.is_empty() {
        return Ok(Verdict::pending(reason::NO_ENDPOINTS, format!("{EMPTY}, and no selector"))
            .hint("Give it a selector, or check whatever should write its EndpointSlices.")
            .only_by_name());
    }
    let queries =
        [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, POD].map(|kind| Query::within(&kind, &service.namespace));
    let (mut workloads, mut caveats) = (Vec::new(), Vec::new());
    for read in join_all(queries.iter().map(|query| source.read_any::<Workload>(query))).await {
        match read {
            Ok(rows) => workloads.push(rows),
            Err(unread) => caveats.push(unread.caveat("workloads")?),
        }
    }
    let workloads = Vec::from_iter(workloads.iter().flat_map(Rows::iter));
    let selected = workloads.iter().filter(|workload| workload.differences(service).is_empty());
    let verdict = match selected.min_by_key(|it| (it.idle.is_some(), it.assessment.verdict.is_ready())) {
        Some(workload @ Workload { idle: None, .. }) => not_ready(source, workload).await?,
        _ if has_unready => {
            Verdict::pending(reason::BACKEND_NOT_READY, format!("{EMPTY}: none of its pods is ready"))
                .hint("Allow more time, or look at its pods with `kubectl describe`.")
        }
        Some(Workload { kind, name, idle: Some(idle), .. }) => {
            Verdict::pending(reason::NO_ENDPOINTS, format!("{EMPTY}: {kind} {name} {idle}"))
                .hint(format!("Let {kind} {name} run a pod."))
                .only_by_name()
        }
        None => selects_nothing(service, &workloads),
    };
    Ok(verdict.with_caveats(caveats))
}

async fn not_ready(source: Source<'_>, workload: &Workload) -> Result<Verdict, Unread> {
    let (cause, Workload { kind, name, .. }) = (conclude(source, &workload.assessment).await?, workload);
    if cause.is_ready() {
        return Ok(Verdict::pending(
            reason::BACKEND_NOT_READY,
            format!("{EMPTY} yet, though {kind} {name} is ready"),
        )
        .hint("Allow more time. If this lasts, check that kube-controller-manager is running."));
    }
    let reason = if cause.reason.is_fault() { cause.reason } else { reason::BACKEND_NOT_READY };
    let verdict = Verdict::pending(reason, format!("{EMPTY}: {kind} {name}: {}", cause.message));
    let Verdict { hint, details, culprit, faults, .. } = cause;
    Ok(Verdict { hint, details, culprit, faults, ..verdict }.consequence())
}

fn selects_nothing(service: &Service, workloads: &[&Workload]) -> Verdict {
    let message = format!("{EMPTY}: its selector {} matches no pod", Labels(&service.selector));
    let mut verdict = Verdict::pending(reason::NO_ENDPOINTS, message)
        .hint("Make the Service's selector match the labels of the pods that it is for.");
    let meant = workloads.iter().find(|workload| workload.is_plainly_meant_by(service));
    let is_near = |workload: &&&Workload| {
        let is_alone = workloads.len() == 1;
        workload.differences(service).len() == 1 && (service.selector.len() > 1 || is_alone)
    };
    if let Some(nearest) = meant.or_else(|| workloads.iter().find(is_near)) {
        verdict.append(&nearest.describe_difference(service));
    }
    if meant.is_some() { verdict } else { verdict.only_by_name() }
}
