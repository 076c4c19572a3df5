//! One object in, one verdict out. Nothing here does I/O or reads a clock.
//!
//! A message leaves out the object's own name, which the caller knows.

pub mod conventional;
pub mod crash_window;
pub mod dependency;
mod indicators;
mod judge;
pub mod leftover;
pub mod object;
pub mod placement;
pub mod predicate;
mod rule_builder;
pub mod rules;
mod suspension;
pub mod verdict;

#[cfg(test)]
mod properties;
#[cfg(any(test, feature = "testing"))]
pub mod testing;

use jiff::Timestamp;
use serde_json::Value;

pub use self::judge::Judge;
use self::rules::namespace;
use crate::object::Object;
use crate::object::kinds::is_custom_group;
use crate::verdict::{Verdict, reason};

/// What an object cannot tell about itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// A CRD with a status subresource defines the kind.
    pub custom_with_status: bool,
    pub now: Timestamp,
}

/// Whether the object is usable, by the built-in rule of its kind.
pub fn readiness(object: &Value, facts: Facts) -> Verdict {
    let object = Object(object);
    let by_rule = || by_rule(object, facts);
    if object.is_deleted() || !is_custom_group(object.group()) {
        return unsettled(object).unwrap_or_else(by_rule);
    }
    if rules::is_static(object) {
        return by_rule();
    }
    let lagging = unsettled(object).map(|lagging| with_last_objection(object, facts, lagging));
    let lagging = lagging.and_then(|lagging| conventional::despite_lag(object, lagging));
    suspension::noted(object, lagging.unwrap_or_else(by_rule))
}

fn by_rule(object: Object, facts: Facts) -> Verdict {
    (rules::of(object.group(), object.kind()).rule)(object, facts)
}

/// Some controllers advance the generation only when they succeed, so what lags may be the present fault.
fn with_last_objection(object: Object, facts: Facts, mut lagging: Verdict) -> Verdict {
    let mut undated = object.0.clone();
    undated["metadata"]["generation"].take();
    let last = by_rule(Object(&undated), facts);
    if last.is_ready() || last.reason == reason::STALE_STATUS {
        return lagging;
    }
    lagging.append(&format!("by that status, {}", last.message));
    lagging.hint(
        "Mend that, if the present spec has the fault too. Otherwise check that its controller is running.",
    )
}

/// Whether the object is there to stay.
pub fn presence(object: &Value) -> Verdict {
    terminating(Object(object)).unwrap_or_else(|| Verdict::ready(reason::PRESENT, "it exists"))
}

/// Why the status cannot be believed, whatever it says.
pub fn unsettled(object: Object) -> Option<Verdict> {
    terminating(object).or_else(|| {
        // No kubelet updates the status of a pod that has ended.
        let ended = object.is("", "Pod") && matches!(object.phase(), "Succeeded" | "Failed");
        if ended { None } else { stale(object, "the status", object.observed_generation()) }
    })
}

/// Like [`unsettled`], for one condition, which may be newer than the rest of the status.
pub fn unsettled_about(object: Object, condition: &str) -> Option<Verdict> {
    match object.condition(condition) {
        Some(condition) if conventional::is_current(object, condition) => terminating(object),
        _ => unsettled(object),
    }
}

fn terminating(object: Object) -> Option<Verdict> {
    let since = object.metadata()["deletionTimestamp"].as_str()?;
    if object.is("", "Namespace") {
        return Some(namespace::namespace(object));
    }
    let finalizers: Vec<&str> = object::strings(&object.metadata()["finalizers"]).collect();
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

/// The verdict on a part of the status that describes an older spec.
fn stale(object: Object, part: &str, observed: Option<i64>) -> Option<Verdict> {
    behind(part, observed, object.generation())
}

fn behind(part: &str, observed: Option<i64>, generation: Option<i64>) -> Option<Verdict> {
    let (observed, generation) = (observed?, generation?);
    (observed < generation).then(|| {
        unobserved(format!("{part} describes generation {observed}, but the spec is at {generation}"))
    })
}

pub fn unobserved(message: impl Into<String>) -> Verdict {
    Verdict::pending(reason::STALE_STATUS, message).hint("Check that the controller of this kind is running.")
}
