//! Phases, states and health words; booleans; error fields; and lists of what is not ready.

use serde_json::Value;

use super::words::{Tone, Words, among};
use super::{Indicator, NOT_EVIDENCE, Part, Weight, describes_pods, explanation, is_past, runs_to_an_end};
use crate::object::{Condition, Object, QUOTE, is_blank, quoting};
use text::excerpt;

const STATES: &str = "phase stage state status health result outcome verdict progress condition \
    readiness compliance compliant";

pub fn names_a_state(key: &Words) -> bool {
    among(key.last(), STATES) && !key.has("desired target requested previous prev old")
}

/// `phase` is the state of its part, and `backupPhase` only of one side of it, unless the kind is a backup.
pub fn names_the_state(object: Object, key: &Words) -> bool {
    let kind = Words::of(object.kind());
    key.is(STATES) || key.without("current overall health lifecycle").without(kind.last()).is(STATES)
}

pub(super) fn indicators(part: &Part) -> Vec<Indicator> {
    let indicators = part.entries().filter_map(|(name, key, value)| {
        let indicator = |weight, text: &str| {
            let weight = if is_past(key) { Weight::max(weight, Weight::Doubt) } else { weight };
            Indicator::new(weight, format!("its {}{name} is {}", part.path, excerpt(text, QUOTE)))
        };
        let indicator = match (value, truth(value)) {
            (_, Some(truth)) => indicator(flag(part, key, truth)?, &truth.to_string()),
            (Value::String(word), _) if names_a_state(key) => indicator(state(part, key, word)?, word),
            _ => return Some(indicator(complaint(part, key, value)?, &text_of(value))),
        };
        let why = if indicator.weight <= Weight::Doubt { explanation(part.fields) } else { "" };
        Some(Indicator { text: quoting(indicator.text, why), ..indicator })
    });
    indicators.chain(unended(part)).collect()
}

/// A kind that ends tells only of its beginning: a `startTime`, or `Created` as its one condition.
fn unended(part: &Part) -> Option<Indicator> {
    if part.depth > 0 || !runs_to_an_end(part.object) {
        return None;
    }
    let set = || part.entries().filter(|(_, _, value)| !is_blank(value)).map(|(_, key, _)| key);
    let is_first_step = |condition: Condition| Words::of(condition.name()).is("created initialized started");
    let has_begun = set().any(|key| key.without("time timestamp at").is("start started"))
        || part.object.conditions().map(is_first_step).eq([true]);
    let has_ended = set().any(|key| key.has("completion completed complete finish finished end ended stop"));
    (has_begun && !has_ended)
        .then(|| Indicator::new(Weight::Doubt, "it has begun, but reports no end".to_owned()))
}

fn truth(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
}

fn state(part: &Part, key: &Words, word: &str) -> Option<Weight> {
    let words = Words::of(word);
    let is_plain = names_the_state(part.object, key);
    let is_main = is_plain && part.is_summary;
    let is_under_way = (is_plain && words.is("running"))
        || (is_main && words.is("accepted admitted scheduled prepared started"));
    let only_if = |is_decisive: bool, weight| Some(if is_decisive { weight } else { Weight::Doubt });
    match words.tone_as_phase() {
        Some(Tone::Trouble) => Some(Weight::Trouble),
        Some(Tone::Lacking) => only_if(is_plain || part.is_summary, Weight::Trouble),
        Some(Tone::Progress) => only_if(is_plain || part.is_summary, Weight::Progress),
        // A part may well be closed or stopped, but a pause waits for someone.
        Some(Tone::Halted) if is_main || words.has("paused") => only_if(is_main, Weight::Trouble),
        Some(Tone::Good | Tone::Milestone) if is_under_way && runs_to_an_end(part.object) => {
            Some(Weight::Progress)
        }
        Some(Tone::Good | Tone::Finished) => Some(Weight::Summary),
        Some(Tone::Milestone)
            if is_main && words.last() == "created" && describes_pods(part.object.spec()) =>
        {
            Some(Weight::Doubt)
        }
        // `Protecting` is a steady state in one operator, and `Seeding` unfinished work in another.
        None if words.is_activity() => Some(Weight::Doubt),
        None if words.is("unknown") && is_plain => only_if(is_main, Weight::Progress),
        Some(Tone::Halted | Tone::Waived | Tone::Milestone) | None => None,
    }
}

/// `ready: false` or `failed: true`, but not a setting such as `ignoreErrors: true`.
fn flag(part: &Part, key: &Words, truth: bool) -> Option<Weight> {
    let key = key.without("is has in to use");
    let is_main = key.is_single() && part.is_summary;
    let is_statement = key.is_single() || key.last().ends_with("ed") || among(key.first(), "no not");
    let against = |weight| if is_main { weight } else { Weight::Doubt };
    if key.has("active running update upgrade") {
        return None;
    }
    match (key.tone_as_name()?, truth) {
        (Tone::Good | Tone::Finished, true) => Some(if is_main { Weight::Summary } else { Weight::Good }),
        (Tone::Good, false) if key.is("ready healthy") => Some(Weight::Trouble),
        (Tone::Good | Tone::Finished, false) => Some(against(Weight::Trouble)),
        (Tone::Milestone, false) if is_main => Some(Weight::Doubt),
        (Tone::Trouble | Tone::Lacking, true) if is_statement => Some(against(Weight::Trouble)),
        (Tone::Progress, true) if key.is_single() || key.last() == "progress" => {
            Some(against(Weight::Progress))
        }
        _ => None,
    }
}

/// An error, a message that tells of one, or the members that are unhealthy.
fn complaint(part: &Part, key: &Words, value: &Value) -> Option<Weight> {
    if is_blank(value) || value.is_number() || (key.has(NOT_EVIDENCE) && !key.has("config configuration")) {
        return None;
    }
    let said = Words::of(value.as_str().unwrap_or_default());
    let subject = key.without("message messages msg reason description summary details");
    let is_error =
        among(subject.last(), "error errors err failure failures problems") && !key.has("on ignore max");
    if is_error && !said.is("none nil null ok") {
        let has_text = value.is_string() || value.is_array() || !explanation(value).is_empty();
        // A list of errors is often a log of them.
        return has_text.then_some(if part.depth == 0 && !value.is_array() {
            Weight::Trouble
        } else {
            Weight::Doubt
        });
    }
    let is_ominous = match value {
        Value::String(_) if key.is("reason") => said.tone() == Some(Tone::Trouble),
        Value::String(_) if key.is("message") => among(said.first(), "failed error unable cannot waiting"),
        // `componentStatus: {db: Failed}`.
        Value::String(_) if part.is_summary && part.depth > 0 => {
            said.is_single() && said.tone() == Some(Tone::Trouble)
        }
        Value::Array(_) => {
            among(key.first(), "unready unhealthy unavailable failed failing degraded starting")
                || key.iter().take(2).eq(["not", "ready"])
        }
        _ => false,
    };
    (is_ominous && part.depth <= 1).then_some(Weight::Doubt)
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(entries) => entries.iter().take(5).map(text_of).collect::<Vec<_>>().join(", "),
        _ => [explanation(value), value["name"].as_str().unwrap_or("set")]
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or_default()
            .to_owned(),
    }
}
