//! External Secrets, Sealed Secrets, the Prometheus Operator, KEDA and Knative.

use super::{Row, idle, operated, optional_status, requires_ready, workload};
use crate::freshness::stale;
use crate::object::{Object, string};
use crate::rule_builder::{RuleBuilder, unmet};
use crate::verdict::Verdict;

const SECRETS: &[&str] = &["external-secrets.io"];
const PROMETHEUS: &[&str] = &["monitoring.coreos.com"];
const KEDA: &[&str] = &["keda.sh"];

pub const ROWS: &[Row] = &[
    operated(SECRETS, &["ExternalSecret"], |object, _| external_secret(object)),
    operated(SECRETS, &["SecretStore", "ClusterSecretStore"], requires_ready),
    operated(SECRETS, &["PushSecret"], |object, _| {
        let behind = stale(object, "the pushed secret", synced_generation(object));
        RuleBuilder::of(object).requires("Ready").unless(behind).verdict()
    }),
    operated(&["generators.external-secrets.io"], &[], optional_status),
    operated(&["bitnami.com"], &["SealedSecret"], |object, _| {
        RuleBuilder::of(object)
            .requires("Synced")
            .advising("Seal it again with this cluster's key, for this name and namespace.")
    }),
    operated(PROMETHEUS, &["Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"], |object, _| {
        prometheus(object)
    }),
    // Monitors and rules get a status only behind a feature gate.
    operated(PROMETHEUS, &[], optional_status),
    // Active is False whenever there is no work.
    operated(KEDA, &["ScaledObject", "ScaledJob"], |object, _| {
        RuleBuilder::of(object).requires("Ready").forbids(&["Fallback"]).verdict()
    }),
    operated(KEDA, &["TriggerAuthentication", "ClusterTriggerAuthentication"], optional_status),
    // A revision that misses its deadline is scaled to zero, and not tried again.
    operated(&["serving.knative.dev"], &[], |object, _| {
        let builder =
            RuleBuilder::of(object).fails_on("Ready", |ready| ready.reason() == "ProgressDeadlineExceeded");
        builder.requires("Ready").verdict()
    }),
    operated(&["eventing.knative.dev"], &["EventType"], optional_status),
    operated(&[".internal.knative.dev"], &[], optional_status),
    operated(&[".knative.dev"], &[], requires_ready),
];

/// They have no observedGeneration, but the version that was synced is GENERATION-HASH.
fn synced_generation(object: Object) -> Option<i64> {
    string(&object.status()["syncedResourceVersion"]).split_once('-')?.0.parse().ok()
}

fn external_secret(object: Object) -> Verdict {
    let interval = string(&object.spec()["refreshInterval"]);
    let is_never_refreshed = match string(&object.spec()["refreshPolicy"]) {
        "CreatedOnce" => true,
        "OnChange" => false,
        _ => interval.starts_with('0') && !interval.contains(|digit| ('1'..='9').contains(&digit)),
    };
    // It is Ready with no Secret when there is none to merge into, or the provider has no data.
    let absences = ["SecretMissing", "SecretDeleted", "ResourceMissing", "ResourceDeleted"];
    let absent = object.true_condition("Ready").filter(|ready| absences.contains(&ready.reason()));
    let behind = stale(object, "the Secret", synced_generation(object).filter(|_| !is_never_refreshed));
    RuleBuilder::of(object)
        .requires("Ready")
        .unless(behind)
        .unless(absent.map(unmet))
        .advising("Check its store, and that the remote key exists, as must a Secret to merge into.")
}

fn prometheus(object: Object) -> Verdict {
    if workload::replicas(object) == 0 {
        return idle("scaled to zero");
    }
    let builder = RuleBuilder::of(object).requires_if_set("Reconciled").requires("Available");
    builder.counts("updatedReplicas", object.count("replicas")).verdict()
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn a_secret_must_be_synced() {
        statuses(
            "external-secrets.io/v1 ExternalSecret",
            &[
                ("syncedResourceVersion: 2-ab", "Ready=True", "ready"),
                ("syncedResourceVersion: 1-ab", "Ready=True", "pending StaleStatus"),
                ("syncedResourceVersion: 1-ab", "Ready=False/SecretSyncedError", "pending SecretSyncedError"),
                ("syncedResourceVersion: 2-ab", "Ready=True/SecretMissing", "pending SecretMissing"),
                ("syncedResourceVersion: 2-ab", "Ready=True/SecretDeleted", "pending SecretDeleted"),
                ("syncedResourceVersion: 2-ab", "Ready=True/ResourceMissing", "pending ResourceMissing"),
                ("syncedResourceVersion: 2-ab", "Ready=True/ResourceSynced", "ready"),
            ],
        );
        statuses(
            "external-secrets.io/v1alpha1 PushSecret",
            &[
                ("syncedResourceVersion: 2-ab", "Ready=True", "ready"),
                ("syncedResourceVersion: 1-ab", "Ready=True", "pending StaleStatus"),
                ("syncedResourceVersion: 1-ab", "Ready=False/Errored", "pending Errored"),
            ],
        );
        cases(
            "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {generation: 2}, spec: {refreshInterval: 0s},
              status: {syncedResourceVersion: 1-ab, conditions: [{type: Ready, status: 'True'}]}}",
            &[("{}", "ready"), ("spec: {refreshPolicy: OnChange}", "pending StaleStatus")],
        );
        statuses(
            "bitnami.com/v1alpha1 SealedSecret",
            &[
                ("", "Synced=True", "ready"),
                ("", "Synced=False", "pending"),
                ("observedGeneration: 2", "", "pending"),
            ],
        );
    }

    #[test]
    fn prometheus_must_be_available_and_its_monitors_need_no_status() {
        statuses(
            "monitoring.coreos.com/v1 Prometheus",
            &[
                ("replicas: 2, updatedReplicas: 2", "Available=True Reconciled=True", "ready"),
                (
                    "replicas: 2, updatedReplicas: 1",
                    "Available=True Reconciled=True",
                    "pending RolloutInProgress",
                ),
                ("", "Available=Degraded/SomePodsNotReady", "pending SomePodsNotReady"),
                ("", "Available=True Reconciled=False", "pending"),
            ],
        );
        statuses(
            "monitoring.coreos.com/v1 ServiceMonitor",
            &[
                ("", "", "ready"),
                ("bindings: [{conditions: [{type: Accepted, status: 'False'}]}]", "", "pending"),
            ],
        );
    }

    #[test]
    fn what_scales_to_zero_is_ready_while_idle() {
        statuses(
            "keda.sh/v1alpha1 ScaledObject",
            &[
                ("", "Ready=True Active=False Fallback=Unknown", "ready"),
                ("", "Ready=True Fallback=True/FallbackExists", "pending FallbackExists"),
            ],
        );
        statuses(
            "serving.knative.dev/v1 Revision",
            &[
                ("", "Ready=True Active=False/NoTraffic", "ready"),
                ("", "Ready=False/ContainerMissing", "pending ContainerMissing"),
                ("", "Ready=False/ProgressDeadlineExceeded", "failed ProgressDeadlineExceeded"),
            ],
        );
    }
}
