//! Flux, whose controllers retry until they say Stalled.

use super::{Row, operated, optional_status};
use crate::object::{Condition, Object};
use crate::rule_builder::RuleBuilder;
use crate::verdict::{Verdict, reason};

const GROUPS: &[&str] = &[".toolkit.fluxcd.io"];

pub const ROWS: &[Row] = &[
    // Since v1beta3 they are plain configuration.
    operated(GROUPS, &["Alert", "Provider"], optional_status),
    operated(GROUPS, &[], |object, _| reconciled(object)),
];

fn reconciled(object: Object) -> Verdict {
    if is_oci_repository(object) {
        return Verdict::ready(reason::READY, "it exists, and an OCI repository gets no status");
    }
    // A chart that is missing is looked for again whenever its repository's index changes.
    let is_final = |stalled: Condition| stalled.is_true() && stalled.reason() != "InvalidChartReference";
    let mut builder = RuleBuilder::of(object).fails_on("Stalled", is_final).requires("Ready");
    // After a remediation, a HelmRelease's Ready says only that the rollback succeeded.
    if object.true_condition("Ready").is_none() {
        builder = builder.requires_if_set("Released").requires_if_set("TestSuccess");
    }
    builder
        .forbids(&["Reconciling"])
        .advising("Fix what it reports. Flux tries again at its interval, or on `flux reconcile`.")
}

/// Since Flux 2.2 an OCI repository keeps the observedGeneration of -1 that its CRD gives it, and no more.
pub fn is_oci_repository(object: Object) -> bool {
    object.is("source.toolkit.fluxcd.io", "HelmRepository")
        && object.spec()["type"] == "oci"
        && object.conditions().next().is_none()
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn only_stalled_is_final() {
        for kind in [
            "source.toolkit.fluxcd.io/v1 GitRepository",
            "kustomize.toolkit.fluxcd.io/v1 Kustomization",
            "helm.toolkit.fluxcd.io/v2 HelmRelease",
        ] {
            statuses(
                kind,
                &[
                    ("observedGeneration: 2", "Ready=True@2 Released=True@1", "ready"),
                    ("observedGeneration: -1", "", "pending StaleStatus"),
                    ("observedGeneration: -1", "Ready=False/BuildFailed@2", "pending BuildFailed"),
                    ("observedGeneration: 1", "Reconciling=True/Progressing@2 Ready=True@1", "pending"),
                    ("observedGeneration: 1", "Stalled=True/RetriesExceeded@2", "failed RetriesExceeded"),
                    ("observedGeneration: 1", "Stalled=True/RetriesExceeded@1", "pending StaleStatus"),
                ],
            );
        }
    }

    #[test]
    fn a_chart_may_still_be_published() {
        let missing = "Stalled=True/InvalidChartReference@2 Ready=False/InvalidChartReference@2";
        statuses(
            "source.toolkit.fluxcd.io/v1 HelmChart",
            &[("observedGeneration: 2", missing, "pending InvalidChartReference")],
        );
    }

    #[test]
    fn an_oci_repository_never_gets_a_status() {
        cases(
            "{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {generation: 1}}",
            &[
                ("spec: {type: oci}", "ready"),
                ("{spec: {type: oci}, status: {observedGeneration: -1}}", "ready"),
                ("status: {observedGeneration: -1}", "pending StaleStatus"),
                ("{spec: {suspend: true}, status: {observedGeneration: -1}}", "pending Suspended"),
            ],
        );
        statuses("notification.toolkit.fluxcd.io/v1beta3 Alert", &[("", "", "ready")]);
    }

    #[test]
    fn the_error_that_led_to_a_rollback_is_quoted() {
        let rolled_back = "Ready=False/RollbackSucceeded@2 Released=False/UpgradeFailed@2 Remediated=True@2";
        let told = "Ready is False (RollbackSucceeded); Released is False (UpgradeFailed)";
        for generation in ["observedGeneration: 1", "observedGeneration: 2"] {
            statuses(
                "helm.toolkit.fluxcd.io/v2 HelmRelease",
                &[
                    (generation, rolled_back, &format!("pending UpgradeFailed: {told}")),
                    (
                        generation,
                        &format!("Stalled=True/RetriesExceeded@2 {rolled_back}"),
                        &format!("failed RetriesExceeded: Stalled is True (RetriesExceeded); {told}"),
                    ),
                    (generation, "Ready=True@2 TestSuccess=False/TestFailed@1", "ready"),
                ],
            );
        }
    }
}
