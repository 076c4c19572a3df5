//! Probes that run side by side, and say at any moment where each is stuck.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::{Instant, timeout};

use crate::cluster::pace::hedged;
use crate::cluster::{Fault, Look};
use health::verdict::{Verdict, reason};

/// A server counts as silent after this long, plus twice what it took before.
const PATIENCE: Duration = Duration::from_secs(1);
/// A connection that hangs must not hide a server that has come up since.
const HEDGE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Keeps the probes of many servers together to about 50 a second.
const PAUSE_SHARE: Duration = Duration::from_millis(20);
const PAUSE_WHEN_READY: Duration = Duration::from_secs(5);
pub const LONGEST_CONNECT: Duration = Duration::from_secs(10);
const LONGEST_RESPONSE: Duration = Duration::from_secs(30);

/// One probe under way.
pub struct Attempt {
    /// Its verdict if it gets no further.
    so_far: RefCell<Option<Verdict>>,
    /// How long a server may take to respond. It grows, so that a short run is not held up.
    pub response_limit: Duration,
}

impl Attempt {
    fn new(cx: &Look) -> Self {
        Self {
            so_far: RefCell::default(),
            response_limit: cx.run_age().clamp(LONGEST_CONNECT, LONGEST_RESPONSE),
        }
    }

    /// Does one step, which ends as `if_silent` when `limit` is up.
    pub async fn step<T>(
        &self,
        limit: Duration,
        if_silent: Verdict,
        work: impl Future<Output = T>,
    ) -> Result<T, Verdict> {
        self.expect(if_silent.clone());
        timeout(limit, work).await.map_err(|_| self.so_far.borrow().clone().unwrap_or(if_silent))
    }

    /// Notes how far it has come.
    pub fn expect(&self, if_silent: Verdict) {
        self.so_far.replace(Some(if_silent));
    }
}

#[derive(Default)]
pub struct Attempts {
    /// How long the last round took, if it passed.
    took: Cell<Duration>,
}

impl Attempts {
    pub async fn run_one(
        &self,
        cx: &Look<'_>,
        probe: impl AsyncFn(&Attempt) -> Verdict,
    ) -> Result<Verdict, Fault> {
        self.run(cx, &[()], async |(), attempt| Ok(probe(attempt).await), |mut only| only.remove(0)).await
    }

    /// Probes every target once, and has the check run again in good time.
    /// `conclude` gets a verdict for each target, in their order.
    pub async fn run<T>(
        &self,
        cx: &Look<'_>,
        targets: &[T],
        probe: impl AsyncFn(&T, &Attempt) -> Result<Verdict, Fault>,
        conclude: impl Fn(Vec<Verdict>) -> Verdict,
    ) -> Result<Verdict, Fault> {
        let began = Instant::now();
        let attempts: Vec<_> = targets.iter().map(|_| Attempt::new(cx)).collect();
        let probes = try_join_all(targets.iter().zip(&attempts).map(async |(target, attempt)| {
            let _turn = cx.turn_to_probe().await;
            let again = async || probe(target, &Attempt::new(cx)).await;
            let verdict = hedged(probe(target, attempt), HEDGE, again).await?;
            attempt.so_far.replace(Some(verdict.clone()));
            Ok(verdict)
        }));
        let so_far = || {
            let unprobed =
                || Verdict::unknown(reason::NOT_CHECKED, "its probe has not ended").hint("Allow more time.");
            Some(conclude(
                attempts.iter().map(|each| each.so_far.borrow().clone().unwrap_or_else(unprobed)).collect(),
            ))
        };
        let verdict = match cx.report_while(probes, PATIENCE + self.took.get() * 2, so_far).await? {
            Ok(verdicts) => conclude(verdicts?),
            Err(overtaken) => overtaken,
        };
        self.took.set(if verdict.is_ready() { began.elapsed() } else { Duration::ZERO });
        let pause =
            (cx.run_age() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(PAUSE_SHARE * targets.len() as u32);
        cx.again_in(if verdict.is_ready() { PAUSE_WHEN_READY.max(pause) } else { pause });
        Ok(verdict)
    }
}
