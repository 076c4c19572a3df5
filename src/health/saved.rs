//! Verdicts on saved objects, which explain each other where they can.

use jiff::Timestamp;
use serde_json::Value;

use super::cause::{Link, Suspect, blame_pod, has_cause, quote_event};
use super::events::Event;
use super::leftover::{Leftovers, Standing};
use super::object::{Object, items, string};
use super::{KindFacts, readiness};
use crate::kinds::is_custom_group;
use crate::verdict::Verdict;

pub struct Finding {
    /// `Deployment shop/web`.
    pub target: String,
    pub verdict: Verdict,
    /// A failed pod that its controller has gone on without.
    pub is_leftover: bool,
}

/// One finding per object, in order. Events are evidence, and get none.
pub fn judge(values: &[Value], now: Timestamp) -> Vec<Finding> {
    let is_event = |object: &Object| object.is("", "Event") || object.is("events.k8s.io", "Event");
    let (events, objects): (Vec<Object>, Vec<Object>) = values.iter().map(Object).partition(is_event);
    let all =
        |group, kind| objects.iter().filter(move |object| object.is(group, kind)).map(|object| object.0);

    let events: Vec<Event> = events.iter().map(|event| Event::of(event.0)).collect();
    let saved_at = events.iter().filter_map(|event| event.last_seen).max().unwrap_or(now);
    let definitions: Vec<&Value> = all("apiextensions.k8s.io", "CustomResourceDefinition").collect();
    let replica_sets: Vec<Link> = all("apps", "ReplicaSet").map(Link::of).collect();
    let suspects: Vec<Suspect> = all("", "Pod").filter_map(Suspect::of).collect();
    let (replica_sets, suspects) = (Vec::from_iter(&replica_sets), Vec::from_iter(&suspects));

    let standings: Vec<Standing> = objects.iter().copied().map(Standing::of).collect();
    let leftovers = Leftovers::among(&standings);
    let is_workload_or_pod = |object: &Object| object.is("", "Pod") || object.group() == "apps";
    let has_more_than_leftovers = objects
        .iter()
        .zip(&standings)
        .any(|(object, standing)| is_workload_or_pod(object) && !leftovers.includes(standing));

    let findings = objects.iter().zip(&standings).map(|(&object, standing)| {
        let facts = kind_facts(object, &definitions);
        let mut verdict = readiness(object.0, facts.unwrap_or_default(), now);
        if has_cause(&verdict) {
            let link = Link::of(object.0);
            let (blamed, pod) = blame_pod(verdict, &link, &replica_sets, &suspects);
            verdict = quote_event(blamed, pod.unwrap_or(&link), &events, saved_at);
        } else if verdict.is_ready() && facts.is_none() {
            verdict = verdict
                .warning("it has no status, and without its CRD nothing tells whether it should have one");
        }
        let place =
            if object.namespace().is_empty() { String::new() } else { format!("{}/", object.namespace()) };
        Finding {
            target: format!("{} {place}{}", object.kind(), object.name()),
            verdict,
            is_leftover: has_more_than_leftovers && leftovers.includes(standing),
        }
    });
    findings.collect()
}

/// What discovery would say, or `None` if that matters and cannot be told.
fn kind_facts(object: Object, definitions: &[&Value]) -> Option<KindFacts> {
    let group = object.group();
    let defines = |spec: &&Value| spec["group"] == group && spec["names"]["kind"] == object.kind();
    let custom_with_status = match definitions.iter().map(|definition| &definition["spec"]).find(defines) {
        Some(spec) => items(&spec["versions"]).iter().any(|version| {
            object.0["apiVersion"] == format!("{group}/{}", string(&version["name"]))
                && version["subresources"]["status"].is_object()
        }),
        None if !is_custom_group(group) => false,
        None if object.status().is_object() => true,
        None => return None,
    };
    Some(KindFacts { custom_with_status })
}
