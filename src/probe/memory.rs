//! What probes have seen, and when each is due again. Probes leave lines in a server's log,
//! so what is healthy is left alone until its evidence is too old for the run's purpose.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::future::pending;
use std::hash::Hash;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::cluster::pace::hedged;
use crate::cluster::{Fault, Look};

/// How often a probe that is overdue gets reported.
pub const REPORT_INTERVAL: Duration = Duration::from_secs(1);
pub const SHORTEST_PAUSE: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Keeps a check's probes of many broken backends to about 50 a second.
const PAUSE_SHARE: Duration = Duration::from_millis(20);
/// What a probe may take besides its round trips, before it is overdue.
const USUAL_TIME: Duration = Duration::from_millis(250);
/// About how many a probe takes from a laptop, with new connections for the proxy and a port-forward.
const ROUND_TRIPS: u32 = 12;
/// A connection that hangs must not hide a server that has come up since.
const HEDGE: Duration = Duration::from_millis(1500);

/// A probe that is overdue only waits, so it takes one of these and gives its turn to another.
/// With their hedges and the watches, they stay under the usual limit of 1024 open files.
static OVERDUE_PROBES: Semaphore = Semaphore::const_new(200);

/// What a probe comes back with.
pub trait Outcome: Clone {
    fn has_failed(&self) -> bool;

    /// How long to wait before trying again.
    fn pause(&self, run_age: Duration) -> Duration {
        growing_pause(run_age)
    }
}

pub fn growing_pause(run_age: Duration) -> Duration {
    (run_age / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// One probe under way.
pub struct Attempt<V> {
    /// What the one before it saw.
    pub last: Option<V>,
    pub run_age: Duration,
    so_far: RefCell<Option<V>>,
    /// How long it should take.
    expected: Duration,
    began: Instant,
}

impl<V: Clone> Attempt<V> {
    /// One whose progress is not reported.
    pub(super) fn new(cx: &Look) -> Self {
        let (run_age, began) = (cx.run_age(), Instant::now());
        Self { last: None, run_age, so_far: RefCell::default(), expected: Duration::ZERO, began }
    }

    /// Notes its outcome if it gets no further.
    pub fn note(&self, if_silent: V) {
        self.so_far.replace(Some(if_silent));
    }

    pub(super) fn so_far(&self) -> Option<V> {
        self.so_far.borrow().clone()
    }
}

pub enum Progress<V> {
    UnderWay,
    /// With what it has noted, or else the failure before it.
    Overdue(Option<V>),
    Done(V),
}

impl<V> Progress<V> {
    pub fn outcome(self) -> Option<V> {
        match self {
            Self::UnderWay => None,
            Self::Overdue(so_far) => so_far,
            Self::Done(outcome) => Some(outcome),
        }
    }
}

struct Entry<V> {
    last: Option<V>,
    /// When `last` was seen, for as long as it holds.
    seen_at: Option<Instant>,
    due: Option<Instant>,
    /// How long `last` took, if it went well.
    took: Duration,
    attempt: Option<Rc<Attempt<V>>>,
}

impl<V> Default for Entry<V> {
    fn default() -> Self {
        Self { last: None, seen_at: None, due: None, took: Duration::ZERO, attempt: None }
    }
}

pub struct Memory<K, V> {
    entries: RefCell<HashMap<K, Entry<V>>>,
    uses_api_server: bool,
}

impl<K, V> Default for Memory<K, V> {
    fn default() -> Self {
        Self { entries: RefCell::default(), uses_api_server: true }
    }
}

impl<K: Clone + Eq + Hash, V: Outcome> Memory<K, V> {
    pub fn without_api_server() -> Self {
        Self { uses_api_server: false, ..Self::default() }
    }

    fn with<T>(&self, key: &K, act: impl FnOnce(&mut Entry<V>) -> T) -> T {
        act(self.entries.borrow_mut().entry(key.clone()).or_default())
    }

    /// Forgets what has gone, and the probes that an earlier look dropped.
    pub fn keep_only<'a>(&self, keys: impl IntoIterator<Item = &'a K>)
    where
        K: 'a,
    {
        let keys: HashSet<_> = keys.into_iter().collect();
        self.entries.borrow_mut().retain(|key, entry| {
            entry.attempt = None;
            keys.contains(key)
        });
    }

    /// Probes, unless what was seen still holds.
    pub async fn refresh(
        &self,
        cx: &Look<'_>,
        key: &K,
        probe: impl AsyncFnOnce(&Attempt<V>) -> Result<V, Fault>,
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
        let turn = cx.turn_to_probe().await;
        let round_trip = if self.uses_api_server { cx.client().round_trip() } else { Duration::ZERO };
        let attempt = self.with(key, |entry| {
            let expected = USUAL_TIME + round_trip * ROUND_TRIPS + entry.took * 2;
            let attempt = Attempt { last: entry.last.clone(), expected, ..Attempt::new(cx) };
            Rc::clone(entry.attempt.insert(Rc::new(attempt)))
        });
        let give_way = async {
            sleep(USUAL_TIME + round_trip * ROUND_TRIPS).await;
            let _place = OVERDUE_PROBES.acquire().await;
            drop(turn);
            pending().await
        };
        let outcome = tokio::select! {
            biased;
            outcome = Box::pin(probe(&attempt)) => outcome?,
            never = give_way => never,
        };
        let took = if outcome.has_failed() { Duration::ZERO } else { attempt.began.elapsed() };
        let (last, seen_at) = (Some(outcome), Some(Instant::now()));
        self.with(key, |entry| *entry = Entry { last, seen_at, took, ..Entry::default() });
        Ok(())
    }

    /// Like [`Self::refresh`], but a fresh probe races one that is silent.
    pub async fn refresh_hedged(
        &self,
        cx: &Look<'_>,
        key: &K,
        probe: impl AsyncFn(&Attempt<V>) -> Result<V, Fault>,
    ) -> Result<(), Fault> {
        let again = async || Box::pin(probe(&Attempt::new(cx))).await;
        self.refresh(cx, key, async |attempt| {
            hedged(probe(attempt), attempt.expected.max(HEDGE), again).await
        })
        .await
    }

    pub fn progress(&self, key: &K) -> Progress<V> {
        self.with(key, |entry| match (&entry.last, &entry.attempt) {
            (Some(last), _) if entry.seen_at.is_some() => Progress::Done(last.clone()),
            (last, Some(attempt)) if attempt.began.elapsed() >= attempt.expected => {
                Progress::Overdue(attempt.so_far().or_else(|| last.clone().filter(V::has_failed)))
            }
            _ => Progress::UnderWay,
        })
    }

    /// None while the probe may yet end in good time. `silence` stands for one that has nothing to show.
    pub fn seen(&self, key: &K, silence: impl FnOnce() -> V) -> Option<V> {
        match self.progress(key) {
            Progress::Overdue(None) => Some(silence()),
            progress => progress.outcome(),
        }
    }

    /// Has it probed again soon.
    pub fn retry(&self, cx: &Look, key: &K) {
        let has_failed = |entry: &&Entry<V>| entry.last.as_ref().is_some_and(V::has_failed);
        let share = PAUSE_SHARE * self.entries.borrow().values().filter(has_failed).count() as u32;
        let due = self.with(key, |entry| {
            let next = entry.seen_at? + entry.last.as_ref()?.pause(cx.run_age()).max(share);
            Some(*entry.due.get_or_insert(next))
        });
        cx.again_in(due.map_or(SHORTEST_PAUSE, |due| due - Instant::now()));
    }
}
