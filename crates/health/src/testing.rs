//! Objects written as YAML, and verdicts as one line, for tests.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Facts, readiness};
use crate::verdict::Verdict;

pub fn now() -> Timestamp {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

pub fn facts() -> Facts {
    Facts { now: now(), ..Facts::default() }
}

pub fn object(yaml: &str) -> Value {
    text::yaml::documents(yaml).unwrap().remove(0).value
}

/// `base` with a JSON merge patch applied.
pub fn patched(base: &str, patch: &str) -> Value {
    let mut base = object(base);
    merge(&mut base, object(patch));
    base
}

fn merge(base: &mut Value, patch: Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    base.remove(&key);
                } else {
                    merge(base.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (base, patch) => *base = patch,
    }
}

pub fn judge(base: &str, patch: &str) -> Verdict {
    readiness(&patched(base, patch), facts())
}

/// Asserts that `status Reason: message` starts with `expected`.
#[track_caller]
pub fn says(verdict: &Verdict, expected: &str) {
    let line = format!("{} {}: {}", verdict.status.as_str(), verdict.reason, verdict.message);
    assert!(line.starts_with(expected), "\n     got: {line}\nexpected: {expected}");
    assert!(verdict.is_ready() || !verdict.hint.is_empty(), "no hint with: {line}");
}

/// Each case is a patch to `base`, and how its verdict starts.
#[track_caller]
pub fn cases(base: &str, cases: &[(&str, &str)]) {
    for (patch, expected) in cases {
        says(&judge(base, patch), expected);
    }
}

/// The verdict on a custom resource in a cluster, where its CRD has a status subresource.
pub fn live(object: &Value) -> Verdict {
    readiness(object, Facts { custom_with_status: true, ..facts() })
}

/// Judges objects of `GROUP/VERSION Kind` at generation 2. Each case is the fields of a status, its conditions
/// as `Type=Status/Reason@generation`, and how its verdict starts.
#[track_caller]
pub fn statuses(kind: &str, cases: &[(&str, &str, &str)]) {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    for (fields, conditions, expected) in cases {
        let mut status = object(&format!("{{{fields}}}"));
        if !conditions.is_empty() {
            status["conditions"] = conditions.split(' ').map(condition).collect();
        }
        let metadata = json!({"generation": 2});
        says(
            &live(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "status": status})),
            expected,
        );
    }
}

fn condition(written: &str) -> Value {
    let (written, generation) = written.split_once('@').unwrap_or((written, ""));
    let (written, reason) = written.split_once('/').unwrap_or((written, ""));
    let (name, status) = written.split_once('=').unwrap();
    json!({"type": name, "status": status, "reason": reason, "observedGeneration": generation})
}
