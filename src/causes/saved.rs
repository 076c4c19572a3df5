//! Verdicts on saved objects, which explain each other where they can.

use jiff::Timestamp;
use serde_json::Value;

use super::dependencies::follow_saved;
use super::events::{Event, quote_event, quote_gone_pod};
use super::pods::{Suspect, blame_pod, has_lost_its_pods};
use super::{Subject, has_cause};
use health::crash_window::CrashWindow;
use health::leftover::{Leftovers, Standing};
use health::object::kinds::is_custom_group;
use health::object::{Object, items, string};
use health::verdict::Verdict;
use health::{Facts, Judge, rules};

pub struct SavedVerdict {
    /// `Deployment shop/web`.
    pub target: String,
    pub verdict: Verdict,
    /// A failed pod that its controller has gone on without.
    pub is_leftover: bool,
}

/// What the objects tell about each other.
#[derive(Default)]
struct Evidence {
    events: Vec<Event>,
    /// The `spec` of each CRD, without its schemas.
    definitions: Vec<Value>,
    replica_sets: Vec<Subject>,
    suspects: Vec<Suspect>,
    /// For each object that is no event: its standing, and whether it is a workload or a pod.
    standings: Vec<Standing>,
    runs_pods: Vec<bool>,
}

impl Evidence {
    fn add(&mut self, object: Object) {
        if is_event(object) {
            return self.events.push(Event::of(object.0));
        }
        self.standings.push(Standing::of(object));
        self.runs_pods.push(object.is("", "Pod") || object.group() == "apps");
        if object.is("", "Pod") {
            self.suspects.extend(Suspect::of(object.0));
        } else if object.is("apps", "ReplicaSet") {
            self.replica_sets.push(Subject::of(object.0));
        } else if object.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            let mut spec = object.0["spec"].clone();
            let versions = spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten();
            versions.filter_map(Value::as_object_mut).for_each(|version| drop(version.remove("schema")));
            self.definitions.push(spec);
        }
    }
}

fn is_event(object: Object) -> bool {
    object.is("", "Event") || object.is("events.k8s.io", "Event")
}

/// One verdict for each object, in order. Events are evidence, and get none.
///
/// `values` is gone through twice, so that only one of them is in memory at a time.
pub fn judge(
    values: impl Iterator<Item = Value> + Clone,
    judge: &Judge,
    now: Timestamp,
) -> Vec<SavedVerdict> {
    let mut evidence = Evidence::default();
    values.clone().for_each(|value| evidence.add(Object(&value)));
    let Evidence { events, definitions, replica_sets, suspects, standings, runs_pods } = evidence;
    let saved_at = events.iter().filter_map(|event| event.last_seen).max().unwrap_or(now);
    let (replica_sets, suspects) = (Vec::from_iter(&replica_sets), Vec::from_iter(&suspects));
    let leftovers = Leftovers::among(&standings);
    let has_more_than_leftovers = standings
        .iter()
        .zip(runs_pods)
        .any(|(standing, runs_pods)| runs_pods && !leftovers.includes(standing));

    let objects = values.filter(|value| !is_event(Object(value)));
    let judged = objects.clone().zip(&standings).map(|(value, standing)| {
        let object = Object(&value);
        let has_status = is_custom_with_status(object, &definitions);
        let facts = Facts { custom_with_status: has_status.unwrap_or_default(), now };
        let mut verdict = judge.readiness(object.0, facts);
        let has_users_rule = judge.rule_for(object.group(), object.kind()).is_some();
        if let Some((pending, _)) = CrashWindow::of(object)
            .filter(|_| verdict.is_ready() && !has_users_rule)
            .and_then(|each| each.at(now))
        {
            verdict = pending;
        }
        if has_cause(&verdict) {
            let subject = Subject::of(object.0);
            let (blamed, pod) = blame_pod(verdict, &subject, &replica_sets, &suspects);
            verdict = if has_lost_its_pods(&blamed, &subject, pod) {
                quote_gone_pod(blamed, &subject, &events)
            } else {
                quote_event(blamed, pod.map_or(&subject, |pod| &pod.subject), &events, saved_at)
            };
        } else if verdict.is_ready()
            && has_status.is_none()
            && !has_users_rule
            && rules::own(object.group(), object.kind()).is_none()
        {
            verdict = verdict
                .warning("it has no status, and without its CRD nothing tells whether it should have one");
        }
        let place =
            if object.namespace().is_empty() { String::new() } else { format!("{}/", object.namespace()) };
        SavedVerdict {
            target: format!("{} {place}{}", object.kind(), object.name()),
            verdict,
            is_leftover: has_more_than_leftovers && leftovers.includes(standing),
        }
    });
    let mut judged: Vec<SavedVerdict> = judged.collect();
    follow_saved(&mut Vec::from_iter(judged.iter_mut().map(|each| &mut each.verdict)), objects);
    judged
}

/// What discovery would say, or `None` if that matters and cannot be told.
fn is_custom_with_status(object: Object, definitions: &[Value]) -> Option<bool> {
    let group = object.group();
    let defines = |spec: &&Value| spec["group"] == group && spec["names"]["kind"] == object.kind();
    Some(match definitions.iter().find(defines) {
        Some(spec) => items(&spec["versions"]).iter().any(|version| {
            object.0["apiVersion"] == format!("{group}/{}", string(&version["name"]))
                && version["subresources"]["status"].is_object()
        }),
        None if !is_custom_group(group) => false,
        None if object.status().is_object() => true,
        None => return None,
    })
}
