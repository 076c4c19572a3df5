//! OpenShift, and the operators that report as its own do.

use super::{Row, operated, optional_status, workload};
use crate::freshness::unobserved;
use crate::object::{Object, items, string};
use crate::rule_builder::{RuleBuilder, pending};
use crate::verdict::{Verdict, reason};

const CONFIG: &[&str] = &["config.openshift.io"];

pub const ROWS: &[Row] = &[
    operated(CONFIG, &["ClusterOperator"], |object, _| operator(object)),
    operated(CONFIG, &["ClusterVersion"], |object, _| version(object)),
    operated(CONFIG, &[], optional_status),
    operated(&["machineconfiguration.openshift.io"], &["MachineConfigPool"], |object, _| pool(object)),
    operated(&["route.openshift.io"], &["Route"], |object, _| route(object)),
    operated(&["apps.openshift.io"], &["DeploymentConfig"], |object, _| deployment_config(object)),
];

pub fn operator(object: Object) -> Verdict {
    RuleBuilder::of(object).forbids(&["Degraded"]).requires("Available").forbids(&["Progressing"]).verdict()
}

/// RetrievedUpdates is False on every cluster without a route to the internet, and does not count.
fn version(object: Object) -> Verdict {
    let newest = &object.status()["history"][0];
    let partial = (newest["state"] == "Partial")
        .then(|| pending(None, format!("version {} is partly applied", string(&newest["version"]))));
    let builder = RuleBuilder::of(object).forbids(&["Failing", "Invalid"]).requires_if_set("ReleaseAccepted");
    builder.requires("Available").forbids(&["Progressing"]).unless(partial).verdict()
}

fn pool(object: Object) -> Verdict {
    let machines = object.count("machineCount");
    let [wanted, current] =
        [object.spec(), object.status()].map(|side| string(&side["configuration"]["name"]));
    let behind = (!wanted.is_empty() && wanted != current)
        .then(|| pending(Some(reason::ROLLOUT_IN_PROGRESS), format!("not every machine has {wanted}")));
    RuleBuilder::of(object)
        .forbids(&["NodeDegraded", "RenderDegraded", "ImageBuildDegraded", "Degraded"])
        .counts("updatedMachineCount", machines)
        .counts("readyMachineCount", machines)
        .requires("Updated")
        .forbids(&["Updating"])
        .unless(behind)
        .verdict()
}

/// A refusal is pending: the Route that has claimed the host may go.
fn route(object: Object) -> Verdict {
    let routers = items(&object.status()["ingress"]);
    if routers.is_empty() {
        return pending(None, "no router has admitted it")
            .hint("Check that a router runs, and that its selectors take this Route.");
    }
    // One router that has the host is enough, since another may override it.
    let host = string(&object.spec()["host"]);
    let hosts = || routers.iter().filter_map(|router| router["host"].as_str());
    if !host.is_empty() && hosts().next().is_some() && hosts().all(|seen| seen != host) {
        return unobserved(format!("no router has seen its host {host}"));
    }
    let admitted = routers.iter().fold(RuleBuilder::of(object), |builder, router| {
        builder.within(&format!("router {}", string(&router["routerName"])), router).requires("Admitted")
    });
    admitted.advising("Check its TLS settings, and that no other Route has its host.")
}

fn deployment_config(object: Object) -> Verdict {
    // A test is scaled down once it has passed.
    let is_test = object.spec()["test"] == true;
    let wanted = if is_test { 0 } else { workload::replicas(object) };
    let unstarted = (object.count("latestVersion") == 0
        && object.condition("Progressing").is_none()
        && (wanted > 0 || is_test))
        .then(|| {
            pending(Some(reason::ROLLOUT_IN_PROGRESS), "no rollout has started")
                .hint("Check the image stream tags of its triggers, or run `oc rollout latest`.")
        });
    // Until its deployer pod has finished, the counts are those of the version before.
    let deploying = object
        .condition("Progressing")
        .filter(|progress| progress.reason() != "NewReplicationControllerAvailable")
        .map(|progress| pending(Some(reason::ROLLOUT_IN_PROGRESS), progress.describe()));
    RuleBuilder::of(object)
        .fails_on("Progressing", |it| ["ProgressDeadlineExceeded", "RolloutCancelled"].contains(&it.reason()))
        .forbids(&["ReplicaFailure"])
        .unless(unstarted)
        .counts("updatedReplicas", wanted.max(object.count("replicas")))
        .counts("availableReplicas", wanted)
        .unless(deploying)
        .verdict()
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn the_platform_must_be_available_and_at_rest() {
        statuses(
            "config.openshift.io/v1 ClusterOperator",
            &[
                ("", "Available=True Progressing=False Degraded=False Upgradeable=False", "ready"),
                ("", "Available=True Degraded=True/RouteHealth", "pending RouteHealth"),
                ("", "Available=True Progressing=True", "pending"),
            ],
        );
        statuses(
            "config.openshift.io/v1 ClusterVersion",
            &[
                (
                    "history: [{state: Completed}, {state: Partial}]",
                    "Available=True RetrievedUpdates=False",
                    "ready",
                ),
                ("history: [{state: Partial}]", "Available=True", "pending"),
                (
                    "",
                    "Available=True Failing=True/ClusterOperatorDegraded",
                    "pending ClusterOperatorDegraded",
                ),
            ],
        );
        statuses("config.openshift.io/v1 OAuth", &[("", "", "ready")]);
    }

    #[test]
    fn every_machine_of_a_pool_must_be_updated() {
        let all = "machineCount: 3, updatedMachineCount: 3, readyMachineCount: 3";
        statuses(
            "machineconfiguration.openshift.io/v1 MachineConfigPool",
            &[
                (all, "Updated=True Updating=False", "ready"),
                (all, "Updated=True RenderDegraded=True", "pending"),
                ("machineCount: 3, updatedMachineCount: 1", "Updated=False", "pending RolloutInProgress"),
            ],
        );
    }

    #[test]
    fn a_route_must_be_admitted() {
        statuses(
            "route.openshift.io/v1 Route",
            &[
                ("ingress: [{conditions: [{type: Admitted, status: 'True'}]}]", "", "ready"),
                (
                    "ingress: [{routerName: a, conditions: [{type: Admitted, status: 'False', reason: HostAlreadyClaimed}]}]",
                    "",
                    "pending HostAlreadyClaimed: router a: Admitted is False",
                ),
                ("", "", "pending"),
            ],
        );
        cases(
            "{apiVersion: route.openshift.io/v1, kind: Route,
              status: {ingress: [{host: old.test, conditions: [{type: Admitted, status: 'True'}]}]}}",
            &[("spec: {host: old.test}", "ready"), ("spec: {host: new.test}", "pending StaleStatus")],
        );
    }

    #[test]
    fn a_deployment_config_must_have_rolled_out() {
        let all = "replicas: 1, updatedReplicas: 1, availableReplicas: 1";
        statuses(
            "apps.openshift.io/v1 DeploymentConfig",
            &[
                (all, "Progressing=True/NewReplicationControllerAvailable", "ready"),
                (all, "Progressing=Unknown", "pending RolloutInProgress"),
                (all, "Progressing=False/ProgressDeadlineExceeded", "failed ProgressDeadlineExceeded"),
                ("latestVersion: 0", "", "pending RolloutInProgress: no rollout has started"),
            ],
        );
        cases(
            "{apiVersion: apps.openshift.io/v1, kind: DeploymentConfig,
              status: {latestVersion: 1, conditions: [{type: Progressing, status: 'True', reason: NewReplicationControllerAvailable}]}}",
            &[
                ("spec: {replicas: 1}", "pending"),
                ("spec: {replicas: 1, test: true}", "ready"),
                ("spec: {replicas: 0}", "ready"),
                ("{spec: {replicas: 0}, status: {conditions: [{type: Progressing, status: Unknown}]}}", "pending"),
            ],
        );
    }
}
