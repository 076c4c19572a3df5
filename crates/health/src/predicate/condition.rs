//! The `condition` option: one condition that the user chose.

use serde_json::Value;

use crate::freshness::{outdated, unsettled_about};
use crate::object::Object;
use crate::replacement::succeeded;
use crate::verdict::{Verdict, reason};
use text::{nearest, some_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedCondition {
    pub r#type: String,
    /// To be compared without regard to case, as kubectl does.
    pub status: String,
    pub reason: Option<String>,
}

/// Whether the condition `name` has this status, and this reason if one is given, for the current spec.
pub fn condition(object: &Value, name: &str, status: &str, reason: Option<&str>) -> Verdict {
    let object = Object(object);
    if let Some(verdict) = unsettled_about(object, name) {
        return verdict;
    }
    if asks_if_ready(name, status) && object.is("", "Pod") && object.phase() == "Succeeded" {
        return succeeded(object, reason::CONDITION_MET);
    }
    let Some(found) = object.condition(name) else {
        return missing(object, name);
    };
    if let Some(verdict) = outdated(object, found) {
        return verdict;
    }
    if found.status().eq_ignore_ascii_case(status) && reason.is_none_or(|reason| reason == found.reason()) {
        return Verdict::ready(reason::CONDITION_MET, format!("{} is {}", found.name(), found.status()));
    }
    let because = reason.map(|reason| format!(" with reason {reason}")).unwrap_or_default();
    Verdict::pending(
        reason::CONDITION_NOT_MET,
        format!("wanted {name}={status}{because}, but {}", found.describe()),
    )
    .hint("Allow more time, or look at its events with `kubectl describe`.")
}

pub fn asks_if_ready(name: &str, status: &str) -> bool {
    ["Ready", "ContainersReady"].iter().any(|ready| ready.eq_ignore_ascii_case(name))
        && status.eq_ignore_ascii_case("True")
}

fn missing(object: Object, name: &str) -> Verdict {
    let names: Vec<&str> = object.conditions().map(|condition| condition.name()).collect();
    let message = if names.is_empty() {
        format!("it has no {name} condition, nor any other")
    } else {
        format!("it has no {name} condition, only {}", some_of(&names, 8))
    };
    Verdict::pending(reason::CONDITION_NOT_MET, message).hint(match nearest(name, names) {
        Some(near) => format!("Did you mean {near}?"),
        None => {
            "Check that this kind has such a condition; without `condition`, its own rule applies.".to_owned()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{object, patched, says};

    const WIDGET: &str = "
apiVersion: example.com/v1
kind: Widget
metadata: {generation: 2}
status:
  conditions: [{type: Synced, status: 'True', reason: UpToDate, observedGeneration: 2}]
";

    #[test]
    fn type_and_status_match_in_any_case() {
        let widget = object(WIDGET);
        says(&condition(&widget, "synced", "true", None), "ready");
        says(&condition(&widget, "Synced", "True", Some("UpToDate")), "ready");
        says(&condition(&widget, "Synced", "True", Some("Other")), "pending ConditionNotMet");
        says(
            &condition(&widget, "Synced", "False", None),
            "pending ConditionNotMet: wanted Synced=False, but Synced is True",
        );
    }

    #[test]
    fn a_missing_condition_is_not_a_false_one() {
        let verdict = condition(&object(WIDGET), "Synched", "False", None);
        says(&verdict, "pending ConditionNotMet: it has no Synched condition, only Synced");
        assert_eq!(verdict.hint, "Did you mean Synced?");
    }

    #[test]
    fn an_old_or_doomed_answer_does_not_count() {
        for (patch, expected) in [
            ("metadata: {generation: 3}", "pending StaleStatus: condition Synced"),
            ("status: {observedGeneration: 1}", "ready"),
            (
                "status: {observedGeneration: 1, conditions: [{type: Synced, status: 'True'}]}",
                "pending StaleStatus: the status",
            ),
            ("metadata: {deletionTimestamp: '2026-03-01T11:00:00Z'}", "pending Terminating"),
        ] {
            says(&condition(&patched(WIDGET, patch), "Synced", "True", None), expected);
        }
    }

    #[test]
    fn a_completed_pod_is_done_although_it_is_not_ready() {
        let pod = object(
            "{apiVersion: v1, kind: Pod, status: {phase: Succeeded, conditions: [{type: Ready, status: 'False'}]}}",
        );
        says(&condition(&pod, "Ready", "True", None), "ready");
        let shut_down = patched(&pod.to_string(), "spec: {restartPolicy: Always}");
        says(&condition(&shut_down, "Ready", "True", None), "pending ConditionNotMet: it was shut down");
    }
}
