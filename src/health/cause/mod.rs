//! From an object that is not ready, down the owner chain and through its events, to the cause.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::events::Event;
use super::leftover::Standing;
use super::object::{Object, items, string, strings, word_or};
use super::{KindFacts, readiness};
use crate::text::count;
use crate::verdict::{Status, Verdict};

#[cfg(test)]
mod tests;

/// Reasons that only say "not yet", which a more telling one replaces.
const NOT_YET: [&str; 9] = [
    "ConditionNotMet",
    "ContainerCreating",
    "ContainersNotInitialized",
    "ContainersNotReady",
    "PodInitializing",
    "RolloutInProgress",
    "StaleStatus",
    "Terminating",
    "Unhealthy",
];

/// Controllers repeat an event less often than every quarter of an hour when they back off.
const RECENT: SignedDuration = SignedDuration::from_mins(30);

/// The little of an object that following the chain takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    uid: String,
    /// Kind, name and uid.
    owner: Option<[String; 3]>,
    /// The labels of its pods, if it is a workload.
    pub selector: Option<String>,
    revision: Option<i64>,
    created: Option<Timestamp>,
    /// The ReplicaSet that a Deployment's Progressing condition speaks of.
    progressing: Option<String>,
    scheduled: bool,
    started: bool,
}

/// A pod that is not ready.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub link: Link,
    verdict: Verdict,
    ended: bool,
}

impl Link {
    pub fn of(value: &Value) -> Self {
        let object = Object(value);
        let is_workload = matches!(
            (object.group(), object.kind()),
            ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet") | ("batch", "Job")
        );
        let progress = object.condition("Progressing").map(|c| c.message()).unwrap_or_default();
        let containers =
            ["initContainerStatuses", "containerStatuses"].map(|list| items(&object.status()[list]));
        Self {
            kind: object.kind().to_owned(),
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            uid: object.uid().to_owned(),
            owner: object
                .owner()
                .map(|owner| ["kind", "name", "uid"].map(|key| string(&owner[key]).to_owned())),
            selector: is_workload.then(|| selector(&object.spec()["selector"])),
            revision: object.annotation("deployment.kubernetes.io/revision").and_then(|r| r.parse().ok()),
            created: object.created(),
            progressing: progress.split('"').nth(1).filter(|name| *name != object.name()).map(str::to_owned),
            scheduled: object.spec()["nodeName"].is_string(),
            started: containers.into_iter().flatten().any(|status| {
                let waits_for = status["state"]["waiting"]["reason"].as_str();
                !matches!(waits_for, Some("ContainerCreating" | "PodInitializing"))
            }),
        }
    }

    fn owns(&self, other: &Self) -> bool {
        other.owner.as_ref().is_some_and(|[kind, name, uid]| {
            (kind, name, &other.namespace) == (&self.kind, &self.name, &self.namespace)
                && (uid.is_empty() || self.uid.is_empty() || *uid == self.uid)
        })
    }

    /// Whether a pod is a Deployment's, going by names alone: a ReplicaSet is called DEPLOYMENT-HASH.
    fn seems_to_run(&self, pod: &Self) -> bool {
        pod.owner.as_ref().is_some_and(|[kind, set, _]| {
            (self.kind.as_str(), kind.as_str(), &pod.namespace)
                == ("Deployment", "ReplicaSet", &self.namespace)
                && set.rsplit_once('-').is_some_and(|(deployment, _)| deployment == self.name)
                && self.progressing.as_ref().is_none_or(|newest| newest == set)
        })
    }

    /// Whether an event describes a step that this object has not got past.
    fn is_held_by(&self, event: &Event) -> bool {
        match event.reason.as_str() {
            "FailedScheduling" => !self.scheduled,
            "FailedMount" | "FailedAttachVolume" | "FailedCreatePodSandBox" | "NetworkNotReady" => {
                !self.started
            }
            // The container's state says the same, and more.
            "BackOff" => false,
            // A claim that waits says why in ordinary events.
            _ => event.warns || self.kind == "PersistentVolumeClaim",
        }
    }
}

impl Suspect {
    pub fn of(pod: &Value) -> Option<Self> {
        let verdict = readiness(pod, KindFacts::default(), Timestamp::UNIX_EPOCH);
        let ended = Standing::of(Object(pod)).is_failed_try();
        (!verdict.is_ready()).then(|| Self { link: Link::of(pod), verdict, ended })
    }
}

/// A label selector in the syntax of a query.
fn selector(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let expressions = items(&selector["matchExpressions"]).iter().map(|expression| {
        let key = string(&expression["key"]);
        let values = strings(&expression["values"]).collect::<Vec<_>>().join(",");
        match string(&expression["operator"]) {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "DoesNotExist" => format!("!{key}"),
            _ => key.to_owned(),
        }
    });
    labels
        .map(|(key, value)| format!("{key}={}", string(value)))
        .chain(expressions)
        .collect::<Vec<_>>()
        .join(",")
}

/// Adds the pod that holds a workload back to its verdict, and returns that pod too.
pub fn blame_pod<'a>(
    verdict: Verdict,
    workload: &Link,
    replica_sets: &[&Link],
    suspects: &[&'a Suspect],
) -> (Verdict, Option<&'a Link>) {
    let generations: Vec<&Link> = replica_sets.iter().copied().filter(|set| workload.owns(set)).collect();
    let newest = generations.iter().copied().max_by_key(|set| (set.revision, set.created));
    let newest = newest.filter(|set| set.revision >= workload.revision);

    let mut verdict = unless_rolled_back(verdict, workload, &generations);

    let is_current = |pod: &Link| {
        newest.unwrap_or(workload).owns(pod) || (generations.is_empty() && workload.seems_to_run(pod))
    };
    let is_in_the_way = |pod: &Suspect| {
        pod.verdict.reason == "Terminating" && generations.iter().any(|set| set.owns(&pod.link))
    };
    let relevant = suspects.iter().copied().filter(|pod| is_current(&pod.link) || is_in_the_way(pod));
    let suspects: Vec<&Suspect> = relevant.filter(|pod| !pod.ended || workload.kind == "Job").collect();
    let Some(culprit) = suspects.iter().copied().max_by_key(|pod| {
        let telling = is_telling(&pod.verdict.reason);
        (telling && !pod.ended, telling, is_current(&pod.link), pod.link.created, &pod.link.name)
    }) else {
        return (verdict, None);
    };

    let Verdict { reason, message, hint, details, .. } = &culprit.verdict;
    append(&mut verdict, &format!("pod {}: {reason}: {message}", culprit.link.name));
    if let others @ 1.. = suspects.iter().filter(|pod| pod.verdict.reason == *reason).count() - 1 {
        verdict.message += &format!(" (likewise {})", count(others, "other pod"));
    }
    if !is_telling(&verdict.reason) && is_telling(reason) && !culprit.ended {
        verdict.reason.clone_from(reason);
        verdict.hint.clone_from(hint);
    } else if !is_telling(&verdict.reason) {
        verdict.hint.clone_from(hint);
    } else if is_telling(reason) && verdict.reason == "ProgressDeadlineExceeded" {
        verdict.hint = format!("{hint} Then apply again, or run `kubectl rollout undo`.");
    }
    verdict.details.extend(details.clone());
    (
        verdict.detail("pod", culprit.link.name.as_str()).detail("pod_reason", reason.as_str()),
        Some(&culprit.link),
    )
}

/// After a rollback the controller keeps the old failure, under the new generation, until it sees progress.
fn unless_rolled_back(verdict: Verdict, deployment: &Link, replica_sets: &[&Link]) -> Verdict {
    let overdue = replica_sets.iter().find(|set| deployment.progressing.as_ref() == Some(&set.name));
    let is_superseded = |set: &&&Link| set.revision.is_some() && set.revision < deployment.revision;
    match overdue.filter(is_superseded) {
        Some(old) if verdict.status == Status::Failed => {
            let message = format!("it is rolling back from ReplicaSet {}, which timed out", old.name);
            Verdict::pending("RolloutInProgress", message).hint("Allow more time.")
        }
        _ => verdict,
    }
}

/// Adds the latest event that explains `subject` to a verdict.
pub fn quote_event<'a>(
    mut verdict: Verdict,
    subject: &Link,
    events: impl IntoIterator<Item = &'a Event>,
    now: Timestamp,
) -> Verdict {
    let latest = events
        .into_iter()
        .filter(|event| {
            event.is_about(&subject.kind, &subject.name, &subject.uid) && subject.is_held_by(event)
        })
        .filter(|event| event.last_seen.is_none_or(|seen| now.duration_since(seen) < RECENT))
        // The kubelet follows the cause of a failed pull with a bare "Error: ImagePullBackOff".
        .filter(|event| event.message.strip_prefix("Error: ").is_none_or(|rest| word_or(rest, "") != rest))
        .max_by_key(|event| (event.warns, event.last_seen));
    let Some(event) = latest.filter(|event| !verdict.message.contains(&event.message)) else {
        return verdict;
    };
    append(&mut verdict, &format!("event {}: {}", event.reason, event.message));
    if !is_telling(&verdict.reason)
        && is_telling(word_or(&event.reason, "ConditionNotMet"))
        && event.reason != "Failed"
    {
        verdict.reason.clone_from(&event.reason);
    }
    verdict
}

/// Controllers end their own text with a full stop.
fn append(verdict: &mut Verdict, clause: &str) {
    let so_far = verdict.message.strip_suffix('.').unwrap_or(&verdict.message);
    verdict.message = format!("{so_far}; {clause}");
}

/// Whether a reason says more than "not yet".
pub fn is_telling(reason: &str) -> bool {
    !NOT_YET.contains(&reason)
}

/// Whether pods and events can say anything about a verdict.
/// They cannot while the status is not to be believed.
pub fn has_cause(verdict: &Verdict) -> bool {
    !verdict.is_ready() && !matches!(verdict.reason.as_str(), "StaleStatus" | "Terminating")
}
