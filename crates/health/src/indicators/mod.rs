//! What a status says for or against an object, read by the conventions that controllers share.

mod conditions;
mod counts;
mod fields;
mod words;

use serde_json::Value;

pub use self::conditions::current_objections;
use self::words::{Tone, Words, among};
use crate::object::{Object, string};
use crate::verdict::Reason;

/// Deeper parts of a status describe other objects more often than this one.
const DEEPEST: usize = 4;

/// Parts that tell of the past, repeat what was asked for, or mirror a system with words of its own.
const NOT_EVIDENCE: &str = "history histories previous prev old past recent events log logs attempts transitions \
    measurements desired target requested spec template metadata labels annotations selector manifest config \
    configuration parameters params values outputs provider rules computed";

/// Ordered as a message tells them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Trouble,
    Progress,
    /// Counts against the object unless there is a `Summary`.
    Doubt,
    /// The controller says that the whole is healthy.
    Summary,
    /// A part is healthy.
    Good,
}

#[derive(Debug)]
pub struct Indicator {
    pub weight: Weight,
    pub reason: Option<Reason>,
    pub text: String,
}

impl Indicator {
    fn new(weight: Weight, text: String) -> Self {
        Self { weight, reason: None, text }
    }
}

/// A mapping within a status.
struct Part<'a> {
    object: Object<'a>,
    fields: &'a Value,
    /// Each key, its words and its value.
    entries: Vec<(&'a str, Words, &'a Value)>,
    /// Such as `listeners[https].`, and empty for the status itself.
    path: String,
    depth: usize,
    /// It speaks for the whole object: the status itself, or a wrapper such as `health: {status: ...}`.
    is_summary: bool,
    /// It tells how something went last time, which may be long over.
    is_past: bool,
}

impl<'a> Part<'a> {
    fn whole(object: Object<'a>, fields: &'a Value) -> Self {
        let entries = fields.as_object().into_iter().flatten();
        let entries = entries.map(|(key, value)| (key.as_str(), Words::of(key), value)).collect();
        Self { object, fields, entries, path: String::new(), depth: 0, is_summary: true, is_past: false }
    }

    fn entries(&self) -> impl Iterator<Item = (&'a str, &Words, &'a Value)> {
        self.entries.iter().map(|(key, words, value)| (*key, words, *value))
    }

    fn read(&self, indicators: &mut Vec<Indicator>) {
        let found = conditions::indicators(self).into_iter().chain(fields::indicators(self));
        let has_finished = self.depth == 0 && has_finished(self.object);
        let counted = if has_finished { Vec::new() } else { counts::indicators(self) };
        indicators.extend(found.chain(counted).map(|indicator| match indicator.weight {
            Weight::Trouble | Weight::Progress if self.is_past => {
                Indicator { weight: Weight::Doubt, ..indicator }
            }
            Weight::Summary if !self.is_summary => Indicator { weight: Weight::Good, ..indicator },
            _ => indicator,
        }));
        // What has ended well may list steps that were retried or never taken.
        if !has_finished && self.depth < DEEPEST {
            self.parts()
                .iter()
                .filter(|part| part.fields["enabled"] != false)
                .for_each(|part| part.read(indicators));
        }
    }

    fn parts(&self) -> Vec<Self> {
        let mut parts = Vec::new();
        for (key, words, value) in self.entries() {
            if (words.has(NOT_EVIDENCE) && !fields::names_a_state(words)) || conditions::holds_them(words) {
                continue;
            }
            let part = |fields, label: String, is_wrapper: bool| Part {
                path: format!("{}{label}.", self.path),
                depth: self.depth + 1,
                is_summary: self.depth == 0 && is_wrapper,
                is_past: self.is_past || is_past(words),
                ..Part::whole(self.object, fields)
            };
            match value {
                Value::Object(_) => parts.push(part(value, key.to_owned(), fields::names_a_state(words))),
                Value::Array(entries) => parts.extend(
                    (entries.iter().enumerate().filter(|(_, entry)| entry.is_object()))
                        .map(|(at, entry)| part(entry, format!("{key}[{}]", label(entry, at)), false)),
                ),
                _ => {}
            }
        }
        parts
    }
}

/// Every indicator in the status, the weightiest first.
pub fn indicators(object: Object) -> Vec<Indicator> {
    let mut indicators = Vec::new();
    Part::whole(object, object.status()).read(&mut indicators);
    indicators.sort_by_key(|indicator| indicator.weight);
    indicators
}

/// Whether a top-level field of the status is the phase or the readiness of the whole, and tells of no trouble.
pub fn is_state_of_whole(object: Object, key: &str, value: &Value) -> bool {
    let key = Words::of(key);
    match value {
        Value::Bool(_) => key.is("ready healthy available"),
        Value::String(word) => {
            let is_on_its_way = |tone: Tone| tone.is_positive() || tone == Tone::Progress;
            fields::names_the_state(object, &key) && Words::of(word).tone().is_some_and(is_on_its_way)
        }
        _ => false,
    }
}

/// Whether a reason says that something went well: `RollbackSucceeded`.
pub fn names_success(reason: &str) -> bool {
    let words = Words::of(reason);
    [words.tone(), words.last_tone()].iter().all(|tone| matches!(tone, Some(Tone::Good | Tone::Finished)))
}

/// What a mapping says about its own state, under any of the usual keys.
pub fn explanation(fields: &Value) -> &str {
    const KEYS: &str =
        "message error errorMessage errorSummary failureMessage phaseReason reason description";
    KEYS.split(' ').map(|key| string(&fields[key])).find(|text| !text.is_empty()).unwrap_or_default()
}

/// `lastBackup` is over, but `lastReconciliation` made the object what it is now.
fn is_past(key: &Words) -> bool {
    key.has("last latest") && !key.has("operation reconcile reconciliation sync update")
}

fn has_finished(object: Object) -> bool {
    let says_so = |key| Words::of(string(&object.status()[key])).tone() == Some(Tone::Finished);
    ["phase", "state"].into_iter().any(says_so)
        || ["Succeeded", "Complete"].into_iter().any(|name| object.true_condition(name).is_some())
}

/// Whether the kind is a piece of work that ends, like a Job, so that `Running` is not its goal.
fn runs_to_an_end(object: Object) -> bool {
    const WORK: &str = "run job task workflow build backup restore snapshot migration execution upload \
        download upgrade experiment trial scan operation";
    let kind = Words::of(&object.kind().replace("OpsRequest", "Operation"));
    among(kind.without("set request").last(), WORK)
        && !kind.has("cron scheduled recurring session streaming")
        && object.spec()["schedule"].is_null()
}

/// Whether a spec describes pods, so that to be created is only its first step.
fn describes_pods(spec: &Value) -> bool {
    let mut fields = spec.as_object().into_iter().flatten();
    fields.any(|(key, value)| among(key, "containers replicas image") || describes_pods(value))
}

/// What to call an entry of a list.
fn label(entry: &Value, at: usize) -> String {
    let references = entry.as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("Ref"));
    let mut names = [entry].into_iter().chain(references.map(|(_, reference)| reference));
    names.find_map(|named| named["name"].as_str()).map_or_else(|| at.to_string(), str::to_owned)
}
