//! A workload's status lags behind its pods, so they are counted before it passes.

use serde_json::Value;

use super::Subject;
use crate::cluster::{Fault, Look, Projection, Query, clock};
use health::crash_window::CrashWindow;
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
    /// The kind and name of its controller.
    controller: [String; 2],
    crash_window: Option<Box<CrashWindow>>,
}

impl LivePod {
    fn of(pod: &Value) -> Option<Self> {
        let pod = Object(pod);
        pod.true_condition("Ready").filter(|_| pod.metadata()["deletionTimestamp"].is_null())?;
        let controller = pod.controller()?;
        let controller = ["kind", "name"].map(|key| string(&controller[key]).to_owned());
        Some(Self { controller, crash_window: CrashWindow::of(pod) })
    }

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
}

/// Overrules a ready workload that lacks live pods, if the user may list them.
pub async fn count_pods(cx: &Look<'_>, verdict: Verdict, workload: &Subject) -> Result<Verdict, Fault> {
    let (Some(wanted), Some(selector), true) = (workload.wanted_pods, &workload.selector, verdict.is_ready())
    else {
        return Ok(verdict);
    };
    let query = Query::within(&POD, &workload.namespace).labelled(selector);
    let pods = match cx.view(&query, &Projection::filtering(LivePod::of)).await {
        Err(fault) if fault.is_forbidden() => return Ok(verdict),
        pods => pods?,
    };
    let own = || pods.iter().filter(|(_, pod)| pod.belongs_to(workload));
    let now = clock::now();
    let on_crash_window =
        Vec::from_iter(own().filter_map(|(key, pod)| Some((key, pod.crash_window.as_ref()?.at(now)?))));
    let live = own().count() - on_crash_window.len();
    if live >= wanted {
        return Ok(verdict);
    }
    let shortfall = format!("its status is ahead of its pods: {live} of {} ready", count(wanted, "pod"));
    let Some((pod, (mut pending, left))) = on_crash_window.into_iter().min_by_key(|(_, (_, left))| *left)
    else {
        return Ok(Verdict::pending(reason::ROLLOUT_IN_PROGRESS, shortfall)
            .hint("Allow more time. If this lasts, check that kube-controller-manager is running."));
    };
    cx.again_in(left);
    pending.message = format!("{shortfall}; pod {}: {}", pod.name, pending.message);
    Ok(pending.detail("pod", pod.name.as_str()))
}
