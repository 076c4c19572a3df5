//! k3s and RKE2. A HelmChart's own status says only that its Job was created.

use super::{Row, operated};
use crate::dependency::{Dependency, Reference, Role};
use crate::object::kinds::JOB;
use crate::object::{Object, string};
use crate::rule_builder::RuleBuilder;
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[operated(&["helm.cattle.io"], &["HelmChart"], |object, _| chart(object))];

fn chart(object: Object) -> Verdict {
    if object.annotation("helmcharts.helm.cattle.io/unmanaged").is_some() {
        return Verdict::ready(reason::READY, "it exists").warning("it is unmanaged, so nothing installs it");
    }
    let name = string(&object.status()["jobName"]);
    let job = Reference {
        made_for: Some(("VERSION", string(&object.spec()["version"]).to_owned())),
        ..Reference::beside(object, JOB, name, Role::Decides("job"))
    };
    let verdict = RuleBuilder::of(object)
        // The controller keeps trying to create the Job.
        .fails_on("Failed", |failed| failed.is_true() && failed.reason() != "Job create failed")
        .forbids(&["Failed"])
        .heeds("JobCreated")
        .has("jobName")
        .verdict();
    if verdict.is_ready() {
        Verdict::ready(reason::READY, "its Job was created").depends_on(Dependency::Object(job))
    } else if object.true_condition("Failed").is_some_and(|failed| failed.reason() == "Job failed") {
        // The condition tells only that the retries are used up.
        verdict.depends_on(Dependency::Object(Reference { role: Role::Explains, ..job }))
    } else {
        verdict
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{judge, statuses};

    #[test]
    fn a_failed_chart_leads_to_its_job() {
        let chart = "{apiVersion: helm.cattle.io/v1, kind: HelmChart}";
        for (reason, leads) in [("Job failed", 1), ("Unsupported version", 0)] {
            let status = format!(
                "status: {{jobName: a, conditions: [{{type: Failed, status: 'True', reason: {reason}}}]}}"
            );
            assert_eq!(judge(chart, &status).leads.len(), leads, "{reason}");
        }
    }

    #[test]
    fn a_chart_needs_a_job() {
        statuses(
            "helm.cattle.io/v1 HelmChart",
            &[
                ("jobName: helm-install-traefik", "JobCreated=True Failed=False", "ready"),
                ("", "Failed=False", "pending ConditionNotMet: it has no jobName yet"),
                ("", "JobCreated=False Failed=True", "failed Failed"),
                ("conditions: [{type: Failed, status: 'True', reason: Job create failed}]", "", "pending"),
            ],
        );
    }
}
