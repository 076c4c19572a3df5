//! Which failed pods of a selection no longer matter.

use std::collections::HashSet;

use super::object::{Object, string};

/// A pod that has failed stays around, while its controller carries on without it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    #[default]
    Counts,
    /// Its controller makes another.
    Replaced,
    /// One try of the Job with this identity.
    Attempt { job: String, failed: bool },
}

impl Standing {
    pub fn of(object: Object) -> Self {
        let failed = object.phase() == "Failed";
        match object.controller().filter(|_| object.is("", "Pod")) {
            Some(owner) if owner["kind"] == "Job" => {
                Self::Attempt { job: format!("{}/{}", object.namespace(), string(&owner["name"])), failed }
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
    jobs_that_went_on: HashSet<&'a str>,
}

impl<'a> Leftovers<'a> {
    pub fn among(selection: impl IntoIterator<Item = &'a Standing>) -> Self {
        let went_on = selection.into_iter().filter_map(|standing| match standing {
            Standing::Attempt { job, failed: false } => Some(job.as_str()),
            _ => None,
        });
        Self { jobs_that_went_on: went_on.collect() }
    }

    pub fn includes(&self, standing: &Standing) -> bool {
        match standing {
            Standing::Counts => false,
            Standing::Replaced => true,
            Standing::Attempt { job, failed } => *failed && self.jobs_that_went_on.contains(job.as_str()),
        }
    }
}
