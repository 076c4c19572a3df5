//! A custom resource whose controller was told to leave it alone.

use crate::object::Object;
use crate::verdict::{Status, Verdict, reason};

/// The field of the spec that suspends it.
pub fn switch(object: Object) -> Option<&'static str> {
    ["suspend", "suspended", "paused"].into_iter().find(|key| object.spec()[key] == true)
}

/// Adds a suspension to a verdict: it is no fault, but waiting will change nothing while it lasts.
pub fn noted(object: Object, mut verdict: Verdict) -> Verdict {
    let condition = ["Paused", "Suspended"].into_iter().find(|name| object.true_condition(name).is_some());
    match (verdict.status, switch(object), condition) {
        (Status::Ready, Some(key), _) => {
            verdict.warning(format!("spec.{key} is set, so it is not kept up to date"))
        }
        (Status::Ready, None, Some(name)) => {
            verdict.warning(format!("{name} is True, so it is not kept up to date"))
        }
        (Status::Pending, Some(key), _) => {
            verdict.append(&format!("spec.{key} is set"));
            // Setting it raises the generation, which the controller then never observes.
            verdict.lacks_indicator |= verdict.reason == reason::STALE_STATUS;
            if !verdict.reason.is_telling() {
                verdict.reason = reason::SUSPENDED;
            }
            verdict.hint(format!("Set spec.{key} to false."))
        }
        _ => verdict,
    }
}
