//! How many requests are under way at a time: fewer after a 429, and more again as they succeed.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout_at};

const MOST_ACTIVE: usize = 12;
/// A request that has been silent for this long is no longer active, so it holds up no others.
const SILENCE: Duration = Duration::from_secs(3);
/// Active or silent. Each holds a connection.
const MOST_OPEN: usize = 48;
/// The limit rises by one after this many successes for each turn.
const SUCCESSES_TO_RISE: usize = 4;

pub struct Turns {
    limit: Cell<usize>,
    lowered_at: Cell<Option<Instant>>,
    successes: Cell<usize>,
    /// When each open request began, or last brought a piece of its answer.
    open: RefCell<Vec<Weak<Cell<Instant>>>>,
    queue: Mutex<()>,
    freed: Notify,
}

pub struct Turn<'a> {
    turns: &'a Turns,
    began: Instant,
    active_at: Rc<Cell<Instant>>,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            limit: Cell::new(MOST_ACTIVE),
            lowered_at: Cell::new(None),
            successes: Cell::new(0),
            open: RefCell::default(),
            queue: Mutex::new(()),
            freed: Notify::new(),
        }
    }
}

impl Turns {
    pub fn is_lowered(&self) -> bool {
        self.limit.get() < MOST_ACTIVE
    }

    pub async fn take(&self) -> Turn<'_> {
        let _first_in_line = self.queue.lock().await;
        while let Some(until) = self.full_until() {
            let _ = timeout_at(until, self.freed.notified()).await;
        }
        let began = Instant::now();
        let active_at = Rc::new(Cell::new(began));
        self.open.borrow_mut().push(Rc::downgrade(&active_at));
        Turn { turns: self, began, active_at }
    }

    /// If there is no room, when there may be some although no request has ended.
    fn full_until(&self) -> Option<Instant> {
        let (mut open, now) = (self.open.borrow_mut(), Instant::now());
        open.retain(|request| request.strong_count() > 0);
        let silent_from = open.iter().filter_map(Weak::upgrade).map(|active_at| active_at.get() + SILENCE);
        let active = Vec::from_iter(silent_from.filter(|at| *at > now));
        let is_full = active.len() >= self.limit.get() || open.len() >= MOST_OPEN;
        is_full.then(|| active.into_iter().min().unwrap_or(now + SILENCE))
    }
}

impl Turn<'_> {
    pub fn note_activity(&self) {
        self.active_at.set(Instant::now());
    }

    pub fn note_success(&self) {
        let Turns { limit, successes, .. } = self.turns;
        successes.update(|count| count + 1);
        if successes.get() >= limit.get() * SUCCESSES_TO_RISE {
            successes.set(0);
            limit.set(MOST_ACTIVE.min(limit.get() + 1));
        }
    }

    /// The requests that were sent together lower the limit only once.
    pub fn note_too_many(&self) {
        let Turns { limit, successes, lowered_at, .. } = self.turns;
        if lowered_at.get() < Some(self.began) {
            lowered_at.set(Some(Instant::now()));
            successes.set(0);
            limit.set(limit.get().div_ceil(2));
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.freed.notify_one();
    }
}
