//! Fails a check whose fault has lasted for `fail_after`. A watch that died may have hidden the
//! recovery, so the fault must first be seen again in new reads.

use tokio::time::Instant;

use super::tracker::Tracker;

pub struct EarlyFailure<'a> {
    tracker: &'a Tracker<'a>,
    proof: Option<Proof>,
}

struct Proof {
    began: Instant,
    reads_ended: Option<Instant>,
}

impl<'a> EarlyFailure<'a> {
    pub fn new(tracker: &'a Tracker<'a>) -> Self {
        Self { tracker, proof: None }
    }

    /// Takes the next step.
    pub fn advance(&mut self) {
        let (tracker, now) = (self.tracker, Instant::now());
        if !tracker.is_fault_overdue() {
            self.proof = None;
            return;
        }
        // A single look has only just read.
        if tracker.timeout().is_zero() {
            return tracker.fail_early();
        }
        let proof = self.proof.get_or_insert(Proof { began: now, reads_ended: None });
        if proof.reads_ended.is_none() && tracker.evidence().is_none_or(|read| read.read_since(proof.began)) {
            proof.reads_ended = Some(now);
            tracker.demand(now);
        }
        if proof.reads_ended.is_some() && tracker.record().answered_at >= proof.reads_ended {
            tracker.fail_early();
        }
    }
}
