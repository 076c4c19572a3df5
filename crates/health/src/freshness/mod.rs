//! Whether a status can be believed: not while the object is being deleted, or its controller is behind.

mod kopf;
mod nested;

use jiff::SignedDuration;

use crate::object::kinds::is_custom_group;
use crate::object::{Condition, Object, integer, strings, time};
use crate::verdict::{Verdict, reason};

const CLOCK_SKEW_SECONDS: i64 = 5;

/// Why the status cannot be believed, whatever it says.
pub fn unsettled(object: Object) -> Option<Verdict> {
    being_removed(object).or_else(|| {
        // No kubelet updates the status of a pod that has ended.
        if object.is("", "Pod") && matches!(object.phase(), "Succeeded" | "Failed") {
            return None;
        }
        match observed_generation(object) {
            None if is_custom_group(object.group()) => {
                nested::behind(object).or_else(|| kopf::behind(object))
            }
            observed => stale(object, "the status", observed),
        }
    })
}

/// Like [`unsettled`], for one condition, which may be newer than the rest of the status.
pub fn unsettled_about(object: Object, condition: &str) -> Option<Verdict> {
    match object.condition(condition) {
        Some(condition) if is_current(object, condition) => being_removed(object),
        _ => unsettled(object),
    }
}

/// A condition that names no generation is as old as its status.
pub fn outdated(object: Object, condition: Condition) -> Option<Verdict> {
    let observed = condition.observed_generation().or(observed_generation(object));
    stale(object, &format!("condition {}", condition.name()), observed)
}

/// Whether the condition itself says that it describes the present spec.
pub fn is_current(object: Object, condition: Condition) -> bool {
    condition.observed_generation().is_some_and(|observed| Some(observed) >= object.generation())
}

/// The newest generation that the controller has seen.
fn observed_generation(object: Object) -> Option<i64> {
    // KubeVirt's observedGeneration is the one that the machine started with, also after a hot-plug.
    let desired = integer(&object.status()["desiredGeneration"]);
    desired.filter(|_| object.is("kubevirt.io", "VirtualMachine")).or(object.observed_generation())
}

/// The verdict on a part of the status that describes an older spec.
pub fn stale(object: Object, part: &str, observed: Option<i64>) -> Option<Verdict> {
    behind(part, observed, object.generation())
}

pub fn behind(part: &str, observed: Option<i64>, generation: Option<i64>) -> Option<Verdict> {
    let (observed, generation) = (observed?, generation?);
    (observed < generation).then(|| {
        unobserved(format!("{part} describes generation {observed}, but the spec is at {generation}"))
    })
}

pub fn unobserved(message: impl Into<String>) -> Verdict {
    Verdict::pending(reason::STALE_STATUS, message).hint("Check that the controller of this kind is running.")
}

pub fn terminating(object: Object) -> Option<Verdict> {
    let since = object.metadata()["deletionTimestamp"].as_str()?;
    let finalizers: Vec<&str> = strings(&object.metadata()["finalizers"]).collect();
    Some(if finalizers.is_empty() {
        Verdict::pending(reason::TERMINATING, format!("it is being deleted (deletionTimestamp {since})"))
            .hint("Wait until it is gone, and create it again if it is wanted.")
    } else {
        let held = text::some_of(&finalizers, 5);
        Verdict::pending(
            reason::TERMINATING,
            format!("it is being deleted since {since}, held by finalizer {held}"),
        )
        .hint("Check that the controller which owns the finalizer is running.")
    })
}

/// The outcome of a Job stands while Kubernetes cleans it up.
fn being_removed(object: Object) -> Option<Verdict> {
    terminating(object).filter(|_| !is_finished_job_with_ttl(object))
}

/// Whether it is a Job that has ended and that Kubernetes will delete, rather than one that somebody deletes early.
pub fn is_finished_job_with_ttl(object: Object) -> bool {
    let ttl = integer(&object.spec()["ttlSecondsAfterFinished"]).filter(|_| object.is("batch", "Job"));
    let end = || object.true_condition("Complete").or_else(|| object.true_condition("Failed"));
    let Some((ttl, end)) = ttl.and_then(|ttl| Some((ttl, end()?))) else {
        return false;
    };
    // The two times come from different clocks.
    let least = SignedDuration::from_secs(ttl.saturating_sub(CLOCK_SKEW_SECONDS));
    let deleted = time(&object.metadata()["deletionTimestamp"]);
    deleted.zip(end.since()).is_none_or(|(deleted, ended)| deleted.duration_since(ended) >= least)
}

#[cfg(test)]
mod tests {
    use crate::testing::cases;

    #[test]
    fn a_job_keeps_its_outcome_while_its_ttl_removes_it() {
        cases(
            "{apiVersion: batch/v1, kind: Job, metadata: {deletionTimestamp: '2026-03-01T11:00:00Z'},
              status: {conditions: [{type: Complete, status: 'True', lastTransitionTime: '2026-03-01T11:00:00Z'}]}}",
            &[
                ("spec: {ttlSecondsAfterFinished: 0}", "ready"),
                ("spec: {ttlSecondsAfterFinished: 3600}", "pending Terminating"),
                ("{spec: {ttlSecondsAfterFinished: 0}, status: {conditions: []}}", "pending Terminating"),
                ("{}", "pending Terminating"),
            ],
        );
    }
}
