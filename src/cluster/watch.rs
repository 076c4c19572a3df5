//! One watch, renewed from where it ended, for all the feeds that its scope covers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, timeout_at};

use super::Cluster;
use super::feed::Feed;
use super::listing::{self, WatchError, WatchEvent};
use super::query::Scope;
use super::snapshot::Version;

/// The API server counts a watch's time in whole seconds.
pub const SHORTEST_WATCH: Duration = Duration::from_secs(1);
const RETRY_DENIED: Duration = Duration::from_secs(30);
/// Lets the feeds that join together cause one restart.
const GATHERING: Duration = Duration::from_millis(50);
/// A watch that is interrupted is resumed, which loses nothing. After this many in a row that did not
/// last, its feeds are told, and find out by a read what is wrong.
const MOST_RESUMPTIONS: u32 = 3;
const RESUME_DELAY: Duration = Duration::from_millis(30);

pub struct Watch {
    pub scope: Scope,
    feeds: RefCell<Vec<Rc<Feed>>>,
    /// The version up to which the open request has brought every change.
    position: Cell<Option<Version>>,
    /// Asks for a request that ends just after this moment, and so proves that nothing before was missed.
    wanted_end: Cell<Option<Instant>>,
    denied_at: Cell<Option<Instant>>,
    changed: Notify,
}

impl Watch {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            feeds: RefCell::default(),
            position: Cell::new(None),
            wanted_end: Cell::new(None),
            denied_at: Cell::new(None),
            changed: Notify::new(),
        }
    }

    pub fn is_denied(&self) -> bool {
        self.denied_at.get().is_some_and(|at| at.elapsed() < RETRY_DENIED)
    }

    pub fn is_in_use(&self) -> bool {
        !self.feeds.borrow().is_empty()
    }

    /// Also to be called for a feed whose version has gone back.
    pub fn add(&self, feed: &Rc<Feed>) {
        let mut feeds = self.feeds.borrow_mut();
        if !feeds.iter().any(|other| Rc::ptr_eq(other, feed)) {
            feeds.push(Rc::clone(feed));
        }
        self.changed.notify_one();
    }

    pub fn end_at(&self, moment: Instant) {
        if self.wanted_end.get().is_none_or(|wanted| moment < wanted) {
            self.wanted_end.set(Some(moment));
            self.changed.notify_one();
        }
    }

    pub async fn run(self: Rc<Self>, cluster: Rc<Cluster>) {
        let mut interruptions = 0;
        loop {
            self.feeds.borrow_mut().retain(|feed| feed.keeps_watch());
            cluster.client().wait_out_retry_after().await;
            let Some(version) = self.feeds.borrow().iter().filter_map(|feed| feed.version()).min() else {
                self.changed.notified().await;
                continue;
            };
            self.position.set(Some(version));
            let is_short = self.wanted_end.get().is_some_and(|at| at <= Instant::now() + SHORTEST_WATCH);
            let duration = if is_short { SHORTEST_WATCH } else { cluster.feeds.watch_duration() };
            let (began, end) = (Instant::now(), Instant::now() + duration);
            let dispatch = async |event| self.dispatch(&event).await;
            let outcome = tokio::select! {
                biased;
                outcome = listing::watch(cluster.client(), &self.scope, version, duration, dispatch) => outcome,
                () = self.until_restart(is_short.then_some(end)) => continue,
            };
            match outcome {
                Ok(()) => {
                    interruptions = 0;
                    self.wanted_end.set(self.wanted_end.get().filter(|wanted| *wanted > end));
                    self.in_step().for_each(|feed| feed.note_watched_until(end));
                    cluster.news.notify_one();
                }
                // A proxy may close every watch after a few seconds. Short ones still end as asked.
                Err(WatchError::Cut) if !is_short && began.elapsed() > SHORTEST_WATCH => {
                    interruptions = 0;
                    // One that brought nothing may have been dead.
                    let silent = self.in_step().filter(|_| self.position.get() == Some(version));
                    silent.filter(|feed| !feed.is_costly()).for_each(|feed| feed.read_since(Instant::now()));
                }
                Err(WatchError::Cut | WatchError::Refused) if interruptions < MOST_RESUMPTIONS => {
                    interruptions += 1;
                    sleep(RESUME_DELAY * interruptions).await;
                }
                Err(error) => {
                    self.denied_at.set((error == WatchError::Denied).then(Instant::now));
                    self.feeds.take().iter().for_each(|feed| feed.lose_watch(error, &self.scope));
                }
            }
        }
    }

    /// The feeds that lack nothing before the next event.
    fn in_step(&self) -> impl Iterator<Item = Rc<Feed>> {
        let feeds = self.feeds.borrow().clone();
        feeds.into_iter().filter(|feed| feed.version() >= self.position.get())
    }

    async fn dispatch(&self, event: &WatchEvent) {
        let outdates_a_look = self.in_step().filter(|feed| feed.apply(event)).count() > 0;
        self.position.set(self.position.get().max(Some(event.version)));
        if outdates_a_look {
            // Lets checks judge this state before the next.
            yield_now().await;
        }
    }

    /// Ends when a feed needs earlier changes, or it is time for a request that ends when wanted.
    async fn until_restart(&self, short_end: Option<Instant>) {
        loop {
            let is_behind =
                |feed: &Rc<Feed>| feed.version().is_some() && feed.version() < self.position.get();
            if self.feeds.borrow().iter().any(is_behind) {
                return sleep(GATHERING).await;
            }
            let unmet = self.wanted_end.get().filter(|wanted| short_end < Some(*wanted));
            match unmet.map(|wanted| wanted - SHORTEST_WATCH) {
                Some(start) if timeout_at(start, self.changed.notified()).await.is_err() => return,
                Some(_) => {}
                None => self.changed.notified().await,
            }
        }
    }
}
