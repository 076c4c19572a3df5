//! `fail_after` and `fail_on`: when a fault that may heal is waited for no longer.

use std::time::Duration;

use serde_json::Value;

use super::fields::Fields;
use super::{Invalid, coerce};
use health::verdict::{Reason, reason};
use text::nearest;

#[derive(Clone, Default)]
pub struct FailEarly {
    pub after: Option<Duration>,
    /// If there are any, only these count as faults.
    pub on: Vec<Reason>,
}

impl FailEarly {
    /// Roles pass an empty value for a setting that their user left alone.
    pub(super) fn read(fields: &Fields) -> Result<Self, Invalid> {
        let after = |value: &Value| (value != "").then(|| coerce::duration(value)).transpose();
        let on = fields.get("fail_on", reasons)?.unwrap_or_default();
        if let Some((given, known)) = on.iter().find_map(|given| Some((given, misspelling_of(given)?))) {
            let message = format!("`fail_on` has the unknown reason `{given}`; did you mean `{known}`?");
            return Err(fields.invalid("fail_on", message));
        }
        let on = on.iter().map(|word| Reason::quoted(word)).collect::<Option<_>>();
        Ok(Self {
            after: fields.get("fail_after", after)?.flatten(),
            on: on.ok_or_else(|| fields.invalid("fail_on", format!("`fail_on` must be {REASONS}")))?,
        })
    }

    /// How long a fault may last, if not until the deadline.
    pub fn limit(&self) -> Option<Duration> {
        self.after.or((!self.on.is_empty()).then_some(Duration::ZERO))
    }

    /// An entry of `checks` takes from the run what it does not set itself.
    pub(super) fn or(self, run: &Self) -> Self {
        Self {
            after: self.after.or(run.after),
            on: if self.on.is_empty() { run.on.clone() } else { self.on },
        }
    }
}

const REASONS: &str = "a list of reasons, each one word such as CrashLoopBackOff";

fn reasons(value: &Value) -> coerce::Coerced<Vec<String>> {
    let is_short =
        |words: &Vec<String>| words.iter().all(|word| word.len() <= 64 && text::is_word(word, "-_ "));
    // Each flag is one item, and may still list several.
    let words = coerce::list(value).and_then(|items| coerce::list(&items.join(",").into()));
    words.ok().filter(is_short).ok_or(REASONS)
}

/// Kubernetes and operators have words of their own, so only one that is very close to a known one is refused.
fn misspelling_of(word: &str) -> Option<&'static str> {
    let known = || reason::KNOWN.iter().map(|(known, _)| *known);
    if known().any(|known| known == word) {
        return None;
    }
    match Reason::quoted(word) {
        Some(_) => known().find(|known| is_typo(&word.to_lowercase(), &known.to_lowercase())),
        None => nearest(word, known()),
    }
}

/// Whether they differ only in two letters, or in one if the word is short.
fn is_typo(word: &str, known: &str) -> bool {
    strsim::osa_distance(word, known) <= if known.len() > 8 { 2 } else { 1 }
        || known.strip_prefix(word) == Some("backoff")
}
