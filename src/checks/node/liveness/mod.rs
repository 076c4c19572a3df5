//! Proof that a kubelet is alive now. A Node stays Ready for most of a minute after its kubelet has died.
//!
//! A time from a node is compared only with another from that node, so its clock may be wrong.

#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::time::Instant;

use super::kubelet::{self, Answer};
use super::node_info::NodeInfo;
use super::system_pods::Boot;
use super::{POLL, no_objection};
use crate::causes::confirm_named;
use crate::cluster::{Fault, Look, Projection, Query};
use health::object::kinds::{EVENT, LEASE};
use health::object::{string, time};
use health::verdict::{Verdict, reason};

const DEFAULT_PERIOD: Duration = Duration::from_secs(10);
/// How late a renewal may be.
const GRACE: Duration = Duration::from_secs(3);
/// How long an answer is kept while nothing suggests that the next would differ.
const ANSWER_LIFETIME: Duration = Duration::from_secs(5);
const HINT: &str = "Read the kubelet's log on that node, for example with `journalctl -u kubelet`. \
                    Check that it runs, and that it can reach the API server.";

/// What a run has seen of each node.
#[derive(Default)]
pub struct Kubelets(RefCell<HashMap<String, Rc<History>>>);

#[derive(Default)]
pub struct History {
    heartbeats: RefCell<Heartbeats>,
    /// The last answer, when it was asked for, and how long it is kept.
    answer: RefCell<Option<(Rc<Answer>, Instant, Duration)>>,
    pub boot: RefCell<Boot>,
}

pub struct Liveness {
    pub verdict: Verdict,
    pub answer: Rc<Answer>,
    /// For how long this kubelet process has been known to be alive.
    pub alive_for: Option<Duration>,
    /// Whether the run has seen its Lease renewed on time. None until a renewal has come or is overdue.
    pub is_renewed: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Lease {
    renewed: Option<Timestamp>,
    period: Duration,
}

impl Lease {
    fn of(lease: &Value) -> Self {
        let duration = lease["spec"]["leaseDurationSeconds"].as_u64().map(Duration::from_secs);
        let period = duration.map_or(DEFAULT_PERIOD, |duration| duration / 4);
        Self { renewed: time(&lease["spec"]["renewTime"]), period }
    }
}

impl Kubelets {
    pub fn of(&self, node: &NodeInfo) -> Rc<History> {
        Rc::clone(self.0.borrow_mut().entry(node.name.clone()).or_default())
    }
}

impl Liveness {
    /// The objection of the rule for a Node, which dates its Lease by the clock. That clock may be wrong,
    /// so a renewal overrules it, and is waited for.
    pub async fn missed_renewal(&self, cx: &Look<'_>, node: &NodeInfo) -> Result<Option<Verdict>, Fault> {
        if self.is_renewed == Some(true) {
            return Ok(None);
        }
        let by_clock = confirm_named(cx, [&node.assessment]).await?.remove(0).into_owned().verdict;
        let missed = Some(by_clock).filter(|verdict| verdict.reason == reason::KUBELET_NOT_RESPONDING);
        Ok(missed.map(|missed| if self.is_renewed.is_none() { awaiting(missed.message) } else { missed }))
    }
}

impl History {
    /// With no answer and no right to read the Lease, nothing can be proven: that is a fault.
    pub async fn liveness(&self, cx: &Look<'_>, node: &NodeInfo, with_pods: bool) -> Result<Liveness, Fault> {
        let query = Query::within(&LEASE, "kube-node-lease").named(&node.name);
        let projection = Projection::new(Lease::of);
        let (answer, lease) = futures::join!(self.answer(cx, node, with_pods), cx.view(&query, &projection));
        let lease = match lease {
            Err(fault) if fault.is_forbidden() && !matches!(*answer, Answer::Unavailable) => None,
            lease => lease?.first().copied(),
        };
        let started = match &*answer {
            Answer::Healthy(report) if report.started.is_some() => report.started,
            _ => last_start(cx, node).await?,
        };
        let liveness = self.heartbeats.borrow_mut().observe(node, lease, answer, started, Instant::now());
        match liveness.verdict.is_ready() {
            true => cx.again_in(GRACE),
            false => self.ask_again_soon(cx),
        }
        Ok(liveness)
    }

    /// The same for a verdict that can do without it.
    pub async fn liveness_if_allowed(
        &self,
        cx: &Look<'_>,
        node: &NodeInfo,
    ) -> Result<Result<Liveness, Verdict>, Fault> {
        match self.liveness(cx, node, false).await {
            Err(fault) if fault.is_forbidden() => {
                let warning = format!("its kubelet could not be checked: {}", fault.message);
                Ok(Err(no_objection().unverified("kubelet", warning)))
            }
            liveness => liveness.map(Ok),
        }
    }

    pub fn ask_again_soon(&self, cx: &Look) {
        cx.again_in(POLL);
        if let Some((answer, _, lifetime)) = &mut *self.answer.borrow_mut()
            && !matches!(**answer, Answer::Unavailable)
        {
            *lifetime = POLL;
        }
    }

    async fn answer(&self, cx: &Look<'_>, node: &NodeInfo, with_pods: bool) -> Rc<Answer> {
        let kept = self.answer.borrow().clone().filter(|(_, at, lifetime)| at.elapsed() < *lifetime);
        match kept {
            Some((answer, ..)) if matches!(*answer, Answer::Unavailable) => return answer,
            Some((answer, at, _)) if cx.is_fresh(at) => {
                cx.rely_on(at);
                return answer;
            }
            _ => {}
        }
        let asked = Instant::now();
        let answer = Rc::new(kubelet::ask(cx, &node.name, with_pods).await);
        self.answer.replace(Some((Rc::clone(&answer), asked, ANSWER_LIFETIME)));
        answer
    }
}

/// When the kubelet last announced its start, if its event is still there and may be read.
async fn last_start(cx: &Look<'_>, node: &NodeInfo) -> Result<Option<Timestamp>, Fault> {
    let fields = Some("involvedObject.kind=Node,reason=Starting,source=kubelet".to_owned());
    let projection = Projection::filtering(|event| {
        Some((string(&event["involvedObject"]["name"]).to_owned(), time(&event["lastTimestamp"])?))
    });
    let query = Query { fields, ..Query::within(&EVENT, "default") };
    match cx.view_group(&query, &projection.grouped_by(|(node, _)| node), &node.name).await {
        Err(fault) if fault.is_forbidden() => Ok(None),
        starts => Ok(starts?.values().map(|(_, at)| *at).max()),
    }
}

#[derive(Default)]
struct Heartbeats {
    /// The latest, once one has been read. The first may be from before the run, so it proves nothing.
    latest: Option<Option<Timestamp>>,
    /// When the run last saw it advance, or else first read it.
    changed_at: Option<Instant>,
    has_advanced: bool,
    was_answering: bool,
    /// The latest start of the kubelet, and when the run learnt of it.
    start: Option<(Timestamp, Instant)>,
    alive_since: Option<Instant>,
    /// Since when no kubelet process has got past its start.
    starting_since: Option<Instant>,
}

impl Heartbeats {
    fn observe(
        &mut self,
        node: &NodeInfo,
        lease: Option<Lease>,
        answer: Rc<Answer>,
        started: Option<Timestamp>,
        now: Instant,
    ) -> Liveness {
        // A node with no Lease writes its status instead.
        self.add_heartbeat(lease.map_or(node.reported, |lease| lease.renewed), now);
        self.add_start(started, now);
        let is_answering = matches!(*answer, Answer::Healthy(_));
        if std::mem::replace(&mut self.was_answering, is_answering) && matches!(*answer, Answer::Refused(_)) {
            self.has_advanced = false;
        }
        let period = lease.map_or(DEFAULT_PERIOD, |lease| lease.period);
        let is_overdue = self.changed_at.is_some_and(|at| now - at > period + GRACE);
        let is_renewed = self.has_advanced && !is_overdue;
        let heartbeat = if lease.is_some() { "its Lease" } else { "its status" };
        // A real kubelet has no Lease either for its first ten seconds, but it reports a boot ID.
        let is_virtual = lease.is_none() && node.boot_id.is_empty();

        let verdict = match &*answer {
            Answer::Unhealthy(why) => not_responding(format!("its kubelet answers, but {why}")),
            Answer::Healthy(_) => self.unless_starting(node, period, now, "its kubelet answers"),
            _ if is_renewed => {
                self.unless_starting(node, period, now, &format!("its kubelet has renewed {heartbeat}"))
            }
            Answer::Refused(why) if !is_virtual || node.reported.is_some() => not_responding(format!(
                "its kubelet does not answer ({why}), and has not renewed {heartbeat}"
            )),
            _ if is_virtual => Verdict::ready(reason::READY, "it reports itself Ready").unverified(
                "kubelet",
                "it has no Lease and its kubelet could not be asked, so its status may be out of date",
            ),
            _ if is_overdue => not_responding(format!(
                "its kubelet has not renewed {heartbeat}, which it should do every {} s",
                period.as_secs()
            )),
            _ => awaiting(format!("its kubelet has not renewed {heartbeat} since the check began")),
        };
        self.alive_since = verdict.is_ready().then(|| self.alive_since.unwrap_or(now));
        let alive_for = self.alive_since.map(|since| now - since);
        Liveness { verdict, answer, alive_for, is_renewed: (is_renewed || is_overdue).then_some(is_renewed) }
    }

    fn add_heartbeat(&mut self, heartbeat: Option<Timestamp>, now: Instant) {
        match self.latest.replace(heartbeat) {
            None => self.changed_at = Some(now),
            Some(earlier) if heartbeat > earlier => (self.changed_at, self.has_advanced) = (Some(now), true),
            Some(_) => {}
        }
    }

    fn add_start(&mut self, started: Option<Timestamp>, now: Instant) {
        if let Some(started) = started.filter(|started| self.start.is_none_or(|(known, _)| known < *started))
        {
            self.start = Some((started, now));
            self.alive_since = None;
        }
    }

    /// A kubelet answers, and renews its Lease, before the part of its start that fails most often.
    /// It is past that once it has lived to renew its Lease again, or has written the node's status and
    /// still answers.
    fn unless_starting(&mut self, node: &NodeInfo, period: Duration, now: Instant, proof: &str) -> Verdict {
        let missing = self.start.and_then(|(started, learnt_at)| {
            // The status has its time in whole seconds.
            let is_current = |reported| started.duration_since(reported) < SignedDuration::from_secs(1);
            let is_first = |renewed: Timestamp| renewed.duration_since(started).unsigned_abs() < period / 2;
            if self.has_advanced && self.changed_at > Some(learnt_at + period / 2) {
                None
            } else if !node.reported.is_some_and(is_current) {
                Some("reported the node's status")
            } else {
                let is_unproven = !self.was_answering && self.latest.flatten().is_some_and(is_first);
                is_unproven.then_some("renewed its Lease again")
            }
        });
        self.starting_since = missing.map(|_| self.starting_since.unwrap_or(now));
        match missing.zip(self.starting_since) {
            None => Verdict::ready(reason::READY, proof),
            Some((step, since)) if now - since > period + GRACE => not_responding(format!(
                "its kubelet starts but has not {step}, so it keeps restarting or cannot reach the API server"
            )),
            Some((step, _)) => awaiting(format!("its kubelet has started, but has not {step} yet")),
        }
    }
}

fn not_responding(message: impl Into<String>) -> Verdict {
    Verdict::pending(reason::KUBELET_NOT_RESPONDING, message).hint(HINT)
}

pub fn awaiting(message: impl Into<String>) -> Verdict {
    Verdict::pending(reason::AWAITING_KUBELET, message)
        .hint("Allow at least 30 s. If this lasts, read the kubelet's log on that node.")
}
