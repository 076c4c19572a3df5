//! Why a request got no answer.

use std::error::Error;

use crate::net;
use text::causes;

/// Each holds a short cause that is free of secrets.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TransportError {
    /// The network, a proxy or name resolution.
    #[error("{0}")]
    Network(String),
    /// The API server's certificate is refused.
    #[error("{0}")]
    Untrusted(String),
    /// A credential plugin or a token file gave nothing to send.
    #[error("{0}")]
    Credentials(String),
}

impl TransportError {
    pub fn of(error: &kube::Error) -> Self {
        Self::behind(error)
    }

    pub(super) fn behind(error: &(dyn Error + 'static)) -> Self {
        if let Some(known) = causes(error).find_map(|cause| cause.downcast_ref::<Self>()) {
            return known.clone();
        }
        if let Some(why) = tls::trust_error_in(error) {
            return Self::Untrusted(why.to_string());
        }
        Self::Network(net::describe(error))
    }

    /// The same error, met on the way to or at `place`.
    pub(super) fn at(self, place: &str) -> Self {
        match self {
            Self::Network(cause) => Self::Network(format!("{place}: {cause}")),
            Self::Untrusted(cause) => Self::Untrusted(format!("{place}: {cause}")),
            Self::Credentials(_) => self,
        }
    }
}
