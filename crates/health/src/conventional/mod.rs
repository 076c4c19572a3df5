//! Kinds with no rule of their own go by what controllers conventionally say.

#[cfg(test)]
mod tests;

use super::indicators::{Indicator, Weight, current_objections, indicators};
use super::rule_builder::{GIVEN_UP, objection, pending, sum_up, unmet};
use crate::facts::Facts;
use crate::freshness::{is_current, outdated, unobserved};
use crate::object::{Condition, Object, is_blank};
use crate::verdict::{Verdict, reason};

const NO_READINESS: &str = "it exists, and reports no readiness of its own";

/// The rule of a custom kind.
pub fn conventional(object: Object, facts: Facts) -> Verdict {
    if facts.custom_with_status && is_blank(object.status()) {
        return unobserved("its controller has not written a status yet").for_lack_of_indicator().hint(
            "Check that its controller is running. If this kind never gets a status, use `state: present`.",
        );
    }
    let indicators = indicators(object);
    let has_summary = indicators.iter().any(|indicator| indicator.weight == Weight::Summary);
    let gravest_ignored = if has_summary { Weight::Doubt } else { Weight::Summary };
    let (against, rest): (Vec<Indicator>, _) =
        indicators.into_iter().partition(|indicator| indicator.weight < gravest_ignored);
    let objections = standard_objections(object).chain(against.into_iter().map(objection));
    if let Some(verdict) = sum_up(objections.collect()) {
        return verdict;
    }
    match rest.into_iter().find(|indicator| indicator.weight > Weight::Doubt) {
        Some(indicator) => Verdict::ready(reason::READY, indicator.text),
        None if facts.custom_with_status => {
            Verdict::ready(reason::READY, NO_READINESS).unverified(
                "status",
                "its status does not say whether it is ready; `condition`, `jsonpath` or `health_rules` can test more",
            )
        }
        None => Verdict::ready(reason::READY, NO_READINESS),
    }
}

/// The rule of Kubernetes' other kinds, whose statuses tell of much that is no fault,
/// such as a ResourceClaim that is not allocated.
pub fn built_in(object: Object, _: Facts) -> Verdict {
    sum_up(standard_objections(object).collect()).unwrap_or_else(|| {
        let summary = summaries(object).next().map(|summary| format!("{} is True", summary.name()));
        Verdict::ready(reason::READY, summary.as_deref().unwrap_or(NO_READINESS))
    })
}

fn summaries(object: Object<'_>) -> impl Iterator<Item = Condition<'_>> {
    ["Ready", "Available"].into_iter().filter_map(move |name| object.condition(name))
}

/// Those of the conditions that mean the same everywhere.
fn standard_objections(object: Object<'_>) -> impl Iterator<Item = Verdict> {
    let stalled = object.true_condition("Stalled").map(|stalled| {
        outdated(object, stalled).unwrap_or_else(|| {
            Verdict::failed(stalled.reason_or(reason::STALLED), stalled.describe()).hint(GIVEN_UP)
        })
    });
    let unready = summaries(object)
        .filter_map(move |it| outdated(object, it).or_else(|| (!it.is_true()).then(|| unmet(it))));
    stalled.into_iter().chain(unready)
}

/// The verdict on a status whose observedGeneration lags, as Flux's does until a reconciliation succeeds.
/// `None` if a current condition says that it is ready, so that the status may be believed after all.
pub fn despite_lag(object: Object, lagging: Verdict) -> Option<Verdict> {
    let standard = standard_objections(object).filter(|verdict| verdict.reason != reason::STALE_STATUS);
    let is_vouched_for = || summaries(object).any(|summary| is_current(object, summary));
    sum_up(standard.chain(current_objections(object).map(unmet)).collect())
        .or_else(|| (!is_vouched_for()).then_some(lagging))
}

/// The rule of a kind that is known to set the condition `name`.
pub fn by(object: Object, name: &str) -> Verdict {
    let Some(condition) = object.condition(name) else {
        return pending(None, format!("it has no {name} condition yet"));
    };
    outdated(object, condition).unwrap_or_else(|| {
        if condition.is_true() {
            Verdict::ready(reason::READY, format!("{name} is True"))
        } else {
            unmet(condition)
        }
    })
}
