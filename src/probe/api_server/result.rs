//! What a probe has seen of a backend.

use std::collections::BTreeMap;
use std::time::Duration;

use super::review::Objection;
use crate::probe::memory::{Outcome, SHORTEST_PAUSE, growing_pause};
use crate::probe::{Failure, Route};
use tls::Chain;

/// An install is most likely to come up in this time.
const EAGER: Duration = Duration::from_secs(60);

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
    /// Set if the only failure is that these paths seem wrong.
    pub suspected_paths: Vec<String>,
}

impl Outcome for ProbeResult {
    fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    fn pause(&self, run_age: Duration) -> Duration {
        // Trying a closed port again leaves no line in a log, and costs one request.
        let is_cheap = matches!(self.failure, Some((Failure::Refused | Failure::Gone, _)));
        if is_cheap && run_age < EAGER { SHORTEST_PAUSE } else { growing_pause(run_age) }
    }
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
            suspected_paths: Vec::new(),
        }
    }

    pub fn failed(failure: Failure, route: Route) -> Self {
        let is_certain = route == Route::Proxy && matches!(failure, Failure::Refused | Failure::Gone);
        Self { failure: Some((failure, route)), is_certain, ..Self::unseen("not reached") }
    }

    /// They count only where all else went well.
    pub(super) fn with_objections(mut self, by_path: BTreeMap<String, Objection>) -> Self {
        let (None, Ok(route)) = (&self.failure, self.http.clone()) else {
            return self;
        };
        for (path, objection) in by_path {
            match objection {
                Objection::WrongPath(failure) => {
                    self.failure.get_or_insert((failure, route));
                    self.suspected_paths.push(path);
                }
                Objection::UndefinedPolicy => {
                    self.http = Err(format!("its policy at {path} is undefined for a review with no object"));
                }
            }
        }
        self
    }

    pub fn chain(&self) -> Option<&Chain> {
        self.certificate.as_ref().ok().map(|(chain, _)| chain)
    }

    /// Whether it failed on a route that the API server's own calls might not take.
    pub fn may_be_our_route(&self) -> bool {
        !self.is_certain && self.failure.as_ref().is_some_and(|(failure, _)| failure.precedes_tls())
    }
}
