//! `state: drained`: the node is cordoned, and the pods that a drain evicts have left with their volumes.

use futures::future::try_join_all;
use serde_json::Value;

use super::drainable::with_finalizers;
use super::node_info::NodeInfo;
use super::pod_info::{PodInfo, Pods};
use crate::cluster::{Fault, Look, Projection, Query, View};
use health::object::kinds::{CLAIM, VOLUME_ATTACHMENT};
use health::object::{quoting, string};
use health::verdict::{Verdict, reason};
use text::{count, some_of};

#[derive(Clone, PartialEq)]
struct Attachment {
    node: String,
    volume: String,
    detach_error: String,
}

impl Attachment {
    fn of(attachment: &Value) -> Option<Self> {
        let (spec, status) = (&attachment["spec"], &attachment["status"]);
        let volume = spec["source"]["persistentVolumeName"].as_str();
        (status["attached"] == true).then(|| Self {
            node: string(&spec["nodeName"]).to_owned(),
            volume: volume.unwrap_or(string(&attachment["metadata"]["name"])).to_owned(),
            detach_error: string(&status["detachError"]["message"]).to_owned(),
        })
    }
}

pub async fn look(cx: &Look<'_>, node: &NodeInfo, pods: Pods) -> Result<Verdict, Fault> {
    if !node.is_cordoned {
        return Ok(Verdict::pending(reason::NOT_CORDONED, "it is not cordoned, so it still takes new pods")
            .hint(format!("Run `kubectl drain {}`, which cordons it.", node.name)));
    }
    let pods = pods.on(cx, &node.name, &PodInfo::projection()).await?;
    let left = Vec::from_iter(pods.iter().filter(|pod| pod.must_leave()));
    let Some(first) = left.first() else {
        return volumes(cx, node, &pods).await;
    };
    let names = left.iter().map(|pod| match pod.deletion {
        Some(_) => format!("{} (terminating)", pod.key),
        None => pod.key.to_string(),
    });
    let message = format!("it still has {}: {}", count(left.len(), "pod"), some_of(names, 5));
    let verdict = Verdict::pending(reason::NOT_DRAINED, message)
        .hint("Let the drain finish. If it is stuck, `state: drainable` names what blocks it.");
    Ok(with_finalizers(verdict, first))
}

async fn volumes(cx: &Look<'_>, node: &NodeInfo, pods: &[PodInfo]) -> Result<Verdict, Fault> {
    let staying = pods.iter().filter(|pod| pod.stays());
    let claims = Vec::from_iter(staying.flat_map(|pod| {
        pod.claims.iter().map(|claim| Query::within(&CLAIM, &pod.key.namespace).named(claim))
    }));
    let projection = Projection::new(|claim| string(&claim["spec"]["volumeName"]).to_owned());
    let kept =
        try_join_all(claims.iter().map(|claim| cx.view_if_allowed("volumes", claim, &projection))).await?;
    let (all, projection) = (Query::all(&VOLUME_ATTACHMENT), Projection::filtering(Attachment::of));
    let attachments = cx.view_if_allowed("volumes", &all, &projection).await?;

    let drained = Verdict::ready(reason::DRAINED, "it is cordoned, and has no pod or volume left to move");
    let verdict = match (attachments, Result::<Vec<_>, _>::from_iter(kept)) {
        (Err(unverified), _) | (_, Err(unverified)) => drained.with_caveats([unverified]),
        (Ok(attachments), Ok(kept)) => {
            let is_kept = |volume| kept.iter().flat_map(View::values).any(|kept| kept == volume);
            match attachments.values().find(|each| each.node == node.name && !is_kept(&each.volume)) {
                Some(left) => return Ok(still_attached(&left.volume, &left.detach_error)),
                None => drained,
            }
        }
    };
    // The Node also lists volumes that are not CSI's, but by names that only their drivers know.
    Ok(match node.attached_volumes.len() > claims.len() {
        true => still_attached(&some_of(&node.attached_volumes, 3), ""),
        false => verdict,
    })
}

fn still_attached(volume: &str, error: &str) -> Verdict {
    Verdict::pending(reason::NOT_DRAINED, quoting(format!("volume {volume} is still attached to it"), error))
        .hint("Allow more time. If this lasts, check the storage driver.")
}
