//! k3s and RKE2. A HelmChart's own status says only that its Job was created.

use super::{Row, operated};
use crate::dependency::{Dependency, Reference, Role};
use crate::object::kinds::{HELM_CHART, JOB};
use crate::object::{Object, string};
use crate::rule_builder::RuleBuilder;
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[
    operated(&["helm.cattle.io"], &["HelmChart"], |object, _| chart(object)).depends_on(job_and_release),
    operated(&["helm.cattle.io"], &["HelmChartConfig"], |_, _| Verdict::ready(reason::READY, "it exists"))
        .depends_on(|config| {
            let chart = Reference::beside(config, HELM_CHART, config.name(), Role::Decides("helmchart"));
            vec![Dependency::Object(chart), Dependency::HelmRelease]
        }),
];

fn is_unmanaged(chart: Object) -> bool {
    chart.annotation("helmcharts.helm.cattle.io/unmanaged").is_some()
}

fn chart(object: Object) -> Verdict {
    if is_unmanaged(object) {
        return Verdict::ready(reason::READY, "it exists").warning("it is unmanaged, so nothing installs it");
    }
    // The conditions name no generation, so a failure is final only while the spec, or the Job, still shows it.
    let is_unsupported = !matches!(string(&object.spec()["helmVersion"]), "" | "v3");
    let verdict = RuleBuilder::of(object)
        .fails_on("Failed", |failed| failed.is_true() && is_unsupported)
        .forbids(&["Failed"])
        .requires_if_set("JobCreated")
        .has("jobName")
        .verdict();
    if verdict.is_ready() { Verdict::ready(reason::READY, "its Job was created") } else { verdict }
}

fn job_and_release(chart: Object) -> Vec<Dependency> {
    let name = string(&chart.status()["jobName"]);
    if name.is_empty() || is_unmanaged(chart) {
        return Vec::new();
    }
    let reference = Reference {
        made_for: Some(("VERSION", string(&chart.spec()["version"]).to_owned())),
        ..Reference::beside(chart, JOB, name, Role::Decides("job"))
    };
    vec![Dependency::Object(reference), Dependency::HelmRelease]
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn a_corrected_chart_does_not_fail_on_its_old_condition() {
        let failed = "
apiVersion: helm.cattle.io/v1
kind: HelmChart
status: {conditions: [{type: Failed, status: 'True', reason: Unsupported version}]}
";
        cases(
            failed,
            &[("spec: {helmVersion: v2}", "failed Failed"), ("spec: {helmVersion: v3}", "pending")],
        );
    }

    #[test]
    fn a_chart_needs_a_job() {
        statuses(
            "helm.cattle.io/v1 HelmChart",
            &[
                ("jobName: helm-install-traefik", "JobCreated=True Failed=False", "ready"),
                ("", "Failed=False", "pending ConditionNotMet: it has no jobName yet"),
                ("jobName: helm-install-traefik", "JobCreated=True Failed=True", "pending"),
                ("conditions: [{type: Failed, status: 'True', reason: Job create failed}]", "", "pending"),
            ],
        );
    }
}
