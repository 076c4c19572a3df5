//! What one verdict rests on, and the ways to prove that it still holds.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::feed::Feed;
use super::topic::{ChangeFlag, Topic};
use super::watch::SHORTEST_WATCH;

pub struct Evidence {
    pub began: Instant,
    /// The time of the oldest thing that the check asked for itself, such as a probe.
    oldest: Cell<Instant>,
    again_at: Cell<Option<Instant>>,
    flag: Rc<ChangeFlag>,
    /// Each with the revision that was read.
    topics: RefCell<HashMap<*const Topic, (Rc<Topic>, u64)>>,
    feeds: RefCell<HashMap<*const Feed, FeedUse>>,
    has_only_views: Cell<bool>,
}

struct FeedUse {
    feed: Rc<Feed>,
    reliance: Reliance,
    _lease: Rc<()>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reliance {
    /// The verdict does without it, as after a fault.
    None,
    /// Each object was named and found, so an unchanged version proves that nothing happened.
    Versions,
    /// An object that came and went would matter, and only a watch shows that.
    Events,
}

impl Evidence {
    /// How long before a moment [`Self::watch_until`] must be called for a watch to end at it.
    pub const NOTICE: Duration = SHORTEST_WATCH.saturating_add(Duration::from_millis(100));

    pub(super) fn new() -> Self {
        Self {
            began: Instant::now(),
            oldest: Cell::new(Instant::now()),
            again_at: Cell::new(None),
            flag: Rc::default(),
            topics: RefCell::default(),
            feeds: RefCell::default(),
            has_only_views: Cell::new(true),
        }
    }

    pub(super) fn add_feed(&self, feed: &Rc<Feed>, reliance: Reliance) {
        let mut feeds = self.feeds.borrow_mut();
        let used = feeds.entry(Rc::as_ptr(feed)).or_insert_with(|| FeedUse {
            feed: Rc::clone(feed),
            reliance,
            _lease: Rc::clone(&feed.readers),
        });
        used.reliance = used.reliance.max(reliance);
    }

    /// A look that a fault cut short keeps the feeds of the one before going, so that they need no new read.
    pub fn keep_feeds_of(&self, earlier: &Self) {
        earlier.feeds(Reliance::None).iter().for_each(|feed| self.add_feed(feed, Reliance::None));
    }

    pub(super) fn add_topic(&self, topic: &Rc<Topic>) {
        self.topics.borrow_mut().entry(Rc::as_ptr(topic)).or_insert_with(|| {
            topic.subscribe(&self.flag);
            (Rc::clone(topic), topic.revision())
        });
    }

    pub(super) fn add_own_request(&self) {
        self.has_only_views.set(false);
    }

    pub(super) fn rely_on(&self, seen_at: Instant) {
        self.oldest.set(self.oldest.get().min(seen_at));
    }

    pub fn again_in(&self, delay: Duration) {
        let at = Instant::now() + delay;
        self.again_at.set(Some(self.again_at.get().map_or(at, |earlier| earlier.min(at))));
    }

    pub fn oldest(&self) -> Instant {
        self.oldest.get()
    }

    pub fn has_changed(&self) -> bool {
        self.flag.is_raised()
    }

    /// Ends when the verdict may be out of date.
    pub async fn until_outdated(&self) {
        match self.again_at.get() {
            Some(at) => timeout_at(at, self.flag.until_raised()).await.unwrap_or_default(),
            None => self.flag.until_raised().await,
        }
    }

    /// Whether there was a state between the earlier look and this one, which neither has judged.
    pub fn skips_a_state_after(&self, earlier: &Self) -> bool {
        let earlier = earlier.topics.borrow();
        let is_skip =
            |(id, (_, revision)): (_, &(_, u64))| earlier.get(id).is_some_and(|(_, old)| *revision > old + 1);
        self.topics.borrow().iter().any(is_skip)
    }

    fn feeds(&self, at_least: Reliance) -> Vec<Rc<Feed>> {
        let feeds = self.feeds.borrow();
        feeds.values().filter(|used| used.reliance >= at_least).map(|used| Rc::clone(&used.feed)).collect()
    }

    /// Whether it is all one list, which shows one moment by itself.
    pub fn is_one_list(&self) -> bool {
        let feeds = self.feeds(Reliance::Versions);
        self.has_only_views.get() && matches!(&feeds[..], [only] if only.history.get().is_as_read)
    }

    /// Has each feed read by a request that begins no earlier than that moment, and tells whether it has been.
    pub fn read_since(&self, moment: Instant) -> bool {
        let mut feeds = self.feeds(Reliance::Versions);
        feeds.retain(|feed| feed.history.get().read_began < Some(moment));
        feeds.iter().for_each(|feed| feed.read_since(moment));
        feeds.is_empty()
    }

    /// Has what came and went until that moment brought in, where a watch can, and tells whether it has been.
    pub fn watch_until(&self, moment: Instant) -> bool {
        let mut feeds = self.feeds(Reliance::Events);
        feeds.retain(|feed| feed.history.get().watched_until < Some(moment) && !feed.is_polled());
        feeds.iter().for_each(|feed| feed.watch_until(moment));
        feeds.is_empty()
    }

    /// Since when the watches that it depends on have had no gap.
    pub fn watched_from(&self) -> Option<Instant> {
        let watched = self.feeds(Reliance::Events).into_iter().filter(|feed| !feed.is_polled());
        watched.filter_map(|feed| feed.history.get().watched_from).max()
    }

    /// The resources in which a lapse since that moment could have gone unseen.
    pub fn unwatched_since(&self, moment: Instant) -> BTreeSet<String> {
        let polled = self.feeds(Reliance::Events).into_iter().filter(|feed| feed.is_polled());
        let excused = self.feeds(Reliance::Versions).into_iter();
        let excused = excused.filter(|feed| feed.history.get().excused_at > Some(moment));
        polled.chain(excused).map(|feed| feed.scope.kind.resource()).collect()
    }

    /// Has the watches of costly feeds end at that moment, which spares them a read in [`Self::refresh_since`].
    pub fn prepare_refresh(&self, moment: Instant) {
        let costly = self.feeds(Reliance::Versions).into_iter().filter(|feed| feed.is_costly());
        costly.for_each(|feed| feed.watch_until(moment));
    }

    /// Has each feed read that the API server has not vouched for since that moment.
    pub fn refresh_since(&self, moment: Instant) {
        let stale = self.feeds(Reliance::Versions).into_iter().filter(|feed| !is_heard_since(feed, moment));
        stale.for_each(|feed| feed.read_since(moment));
    }

    /// For each feed, whether the API server has vouched for it since that moment.
    pub fn heard_since(&self, moment: Instant) -> Vec<bool> {
        self.feeds(Reliance::Versions).iter().map(|feed| is_heard_since(feed, moment)).collect()
    }
}

/// A watch goes on from the API server's cache while etcd is down, so a read says more.
fn is_heard_since(feed: &Feed, moment: Instant) -> bool {
    let history = feed.history.get();
    history.read_ended.max(history.watched_until.filter(|_| feed.is_costly())) >= Some(moment)
}
