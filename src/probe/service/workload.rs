//! Why a Service has no pod to go to: what has become of its workload, or of a pod that is not Ready.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::timeout;

use crate::causes::{self, Assessment};
use crate::cluster::{Look, Projection, Query};
use health::object::Object;
use health::object::kinds::{DAEMON_SET, DEPLOYMENT, STATEFUL_SET};
use health::verdict::Verdict;
use health::{Facts, Judge};

const EXPLANATION_TIMEOUT: Duration = Duration::from_millis(500);

type Labels = BTreeMap<String, String>;

#[derive(Clone, PartialEq)]
struct Workload {
    /// `Deployment web`.
    name: String,
    /// Why it wants no pods, and the remedy.
    idle: Option<(&'static str, &'static str)>,
    assessment: Assessment,
}

impl Workload {
    fn making((selector, judge): &(Labels, Judge), value: &Value) -> Option<Self> {
        let object = Object(value);
        let labels = &object.spec()["template"]["metadata"]["labels"];
        let idle = if object.spec()["replicas"] == 0 {
            Some(("is scaled to 0 replicas", "Scale it up."))
        } else if object.status()["desiredNumberScheduled"] == 0 && object.observed_generation().is_some() {
            Some(("fits no node", "Check its nodeSelector, affinity and tolerations."))
        } else {
            None
        };
        selector.iter().all(|(key, wanted)| labels[key] == *wanted).then(|| Self {
            name: format!("{} {}", object.kind(), object.name()),
            idle,
            assessment: Assessment::of(value, judge, Facts::default()),
        })
    }
}

/// Adds the event that holds a pod back, if that can be had soon.
pub async fn explain_pod(cx: &Look<'_>, pod: &mut Assessment) {
    let limit = EXPLANATION_TIMEOUT + cx.client().round_trip() * 4;
    if let Some(subject) = &pod.subject
        && let Ok(cause) =
            timeout(limit, Box::pin(causes::with_cause(cx, pod.verdict.clone(), subject))).await
    {
        pod.verdict = cause;
    }
}

/// Best effort: what cannot be read only shortens the message.
pub async fn with_cause(cx: &Look<'_>, mut verdict: Verdict, namespace: &str, selector: &Labels) -> Verdict {
    let projection = Projection::keyed((selector.clone(), cx.judge().clone()), Workload::making);
    let queries = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET].map(|kind| Query::within(&kind, namespace));
    let views = join_all(queries.iter().map(|query| cx.view(query, &projection))).await;
    let workloads = views.iter().flatten().flat_map(|view| view.values());
    let Some(workload) = workloads.min_by_key(|workload| workload.idle.is_some()) else {
        if views.iter().all(Result::is_ok) {
            verdict.append("no Deployment, StatefulSet or DaemonSet there makes pods with these labels");
        }
        return verdict;
    };
    let Assessment { verdict: own, subject, .. } = &workload.assessment;
    if let Some((why, hint)) = workload.idle {
        verdict.append(&format!("{} {why}", workload.name));
        return verdict.hint(hint);
    }
    if let Some(subject) = subject.as_ref().filter(|_| !own.is_ready()) {
        let cause = Box::pin(causes::with_cause(cx, own.clone(), subject)).await;
        verdict.append(&format!("{}: {}: {}", workload.name, cause.reason, cause.message));
        verdict.add_fault(&workload.name, &cause);
        if cause.reason.is_telling() && !cause.hint.is_empty() {
            verdict.hint = cause.hint;
        }
    }
    verdict
}
