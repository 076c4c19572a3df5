//! A HorizontalPodAutoscaler that cannot scale leaves its workload running, so most of its troubles only warn.

use serde_json::{Value, json};

use super::{Row, Stage, row};
use crate::object::{Object, integer};
use crate::rule_builder::unmet;
use crate::verdict::{Caveat, Verdict, reason};

pub const ROWS: &[Row] =
    &[row(&["autoscaling"], &["HorizontalPodAutoscaler"], |object, _| autoscaler(object))
        .stage(Stage::Extensions)];

fn autoscaler(object: Object) -> Verdict {
    // autoscaling/v1 keeps the conditions in an annotation.
    let annotated = object.annotation("autoscaling.alpha.kubernetes.io/conditions");
    let annotated = annotated.and_then(|text| serde_json::from_str::<Value>(text).ok());
    let annotated = annotated.map(|conditions| json!({"status": {"conditions": conditions}}));
    let reported = annotated.as_ref().map_or(object, Object);

    if let Some(unable) = reported.condition("AbleToScale").filter(|able| able.reason() == "FailedGetScale") {
        return unmet(unable).hint("Check spec.scaleTargetRef, and that this workload has been applied.");
    }
    let (current, least) =
        (object.count("currentReplicas"), integer(&object.spec()["minReplicas"]).unwrap_or(1));
    let mut verdict = Verdict::ready(reason::READY, format!("its currentReplicas is {current}"));
    match reported.condition("ScalingActive") {
        Some(active) if active.is_true() => {}
        Some(idle) => {
            verdict = verdict.warning(format!("it does not scale by its metrics: {}", idle.describe()))
        }
        None => verdict = verdict.warning("it has not read its metrics yet"),
    }
    verdict.caveats.extend(
        reported
            .condition("AbleToScale")
            .filter(|able| !able.is_true())
            .map(|it| Caveat::Warning(it.describe())),
    );
    if current < least {
        verdict = verdict.warning(format!("its currentReplicas is {current}, below its minimum of {least}"));
    }
    verdict
}

#[cfg(test)]
mod tests {
    use crate::testing::{judge, says};

    const HPA: &str = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {minReplicas: 2},
        status: {currentReplicas: 2, conditions: [{type: ScalingActive, status: 'True'}]}}";

    #[test]
    fn an_autoscaler_says_what_keeps_it_from_scaling() {
        let blind = r#"[{"type": "ScalingActive", "status": "False", "reason": "FailedGetResourceMetric"}]"#;
        let warnings = |patch: &str| judge(HPA, patch).warnings().join("; ");
        assert_eq!(warnings("{}"), "");
        assert_eq!(
            warnings("status: {currentReplicas: 1}"),
            "its currentReplicas is 1, below its minimum of 2"
        );
        for patch in [
            format!("status: {{conditions: {blind}}}"),
            format!("metadata: {{annotations: {{autoscaling.alpha.kubernetes.io/conditions: '{blind}'}}}}"),
        ] {
            assert!(warnings(&patch).contains("FailedGetResourceMetric"), "{patch}");
        }
        let lost = "status: {conditions: [{type: AbleToScale, status: 'False', reason: FailedGetScale}]}";
        says(&judge(HPA, lost), "pending FailedGetScale");
    }
}
