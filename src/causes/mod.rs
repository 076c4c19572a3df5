//! From a verdict on an object to its root cause: down the owner chain, and through events.
//!
//! `live` reads what that takes from a cluster, and `saved` finds it among saved objects.

mod confirm;
mod dependencies;
mod events;
mod live;
mod live_pods;
pub mod logs;
mod pods;
pub mod saved;
mod storage;
mod subject;
mod suggestion;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::live::{latest_warning, until_explained as patiently, with_cause};
pub use self::subject::Subject;
pub use self::suggestion::with_suggestion as with_likely_slip;
#[allow(unused_imports)]
pub use self::{
    confirm::{confirm_all, confirm_named},
    dependencies::follow,
    live::until_explained,
    suggestion::with_suggestion,
};
use health::crash_window::CrashWindow;
use health::object::Object;
use health::rules::{self, Leads};
use health::verdict::{Verdict, reason};
use health::{Facts, Judge};

/// What a check keeps of an object: its verdict, and enough to explain that.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub verdict: Verdict,
    /// Kept only where there is something to explain.
    pub subject: Option<Box<Subject>>,
    /// Other objects, or the clock, may still overrule it.
    pub is_provisional: bool,
}

impl Assessment {
    /// By the rule of its kind.
    pub fn of(object: &Value, judge: &Judge, facts: Facts) -> Self {
        if let Some(verdict) = judge.by_own_rule(object) {
            return Self::with_verdict(object, verdict);
        }
        let (mut verdict, typed) = (judge.readiness(object, facts), Object(object));
        verdict.leads.extend((rules::of(typed.group(), typed.kind()).dependencies)(typed));
        let is_provisional = rules::of(typed.group(), typed.kind()).leads != Leads::Nothing
            || CrashWindow::of(typed).is_some()
            || !verdict.leads.is_empty();
        let subject = (is_provisional || !verdict.is_ready()).then(|| Box::new(Subject::of(object)));
        Self { verdict, subject, is_provisional }
    }

    /// A verdict that rests on no status, so that nothing can overrule or explain it.
    #[allow(dead_code)]
    pub fn settled(verdict: Verdict) -> Self {
        Self { verdict, subject: None, is_provisional: false }
    }

    pub fn with_verdict(object: &Value, verdict: Verdict) -> Self {
        Self {
            subject: (!verdict.is_ready()).then(|| Box::new(Subject::of(object))),
            verdict,
            is_provisional: false,
        }
    }
}

/// Whether pods and events can say anything about a verdict.
/// They cannot while the status is not to be believed.
fn has_cause(verdict: &Verdict) -> bool {
    !verdict.is_ready() && ![reason::STALE_STATUS, reason::TERMINATING].contains(&verdict.reason)
}
