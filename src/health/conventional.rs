//! Kinds with no rule of their own go by the conditions that controllers conventionally set.

use super::object::{Condition, Object, is_blank, quoting, string};
use super::{KindFacts, stale, unobserved};
use crate::verdict::Verdict;

const HINT: &str = "Look at its events with `kubectl describe`, and at its controller's logs.";

/// Words of `status.phase` or `status.state` that mean "not usable" to every controller.
const UNUSABLE: [&str; 8] = [
    "Pending",
    "Creating",
    "Initializing",
    "Provisioning",
    "Progressing",
    "NotReady",
    "Failed",
    "Error",
];

pub fn conventional(object: Object, kind: KindFacts) -> Verdict {
    let bad = |name| object.true_condition(name);
    let good: Vec<Condition> = ["Ready", "Available"]
        .into_iter()
        .filter_map(|name| object.condition(name))
        .collect();

    if let Some(stalled) = bad("Stalled") {
        return outdated(object, stalled).unwrap_or_else(|| {
            Verdict::failed(stalled.reason_or("Stalled"), stalled.describe())
                .hint("Its controller has given up: fix the cause and apply it again.")
        });
    }
    if let Some(verdict) = good
        .iter()
        .find_map(|condition| outdated(object, *condition))
    {
        return verdict;
    }
    if let Some(condition) = good
        .iter()
        .copied()
        .find(|c| !c.is_true())
        .or_else(|| bad("Reconciling"))
    {
        return unmet(condition);
    }
    if let Some(condition) = good.first() {
        return Verdict::ready("Ready", format!("{} is True", condition.name()));
    }
    without_conditions(object, kind)
}

fn without_conditions(object: Object, kind: KindFacts) -> Verdict {
    if kind.custom_with_status && is_blank(object.status()) {
        return unobserved("its controller has not written a status yet")
            .hint("Check that its controller is running. If this kind never gets a status, use `state: present`.");
    }
    if let Some(verdict) = ["Reconciling", "Stalled"]
        .iter()
        .find_map(|name| outdated(object, object.condition(name)?))
    {
        return verdict;
    }
    for field in ["phase", "state"] {
        let word = string(&object.status()[field]);
        if UNUSABLE
            .iter()
            .any(|unusable| unusable.eq_ignore_ascii_case(word))
        {
            let message = quoting(
                format!("its {field} is {word}"),
                string(&object.status()["message"]),
            );
            return Verdict::pending("ConditionNotMet", message).hint(HINT);
        }
    }
    let verdict = Verdict::ready("Ready", "it exists, and reports no readiness of its own");
    if kind.custom_with_status {
        verdict.warning("its status has no Ready or Available condition; `condition` or `jsonpath` can test more")
    } else {
        verdict
    }
}

/// The rule of a kind that is known to set the condition `name`.
pub fn by(object: Object, name: &str) -> Verdict {
    let Some(condition) = object.condition(name) else {
        return Verdict::pending("ConditionNotMet", format!("it has no {name} condition yet"))
            .hint(HINT);
    };
    outdated(object, condition).unwrap_or_else(|| {
        if condition.is_true() {
            Verdict::ready("Ready", format!("{name} is True"))
        } else {
            unmet(condition)
        }
    })
}

pub fn outdated(object: Object, condition: Condition) -> Option<Verdict> {
    stale(
        object,
        &format!("condition {}", condition.name()),
        condition.observed_generation(),
    )
}

fn unmet(condition: Condition) -> Verdict {
    Verdict::pending(condition.reason_or("ConditionNotMet"), condition.describe()).hint(HINT)
}
