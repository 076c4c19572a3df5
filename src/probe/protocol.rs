//! What differs between `webhook`, `http` and `tcp` in probing a Service.

use std::hash::Hash;
use std::net::SocketAddr;

use tokio::net::TcpStream;

use super::memory::Outcome;
use super::{Attempt, Backend, BackendReport, Observed, RealCall, Routing};
use crate::cluster::{Fault, Look};
use health::verdict::Verdict;

/// A Service, or one host that stands alone.
pub struct Server<P> {
    /// `Service shop/web`.
    pub name: String,
    pub routing: Routing,
    pub protocol: P,
    pub min_count: Option<usize>,
    /// Its failure only warns, so its endpoints need not settle.
    pub is_advisory: bool,
}

pub trait Protocol {
    /// All that a probe of one backend depends on. What was seen is remembered under it.
    type Target: Clone + Eq + Hash;
    type Seen: Outcome;
    /// What messages call the server.
    const NOUN: &'static str;

    /// None if the backend is not probed.
    fn target(&self, backend: &Backend) -> Option<Self::Target>;

    async fn probe(
        &self,
        cx: &Look<'_>,
        target: &Self::Target,
        attempt: &Attempt<Self::Seen>,
    ) -> Result<Self::Seen, Fault>;

    /// Stands for a probe that is overdue and has noted nothing.
    fn silence(&self, cx: &Look) -> Self::Seen;

    /// Fills in the report on one backend.
    fn examine(&self, report: &mut BackendReport, seen: Option<&Self::Seen>, observed: &Observed<Self::Seen>);

    /// Whether this host is known to be in the cluster's network. Elsewhere, the Service's address may
    /// be another cluster's.
    fn is_inside(&self, observed: &Observed<Self::Seen>) -> bool;

    /// Whether a connection to the Service's address has led to a backend. The error says why not.
    async fn recognise(&self, cx: &Look<'_>, stream: TcpStream, address: SocketAddr) -> Result<(), String>;

    /// Makes the server's real client call it.
    async fn real_call(&self, _: &Look<'_>, _: &Observed<'_, Self::Seen>) -> Result<RealCall, Fault> {
        Ok(RealCall::Impossible(String::new()))
    }

    /// Whether a real call that works might overrule this verdict on the backends.
    fn may_be_overruled(&self, _: &Verdict, _: &Observed<Self::Seen>) -> bool {
        false
    }

    /// Adds to a pass what was verified, and what was not.
    fn describe_pass(
        &self,
        pass: Verdict,
        reports: &[BackendReport],
        observed: &Observed<Self::Seen>,
    ) -> Verdict;
}
