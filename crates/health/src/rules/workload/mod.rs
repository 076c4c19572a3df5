//! Controllers of long-running pods. In each rule the first unmet step is the explanation.

mod disruption_budget;
#[cfg(test)]
mod tests;

use super::{Area, Manages, Row, Stage, idle, row};
use crate::dependency::Dependency;
use crate::freshness::unobserved;
use crate::object::{Object, integer, is_blank, quoting, string};
use crate::placement::Placement;
use crate::verdict::{Verdict, reason};

const APPS: &[&str] = &["apps", "extensions"];

pub const ROWS: &[Row] = &[
    row(APPS, &["DaemonSet"], |object, _| daemon_set(object))
        .depends_on(nodes_of_idle_daemon_set)
        .stage(Stage::Workloads)
        .manages(Manages::Pods)
        .area(Area::Workloads),
    row(APPS, &["Deployment"], |object, _| deployment(object))
        .stage(Stage::Workloads)
        .manages(Manages::ReplicaSets)
        .area(Area::Workloads),
    row(APPS, &["StatefulSet"], |object, _| stateful_set(object))
        .stage(Stage::Workloads)
        .manages(Manages::Pods)
        .area(Area::Workloads),
    row(APPS, &["ReplicaSet"], |object, _| replica_set(object))
        .stage(Stage::Workloads)
        .manages(Manages::Pods)
        .area(Area::Workloads),
    row(&[""], &["ReplicationController"], |object, _| replica_set(object)).stage(Stage::Workloads),
    row(&["policy"], &["PodDisruptionBudget"], |object, _| disruption_budget::rule(object))
        .stage(Stage::Extensions),
];

fn deployment(object: Object) -> Verdict {
    if let Some(verdict) = never_observed(object) {
        return verdict;
    }
    let wanted = replicas(object);
    let (total, updated) = (object.count("replicas"), object.count("updatedReplicas"));
    let available = object.count("availableReplicas");
    let progress = if updated < wanted {
        Some(format!("{updated} of {wanted} replicas are updated"))
    } else if total > updated {
        Some(format!("{} of {total} replicas still run an old template", total.saturating_sub(updated)))
    } else if total > wanted {
        Some(format!("scaling down from {total} to {wanted} replicas"))
    } else if available < wanted {
        Some(format!("{available} of {wanted} updated replicas are available"))
    } else {
        object.condition("Available").filter(|c| !c.is_true() && wanted > 0).map(|c| c.describe())
    };

    if let Some(overdue) =
        object.condition("Progressing").filter(|c| c.reason() == "ProgressDeadlineExceeded")
    {
        let claim = progress.unwrap_or_else(|| "the rollout made no progress".to_owned());
        let evidence = object.true_condition("ReplicaFailure").unwrap_or(overdue).message();
        return Verdict::failed(reason::PROGRESS_DEADLINE_EXCEEDED, quoting(claim, &evidence)).hint(
            "Fix what keeps the new pods from becoming ready and apply again, or run `kubectl rollout undo`.",
        );
    }
    match progress {
        None => all_available(wanted),
        Some(progress) if object.spec()["paused"] == true && (updated < wanted || total > updated) => {
            Verdict::pending(reason::DEPLOYMENT_PAUSED, format!("the rollout is paused, and {progress}"))
                .hint("Run `kubectl rollout resume`.")
        }
        Some(progress) => rolling(object, progress),
    }
}

fn replica_set(object: Object) -> Verdict {
    if let Some(verdict) = never_observed(object) {
        return verdict;
    }
    let (wanted, total, available) =
        (replicas(object), object.count("replicas"), object.count("availableReplicas"));
    if total > wanted {
        rolling(object, format!("scaling down from {total} to {wanted} replicas"))
    } else if available < wanted {
        rolling(object, format!("{available} of {wanted} replicas are available"))
    } else if wanted == 0 && object.controller().is_some() {
        Verdict::ready(reason::READY, "its owner has scaled it to zero")
    } else {
        all_available(wanted)
    }
}

fn stateful_set(object: Object) -> Verdict {
    if let Some(verdict) = never_observed(object) {
        return verdict;
    }
    let wanted = replicas(object);
    let (total, ready, updated) =
        (object.count("replicas"), object.count("readyReplicas"), object.count("updatedReplicas"));
    // Old servers do not count available replicas, and without minReadySeconds the counts are the same.
    let settles = integer(&object.spec()["minReadySeconds"]).is_some_and(|seconds| seconds > 0);
    let available = if settles { object.count("availableReplicas") } else { ready };
    let partition =
        integer(&object.spec()["updateStrategy"]["rollingUpdate"]["partition"]).unwrap_or(0).max(0);
    let to_update = if updates_on_delete(object) { 0 } else { wanted.saturating_sub(partition).max(0) };
    let revision = string(&object.status()["updateRevision"]);
    let between_revisions = string(&object.status()["currentRevision"]) != revision;

    if ready < wanted {
        rolling(object, format!("{ready} of {wanted} replicas are ready"))
    } else if total > wanted {
        rolling(object, format!("scaling down from {total} to {wanted} replicas"))
    } else if updated < to_update {
        let scope = if partition > 0 { format!(" from partition {partition} up") } else { String::new() };
        rolling(object, format!("{updated} of {to_update} replicas{scope} are updated"))
    } else if available < wanted {
        rolling(object, format!("{available} of {wanted} replicas have been ready for minReadySeconds"))
    } else if between_revisions && wanted > 0 && to_update == wanted {
        rolling(object, format!("revision {revision} is not the current one yet"))
    } else if between_revisions && updated < wanted {
        let why =
            if updates_on_delete(object) { "OnDelete".to_owned() } else { format!("partition {partition}") };
        all_available(wanted)
            .warning(format!("only {updated} of {wanted} replicas run the latest template ({why})"))
    } else {
        all_available(wanted)
    }
}

fn daemon_set(object: Object) -> Verdict {
    if let Some(verdict) = never_observed(object) {
        return verdict;
    }
    let wanted = object.count("desiredNumberScheduled");
    let (updated, available) = (object.count("updatedNumberScheduled"), object.count("numberAvailable"));
    let ready = Verdict::ready(reason::READY, format!("{available} of {wanted} nodes have an available pod"));
    if updated < wanted && !updates_on_delete(object) {
        rolling(object, format!("{updated} of {wanted} nodes have an updated pod"))
    } else if available < wanted {
        rolling(object, ready.message)
    } else if wanted == 0 {
        Verdict::pending(
            reason::NO_MATCHING_NODE,
            "it runs no pod: no node matches its selector and tolerations",
        )
        .hint("Label a node or correct the selector. If it need not run anywhere, use `state: present`.")
        .only_by_name()
    } else if updated < wanted {
        ready.warning(format!("only {updated} of {wanted} pods run the latest template (OnDelete)"))
    } else {
        ready
    }
}

fn nodes_of_idle_daemon_set(object: Object) -> Vec<Dependency> {
    let is_idle = object.count("desiredNumberScheduled") == 0 && never_observed(object).is_none();
    Vec::from_iter(is_idle.then(|| Dependency::Nodes(Placement::of(object))))
}

/// The API server fills a new workload's status with zeros, which must not pass for "nothing left to do".
fn never_observed(object: Object) -> Option<Verdict> {
    // An object written by hand may have no generation. Only a DaemonSet takes its goal from the status.
    let has_status = match object.kind() {
        "DaemonSet" => object.count("desiredNumberScheduled") > 0,
        _ => !is_blank(object.status()),
    };
    let seen = object.observed_generation().is_some() || (object.generation().is_none() && has_status);
    (!seen).then(|| unobserved("its controller has not written a status yet"))
}

pub fn replicas(object: Object) -> i64 {
    integer(&object.spec()["replicas"]).unwrap_or(1)
}

fn updates_on_delete(object: Object) -> bool {
    object.spec()["updateStrategy"]["type"] == "OnDelete"
}

fn all_available(wanted: i64) -> Verdict {
    if wanted == 0 {
        idle("scaled to zero")
    } else {
        Verdict::ready(reason::READY, format!("{wanted} of {wanted} replicas are available"))
    }
}

fn rolling(object: Object, progress: String) -> Verdict {
    match object.true_condition("ReplicaFailure") {
        Some(failure) => Verdict::pending(
            failure.reason_or(reason::REPLICA_FAILURE),
            quoting(progress, &failure.message()),
        )
        .hint("Lift what refuses the pods: a quota, an admission policy or a missing ServiceAccount."),
        None => Verdict::pending(reason::ROLLOUT_IN_PROGRESS, progress)
            .hint("Allow more time, or look at its pods with `kubectl describe`."),
    }
}
