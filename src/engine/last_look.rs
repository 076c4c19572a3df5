//! The end of one check's time. A watch can die silently, so an old verdict proves nothing:
//! just before its deadline a check must look again, and what it cannot vouch for is withdrawn.

use std::time::Duration;

use tokio::time::Instant;

use super::LONGEST_SINGLE_LOOK;
use super::faults::parts;
use super::tracker::Tracker;
use crate::cluster::{Cluster, Evidence};
use health::verdict::{Reason, Status, Verdict, reason};

/// How long before the deadline the last look begins, besides the time that looking takes.
const HEAD_START: Duration = Duration::from_secs(1);
/// What is this much older than the last look still counts for it.
const CURRENT: Duration = Duration::from_millis(200);
/// How long past the deadline a look may still end.
pub const OVERTIME: Duration = Duration::from_millis(600);
/// A single look still tries again for this long when the cluster does not answer.
const SINGLE_LOOK_RETRIES: Duration = Duration::from_millis(700);
/// And it waits for this long for evidence that is too young to trust, since nothing is known to be wrong.
const SINGLE_LOOK_AGEING: Duration = Duration::from_secs(7);
const TOO_YOUNG: [Reason; 3] = [reason::JUST_STARTED, reason::JUST_CHANGED, reason::ENDPOINTS_SETTLING];

/// How long a single look goes on while this is its verdict.
fn single_look_time(verdict: &Verdict) -> Duration {
    match verdict.status {
        Status::Unknown => SINGLE_LOOK_RETRIES,
        Status::Pending if parts(verdict).any(|(_, part)| TOO_YOUNG.contains(&part.reason)) => {
            SINGLE_LOOK_AGEING
        }
        _ => Duration::ZERO,
    }
}

pub struct LastLook<'a> {
    pub tracker: &'a Tracker<'a>,
    cluster: &'a Cluster,
    run_began: Instant,
    /// When it begins, and the oldest evidence that it takes.
    plan: Option<(Instant, Instant)>,
}

impl<'a> LastLook<'a> {
    pub fn new(tracker: &'a Tracker<'a>, cluster: &'a Cluster, run_began: Instant) -> Self {
        Self { tracker, cluster, run_began, plan: None }
    }

    /// When to begin a look that must have ended `timeout` into the run.
    pub fn start(cluster: &Cluster, run_began: Instant, timeout: Duration) -> Instant {
        run_began + timeout - (HEAD_START + cluster.time_to_look()).min(timeout / 2)
    }

    /// When even a look that is under way is waited for no more.
    pub fn limit(run_began: Instant, timeout: Duration) -> Instant {
        run_began + if timeout.is_zero() { LONGEST_SINGLE_LOOK } else { timeout + OVERTIME }
    }

    /// Takes the next step, and returns whether the check's time is over.
    pub fn advance(&mut self) -> bool {
        let (tracker, now, timeout) = (self.tracker, Instant::now(), self.tracker.timeout());
        if tracker.is_stopped() || now >= Self::limit(self.run_began, timeout) {
            return true;
        }
        if timeout.is_zero() {
            let verdict = &tracker.record().verdict;
            return verdict.as_ref().is_some_and(|verdict| now >= self.run_began + single_look_time(verdict));
        }
        if self.plan.is_none() {
            let start = Self::start(self.cluster, self.run_began, timeout);
            let since = (start - CURRENT - self.cluster.round_trip() * 3).max(self.run_began);
            self.plan = (now + Evidence::NOTICE >= since).then_some((start, since));
        }
        let (Some((start, since)), evidence) = (self.plan, tracker.evidence()) else {
            return false;
        };
        if now < start {
            evidence.inspect(|evidence| evidence.prepare_refresh(since));
            return false;
        }
        evidence.inspect(|evidence| evidence.refresh_since(since));
        if !self.has_answered() {
            tracker.demand(since);
        }
        now >= self.run_began + timeout && self.has_answered() && self.heard().iter().all(|heard| *heard)
    }

    fn since(&self) -> Instant {
        self.plan.map_or(self.run_began, |(_, since)| since)
    }

    fn has_answered(&self) -> bool {
        self.tracker.record().answered_at >= Some(self.since())
    }

    fn heard(&self) -> Vec<bool> {
        self.tracker.evidence().map(|evidence| evidence.heard_since(self.since())).unwrap_or_default()
    }

    /// Replaces a verdict that the last look has not vouched for.
    pub fn withdraw_if_unproven(&self) {
        let (tracker, status, heard) = (self.tracker, self.tracker.record().status(), self.heard());
        // A cause needs less proof than a pass: much of what was read only explains it.
        let is_heard = !heard.contains(&false) || (!tracker.is_ready() && heard.contains(&true));
        if tracker.is_stopped() || status == Some(Status::Unknown) || (self.has_answered() && is_heard) {
            return;
        }
        let unfinished = match self.cluster.client.as_ref().filter(|_| tracker.needs_cluster()) {
            None => "its probes had not ended by the deadline",
            Some(client) if client.is_receiving() => {
                "the API server's answers were still arriving at the deadline"
            }
            Some(_) if tracker.was_held_up_since(self.since()) => {
                "the API server answers, but the probes or dry runs had not ended by the deadline"
            }
            Some(client) if client.is_answering() => {
                "the API server answers, but the reads had not ended by the deadline"
            }
            Some(client) if client.retrying().is_some() && client.has_served_since(self.since()) => {
                "the API server is busy, and the reads that it refused had not been repeated by the deadline"
            }
            Some(client) if client.retrying().is_none() && client.is_idle() => {
                "the API server has answered, but its objects had not all been judged by the deadline"
            }
            Some(client) => {
                let silence = || client.silence(self.since().elapsed()).verdict();
                return tracker
                    .record_unobserved(client.retrying().map_or_else(silence, |fault| fault.verdict()));
            }
        };
        // A cause that was seen still stands, but a pass does not.
        if status.is_none() || tracker.is_ready() {
            tracker.record_unobserved(
                Verdict::unknown(reason::NOT_CHECKED, unfinished).hint("Allow more time."),
            );
        }
    }

    /// Ends a timeout of the check's own.
    pub fn end_own_time(&mut self) {
        self.withdraw_if_unproven();
        self.tracker.end_own_time();
        self.plan = None;
    }
}
