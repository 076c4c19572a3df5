//! Network errors in plain words.

use std::error::Error;
use std::io::{self, ErrorKind};

use text::{causes, excerpt};
use tls::HandshakeError;

/// A short cause, such as "connection refused".
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let deepest = || excerpt(&causes(error).last().unwrap_or(error).to_string(), 200);
    let in_tls = || causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>());
    (causes(error).find_map(plain_words).map(str::to_owned))
        .or_else(|| Some(HandshakeError::from(in_tls()?).to_string()))
        .unwrap_or_else(deepest)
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
