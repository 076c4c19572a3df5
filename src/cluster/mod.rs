//! Everything that talks to the API server. Checks see it only through a [`Look`].

mod catalogue;
mod client;
pub mod clock;
mod discovery;
mod evidence;
mod fault;
mod feed;
mod feeds;
mod listing;
mod look;
pub mod pace;
mod projection;
mod query;
mod reply;
mod slow_work;
mod snapshot;
mod table;
mod topic;
mod watch;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, SetOnce};
use tokio::time::{Instant, sleep, timeout};

pub use catalogue::Served;
pub use client::Client;
pub use discovery::Lookup;
pub use evidence::Evidence;
pub use fault::{Fault, FaultClass};
pub use look::{Look, Terms};
pub use projection::Projection;
pub use query::{Query, escape, object_path};
pub use reply::Reply;
pub use table::{Key, View};

use discovery::Discovery;
use feeds::Feeds;
use health::Judge;

const MOST_PROBES: usize = 24;
/// A new feed waits at least and at most this long for its watch.
const SHORTEST_WATCH_DELAY: Duration = Duration::from_millis(50);
const LONGEST_WATCH_DELAY: Duration = Duration::from_secs(1);

/// What the checks of one run share.
pub struct Cluster {
    /// None if no check needs one.
    pub client: Option<Client>,
    /// Wakes the supervisor: a check has spoken, or a feed has been proven further.
    pub news: Notify,
    judge: Judge,
    began: Instant,
    /// When the run ends, or none if it looks once.
    deadline: Option<Instant>,
    stable_for: Duration,
    /// Set once the run is known not to pass at its first look.
    must_wait: SetOnce<()>,
    discovery: Discovery,
    feeds: Feeds,
    required_probes: Semaphore,
    optional_probes: Semaphore,
    /// The missing names that get a "did you mean".
    suggested_for: RefCell<HashSet<String>>,
    time_to_look: Cell<Duration>,
}

impl Cluster {
    pub fn new(
        client: Option<Client>,
        judge: Judge,
        deadline: Option<Instant>,
        stable_for: Duration,
    ) -> Rc<Self> {
        Rc::new(Self {
            client,
            news: Notify::new(),
            judge,
            began: Instant::now(),
            deadline,
            stable_for,
            must_wait: SetOnce::new_with((!stable_for.is_zero()).then_some(())),
            discovery: Discovery::default(),
            feeds: Feeds::default(),
            required_probes: Semaphore::new(MOST_PROBES),
            optional_probes: Semaphore::new(MOST_PROBES),
            suggested_for: RefCell::default(),
            time_to_look: Cell::default(),
        })
    }

    fn client(&self) -> &Client {
        self.client.as_ref().expect("only a check that needs the cluster asks for it")
    }

    pub fn note_not_ready(&self) {
        let _ = self.must_wait.set(());
    }

    /// A run that passes at its first look needs no watch, and each would take a connection from its reads.
    async fn until_worth_watching(&self) {
        let _ =
            tokio::join!(sleep(SHORTEST_WATCH_DELAY), timeout(LONGEST_WATCH_DELAY, self.must_wait.wait()));
    }

    pub fn round_trip(&self) -> Duration {
        self.client.as_ref().map(Client::round_trip).unwrap_or_default()
    }

    /// How long looking again is likely to take.
    pub fn time_to_look(&self) -> Duration {
        let to_retry = self.client.as_ref().map(Client::time_to_retry).unwrap_or_default();
        self.time_to_look.get().max(self.round_trip() * 2) + to_retry
    }

    /// Notes the time needed by work that began at that moment. After a fault, only what distance explains.
    pub fn allow_for(&self, began: Instant, needed: Duration) {
        let was_held_up = self.client.as_ref().is_some_and(|client| client.was_held_up_since(began));
        let needed = if was_held_up { needed.min(self.round_trip() * 12) } else { needed };
        self.time_to_look.set(self.time_to_look.get().max(needed));
    }
}
