//! An `observedGeneration` within the status, as in each entry of Gatekeeper's `status.byPod`.

use serde_json::Value;

use crate::object::{Object, integer};
use crate::verdict::Verdict;

const DEEPEST: usize = 3;
/// A part with one of these fields is a copy of another object's status, with that object's generations.
const FIELDS_OF_ANOTHER: &[&str] =
    &["kind", "apiVersion", "uid", "generation", "resourceVersion", "replicas", "desiredNumberScheduled"];
/// So is a part whose key holds one of these words, or else it tells of the past.
const KEYS_OF_ANOTHER: &[&str] = &[
    "condition",
    "deployment",
    "statefulset",
    "daemonset",
    "resources",
    "child",
    "aggregated",
    "histor",
    "prev",
    "last",
    "attempt",
    "revisions",
];

pub fn behind(object: Object) -> Option<Verdict> {
    let mut found = Vec::new();
    collect(object.status(), "status", 0, &mut found);
    // A number that the object has not reached counts something else.
    if found.iter().any(|(_, observed)| Some(*observed) > object.generation()) {
        return None;
    }
    found.iter().find_map(|(path, observed)| super::stale(object, path, Some(*observed)))
}

fn collect(part: &Value, path: &str, depth: usize, found: &mut Vec<(String, i64)>) {
    let Value::Object(fields) = part else { return };
    if depth > 0 && FIELDS_OF_ANOTHER.iter().any(|field| fields.contains_key(*field)) {
        return;
    }
    found.extend(integer(&part["observedGeneration"]).map(|observed| (path.to_owned(), observed)));
    for (key, value) in fields.iter().filter(|(_, value)| value.is_object() || value.is_array()) {
        let starts = key.match_indices(char::is_uppercase).map(|(at, _)| at).chain([0]);
        let mut words = starts.map(|at| key[at..].to_lowercase());
        if depth == DEEPEST || words.any(|word| KEYS_OF_ANOTHER.iter().any(|it| word.starts_with(it))) {
            continue;
        }
        match value {
            Value::Array(entries) => {
                for (index, entry) in entries.iter().enumerate() {
                    collect(entry, &format!("{path}.{key}[{index}]"), depth + 1, found);
                }
            }
            _ => collect(value, &format!("{path}.{key}"), depth + 1, found),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::statuses;

    #[test]
    fn every_part_must_have_seen_the_spec() {
        let behind = "pending StaleStatus: status.byPod[1] describes generation 1, but the spec is at 2";
        statuses(
            "example.com/v1 Constraint",
            &[
                ("byPod: [{observedGeneration: 2}, {observedGeneration: 1}]", "Ready=True", behind),
                ("byPod: [{observedGeneration: 2}, {observedGeneration: 2}]", "Ready=True", "ready"),
                ("phase: Ready, sync: {observedGeneration: 1}", "", "pending StaleStatus: status.sync"),
                ("phase: Ready, elastic: {observedGeneration: 1}", "", "pending StaleStatus: status.elastic"),
                ("byPod: [{observedGeneration: 1}]", "Ready=True@2", "ready"),
                ("observedGeneration: 2, byPod: [{observedGeneration: 1}]", "Ready=True", "ready"),
            ],
        );
    }

    #[test]
    fn the_generation_of_another_object_or_of_the_past_does_not_count() {
        for fields in [
            "parts: [{kind: Service, observedGeneration: 1}]",
            "web: {observedGeneration: 1, replicas: 1, readyReplicas: 1}",
            "pd: {statefulSet: {observedGeneration: 1}}",
            "history: [{observedGeneration: 1}]",
            "parts: [{observedGeneration: 1}, {observedGeneration: 7}]",
        ] {
            statuses("example.com/v1 Widget", &[(fields, "Ready=True", "ready")]);
        }
    }
}
