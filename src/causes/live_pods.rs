//! A workload's status lags behind its pods, so they are counted before it passes.

use serde_json::Value;

use super::Subject;
use super::aging::Young;
use super::source::{Digest, Source, Unread};
use crate::cluster::{Fault, Query, clock};
use health::Judge;
use health::object::kinds::POD;
use health::object::{Object, integer, string};
use health::verdict::{Verdict, reason};
use text::count;

/// How many ready pods a workload should have, if it keeps any running.
pub fn wanted_by(workload: Object) -> Option<usize> {
    let wanted = match (workload.group(), workload.kind()) {
        ("apps", "DaemonSet") => workload.count("desiredNumberScheduled"),
        ("apps", "Deployment" | "ReplicaSet" | "StatefulSet") | ("", "ReplicationController") => {
            integer(&workload.spec()["replicas"]).unwrap_or(1)
        }
        _ => 0,
    };
    wanted.try_into().ok().filter(|wanted| *wanted > 0)
}

/// A pod that is Ready and not being deleted.
#[derive(Clone, PartialEq)]
struct LivePod {
    name: String,
    /// The kind and name of its controller.
    controller: [String; 2],
    young: Option<Box<Young>>,
}

impl Digest for LivePod {
    fn of(pod: &Value, _: &Judge) -> Option<Self> {
        let pod = Object(pod);
        pod.true_condition("Ready").filter(|_| !pod.is_deleted())?;
        let controller = pod.controller().unwrap_or(&Value::Null);
        let controller = ["kind", "name"].map(|key| string(&controller[key]).to_owned());
        Some(Self { name: pod.name().to_owned(), controller, young: Young::container(pod, clock::now()) })
    }
}

impl LivePod {
    /// A selector may also match the pods of another workload.
    fn belongs_to(&self, workload: &Subject) -> bool {
        let [kind, name] = &self.controller;
        if workload.kind != "Deployment" {
            return (kind, name) == (&workload.kind, &workload.name);
        }
        // A ReplicaSet is called DEPLOYMENT-HASH, unless it was adopted.
        let is_named_after_it = name.rsplit_once('-').is_some_and(|(stem, _)| stem == workload.name);
        kind == "ReplicaSet" && (is_named_after_it || workload.progressing.as_ref() == Some(name))
    }

    /// Its name and its verdict, while it is too young to count.
    fn too_young(&self, source: Source) -> Option<(&str, Verdict)> {
        Some((&self.name, self.young.as_ref()?.pending(source)?))
    }
}

/// The verdict on the young pod that explains most: one that has crashed before one that has just started.
fn worst(young: Vec<(&str, Verdict)>) -> Option<Verdict> {
    let (pod, mut pending) = young.into_iter().min_by_key(|(_, pending)| !pending.reason.is_fault())?;
    pending.message = format!("pod {pod}: {}", pending.message);
    Some(pending.detail("pod", pod))
}

/// The verdict on the ready pods of a Service, if none has run for long enough to count.
pub async fn all_too_young(source: Source<'_>, query: &Query) -> Result<Option<Verdict>, Unread> {
    let pods = source.read_any::<LivePod>(query).await?;
    Ok(pods.iter().map(|pod| pod.too_young(source)).collect::<Option<_>>().and_then(worst))
}

/// Overrules a ready workload that has too few live pods, or pods that are too young to count.
pub async fn count_pods(source: Source<'_>, verdict: Verdict, workload: &Subject) -> Result<Verdict, Fault> {
    let (Some(wanted), Some(selector), true) = (workload.wanted_pods, &workload.selector, verdict.is_ready())
    else {
        return Ok(verdict);
    };
    let pods =
        match source.read::<LivePod>(&Query::within(&POD, &workload.namespace).labelled(selector)).await {
            Ok(pods) => pods,
            Err(unread) => return Ok(verdict.with_caveats([unread.caveat("pods")?])),
        };
    let own = || pods.iter().filter(|pod| pod.belongs_to(workload));
    let young = Vec::from_iter(own().filter_map(|pod| pod.too_young(source)));
    let live = own().count() - young.len();
    if live >= wanted {
        return Ok(verdict);
    }
    let shortfall = format!("its status is ahead of its pods: {live} of {} ready", count(wanted, "pod"));
    let Some(pending) = worst(young) else {
        return Ok(Verdict::pending(reason::ROLLOUT_IN_PROGRESS, shortfall)
            .hint("Allow more time. If this lasts, check that kube-controller-manager is running."));
    };
    Ok(Verdict { message: format!("{shortfall}; {}", pending.message), ..pending })
}
