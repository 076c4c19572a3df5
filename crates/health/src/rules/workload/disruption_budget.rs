//! A PodDisruptionBudget. Among other objects it only warns, since its workload speaks for the same pods.

use crate::freshness::unobserved;
use crate::object::Object;
use crate::rule_builder::unmet;
use crate::verdict::{Verdict, reason};

pub fn rule(object: Object) -> Verdict {
    // The controller then writes neither counts nor a generation.
    if let Some(failure) = object.condition("DisruptionAllowed").filter(|it| it.reason() == "SyncFailed") {
        return unmet(failure)
            .hint("Give minAvailable as a number, or select only pods whose controller can be scaled.")
            .only_by_name();
    }
    if object.generation().is_some() && object.observed_generation().is_none() {
        return unobserved("its controller has not written a status yet");
    }
    let (healthy, required) = (object.count("currentHealthy"), object.count("desiredHealthy"));
    let message = format!("it requires {}, and has {healthy}", pods(required));
    if healthy < required {
        return Verdict::pending(reason::DISRUPTION_BUDGET_NOT_MET, message)
            .hint("Check its selector and its pods. If it only needs to exist, use `state: present`.")
            .only_by_name();
    }
    Verdict::ready(reason::READY, message)
}

fn pods(count: i64) -> String {
    text::count(count.try_into().unwrap_or_default(), "healthy pod")
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge};

    const BUDGET: &str = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {generation: 1},
        status: {observedGeneration: 1, currentHealthy: 2, desiredHealthy: 2, disruptionsAllowed: 0,
                 conditions: [{type: DisruptionAllowed, status: 'False', reason: InsufficientPods}]}}";

    #[test]
    fn a_budget_must_be_met_but_need_not_allow_a_disruption() {
        let short = "status: {currentHealthy: 1}";
        cases(
            BUDGET,
            &[
                ("{}", "ready"),
                (short, "pending DisruptionBudgetNotMet: it requires 2 healthy pods, and has 1"),
                ("status: {observedGeneration: null, desiredHealthy: 0}", "pending StaleStatus"),
                (
                    "status: {conditions: [{type: DisruptionAllowed, reason: SyncFailed}]}",
                    "pending SyncFailed",
                ),
            ],
        );
        assert_eq!(judge(BUDGET, short).among_others().warnings(), ["it requires 2 healthy pods, and has 1"]);
    }
}
