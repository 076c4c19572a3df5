//! A Job is ready when it has completed, not when it has started.

use super::{Area, Manages, Row, Stage, row};
use crate::object::{Object, quoting};
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[row(&["batch"], &["Job"], |object, _| job(object))
    .stage(Stage::Workloads)
    .manages(Manages::Pods)
    .area(Area::Workloads)];

/// k3s creates a HelmChart's Job suspended, and then resumes it.
const K3S_CHART: &str = "helmcharts.helm.cattle.io/chart";

fn job(object: Object) -> Verdict {
    let (active, succeeded, failed) =
        (object.count("active"), object.count("succeeded"), object.count("failed"));
    // FailureTarget is final too: Failed follows once the last pod has stopped.
    if let Some(failure) = object.true_condition("Failed").or_else(|| object.true_condition("FailureTarget"))
    {
        return Verdict::failed(
            failure.reason_or(reason::JOB_FAILED),
            quoting("it has failed", &failure.message()),
        )
        .hint("Read the logs of its pods, then delete the Job and create it again: it does not restart.");
    }
    if object.true_condition("Complete").is_some() {
        Verdict::ready(reason::READY, "it has completed")
    } else if object.spec()["suspend"] == true && object.metadata()["labels"][K3S_CHART].is_string() {
        Verdict::pending(reason::CONDITION_NOT_MET, "k3s has not started it yet").hint("Allow more time.")
    } else if object.spec()["suspend"] == true {
        Verdict::pending(reason::JOB_SUSPENDED, "it is suspended").hint("Set spec.suspend to false.")
    } else {
        let pods = format!("{active} active, {succeeded} succeeded, {failed} failed");
        Verdict::pending(reason::CONDITION_NOT_MET, format!("it has not completed (pods: {pods})"))
            .hint("Allow more time, or read the logs of its pods.")
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::cases;

    const JOB: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, generation: 1}, spec: {}}";

    #[test]
    fn only_a_complete_job_is_ready() {
        cases(
            JOB,
            &[
                ("status: {succeeded: 1, conditions: [{type: Complete, status: 'True'}]}", "ready"),
                (
                    "status: {active: 1, ready: 1, failed: 2}",
                    "pending ConditionNotMet: it has not completed (pods: 1 active",
                ),
                ("status: {succeeded: 1, conditions: [{type: Complete, status: 'False'}]}", "pending"),
                ("{}", "pending"),
                ("spec: {suspend: true}", "pending JobSuspended"),
                (
                    "{spec: {suspend: true}, metadata: {labels: {helmcharts.helm.cattle.io/chart: a}}}",
                    "pending ConditionNotMet: k3s has not started it",
                ),
            ],
        );
    }

    #[test]
    fn a_job_fails_as_soon_as_that_is_certain() {
        cases(
            JOB,
            &[
                (
                    "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}",
                    "failed BackoffLimitExceeded",
                ),
                (
                    "status: {conditions: [{type: FailureTarget, status: 'True', reason: DeadlineExceeded}]}",
                    "failed DeadlineExceeded",
                ),
                ("status: {conditions: [{type: Failed, status: 'False'}]}", "pending"),
            ],
        );
    }
}
