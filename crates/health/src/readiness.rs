//! The built-in verdict on an object: first whether its status can be believed, then the rule of its kind.

use serde_json::Value;
use text::secret::Secrets;

use crate::facts::Facts;
use crate::freshness::{terminating, unsettled};
use crate::object::Object;
use crate::object::kinds::is_custom_group;
use crate::rules::{self, namespace};
use crate::verdict::{Verdict, reason};
use crate::{conventional, suspension};

/// Whether the object is usable, by the built-in rule of its kind.
pub fn readiness(object: &Value, facts: Facts) -> Verdict {
    let object = Object(object);
    let by_rule = || by_rule(object, facts);
    if object.is("", "Namespace") && object.is_deleted() {
        return presence(object.0);
    }
    if object.is_deleted() || !is_custom_group(object.group()) {
        return unsettled(object).unwrap_or_else(by_rule);
    }
    if rules::is_static(object) {
        return by_rule();
    }
    let lagging = unsettled(object).map(|lagging| with_last_objection(object, facts, lagging));
    let lagging = lagging.and_then(|lagging| conventional::despite_lag(object, lagging));
    let mut verdict = suspension::noted(object, lagging.unwrap_or_else(by_rule));
    if !verdict.is_ready() {
        // An operator's error may repeat a password of the spec.
        verdict.message = Secrets::of(object.spec()).hide(&verdict.message);
    }
    verdict
}

/// Whether the object is there to stay.
pub fn presence(object: &Value) -> Verdict {
    let object = Object(object);
    match terminating(object) {
        Some(_) if object.is("", "Namespace") => namespace::namespace(object),
        Some(verdict) => verdict,
        None => Verdict::ready(reason::PRESENT, "it exists"),
    }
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
        "Fix that, if the present spec has the fault too. Otherwise check that its controller is running.",
    )
}
