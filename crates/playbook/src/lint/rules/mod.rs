//! The rules. Each file holds one: its explanation, an example, and its logic.

mod check_without_retry;
mod endpoints_not_readiness;
mod info_condition_without_wait;
mod info_retry_ignores_result;
mod info_wait_passes_when_absent;
mod invalid_options;
mod no_subcommand;
mod passes_on_empty;
mod pipe_hides_exit_code;
mod retry_defeated;
mod substring_match;
mod until_aborts_on_missing;
mod until_wrong_variable;
mod wait_races_creation;

use serde::Serialize;

use super::{Context, hint};
use crate::Task;
use text::yaml::Position;

pub const ALL: &[&Rule] = &[
    &no_subcommand::RULE,
    &check_without_retry::RULE,
    &endpoints_not_readiness::RULE,
    &retry_defeated::RULE,
    &until_wrong_variable::RULE,
    &passes_on_empty::RULE,
    &info_condition_without_wait::RULE,
    &info_retry_ignores_result::RULE,
    &info_wait_passes_when_absent::RULE,
    &until_aborts_on_missing::RULE,
    &substring_match::RULE,
    &pipe_hides_exit_code::RULE,
    &wait_races_creation::RULE,
    &invalid_options::RULE,
];

pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    pub explanation: &'static str,
    /// Tasks with the fault, and the same tasks without it. Both are tested.
    pub faulty: &'static str,
    pub fixed: &'static str,
    pub(super) check: fn(&Context, &Task) -> Option<Violation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The check passes when it should not, or can never work.
    Error,
    /// The check can fail although the cluster is about to be fine, or it is wrong only in some clusters.
    Warning,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

pub(super) struct Violation {
    pub position: Position,
    pub message: String,
    pub hint: String,
    /// An error that depends on what the cluster holds already is only a warning.
    pub is_certain: bool,
}

impl Violation {
    fn new(position: Position, message: impl Into<String>, advice: &str, yaml: &str) -> Self {
        Violation { position, message: message.into(), hint: hint::with_yaml(advice, yaml), is_certain: true }
    }

    fn certain_if(self, is_certain: bool) -> Self {
        Violation { is_certain, ..self }
    }

    /// Offers another way.
    fn or(mut self, advice: &str, yaml: Option<String>) -> Self {
        self.hint.extend(yaml.map(|yaml| format!("\n{}", hint::with_yaml(advice, &yaml))));
        self
    }

    /// Offers the `helm` check if a release was installed just before.
    fn or_release(self, context: &Context, task: &Task) -> Self {
        self.or("Or wait for the whole release:", hint::release_before(context, task))
    }
}
