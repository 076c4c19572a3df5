use super::events::{Event, quote_event};
use super::pods::{Suspect, blame_pod};
use super::source::Digest;
use super::*;
use health::readiness;
use health::testing::{facts, now, object, patched, says};

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, uid: d1, generation: 2, annotations: {deployment.kubernetes.io/revision: '2'}}
spec: {replicas: 1}
status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}
";

fn replica_set(name: &str, revision: u8) -> Subject {
    Subject::of(&object(&format!(
        "{{apiVersion: apps/v1, kind: ReplicaSet, metadata: {{name: {name},
          annotations: {{deployment.kubernetes.io/revision: '{revision}'}},
          ownerReferences: [{{kind: Deployment, name: web, uid: d1, controller: true}}]}}}}"
    )))
}

fn pod(name: &str, owner: &str, waits_for: &str) -> Suspect {
    Suspect::of(&object(&format!(
        "{{apiVersion: v1, kind: Pod,
          metadata: {{name: {name}, uid: p1, ownerReferences: [{{kind: ReplicaSet, name: {owner}, controller: true}}]}},
          spec: {{nodeName: node-1, containers: [{{name: app, image: 'web:2'}}]}},
          status: {{containerStatuses: [{{name: app, image: 'web:2', state: {{waiting: {{reason: {waits_for}}}}}}}]}}}}"
    )), &Judge::default())
    .unwrap()
}

fn explain(patch: &str, pods: &[&Suspect]) -> Verdict {
    let web = patched(WEB, patch);
    let sets = [&replica_set("old", 1), &replica_set("new", 2)];
    blame_pod(readiness(&web, facts()), &Subject::of(&web), &sets, pods).0
}

fn overdue(replica_set: &str) -> String {
    let message = format!("ReplicaSet \"{replica_set}\" has timed out progressing.");
    format!(
        "status: {{conditions: [{{type: Progressing, reason: ProgressDeadlineExceeded, message: '{message}'}}]}}"
    )
}

#[test]
fn the_most_telling_new_pod_is_named() {
    let verdict =
        explain("{}", &[&pod("a", "new", "ImagePullBackOff"), &pod("b", "new", "ContainerCreating")]);
    says(
        &verdict,
        "pending ImagePullBackOff: 1 of 2 replicas still run an old template; \
         pod a: ImagePullBackOff: container app (image web:2) is waiting",
    );
    assert_eq!(verdict.details["image"], "web:2");
}

#[test]
fn old_and_foreign_pods_are_not_blamed() {
    let verdict =
        explain("{}", &[&pod("a", "old", "CrashLoopBackOff"), &pod("b", "other", "CrashLoopBackOff")]);
    says(&verdict, "pending RolloutInProgress");
    assert!(!verdict.message.contains("pod"));
}

#[test]
fn an_owner_that_is_not_marked_as_the_controller_is_followed() {
    let owned = "metadata: {ownerReferences: [{kind: Deployment, name: web}]}";
    assert!(Subject::of(&object(WEB)).owns(&Subject::of(&object(owned))));
}

#[test]
fn a_pod_that_merely_starts_leaves_the_reason_alone() {
    says(&explain("{}", &[&pod("a", "new", "ContainerCreating")]), "pending RolloutInProgress");
}

#[test]
fn a_failure_keeps_its_reason_and_gains_the_cause() {
    let verdict = explain(&overdue("new"), &[&pod("a", "new", "CrashLoopBackOff")]);
    says(&verdict, "failed ProgressDeadlineExceeded");
    assert!(verdict.message.contains("pod a: CrashLoopBackOff"));
}

#[test]
fn the_failure_of_a_replica_set_that_was_rolled_back_does_not_count() {
    says(&explain(&overdue("old"), &[]), "pending RolloutInProgress: it is rolling back from ReplicaSet old");
}

#[test]
fn only_a_recent_event_about_the_present_obstacle_is_quoted() {
    let mount = "
involvedObject: {kind: Pod, name: a, uid: p1}
type: Warning
reason: FailedMount
message: secret \"tls\" not found
lastTimestamp: '2026-03-01T11:58:00Z'
";
    let quoted = |waits_for: &str, patch: &str| {
        let pod = pod("a", "new", waits_for);
        quote_event(pod.verdict, &pod.subject, [&Event::of(&patched(mount, patch))], now())
    };
    let verdict = quoted("ContainerCreating", "{}");
    says(&verdict, "pending FailedMount");
    assert!(verdict.message.ends_with("; event FailedMount: secret \"tls\" not found"));

    assert!(!quoted("CrashLoopBackOff", "{}").message.contains("event"));
    for patch in
        ["lastTimestamp: '2026-03-01T11:00:00Z'", "involvedObject: {uid: p0}", "reason: FailedScheduling"]
    {
        says(&quoted("ContainerCreating", patch), "pending ContainerCreating");
    }
}

#[test]
fn a_crash_loop_that_the_kubelet_causes_says_so() {
    let hint = |reason: &str, message: &str| {
        let event = format!(
            "{{involvedObject: {{kind: Pod, name: a}}, type: Warning, reason: {reason}, message: {message}}}"
        );
        let pod = pod("a", "new", "CrashLoopBackOff");
        quote_event(pod.verdict, &pod.subject, [&Event::of(&object(&event))], now()).hint
    };
    assert!(hint("Unhealthy", "Liveness probe failed").starts_with("The kubelet stops"));
    assert!(hint("FailedPostStartHook", "PostStartHook failed").starts_with("The kubelet stops"));
    assert!(hint("Unhealthy", "Readiness probe failed").starts_with("Fix what makes the container exit"));
}

#[test]
fn an_event_that_repeats_the_state_is_not_quoted() {
    let event =
        "{involvedObject: {kind: Pod, name: a}, type: Warning, reason: Failed, message: 'Error: no key k'}";
    let pod = pod("a", "new", "CreateContainerConfigError, message: no key k");
    let verdict = quote_event(pod.verdict, &pod.subject, [&Event::of(&object(event))], now());
    assert_eq!(verdict.message, "container app (image web:2) is waiting: no key k");
}

#[test]
fn selectors_are_written_as_queries() {
    let written = health::object::selector::written(&object(
        "{matchLabels: {app: web}, matchExpressions:
          [{key: tier, operator: In, values: [a, b]}, {key: canary, operator: DoesNotExist}]}",
    ));
    assert_eq!(written, "app=web,tier in (a,b),!canary");
}

#[test]
fn a_rollback_is_seen_before_the_replica_sets_show_it() {
    let ahead = "metadata: {annotations: {deployment.kubernetes.io/revision: '3'}}";
    let verdict = explain(&format!("{}\n{ahead}", overdue("new")), &[]);
    says(&verdict, "pending RolloutInProgress: it is rolling back from ReplicaSet new");
}

#[test]
fn without_replica_sets_pods_are_known_by_the_name_of_their_owner() {
    let web = object(WEB);
    let reason = |owner| {
        let verdict = readiness(&web, facts());
        blame_pod(verdict, &Subject::of(&web), &[], &[&pod("a", owner, "ErrImagePull")]).0.reason.to_string()
    };
    assert_eq!(reason("web-7d9"), "ErrImagePull");
    assert_eq!(reason("web-admin-7d9"), "RolloutInProgress");
}

#[test]
fn a_pod_that_can_never_start_fails_only_the_spec_that_it_is_of() {
    let invalid = |owner| pod("a", owner, "InvalidImageName");
    says(&explain("{}", &[&invalid("new")]), "failed InvalidImageName");
    says(&explain("{}", &[&invalid("old")]), "pending RolloutInProgress");
    says(&explain("spec: {paused: true}", &[&invalid("new")]), "pending DeploymentPaused");
    let corrected = "metadata: {annotations: {deployment.kubernetes.io/revision: '3'}}";
    says(&explain(corrected, &[&invalid("new")]), "pending RolloutInProgress");
}
