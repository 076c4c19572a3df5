//! Whether the control plane can do without one of its nodes.

use futures::future::try_join_all;

use super::liveness::Kubelets;
use super::node_info::NodeInfo;
use super::pod_info::Pods;
use super::system_pods::SystemPod;
use super::{no_objection, worst_of};
use crate::cluster::{Fault, Look};
use health::verdict::{Verdict, reason};

/// `others` are the rest of the control plane.
pub async fn look(
    cx: &Look<'_>,
    others: &[&NodeInfo],
    pods: Pods,
    kubelets: &Kubelets,
) -> Result<Verdict, Fault> {
    let verdicts = try_join_all(
        others
            .iter()
            .map(async |other| Ok::<_, Fault>(about(other, is_alive(cx, other, pods, kubelets).await?))),
    );
    let (alive, problems): (Vec<_>, Vec<_>) = verdicts.await?.into_iter().partition(Verdict::is_ready);
    let verdict = worst_of(problems).unwrap_or_else(no_objection);
    let verdict = verdict.with_caveats(alive.into_iter().flat_map(|each| each.caveats));
    // Holding these would mean that they could never be upgraded.
    Ok(match others {
        [] => verdict.warning("it is the only control-plane node, so the API is down while it is"),
        [_] => verdict.warning(
            "there are only two control-plane nodes, so if they run etcd, it has no quorum while one is down",
        ),
        _ => verdict,
    })
}

async fn is_alive(cx: &Look<'_>, node: &NodeInfo, pods: Pods, kubelets: &Kubelets) -> Result<Verdict, Fault> {
    if node.ready != "True" {
        return Ok(node.assessment.verdict.clone());
    }
    let verdict = match kubelets.of(node).liveness_if_allowed(cx, node).await? {
        Ok(liveness) => liveness.verdict,
        Err(unverified) => unverified,
    };
    let pods = pods.on(cx, &node.name, &SystemPod::projection(cx)).await?;
    let is_vital =
        |pod: &&SystemPod| pod.is_static() && ["etcd", "kube-apiserver"].contains(&&*pod.component);
    let broken = pods.iter().filter(is_vital).find(|pod| !pod.assessment.verdict.is_ready());
    Ok(broken.map_or(verdict, |pod| pod.blamed(pod.assessment.verdict.clone())))
}

/// A verdict on another node, as one on the node that is to be drained.
fn about(other: &NodeInfo, mut verdict: Verdict) -> Verdict {
    let target = format!("control-plane node {}", other.name);
    verdict.caveats = verdict.caveats.iter().map(|caveat| caveat.about(&target)).collect();
    if verdict.is_ready() || verdict.reason == reason::AWAITING_KUBELET {
        verdict.message = format!("{target}: {}", verdict.message);
        return verdict;
    }
    Verdict::pending(reason::QUORUM_AT_RISK, format!("{target} is not healthy: {}", verdict.message))
        .hint(format!("Repair node {} first, or the control plane may lose its quorum.", other.name))
}
