//! Events, which often hold the only account of why something is stuck.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::Subject;
use super::subject::PodStep;
use health::object::{Object, QUOTE, string, time};
use health::rules::pod::remedy;
use health::verdict::{Reason, Verdict};
use text::excerpt;

/// Controllers repeat an event less often than every quarter of an hour when they back off.
const RECENT: SignedDuration = SignedDuration::from_mins(30);

/// Warnings that hold nothing up.
const HARMLESS: [&str; 7] = [
    // It stays a pod's newest warning long after the node is back, so the node itself is read.
    "NodeNotReady",
    "DNSConfigForming",
    "MissingClusterDNS",
    "PolicyViolation",
    "ProbeWarning",
    "FailedToUpdateEndpoint",
    "FailedToUpdateEndpointSlices",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    // The object that it is about.
    kind: String,
    pub namespace: String,
    pub name: String,
    uid: String,
    pub reason: String,
    pub message: String,
    pub warns: bool,
    pub last_seen: Option<Timestamp>,
}

impl Event {
    /// Reads both `v1` and `events.k8s.io/v1`.
    pub fn of(event: &Value) -> Self {
        let about = event.get("involvedObject").unwrap_or(&event["regarding"]);
        let times = [
            &event["series"]["lastObservedTime"],
            &event["lastTimestamp"],
            &event["deprecatedLastTimestamp"],
            &event["eventTime"],
        ];
        Self {
            kind: string(&about["kind"]).to_owned(),
            namespace: string(&about["namespace"]).to_owned(),
            name: string(&about["name"]).to_owned(),
            uid: string(&about["uid"]).to_owned(),
            reason: string(&event["reason"]).to_owned(),
            message: excerpt(string(event.get("message").unwrap_or(&event["note"])), QUOTE),
            warns: event["type"] == "Warning",
            last_seen: times.into_iter().find_map(time).or_else(|| Object(event).created()),
        }
    }

    /// An earlier object of the same name is another object.
    fn is_about(&self, Subject { kind, name, uid, .. }: &Subject) -> bool {
        self.kind == *kind
            && self.name == *name
            && (self.uid.is_empty() || uid.is_empty() || self.uid == *uid)
    }

    /// Whether it describes a step that the object has not got past.
    fn holds(&self, subject: &Subject) -> bool {
        match (&subject.pod, self.step()) {
            // A claim that waits says why in ordinary events.
            _ if !self.warns => subject.claim.is_some(),
            _ if self.is_harmless() || self.is_echo() => false,
            (None, _) => true,
            (Some(pod), Some(step)) => pod.step == step,
            // Once a pod's containers have a state of their own, a warning that we do not know is beside the point.
            (Some(pod), None) => pod.step <= PodStep::Sandbox,
        }
    }

    fn step(&self) -> Option<PodStep> {
        Some(match self.reason.as_str() {
            "FailedScheduling" => PodStep::Scheduling,
            "FailedMount"
            | "FailedAttachVolume"
            | "FailedMapVolume"
            | "FailedCreatePodSandBox"
            | "NetworkNotReady" => PodStep::Sandbox,
            "Failed" | "InspectFailed" | "ErrImageNeverPull" | "FailedToRetrieveImagePullSecret" => {
                PodStep::Creating
            }
            "Unhealthy" | "FailedPostStartHook" => PodStep::Running,
            _ => return None,
        })
    }

    fn is_harmless(&self) -> bool {
        HARMLESS.contains(&self.reason.as_str())
    }

    /// Then the container's exit code and its log do not show why it ended.
    fn stops_the_container(&self) -> bool {
        self.reason == "FailedPostStartHook"
            || ["Liveness probe failed", "Startup probe failed"].iter().any(|it| self.message.starts_with(it))
    }

    /// It repeats a container's state, as the bare "Error: ImagePullBackOff" that follows the cause of a failed pull.
    fn is_echo(&self) -> bool {
        self.reason == "BackOff" || self.message.strip_prefix("Error: ").and_then(Reason::quoted).is_some()
    }

    /// A Job's pod is called JOB-XXXXX or JOB-INDEX-XXXXX, with a long name cut to fit.
    fn is_about_a_pod_of(&self, job: &Subject) -> bool {
        let Some(stem) = self.name.len().checked_sub(5).and_then(|end| self.name.get(..end)) else {
            return false;
        };
        let is_index = |rest: &str| rest.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let prefix = format!("{}-", job.name);
        let is_named = stem.strip_prefix(&prefix).is_some_and(is_index)
            || (stem.len() == 58 && prefix.starts_with(stem));
        self.kind == "Pod" && is_named && self.last_seen >= job.created
    }

    pub fn quote(&self) -> String {
        format!("event {}: {}", self.reason, self.message)
    }

    fn remedy(&self) -> &'static str {
        let is_pull = self.reason == "Failed" && self.message.contains("pull");
        remedy(if is_pull { "ErrImagePull" } else { &self.reason }).unwrap_or("Fix what that event reports.")
    }
}

/// The latest event that explains `subject`.
pub fn latest<'a>(
    subject: &Subject,
    events: impl IntoIterator<Item = &'a Event>,
    now: Timestamp,
) -> Option<&'a Event> {
    events
        .into_iter()
        .filter(|event| event.is_about(subject) && event.holds(subject))
        .filter(|event| event.last_seen.is_none_or(|seen| now.duration_since(seen) < RECENT))
        .max_by_key(|event| (event.warns, event.step().is_some(), event.last_seen))
}

pub fn quote_event<'a>(
    mut verdict: Verdict,
    subject: &Subject,
    events: impl IntoIterator<Item = &'a Event>,
    now: Timestamp,
) -> Verdict {
    let Some(event) = latest(subject, events, now) else { return verdict };
    verdict.lacks_indicator &= event.reason == "WaitForFirstConsumer";
    if verdict.message.contains(event.message.trim_start_matches("Error: ")) {
        return verdict;
    }
    verdict.append(&event.quote());
    if verdict.reason.is_telling() {
        if event.stops_the_container() {
            verdict
                .hint
                .insert_str(0, "The kubelet stops a container for what that event reports: fix it first. ");
        }
        return verdict;
    }
    if let Some(reason) =
        Reason::quoted(&event.reason).filter(|reason| reason.is_telling() && event.reason != "Failed")
    {
        verdict.reason = reason;
    }
    if event.warns { verdict.hint(event.remedy()) } else { verdict }
}

/// A failed Job's pods may be gone, while their events remain.
pub fn quote_gone_pod<'a>(
    mut verdict: Verdict,
    job: &Subject,
    events: impl IntoIterator<Item = &'a Event>,
) -> Verdict {
    let own = events
        .into_iter()
        .filter(|event| event.warns && !event.is_harmless() && event.is_about_a_pod_of(job));
    // A pod that got further was not held by the step before.
    let step = |event: &Event| {
        if event.message.contains("restarting") { Some(PodStep::Running) } else { event.step() }
    };
    let Some(event) = own.max_by_key(|event| (step(event), !event.is_echo(), event.last_seen)) else {
        return verdict;
    };
    verdict.append(&format!("pod {}: {}", event.name, event.quote()));
    let remedy = if event.is_echo() {
        "Run its pod with restartPolicy: Never, which keeps the log."
    } else {
        event.remedy()
    };
    verdict
        .hint(format!("{remedy} Then delete the Job and create it again."))
        .detail("pod", event.name.as_str())
}
