//! Argo Workflows, and Tekton's runs.

use super::argo::ARGO;
use super::{Row, operated, optional_status};
use crate::object::{Object, is_blank, quoting, string};
use crate::rule_builder::{RuleBuilder, pending};
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[
    operated(ARGO, &["Workflow"], |object, _| workflow(object)),
    operated(ARGO, &["CronWorkflow"], |object, _| cron_workflow(object)),
    operated(ARGO, &["WorkflowTemplate", "ClusterWorkflowTemplate"], optional_status),
    operated(&["tekton.dev"], &["PipelineRun", "TaskRun", "CustomRun", "Run"], |object, _| {
        RuleBuilder::of(object)
            .fails_on("Succeeded", |ended| ended.status() == "False")
            .requires("Succeeded")
            .verdict()
    }),
];

/// The cause of a failed DAG, or of a pod that cannot start, is only in the step.
fn workflow(object: Object) -> Verdict {
    let phases: &[&str] = match object.phase() {
        "Succeeded" => &[],
        "Failed" | "Error" => &["Failed", "Error"],
        _ => &["Pending"],
    };
    let steps = object.status()["nodes"].as_object().into_iter().flat_map(|nodes| nodes.values());
    let mut with_cause = steps.filter(|step| step["type"] == "Pod" && !is_blank(&step["message"]));
    let cause = with_cause.find(|step| phases.contains(&string(&step["phase"]))).map(|step| {
        let claim = format!("step {} is {}", string(&step["displayName"]), string(&step["phase"]));
        pending(None, quoting(claim, string(&step["message"])))
    });
    let builder = RuleBuilder::of(object).fails_in("phase", &["Failed", "Error"]);
    builder.is("phase", &["Succeeded"]).unless(cause).verdict()
}

/// Its counters cover its whole life, so past failures say nothing of the present.
fn cron_workflow(object: Object) -> Verdict {
    if is_blank(object.status()) {
        return Verdict::ready(reason::READY, "it exists");
    }
    let builder = RuleBuilder::of(object).forbids(&["SpecError", "SubmissionError"]);
    if object.phase() != "Stopped" {
        return builder.verdict();
    }
    let stop = string(&object.spec()["stopStrategy"]["expression"]);
    let (succeeded, failed) = (object.count("succeeded"), object.count("failed"));
    let stopped =
        quoting(format!("it has stopped, with {succeeded} runs succeeded and {failed} failed"), stop);
    match stop.contains("failed") && failed > 0 {
        true => builder.unless(Some(pending(None, stopped))).verdict(),
        false => builder.verdict().warning(stopped),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge, statuses};

    #[test]
    fn a_run_must_end_well() {
        statuses(
            "argoproj.io/v1alpha1 Workflow",
            &[
                ("phase: Succeeded", "", "ready"),
                ("phase: Running", "", "pending"),
                (
                    "phase: Failed, message: child failed",
                    "",
                    "failed Failed: its phase is Failed: child failed",
                ),
            ],
        );
        statuses(
            "tekton.dev/v1 PipelineRun",
            &[
                ("", "Succeeded=True/Completed", "ready"),
                ("", "Succeeded=Unknown/Running", "pending Running"),
                ("", "Succeeded=False/PipelineRunTimeout", "failed PipelineRunTimeout"),
            ],
        );
    }

    #[test]
    fn a_workflow_names_the_step_at_fault() {
        cases(
            "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
status:
  nodes:
    a: {type: DAG, displayName: all, phase: Failed, message: a child failed}
    b: {type: Pod, displayName: build, phase: Failed, message: OOMKilled}
    c: {type: Pod, displayName: push, phase: Pending, message: ImagePullBackOff}
",
            &[
                ("status: {phase: Succeeded}", "ready"),
                (
                    "status: {phase: Failed}",
                    "failed Failed: its phase is Failed; step build is Failed: OOMKilled",
                ),
                (
                    "status: {phase: Running}",
                    "pending ConditionNotMet: its phase is Running; step push is Pending: ImagePullBackOff",
                ),
            ],
        );
    }

    #[test]
    fn a_cron_workflow_may_stop_as_it_was_told_to() {
        let cron = "{apiVersion: argoproj.io/v1alpha1, kind: CronWorkflow}";
        let stopped = |counter| {
            format!(
                "{{spec: {{stopStrategy: {{expression: cronworkflow.{counter} >= 1}}}},
                  status: {{phase: Stopped, succeeded: 1, failed: 1}}}}"
            )
        };
        cases(
            cron,
            &[
                ("{}", "ready"),
                ("status: {phase: '', failed: 3}", "ready"),
                ("status: {conditions: [{type: SpecError, status: 'True'}]}", "pending"),
                (&stopped("succeeded"), "ready"),
                (&stopped("failed"), "pending ConditionNotMet: it has stopped"),
            ],
        );
        assert!(judge(cron, &stopped("succeeded")).warnings()[0].contains("it has stopped"));
    }
}
