//! Conditions, whose type tells whether True is good or bad.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::words::{Tone, Words, among};
use super::{Indicator, Part, Weight};
use crate::freshness::{is_current, outdated};
use crate::object::{Condition, Object, string};
use crate::verdict::Reason;

/// Whether a key such as `conditions` or `nodeConditions` holds them.
pub fn holds_them(key: &Words) -> bool {
    among(key.last(), "conditions condition")
}

pub(super) fn indicators(part: &Part) -> Vec<Indicator> {
    let lists = part.entries().filter(|(_, key, _)| holds_them(key));
    lists.flat_map(|(_, _, list)| of_list(part, &listed(list))).collect()
}

/// The conditions that describe the present spec, and speak against it.
pub fn current_objections<'a>(object: Object<'a>) -> impl Iterator<Item = Condition<'a>> {
    object.conditions().filter(move |condition| {
        is_current(object, *condition)
            && weigh(object, *condition).is_some_and(|weight| weight < Weight::Doubt)
    })
}

/// Conditions come as a list, a mapping by type, or alone.
fn listed(conditions: &Value) -> Vec<Value> {
    match conditions {
        Value::Array(list) => Vec::from_iter(list.iter().cloned().map(|mut condition| {
            if condition["type"].is_null() && condition["name"].is_string() {
                condition["type"] = condition["name"].clone();
            }
            condition
        })),
        Value::Object(alone) if alone.contains_key("type") => vec![conditions.clone()],
        Value::Object(by_type) => Vec::from_iter(by_type.iter().map(|(name, value)| {
            let mut condition = if value.is_object() { value.clone() } else { json!({"status": value}) };
            condition["type"] = json!(name);
            condition
        })),
        _ => Vec::new(),
    }
}

fn of_list(part: &Part, list: &[Value]) -> Vec<Indicator> {
    let object = part.object;
    let conditions = in_force(object, list);
    let place = part.path.strip_suffix('.').map(|path| format!("in {path}, ")).unwrap_or_default();

    // Many controllers touch only the conditions that change, so one current indicator vouches for the rest.
    let is_observed = object.observed_generation().is_some_and(|at| Some(at) >= object.generation());
    let is_vouched_for =
        (part.depth == 0 && is_observed) || conditions.iter().any(|condition| is_current(object, *condition));
    let indicators = conditions.into_iter().filter_map(|condition| {
        let weight = weigh(object, condition)?;
        let (weight, reason, text) = match outdated(object, condition) {
            // Nested ones may be copies, which count another object's generations.
            Some(stale) if !is_vouched_for => {
                let weight = if part.depth == 0 { Weight::Progress } else { Weight::Doubt };
                (weight, Some(stale.reason), stale.message)
            }
            Some(_) if weight < Weight::Doubt => (Weight::Doubt, None, condition.describe()),
            _ if weight > Weight::Doubt => {
                (weight, None, format!("{} is {}", condition.name(), condition.status()))
            }
            _ => (weight, Reason::quoted(condition.reason()), condition.describe()),
        };
        Some(Indicator { weight, reason, text: format!("{place}{text}") })
    });
    indicators.collect()
}

/// Leaves out what later entries have replaced, where the list is a history.
fn in_force<'a>(object: Object, list: &'a [Value]) -> Vec<Condition<'a>> {
    let mut history = Vec::from_iter(list.iter().map(Condition));
    if history.iter().all(|condition| condition.since().is_some()) {
        history.sort_by_cached_key(|condition| condition.since());
    }
    let mut seen = HashSet::new();
    let mut newest = Vec::from_iter(history.iter().rev().copied().filter(|it| seen.insert(it.name())));
    // Some controllers append a True condition for each state that they enter, and withdraw none.
    let has_repeats = newest.len() < history.len();
    let recovered = newest.iter().position(|condition| is_summary(&Words::of(condition.name())));
    if let Some(at) = recovered.filter(|_| history.iter().all(|condition| condition.is_true())) {
        let (earlier, since) = (newest.split_off(at + 1), newest[at].since());
        newest.extend(earlier.into_iter().filter(|condition| {
            let is_step =
                Words::of(condition.name()).tone() == Some(Tone::Progress) && condition.since() < since;
            ["Progressing", "Reconciling", "Degraded"].contains(&condition.name())
                || !(has_repeats || is_step)
        }));
    }
    // Work that has ended well may leave every step that it took True.
    if let Some(end) = newest.first().copied().filter(|last| is_end(object, *last)) {
        newest.retain(|step| {
            Words::of(step.name()).tone_as_name() != Some(Tone::Progress)
                || !(step.is_true() && step.since().is_some_and(|at| Some(at) <= end.since()))
        });
    }
    // Others leave `ReconcileError` True beside the `ReconcileSuccess` that followed it.
    let successes: HashMap<_, _> =
        newest.iter().filter_map(|it| Some((subject(*it, Tone::Finished)?, it.since()?))).collect();
    newest.retain(|fault| {
        let succeeded = subject(*fault, Tone::Trouble).and_then(|step| successes.get(&step));
        fault.since().zip(succeeded).is_none_or(|(failed, succeeded)| failed >= *succeeded)
    });
    newest.reverse();
    newest
}

/// What a True condition reports on, if its last word has this tone: `reconcile` of `ReconcileError`.
fn subject(condition: Condition, tone: Tone) -> Option<String> {
    let name = Words::of(condition.name());
    (condition.is_true() && !name.is_single() && name.last_tone() == Some(tone))
        .then(|| Vec::from_iter(name.iter().rev().skip(1)).join(" "))
}

/// Whether both the condition and the phase say that it has ended well.
fn is_end(object: Object, condition: Condition) -> bool {
    let ends = |word| Words::of(word).is("succeeded successful complete completed");
    condition.is_true() && ends(condition.name()) && ends(string(&object.status()["phase"]))
}

fn is_summary(name: &Words) -> bool {
    name.is("ready available healthy succeeded successful complete completed")
}

fn weigh(object: Object, condition: Condition) -> Option<Weight> {
    let name = Words::of(condition.name());
    let reason = Words::of(condition.reason());
    // Some list a condition only while it holds, with no status.
    let holds = condition.is_true() || condition.0["status"].is_null();
    let is_false = condition.status().eq_ignore_ascii_case("False");
    let is_blamed = reason.tone_as_name() == Some(Tone::Trouble);
    let is_advice = name.has("warning warnings deprecated deprecation")
        || (name.last() == "available" && name.has("update updates upgrade version"));
    if is_advice || condition.name().is_empty() {
        return None;
    }
    // Some put a phase where True or False belongs.
    match Words::of(condition.status()).tone() {
        Some(Tone::Trouble) => return Some(Weight::Trouble),
        Some(Tone::Progress) => return Some(Weight::Progress),
        _ => {}
    }
    match name.tone_as_name() {
        Some(Tone::Trouble | Tone::Lacking) => holds.then_some(Weight::Trouble),
        // A Deployment's Progressing stays True once it is done, and turns False when it gives up.
        Some(Tone::Progress) if holds => (!says_done(&reason)).then_some(Weight::Progress),
        Some(Tone::Progress) if is_false && is_blamed => Some(Weight::Trouble),
        // Work that is paused, or cannot begin, is not in progress either.
        Some(Tone::Progress) => {
            let is_stuck = reason.tone() == Some(Tone::Halted)
                || (reason.has("not")
                    && (reason.tone() == Some(Tone::Lacking) || super::runs_to_an_end(object)));
            (is_stuck && name.is("progressing")).then_some(Weight::Doubt)
        }
        Some(Tone::Halted) => holds.then_some(Weight::Doubt),
        Some(Tone::Waived) => (is_false && name.first() == "no").then_some(Weight::Doubt),
        // Operators written in Ansible say so while they run.
        _ if holds && name.is("running") && is_at_work(object, condition) => Some(Weight::Progress),
        // Complete with the reason JobFailed.
        Some(Tone::Good | Tone::Finished) if holds && is_blamed => Some(Weight::Trouble),
        _ if condition.is_true() && is_summary(&name) => Some(Weight::Summary),
        Some(Tone::Good | Tone::Finished) if condition.is_true() => Some(Weight::Good),
        _ if holds => is_blamed.then_some(Weight::Doubt),
        tone => unmet(object, condition, &name, tone),
    }
}

/// The weight of a condition that is not True, and whose type names nothing bad.
fn unmet(object: Object, condition: Condition, name: &Words, tone: Option<Tone>) -> Option<Weight> {
    let why = Words::of(condition.reason());
    let reason = why.tone();
    let is_unknown = condition.status().is_empty() || condition.status().eq_ignore_ascii_case("Unknown");
    let weight =
        if reason == Some(Tone::Progress) || is_unknown { Weight::Progress } else { Weight::Trouble };
    if name.is("ready available healthy") || (is_summary(name) && object.true_condition("Ready").is_none()) {
        return Some(weight);
    }
    if reason == Some(Tone::Waived) {
        return None;
    }
    // What is idle, or cannot be upgraded or moved, still works. Knative marks what does not count as Info.
    let is_capability = tone.is_none() && name.last().ends_with("able");
    // With Available and Degraded, OpenShift's operators have weighed their many other conditions themselves.
    let is_weighed = object.true_condition("Available").is_some() && object.condition("Degraded").is_some();
    let is_aside = is_capability
        || condition.0["severity"] == "Info"
        || (is_weighed && !name.is_single())
        || (is_unknown && object.true_condition("Ready").is_some());
    let is_essential = name.last_tone() == Some(Tone::Good) && !name.has("active running");
    if !is_aside && (is_essential || reason == Some(Tone::Trouble)) {
        return Some(weight);
    }
    // False is no complaint in `ChangeDetected`, or with the reason `OK` or `Completed`.
    let is_content = name.has("detected needed required") || why.without("as").is("ok expected completed");
    let is_expected = tone.is_some() || is_capability || name.without("out up").last().ends_with("ed");
    // `Tools` says nothing, but its reason `ToolsNotRunning` does.
    let is_missed = reason == Some(Tone::Lacking) && why.last_tone() == Some(Tone::Good);
    (((is_expected || is_missed) && !is_content) || reason == Some(Tone::Trouble)).then_some(Weight::Doubt)
}

fn says_done(reason: &Words) -> bool {
    matches!(reason.tone(), Some(Tone::Good | Tone::Finished))
        && (reason.last_tone() == Some(Tone::Finished)
            || among(reason.last(), "available ready reconciled uptodate"))
}

fn is_at_work(object: Object, running: Condition) -> bool {
    running.message() == "Running reconciliation"
        || (super::runs_to_an_end(object) && !super::has_finished(object))
}
