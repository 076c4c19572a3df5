//! Where other objects are read from: a cluster, or the objects that `judge` was given.

use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::events::Event;
use super::saved::Saved;
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query, View, clock};
use health::Judge;
use health::object::kinds::{EVENT, Kind, Spelling};
use health::verdict::{Caveat, Verdict};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Cluster(&'a Look<'a>),
    Saved(&'a Saved<'a>),
}

/// What is kept of each object. It does not depend on who asks, so all who ask share one read.
pub trait Digest: Clone + PartialEq + 'static {
    const NEEDS_ONLY_METADATA: bool = false;

    /// An object with no digest is left out, and its changes wake no check.
    fn of(object: &Value, judge: &Judge) -> Option<Self>;
}

pub enum Rows<T> {
    Cluster(View<T>),
    Saved(Vec<Rc<T>>),
}

impl<T: 'static> Rows<T> {
    fn none() -> Self {
        Self::Saved(Vec::new())
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = &T> + '_> {
        match self {
            Self::Cluster(view) => Box::new(view.values()),
            Self::Saved(rows) => Box::new(rows.iter().map(Rc::as_ref)),
        }
    }

    pub fn first(&self) -> Option<&T> {
        self.iter().next()
    }
}

/// Why objects could not be read.
pub enum Unread {
    /// With the plural of their kind, and the API server's words.
    Forbidden(String, String),
    /// No object of the kind, given by its plural, was saved from that namespace.
    NotSaved(String),
    /// To be waited out.
    Fault(Fault),
}

impl From<Fault> for Unread {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Unread {
    /// Lists the link as unverified, unless the fault is one to wait out.
    pub fn caveat(self, link: &'static str) -> Result<Caveat, Fault> {
        let (plural, why) = match self {
            Self::Forbidden(plural, why) => (plural, why),
            Self::NotSaved(plural) => (plural, "none is among the saved objects".to_owned()),
            Self::Fault(fault) => return Err(fault),
        };
        Ok(Caveat::unverified(link, format!("its {plural} could not be examined: {why}")))
    }
}

impl Source<'_> {
    pub async fn read<T: Digest>(self, query: &Query) -> Result<Rows<T>, Unread> {
        let cx = match self {
            Self::Cluster(cx) => cx,
            Self::Saved(saved) => return saved.read(query).map(Rows::Saved),
        };
        let projection = Projection::keyed(cx.judge().clone(), |judge, object| T::of(object, judge));
        let projection = if T::NEEDS_ONLY_METADATA { projection.metadata_only() } else { projection };
        match cx.view(query, &projection).await {
            Ok(view) => Ok(Rows::Cluster(view)),
            Err(fault) if fault.class == FaultClass::NotServed => Ok(Rows::none()),
            Err(fault) if fault.is_forbidden() => {
                Err(Unread::Forbidden(query.kind.plural.to_string(), fault.message))
            }
            Err(fault) => Err(fault.into()),
        }
    }

    /// For objects that need not exist, so that saved objects are complete without them.
    pub async fn read_any<T: Digest>(self, query: &Query) -> Result<Rows<T>, Unread> {
        match self.read(query).await {
            Err(Unread::NotSaved(_)) => Ok(Rows::none()),
            rows => rows,
        }
    }

    /// In the whole cluster or, if the user may not see that, in one namespace.
    pub async fn read_widely<T: Digest>(self, kind: &Kind, namespace: &str) -> Result<Rows<T>, Unread> {
        match self.read_any(&Query::all(kind)).await {
            Err(Unread::Forbidden(..)) if kind.namespaced => {
                self.read_any(&Query::within(kind, namespace)).await
            }
            rows => rows,
        }
    }

    /// The events about the objects of a kind, or about one of them. One feed for each kind serves all checks.
    pub async fn events(self, namespace: &str, kind: &str, name: Option<&str>) -> Rows<Event> {
        let cx = match self {
            Self::Cluster(cx) => cx,
            Self::Saved(saved) => return Rows::Saved(saved.events(namespace, name)),
        };
        // A claim that waits says why in ordinary events.
        let only_warnings = if kind == "PersistentVolumeClaim" { "" } else { ",type=Warning" };
        let fields = Some(format!("involvedObject.kind={kind}{only_warnings}"));
        let query = Query { fields, ..Query::within(&EVENT, namespace) };
        let projection = Projection::new(Event::of).grouped_by(|event| &event.name);
        let view = match name {
            Some(name) => cx.view_group(&query, &projection, name).await,
            None => cx.view(&query, &projection).await,
        };
        view.map_or(Rows::none(), Rows::Cluster)
    }

    /// A custom kind, if it is there.
    pub async fn kind(self, api_version: &str, name: &str) -> Result<Option<Kind>, Unread> {
        match self {
            Self::Saved(saved) => Ok(saved.kind(api_version, name)),
            Self::Cluster(cx) => match cx.kind(&Spelling::new(name, Some(api_version))).await {
                Ok(Lookup::Served(served)) => Ok(Some(served.kind)),
                Ok(Lookup::Unserved(_)) => Ok(None),
                Err(fault) if fault.class == FaultClass::WrongVersion => Ok(None),
                Err(fault) if fault.is_forbidden() => {
                    Err(Unread::Forbidden(format!("{name}s"), fault.message))
                }
                Err(fault) => Err(fault.into()),
            },
        }
    }

    /// The moment by which an event counts as recent.
    pub fn time_of_events(self) -> Timestamp {
        match self {
            Self::Cluster(_) => clock::now(),
            Self::Saved(saved) => saved.latest_event.unwrap_or_else(clock::now),
        }
    }

    /// How long the run has been watching. Saved objects are not watched.
    pub fn run_age(self) -> Option<Duration> {
        match self {
            Self::Cluster(cx) => Some(cx.run_age()),
            Self::Saved(_) => None,
        }
    }

    pub fn again_in(self, delay: Duration) {
        if let Self::Cluster(cx) = self {
            cx.again_in(delay);
        }
    }

    pub async fn until_explained(
        self,
        bare: &Verdict,
        explained: impl Future<Output = Verdict>,
    ) -> Result<Verdict, Fault> {
        match self {
            Self::Cluster(cx) => super::until_explained(cx, bare, explained).await,
            Self::Saved(_) => Ok(explained.await),
        }
    }
}
