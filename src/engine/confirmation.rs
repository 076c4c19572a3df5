//! Proves that checks which each say "ready" have held together, and for long enough.
//!
//! Their verdicts rest on things seen at different times, some through watches that lag. So once all
//! are ready a round begins: probes are repeated, and then every feed is read again. If no check has
//! lapsed by the time that each feed has caught up with its read, all held when the round began.

use std::time::Duration;

use tokio::time::Instant;

use super::tracker::Tracker;
use crate::cluster::{Cluster, Evidence};
use text::some_of;

/// A round that begins this soon after the last check turned ready is part of the same look.
const PROMPTLY: Duration = Duration::from_millis(100);

pub struct Confirmation<'a> {
    cluster: &'a Cluster,
    stable_for: Duration,
    round: Option<Round>,
}

struct Round {
    /// Since when all have been ready.
    ready_since: Instant,
    /// When the probes had ended.
    reads_from: Option<Instant>,
}

impl<'a> Confirmation<'a> {
    pub fn new(cluster: &'a Cluster, stable_for: Duration) -> Self {
        Self { cluster, stable_for, round: None }
    }

    pub fn is_under_way(&self) -> bool {
        self.round.is_some()
    }

    /// Since when a check has been ready with nothing missed. Time in which nothing could be seen does not count.
    pub fn steady_since(&self, tracker: &Tracker) -> Option<Instant> {
        let ready_since = tracker.record().ready_since?;
        let client = self.cluster.client.as_ref().filter(|_| tracker.needs_cluster());
        let evidence = tracker.evidence().filter(|_| !self.stable_for.is_zero());
        let gaps =
            [client.and_then(|client| client.blind_until()), evidence.and_then(|each| each.watched_from())];
        gaps.into_iter().flatten().chain([ready_since]).max()
    }

    /// Takes the next step, and returns the checks that it still waits for: none is a pass.
    pub fn advance<'t, 'r>(&mut self, trackers: &[&'t Tracker<'r>]) -> Vec<&'t Tracker<'r>> {
        let starts = trackers.iter().map(|tracker| Some((self.steady_since(tracker)?, *tracker)));
        let starts = trackers.iter().all(|tracker| tracker.is_ready()).then(|| starts.flatten());
        let Some((ready_since, latest)) = starts.and_then(|starts| starts.max_by_key(|(since, _)| *since))
        else {
            self.round = None;
            return trackers.to_vec();
        };
        self.round.take_if(|round| round.ready_since != ready_since);
        let (now, due) = (Instant::now(), ready_since + self.stable_for);
        // Only a watch shows what came and went, but its proof takes a second. That is spent where it may matter.
        let needs_events = !self.stable_for.is_zero() || trackers.iter().any(|each| each.record().has_lapsed);
        let has_events = |evidence: &Evidence| !needs_events || evidence.watch_until(due);
        if now < due {
            if now + Evidence::NOTICE >= due {
                trackers
                    .iter()
                    .filter_map(|tracker| tracker.evidence())
                    .for_each(|each| _ = has_events(&each));
            }
            return trackers.to_vec();
        }
        if self.round.is_none() {
            // The look with which the last check turned ready has only just probed.
            let is_prompt = self.stable_for.is_zero() && now < ready_since + PROMPTLY;
            let last_look = latest.evidence().filter(|_| is_prompt);
            for tracker in trackers {
                let own = last_look.as_ref().filter(|_| std::ptr::eq(*tracker, latest));
                tracker.demand(own.map_or(now, |look| look.began));
            }
            let is_one_list = last_look.is_some_and(|look| look.is_one_list() && !look.has_changed());
            if trackers.len() == 1 && is_one_list && latest.has_met_demand() {
                return Vec::new();
            }
        }
        let round = self.round.get_or_insert(Round { ready_since, reads_from: None });
        let mut awaited = trackers.to_vec();
        if round.reads_from.is_none() && trackers.iter().any(|tracker| !tracker.has_met_demand()) {
            awaited.retain(|tracker| !tracker.has_met_demand());
            return awaited;
        }
        let reads_from = *round.reads_from.get_or_insert(now);
        let is_proven = |evidence: &Evidence| {
            evidence.read_since(reads_from) & has_events(evidence) && !evidence.has_changed()
        };
        awaited.retain(|tracker| !tracker.evidence().is_some_and(|evidence| is_proven(&evidence)));
        awaited
    }

    /// Has each check say what its pass could not rule out.
    pub fn qualify(&self, trackers: &[&Tracker]) {
        let Some(round) = self.round.as_ref().filter(|_| !self.stable_for.is_zero()) else {
            return;
        };
        for (tracker, evidence) in trackers.iter().filter_map(|each| Some((each, each.evidence()?))) {
            let resources = some_of(evidence.unwatched_since(round.ready_since), 3);
            if !resources.is_empty() {
                let warning = format!(
                    "{resources} could not be watched, so `stable_for` may have missed a brief failure"
                );
                tracker.record_unverified("watch", warning);
            }
        }
    }
}
