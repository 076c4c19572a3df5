//! `state: ready`: the node works now, whatever its status said before a restart.

use super::liveness::Kubelets;
use super::node_info::NodeInfo;
use super::pod_info::Pods;
use super::system_pods::{self, SystemPod};
use super::{all_of, api_server, no_objection};
use crate::cluster::{Fault, Look};
use health::verdict::{Verdict, reason};

pub async fn look(cx: &Look<'_>, node: &NodeInfo, pods: Pods, kubelets: &Kubelets) -> Result<Verdict, Fault> {
    let history = kubelets.of(node);
    let liveness = history.liveness(cx, node, true).await?;
    // All else that the API says of this node is only what its kubelet last wrote.
    if liveness.verdict.reason == reason::KUBELET_NOT_RESPONDING {
        return Ok(liveness.verdict);
    }
    let own = node.assessment.verdict.clone();
    let missed_renewal = liveness.missed_renewal(cx, node).await?;
    let (pods, of_pods) = match pods.on(cx, &node.name, &SystemPod::projection(cx)).await {
        Err(fault) if fault.is_forbidden() => {
            let warning = format!("its DaemonSet and static pods could not be checked: {}", fault.message);
            (Vec::new(), no_objection().unverified("pods", warning))
        }
        pods => {
            let pods = pods?;
            let verdict = system_pods::look(cx, node, &pods, &liveness, &history).await?;
            (pods, verdict)
        }
    };
    let is_probed_by_kubelet = pods.iter().any(SystemPod::is_probed_api_server);
    let of_api_server = match node.has_api_server && !is_probed_by_kubelet {
        true => Some(api_server::look(cx, node).await?),
        false => None,
    };

    let mut verdict = all_of(
        liveness.verdict,
        [own, of_pods.clone()].into_iter().chain(missed_renewal).chain(of_api_server),
    );
    if verdict.is_ready() && !of_pods.message.is_empty() {
        verdict.message += &format!(", and {}", of_pods.message);
    }
    Ok(verdict)
}
