//! The task of a feed: read, follow a watch, and read again on demand or at any doubt.

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::tables::Tables;
use super::{Feed, History, MOST_WATCH_FAILURES};
use crate::cluster::listing::{self, WatchError};
use crate::cluster::pace::Pace;
use crate::cluster::query::Scope;
use crate::cluster::snapshot::{Fingerprint, Snapshot, Stamp, version_of};
use crate::cluster::{Client, Cluster, Fault, Key};

/// A watch that lasted this long did not fail at once.
const LASTING_WATCH: Duration = Duration::from_secs(2);
/// How long a watch may take to bring what a read has shown. This grows fourfold while it proves too short.
const CATCH_UP: Duration = Duration::from_millis(250);
const MOST_GROWTHS: u32 = 3;
/// A denial that has outlasted its grace is one that the run can do without.
const RETRY_DENIED: Duration = Duration::from_secs(30);

impl Feed {
    pub async fn run(self: Rc<Self>, cluster: Rc<Cluster>) {
        let (mut pace, mut denied_since) = (Pace::default(), None);
        loop {
            if !self.is_read() {
                self.reset();
                self.until(|| self.is_read()).await;
            }
            let began = Instant::now();
            let fault = self.refresh(&cluster).await.err();
            if self.fault.replace(fault.clone()) != fault {
                self.state.advance();
            }
            self.read_ended.notify_waiters();
            cluster.news.notify_one();
            denied_since =
                denied_since.or(Some(began)).filter(|_| fault.as_ref().is_some_and(Fault::is_forbidden));
            let Some(fault) = fault else {
                tokio::select! {
                    biased;
                    () = self.until(|| self.needs_read()) => {}
                    () = self.follow(&cluster, began.elapsed(), &mut pace) => {}
                }
                continue;
            };
            let is_lasting =
                denied_since.zip(fault.grace()).is_some_and(|(since, grace)| since.elapsed() > grace);
            sleep(if is_lasting { RETRY_DENIED } else { pace.delay().max(cluster.feeds.request_spacing()) })
                .await;
        }
    }

    /// What nobody followed is out of date for the next reader.
    fn reset(&self) {
        self.tables.take();
        self.known.take();
        self.fault.take();
        self.history.take();
    }

    async fn until(&self, holds: impl Fn() -> bool) {
        while !holds() {
            self.changed.notified().await;
        }
    }

    fn needs_filling(&self) -> bool {
        self.tables.borrow().all().any(|table| !table.is_filled())
    }

    fn needs_read(&self) -> bool {
        self.needs_filling() || self.history.get().read_began < self.wanted_read.get()
    }

    /// Ends when it is time to read again.
    async fn follow(self: &Rc<Self>, cluster: &Rc<Cluster>, read_took: Duration, pace: &mut Pace) {
        if !self.is_watched() {
            cluster.until_worth_watching().await;
        }
        let began = Instant::now();
        while self.is_read() && self.watch_error.get().is_none() {
            if !self.join_watch(cluster) {
                return sleep(cluster.feeds.poll_interval().max(read_took)).await;
            }
            self.until(|| !self.is_watched()).await;
        }
        if began.elapsed() > LASTING_WATCH {
            pace.reset();
        }
        if self.is_read() {
            sleep(pace.delay().max(cluster.feeds.request_spacing()).max(read_took.min(LASTING_WATCH))).await;
        }
    }

    fn join_watch(self: &Rc<Self>, cluster: &Rc<Cluster>) -> bool {
        let watch = self
            .watch
            .take()
            .or_else(|| self.version().and_then(|_| cluster.feeds.watch(cluster, &self.scope)));
        match &watch {
            Some(watch) => watch.add(self),
            None => self.watch_failures.set(MOST_WATCH_FAILURES),
        }
        self.watch.replace(watch);
        self.is_watched()
    }

    /// Proves the tables by a read, or refills them from it.
    async fn refresh(self: &Rc<Self>, cluster: &Rc<Cluster>) -> Result<(), Fault> {
        let (began, version_before) = (Instant::now(), self.version());
        let (tables, needs_filling) = (self.tables.borrow().clone(), self.needs_filling());
        let is_full = needs_filling || !self.is_large() || version_before.is_none();
        let client = cluster.client();
        let read = if is_full { self.read(client, &tables).await } else { self.read_versions(client).await }?;
        cluster.allow_for(began, began.elapsed() * 2);
        // Versions go back when etcd is restored.
        let is_continuous = read.version >= version_before;
        let can_resume = self.watch_error.take() != Some(WatchError::Expired) && is_continuous;
        let is_proven = !needs_filling
            && is_continuous
            && (self.includes(&read) || can_resume && self.catches_up(cluster, &read).await);
        match (is_proven, is_full) {
            (false, false) => self.adopt(self.read(client, &tables).await?, &tables, can_resume),
            (false, true) => self.adopt(read, &tables, can_resume),
            // Its digests are newer, which matters to those that depend on the clock.
            (true, true) if read.version >= self.version() => self.adopt(read, &tables, can_resume),
            (true, _) if !can_resume => {
                self.known.borrow_mut().version = read.version.max(self.version());
                self.history.update(|history| History { watched_from: Some(Instant::now()), ..history });
            }
            (true, _) => {}
        }
        let read_ended = Some(Instant::now());
        self.history.update(|history| History { read_began: Some(began), read_ended, ..history });
        Ok(())
    }

    fn includes(&self, read: &Snapshot) -> bool {
        self.known.borrow().includes(read)
    }

    /// Whether a watch soon brings the changes that a read has shown, so that each of them is judged.
    async fn catches_up(self: &Rc<Self>, cluster: &Rc<Cluster>, read: &Snapshot) -> bool {
        if self.is_polled() || !self.join_watch(cluster) {
            return false;
        }
        // A change that is missed costs all the time that `stable_for` has counted.
        let growths = if cluster.stable_for.is_zero() { self.late_catch_ups.get() } else { MOST_GROWTHS };
        let wait = CATCH_UP * 4_u32.pow(growths.min(MOST_GROWTHS)) + cluster.round_trip() * 4;
        let time_left = cluster.deadline.map_or(wait, |deadline| deadline - Instant::now());
        let wait = wait.min(time_left / 2).max(CATCH_UP);
        let _ = timeout(wait, self.until(|| self.includes(read) || !self.is_watched())).await;
        let is_there = self.includes(read);
        self.late_catch_ups.update(|late| late + u32::from(!is_there));
        is_there
    }

    /// Makes the staged rows the tables' own.
    fn adopt(&self, mut read: Snapshot, tables: &Tables, can_resume: bool) {
        let (known, mut history) = (self.known.take(), self.history.get());
        let difference = known.difference(&read);
        tables.all().for_each(|table| table.finish_listing(&difference.missed));
        self.tables.borrow_mut().has_listed = true;
        if difference.has_heartbeats {
            history.excused_at = Some(Instant::now());
        }
        if can_resume && known.version.is_some() && difference.missed.is_empty() && !difference.has_heartbeats
        {
            // A watch from the earlier version still shows what came and went.
            read.version = known.version;
        } else {
            history.watched_from = Some(Instant::now());
        }
        self.known.replace(read);
        self.history.set(History { is_as_read: true, ..history });
    }

    /// Stages every object in the tables.
    async fn read(&self, client: &Client, tables: &Tables) -> Result<Snapshot, Fault> {
        let is_polled = self.gets_by_name.get() || self.watch_failures.get() >= MOST_WATCH_FAILURES;
        let (mut read, mut size) = (Snapshot::default(), 0);
        tables.all().for_each(|table| table.begin_listing());
        let stage = |object: Value| {
            let (key, fingerprint) = (Key::of(&object), is_polled.then(|| Fingerprint::of(&object)));
            tables.stage(&key, &object);
            (key, Stamp { version: version_of(&object), fingerprint })
        };
        let path = self.scope.object_path();
        if !self.gets_by_name.get() {
            let each = |json: &str| {
                size += json.len();
                // An object that no table wants is not worth building.
                let identity = tables.are_all_named().then(|| listing::identify(json)).flatten();
                let (key, stamp) = match identity.filter(|(key, _)| !tables.has_name(&key.name)) {
                    Some((key, version)) => (key, Stamp { version, fingerprint: None }),
                    None => stage(listing::typed(serde_json::from_str(json).ok()?, &self.scope.kind)?),
                };
                read.objects.insert(key, stamp);
                Some(())
            };
            match listing::list(client, &self.scope, each).await {
                Err(fault) if fault.is_forbidden() && path.is_some() => {}
                version => {
                    self.size.set(size);
                    return Ok(Snapshot { version: version?, ..read });
                }
            }
        }
        let object = listing::get(client, &self.scope, &path.unwrap_or_default()).await;
        // Denied both: this may be a restart, after which listing works again.
        self.gets_by_name.set(object.is_ok());
        read.objects.extend(object?.map(stage));
        Ok(read)
    }

    async fn read_versions(&self, client: &Client) -> Result<Snapshot, Fault> {
        let mut read = Snapshot::default();
        let each = |json: &str| {
            let (key, version) = listing::identify(json)?;
            read.objects.insert(key, Stamp { version, fingerprint: None });
            Some(())
        };
        match listing::list(client, &Scope { metadata_only: true, ..self.scope.clone() }, each).await {
            // The full read that follows may still get the object by its name.
            Err(fault) if fault.is_forbidden() => Ok(Snapshot::default()),
            version => Ok(Snapshot { version: version?, ..read }),
        }
    }
}
