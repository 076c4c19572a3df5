//! Pods, and what to do about each way in which one can be stuck.

pub mod container;

use super::{Area, Row, Stage, row};
use crate::freshness::stale;
use crate::object::{Object, quoting, string};
use crate::replacement::succeeded;
use crate::verdict::{Reason, Status, Verdict, reason};

pub const ROWS: &[Row] =
    &[row(&[""], &["Pod"], |object, _| pod(object)).stage(Stage::Workloads).area(Area::Workloads)];

fn pod(object: Object) -> Verdict {
    match object.phase() {
        "Succeeded" => return succeeded(object, reason::READY),
        "Failed" => return failed(object),
        _ => {}
    }
    if let Some(ready) =
        object.true_condition("Ready").filter(|_| !matches!(object.phase(), "Pending" | "Unknown"))
    {
        return stale(object, "condition Ready", ready.observed_generation())
            .or_else(|| unfinished_resize(object))
            .unwrap_or_else(|| Verdict::ready(reason::READY, "it is running and ready"));
    }
    if let Some(unscheduled) = object.condition("PodScheduled").filter(|c| !c.is_true()) {
        return explained(
            unscheduled.reason_or(reason::UNSCHEDULABLE),
            quoting("it has no node", &unscheduled.message()),
        );
    }
    if let Some(mut verdict) = container::trouble(object) {
        // A controller may be about to replace it with a pod of a corrected template.
        if is_unfixable(object) && object.controller().is_none() {
            verdict.status = Status::Failed;
        }
        return verdict;
    }
    match object.condition("Ready") {
        Some(ready) if !ready.is_true() => {
            explained(ready.reason_or(reason::CONDITION_NOT_MET), ready.describe())
        }
        _ => match string(&object.spec()["nodeName"]) {
            "" => {
                let scheduler = object.spec()["schedulerName"].as_str().unwrap_or("default-scheduler");
                Verdict::pending(reason::CONDITION_NOT_MET, "it has not been scheduled yet")
                    .hint(format!("If this lasts, check that its scheduler, {scheduler}, is running."))
            }
            node => explained(reason::CONDITION_NOT_MET, format!("node {node} has not reported it ready")),
        },
    }
}

/// Whether a container can never start as the pod's spec has it.
pub fn is_unfixable(pod: Object) -> bool {
    container::containers(pod).any(container::Container::is_unfixable)
}

/// Before Kubernetes 1.33, `status.resize` stands for both conditions.
fn unfinished_resize(pod: Object) -> Option<Verdict> {
    let condition =
        pod.true_condition("PodResizePending").or_else(|| pod.true_condition("PodResizeInProgress"));
    let state = condition.map_or(string(&pod.status()["resize"]), |condition| condition.reason());
    let (reason, claim, hint) = match state {
        "" if condition.is_none() => return None,
        "Infeasible" => (
            reason::RESIZE_INFEASIBLE,
            "its resize is infeasible",
            "Ask for resources that its node can give.",
        ),
        "Deferred" => {
            (reason::RESIZE_PENDING, "its resize is deferred", "Make room on its node, or ask for less.")
        }
        _ => (reason::RESIZE_PENDING, "its resize has not finished", "Allow more time."),
    };
    let message = quoting(claim, &condition.map(|condition| condition.message()).unwrap_or_default());
    Some(
        Verdict::pending(reason, message)
            .hint(format!("{hint} To accept its present size, use `condition: Ready`.")),
    )
}

fn failed(object: Object) -> Verdict {
    let status = object.status();
    let mut verdict = match (Reason::quoted(string(&status["reason"])), container::trouble(object)) {
        (None, Some(trouble)) => trouble,
        (reason, _) => explained(
            reason.unwrap_or(reason::POD_FAILED),
            quoting("it has failed", string(&status["message"])),
        ),
    };
    // These controllers make a new pod of the same name.
    if !object.controller().is_some_and(|owner| owner["kind"] == "StatefulSet") {
        verdict.status = Status::Failed;
    }
    verdict
}

fn explained(reason: Reason, message: String) -> Verdict {
    let hint = remedy(reason.as_str())
        .unwrap_or("Allow more time, or look at the pod's events with `kubectl describe`.");
    Verdict::pending(reason, message).hint(hint)
}

/// By the reason of a pod, a container or an event.
pub fn remedy(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" => {
            "Check the image's name and tag, the pull secret, and that the node reaches the registry."
        }
        "InvalidImageName" => "Correct the image's name. Look for capitals, spaces, or an empty tag.",
        "CrashLoopBackOff" | "Error" => "Fix what makes the container exit.",
        "OOMKilled" => "Raise the container's memory limit.",
        "CreateContainerConfigError" => {
            "Create the Secret or ConfigMap that the container refers to, or fix its spec."
        }
        "StartError" | "ContainerCannotRun" | "RunContainerError" | "CreateContainerError" => {
            "Check the container's command and mounts."
        }
        "Unschedulable" | "FailedScheduling" => {
            "Add a node that fits, or relax the pod's requests, selectors and tolerations."
        }
        "SchedulingGated" => "Check the controller that should remove the pod's scheduling gates.",
        "ContainersNotReady" => "Allow more time, or check the container's readiness probe and logs.",
        "Evicted" => "Relieve the pressure on the node, and delete the evicted pod.",
        "DeadlineExceeded" => "Find what kept it from finishing, or raise activeDeadlineSeconds.",
        "FailedMount" => {
            "Create the Secret, ConfigMap, claim or path that the volume refers to, or fix the volume."
        }
        "FailedAttachVolume" | "FailedMapVolume" => {
            "Check the storage driver, and that no other node holds the volume."
        }
        "FailedCreatePodSandBox" | "NetworkNotReady" => {
            "Check the network plugin and the container runtime on the pod's node."
        }
        "FailedCreate" => {
            "Lift what refuses the pods: a quota, an admission policy or a missing ServiceAccount."
        }
        "FailedPostStartHook" | "PostStartHookError" => "Fix the container's postStart hook.",
        "NodeNotReady" => "Check the kubelet on the pod's node.",
        "ReadinessGatesNotReady" => "Check the controller that should set the pod's readiness gate.",
        "Unhealthy" => "Check the probe that fails, and the container's log.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge, says};

    const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web-0, generation: 1}
spec:
  nodeName: node-1
  initContainers: [{name: migrate, image: 'shop/migrate:2'}]
  containers: [{name: proxy, image: 'envoy:1'}, {name: app, image: 'shop/web:2'}]
status:
  phase: Running
  conditions: [{type: Ready, status: 'False', reason: ContainersNotReady}]
";

    #[test]
    fn a_pod_is_ready_or_done() {
        let ready = "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}\n";
        cases(
            POD,
            &[
                (ready, "ready"),
                (&format!("{ready}metadata: {{generation: 2}}"), "pending StaleStatus"),
                (
                    &format!("{ready}metadata: {{deletionTimestamp: '2026-03-01T12:00:30Z'}}"),
                    "pending Terminating",
                ),
                (
                    "{metadata: {generation: 2}, status: {phase: Succeeded, observedGeneration: 1}}",
                    "ready Ready: it has completed",
                ),
                ("{}", "pending ContainersNotReady"),
                ("status: null", "pending ConditionNotMet: node node-1 has not reported"),
            ],
        );
    }

    #[test]
    fn the_broken_container_is_named_rather_than_the_one_that_waits_for_it() {
        let crashing = "
status:
  containerStatuses:
  - {name: proxy, ready: false, state: {running: {}}}
  - name: app
    image: sha256:0a1b
    restartCount: 4
    state: {waiting: {reason: CrashLoopBackOff, message: back-off 1m20s}}
    lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: password=hunter2}}
";
        assert_eq!(
            judge(POD, crashing).message,
            "container app (image shop/web:2) is waiting after 4 restarts, \
             and last exited with code 137 (OOMKilled), saying \"password=[hidden]\": back-off 1m20s"
        );
        let pulling = "
status:
  phase: Pending
  initContainerStatuses: [{name: migrate, state: {waiting: {reason: ImagePullBackOff}}}]
  containerStatuses: [{name: app, state: {waiting: {reason: PodInitializing}}}]
";
        says(&judge(POD, pulling), "pending ImagePullBackOff: init container migrate (image shop/migrate:2)");
    }

    #[test]
    fn a_crash_loop_has_one_reason_in_both_of_its_states() {
        let ended = |code: u8| {
            format!(
                "status: {{containerStatuses: [{{name: app, restartCount: 2, state: {{terminated: {{exitCode: {code}}}}}}}]}}"
            )
        };
        says(
            &judge(POD, &ended(1)),
            "pending CrashLoopBackOff: container app (image shop/web:2) has had 2 restarts, and exited with code 1",
        );
        assert!(judge(POD, &ended(0)).hint.contains("must keep running"));
    }

    #[test]
    fn the_hint_names_what_a_pod_that_has_not_started_waits_for() {
        let migrating = "status: {initContainerStatuses: [{name: migrate, state: {running: {}}}]}";
        let verdict = judge(POD, migrating);
        says(
            &verdict,
            "pending ContainersNotReady: init container migrate (image shop/migrate:2) has not finished",
        );
        assert_eq!(verdict.hint, "Its log should say what it works on, or waits for.");
        let unplaced = judge(POD, "{spec: {nodeName: null, schedulerName: volcano}, status: null}");
        assert_eq!(unplaced.hint, "If this lasts, check that its scheduler, volcano, is running.");
    }

    #[test]
    fn what_was_only_shut_down_is_not_blamed() {
        let ended = "
spec: {restartPolicy: Never, initContainers: [{name: mesh, restartPolicy: Always}]}
status:
  phase: Failed
  initContainerStatuses: [{name: mesh, state: {terminated: {exitCode: 2, reason: Error}}}]
  containerStatuses:
  - {name: proxy, state: {terminated: {exitCode: 143, reason: Error}}}
  - {name: app, state: {terminated: {exitCode: 3, reason: Error, message: no such table}}}
";
        says(
            &judge(POD, ended),
            "failed Error: container app (image shop/web:2) exited with code 3, saying \"no such table\"",
        );
    }

    #[test]
    fn what_may_heal_is_pending() {
        cases(
            POD,
            &[
                (
                    "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 0/3 nodes}]}",
                    "pending Unschedulable: it has no node: 0/3 nodes",
                ),
                (
                    "status: {containerStatuses: [{name: app, state: {terminated: {exitCode: 1, reason: Error}}}]}",
                    "pending Error: container app (image shop/web:2) exited with code 1",
                ),
            ],
        );
    }

    #[test]
    fn a_failed_pod_stays_failed_unless_its_name_is_reused() {
        let evicted = "status: {phase: Failed, reason: Evicted, message: low on memory}\n";
        let owner = "metadata: {ownerReferences: [{kind: StatefulSet, name: web, controller: true}]}";
        cases(
            POD,
            &[
                (evicted, "failed Evicted: it has failed: low on memory"),
                (&format!("{evicted}{owner}"), "pending Evicted"),
                ("status: {phase: Failed}", "failed PodFailed"),
            ],
        );
    }

    #[test]
    fn a_server_that_has_succeeded_was_shut_down() {
        let ended = |policy| format!("{{spec: {{restartPolicy: {policy}}}, status: {{phase: Succeeded}}}}");
        cases(
            POD,
            &[(&ended("Always"), "pending ConditionNotMet: it was shut down"), (&ended("Never"), "ready")],
        );
    }

    #[test]
    fn a_resize_must_have_taken_effect() {
        let with =
            |condition| format!("status: {{conditions: [{{type: Ready, status: 'True'}}, {{{condition}}}]}}");
        cases(
            POD,
            &[
                (
                    &with(
                        "type: PodResizePending, status: 'True', reason: Infeasible, message: no such node",
                    ),
                    "pending ResizeInfeasible: its resize is infeasible: no such node",
                ),
                (&with("type: PodResizePending, status: 'True', reason: Deferred"), "pending ResizePending"),
                (&with("type: PodResizeInProgress, status: 'True'"), "pending ResizePending"),
                (&with("type: PodResizeInProgress, status: 'False'"), "ready"),
                (
                    "status: {resize: Infeasible, conditions: [{type: Ready, status: 'True'}]}",
                    "pending ResizeInfeasible",
                ),
            ],
        );
    }

    #[test]
    fn a_pod_that_can_never_start_fails_unless_it_may_be_replaced() {
        let waiting = |image: &str, state: &str| {
            format!(
                "status: {{containerStatuses: [{{name: app, image: '{image}', state: {{waiting: {{{state}}}}}}}]}}\n"
            )
        };
        let invalid = waiting("shop/web:2", "reason: InvalidImageName");
        let misconfigured = |message| {
            waiting("shop/web:2", &format!("reason: CreateContainerConfigError, message: {message}"))
        };
        cases(
            POD,
            &[
                (&invalid, "failed InvalidImageName"),
                (&waiting("Corrected since", "reason: InvalidImageName"), "pending InvalidImageName"),
                (&format!("{invalid}metadata: {{ownerReferences: [{{controller: true}}]}}"), "pending"),
                (&misconfigured("container has runAsNonRoot and image will run as root"), "failed"),
                (&misconfigured("secret not found"), "pending"),
            ],
        );
    }
}
