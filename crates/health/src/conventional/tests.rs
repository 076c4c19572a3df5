use crate::readiness;
use crate::testing::{cases, facts, judge, live, object, patched, says, statuses};

const KIND: &str = "example.com/v1 Widget";
const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, generation: 2}}";

#[test]
fn the_standard_conditions_decide() {
    statuses(
        KIND,
        &[
            ("", "Ready=True", "ready Ready: Ready is True"),
            ("", "Available=True Stalled=False", "ready"),
            ("", "Ready=Unknown", "pending ConditionNotMet: Ready is Unknown"),
            (
                "conditions: [{type: Ready, status: 'False', reason: no disk}]",
                "",
                "pending ConditionNotMet: Ready is False (no disk)",
            ),
            ("", "Ready=True Available=False", "pending"),
            ("", "Ready=True Reconciling=True", "pending"),
            ("", "Stalled=True/InvalidChart", "failed InvalidChart: Stalled is True"),
        ],
    );
}

#[test]
fn a_condition_of_either_polarity_speaks_against_it() {
    statuses(
        KIND,
        &[
            ("", "Ready=True Degraded=True/DiskFull", "pending DiskFull: Degraded is True"),
            ("", "Ready=True Synced=False/ReconcileError", "pending ReconcileError"),
            ("", "Ready=False Failed=True/NoQuota", "pending NoQuota: Ready is False; Failed is True"),
            ("", "Available=True Progressing=True/Upgrading", "pending Upgrading"),
            ("", "Available=True Progressing=False/ProgressDeadlineExceeded", "pending"),
            ("", "Healthy=False", "pending"),
            ("", "NoErrors=False", "pending"),
            ("conditions: [{name: Ready, status: 'False'}]", "", "pending"),
            ("", "Complete=True/JobFailed", "pending JobFailed"),
            ("phase: Deployed", "ChildrenHealthy=Unknown", "pending"),
            ("", "Accepted=Unknown", "pending"),
            ("", "NotReady=True", "pending"),
            ("", "Ready=True Link=Error", "pending ConditionNotMet: Link is Error"),
            ("", "Synced=True Agent=False/AgentNotRunning", "pending AgentNotRunning"),
            ("", "Published=False/PublishError", "pending PublishError"),
            ("phase: Running", "Complete=False", "pending"),
            ("conditions: [{type: SyncError, message: no repo}]", "", "pending"),
            ("conditions: {synced: {status: 'False'}}", "", "pending"),
        ],
    );
}

#[test]
fn what_is_idle_optional_or_over_does_not() {
    statuses(
        KIND,
        &[
            ("", "Ready=True Active=False/NoTraffic Upgradeable=False/CheckFailed", "ready"),
            ("", "Ready=True BackupReady=False/Disabled UpdateAvailable=False", "ready"),
            ("", "Available=True Progressing=True/NewReplicaSetAvailable", "ready"),
            ("", "Ready=True Warning=True ErrorHandlerReady=True NoErrors=True", "ready"),
            ("", "Available=True Degraded=False DNSReady=False/NoZones", "ready"),
            ("", "Running=True/Successful Failure=False", "ready"),
            ("", "Link=Established Leader=False/NotLeader", "ready"),
            ("", "Ready=True Agent=False/AgentNotRunning", "ready"),
            ("phase: Ready, lastBackup: {phase: Failed}, history: [{state: Failed}]", "", "ready"),
            ("phase: Succeeded, steps: [{phase: Failed}], replicas: 2, readyReplicas: 0", "", "ready"),
            ("phase: Ready, desiredState: Stopped, ignoreErrors: true, error: ''", "", "ready"),
            ("availableAddresses: 0, totalAddresses: 8, available: 1, total: 9", "", "ready"),
        ],
    );
}

#[test]
fn only_the_end_of_a_history_counts() {
    let at = |name: &str, hour: u8| {
        format!("{{type: {name}, status: 'True', lastTransitionTime: '2026-03-01T0{hour}:00:00Z'}}")
    };
    let history = |entries: &[String]| format!("conditions: [{}]", entries.join(", "));
    statuses(
        KIND,
        &[
            ("", "Synced=False Synced=True", "ready"),
            ("", "Synced=True Synced=False", "pending"),
            (&history(&[at("Creating", 1), at("Ready", 2)]), "", "ready"),
            (&history(&[at("Ready", 1), at("Error", 2)]), "", "pending"),
            (&history(&[at("Failed", 1), at("Ready", 2)]), "", "pending"),
            (&history(&[at("Ready", 1), at("Error", 2), at("Ready", 3)]), "", "ready"),
            (&history(&[at("Degraded", 1), at("Ready", 2)]), "", "pending"),
        ],
    );
}

#[test]
fn words_flags_and_errors_are_quoted() {
    let pending = |text: &str| format!("pending ConditionNotMet: {text}");
    statuses(
        KIND,
        &[
            ("phase: Provisioning", "", &pending("its phase is Provisioning")),
            (
                "state: UPDATE_FAILED, message: no disk",
                "Ready=True",
                &pending("its state is UPDATE_FAILED: no disk"),
            ),
            ("health: {status: Degraded}", "", &pending("its health.status is Degraded")),
            ("parts: [{name: db, phase: Failed}]", "Ready=True", &pending("its parts[db].phase is Failed")),
            (
                "parents: [{parentRef: {name: a}, conditions: [{type: Accepted, status: 'False'}]}]",
                "",
                &pending("in parents[a], Accepted is False"),
            ),
            ("ready: false", "", &pending("its ready is false")),
            ("phase: Running, db: {ready: false}", "", &pending("its db.ready is false")),
            ("phase: Running, db: {ready: false, enabled: false}", "", "ready"),
            ("componentStatus: {db: Failed}", "", &pending("its componentStatus.db is Failed")),
            ("failed: true", "", &pending("its failed is true")),
            ("errorMessage: no quota", "", &pending("its errorMessage is no quota")),
            ("members: {unready: [a, b]}", "", &pending("its members.unready is a, b")),
            ("phase: Paused", "", &pending("its phase is Paused")),
            ("health: green", "", "ready Ready: its health is green"),
            ("ready: true", "", "ready Ready: its ready is true"),
        ],
    );
    statuses(
        "example.com/v1 Backup",
        &[("phase: Running", "", "pending"), ("phase: Completed", "", "ready")],
    );
}

#[test]
fn counts_must_reach_what_is_wanted() {
    cases(
        "{apiVersion: example.com/v1, kind: Widget, spec: {replicas: 3}}",
        &[
            ("status: {replicas: 3, readyReplicas: 3, updatedReplicas: 3}", "ready"),
            (
                "status: {replicas: 1, readyReplicas: 1}",
                "pending ConditionNotMet: its readyReplicas is 1 of 3",
            ),
            ("status: {phase: Running, readyReplicas: 3, updatedReplicas: 2}", "pending"),
            ("status: {replicas: 3, updatedReplicas: 3}", "pending"),
            ("status: {desiredReplicas: 2, readyReplicas: 2}", "ready"),
            ("status: {desiredNumberScheduled: 4, numberReady: 3}", "pending"),
            ("status: {racks: {a: {members: 3, readyMembers: 1}}}", "pending"),
            ("status: {ready: 1/3}", "pending"),
            ("status: {state: ready, desiredProxyReplicas: 4, readyProxyReplicas: 2}", "pending"),
            ("status: {desiredProxyReplicas: 2, readyProxyReplicas: 2, maxProxyReplicas: 5}", "ready"),
            ("status: {desiredProxyReplicas: 5, readyProxyReplicas: 5, readyReplicas: 3}", "ready"),
            ("status: {desiredGroups: 9, reconciledGroups: 6}", "pending"),
            ("status: {desiredPort: 80}", "ready"),
            ("status: {desiredNodesCovered: 3, currentNodesCovered: 3}", "ready"),
            ("status: {onlineInstances: 2}", "pending"),
            ("status: {phase: Running, unavailableReplicas: 1}", "pending"),
            ("status: {expectedMachines: 3, currentHealthy: 2}", "pending"),
            ("status: {readyReplicas: 3, currentRevision: a, updateRevision: b}", "pending"),
            (
                "{spec: {updateStrategy: {partition: 1}}, status: {readyReplicas: 3, updatedReplicas: 2}}",
                "ready",
            ),
            ("{spec: {replicas: 0}, status: {readyReplicas: 0}}", "ready"),
        ],
    );
}

#[test]
fn the_trouble_of_a_status_that_lags_is_quoted() {
    let lagging =
        "pending StaleStatus: the status describes generation 1, but the spec is at 2; by that status,";
    let unreconciled =
        "status: {observedGeneration: 1, conditions: [{type: ReconcileSuccess, status: 'False'}]}";
    says(&judge(WIDGET, unreconciled), &format!("{lagging} ReconcileSuccess is False"));
    let failing = "status: {observedGeneration: 1, phase: Failure}";
    says(&judge(WIDGET, failing), &format!("{lagging} its phase is Failure"));
}

#[test]
fn an_older_generation_neither_passes_nor_fails_but_a_current_condition_counts() {
    statuses(
        KIND,
        &[
            ("", "Ready=True@1", "pending StaleStatus"),
            ("", "Synced=True@1", "pending StaleStatus"),
            ("", "Stalled=True@1", "pending StaleStatus"),
            ("observedGeneration: '1'", "Ready=True", "pending StaleStatus"),
            ("observedGeneration: -1", "", "pending StaleStatus"),
            ("observedGeneration: 1", "Ready=True Paused=False@2", "pending StaleStatus"),
            ("observedGeneration: 1", "Ready=True@2", "ready"),
            ("observedGeneration: 1", "Ready=False/NoSource@2", "pending NoSource"),
            ("", "Ready=True@2 Degraded=True@1", "ready"),
        ],
    );
}

#[test]
fn a_blank_status_is_pending_only_where_one_is_expected() {
    for blank in ["{}", "status: {}", "status: {conditions: []}"] {
        let widget = patched(WIDGET, blank);
        let expected = live(&widget);
        says(&expected, "pending StaleStatus");
        assert!(expected.lacks_indicator);
        says(&readiness(&widget, facts()), "ready");
    }
    assert!(!live(&patched(WIDGET, "status: {phase: Pending}")).lacks_indicator);
    assert!(!live(&object("{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret}")).lacks_indicator);
}

#[test]
fn a_pass_without_evidence_is_unverified() {
    let unverified = |status| Vec::from_iter(live(&patched(WIDGET, status)).unverified_links());
    assert_eq!(unverified("status: {assigned: 0}"), ["status"]);
    assert_eq!(unverified("status: {conditions: [{type: Initialized, status: 'True'}]}"), ["status"]);
    assert!(unverified("status: {conditions: [{type: Synced, status: 'True'}]}").is_empty());
    // A kind with no status at all is configuration, like a ConfigMap.
    assert_eq!(judge(WIDGET, "{}").caveats, []);
}

#[test]
fn a_suspension_is_told() {
    let ready = judge(WIDGET, "{spec: {suspend: true}, status: {ready: true}}");
    assert!(ready.is_ready() && ready.warnings()[0].contains("spec.suspend"));
    let behind = judge(WIDGET, "{spec: {paused: true}, status: {observedGeneration: 1}}");
    says(&behind, "pending Suspended");
    assert!(behind.lacks_indicator && behind.hint.contains("spec.paused"));
}

#[test]
fn built_in_kinds_without_a_rule_do_not_hang() {
    cases(
        "metadata: {name: x, generation: 1}",
        &[
            ("{apiVersion: v1, kind: ConfigMap}", "ready"),
            ("{apiVersion: batch/v1, kind: CronJob, spec: {suspend: true}, status: {}}", "ready"),
        ],
    );
}

#[test]
fn a_phase_that_names_work_or_undoes_it_holds() {
    let held = "Bootstrap Initialization CreateIndex Retry ReadyToStart UpgradeRunning NeedsApproval ROLLED_BACK \
        DISKNOTFOUND Inconsistent Closed";
    let healthy = "UpgradeAvailable DeploymentRunning InstallSucceeded ReadyToConnect Managing Open Accepted Started sync";
    for (phases, expected) in [(held, "pending"), (healthy, "ready")] {
        for phase in phases.split(' ') {
            statuses(KIND, &[(&format!("phase: {phase}"), "", expected)]);
        }
    }
    statuses(
        KIND,
        &[
            ("lifecycleState: TERMINATED", "", "pending"),
            ("db: {operatorProgress: Updating}", "", "pending"),
            ("progress: 100%", "", "ready"),
            ("phase: Ready, breaker: {state: Closed}", "", "ready"),
        ],
    );
}

#[test]
fn a_denial_excuses_only_what_it_denies() {
    statuses(
        KIND,
        &[
            ("", "Valid=False/NotEnoughRoomToScaleDown", "pending NotEnoughRoomToScaleDown"),
            ("", "Synced=False/NotFoundError", "pending NotFoundError"),
            ("", "Satisfied=False/NoManagedHosts", "pending"),
            ("", "Applied=True RolledOut=False/Progressing", "pending"),
            ("", "Valid=True BackupReady=False/NotConfigured TLSReady=False/NoIssuerSpecified", "ready"),
            ("", "Valid=True Updated=False/NoAvailableUpdates", "ready"),
            ("", "Valid=True ChangeDetected=False RestartNeeded=False Fenced=False/AsExpected", "ready"),
        ],
    );
}

#[test]
fn work_is_under_way_until_it_ends() {
    let steps = |progressing: u8| {
        format!(
            "conditions: [{{type: Progressing, status: 'True', lastTransitionTime: '2026-03-01T0{progressing}:00:00Z'}},
              {{type: Successful, status: 'True', lastTransitionTime: '2026-03-01T02:00:00Z'}}]"
        )
    };
    statuses(
        "example.com/v1 Upload",
        &[
            ("phase: Accepted", "", "pending"),
            ("uploadStatus: RUNNING", "", "pending"),
            ("phase: Completed, agentStatus: Running", "", "ready"),
            ("active: 2, succeeded: 1", "", "pending ConditionNotMet: its active is 2"),
            ("active: 0, succeeded: 3", "", "ready"),
            ("phase: Ready", "", "ready"),
            (&format!("phase: Successful, {}", steps(1)), "", "ready"),
            (&format!("phase: Successful, {}", steps(3)), "", "pending"),
            (&steps(1), "", "pending"),
        ],
    );
    statuses("example.com/v1 Queue", &[("phase: Accepted, active: 2", "", "ready")]);
}

#[test]
fn work_that_shows_no_end_holds() {
    let started = "startTime: '2026-03-01T01:00:00Z'";
    statuses(
        "example.com/v1 RestoreRequest",
        &[
            ("phase: Running", "", "pending"),
            ("phase: Succeed", "", "ready Ready: its phase is Succeed"),
            (started, "Created=True", "pending ConditionNotMet: it has begun, but reports no end"),
            (&format!("{started}, finishTime: null"), "", "pending"),
            (&format!("{started}, finishTime: '2026-03-01T02:00:00Z'"), "", "ready"),
            (started, "Succeeded=True", "ready"),
            ("", "Initialized=True", "pending"),
            ("", "Initialized=True Finished=True", "ready"),
            ("pending: 1", "", "pending"),
            ("pending: 0", "", "ready"),
            ("", "Validated=True Progressing=False/NotStarted", "pending NotStarted"),
            ("", "Validated=True Progressing=False/Completed", "ready"),
            ("", "Succeeded=True Progressing=False/NotProgressing", "ready"),
        ],
    );
    statuses("example.com/v1 OpsRequest", &[("phase: Running", "", "pending")]);
    statuses("example.com/v1 GitOps", &[("phase: Running", "", "ready")]);
    statuses(
        "example.com/v1 AccessRequest",
        &[
            (&format!("phase: Accepted, pending: 1, {started}"), "", "ready"),
            (started, "Progressing=False/NotProgressing", "ready"),
        ],
    );
}

#[test]
fn a_weak_indicator_holds_until_the_whole_is_healthy() {
    for (fields, conditions) in [
        ("readyReplicas: 0", ""),
        ("canary: {stepState: StepPaused}", ""),
        ("", "Progressing=False/Paused"),
        ("", "Progressing=False/SourceNotFound"),
    ] {
        let well = format!("Ready=True {conditions}");
        statuses(KIND, &[(fields, conditions, "pending"), (fields, well.trim(), "ready")]);
    }
    statuses(
        KIND,
        &[
            ("readyReplicas: 1", "", "ready"),
            ("replicas: 0, readyReplicas: 0", "", "ready"),
            ("standby: {readyReplicas: 0, state: Stopped}", "", "ready"),
            ("", "Copying=False/WaitingForSchedule Idle=False/InProgress", "ready"),
            ("", "StorageIssue=False/NoIssues", "ready"),
            ("", "StorageIssue=True", "pending"),
            ("", "RotationFinished=False/Completed Progressing=False/NoRollout", "ready"),
            ("phase: Abnormal", "", "pending"),
        ],
    );
}

#[test]
fn a_later_success_replaces_the_error_of_the_same_step() {
    for (success, hour, expected) in [
        ("ReconcileSuccess", 3, "ready"),
        ("ReconcileSuccess", 2, "pending"),
        ("ReconcileSuccess", 1, "pending"),
        ("BackupSuccess", 3, "pending"),
    ] {
        let conditions = format!(
            "conditions: [{{type: ReconcileError, status: 'True', lastTransitionTime: '2026-03-01T02:00:00Z'}},
              {{type: {success}, status: 'True', lastTransitionTime: '2026-03-01T0{hour}:00:00Z'}}]"
        );
        statuses(KIND, &[(&conditions, "", expected)]);
    }
}

#[test]
fn not_every_word_in_ing_is_unfinished_work() {
    statuses(
        KIND,
        &[
            ("phase: Protecting", "Ready=True", "ready"),
            ("state: Mirroring", "Available=True", "ready"),
            ("phase: Protecting", "", "pending ConditionNotMet: its phase is Protecting"),
            ("phase: Upgrading", "Ready=True", "pending ConditionNotMet: its phase is Upgrading"),
            ("phase: Reconfiguring", "Ready=True", "pending"),
        ],
    );
}

#[test]
fn what_runs_pods_is_not_ready_once_created() {
    cases(
        "{apiVersion: example.com/v1, kind: Widget, status: {phase: Created}}",
        &[
            ("spec: {worker: {replicas: 2}}", "pending ConditionNotMet: its phase is Created"),
            ("{spec: {replicas: 2}, status: {ready: true}}", "ready"),
            ("spec: {user: ann}", "ready"),
        ],
    );
}
