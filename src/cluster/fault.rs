//! Why the cluster could not be observed, and how long that is worth waiting out.

use std::time::Duration;

use health::verdict::{Verdict, reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultClass {
    Unavailable,
    Silent,
    /// The API server's own certificate was refused.
    Untrusted,
    Unauthorized,
    /// A credential plugin or token file gave nothing to send.
    NoCredentials,
    Forbidden,
    /// The kind's own URL is not found, as happens around the creation or deletion of its CRD.
    NotServed,
    /// The kind is served, but never will be under the API version given.
    WrongVersion,
    /// The API server will never accept the request, such as one with an unknown field selector.
    Rejected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub class: FaultClass,
    pub message: String,
}

impl Fault {
    pub fn new(class: FaultClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into() }
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(FaultClass::Unavailable, message)
    }

    pub fn is_forbidden(&self) -> bool {
        self.class == FaultClass::Forbidden
    }

    /// How long this may last before the run gives up, if not until the deadline.
    pub fn grace(&self) -> Option<Duration> {
        match self.class {
            // A restarting API server denies users for a moment, exactly like a real denial.
            FaultClass::Unauthorized | FaultClass::Forbidden => Some(Duration::from_secs(15)),
            FaultClass::NoCredentials => Some(Duration::from_secs(8)),
            FaultClass::Untrusted => Some(Duration::from_secs(1)),
            _ => None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        let message = self.message.as_str();
        match self.class {
            FaultClass::Unavailable | FaultClass::Silent => {
                Verdict::unknown(reason::API_UNAVAILABLE, message).hint(
                    "Check that the API server runs and can be reached from this host: \
                 kubectl get --raw '/readyz?verbose'.",
                )
            }
            FaultClass::Untrusted => Verdict::unknown(reason::API_UNAVAILABLE, message).hint(
                "Use a kubeconfig from this cluster, with its current CA \
                 and a server name that its certificate lists.",
            ),
            FaultClass::Unauthorized => Verdict::unknown(reason::UNAUTHORIZED, message).hint(
                "The credentials are wrong or have expired: renew them, or fetch the kubeconfig again.",
            ),
            FaultClass::NoCredentials => Verdict::unknown(reason::UNAUTHORIZED, message).hint(
                "Run kubectl on this host, as this user, until its credential plugin or token file works.",
            ),
            FaultClass::Forbidden => Verdict::unknown(reason::FORBIDDEN, message).hint(
                "Grant this user get, list and watch on that resource, or use a kubeconfig that has them.",
            ),
            FaultClass::NotServed => Verdict::pending(reason::KIND_NOT_SERVED, message)
                .hint("Install the CustomResourceDefinition that brings it, or correct the kind or its API version."),
            FaultClass::WrongVersion => Verdict::failed(reason::KIND_NOT_SERVED, message).hint("Correct the API version."),
            FaultClass::Rejected => Verdict::failed(reason::REQUEST_REJECTED, message)
                .hint("Correct the check's kind or selectors."),
        }
    }
}
