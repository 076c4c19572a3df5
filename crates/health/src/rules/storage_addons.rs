//! Rook Ceph, Longhorn and CSI snapshots. Each retries, so only a backup fails for good.

use super::{Row, operated, optional_status};
use crate::indicators::names_success;
use crate::object::{Object, quoting, string};
use crate::rule_builder::{RuleBuilder, pending, unmet};
use crate::verdict::{Verdict, reason};

const ROOK: &[&str] = &["ceph.rook.io"];
const LONGHORN: &[&str] = &["longhorn.io"];

pub const ROWS: &[Row] = &[
    operated(ROOK, &["CephCluster"], |object, _| ceph(object)),
    operated(
        ROOK,
        &["CephBlockPool", "CephFilesystem", "CephObjectStore", "CephObjectStoreUser"],
        |object, _| RuleBuilder::of(object).is("phase", &["Ready", "Connected"]).verdict(),
    ),
    operated(LONGHORN, &["Volume"], |object, _| volume(object)),
    operated(LONGHORN, &["Node"], |object, _| node(object)),
    operated(LONGHORN, &["Backup"], |object, _| {
        RuleBuilder::of(object).fails_in("state", &["Error"]).is("state", &["Completed"]).verdict()
    }),
    operated(LONGHORN, &["Snapshot"], |object, _| {
        // It waits to be merged into its child, and is never ready to use again.
        if object.status()["markRemoved"] == true {
            return Verdict::ready(reason::READY, "it is marked as removed");
        }
        RuleBuilder::of(object).is("readyToUse", &["true"]).verdict()
    }),
    // They are stopped while their volume is detached.
    operated(LONGHORN, &["Engine", "Replica"], |object, _| {
        RuleBuilder::of(object).is("currentState", &["running", "stopped"]).verdict()
    }),
    operated(LONGHORN, &["ShareManager"], |object, _| {
        RuleBuilder::of(object).is("state", &["running", "stopped"]).verdict()
    }),
    // The one that every installation has is unavailable until it is given a URL.
    operated(LONGHORN, &["BackupTarget"], |object, facts| match string(&object.spec()["backupTargetURL"]) {
        "" => Verdict::ready(reason::READY, "it has no URL, so it is not in use"),
        _ => optional_status(object, facts),
    }),
    operated(LONGHORN, &["Setting", "RecurringJob"], |_, _| Verdict::ready(reason::READY, "it exists")),
    operated(&["snapshot.storage.k8s.io"], &["VolumeSnapshot", "VolumeSnapshotContent"], |object, _| {
        let error =
            object.status()["error"]["message"].as_str().filter(|_| object.status()["readyToUse"] != true);
        let error = error.map(|error| pending(None, quoting("it could not be taken", error)));
        RuleBuilder::of(object).unless(error).is("readyToUse", &["true"]).verdict()
    }),
];

fn ceph(object: Object) -> Verdict {
    let checks = object.status()["ceph"]["details"].as_object().into_iter().flatten();
    let checks: Vec<&str> = checks.map(|(_, check)| string(&check["message"])).collect();
    let health = string(&object.status()["ceph"]["health"]);
    let unhealthy = (!["", "HEALTH_OK"].contains(&health))
        .then(|| pending(None, quoting(format!("Ceph reports {health}"), &checks.join(", "))));
    // Up to 1.18.4 the health poll resets the phase to Ready. Progressing stays until a reconciliation
    // succeeds: True while one runs, and False with the error after one has failed.
    let unfinished = object.condition("Progressing").filter(|it| !names_success(it.reason()));
    let unfinished = unfinished.filter(|it| it.is_true() || it.reason() == "ClusterProgressing");
    // `state` is what older releases have in place of `phase`.
    let field = if object.phase().is_empty() { "state" } else { "phase" };
    let verdict = RuleBuilder::of(object)
        .unless(unhealthy)
        .is(field, &["Ready", "Connected", "Created"])
        .unless(unfinished.map(unmet))
        .advising("Run `ceph health detail` in Rook's toolbox, and read the operator's log.");
    if !verdict.is_ready() || !health.is_empty() {
        verdict
    } else if object.spec()["healthCheck"]["daemonHealth"]["status"]["disabled"] == true {
        verdict.unverified("health", "Rook's check of Ceph's health is disabled")
    } else {
        pending(None, "Rook has not reported Ceph's health yet")
    }
}

fn volume(object: Object) -> Verdict {
    // A volume that no pod uses is detached, and its robustness is then unknown.
    let robustness: &[&str] =
        if object.status()["state"] == "detached" { &["healthy", "unknown"] } else { &["healthy"] };
    let builder = RuleBuilder::of(object).requires_if_set("Scheduled").forbids(&["WaitForBackingImage"]);
    let builder = builder.is("state", &["attached", "detached"]).if_set_is("robustness", robustness);
    if object.spec()["Standby"] == true {
        return builder.verdict().warning("it is a standby, which keeps restoring until it is activated");
    }
    // The condition is True only once the volume is attached for its restore.
    let unrestored =
        (object.status()["restoreRequired"] == true).then(|| pending(None, "its backup is not restored yet"));
    builder.forbids(&["Restore"]).unless(unrestored).verdict()
}

fn node(object: Object) -> Verdict {
    let disks = object.status()["diskStatus"].as_object().into_iter().flatten();
    let builder = RuleBuilder::of(object).requires("Ready").warns_without("Schedulable");
    let builder = disks.fold(builder, |builder, (name, disk)| {
        let builder = builder.within(&format!("disk {name}"), disk).requires_if_set("Ready");
        // A full disk is no fault if it is meant to take no more replicas.
        match object.spec()["allowScheduling"] != false
            && object.spec()["disks"][name]["allowScheduling"] != false
        {
            true => builder.requires_if_set("Schedulable"),
            false => builder.warns_without("Schedulable"),
        }
    });
    builder.verdict()
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn ceph_must_be_ready_and_healthy() {
        let healthy = "phase: Ready, ceph: {health: HEALTH_OK}";
        cases(
            "{apiVersion: ceph.rook.io/v1, kind: CephCluster, status: {phase: Ready}}",
            &[("spec: {healthCheck: {daemonHealth: {status: {disabled: true}}}}", "ready")],
        );
        statuses(
            "ceph.rook.io/v1 CephCluster",
            &[
                (healthy, "", "ready"),
                (healthy, "Ready=True Progressing=True/ClusterProgressing", "pending ClusterProgressing"),
                (healthy, "Ready=True Progressing=False/ClusterProgressing", "pending ClusterProgressing"),
                (healthy, "Ready=True Progressing=False/ProgressingCompleted", "ready"),
                (
                    "phase: Ready",
                    "Ready=True",
                    "pending ConditionNotMet: Rook has not reported Ceph's health",
                ),
                ("phase: Progressing, state: Created, ceph: {health: HEALTH_OK}", "", "pending"),
                (
                    "phase: Ready, ceph: {health: HEALTH_WARN, details: {OSD_DOWN: {message: 1 osds down}}}",
                    "Ready=True",
                    "pending ConditionNotMet: Ceph reports HEALTH_WARN: 1 osds down",
                ),
            ],
        );
        statuses(
            "ceph.rook.io/v1 CephBlockPool",
            &[("phase: Ready", "", "ready"), ("phase: Failure", "", "pending")],
        );
    }

    #[test]
    fn a_longhorn_volume_may_be_detached() {
        statuses(
            "longhorn.io/v1beta2 Volume",
            &[
                ("state: attached, robustness: healthy", "Scheduled=True Restore=False", "ready"),
                ("state: detached, robustness: unknown", "Scheduled=True", "ready"),
                ("state: attached, robustness: degraded", "", "pending"),
                ("state: detached, robustness: faulted", "", "pending"),
                (
                    "state: detached",
                    "Scheduled=False/ReplicaSchedulingFailure",
                    "pending ReplicaSchedulingFailure",
                ),
            ],
        );
        cases(
            "{apiVersion: longhorn.io/v1beta2, kind: Volume, status: {state: detached, restoreRequired: true}}",
            &[
                ("{}", "pending ConditionNotMet: its backup is not restored yet"),
                (
                    "{spec: {Standby: true}, status: {state: attached, conditions: [{type: Restore, status: 'True'}]}}",
                    "ready",
                ),
            ],
        );
        statuses(
            "longhorn.io/v1beta2 Node",
            &[
                ("", "Ready=True Multipathd=False HugePagesAvailable=False", "ready"),
                ("diskStatus: {a: {conditions: [{type: Ready, status: 'False'}]}}", "Ready=True", "pending"),
            ],
        );
    }

    #[test]
    fn a_snapshot_must_be_ready_to_use() {
        statuses(
            "snapshot.storage.k8s.io/v1 VolumeSnapshot",
            &[
                ("readyToUse: true", "", "ready"),
                ("boundVolumeSnapshotContentName: a", "", "pending"),
                (
                    "readyToUse: false, error: {message: no class}",
                    "",
                    "pending ConditionNotMet: it could not be taken: no class",
                ),
            ],
        );
    }

    #[test]
    fn a_full_longhorn_disk_holds_unless_it_takes_no_replicas() {
        cases(
            "{apiVersion: longhorn.io/v1beta2, kind: Node, status: {conditions: [{type: Ready, status: 'True'}],
              diskStatus: {a: {conditions: [{type: Schedulable, status: 'False', reason: DiskPressure}]}}}}",
            &[("{}", "pending DiskPressure: disk a"), ("spec: {disks: {a: {allowScheduling: false}}}", "ready")],
        );
    }

    #[test]
    fn a_removed_longhorn_snapshot_is_no_fault() {
        statuses(
            "longhorn.io/v1beta2 Snapshot",
            &[
                ("readyToUse: true", "", "ready"),
                ("readyToUse: false, markRemoved: true", "", "ready"),
                (
                    "readyToUse: false, error: no engine",
                    "",
                    "pending ConditionNotMet: its readyToUse is false: no engine",
                ),
            ],
        );
    }
}
