//! Whether a Service's own address leads to its backends. Only a node can tell.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::iter::repeat_n;
use std::net::SocketAddr;
use std::time::Duration;

use futures::future::join_all;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::host::routes_services;
use crate::cluster::Look;
use crate::net;
use health::verdict::{Verdict, reason};

/// A host without Services may drop what is sent to one, so the control is asked early.
const FIRST_PATIENCE: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_millis(700);
/// By then the address has failed, and one connection that works is all that is sought.
const LAST_PATIENCE: Duration = Duration::from_millis(100);
/// Within the shortest listen queue that servers have.
const AT_ONCE: usize = 4;
const ATTEMPTS_PER_BACKEND: usize = 4;
const MOST_ATTEMPTS: usize = 24;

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

impl Routed {
    /// `owner` is "Service NAMESPACE/NAME".
    pub fn verdict(&self, owner: &str, address: SocketAddr) -> Option<Verdict> {
        let Self::No { cause, is_partly } = self else {
            return None;
        };
        let which = if *is_partly { "some connections" } else { "connections" };
        let message = format!(
            "the backends are sound, but {which} to {address}, the address of the {owner}, fail: {cause}"
        );
        let hint = "Check kube-proxy, or whatever replaces it, on this node.";
        Some(Verdict::pending(reason::SERVICE_NOT_ROUTED, message).hint(hint))
    }
}

/// Each connection meets one endpoint at random, so one stale rule among several takes many to find.
/// They are spent only where there is cause for doubt, and from then on, or luck would end a long wait.
#[derive(Default)]
pub struct Sampler {
    is_in_doubt: Cell<bool>,
}

impl Sampler {
    pub fn doubt(&self) {
        self.is_in_doubt.set(true);
    }

    /// `recognise` tells whether a connection has led to a backend. Call it only from a host
    /// that reaches the pods directly: elsewhere the address may be another cluster's.
    pub async fn verify(
        &self,
        cx: &Look<'_>,
        address: SocketAddr,
        backends: usize,
        recognise: impl AsyncFn(TcpStream) -> Result<(), String>,
    ) -> Routed {
        let judge = async |connected: io::Result<TcpStream>| {
            recognise(connected.map_err(|error| net::describe(&error))?).await
        };
        let first = connect(address, FIRST_PATIENCE).await;
        let fault = first.as_ref().err().map(io::Error::kind);
        let first = judge(first).await;
        let is_refused = fault == Some(ErrorKind::ConnectionRefused);
        if first.is_err() && !routes_services(cx).await.unwrap_or(is_refused) {
            return Routed::Unknown;
        }

        let attempt = async |patience| judge(connect(address, patience).await).await;
        let together = |count, patience| join_all(repeat_n(patience, count).map(attempt));
        let wanted = if self.is_in_doubt.get() { MOST_ATTEMPTS } else { backends * ATTEMPTS_PER_BACKEND };
        let wanted = wanted.min(MOST_ATTEMPTS);
        let mut outcomes = Vec::from_iter((fault != Some(ErrorKind::TimedOut)).then_some(first));
        while outcomes.len() < wanted && outcomes.iter().all(Result::is_ok) {
            outcomes.extend(together(AT_ONCE.min(wanted - outcomes.len()), PATIENCE).await);
        }
        // An address that never works may be excused as unused, so bad luck must not look like that.
        if outcomes.iter().all(Result::is_err) {
            outcomes.extend(together(MOST_ATTEMPTS, LAST_PATIENCE).await);
        }
        let is_partly = outcomes.iter().any(Result::is_ok);
        let Some(cause) = outcomes.into_iter().find_map(Result::err) else {
            return Routed::Yes;
        };
        self.doubt();
        Routed::No { cause, is_partly }
    }
}

async fn connect(address: SocketAddr, patience: Duration) -> io::Result<TcpStream> {
    let stream = timeout(patience, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}
