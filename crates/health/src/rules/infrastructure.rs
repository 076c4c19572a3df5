//! Crossplane, Cluster API and KubeVirt.

use super::{Row, idle, openshift, operated, optional_status, workload};
use crate::object::{Object, is_blank, quoting, string};
use crate::rule_builder::{RuleBuilder, pending};
use crate::verdict::{Reason, Verdict, reason};

const CROSSPLANE: &[&str] = &[".crossplane.io", ".upbound.io"];
const CLUSTER_API: &[&str] = &["cluster.x-k8s.io", "controlplane.cluster.x-k8s.io"];
const KUBEVIRT: &[&str] = &["kubevirt.io", "cdi.kubevirt.io"];

pub const ROWS: &[Row] = &[
    operated(&["pkg.crossplane.io"], &["Provider", "Configuration", "Function"], |object, _| {
        RuleBuilder::of(object).requires("Installed").requires("Healthy").verdict()
    }),
    operated(CROSSPLANE, &["CompositeResourceDefinition"], |object, _| {
        RuleBuilder::of(object).requires("Established").requires_if_set("Offered").verdict()
    }),
    operated(
        CROSSPLANE,
        &[
            "ProviderConfig",
            "ClusterProviderConfig",
            "Composition",
            "CompositionRevision",
            "EnvironmentConfig",
        ],
        optional_status,
    ),
    operated(CLUSTER_API, &["Cluster"], |object, _| provisioned(object, "Provisioned")),
    operated(CLUSTER_API, &["Machine"], |object, _| provisioned(object, "Running")),
    operated(
        CLUSTER_API,
        &["MachineDeployment", "MachineSet", "MachinePool", "KubeadmControlPlane"],
        |object, _| machines(object),
    ),
    operated(KUBEVIRT, &["KubeVirt", "CDI"], |object, _| openshift::operator(object)),
    operated(KUBEVIRT, &["VirtualMachine"], |object, _| virtual_machine(object)),
    operated(KUBEVIRT, &["VirtualMachineInstance"], |object, _| instance(object)),
    operated(KUBEVIRT, &["DataVolume"], |object, _| data_volume(object)),
];

/// Crossplane's managed and composite resources may be of any group, and are known by their spec.
pub fn crossplane_resource(object: Object) -> Option<Verdict> {
    let is_one =
        ["forProvider", "compositionRef", "crossplane"].iter().any(|key| object.spec()[key].is_object());
    is_one.then(|| {
        let builder = RuleBuilder::of(object);
        let builder = match object.condition("Synced") {
            Some(synced) if synced.reason() == "ReconcilePaused" => builder.warns_without("Synced"),
            _ => builder.requires_if_set("Synced"),
        };
        builder.requires_if_set("LastAsyncOperation").requires("Ready").verdict()
    })
}

/// What Cluster API's kinds share. It calls `failureReason` terminal.
fn machinery(object: Object) -> RuleBuilder {
    let (cause, message) =
        (string(&object.status()["failureReason"]), string(&object.status()["failureMessage"]));
    let failure = (!cause.is_empty() || !message.is_empty()).then(|| {
        Verdict::failed(Reason::quoted(cause).unwrap_or(reason::FAILED), quoting("it has failed", message))
            .hint("Cluster API does not retry this: fix the cause, then replace the object.")
    });
    // Since v1beta2 a failure is not final, and its message is never cleared.
    let last_failure = object.status()["deprecated"]["v1beta1"]["failureMessage"].as_str();
    let is_unready =
        ["Ready", "Available"].iter().any(|name| object.condition(name).is_some_and(|it| !it.is_true()));
    let last_failure = last_failure.filter(|_| is_unready || object.phase() == "Failed").map(|message| {
        let cause = string(&object.status()["deprecated"]["v1beta1"]["failureReason"]);
        pending(Reason::quoted(cause), quoting("it has reported a failure", message))
    });
    RuleBuilder::of(object).unless(failure).unless(last_failure).forbids(&[
        "RollingOut",
        "ScalingUp",
        "ScalingDown",
        "Remediating",
    ])
}

fn provisioned(object: Object, phase: &str) -> Verdict {
    let builder =
        machinery(object).requires_if_set("Available").requires_if_set("Ready").is("phase", &[phase]);
    // A Cluster is Provisioned before its control plane is up.
    builder.if_set_is("controlPlaneReady", &["true"]).verdict()
}

fn machines(object: Object) -> Verdict {
    let wanted = workload::replicas(object);
    let mut builder = machinery(object)
        .requires_if_set("Available")
        .requires_if_set("Ready")
        .counts("readyReplicas", wanted);
    for updated in ["updatedReplicas", "upToDateReplicas"] {
        if !is_blank(&object.status()[updated]) {
            builder = builder.counts(updated, wanted.max(object.count("replicas")));
        }
    }
    builder.if_set_is("phase", &["Running"]).verdict()
}

/// A VirtualMachine that its spec stops keeps the observedGeneration of the instance that ran last.
pub fn is_stopped_machine(object: Object) -> bool {
    let spec = object.spec();
    object.is("kubevirt.io", "VirtualMachine")
        && object.status()["printableStatus"] == "Stopped"
        && (spec["running"] == false || ["Halted", "Manual"].contains(&string(&spec["runStrategy"])))
}

fn virtual_machine(object: Object) -> Verdict {
    if is_stopped_machine(object) {
        return idle("stopped");
    }
    let state = string(&object.status()["printableStatus"]);
    let is_up = ["", "Running", "Migrating"].contains(&state);
    let down = (!is_up).then(|| pending(Reason::quoted(state), format!("it is {state}")));
    let restart = object.true_condition("RestartRequired").map(|restart| {
        pending(Reason::quoted(restart.name()), restart.describe())
            .hint("Restart it with `virtctl restart`. To accept it as it runs now, use `condition: Ready`.")
    });
    let builder = RuleBuilder::of(object).unless(down).forbids(&["Failure"]).unless(restart);
    if object.status()["ready"] == true {
        builder.requires_if_set("Ready")
    } else {
        builder.requires("Ready")
    }
    .verdict()
}

fn instance(object: Object) -> Verdict {
    if object.phase() == "Succeeded" {
        return idle("shut down");
    }
    // A VirtualMachine starts another in its place.
    let failures: &[&str] = if object.controller().is_some() { &[] } else { &["Failed"] };
    let builder = RuleBuilder::of(object).fails_in("phase", failures).requires_if_set("PodScheduled");
    builder.is("phase", &["Running"]).requires("Ready").verdict()
}

fn data_volume(object: Object) -> Verdict {
    // A claim that is lost after the import leaves the phase at Succeeded.
    let builder = RuleBuilder::of(object).fails_on("Bound", |bound| bound.reason() == "ClaimLost");
    let builder = builder.fails_in("phase", &["Failed"]).is("phase", &["Succeeded"]);
    match object.phase() {
        "Succeeded" => builder.verdict(),
        "WaitForFirstConsumer" | "PendingPopulation" => builder.verdict().for_lack_of_indicator(),
        _ => builder.requires_if_set("Running").requires_if_set("Bound").verdict(),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn crossplane_needs_both_of_its_conditions() {
        statuses(
            "pkg.crossplane.io/v1 Provider",
            &[("", "Installed=True Healthy=True", "ready"), ("", "Installed=True", "pending")],
        );
        statuses("aws.upbound.io/v1beta1 ProviderConfig", &[("", "", "ready")]);
        cases(
            "{apiVersion: example.org/v1, kind: Bucket, spec: {compositionRef: {name: s3}}}",
            &[
                (
                    "status: {conditions: [{type: Synced, status: 'True'}, {type: Ready, status: 'True'}]}",
                    "ready",
                ),
                (
                    "status: {conditions: [{type: Synced, status: 'False'}, {type: Ready, status: 'True'}]}",
                    "pending",
                ),
                ("status: {conditions: [{type: Synced, status: 'True'}]}", "pending"),
                (
                    "status: {conditions: [{type: Synced, status: 'False', reason: ReconcilePaused}, {type: Ready, status: 'True'}]}",
                    "ready",
                ),
            ],
        );
    }

    #[test]
    fn cluster_api_is_read_in_both_versions() {
        statuses(
            "cluster.x-k8s.io/v1beta1 Cluster",
            &[
                ("phase: Provisioned", "Ready=True", "ready"),
                ("phase: Provisioned", "Available=True RollingOut=False", "ready"),
                ("phase: Provisioned", "Available=True RollingOut=True", "pending"),
                (
                    "phase: Provisioned",
                    "Ready=False/WaitingForControlPlane",
                    "pending WaitingForControlPlane",
                ),
                ("phase: Failed, failureReason: InvalidConfiguration", "", "failed InvalidConfiguration"),
            ],
        );
        statuses(
            "cluster.x-k8s.io/v1beta2 MachineDeployment",
            &[
                ("replicas: 1, readyReplicas: 1, upToDateReplicas: 1", "Available=True", "ready"),
                (
                    "replicas: 2, readyReplicas: 2, upToDateReplicas: 1",
                    "Available=True",
                    "pending RolloutInProgress",
                ),
            ],
        );
    }

    #[test]
    fn a_virtual_machine_must_be_as_its_spec_wants() {
        cases(
            "{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {generation: 2}, spec: {runStrategy: Always}}",
            &[
                ("status: {printableStatus: Running, conditions: [{type: Ready, status: 'True'}]}", "ready"),
                ("status: {printableStatus: ErrorUnschedulable}", "pending ErrorUnschedulable"),
                ("status: {printableStatus: Stopped}", "pending Stopped"),
                (
                    "{spec: {runStrategy: Halted}, status: {printableStatus: Stopped, observedGeneration: 1}}",
                    "ready",
                ),
                ("status: {printableStatus: Stopped, observedGeneration: 1}", "pending StaleStatus"),
            ],
        );
        statuses(
            "kubevirt.io/v1 VirtualMachineInstance",
            &[
                ("phase: Running", "Ready=True LiveMigratable=False", "ready"),
                ("phase: Failed", "", "failed"),
            ],
        );
        statuses(
            "cdi.kubevirt.io/v1beta1 DataVolume",
            &[
                ("phase: Succeeded", "Running=False", "ready"),
                ("phase: ImportInProgress", "", "pending"),
                ("phase: Succeeded", "Bound=False/ClaimLost Ready=True", "failed ClaimLost"),
                ("phase: Pending", "Bound=False/ErrExceededQuota Running=False", "pending ErrExceededQuota"),
            ],
        );
    }

    #[test]
    fn a_hot_plug_needs_no_restart() {
        let running = |desired: u8| {
            format!("printableStatus: Running, observedGeneration: 1, desiredGeneration: {desired}")
        };
        statuses(
            "kubevirt.io/v1 VirtualMachine",
            &[
                (&running(2), "Ready=True", "ready"),
                (&running(2), "Ready=True RestartRequired=True", "pending RestartRequired"),
                (&running(1), "Ready=True", "pending StaleStatus"),
            ],
        );
    }

    #[test]
    fn a_deprecated_failure_is_quoted_while_it_is_not_ready() {
        let failed =
            "phase: Running, deprecated: {v1beta1: {failureReason: CreateError, failureMessage: no quota}}";
        statuses(
            "cluster.x-k8s.io/v1beta2 Machine",
            &[
                (failed, "Ready=False/NotReady", "pending CreateError: it has reported a failure: no quota"),
                (failed, "Ready=True", "ready"),
            ],
        );
    }
}
