//! What one check has said so far.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::report::Change;
use health::verdict::{Status, Verdict};

const LONGEST_TIMELINE: usize = 20;

#[derive(Default)]
pub struct Record {
    pub verdict: Option<Verdict>,
    /// When the cluster last vouched for it.
    pub answered_at: Option<Instant>,
    /// Since when it has been ready, with every state in between judged.
    pub ready_since: Option<Instant>,
    /// Whether it has been ready and then not.
    pub has_lapsed: bool,
    pub timeline: Vec<Change>,
    /// The last verdict that was not `unknown`, and when the cluster last vouched for it.
    last_seen: Option<(Verdict, Instant)>,
}

impl Record {
    pub fn status(&self) -> Option<Status> {
        self.verdict.as_ref().map(|verdict| verdict.status)
    }

    /// Whether the timeline would show this as a change.
    pub fn is_news(&self, verdict: &Verdict) -> bool {
        self.timeline.last().is_none_or(|last| last.status != verdict.status || last.reason != verdict.reason)
    }

    pub fn add(&mut self, verdict: Verdict, answered_at: Instant, elapsed: Duration) {
        if self.is_news(&verdict) {
            if self.timeline.len() == LONGEST_TIMELINE {
                self.timeline.remove(1);
            }
            self.timeline.push(Change { elapsed, status: verdict.status, reason: verdict.reason.clone() });
        }
        self.has_lapsed |= self.ready_since.is_some() && verdict.status == Status::Pending;
        self.ready_since = verdict.is_ready().then(|| self.ready_since.unwrap_or_else(Instant::now));
        if let Some(seen) = self.verdict.replace(verdict).filter(|earlier| earlier.status != Status::Unknown)
        {
            self.last_seen = self.answered_at.map(|at| (seen, at));
        }
        self.answered_at = Some(answered_at);
    }

    /// The verdict, with the last thing seen if it is `unknown`.
    pub fn conclusion(&self) -> Option<Verdict> {
        let mut verdict = self.verdict.clone()?;
        if let Some((seen, at)) = self.last_seen.as_ref().filter(|_| verdict.status == Status::Unknown) {
            let ago = at.elapsed().as_secs();
            verdict.message += &format!("; last seen {ago} s ago: {}: {}", seen.reason, seen.message);
            let last_seen =
                json!({"status": seen.status, "reason": seen.reason, "message": seen.message, "age": ago});
            verdict = verdict.detail("last_seen", last_seen);
        }
        Some(verdict)
    }
}
