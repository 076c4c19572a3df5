//! The options of `doctor`, which stands for one check of each area.

use super::{Definition, Spec};
use crate::options::CheckRequest;
use health::rules::Area;

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "doctor",
    summary: "Look at the whole cluster: what has not converged, and why",
    options: &[],
    positionals: &[],
    shorthand: None,
    examples: &["doctor", "doctor --context staging -o json"],
    read: |_| Ok(Spec::Doctor(Area::Api, None)),
};

/// Only a namespace that the user gave limits it, and not the context's.
pub fn by_area(check: CheckRequest, run_namespace: Option<&String>) -> Vec<CheckRequest> {
    if !matches!(check.spec, Spec::Doctor(..)) {
        return vec![check];
    }
    let of_area = |&area: &Area| CheckRequest {
        id: check.id.as_ref().map(|id| format!("{id}:{}", area.name())),
        spec: Spec::Doctor(area, check.namespace.as_ref().or(run_namespace).cloned()),
        ..check.clone()
    };
    Area::ROOT_CAUSES_FIRST.iter().map(of_area).collect()
}
