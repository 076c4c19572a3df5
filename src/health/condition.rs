//! The `condition` option: one condition that the user chose.

use serde_json::Value;

use super::conventional::outdated;
use super::object::Object;
use super::unsettled;
use crate::text::{nearest, some_of};
use crate::verdict::Verdict;

/// Whether the condition `name` has this status, and this reason if one is given, for the current spec.
pub fn condition(object: &Value, name: &str, status: &str, reason: Option<&str>) -> Verdict {
    let object = Object(object);
    if let Some(verdict) = unsettled(object) {
        return verdict;
    }
    let asks_if_ready = ["Ready", "ContainersReady"]
        .iter()
        .any(|ready| ready.eq_ignore_ascii_case(name))
        && status.eq_ignore_ascii_case("True");
    if asks_if_ready && object.is("", "Pod") && object.phase() == "Succeeded" {
        return Verdict::ready("ConditionMet", "it has completed");
    }
    let Some(found) = object.condition(name) else {
        return missing(object, name);
    };
    if let Some(verdict) = outdated(object, found) {
        return verdict;
    }
    if found.status().eq_ignore_ascii_case(status)
        && reason.is_none_or(|reason| reason == found.reason())
    {
        return Verdict::ready(
            "ConditionMet",
            format!("{} is {}", found.name(), found.status()),
        );
    }
    let because = reason
        .map(|reason| format!(" with reason {reason}"))
        .unwrap_or_default();
    Verdict::pending(
        "ConditionNotMet",
        format!("wanted {name}={status}{because}, but {}", found.describe()),
    )
    .hint("Allow more time, or look at its events with `kubectl describe`.")
}

fn missing(object: Object, name: &str) -> Verdict {
    let names: Vec<&str> = object
        .conditions()
        .map(|condition| condition.name())
        .collect();
    let message = if names.is_empty() {
        format!("it has no {name} condition, nor any other")
    } else {
        format!("it has no {name} condition, only {}", some_of(&names, 8))
    };
    Verdict::pending("ConditionNotMet", message).hint(match nearest(name, names) {
        Some(near) => format!("Did you mean {near}?"),
        None => {
            "Check that this kind has such a condition; without `condition`, its own rule applies."
                .to_owned()
        }
    })
}
