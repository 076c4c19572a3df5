//! Which failed pods of a selection no longer matter.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::object::{Object, string};

/// A pod that has failed stays around, while its controller carries on without it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    #[default]
    Counts,
    /// Its controller makes another.
    Replaced,
    /// One try at a task: a Job, or one index of an indexed Job.
    Attempt { task: String, created: Option<Timestamp>, failed: bool },
}

impl Standing {
    pub fn of(object: Object) -> Self {
        let failed = object.phase() == "Failed";
        match object.controller().filter(|_| object.is("", "Pod")) {
            Some(owner) if owner["kind"] == "Job" => {
                let index = object.annotation("batch.kubernetes.io/job-completion-index").unwrap_or_default();
                let task = format!("{}/{}/{index}", object.namespace(), string(&owner["name"]));
                Self::Attempt { task, created: object.created(), failed }
            }
            Some(owner) if failed && REPLACERS.contains(&string(&owner["kind"])) => Self::Replaced,
            _ => Self::Counts,
        }
    }

    pub fn is_failed_try(&self) -> bool {
        matches!(self, Self::Replaced | Self::Attempt { failed: true, .. })
    }
}

const REPLACERS: [&str; 3] = ["ReplicaSet", "ReplicationController", "DaemonSet"];

/// Tells the failed pods that no longer matter from the rest of a selection.
pub struct Leftovers<'a> {
    /// When each task's latest pod that has not failed was created.
    went_on: HashMap<&'a str, Option<Timestamp>>,
}

impl<'a> Leftovers<'a> {
    pub fn among(selection: impl IntoIterator<Item = &'a Standing>) -> Self {
        let mut went_on = HashMap::new();
        for standing in selection {
            if let Standing::Attempt { task, created, failed: false } = standing {
                let latest = went_on.entry(task.as_str()).or_insert(*created);
                *latest = (*created).max(*latest);
            }
        }
        Self { went_on }
    }

    pub fn includes(&self, standing: &Standing) -> bool {
        match standing {
            Standing::Counts => false,
            Standing::Replaced => true,
            Standing::Attempt { task, created, failed } => {
                *failed && self.went_on.get(task.as_str()).is_some_and(|latest| latest >= created)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    fn attempt(phase: &str, minute: u8, index: u8) -> Standing {
        Standing::of(Object(&object(&format!(
            "{{apiVersion: v1, kind: Pod, status: {{phase: {phase}}},
              metadata: {{creationTimestamp: '2026-03-01T11:0{minute}:00Z',
                          annotations: {{batch.kubernetes.io/job-completion-index: '{index}'}},
                          ownerReferences: [{{kind: Job, name: migrate, controller: true}}]}}}}"
        ))))
    }

    #[test]
    fn only_a_later_try_at_the_same_task_makes_up_for_a_failed_one() {
        let failed = attempt("Failed", 1, 0);
        let is_made_up_by = |other: Standing| Leftovers::among([&failed, &other]).includes(&failed);
        assert!(is_made_up_by(attempt("Succeeded", 2, 0)));
        assert!(!is_made_up_by(attempt("Succeeded", 0, 0)));
        assert!(!is_made_up_by(attempt("Succeeded", 2, 1)));
        assert!(!is_made_up_by(attempt("Failed", 2, 0)));
    }
}
