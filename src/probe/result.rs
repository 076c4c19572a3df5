//! What a probe has seen of a backend.

use crate::backends::{Failure, Route};
use tls::Chain;

/// Each `Err` says why that part could not be seen.
#[derive(Clone, Debug, PartialEq)]
pub struct ProbeResult {
    pub failure: Option<(Failure, Route)>,
    /// Whether the failure is known to be on the backend's own address, and not of our route to it.
    pub is_certain: bool,
    pub connection: Result<(), String>,
    pub certificate: Result<(Chain, Route), String>,
    pub http: Result<Route, String>,
    /// Whether the API server gave our request to the proxy in its `HTTPS_PROXY`.
    pub was_diverted: bool,
}

impl ProbeResult {
    pub fn unseen(why: &str) -> Self {
        Self {
            failure: None,
            is_certain: false,
            connection: Err(why.to_owned()),
            certificate: Err(why.to_owned()),
            http: Err(why.to_owned()),
            was_diverted: false,
        }
    }

    pub fn failed(failure: Failure, route: Route) -> Self {
        let is_certain = route == Route::Proxy && matches!(failure, Failure::Refused | Failure::Gone);
        Self { failure: Some((failure, route)), is_certain, ..Self::unseen("not reached") }
    }

    pub fn chain(&self) -> Option<&Chain> {
        self.certificate.as_ref().ok().map(|(chain, _)| chain)
    }

    /// Whether it failed on a route that the API server's own calls might not take.
    pub fn may_be_our_route(&self) -> bool {
        !self.is_certain && self.failure.as_ref().is_some_and(|(failure, _)| failure.precedes_tls())
    }
}
