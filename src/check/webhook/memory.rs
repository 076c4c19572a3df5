//! What the probes have seen, and when each is due again. Probes leave lines in a webhook's log,
//! so a sound backend is left alone until its evidence is too old for the run's purpose.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::pace::hedged;
use crate::cluster::{Fault, Look};
use crate::probe::{Failure, Probe, Route, Sighting, Target};

const HEDGE: Duration = Duration::from_millis(1500);
const SHORTEST_PAUSE: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Keeps the probes of many broken backends together to about 50 a second.
const PAUSE_SHARE: Duration = Duration::from_millis(20);
/// An install is most likely to come up in this time.
const EAGER: Duration = Duration::from_secs(60);
/// A backend counts as silent after this long, plus twice what it took before.
pub const PATIENCE: Duration = Duration::from_secs(1);
/// About how many a probe takes from a laptop, with new connections for the proxy and a port-forward.
const ROUND_TRIPS: u32 = 12;

#[derive(Default)]
struct Entry {
    seen: Option<(Sighting, Instant)>,
    due: Option<Instant>,
    /// When a probe that is under way counts as silent.
    overdue: Option<Instant>,
    took: Duration,
}

#[derive(Default)]
pub struct Memory(RefCell<HashMap<Target, Entry>>);

impl Memory {
    fn with<T>(&self, target: &Target, act: impl FnOnce(&mut Entry) -> T) -> T {
        act(self.0.borrow_mut().entry(target.clone()).or_default())
    }

    /// Forgets backends that have gone, and probes that were dropped.
    pub fn keep_only(&self, targets: &[&Target]) {
        let targets: std::collections::HashSet<_> = targets.iter().collect();
        self.0
            .borrow_mut()
            .retain(|target, entry| entry.overdue.take().is_none() && targets.contains(&target));
    }

    /// Probes, unless what was seen still holds.
    pub async fn refresh(&self, cx: &Look<'_>, probe: Probe<'_>) -> Result<(), Fault> {
        let target = probe.target;
        let current = self.with(target, |entry| {
            let is_due = entry.due.is_some_and(|due| due <= Instant::now());
            entry.seen.take_if(|(_, at)| is_due || !cx.is_fresh(*at));
            entry.seen.as_ref().map(|(_, at)| *at)
        });
        if let Some(seen_at) = current {
            cx.rely_on(seen_at);
            return Ok(());
        }
        let _turn = cx.turn_to_probe().await;
        let began = Instant::now();
        let allowed = PATIENCE / 4 + cx.client().round_trip() * ROUND_TRIPS;
        self.with(target, |entry| entry.overdue = Some(began + allowed + entry.took * 2));
        let sighting = hedged(probe.run(), HEDGE, || probe.run()).await?;
        let is_silent = matches!(sighting.failure, Some((Failure::Silent, _)));
        // What we could not see may have been hidden by an outage of the API server.
        if is_silent || (sighting.failure.is_none() && sighting.certificate.is_err()) {
            cx.pulse().await?;
        }
        let took = if is_silent { Duration::ZERO } else { began.elapsed() };
        self.with(target, |entry| {
            *entry = Entry { seen: Some((sighting, Instant::now())), due: None, overdue: None, took }
        });
        Ok(())
    }

    /// None while its probe is under way and not yet overdue.
    pub fn sighting(&self, target: &Target) -> Option<Sighting> {
        self.with(target, |entry| match (&entry.seen, entry.overdue) {
            (Some((sighting, _)), _) => Some(sighting.clone()),
            (None, Some(overdue)) if overdue <= Instant::now() => {
                Some(Sighting::of(Failure::Silent, Route::Proxy))
            }
            _ => None,
        })
    }

    /// Has a backend that is not sound probed again soon.
    pub fn retry(&self, cx: &Look, target: &Target) {
        let has_failed = |entry: &&Entry| entry.seen.as_ref().is_some_and(|(seen, _)| seen.failure.is_some());
        let share = PAUSE_SHARE * self.0.borrow().values().filter(has_failed).count() as u32;
        let due = self.with(target, |entry| {
            let (sighting, seen_at) = entry.seen.as_ref()?;
            // A refused connection leaves no log line and costs one request.
            let is_cheap = matches!(sighting.failure, Some((Failure::Refused(_), _))) && cx.run_age() < EAGER;
            let pause = if is_cheap {
                SHORTEST_PAUSE
            } else {
                (cx.run_age() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            };
            Some(*entry.due.get_or_insert(*seen_at + pause.max(share)))
        });
        cx.again_in(due.map_or(SHORTEST_PAUSE, |due| due - Instant::now()));
    }
}
