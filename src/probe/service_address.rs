//! Whether a Service's own address leads to its backends. Only a node can tell.

use std::cell::Cell;
use std::future::ready;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::memory::Outcome;
use super::route::routes_services;
use crate::cluster::Look;
use crate::net;
use health::verdict::{Verdict, reason};

/// A host without Services may drop what is sent to one, so whether it has them is asked early.
const FIRST_TIMEOUT: Duration = Duration::from_millis(20);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(700);
/// By then the address has failed, and one connection that works is all that is sought.
const LAST_TIMEOUT: Duration = Duration::from_millis(100);
/// Within the shortest listen queue that servers have.
const AT_ONCE: usize = 5;
/// Of missing one stale rule beside the right ones.
const GREATEST_CHANCE: f64 = 0.001;
/// Connections beyond these are half-open: the server pays nothing, and only a dead address shows.
const MOST_EXCHANGES: usize = 25;
const MOST_CONNECTIONS: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum Routed {
    Yes,
    /// `is_partly`: other connections through it did work.
    No {
        cause: String,
        is_partly: bool,
    },
    /// This host does not route Services.
    Unknown,
}

impl Outcome for Routed {
    fn has_failed(&self) -> bool {
        matches!(self, Self::No { .. })
    }
}

impl Routed {
    /// `owner` is "Service NAMESPACE/NAME".
    pub fn verdict(&self, owner: &str, address: SocketAddr) -> Option<Verdict> {
        let Self::No { cause, is_partly } = self else {
            return None;
        };
        let which = if *is_partly { "some connections" } else { "connections" };
        let message = format!(
            "the backends are healthy, but {which} to {address}, the address of the {owner}, fail: {cause}"
        );
        let hint = "Check kube-proxy, or whatever replaces it, on this node.";
        Some(Verdict::pending(reason::SERVICE_NOT_ROUTED, message).hint(hint).detail("step", "connection"))
    }
}

/// Each connection meets one rule at random, so a stale one among several takes many to find.
fn connections_needed(backends: usize) -> usize {
    let right = backends as f64;
    (GREATEST_CHANCE.log(right / (right + 1.0)).ceil() as usize).clamp(1, MOST_CONNECTIONS)
}

/// `recognise` tells whether a connection has led to a backend.
pub async fn verify(
    cx: &Look<'_>,
    address: SocketAddr,
    backends: usize,
    is_in_doubt: bool,
    recognise: impl AsyncFn(TcpStream) -> Result<(), String>,
) -> Routed {
    let first = connect(address, FIRST_TIMEOUT).await;
    let error = first.as_ref().err().map(io::Error::kind);
    let is_node = async || routes_services(cx).await.unwrap_or(error == Some(ErrorKind::ConnectionRefused));
    if error.is_some() && !is_node().await {
        return Routed::Unknown;
    }

    let first = Cell::new(Some(first).filter(|_| error != Some(ErrorKind::TimedOut)));
    let exchange = async |limit| {
        let connected = match first.take() {
            Some(first) => first,
            None => connect(address, limit).await,
        };
        recognise(connected.map_err(|error| net::describe(&error))?).await
    };
    let has_failed = Cell::new(false);
    let attempt = async |number| {
        let outcome = if number < MOST_EXCHANGES {
            exchange(CONNECT_TIMEOUT).await
        } else {
            let dialled = async { timeout(CONNECT_TIMEOUT, net::dial_half_open(address)).await? };
            dialled.await.map_err(|error| net::describe(&error))
        };
        outcome.inspect_err(|_| has_failed.set(true))
    };
    let wanted = connections_needed(backends).max(if is_in_doubt { MOST_EXCHANGES } else { 0 });
    let numbers = stream::iter(0..wanted).take_while(|_| ready(!has_failed.get()));
    let mut outcomes: Vec<_> = numbers.map(attempt).buffer_unordered(AT_ONCE).collect().await;
    if outcomes.iter().all(Result::is_err) {
        if error.is_none() && !is_node().await {
            return Routed::Unknown;
        }
        // An address that never works may be excused as unused, so bad luck must not look like that.
        outcomes.extend(join_all([LAST_TIMEOUT; MOST_EXCHANGES].map(exchange)).await);
    }
    let is_partly = outcomes.iter().any(Result::is_ok);
    outcomes.into_iter().find_map(Result::err).map_or(Routed::Yes, |cause| Routed::No { cause, is_partly })
}

async fn connect(address: SocketAddr, limit: Duration) -> io::Result<TcpStream> {
    let stream = timeout(limit, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stale_rule_is_missed_less_than_once_in_a_thousand_runs() {
        assert_eq!([1, 2, 3, 10].map(connections_needed), [10, 18, 25, 73]);
        for backends in 1..=280 {
            let lucky = backends as f64 / (backends + 1) as f64;
            assert!(lucky.powi(connections_needed(backends) as i32) < 0.001, "{backends}");
        }
    }
}
