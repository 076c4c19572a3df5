//! The `jsonpath` option, in the dialect of `kubectl wait --for=jsonpath`.
//!
//! That dialect is not RFC 9535 (`.a\.b` and `.a-b/c` are single keys),
//! so the crates for the standard do not read it.

mod parse;
mod path;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::path::JsonPath;
use super::shown::Shown;
use crate::freshness::unsettled;
use crate::object::{Object, is_blank};
use crate::verdict::{Verdict, reason};

/// Whether the path finds something, and all of it is among `values`, or without any is neither false nor 0.
pub fn jsonpath(object: &Value, path: &JsonPath, values: &[String]) -> Verdict {
    if let Some(verdict) = unsettled(Object(object)) {
        return verdict;
    }
    let met = |message: String| Verdict::ready(reason::CONDITION_MET, message);
    let unmet = |message: String| {
        Verdict::pending(reason::CONDITION_NOT_MET, message)
            .hint("Allow more time, or compare the path with the output of `kubectl get -o yaml`.")
    };
    let found = path.find(object);
    // Any field of a Secret may repeat its data, as the last-applied annotation does,
    // and so may the wanted value.
    let secret = Object(object).is("", "Secret");
    let wanted = if values.is_empty() { path.value.as_slice() } else { values };
    if wanted.is_empty() {
        return match found.iter().find(|value| equals(value, "0") || equals(value, "false")) {
            _ if found.iter().all(|value| is_blank(value)) => unmet(format!("{path} is not set")),
            Some(value) if !secret => unmet(format!("{path} is {value}"))
                .hint(format!("Allow more time. If that is what you wait for, add `value: {value}`.")),
            _ => met(format!("{path} is set")),
        };
    }
    let shown = Shown::of(object);
    let listed = Vec::from_iter(wanted.iter().map(|value| shown.value(&value.as_str().into()))).join(" or ");
    match (found.iter().find(|value| !wanted.iter().any(|wanted| equals(value, wanted))), secret) {
        _ if found.is_empty() => unmet(format!("{path} is not set")),
        (None, true) => met(format!("{path} has the wanted value")),
        (None, false) => met(format!("{path} is {listed}")),
        (Some(_), true) => unmet(format!("{path} does not have the wanted value")),
        (Some(other), false) => unmet(format!("{path} is {}, not {listed}", shown.value(other))),
    }
}

fn equals(found: &Value, wanted: &str) -> bool {
    let wanted = wanted.trim();
    // YAML turns an unquoted `True` into a boolean, which loses its spelling.
    let is_boolean = wanted.eq_ignore_ascii_case("true") || wanted.eq_ignore_ascii_case("false");
    match found {
        Value::String(text) if is_boolean => text.eq_ignore_ascii_case(wanted),
        Value::String(text) => text.trim() == wanted,
        Value::Bool(flag) => flag.to_string().eq_ignore_ascii_case(wanted),
        Value::Number(number) => number.to_string() == wanted,
        Value::Null | Value::Array(_) | Value::Object(_) => false,
    }
}
