//! `node`: the nodes that match are ready, can be drained, or are drained.

mod api_server;
mod budget;
mod drainable;
mod drained;
mod kubelet;
mod liveness;
mod node_info;
mod pod_info;
mod quorum;
mod ready;
mod system_pods;

use std::cell::OnceCell;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;

use self::liveness::Kubelets;
use self::node_info::NodeInfo;
use self::pod_info::Pods;
use super::Check;
use super::parts::combine;
use crate::cluster::{Fault, Look, Projection, Query, View};
use crate::options::checks::node::{self as options, State};
use health::object::kinds::NODE;
use health::verdict::{Part, Verdict, reason};
use text::{count, some_of};

/// A Lease proves nothing until it is renewed, so even a single look waits for that, this long at most.
const LONGEST_SINGLE_LOOK: Duration = Duration::from_secs(35);
/// How soon to look again for what no watch announces.
const POLL: Duration = Duration::from_millis(250);

pub struct Node {
    wanted: options::Node,
    kubelets: Kubelets,
    looks_once: OnceCell<bool>,
}

impl Node {
    pub fn new(wanted: &options::Node) -> Self {
        Self { wanted: wanted.clone(), kubelets: Kubelets::default(), looks_once: OnceCell::new() }
    }

    /// One for each name, so that the right to get those nodes is enough.
    fn queries(&self) -> Vec<Query> {
        let all = Query { labels: self.wanted.labels.clone(), ..Query::all(&NODE) };
        match &self.wanted.names[..] {
            [] => vec![all],
            names => names.iter().map(|name| all.clone().named(name)).collect(),
        }
    }

    async fn look_at_selection(&self, cx: &Look<'_>) -> Result<Verdict, Fault> {
        let (queries, projection) = (self.queries(), NodeInfo::projection(cx));
        let views = try_join_all(queries.iter().map(|query| cx.view(query, &projection))).await?;
        let nodes = Vec::from_iter(views.iter().flat_map(View::values));
        let verdict = match self.shortfall(cx, &nodes).await {
            Some(shortfall) => shortfall,
            None => self.look_at_each(cx, &nodes).await?,
        };
        Ok(verdict.detail("matched", nodes.len()))
    }

    /// The verdict if a node that was named is missing, or too few match.
    async fn shortfall(&self, cx: &Look<'_>, nodes: &[&NodeInfo]) -> Option<Verdict> {
        let wanted = &self.wanted;
        let is_missing = |name: &&String| !nodes.iter().any(|node| node.name == **name);
        let missing = Vec::from_iter(wanted.names.iter().filter(is_missing).cloned());
        if missing.is_empty() {
            let message = format!("it found {} and needs {}", count(nodes.len(), "node"), wanted.min_count);
            let hint = "Check the selectors and `min_count`, and that each kubelet has registered its node.";
            let verdict = Verdict::pending(reason::NO_MATCHES, message).hint(hint);
            return (nodes.len() < wanted.min_count).then_some(verdict);
        }
        let selected = if wanted.labels.is_some() { " with these labels" } else { "" };
        let message = format!("there is no node {}{selected}", some_of(&missing, 5));
        let mut verdict = Verdict::pending(reason::NOT_FOUND, message)
            .hint("Use the name that `kubectl get nodes` shows, and check that the kubelet has registered.");
        if let Ok(all) = cx.view(&Query::all(&NODE), &Projection::new(|_| ()).metadata_only()).await
            && all.first().is_some()
        {
            verdict.append(&format!("the cluster has {}", some_of(all.iter().map(|(key, ())| &key.name), 5)));
        }
        Some(verdict.detail("missing", missing))
    }

    async fn look_at_each(&self, cx: &Look<'_>, nodes: &[&NodeInfo]) -> Result<Verdict, Fault> {
        let pods = Pods::for_selection_of(nodes.len());
        let verdicts = try_join_all(nodes.iter().map(|node| self.look_at(cx, node, pods))).await?;
        if let ([_], [verdict]) = (&self.wanted.names[..], &verdicts[..]) {
            return Ok(verdict.clone());
        }
        let parts = nodes.iter().zip(verdicts).map(|(node, mut verdict)| {
            let target = format!("node {}", node.name);
            verdict.caveats = verdict.caveats.iter().map(|caveat| caveat.about(&target)).collect();
            Part { target, verdict }
        });
        let mut parts = Vec::from_iter(parts);
        parts.sort_by_key(|part| rank(&part.verdict));
        let (reason, state) = match self.wanted.state {
            State::Ready => (reason::READY, "ready"),
            State::Drainable => (reason::DRAINABLE, "drainable"),
            State::Drained => (reason::DRAINED, "drained"),
        };
        let message = format!("every node is {state}: {}", some_of(nodes.iter().map(|node| &node.name), 5));
        Ok(combine(parts, Verdict::ready(reason, message)))
    }

    async fn look_at(&self, cx: &Look<'_>, node: &NodeInfo, pods: Pods) -> Result<Verdict, Fault> {
        let verdict = match self.wanted.state {
            State::Ready => Box::pin(ready::look(cx, node, pods, &self.kubelets)).await?,
            State::Drainable => Box::pin(drainable::look(cx, node, pods, &self.kubelets)).await?,
            State::Drained => Box::pin(drained::look(cx, node, pods)).await?,
        };
        let mismatch = self.wanted.version.as_ref().filter(|wanted| !wanted.matches(&node.version));
        let mismatch = mismatch.map(|wanted| {
            let message = format!("its kubelet has version {}, not {wanted}", node.version);
            Verdict::pending(reason::VERSION_MISMATCH, message)
                .hint("Check that the new kubelet was installed, and that its service was restarted.")
        });
        Ok(all_of(verdict, mismatch).detail("version", node.version.as_str()))
    }
}

/// The verdict of a part that has nothing to add to the message.
fn no_objection() -> Verdict {
    Verdict::ready(reason::READY, "")
}

/// Faults explain most, and a wait for the kubelet explains least.
fn rank(verdict: &Verdict) -> impl Ord + use<> {
    (verdict.is_ready(), !verdict.reason.is_fault(), verdict.reason == reason::AWAITING_KUBELET)
}

/// `first` if all are ready. Otherwise the one that explains most, with the other problems added.
fn all_of(first: Verdict, others: impl IntoIterator<Item = Verdict>) -> Verdict {
    let mut all = Vec::from_iter([first].into_iter().chain(others));
    all.sort_by_key(rank);
    let mut worst = all.remove(0);
    for other in all {
        if !other.is_ready() && other.reason != reason::AWAITING_KUBELET {
            worst.append(&other.message);
        }
        worst.caveats.extend(other.caveats);
    }
    worst
}

/// The problem that explains most, and how many others there are.
fn worst_of(mut problems: Vec<Verdict>) -> Option<Verdict> {
    problems.sort_by_key(rank);
    let mut problems = problems.into_iter();
    let mut worst = problems.next()?;
    if let others @ 1.. = problems.filter(|other| other.reason != reason::AWAITING_KUBELET).count() {
        worst.message += &format!(" (and {})", count(others, "other problem"));
    }
    Some(worst)
}

#[async_trait(?Send)]
impl Check for Node {
    fn target(&self) -> String {
        let names = match &self.wanted.names[..] {
            [] => "all".to_owned(),
            names => some_of(names, 5),
        };
        match &self.wanted.labels {
            Some(labels) => format!("{names} with {labels}"),
            None => names,
        }
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let looks_once = *self.looks_once.get_or_init(|| cx.time_left().is_zero());
        loop {
            let verdict = self.look_at_selection(cx).await?;
            if !looks_once || verdict.reason != reason::AWAITING_KUBELET || cx.run_age() > LONGEST_SINGLE_LOOK
            {
                return Ok(verdict);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
