//! An object together with other objects and the clock.
//!
//! A check keeps an [`Assessment`] of each object. `confirm_all` lets its dependencies, its pods and the clock
//! overrule that, and `with_cause` finds the root cause of what is not ready. Both read through a `Source`,
//! so a cluster and saved objects give the same verdicts.

mod aging;
mod confirm;
mod events;
mod explain;
mod links;
mod live_pods;
pub mod logs;
mod nodes;
mod operator;
mod pods;
pub mod saved;
mod source;
mod storage;
mod subject;
mod suggestion;
#[cfg(test)]
mod tests;
mod unreported;

use serde_json::Value;

use self::aging::Young;
pub use self::confirm::{confirm_all, confirm_named, follow};
pub use self::explain::{latest_warning, until_explained, with_cause};
pub use self::subject::Subject;
pub use self::suggestion::with_suggestion;
use crate::cluster::clock;
use health::dependency::Dependency;
use health::object::Object;
use health::readiness_field::Unreported;
use health::verdict::Verdict;
use health::{Facts, Judge, rules};

/// What a check keeps of an object: its verdict, and enough to confirm and explain that.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub verdict: Verdict,
    /// Kept only where there is something to confirm or explain.
    pub subject: Option<Box<Subject>>,
    /// Other objects, or the clock, may still overrule it.
    pub is_provisional: bool,
}

impl Assessment {
    /// By the rule of its kind, or by the user's rule that replaces it.
    pub fn of(value: &Value, judge: &Judge, facts: Facts) -> Self {
        if let Some(verdict) = judge.by_own_rule(value) {
            return Self::with_verdict(value, verdict);
        }
        let (verdict, object) = (judge.readiness(value, facts), Object(value));
        let row = rules::of(object.group(), object.kind());
        let dependencies = (row.dependencies)(object);
        let now = clock::now();
        let young = Young::container(object, now).or_else(|| Young::status(object, now));
        let unreported = Unreported::of(object, &verdict).map(Box::new);
        let is_provisional = live_pods::wanted_by(object).is_some()
            || young.is_some()
            || unreported.is_some()
            || !dependencies.is_empty();
        let subject = (is_provisional || !verdict.is_ready())
            .then(|| Box::new(Subject { dependencies, young, unreported, ..Subject::of(value) }));
        Self { verdict, subject, is_provisional }
    }

    /// By the user's own test of the status, which only the clock may overrule.
    pub fn with_verdict(value: &Value, verdict: Verdict) -> Self {
        let young = Young::status(Object(value), clock::now());
        let is_provisional = young.is_some();
        let subject = (is_provisional || !verdict.is_ready())
            .then(|| Box::new(Subject { young, ..Subject::of(value) }));
        Self { verdict, subject, is_provisional }
    }

    pub fn depends_on(&self, dependency: &Dependency) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.dependencies.contains(dependency))
    }

    /// A verdict that rests on no status, so that nothing can overrule or explain it.
    pub fn settled(verdict: Verdict) -> Self {
        Self { verdict, subject: None, is_provisional: false }
    }
}
