//! One look at the cluster by one check. It records what the check read as its [`Evidence`].

use std::rc::Rc;
use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::Instant;

use super::evidence::Reliance;
use super::projection::AnyProjection;
use super::query::Scope;
use super::table::AnyView;
use super::{Client, Cluster, Evidence, Fault, FaultClass, Lookup, Projection, Query, View};
use health::Judge;
use health::object::kinds::Spelling;
use health::verdict::{Caveat, Verdict};

/// Discovery cannot be watched, and a CRD can change.
const RECHECK_KIND: Duration = Duration::from_secs(15);
/// Finding the nearest of many names takes time, and a message shows only the first few.
const MOST_SUGGESTIONS: usize = 20;

/// What a tracker sets for a look.
pub struct Terms<'a> {
    /// What the check remembers from before this moment is too old.
    pub fresh_since: Instant,
    /// When the check's time ends, or none if it looks once.
    pub deadline: Option<Instant>,
    pub needs_cluster: bool,
    pub is_required: bool,
    /// Whether the check stands so early in `checks` that the run's message would quote it.
    pub is_prominent: bool,
    /// Told that the look still goes on although the API server answers, with the cause if one is known.
    pub meanwhile: &'a dyn Fn(Option<Verdict>),
}

pub struct Look<'a> {
    pub(super) cluster: Rc<Cluster>,
    pub(super) terms: Terms<'a>,
    pub(super) evidence: Evidence,
}

impl<'a> Look<'a> {
    pub fn new(cluster: &Rc<Cluster>, terms: Terms<'a>) -> Self {
        Self { cluster: Rc::clone(cluster), terms, evidence: Evidence::new() }
    }

    pub fn into_evidence(self) -> Evidence {
        self.evidence
    }

    /// For single requests, whose answers wake nothing: pair them with [`Self::again_in`].
    pub fn client(&self) -> &Client {
        self.evidence.add_own_request();
        self.cluster.client()
    }

    /// The rules of this run.
    pub fn judge(&self) -> &Judge {
        &self.cluster.judge
    }

    /// What `projection` makes of each object that `query` matches.
    pub async fn view<T: Clone + PartialEq + 'static>(
        &self,
        query: &Query,
        projection: &Projection<T>,
    ) -> Result<View<T>, Fault> {
        self.rows(query, projection, None).await.map(AnyView::typed)
    }

    /// Only the digests that a grouped projection puts in that group. No others wake the check.
    pub async fn view_group<T: Clone + PartialEq + 'static>(
        &self,
        query: &Query,
        projection: &Projection<T>,
        group: &str,
    ) -> Result<View<T>, Fault> {
        self.rows(query, projection, Some(group)).await.map(AnyView::typed)
    }

    /// A view that the verdict can do without. If it is forbidden, the inner error lists `what` as unverified.
    pub async fn view_if_allowed<T: Clone + PartialEq + 'static>(
        &self,
        what: &'static str,
        query: &Query,
        projection: &Projection<T>,
    ) -> Result<Result<View<T>, Caveat>, Fault> {
        match self.view(query, projection).await {
            Err(fault) if fault.is_forbidden() => {
                let warning = format!("{} could not be checked: {}", query.kind.resource(), fault.message);
                Ok(Err(Caveat::unverified(what, warning)))
            }
            view => view.map(Ok),
        }
    }

    async fn rows(
        &self,
        query: &Query,
        projection: &AnyProjection,
        group: Option<&str>,
    ) -> Result<AnyView, Fault> {
        let own = query.scope(projection.metadata_only);
        if let Some(shared) = self.cluster.feeds.shared_scope(&own).await {
            match self.rows_in(shared, query, projection, group).await {
                // The user's rights may cover only some names.
                Err(fault) if fault.is_forbidden() && query.name.is_some() => {}
                view => return view,
            }
        }
        self.rows_in(own, query, projection, group).await
    }

    async fn rows_in(
        &self,
        scope: Scope,
        query: &Query,
        projection: &AnyProjection,
        group: Option<&str>,
    ) -> Result<AnyView, Fault> {
        let is_one_object = query.name.is_some() && (scope.namespace.is_some() || !scope.kind.namespaced);
        let feed = self.cluster.feeds.feed(&self.cluster, scope);
        let table = feed.table(query, projection)?;
        self.evidence.add_feed(&feed, Reliance::None);
        let filled = feed.until_filled(&table).await;
        self.evidence.add_topic(&feed.state);
        if filled.as_ref().is_err_and(|fault| fault.class == FaultClass::NotServed) {
            self.cluster.discovery.forget();
        }
        filled?;
        let (view, topic) = match group {
            Some(group) => table.view_group(group),
            None => table.view(query.name.as_deref()),
        };
        self.evidence.add_topic(&topic);
        let is_found = is_one_object && view.iter().next().is_some();
        self.evidence.add_feed(&feed, if is_found { Reliance::Versions } else { Reliance::Events });
        Ok(view)
    }

    /// What the cluster serves under a spelling. While that is nothing, the check keeps looking.
    pub async fn kind(&self, spelling: &Spelling) -> Result<Lookup, Fault> {
        let discovery = &self.cluster.discovery;
        let began = self.evidence.began;
        let within = |age: Duration| began.checked_sub(age / 2).unwrap_or(began).max(self.terms.fresh_since);
        let (hit_since, miss_since) = (within(RECHECK_KIND), within(discovery.interval()));
        let lookup = discovery.look_up(self.cluster.client(), spelling, hit_since, miss_since).await?;
        match &lookup {
            Lookup::Served(served) if served.kind.is_custom() => {
                self.evidence.rely_on(served.seen_at);
                self.evidence.again_in(RECHECK_KIND);
            }
            Lookup::Served(_) => {}
            Lookup::Unserved(_) => self.again_in(discovery.interval()),
        }
        Ok(lookup)
    }

    /// Like [`Self::kind`], for a check that would pass if the kind is not served. A server that is
    /// starting lists only some of its kinds, and a group that does not answer may hide this one.
    pub async fn kind_for_certain(&self, spelling: &Spelling) -> Result<Lookup, Fault> {
        if let served @ Lookup::Served(_) = self.kind(spelling).await? {
            return Ok(served);
        }
        let readiness = self.client().get("/readyz").await?;
        if !readiness.code.is_success() {
            return Err(self.client().refusal(&readiness, "get /readyz"));
        }
        self.cluster.discovery.look_up_for_certain(self.client(), spelling).await
    }

    /// Runs the check again after this long, even if nothing that it read has changed.
    pub fn again_in(&self, delay: Duration) {
        self.evidence.add_own_request();
        self.evidence.again_in(delay);
    }

    /// Whether something that an earlier look saw at that time may still be relied on.
    pub fn is_fresh(&self, seen_at: Instant) -> bool {
        seen_at >= self.terms.fresh_since
    }

    /// Notes that the verdict rests on something seen at that time.
    pub fn rely_on(&self, seen_at: Instant) {
        self.evidence.add_own_request();
        self.evidence.rely_on(seen_at);
    }

    /// Bounds the connections that the probes of all checks hold. Optional checks cannot take the turns of required ones.
    pub async fn turn_to_probe(&self) -> Option<SemaphorePermit<'_>> {
        let Cluster { required_probes, optional_probes, .. } = &*self.cluster;
        if self.terms.is_required { required_probes } else { optional_probes }.acquire().await.ok()
    }

    /// Whether this missing name is among the first of the run, which get a "did you mean".
    pub fn may_suggest_for(&self, name: &str) -> bool {
        let mut names = self.cluster.suggested_for.borrow_mut();
        self.terms.is_prominent
            || names.contains(name)
            || (names.len() < MOST_SUGGESTIONS && names.insert(name.to_owned()))
    }

    /// How long the check may still stay pending and yet pass. A single look has none.
    pub fn time_left(&self) -> Duration {
        let until = |deadline: Instant| deadline - Instant::now();
        let of_run =
            self.cluster.deadline.map(until).unwrap_or_default().saturating_sub(self.cluster.stable_for);
        self.terms.deadline.map(until).unwrap_or_default().min(of_run)
    }

    /// How long the run has lasted.
    pub fn run_age(&self) -> Duration {
        self.cluster.began.elapsed()
    }
}
