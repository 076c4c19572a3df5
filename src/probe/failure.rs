//! Each way in which a backend can fail, with its reason, words and remedy.

use health::verdict::{Reason, Verdict, reason};

pub const LISTEN: &str = "Nothing listens there yet, or only on localhost. Read its log, \
    check the Service's targetPort, and give it a readiness probe on that port.";
const NETWORK: &str = "Read its log, and check the network from the control plane to it: \
    firewalls, NetworkPolicies and the CNI.";
const ROUTE: &str = "Check the route from the control plane to the pod: \
    the tunnel of k3s or Konnectivity, firewalls, NetworkPolicies and the CNI.";
const TLS: &str = "It must serve HTTPS on that port: check its TLS settings and the Service's targetPort.";
const LOG: &str = "Read its log: it runs, but does not serve yet.";
const EVENTS: &str = "Read the pod's events and log: kubectl describe pod, kubectl logs.";
const CONTROLLER: &str =
    "If this lasts, check that kube-controller-manager runs and that the pod's node exists.";

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// With the verdict on its pod.
    NotReady(Box<Verdict>),
    NotAnEndpoint,
    Gone,
    Refused,
    /// The API server's dial fails in the network.
    Unreachable(String),
    /// The API server's dial fails in a tunnel, which does not say whether the pod refused it.
    Tunnel(String),
    Silent,
    /// It may still answer within the time that it is allowed.
    Overdue,
    Handshake(String),
    /// It closed the connection without an answer.
    Dropped(String),
    /// One that a check has worded itself, such as a refused certificate. `why` has its own subject.
    Other {
        reason: Reason,
        why: String,
        hint: String,
    },
    /// `does` follows the backend's name: "answers 503 at /".
    BadResponse {
        does: String,
        hint: Option<&'static str>,
    },
}

impl Failure {
    pub fn precedes_tls(&self) -> bool {
        matches!(self, Self::Gone | Self::Refused | Self::Unreachable(_) | Self::Tunnel(_) | Self::Silent)
    }

    pub(super) fn verdict(&self, who: &str, port: u16) -> Verdict {
        let (reason, does, hint) = self.parts(port);
        let message = match self {
            Self::Unreachable(cause) | Self::Tunnel(cause) => {
                format!("the API server cannot reach {who}: {cause}")
            }
            Self::Other { why, .. } => format!("{who}: {why}"),
            _ => format!("{who} {does}"),
        };
        let mut verdict = Verdict::pending(reason, message).hint(hint);
        if let Self::NotReady(pod) = self {
            verdict.culprit.clone_from(&pod.culprit);
            verdict.add_fault(who, pod);
        }
        verdict
    }

    /// As a relative clause: "which refuses port 8443".
    pub(super) fn clause(&self, port: u16) -> String {
        match self {
            Self::Other { why, .. } => format!("where {why}"),
            _ => format!("which {}", self.parts(port).1),
        }
    }

    fn parts(&self, port: u16) -> (Reason, String, &str) {
        match self {
            Self::NotReady(pod) => {
                let hint = if pod.reason.is_telling() && !pod.hint.is_empty() { &pod.hint } else { EVENTS };
                (reason::BACKEND_NOT_READY, format!("is not Ready ({}: {})", pod.reason, pod.message), hint)
            }
            Self::NotAnEndpoint => {
                let does = "is Ready, but in no EndpointSlice of the Service yet";
                (reason::NO_ENDPOINTS, does.to_owned(), CONTROLLER)
            }
            Self::Gone => (reason::CONNECTION_REFUSED, "no longer exists".to_owned(), CONTROLLER),
            Self::Refused => (reason::CONNECTION_REFUSED, format!("refuses port {port}"), LISTEN),
            Self::Unreachable(cause) | Self::Tunnel(cause) => {
                (reason::BACKEND_TIMEOUT, format!("the API server cannot reach: {cause}"), ROUTE)
            }
            Self::Silent => (reason::BACKEND_TIMEOUT, format!("does not answer on port {port}"), NETWORK),
            Self::Overdue => {
                (reason::AWAITING_ANSWER, format!("is slow to answer on port {port}"), "Allow more time.")
            }
            Self::Handshake(cause) => {
                let does = format!("fails the TLS handshake on port {port}: {cause}");
                (reason::TLS_HANDSHAKE_FAILED, does, TLS)
            }
            Self::Dropped(cause) => {
                (reason::BAD_RESPONSE, format!("closes the connection without an answer: {cause}"), LOG)
            }
            Self::Other { reason, why, hint } => (reason.clone(), why.clone(), hint),
            Self::BadResponse { does, hint } => (reason::BAD_RESPONSE, does.clone(), hint.unwrap_or(LOG)),
        }
    }
}
