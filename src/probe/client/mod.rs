//! Probing as an ordinary client would, for `http` and `tcp`. Each probe comes to a verdict of its own.

mod service;
mod step;
mod via;

use std::hash::Hash;
use std::time::Duration;

use futures::future::try_join_all;

pub use service::{Request, Service};
pub use step::{Attempt, Reply, Step, dial, secure, through_proxy};
pub use via::{PortTest, Via, Way};

use super::memory::{Memory, Outcome};
use super::prober::conclude_after;
use crate::cluster::{Fault, Look};
use health::verdict::{Verdict, reason};

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

impl Outcome for Verdict {
    fn has_failed(&self) -> bool {
        !self.is_ready()
    }

    fn pause(&self, run_age: Duration) -> Duration {
        (run_age / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }
}

fn unfinished() -> Verdict {
    Verdict::unknown(reason::NOT_CHECKED, "its probe has not ended").hint("Allow more time.")
}

/// Probes of addresses that no Service stands for.
pub struct Addresses<Target = ()>(Memory<Target, Verdict>);

impl<Target> Default for Addresses<Target> {
    fn default() -> Self {
        Self(Memory::default())
    }
}

impl Addresses {
    pub fn without_cluster() -> Self {
        Self(Memory::without_api_server())
    }

    pub async fn probe_one(
        &self,
        cx: &Look<'_>,
        probe: impl AsyncFn(&Attempt) -> Verdict,
    ) -> Result<Verdict, Fault> {
        self.probe(cx, &[()], async |(), attempt| probe(attempt).await, |mut only| only.remove(0)).await
    }
}

impl<Target: Clone + Eq + Hash> Addresses<Target> {
    /// `combine` gets a verdict for each target, in their order.
    pub async fn probe(
        &self,
        cx: &Look<'_>,
        targets: &[Target],
        probe: impl AsyncFn(&Target, &Attempt) -> Verdict,
        combine: impl Fn(Vec<Verdict>) -> Verdict,
    ) -> Result<Verdict, Fault> {
        let (memory, probe) = (&self.0, &probe);
        memory.keep_only(targets);
        let probes = targets.iter().map(|target| {
            memory.refresh_hedged(cx, target, async |attempt| Ok(probe(target, attempt).await))
        });
        let judge = |target| {
            let verdict = memory.seen(target, unfinished)?;
            if verdict.has_failed() {
                memory.retry(cx, target);
            }
            Some(verdict)
        };
        let so_far = || {
            let verdicts = Vec::from_iter(targets.iter().map(judge));
            let is_decided = !verdicts.contains(&None) || verdicts.iter().flatten().any(Verdict::has_failed);
            is_decided
                .then(|| combine(verdicts.into_iter().map(|each| each.unwrap_or_else(unfinished)).collect()))
        };
        conclude_after(cx, try_join_all(probes), so_far).await
    }
}
