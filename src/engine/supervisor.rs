//! Decides when a run ends: with a pass that is confirmed, a required check that is hopeless, or the deadline.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::confirmation::Confirmation;
use super::early_failure::EarlyFailure;
use super::last_look::{LastLook, OVERTIME};
use super::tracker::Tracker;
use crate::cluster::Cluster;
use crate::options::Request;
use health::predicate::stop_expressions_at;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// A probe of this age need not be repeated yet.
const RECENT_PROBE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(50);

pub struct Supervisor<'a> {
    trackers: &'a [Tracker<'a>],
    last_looks: Vec<LastLook<'a>>,
    early_failures: Vec<EarlyFailure<'a>>,
    cluster: &'a Cluster,
    request: &'a Request,
    began: Instant,
    of_all: Confirmation<'a>,
    /// For a pass at the deadline, beside an optional check that is not ready.
    of_required: Confirmation<'a>,
    probed_at: Instant,
    failed_at: Option<Instant>,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        trackers: &'a [Tracker<'a>],
        cluster: &'a Cluster,
        request: &'a Request,
        began: Instant,
    ) -> Self {
        Self {
            trackers,
            last_looks: trackers.iter().map(|tracker| LastLook::new(tracker, cluster, began)).collect(),
            early_failures: trackers.iter().map(EarlyFailure::new).collect(),
            cluster,
            request,
            began,
            of_all: Confirmation::new(cluster, request.stable_for),
            of_required: Confirmation::new(cluster, request.stable_for),
            probed_at: began,
            failed_at: None,
        }
    }

    /// Afterwards, the required checks are all ready only if that was confirmed.
    pub async fn until_the_end(mut self) {
        // An expression does not yield, so it must watch the time itself.
        stop_expressions_at((LastLook::limit(self.began, self.request.timeout) - OVERTIME).into_std());
        while !self.is_over(Instant::now()) {
            let _ = timeout(TICK, self.cluster.news.notified()).await;
        }
    }

    fn those(&self, holds: impl Fn(&Tracker) -> bool) -> Vec<&'a Tracker<'a>> {
        self.trackers.iter().filter(|tracker| holds(tracker)).collect()
    }

    /// Takes the next step.
    fn is_over(&mut self, now: Instant) -> bool {
        let timeout = self.request.timeout;
        self.early_failures.iter_mut().for_each(EarlyFailure::advance);
        let is_time_over = self.advance_last_looks();
        let required = self.those(|tracker| tracker.is_required());
        if required.iter().any(|tracker| tracker.is_hopeless()) && !timeout.is_zero() {
            // The other checks get a moment to say what they saw.
            let until = (*self.failed_at.get_or_insert(now)).min(self.began + timeout) + OVERTIME / 2;
            let have_spoken = self.trackers.iter().all(|tracker| tracker.record().verdict.is_some());
            return have_spoken || now > until;
        }
        self.repeat_probes(now);
        let may_pass = required.iter().all(|tracker| tracker.is_ready());
        let hopeful = self.those(|tracker| !tracker.is_hopeless());
        let mut awaited = self.of_all.advance(&hopeful);
        if awaited.is_empty() && may_pass {
            self.of_all.qualify(&hopeful);
            return true;
        }
        if hopeful.len() > required.len() && now >= LastLook::start(self.cluster, self.began, timeout) {
            awaited = self.of_required.advance(&required);
        }
        let is_confirming = may_pass && !awaited.is_empty();
        if now < LastLook::limit(self.began, timeout) && (!is_time_over || is_confirming) {
            return false;
        }
        self.withdraw_what_is_unproven(&awaited);
        self.of_required.qualify(&required);
        true
    }

    /// Returns whether the time of every check is over.
    fn advance_last_looks(&mut self) -> bool {
        let mut is_all_over = true;
        for last_look in &mut self.last_looks {
            let (is_over, has_own_time) =
                (last_look.advance(), last_look.tracker.timeout() < self.request.timeout);
            if is_over && has_own_time {
                last_look.end_own_time();
            }
            is_all_over &= is_over && !has_own_time;
        }
        is_all_over
    }

    /// A watch shows every change to an object, but a probe only a moment.
    fn repeat_probes(&mut self, now: Instant) {
        let is_due = !self.request.stable_for.is_zero() && now >= self.probed_at + PROBE_INTERVAL;
        if is_due && !self.of_all.is_under_way() && !self.of_required.is_under_way() {
            self.probed_at = now;
            self.those(|tracker| tracker.is_ready())
                .iter()
                .for_each(|tracker| tracker.demand(now - RECENT_PROBE));
        }
    }

    fn withdraw_what_is_unproven(&self, unconfirmed: &[&Tracker]) {
        let wanted = self.request.stable_for;
        for last_look in &self.last_looks {
            last_look.withdraw_if_unproven();
            let lasted = self.of_all.steady_since(last_look.tracker).map(|since| since.elapsed());
            if let Some(lasted) = lasted.filter(|lasted| *lasted < wanted) {
                let (lasted, wanted) = (lasted.as_secs_f64(), wanted.as_secs_f64());
                last_look
                    .tracker
                    .record_unstable(format!("ready for only {lasted:.1} s of the {wanted} s asked for"));
            }
        }
        if self.those(|tracker| tracker.is_required() && !tracker.is_ready()).is_empty() {
            for tracker in unconfirmed {
                tracker.record_unstable("ready, but the deadline came before that was confirmed".to_owned());
            }
        }
    }
}
