//! For how long a check has shown a fault, as opposed to progress, without a break.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use health::verdict::{Reason, Status, Verdict, reason};

/// A container that crashes again within this time was in one crash loop all along.
const BRIEF_RUN: Duration = Duration::from_secs(60);
/// The kubelet shows these between the back-offs of a crash loop.
const CRASHES: [Reason; 3] = [reason::OOM_KILLED, reason::START_ERROR, reason::RUN_CONTAINER_ERROR];
const PULLS: [Reason; 2] = [reason::ERR_IMAGE_PULL, reason::IMAGE_PULL_BACK_OFF];

/// Its namespace, pod and name.
type Container = [String; 3];

pub struct Faults<'a> {
    /// If there are any, only these count.
    only: &'a [Reason],
    since: Option<Instant>,
    crash_loops: HashMap<Container, CrashLoop>,
}

struct CrashLoop {
    since: Instant,
    /// None while the container is down.
    running_since: Option<Instant>,
}

impl<'a> Faults<'a> {
    pub fn new(only: &'a [Reason]) -> Self {
        Self { only, since: None, crash_loops: HashMap::new() }
    }

    /// None unless the last verdict showed a fault.
    pub fn since(&self) -> Option<Instant> {
        self.since
    }

    pub fn observe(&mut self, verdict: &Verdict) {
        let now = Instant::now();
        self.crash_loops.retain(|_, each| now - *each.running_since.get_or_insert(now) < BRIEF_RUN);
        let faults = Vec::from_iter(parts(verdict).filter(|(_, part)| self.counts(part)));
        let crashed = Vec::from_iter(faults.iter().filter_map(|(_, part)| crashed_container(part)));
        let loops = crashed.iter().filter_map(|container| Some(self.crash_loops.get(container)?.since));
        let since = loops.chain(self.since).min().unwrap_or(now);
        self.since = (!faults.is_empty()).then_some(since);
        for container in crashed {
            self.crash_loops.insert(container, CrashLoop { since, running_since: None });
        }
    }

    /// The verdict, made to speak of its first fault.
    pub fn led_by_fault(&self, verdict: &Verdict) -> Verdict {
        match parts(verdict).find(|(_, part)| self.counts(part)) {
            Some((Some(target), part)) => Verdict {
                reason: part.reason.clone(),
                message: format!("{target}: {}", part.message),
                hint: part.hint.clone(),
                ..verdict.clone()
            },
            _ => verdict.clone(),
        }
    }

    fn counts(&self, verdict: &Verdict) -> bool {
        if self.only.is_empty() {
            // A cluster that cannot be seen has shown nothing.
            return matches!(verdict.status, Status::Pending | Status::Failed) && verdict.reason.is_fault();
        }
        let continues_loop =
            || crashed_container(verdict).is_some_and(|it| self.crash_loops.contains_key(&it));
        !verdict.is_ready()
            && (self.only.iter().any(|named| covers(named, &verdict.reason)) || continues_loop())
    }
}

/// The verdict itself, then each of its parts that is not ready, then the faults behind them, with their targets.
pub fn parts(verdict: &Verdict) -> impl Iterator<Item = (Option<&str>, &Verdict)> {
    let listed = verdict.problems.iter().flat_map(|problems| &problems.listed);
    let behind = verdict.faults.iter().chain(listed.clone().flat_map(|part| &part.verdict.faults));
    let parts = listed.chain(behind.filter(|_| !verdict.is_ready()));
    [(None, verdict)].into_iter().chain(parts.map(|part| (Some(part.target.as_str()), &part.verdict)))
}

/// Whether the reason that the user named stands for the one shown, as another state of one fault.
fn covers(named: &Reason, shown: &Reason) -> bool {
    named == shown
        || (PULLS.contains(named) && PULLS.contains(shown))
        || (*named == reason::CRASH_LOOP_BACK_OFF && CRASHES.contains(shown))
}

fn crashed_container(verdict: &Verdict) -> Option<Container> {
    let is_crash = covers(&reason::CRASH_LOOP_BACK_OFF, &verdict.reason) || verdict.reason == reason::ERROR;
    let culprit = verdict.culprit.as_ref().filter(|_| is_crash)?;
    Some([&culprit.namespace, &culprit.pod, &culprit.container].map(String::clone))
}
