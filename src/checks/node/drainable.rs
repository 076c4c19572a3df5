//! `state: drainable`: `kubectl drain --ignore-daemonsets --delete-emptydir-data` would finish.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::budget::{self, Budget};
use super::liveness::Kubelets;
use super::node_info::NodeInfo;
use super::pod_info::{Owner, PodInfo, Pods};
use super::{all_of, quorum, worst_of};
use crate::cluster::{Fault, Key, Look, Projection, Query, View, clock};
use health::object::kinds::{DAEMON_SET, DISRUPTION_BUDGET, NODE};
use health::verdict::{Verdict, reason};
use text::{count, some_of};

/// How long after its grace period a pod may take to go.
const CLEANUP_TIME: SignedDuration = SignedDuration::from_secs(10);

pub async fn look(cx: &Look<'_>, node: &NodeInfo, pods: Pods, kubelets: &Kubelets) -> Result<Verdict, Fault> {
    let (on_node, budgets, sets, nodes) = futures::try_join!(
        async { pods.on(cx, &node.name, &PodInfo::projection()).await },
        async {
            cx.view_if_allowed("budgets", &Query::all(&DISRUPTION_BUDGET), &Projection::filtering(Budget::of))
                .await
        },
        async {
            cx.view_if_allowed(
                "daemonsets",
                &Query::all(&DAEMON_SET),
                &Projection::new(|_| ()).metadata_only(),
            )
            .await
        },
        async { cx.view_if_allowed("nodes", &Query::all(&NODE), &NodeInfo::projection(cx)).await },
    )?;
    let others = || nodes.iter().flat_map(View::values).filter(|other| other.name != node.name);
    let with_room = Vec::from_iter(others().filter(|other| other.ready == "True" && !other.is_cordoned));
    let known_budgets = Vec::from_iter(budgets.iter().flat_map(View::values));
    let objections = budget::objections(&known_budgets, &on_node, nodes.is_ok().then_some(&with_room[..]));
    let (doubts, mut problems): (Vec<_>, Vec<_>) = objections.into_iter().partition(Verdict::is_ready);

    let is_gone = |set: &Key| sets.as_ref().is_ok_and(|sets| sets.iter().all(|(key, ())| key != set));
    problems.extend(unmanaged(&on_node, is_gone));
    problems.extend(on_node.iter().filter_map(|pod| stuck(pod, clock::now())));
    if on_node.iter().any(|pod| pod.deletion.is_some()) {
        cx.again_in(Duration::from_secs(2));
    }
    let leaving = on_node.iter().filter(|pod| pod.must_leave()).count();
    let dead_kubelet = if leaving > 0 { dead_kubelet(cx, node, kubelets).await? } else { None };
    let control_plane = Vec::from_iter(others().filter(|other| other.is_control_plane));
    let of_quorum = match node.is_control_plane && nodes.is_ok() {
        true => Some(quorum::look(cx, &control_plane, pods, kubelets).await?),
        false => None,
    };

    let ready = Verdict::ready(
        reason::DRAINABLE,
        format!("nothing blocks a drain, which would evict {}", count(leaving, "pod")),
    )
    .with_caveats([budgets.err(), sets.err(), nodes.err()].into_iter().flatten());
    Ok(all_of(ready, of_quorum.into_iter().chain(dead_kubelet).chain(worst_of(problems)).chain(doubts)))
}

/// kubectl refuses to begin while there is a pod that nothing would replace.
fn unmanaged(pods: &[PodInfo], is_gone: impl Fn(&Key) -> bool) -> Option<Verdict> {
    let names = pods.iter().filter(|pod| !pod.is_finished()).filter_map(|pod| match &pod.owner {
        Owner::None => Some(pod.key.to_string()),
        Owner::DaemonSet(set) if is_gone(set) => Some(format!("{} (its DaemonSet is gone)", pod.key)),
        _ => None,
    });
    let names = Some(Vec::from_iter(names)).filter(|names| !names.is_empty())?;
    let message = format!("a drain refuses to evict a pod with no owner: {}", some_of(&names, 5));
    let hint =
        "Delete the pod if it can be spared, since nothing would replace it, or run it in a Deployment.";
    Some(Verdict::pending(reason::UNMANAGED_POD, message).hint(hint))
}

/// kubectl waits until each pod is gone.
fn stuck(pod: &PodInfo, now: Timestamp) -> Option<Verdict> {
    let due = pod.deletion.filter(|due| !pod.stays() && now.duration_since(*due) > CLEANUP_TIME)?;
    let verdict =
        Verdict::pending(reason::EVICTION_BLOCKED, format!("pod {} should have been gone at {due}", pod.key));
    Some(with_finalizers(verdict.hint("Read the kubelet's log on that node."), pod))
}

pub fn with_finalizers(mut verdict: Verdict, pod: &PodInfo) -> Verdict {
    if pod.deletion.is_none() || pod.finalizers.is_empty() {
        return verdict;
    }
    verdict.append(&format!("pod {} is held by the finalizer {}", pod.key, some_of(&pod.finalizers, 3)));
    verdict.hint("Check that the controller which owns the finalizer is running.")
}

/// An evicted pod stays until its kubelet confirms that it has stopped. Here it is enough that nothing
/// says that the kubelet is dead, since a drain that hangs does no harm.
async fn dead_kubelet(cx: &Look<'_>, node: &NodeInfo, kubelets: &Kubelets) -> Result<Option<Verdict>, Fault> {
    let evidence = match kubelets.of(node).liveness_if_allowed(cx, node).await? {
        _ if node.ready == "Unknown" => node.assessment.verdict.clone(),
        Err(unverified) => return Ok(Some(unverified)),
        Ok(liveness) if liveness.verdict.reason == reason::KUBELET_NOT_RESPONDING => liveness.verdict,
        Ok(liveness) => return liveness.missed_renewal(cx, node).await,
    };
    let message = format!("a drain would wait for ever for its pods to stop: {}", evidence.message);
    let hint =
        "Start the kubelet, or drain with --skip-wait-for-delete-timeout if the node is gone for good.";
    Ok(Some(Verdict::pending(reason::KUBELET_NOT_RESPONDING, message).hint(hint)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::{now, says};

    #[test]
    fn only_a_running_pod_that_nothing_would_replace_is_unmanaged() {
        let of_set = |name| {
            format!(
                "metadata: {{ownerReferences: [{{apiVersion: apps/v1, kind: DaemonSet, name: {name}, controller: true}}]}}"
            )
        };
        for (patch, expected) in [
            ("{}", false),
            ("metadata: {ownerReferences: null}", true),
            ("metadata: {ownerReferences: [{kind: ConfigMap, name: no-controller}]}", true),
            ("{metadata: {ownerReferences: null}, status: {phase: Succeeded}}", false),
            ("metadata: {ownerReferences: null, annotations: {kubernetes.io/config.mirror: u}}", false),
            (&of_set("cni"), false),
            (&of_set("gone"), true),
        ] {
            assert_eq!(
                unmanaged(&[PodInfo::example(patch)], |set| set.name == "gone").is_some(),
                expected,
                "{patch}"
            );
        }
    }

    #[test]
    fn a_pod_blocks_only_once_it_has_outlasted_its_grace_period() {
        let deleted = |due| {
            PodInfo::example(&format!("metadata: {{deletionTimestamp: '{due}', finalizers: [a.io/b]}}"))
        };
        assert_eq!(stuck(&deleted("2026-03-01T12:00:20Z"), now()), None);
        says(
            &stuck(&deleted("2026-03-01T11:00:00Z"), now()).unwrap(),
            "pending EvictionBlocked: pod shop/web-1 should have been gone at 2026-03-01T11:00:00Z; \
             pod shop/web-1 is held by the finalizer a.io/b",
        );
    }
}
