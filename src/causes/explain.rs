//! From a verdict to its root cause. It is best effort: what cannot be read only shortens the message.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Subject;
use super::events::{latest, quote_event, quote_gone_pod};
use super::nodes::{with_cordon, with_dead_node};
use super::operator::with_operator;
use super::pods::{Suspect, blame_pod, has_lost_its_pods};
use super::source::{Digest, Rows, Source, Unread};
use super::storage::{with_claim, with_class};
use super::subject::PodStep;
use crate::cluster::{Fault, Look, Query};
use health::Judge;
use health::object::kinds::{POD, REPLICA_SET};
use health::rules::Manages;
use health::verdict::{Status, Verdict, reason};

/// The verdict that `explained` comes to. If that takes long, the bare one stands meanwhile.
pub async fn until_explained(
    cx: &Look<'_>,
    bare: &Verdict,
    explained: impl Future<Output = Verdict>,
) -> Result<Verdict, Fault> {
    // A failure ends the run, so this is the only chance to explain it.
    let delay = Duration::from_secs(if bare.status == Status::Failed { 3 } else { 1 });
    let explained = cx.report_while(explained, delay, || Some(bare.clone())).await?;
    Ok(explained.unwrap_or_else(|bare| bare))
}

/// Adds what holds `subject` back: a pod, a node, a claim, an event or an operator.
pub async fn with_cause(cx: &Look<'_>, verdict: Verdict, subject: &Subject) -> Verdict {
    Box::pin(explain(Source::Cluster(cx), verdict, subject)).await
}

/// The text of the latest warning about an object, unless it is older than `since`.
pub async fn latest_warning(cx: &Look<'_>, subject: &Subject, since: Option<Timestamp>) -> Option<String> {
    let source = Source::Cluster(cx);
    let events = source.events(&subject.namespace, &subject.kind, Some(&subject.name)).await;
    let event = latest(subject, events.iter(), source.time_of_events());
    Some(event.filter(|event| event.last_seen >= since)?.quote())
}

pub(super) async fn explain(source: Source<'_>, mut verdict: Verdict, subject: &Subject) -> Verdict {
    let needs_no_cause = [reason::TERMINATING, reason::JUST_STARTED, reason::JUST_CHANGED];
    if verdict.is_ready() || needs_no_cause.contains(&verdict.reason) {
        return verdict;
    }
    let is_stale = verdict.reason == reason::STALE_STATUS;
    if let Some(custom) = subject.custom.as_ref().filter(|custom| is_stale || custom.has_no_status) {
        verdict = with_operator(source, verdict, subject, custom).await;
    }
    match &subject.selector {
        // The controller of Kubernetes 1.25 writes no status while it cannot create the pods.
        _ if is_stale && subject.kind == "DaemonSet" => with_event(source, verdict, subject).await,
        // Pods and events say nothing about a status that is not to be believed.
        _ if is_stale => verdict,
        Some(selector) => with_pod(source, verdict, subject, selector).await,
        None if subject.kind == "Service" && verdict.reason == reason::CONDITION_NOT_MET => {
            with_service_lb(source, verdict, subject).await
        }
        None => with_own_cause(source, verdict, subject).await,
    }
}

impl Digest for Subject {
    fn of(object: &Value, _: &Judge) -> Option<Self> {
        Some(Self::of(object))
    }
}

async fn with_pod(source: Source<'_>, verdict: Verdict, workload: &Subject, selector: &str) -> Verdict {
    let [set_query, pod_query] =
        [REPLICA_SET, POD].map(|kind| Query::within(&kind, &workload.namespace).labelled(selector));
    let replica_sets = async {
        match workload.manages {
            Manages::ReplicaSets => source.read::<Subject>(&set_query).await.map(Some),
            _ => Ok(None),
        }
    };
    let (replica_sets, pods) = futures::join!(replica_sets, source.read::<Suspect>(&pod_query));
    let (replica_sets, pods, denial) = match (replica_sets, pods) {
        (sets, Err(denial @ Unread::Forbidden(..))) => (sets.ok(), None, Some(denial)),
        (Err(denial @ Unread::Forbidden(..)), pods) => (None, pods.ok(), Some(denial)),
        (sets, pods) => (sets.ok(), pods.ok(), None),
    };
    let sets = Vec::from_iter(replica_sets.iter().flatten().flat_map(Rows::iter));
    let suspects = Vec::from_iter(pods.iter().flat_map(Rows::iter));
    let (verdict, pod) = blame_pod(verdict, workload, &sets, &suspects);
    let verdict = verdict.with_caveats(denial.and_then(|denial| denial.caveat("pods").ok()));
    if has_lost_its_pods(&verdict, workload, pod) {
        let of_pods = source.events(&workload.namespace, &POD.name, None).await;
        return with_event(source, quote_gone_pod(verdict, workload, of_pods.iter()), workload).await;
    }
    with_own_cause(source, verdict, pod.map_or(workload, |pod| &pod.subject)).await
}

/// k3s gives a LoadBalancer no address, and no event, until one of its `svclb` pods is ready.
async fn with_service_lb(source: Source<'_>, mut verdict: Verdict, service: &Subject) -> Verdict {
    const LABEL: &str = "svccontroller.k3s.cattle.io";
    let labels = format!("{LABEL}/svcname={},{LABEL}/svcnamespace={}", service.name, service.namespace);
    let pods = source.read::<Suspect>(&Query::within(&POD, "kube-system").labelled(labels)).await;
    let Some(pod) = pods.iter().flat_map(Rows::iter).max_by_key(|pod| pod.verdict.reason.is_telling()) else {
        return with_event(source, verdict, service).await;
    };
    let cause = with_own_cause(source, pod.verdict.clone(), &pod.subject).await;
    let name = &pod.subject.name;
    verdict
        .append(&format!("its load balancer's pod kube-system/{name}: {}: {}", cause.reason, cause.message));
    if cause.reason.is_fault() {
        verdict.reason = cause.reason;
    }
    verdict.detail("pod", name.as_str()).hint(if cause.message.contains("free ports") {
        "The load balancer of k3s needs the Service's ports on a node, and another pod has them, often \
         Traefik's svclb. Use other ports, or an Ingress."
            .to_owned()
    } else {
        cause.hint
    })
}

/// For the last object of an owner chain.
async fn with_own_cause(source: Source<'_>, verdict: Verdict, subject: &Subject) -> Verdict {
    if let Some(claim) = &subject.claim {
        return with_class(source, verdict, subject, claim).await;
    }
    let Some(pod) = &subject.pod else {
        return with_event(source, verdict, subject).await;
    };
    let (on_dead_node, verdict) = futures::join!(
        with_dead_node(source, verdict.clone(), &pod.node),
        with_event(source, verdict, subject)
    );
    if let Some(verdict) = on_dead_node {
        return verdict;
    }
    let verdict = with_cordon(source, verdict).await;
    if pod.step <= PodStep::Sandbox && !pod.claims.is_empty() {
        return with_claim(source, verdict, &subject.namespace, &pod.claims).await;
    }
    verdict
}

pub(super) async fn with_event(source: Source<'_>, verdict: Verdict, subject: &Subject) -> Verdict {
    // The events of other objects are in a namespace that nothing names.
    if subject.namespace.is_empty() && matches!(source, Source::Cluster(_)) {
        return verdict;
    }
    let events = source.events(&subject.namespace, &subject.kind, Some(&subject.name)).await;
    quote_event(verdict, subject, events.iter(), source.time_of_events())
}
