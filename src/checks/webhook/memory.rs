//! What probes have seen, and when each is due again. Probes leave lines in a webhook's log,
//! so what is sound is left alone until its evidence is too old for the run's purpose.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::{Fault, Look};

const SHORTEST_PAUSE: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Keeps the probes of many broken backends together to about 50 a second.
const PAUSE_SHARE: Duration = Duration::from_millis(20);
/// An install is most likely to come up in this time.
const EAGER: Duration = Duration::from_secs(60);
/// How often a probe that is overdue gets reported.
pub const PATIENCE: Duration = Duration::from_secs(1);
/// About how many a probe takes from a laptop, with new connections for the proxy and a port-forward.
const ROUND_TRIPS: u32 = 12;

/// What a probe comes back with.
pub trait ProbeOutcome: Clone {
    fn has_failed(&self) -> bool;

    /// Whether trying again leaves no line in a log and costs one request.
    fn is_cheap_to_repeat(&self) -> bool {
        false
    }
}

pub enum ProbeProgress<V> {
    UnderWay,
    /// `has_answered`: what it asks has given some answer since it last failed.
    Overdue {
        has_answered: bool,
    },
    /// While the next probe is overdue, a failure still stands.
    Done(V),
}

struct Entry<V> {
    last: Option<V>,
    /// When `last` was seen, for as long as it holds.
    seen_at: Option<Instant>,
    due: Option<Instant>,
    /// When the probe that is under way will have taken too long.
    overdue: Option<Instant>,
    took: Duration,
    has_answered: bool,
}

impl<V> Default for Entry<V> {
    fn default() -> Self {
        Self {
            last: None,
            seen_at: None,
            due: None,
            overdue: None,
            took: Duration::ZERO,
            has_answered: false,
        }
    }
}

pub struct Memory<K, V>(RefCell<HashMap<K, Entry<V>>>);

impl<K: Clone + Eq + Hash, V: ProbeOutcome> Memory<K, V> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    fn with<T>(&self, key: &K, act: impl FnOnce(&mut Entry<V>) -> T) -> T {
        act(self.0.borrow_mut().entry(key.clone()).or_default())
    }

    /// Forgets what has gone, and that probes which were dropped were under way.
    pub fn keep_only<'a>(&self, keys: impl IntoIterator<Item = &'a K>)
    where
        K: 'a,
    {
        let keys: HashSet<_> = keys.into_iter().collect();
        self.0.borrow_mut().retain(|key, entry| {
            entry.overdue = None;
            keys.contains(key)
        });
    }

    /// Probes, unless what was seen still holds. `probe` gets the last outcome, and how long it should take.
    pub async fn refresh(
        &self,
        cx: &Look<'_>,
        key: &K,
        probe: impl AsyncFnOnce(Option<V>, Duration) -> Result<V, Fault>,
    ) -> Result<(), Fault> {
        let seen_at = self.with(key, |entry| {
            let is_due = entry.due.is_some_and(|due| due <= Instant::now());
            entry.seen_at.take_if(|at| is_due || !cx.is_fresh(*at));
            entry.seen_at
        });
        if let Some(seen_at) = seen_at {
            cx.rely_on(seen_at);
            return Ok(());
        }
        let _turn = cx.turn_to_probe().await;
        let began = Instant::now();
        let (last, allowed) = self.with(key, |entry| {
            let allowed = PATIENCE / 4 + cx.client().round_trip() * ROUND_TRIPS + entry.took * 2;
            entry.overdue = Some(began + allowed);
            (entry.last.clone(), allowed)
        });
        let outcome = Box::pin(probe(last, allowed)).await?;
        let has_answered = !outcome.has_failed();
        let took = if has_answered { began.elapsed() } else { Duration::ZERO };
        let (last, seen_at) = (Some(outcome), Some(Instant::now()));
        self.with(key, |entry| *entry = Entry { last, seen_at, took, has_answered, ..Entry::default() });
        Ok(())
    }

    /// The longest that a probe took of those that went well.
    pub fn slowest(&self) -> Duration {
        self.0.borrow().values().map(|entry| entry.took).max().unwrap_or_default()
    }

    pub fn note_answer(&self, key: &K) {
        self.with(key, |entry| entry.has_answered = true);
    }

    pub fn progress(&self, key: &K) -> ProbeProgress<V> {
        self.with(key, |entry| {
            let is_overdue = entry.overdue.is_some_and(|overdue| overdue <= Instant::now());
            match &entry.last {
                Some(last) if entry.seen_at.is_some() => ProbeProgress::Done(last.clone()),
                Some(last) if is_overdue && last.has_failed() => ProbeProgress::Done(last.clone()),
                _ if is_overdue => ProbeProgress::Overdue { has_answered: entry.has_answered },
                _ => ProbeProgress::UnderWay,
            }
        })
    }

    /// Has it probed again soon.
    pub fn retry(&self, cx: &Look, key: &K) {
        let has_failed = |entry: &&Entry<V>| entry.last.as_ref().is_some_and(V::has_failed);
        let share = PAUSE_SHARE * self.0.borrow().values().filter(has_failed).count() as u32;
        let due = self.with(key, |entry| {
            let pause = if entry.last.as_ref()?.is_cheap_to_repeat() && cx.run_age() < EAGER {
                SHORTEST_PAUSE
            } else {
                (cx.run_age() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            };
            let seen_at = entry.seen_at?;
            Some(*entry.due.get_or_insert(seen_at + pause.max(share)))
        });
        cx.again_in(due.map_or(SHORTEST_PAUSE, |due| due - Instant::now()));
    }
}
