//! Why a request got no answer.

use std::error::Error;
use std::io::{self, ErrorKind};

use crate::text::{self, causes};
use crate::tls;

/// Each holds a short cause that is free of secrets.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Trouble {
    /// The network, a proxy or name resolution.
    #[error("{0}")]
    Passing(String),
    /// The API server's certificate is refused.
    #[error("{0}")]
    Untrusted(String),
    /// A credential plugin or a token file gave nothing to send.
    #[error("{0}")]
    Credentials(String),
}

impl Trouble {
    pub fn of(error: &kube::Error) -> Self {
        Self::behind(error)
    }

    pub(super) fn behind(error: &(dyn Error + 'static)) -> Self {
        if let Some(known) = causes(error).find_map(|cause| cause.downcast_ref::<Self>()) {
            return known.clone();
        }
        if let Some(distrust) = tls::distrust_in(error) {
            return Self::Untrusted(distrust);
        }
        let deepest = || text::excerpt(&causes(error).last().unwrap_or(error).to_string(), 200);
        Self::Passing(causes(error).find_map(plain_words).map_or_else(deepest, str::to_owned))
    }

    /// The same trouble, met on the way to or at `place`.
    pub(super) fn at(self, place: &str) -> Self {
        match self {
            Self::Passing(cause) => Self::Passing(format!("{place}: {cause}")),
            Self::Untrusted(cause) => Self::Untrusted(format!("{place}: {cause}")),
            Self::Credentials(_) => self,
        }
    }
}

fn plain_words(error: &(dyn Error + 'static)) -> Option<&'static str> {
    const CLOSED: &str = "connection closed before the reply was complete";
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return (error.is_parse().then_some("the reply is not HTTP"))
            .or(error.is_incomplete_message().then_some(CLOSED));
    }
    if let Some(rustls::Error::InvalidMessage(_)) = error.downcast_ref() {
        return Some("the reply is not TLS");
    }
    match error.downcast_ref::<io::Error>()?.kind() {
        ErrorKind::ConnectionRefused => Some("connection refused"),
        ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted | ErrorKind::BrokenPipe => {
            Some("connection reset")
        }
        ErrorKind::TimedOut => Some("connection timed out"),
        ErrorKind::HostUnreachable => Some("no route to host"),
        ErrorKind::NetworkUnreachable => Some("network unreachable"),
        ErrorKind::UnexpectedEof => Some(CLOSED),
        _ => None,
    }
}
