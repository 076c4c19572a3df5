use crate::testing::{cases, judge, says};

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, generation: 2}
spec: {replicas: 2, progressDeadlineSeconds: 600}
status:
  observedGeneration: 2
  replicas: 2
  updatedReplicas: 2
  readyReplicas: 2
  availableReplicas: 2
  conditions:
  - {type: Available, status: 'True', reason: MinimumReplicasAvailable}
  - {type: Progressing, status: 'True', reason: NewReplicaSetAvailable}
";

const OVERDUE: &str = "
status:
  replicas: 3
  updatedReplicas: 1
  conditions:
  - {type: Available, status: 'True', reason: MinimumReplicasAvailable}
  - type: Progressing
    status: 'False'
    reason: ProgressDeadlineExceeded
    message: ReplicaSet \"web-7d9\" has timed out progressing.
";

#[test]
fn a_deployment_is_ready_when_only_new_pods_are_left_and_all_are_available() {
    cases(
        DEPLOYMENT,
        &[
            ("{}", "ready Ready: 2 of 2 replicas are available"),
            (
                "status: {replicas: 3, updatedReplicas: 1}",
                "pending RolloutInProgress: 1 of 2 replicas are updated",
            ),
            ("status: {replicas: 3}", "pending RolloutInProgress: 1 of 3 replicas still run an old template"),
            (
                "status: {replicas: 3, updatedReplicas: 3}",
                "pending RolloutInProgress: scaling down from 3 to 2",
            ),
            (
                "status: {availableReplicas: 1}",
                "pending RolloutInProgress: 1 of 2 updated replicas are available",
            ),
            ("status: {terminatingReplicas: 2}", "ready"),
        ],
    );
}

#[test]
fn a_status_that_is_old_or_missing_proves_nothing() {
    cases(
        DEPLOYMENT,
        &[
            (
                "metadata: {generation: 3}",
                "pending StaleStatus: the status describes generation 2, but the spec is at 3",
            ),
            ("status: null", "pending StaleStatus"),
            ("{spec: {replicas: 0}, status: null}", "pending StaleStatus"),
            ("{metadata: {generation: null}, status: null}", "pending StaleStatus"),
            ("metadata: {deletionTimestamp: '2026-03-01T11:00:00Z'}", "pending Terminating"),
        ],
    );
}

#[test]
fn an_object_without_generations_goes_by_its_status() {
    cases(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}",
        &[
            ("{kind: ReplicaSet, spec: {replicas: 0}, status: {replicas: 0}}", "ready"),
            (
                "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}",
                "failed ProgressDeadlineExceeded",
            ),
            ("{kind: StatefulSet, status: {replicas: 0}}", "pending RolloutInProgress"),
            ("{kind: DaemonSet, status: {desiredNumberScheduled: 0}}", "pending StaleStatus"),
        ],
    );
}

#[test]
fn an_exceeded_deadline_fails_only_the_generation_that_exceeded_it() {
    cases(
        DEPLOYMENT,
        &[
            (
                OVERDUE,
                "failed ProgressDeadlineExceeded: 1 of 2 replicas are updated: ReplicaSet \"web-7d9\" has timed",
            ),
            (&format!("{OVERDUE}metadata: {{generation: 3}}"), "pending StaleStatus"),
        ],
    );
}

#[test]
fn a_pause_matters_only_while_there_is_something_to_roll_out() {
    cases(
        DEPLOYMENT,
        &[
            ("spec: {paused: true}", "ready"),
            ("{spec: {paused: true}, status: {updatedReplicas: null}}", "pending DeploymentPaused"),
            ("{spec: {paused: true}, status: {availableReplicas: 1}}", "pending RolloutInProgress"),
        ],
    );
}

#[test]
fn pods_that_cannot_be_created_are_explained() {
    let refused = "status: {replicas: 0, updatedReplicas: 0, conditions:
        [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: exceeded quota}]}";
    cases(DEPLOYMENT, &[(refused, "pending FailedCreate: 0 of 2 replicas are updated: exceeded quota")]);
}

#[test]
fn scaled_to_zero_is_ready_with_a_warning_once_the_pods_are_gone() {
    cases(DEPLOYMENT, &[("spec: {replicas: 0}", "pending RolloutInProgress: scaling down from 2 to 0")]);
    let verdict = judge(DEPLOYMENT, "{spec: {replicas: 0}, status: {replicas: null, updatedReplicas: null}}");
    assert!(verdict.is_ready());
    assert_eq!(verdict.warnings(), ["it is scaled to zero, so it runs no pod"]);
}

const STATEFUL_SET: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, generation: 4}
spec: {replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}}
status:
  observedGeneration: 4
  replicas: 3
  readyReplicas: 3
  availableReplicas: 3
  updatedReplicas: 3
  currentRevision: db-1
  updateRevision: db-1
";

#[test]
fn a_stateful_set_needs_every_replica_ready_and_updated() {
    cases(
        STATEFUL_SET,
        &[
            ("{}", "ready"),
            ("status: {readyReplicas: 2}", "pending RolloutInProgress: 2 of 3 replicas are ready"),
            (
                "status: {updatedReplicas: 1, updateRevision: db-2}",
                "pending RolloutInProgress: 1 of 3 replicas are updated",
            ),
            (
                "status: {updateRevision: db-2}",
                "pending RolloutInProgress: revision db-2 is not the current one",
            ),
            ("spec: {replicas: 2}", "pending RolloutInProgress: scaling down"),
            (
                "{spec: {minReadySeconds: 30}, status: {availableReplicas: 2}}",
                "pending RolloutInProgress: 2 of 3",
            ),
            ("status: {availableReplicas: null}", "ready"),
            ("status: {observedGeneration: null}", "pending StaleStatus"),
        ],
    );
}

#[test]
fn a_partition_limits_what_must_be_updated_but_not_what_must_be_ready() {
    let with = |partition: u8, status: &str| {
        format!(
            "{{spec: {{updateStrategy: {{rollingUpdate: {{partition: {partition}}}}}}}, status: {{updateRevision: db-2, {status}}}}}"
        )
    };
    cases(
        STATEFUL_SET,
        &[
            (&with(2, "updatedReplicas: 1"), "ready"),
            (
                &with(2, "updatedReplicas: 0"),
                "pending RolloutInProgress: 0 of 1 replicas from partition 2 up",
            ),
            (
                &with(2, "updatedReplicas: 1, readyReplicas: 2"),
                "pending RolloutInProgress: 2 of 3 replicas are ready",
            ),
            (&with(9, "updatedReplicas: 0"), "ready"),
        ],
    );
}

#[test]
fn on_delete_waits_for_readiness_and_only_warns_of_old_pods() {
    let on_delete = "spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}\n";
    let verdict =
        judge(STATEFUL_SET, &format!("{on_delete}status: {{updatedReplicas: 0, updateRevision: db-2}}"));
    assert!(verdict.is_ready());
    assert_eq!(verdict.warnings(), ["only 0 of 3 replicas run the latest template (OnDelete)"]);
    cases(
        STATEFUL_SET,
        &[
            (&format!("{on_delete}status: {{readyReplicas: 1}}"), "pending RolloutInProgress"),
            (&format!("{on_delete}status: {{updateRevision: db-2}}"), "ready"),
        ],
    );
}

const DAEMON_SET: &str = "
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: speaker, generation: 1}
spec: {updateStrategy: {type: RollingUpdate}}
status: {observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}
";

#[test]
fn a_daemon_set_needs_an_updated_available_pod_on_every_node() {
    cases(
        DAEMON_SET,
        &[
            ("{}", "ready Ready: 3 of 3 nodes"),
            (
                "status: {updatedNumberScheduled: 2}",
                "pending RolloutInProgress: 2 of 3 nodes have an updated pod",
            ),
            ("status: {numberAvailable: 2}", "pending RolloutInProgress: 2 of 3 nodes have an available pod"),
            ("{spec: {updateStrategy: {type: OnDelete}}, status: {updatedNumberScheduled: 0}}", "ready"),
            ("status: {observedGeneration: null, desiredNumberScheduled: 0}", "pending StaleStatus"),
        ],
    );
}

#[test]
fn a_daemon_set_for_no_node_says_so() {
    let verdict = judge(
        DAEMON_SET,
        "status: {desiredNumberScheduled: 0, updatedNumberScheduled: 0, numberAvailable: 0}",
    );
    says(&verdict, "pending NoMatchingNode");
    assert!(verdict.among_others().warnings()[0].contains("no node matches"));
}

#[test]
fn a_replica_set_needs_its_replicas_available() {
    let replica_set = "
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web-7d9, generation: 1, ownerReferences: [{kind: Deployment, name: web, controller: true}]}
spec: {replicas: 2}
status: {observedGeneration: 1, replicas: 2, readyReplicas: 2, availableReplicas: 2}
";
    cases(
        replica_set,
        &[
            ("{}", "ready"),
            ("status: {availableReplicas: 1}", "pending RolloutInProgress: 1 of 2"),
            ("status: null", "pending StaleStatus"),
            ("{spec: {replicas: 0}, status: {replicas: 0}}", "ready Ready: its owner has scaled it to zero"),
        ],
    );
}
