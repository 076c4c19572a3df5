//! A HorizontalPodAutoscaler works once it can find its workload and read its metrics.

use serde_json::{Value, json};

use super::{Row, Stage, row};
use crate::freshness::unobserved;
use crate::object::{Object, integer};
use crate::rule_builder::unmet;
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] =
    &[row(&["autoscaling"], &["HorizontalPodAutoscaler"], |object, _| autoscaler(object))
        .stage(Stage::Extensions)];

const OR_PRESENT: &str =
    "If it only needs to exist, give its kind a rule with `current: 'true'` in `health_rules`.";

fn autoscaler(object: Object) -> Verdict {
    // autoscaling/v1 keeps the conditions in an annotation.
    let annotated = object.annotation("autoscaling.alpha.kubernetes.io/conditions");
    let annotated = annotated.and_then(|text| serde_json::from_str::<Value>(text).ok());
    let annotated = annotated.map(|conditions| json!({"status": {"conditions": conditions}}));
    let reported = annotated.as_ref().map_or(object, Object);

    if let Some(unable) = reported.condition("AbleToScale").filter(|able| !able.is_true()) {
        return unmet(unable).hint("Check spec.scaleTargetRef, and that this workload has been applied.");
    }
    let (current, least) =
        (object.count("currentReplicas"), integer(&object.spec()["minReplicas"]).unwrap_or(1));
    let replicas = format!("its currentReplicas is {current}");
    match reported.condition("ScalingActive") {
        Some(idle) if idle.reason() == "ScalingDisabled" => Verdict::ready(reason::READY, replicas)
            .warning("its workload is scaled to zero, so it does not scale"),
        Some(broken) if !broken.is_true() => unmet(broken).hint(format!(
            "Check that a metrics server runs, and that every container has resource requests. {OR_PRESENT}"
        )),
        None => unobserved("it has not read its metrics yet")
            .hint(format!("Allow more time: its controller looks every 15 seconds. {OR_PRESENT}")),
        Some(_) if current < least => {
            Verdict::pending(reason::ROLLOUT_IN_PROGRESS, format!("{replicas}, below its minimum of {least}"))
                .hint("Allow more time, or check what else sets the replicas of its workload.")
        }
        Some(_) => Verdict::ready(reason::READY, replicas),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge};

    const HPA: &str = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {minReplicas: 2},
        status: {currentReplicas: 2, conditions: [{type: ScalingActive, status: 'True'}]}}";

    #[test]
    fn an_autoscaler_must_be_able_to_scale() {
        let blind = r#"[{"type": "ScalingActive", "status": "False", "reason": "FailedGetResourceMetric"}]"#;
        let annotated =
            format!("metadata: {{annotations: {{autoscaling.alpha.kubernetes.io/conditions: '{blind}'}}}}");
        let lost = "status: {conditions: [{type: AbleToScale, status: 'False', reason: FailedGetScale}]}";
        cases(
            HPA,
            &[
                ("{}", "ready"),
                (
                    "status: {currentReplicas: 1}",
                    "pending RolloutInProgress: its currentReplicas is 1, below",
                ),
                (&format!("status: {{conditions: {blind}}}"), "pending FailedGetResourceMetric"),
                (&annotated, "pending FailedGetResourceMetric"),
                (lost, "pending FailedGetScale"),
                ("status: null", "pending StaleStatus"),
            ],
        );
    }

    #[test]
    fn a_workload_at_zero_only_warns() {
        let idle = "status: {currentReplicas: 0, conditions: [{type: ScalingActive, status: 'False', reason: ScalingDisabled}]}";
        let verdict = judge(HPA, idle);
        assert!(verdict.is_ready() && verdict.warnings()[0].contains("scaled to zero"));
    }
}
