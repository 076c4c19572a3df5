//! The steps on the way to a server, and the verdict when one fails.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use http::{StatusCode, Uri};
use rustls::ClientConfig;
use tokio::time::timeout;

use crate::net::{self, Proxy, Stream, UriExt};
use health::verdict::{Caveat, Reason, Verdict, reason};
use text::bracketed;
use tls::{self, TrustError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_RESPONSE: Duration = Duration::from_secs(30);

const DNS: &str = "Check the name's spelling, its DNS record, and this host's resolver.";
const LISTEN: &str = "Nothing listens there yet: check that the server runs, and on which address and port.";
const NETWORK: &str = "Check the address, and the routes, firewalls and NetworkPolicies on the way to it.";
const PROXY: &str = "Check the proxy, or list the host in NO_PROXY.";
const HANDSHAKE: &str = "Check that this port serves HTTPS, and has a certificate for that name.";
const TRUST: &str = "Wait for the right certificate, or give its CA as `ca_bundle`. `insecure: true` accepts any certificate.";

pub type Attempt = crate::probe::Attempt<Verdict>;

impl Attempt {
    /// Does one step, which ends as `if_silent` when `limit` is up.
    pub async fn step<T>(
        &self,
        limit: Duration,
        if_silent: Verdict,
        work: impl Future<Output = T>,
    ) -> Result<T, Verdict> {
        self.note(if_silent.clone());
        timeout(limit, work).await.map_err(|_| self.so_far().unwrap_or(if_silent))
    }

    /// It grows, so that a short run is not held up.
    pub fn response_timeout(&self) -> Duration {
        self.run_age.clamp(CONNECT_TIMEOUT, LONGEST_RESPONSE)
    }
}

/// What one request brings.
pub enum Reply {
    Redirect(StatusCode, String),
    Final(Verdict),
}

impl Reply {
    pub fn lacks_status(&self) -> bool {
        matches!(self, Self::Final(verdict) if !verdict.details.contains_key("status"))
    }

    pub fn amended(mut self, amend: impl FnOnce(&mut Verdict)) -> Self {
        if let Self::Final(verdict) = &mut self {
            amend(verdict);
        }
        self
    }

    pub fn with_caveat_if_ready(self, caveat: Option<Caveat>) -> Self {
        self.amended(|verdict| {
            let caveat = caveat.filter(|_| verdict.is_ready());
            verdict.caveats.extend(caveat);
        })
    }
}

/// In their order. `details.step` names the one that failed.
#[derive(Clone, Copy)]
pub enum Step {
    Name,
    Connection,
    Tls,
    Status,
    Text,
}

impl Step {
    pub fn failed(self, reason: Reason, message: String, hint: &str) -> Verdict {
        let step = match self {
            Self::Name => "name",
            Self::Connection => "connection",
            Self::Tls => "tls",
            Self::Status => "status",
            Self::Text => "text",
        };
        Verdict::pending(reason, message).hint(hint).detail("step", step)
    }

    pub fn refused(address: &str) -> Verdict {
        Self::Connection.failed(
            reason::CONNECTION_REFUSED,
            format!("the connection to {address} is refused"),
            LISTEN,
        )
    }

    pub fn unreachable(address: &str, cause: &str) -> Verdict {
        Self::Connection.failed(
            reason::BACKEND_TIMEOUT,
            format!("the connection to {address} fails: {cause}"),
            NETWORK,
        )
    }

    pub fn no_handshake(reason: Reason, address: &str, cause: &str) -> Verdict {
        Self::Tls.failed(reason, format!("the TLS handshake with {address} fails: {cause}"), HANDSHAKE)
    }
}

pub async fn dial(attempt: &Attempt, host: &str, port: u16) -> Result<Box<dyn Stream>, Verdict> {
    let unresolved = |cause: &str| {
        Step::Name.failed(
            reason::NAME_NOT_RESOLVED,
            format!("the name {host} does not resolve: {cause}"),
            DNS,
        )
    };
    let resolved =
        attempt.step(CONNECT_TIMEOUT, unresolved("no answer from DNS"), net::resolve(host)).await?;
    resolved.map_err(|error| unresolved(error.to_string().rsplit(": ").next().unwrap_or_default()))?;
    let address = format!("{}:{port}", bracketed(host));
    match attempt
        .step(CONNECT_TIMEOUT, Step::unreachable(&address, "no answer"), net::dial(host, port))
        .await?
    {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) => Err(not_connected(&address, &error)),
    }
}

fn not_connected(address: &str, error: &io::Error) -> Verdict {
    match error.kind() {
        ErrorKind::ConnectionRefused => Step::refused(address),
        _ => Step::unreachable(address, &net::describe(error)),
    }
}

pub async fn through_proxy(
    attempt: &Attempt,
    proxy: &Proxy,
    server: &Uri,
    config: &Arc<ClientConfig>,
) -> Result<Box<dyn Stream>, Verdict> {
    let address = format!("{} through the proxy {}", server.address(), proxy.url.origin());
    let if_silent = Step::unreachable(&address, "no answer").hint(PROXY);
    let opened = attempt.step(CONNECT_TIMEOUT, if_silent, proxy.open(server, config)).await?;
    opened.map_err(|error| not_connected(&address, &error).hint(PROXY))
}

/// `name` is what the certificate must be made out to, and `address` is for messages.
pub async fn secure(
    attempt: &Attempt,
    stream: Box<dyn Stream>,
    config: &Arc<ClientConfig>,
    name: &str,
    address: &str,
) -> Result<Box<dyn Stream>, Verdict> {
    let failed = |reason, cause: &str| Step::no_handshake(reason, address, cause);
    let if_silent = failed(reason::BACKEND_TIMEOUT, "no answer");
    match attempt.step(CONNECT_TIMEOUT, if_silent, net::connect_tls(config, name, stream)).await? {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) => Err(match tls::trust_error_in(&error) {
            Some(why @ TrustError::Expired(_)) => failed(reason::CERTIFICATE_EXPIRED, &why.to_string())
                .hint("Renew it, or set this host's clock."),
            Some(why @ TrustError::NameMismatch(_)) => {
                failed(reason::CERTIFICATE_NAME_MISMATCH, &why.to_string()).hint(TRUST)
            }
            Some(why) => failed(reason::UNTRUSTED_CERTIFICATE, &why.to_string()).hint(TRUST),
            None => failed(reason::TLS_HANDSHAKE_FAILED, &net::describe(&error)),
        }),
    }
}
