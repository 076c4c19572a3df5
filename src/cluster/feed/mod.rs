//! The tables of one scope, and how far they are known to be true.
//!
//! A watch brings each change. Reading the objects again proves that it has kept up, and replaces
//! it where it has not. Only reads report faults, so a user who may not watch simply polls.

mod tables;
mod upkeep;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;
use tokio::time::Instant;

use self::tables::Tables;
use super::listing::{WatchError, WatchEvent};
use super::projection::AnyProjection;
use super::query::Scope;
use super::snapshot::{Snapshot, Stamp, Version};
use super::table::Table;
use super::topic::Topic;
use super::watch::Watch;
use super::{Fault, FaultClass, Query};
use health::object::selector::Selector;

/// The first failure may be one dead connection. The second was on a new one.
const MOST_WATCH_FAILURES: u32 = 2;
/// A feed of more bytes is confirmed by the versions of its objects alone.
const LARGEST_SMALL_FEED: usize = 32 << 10;

pub struct Feed {
    pub scope: Scope,
    selector: Selector,
    tables: RefCell<Tables>,
    /// The objects that the tables show.
    known: RefCell<Snapshot>,
    /// How many bytes they came to.
    size: Cell<usize>,
    fault: RefCell<Option<Fault>>,
    /// Advances when the fault changes.
    pub state: Rc<Topic>,
    /// Each look that uses the feed holds a clone, and so keeps it going.
    pub readers: Rc<()>,

    pub history: Cell<History>,
    /// Asks for a read that begins no earlier.
    wanted_read: Cell<Option<Instant>>,
    /// Set while the user may get the object but not list it.
    gets_by_name: Cell<bool>,

    watch: RefCell<Option<Rc<Watch>>>,
    watch_failures: Cell<u32>,
    /// Why the last watch was lost, until a read has made up for it.
    watch_error: Cell<Option<WatchError>>,
    /// How many reads in a row the watch has not caught up with in time.
    late_catch_ups: Cell<u32>,

    /// Wakes the feed's own task.
    changed: Notify,
    read_ended: Notify,
}

/// The times up to which the tables have been proven.
#[derive(Clone, Copy, Default)]
pub struct History {
    /// They have been through every version that existed when the last read began.
    pub read_began: Option<Instant>,
    pub read_ended: Option<Instant>,
    /// Whether they show that read and nothing later.
    pub is_as_read: bool,
    /// A watch has brought every change between these, also of objects that came and went.
    pub watched_from: Option<Instant>,
    pub watched_until: Option<Instant>,
    /// When a change that no watch brought was last taken for a heartbeat.
    pub excused_at: Option<Instant>,
}

impl Feed {
    pub fn new(scope: Scope) -> Self {
        Self {
            // One that is invalid gets no table.
            selector: selector(scope.labels.as_deref()).unwrap_or_default(),
            scope,
            tables: RefCell::default(),
            known: RefCell::default(),
            size: Cell::new(0),
            fault: RefCell::default(),
            state: Rc::default(),
            readers: Rc::new(()),
            history: Cell::default(),
            wanted_read: Cell::new(None),
            gets_by_name: Cell::new(false),
            watch: RefCell::default(),
            watch_failures: Cell::new(0),
            watch_error: Cell::new(None),
            late_catch_ups: Cell::new(0),
            changed: Notify::new(),
            read_ended: Notify::new(),
        }
    }

    pub fn table(&self, query: &Query, projection: &AnyProjection) -> Result<Rc<Table>, Fault> {
        let mut tables = self.tables.borrow_mut();
        if let Some(table) = tables.find(query, projection) {
            return Ok(table);
        }
        let table = tables.add(query, projection)?;
        self.changed.notify_waiters();
        Ok(table)
    }

    pub async fn until_filled(&self, table: &Table) -> Result<(), Fault> {
        while !table.is_filled() && self.fault.borrow().is_none() {
            self.read_ended.notified().await;
        }
        self.fault.borrow().clone().map_or(Ok(()), Err)
    }

    pub fn is_read(&self) -> bool {
        Rc::strong_count(&self.readers) > 1
    }

    pub fn is_watched(&self) -> bool {
        self.watch.borrow().is_some()
    }

    /// Whether watches are denied or keep failing.
    pub fn is_polled(&self) -> bool {
        self.version().is_none() || self.watch_failures.get() >= MOST_WATCH_FAILURES
    }

    fn is_large(&self) -> bool {
        self.size.get() > LARGEST_SMALL_FEED
    }

    /// Whether reading it again costs much, in bytes or because it is one of many.
    pub fn is_costly(&self) -> bool {
        self.is_large() || self.watch.borrow().as_ref().is_some_and(|watch| watch.scope != self.scope)
    }

    pub fn version(&self) -> Option<Version> {
        self.known.borrow().version
    }

    /// Asks for a read that begins no earlier than that moment.
    pub fn read_since(&self, moment: Instant) {
        if self.wanted_read.get() < Some(moment) {
            self.wanted_read.set(Some(moment));
            self.changed.notify_waiters();
        }
    }

    /// Asks its watch to end at that moment, or as soon after as it can.
    pub fn watch_until(&self, moment: Instant) {
        if let Some(watch) = &*self.watch.borrow()
            && self.history.get().watched_until < Some(moment)
        {
            watch.end_at(moment);
        }
    }

    pub fn note_watched_until(&self, end: Instant) {
        self.watch_failures.set(0);
        self.history.update(|history| History { watched_until: Some(end), ..history });
    }

    /// Gives up the watch if nobody reads the feed any more.
    pub fn keeps_watch(&self) -> bool {
        if !self.is_read() && self.watch.take().is_some() {
            self.changed.notify_waiters();
        }
        self.is_watched()
    }

    pub fn lose_watch(&self, error: WatchError, of: &Scope) {
        // Where a shared watch is denied, a narrower one may be allowed.
        if error != WatchError::Denied || *of == self.scope {
            self.watch_failures.update(|failures| failures + 1);
            self.watch_error.set(Some(error));
        }
        self.watch.take();
        self.changed.notify_waiters();
    }

    /// Returns whether the event outdates a look.
    pub fn apply(&self, event: &WatchEvent) -> bool {
        let mut known = self.known.borrow_mut();
        if known.version >= Some(event.version) {
            return false;
        }
        known.version = Some(event.version);
        let Some((key, object)) = event.object.as_ref().filter(|(key, _)| self.scope.has_room_for(key))
        else {
            return false;
        };
        let is_member = !event.is_deletion && self.selector.matches(&object["metadata"]["labels"]);
        if is_member {
            known.objects.insert(key.clone(), Stamp { version: Some(event.version), fingerprint: None });
        } else if known.objects.remove(key).is_none() {
            return false;
        }
        self.history.update(|history| History { is_as_read: false, ..history });
        self.changed.notify_waiters();
        self.tables.borrow().apply(key, object, !is_member)
    }
}

fn selector(labels: Option<&str>) -> Result<Selector, Fault> {
    let Some(labels) = labels.filter(|labels| !labels.is_empty()) else {
        return Ok(Selector::default());
    };
    let invalid = || Fault::new(FaultClass::Rejected, format!("{labels:?} is not a label selector"));
    Selector::parse(labels).ok_or_else(invalid)
}
