//! Which pods of a selection have ended and been replaced, and so no longer matter.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::object::{Object, string};
use crate::verdict::{Reason, Verdict, reason};

/// A pod that has failed stays around, while its controller carries on without it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Replaceable {
    #[default]
    No,
    /// Its controller makes another.
    Always,
    /// One attempt at a task: a Job, or one index of an indexed Job.
    Attempt { task: String, created: Option<Timestamp>, failed: bool },
}

impl Replaceable {
    pub fn of(object: Object) -> Self {
        let failed = object.phase() == "Failed";
        match object.controller().filter(|_| object.is("", "Pod")) {
            Some(owner) if owner["kind"] == "Job" => {
                let index = object.annotation("batch.kubernetes.io/job-completion-index").unwrap_or_default();
                let task = format!("{}/{}/{index}", object.namespace(), string(&owner["name"]));
                Self::Attempt { task, created: object.created(), failed }
            }
            Some(owner)
                if (failed || was_shut_down(object)) && REPLACERS.contains(&string(&owner["kind"])) =>
            {
                Self::Always
            }
            _ => Self::No,
        }
    }

    pub fn is_failed_try(&self) -> bool {
        matches!(self, Self::Always | Self::Attempt { failed: true, .. })
    }
}

/// A node that shuts down leaves the pods of servers behind as Succeeded.
fn was_shut_down(pod: Object) -> bool {
    pod.phase() == "Succeeded" && pod.spec()["restartPolicy"] == "Always"
}

/// The verdict on a pod whose phase is Succeeded.
pub fn succeeded(pod: Object, ready_reason: Reason) -> Verdict {
    if !was_shut_down(pod) {
        return Verdict::ready(ready_reason, "it has completed");
    }
    Verdict::pending(reason::CONDITION_NOT_MET, "it was shut down, and will not run again").hint(
        "Delete it, if its controller has not replaced it. If it only needs to exist, use `state: present`.",
    )
}

const REPLACERS: [&str; 3] = ["ReplicaSet", "ReplicationController", "DaemonSet"];

/// Tells the pods that have been replaced from the rest of a selection.
pub struct Replacements<'a> {
    /// When each task's latest pod that has not failed was created.
    latest_attempts: HashMap<&'a str, Option<Timestamp>>,
}

impl<'a> Replacements<'a> {
    pub fn among(selection: impl IntoIterator<Item = &'a Replaceable>) -> Self {
        let mut latest_attempts = HashMap::new();
        for pod in selection {
            if let Replaceable::Attempt { task, created, failed: false } = pod {
                let latest = latest_attempts.entry(task.as_str()).or_insert(*created);
                *latest = (*created).max(*latest);
            }
        }
        Self { latest_attempts }
    }

    pub fn includes(&self, pod: &Replaceable) -> bool {
        match pod {
            Replaceable::No => false,
            Replaceable::Always => true,
            Replaceable::Attempt { task, created, failed } => {
                *failed && self.latest_attempts.get(task.as_str()).is_some_and(|latest| latest >= created)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    fn attempt(phase: &str, minute: u8, index: u8) -> Replaceable {
        Replaceable::of(Object(&object(&format!(
            "{{apiVersion: v1, kind: Pod, status: {{phase: {phase}}},
              metadata: {{creationTimestamp: '2026-03-01T11:0{minute}:00Z',
                          annotations: {{batch.kubernetes.io/job-completion-index: '{index}'}},
                          ownerReferences: [{{kind: Job, name: migrate, controller: true}}]}}}}"
        ))))
    }

    #[test]
    fn only_a_later_attempt_at_the_same_task_makes_up_for_a_failed_one() {
        let failed = attempt("Failed", 1, 0);
        let is_made_up_by = |other: Replaceable| Replacements::among([&failed, &other]).includes(&failed);
        assert!(is_made_up_by(attempt("Succeeded", 2, 0)));
        assert!(!is_made_up_by(attempt("Succeeded", 0, 0)));
        assert!(!is_made_up_by(attempt("Succeeded", 2, 1)));
        assert!(!is_made_up_by(attempt("Failed", 2, 0)));
    }
}
