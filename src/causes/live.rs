//! Reads what explains a verdict. It is best effort: what cannot be read only shortens the message.

use std::time::Duration;

use jiff::Timestamp;

use super::events::{Event, latest, quote_event, quote_gone_pod};
use super::pods::{Suspect, blame_pod, has_lost_its_pods};
use super::storage::{with_claim, with_class};
use super::subject::PodStep;
use super::{Subject, has_cause};
use crate::cluster::{Fault, Look, Projection, Query, View, clock};
use health::object::kinds::{CLAIM, EVENT, POD, REPLICA_SET};
use health::rules::Leads;
use health::verdict::{Status, Verdict, reason};

/// The verdict that `explained` comes to. If that takes long, the bare one stands meanwhile.
pub async fn until_explained(
    cx: &Look<'_>,
    bare: &Verdict,
    explained: impl Future<Output = Verdict>,
) -> Result<Verdict, Fault> {
    // A failure ends the run, so this is the only chance to explain it.
    let patience = Duration::from_secs(if bare.status == Status::Failed { 3 } else { 1 });
    let explained = cx.report_while(explained, patience, || Some(bare.clone())).await?;
    Ok(explained.unwrap_or_else(|bare| bare))
}

/// Adds the pod and the event that hold `subject` back.
pub async fn with_cause(cx: &Look<'_>, verdict: Verdict, subject: &Subject) -> Verdict {
    // The controller of Kubernetes 1.25 writes no status while it cannot create the pods.
    if subject.kind == "DaemonSet" && verdict.reason == reason::STALE_STATUS {
        return with_event(cx, verdict, subject).await;
    }
    if !has_cause(&verdict) || subject.namespace.is_empty() {
        return verdict;
    }
    let Some(selector) = &subject.selector else {
        return with_own_cause(cx, verdict, subject).await;
    };
    let [set_query, pod_query] =
        [REPLICA_SET, POD].map(|kind| Query::within(&kind, &subject.namespace).labelled(selector));
    let suspect = Projection::filtering(Suspect::of);
    let set = Projection::new(Subject::of);
    let replica_sets = async {
        match subject.leads {
            Leads::ReplicaSets => cx.view(&set_query, &set).await.map(Some),
            _ => Ok(None),
        }
    };
    let (replica_sets, pods) = futures::join!(replica_sets, cx.view(&pod_query, &suspect));

    let sets: Vec<&Subject> = replica_sets.iter().flatten().flat_map(View::values).collect();
    let suspects: Vec<&Suspect> = pods.iter().flat_map(View::values).collect();
    let (mut verdict, pod) = blame_pod(verdict, subject, &sets, &suspects);
    if let Some(denied) =
        [pods.as_ref().err(), replica_sets.as_ref().err()].into_iter().flatten().find(|f| f.is_forbidden())
    {
        verdict = verdict.unverified("pods", format!("its pods could not be examined: {}", denied.message));
    }
    if has_lost_its_pods(&verdict, subject, pod) {
        let of_pods = events(cx, &subject.namespace, &POD.name).await;
        verdict = quote_gone_pod(verdict, subject, of_pods.iter().flat_map(View::values));
        return with_event(cx, verdict, subject).await;
    }
    with_own_cause(cx, verdict, pod.map_or(subject, |pod| &pod.subject)).await
}

/// For the last object of an owner chain.
async fn with_own_cause(cx: &Look<'_>, verdict: Verdict, subject: &Subject) -> Verdict {
    if let Some(claim) = &subject.claim {
        return with_class(cx, verdict, subject, claim).await;
    }
    let verdict = with_event(cx, verdict, subject).await;
    match subject.pod.as_ref().filter(|pod| pod.step <= PodStep::Sandbox && !pod.claims.is_empty()) {
        Some(pod) => with_claim(cx, verdict, &subject.namespace, &pod.claims).await,
        None => verdict,
    }
}

pub(super) async fn with_event(cx: &Look<'_>, verdict: Verdict, subject: &Subject) -> Verdict {
    let events = events(cx, &subject.namespace, &subject.kind).await;
    quote_event(verdict, subject, events.iter().flat_map(View::values), clock::now())
}

/// The text of the latest warning about an object, unless it is older than `since`.
pub async fn latest_warning(cx: &Look<'_>, subject: &Subject, since: Option<Timestamp>) -> Option<String> {
    let events = events(cx, &subject.namespace, &subject.kind).await?;
    let event = latest(subject, events.values(), clock::now()).filter(|event| event.last_seen >= since)?;
    Some(event.quote())
}

/// One feed for each kind serves whichever object turns out to be at fault.
async fn events(cx: &Look<'_>, namespace: &str, kind: &str) -> Option<View<Event>> {
    let only_warnings = if kind == CLAIM.name { "" } else { ",type=Warning" };
    let fields = Some(format!("involvedObject.kind={kind}{only_warnings}"));
    cx.view(&Query { fields, ..Query::within(&EVENT, namespace) }, &Projection::new(Event::of)).await.ok()
}
