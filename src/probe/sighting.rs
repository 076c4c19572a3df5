//! What a probe can find.

use crate::cluster::Fault;
use crate::tls::Chain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Proxy,
    PortForward,
    Direct,
}

impl Route {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proxy => "pod proxy",
            Self::PortForward => "port-forward",
            Self::Direct => "direct",
        }
    }
}

/// What is wrong with a backend.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// With what it does, if that is more than a plain refusal.
    Refused(String),
    Unreachable(String),
    Silent,
    Handshake(String),
    /// It closed the connection without an answer.
    Dropped(String),
    WrongPath(String),
    Unavailable(String),
}

impl Failure {
    pub fn precedes_tls(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Unreachable(_) | Self::Silent)
    }
}

/// Why one attempt brought no answer.
#[derive(Clone, Debug)]
pub enum Miss {
    Backend(Failure),
    /// Our own lack of a route or of rights, which says nothing of the backend.
    NoRoute(String),
    /// The API server could not call a webhook that guards the pod proxy, perhaps this very one.
    Guarded(Fault),
    NeedsClientCertificate,
    Api(Fault),
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Self {
        Self::Backend(failure)
    }
}

/// What was seen of a backend. Each `Err` says why that part could not be seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub failure: Option<(Failure, Route)>,
    pub certificate: Result<(Chain, Route), String>,
    pub http: Result<Route, String>,
    /// Whether the Service's cluster address takes connections, if we are in a place to tell.
    pub service_is_routed: Option<bool>,
}

impl Sighting {
    pub fn unseen(why: &str) -> Self {
        Self {
            failure: None,
            certificate: Err(why.to_owned()),
            http: Err(why.to_owned()),
            service_is_routed: None,
        }
    }

    pub fn chain(&self) -> Option<&Chain> {
        self.certificate.as_ref().ok().map(|(chain, _)| chain)
    }

    pub fn of(failure: Failure, route: Route) -> Self {
        Self { failure: Some((failure, route)), ..Self::unseen("not reached") }
    }
}
