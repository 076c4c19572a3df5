//! How a webhook's server is probed and judged.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;

use super::backend::{self, Proof};
use super::registration::Server;
use super::trust::CaBundles;
use super::{pass, real_call};
use crate::cluster::{Fault, Look, clock};
use crate::net::{self, UriExt};
use crate::options::checks::webhook::{Depth, Webhook};
use crate::probe::api_server::{Probe, ProbeResult, Target};
use crate::probe::{Attempt, Backend, BackendReport, Failure, Observed, Protocol, RealCall, Route};
use crate::probe::{is_own_address, no_route};
use health::verdict::{Verdict, reason};
use tls::Chain;

/// A webhook that only warns may not hold up the run for long.
const ADVISORY_TIMEOUT: Duration = Duration::from_secs(2);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server would wait longer, so silence is a verdict only this close to our deadline.
const LAST_SECONDS: Duration = Duration::from_secs(2);

pub struct AsApiServer<'a> {
    server: &'a Server,
    options: &'a Webhook,
    /// Where to look for the object of a dry run, if the user may not list in all namespaces.
    namespace: &'a str,
    bundles: CaBundles<'a>,
    /// Managed control planes call webhooks on their own loopback address, which is not this host's.
    is_beyond_reach: bool,
    /// Spares each connection through the Service's address a verification of its own.
    trusted: RefCell<Option<Chain>>,
}

impl<'a> AsApiServer<'a> {
    pub fn new(cx: &Look, server: &'a Server, options: &'a Webhook, default_namespace: &'a str) -> Self {
        let host = server.destination.server_name();
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let is_here = |api_server: http::Uri| is_own_address(api_server.hostname());
        Self {
            server,
            options,
            namespace: server.destination.service().map_or(default_namespace, |key| &key.namespace),
            bundles: CaBundles::of(server, clock::now()),
            is_beyond_reach: is_loopback && !cx.client().access.server.parse().is_ok_and(is_here),
            trusted: RefCell::default(),
        }
    }
}

impl Protocol for AsApiServer<'_> {
    type Target = Target;
    type Seen = ProbeResult;
    const NOUN: &'static str = "webhook";

    fn target(&self, backend: &Backend) -> Option<Target> {
        let Server { destination, hooks, is_advisory } = self.server;
        let timeout = hooks.iter().map(|hook| hook.timeout).max()?;
        let calls: BTreeSet<_> = hooks.iter().map(|hook| hook.call.clone()).collect();
        Some(Target {
            address: backend.address.clone().filter(|_| self.options.probe != Depth::None)?,
            node_address: backend.pod.as_ref().map(|pod| pod.node_address.clone()).unwrap_or_default(),
            server_name: destination.server_name(),
            authority: destination.authority(),
            calls: Vec::from_iter(calls),
            depth: self.options.probe,
            timeout: if *is_advisory { timeout.min(ADVISORY_TIMEOUT) } else { timeout },
        })
    }

    async fn probe(
        &self,
        cx: &Look<'_>,
        target: &Target,
        attempt: &Attempt<ProbeResult>,
    ) -> Result<ProbeResult, Fault> {
        Probe::new(cx, target, attempt, &|chain| self.bundles.accepts(chain)).run().await
    }

    fn silence(&self, cx: &Look) -> ProbeResult {
        let failure = if cx.time_left() < LAST_SECONDS { Failure::Silent } else { Failure::Overdue };
        ProbeResult::failed(failure, Route::Proxy)
    }

    fn examine(
        &self,
        report: &mut BackendReport,
        seen: Option<&ProbeResult>,
        observed: &Observed<ProbeResult>,
    ) {
        let suspected = suspected_paths(observed);
        let proof = Proof {
            of_backend: observed.is_real_call_answered() && has_one_backend(observed) && seen.is_some(),
            of_paths: !suspected.is_empty()
                && matches!(observed.real_call(), Some(RealCall::Answered { paths, .. }) if paths == suspected),
        };
        backend::examine(report, seen, &self.bundles, self.options.probe, proof);
        report.details = backend::details(seen);
        if self.is_beyond_reach && !report.verdict.is_ready() {
            report.verdict = no_route(report.verdict.clone());
        }
    }

    fn is_inside(&self, observed: &Observed<ProbeResult>) -> bool {
        let mut certificates = observed.seen.iter().flatten().map(|seen| &seen.certificate);
        certificates.any(|seen| matches!(seen, Ok((chain, Route::Direct)) if self.bundles.accepts(chain)))
    }

    async fn recognise(&self, _: &Look<'_>, stream: TcpStream, _: SocketAddr) -> Result<(), String> {
        let seen =
            timeout(HANDSHAKE_TIMEOUT, net::inspect(stream, &self.server.destination.server_name())).await;
        let seen = seen.map_err(|_| "no answer to a TLS handshake".to_owned())?;
        let error = seen.outcome.as_ref().err().map(ToString::to_string);
        if let Ok(stream) = seen.outcome {
            net::close(stream).await;
        }
        let chain = seen.chain.ok_or(error.unwrap_or_default())?;
        if self.trusted.borrow().as_ref() != Some(&chain) && !self.bundles.accepts(&chain) {
            return Err("a server with another certificate answers".to_owned());
        }
        self.trusted.replace(Some(chain));
        Ok(())
    }

    async fn real_call(
        &self,
        cx: &Look<'_>,
        observed: &Observed<'_, ProbeResult>,
    ) -> Result<RealCall, Fault> {
        if self.options.probe == Depth::None || !self.options.end_to_end {
            return Ok(RealCall::Impossible("`end_to_end` is off".to_owned()));
        }
        let caller = real_call::Caller {
            cx,
            server: self.server,
            routing: observed.routing,
            namespace: self.namespace,
        };
        caller.call_at(suspected_paths(observed)).await
    }

    fn may_be_overruled(&self, verdict: &Verdict, observed: &Observed<ProbeResult>) -> bool {
        let is_doubtful = |seen: &ProbeResult| seen.may_be_our_route() || seen.failure.is_none();
        let of_a_route = [reason::NO_ROUTE, reason::CONNECTION_REFUSED, reason::BACKEND_TIMEOUT];
        (verdict.reason == reason::BAD_RESPONSE && !suspected_paths(observed).is_empty())
            || (of_a_route.contains(&verdict.reason)
                && has_one_backend(observed)
                && observed.seen.iter().flatten().all(is_doubtful))
    }

    fn describe_pass(
        &self,
        pass: Verdict,
        reports: &[BackendReport],
        observed: &Observed<ProbeResult>,
    ) -> Verdict {
        pass::describe(pass, &self.server.destination, self.options.probe, reports, observed)
    }
}

/// One call meets one backend, so it speaks for a backend only where there is no other.
fn has_one_backend(observed: &Observed<ProbeResult>) -> bool {
    !observed.routing.has_terminating_pods && observed.seen.iter().flatten().count() == 1
}

/// The paths that seem wrong on every backend. Where backends differ, the fault is not in our guess.
fn suspected_paths<'a>(observed: &'a Observed<ProbeResult>) -> &'a [String] {
    let mut each = observed.seen.iter().flatten().map(|seen| seen.suspected_paths.as_slice());
    each.next().filter(|first| each.all(|other| other == *first)).unwrap_or_default()
}
