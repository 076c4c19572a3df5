//! Probing one backend of a webhook. The API server is its client, so the pod proxy has the first word.

mod certificate;
mod handshake;
mod result;
mod review;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::select_ok;
use futures::{StreamExt, TryStreamExt};
use tokio::time::{Instant, timeout};

pub use result::ProbeResult;
pub use review::Call;

use super::memory::Outcome;
use super::route::{Connector, is_node};
use super::{Address, Attempt, BackendReply, Failure, ProbeError, Route, pod_proxy};
use crate::cluster::{Fault, Look};
use crate::options::checks::webhook::Depth;
use handshake::Handshake;
use review::Objection;
use tls::Chain;

const CONCURRENT_CALLS: usize = 2;
/// What a request may take, on a new connection, to get from us to the API server and back.
const ROUND_TRIPS: u32 = 5;
const ONLY_FORWARDED: &str = "a port-forward leads to its localhost, and no other route was open";

/// What the pod proxy brought. A mere test of the port brings no reply.
type Proxied = Result<Option<BackendReply>, ProbeError>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub address: Address,
    /// Empty if it is not known.
    pub node_address: String,
    /// The name that the API server verifies.
    pub server_name: String,
    /// The `Host` that it sends.
    pub authority: String,
    pub calls: Vec<Call>,
    pub depth: Depth,
    /// How long the API server would wait.
    pub timeout: Duration,
}

pub struct Probe<'a> {
    cx: &'a Look<'a>,
    target: &'a Target,
    attempt: &'a Attempt<ProbeResult>,
    /// A certificate that passes this needs no second opinion on who served it.
    is_trusted: &'a dyn Fn(&Chain) -> bool,
    /// By path.
    objections: RefCell<BTreeMap<String, Objection>>,
}

impl<'a> Probe<'a> {
    pub fn new(
        cx: &'a Look<'a>,
        target: &'a Target,
        attempt: &'a Attempt<ProbeResult>,
        is_trusted: &'a dyn Fn(&Chain) -> bool,
    ) -> Self {
        Self { cx, target, attempt, is_trusted, objections: RefCell::default() }
    }

    pub async fn run(self) -> Result<ProbeResult, Fault> {
        if self.attempt.last.is_some() {
            self.note_answer();
        }
        let result = self.try_routes().await?;
        // What we could not see may have been hidden by an outage of the API server.
        if matches!((&result.failure, &result.certificate), (Some((Failure::Silent, _)), _) | (None, Err(_)))
        {
            self.cx.ping_api_server().await?;
        }
        Ok(result.with_objections(self.objections.take()))
    }

    /// A backend that has answered is slow rather than silent. An earlier failure stands until this probe ends.
    fn note_answer(&self) {
        if !self.attempt.last.as_ref().is_some_and(Outcome::has_failed) {
            self.attempt.note(ProbeResult::failed(Failure::Overdue, Route::Proxy));
        }
    }

    async fn try_routes(&self) -> Result<ProbeResult, Fault> {
        let began = Instant::now();
        let proxied = match (&self.target.address.pod, self.calls().first()) {
            (None, _) => None,
            (Some(_), None) => Some(self.test_port().await.map(|()| None)),
            (Some(_), Some(first)) => Some(self.call(first, Route::Proxy).await.map(Some)),
        };
        let has_met_it = match &proxied {
            Some(Err(ProbeError::Api(fault))) => return Err(fault.clone()),
            Some(Err(ProbeError::Backend(Failure::Tunnel(_)))) => false,
            Some(Err(ProbeError::Backend(failure))) if failure.precedes_tls() => {
                return Ok(ProbeResult::failed(failure.clone(), Route::Proxy));
            }
            Some(Err(ProbeError::NoRoute(_) | ProbeError::Diverted(_) | ProbeError::Guarded(_))) | None => {
                false
            }
            Some(_) => true,
        };
        let (mut handshake, is_dial_refused) = self.shake_hands(has_met_it.then(|| began.elapsed())).await;
        if let Some(Ok(Some(reply))) = &proxied {
            self.disown_a_stranger(&mut handshake, reply).await;
        }
        let is_proxy_proof = has_met_it && self.target.address.proxied_as.is_none();
        if is_dial_refused
            && !is_proxy_proof
            && self.target.address.pod.is_some()
            && is_node(self.cx, &self.target.node_address).await
        {
            return Ok(ProbeResult {
                is_certain: true,
                ..ProbeResult::failed(Failure::Refused, Route::Direct)
            });
        }

        let mut result = ProbeResult {
            certificate: handshake.certificate(),
            was_diverted: matches!(proxied, Some(Err(ProbeError::Diverted(_)))),
            ..ProbeResult::unseen("not probed")
        };
        result.connection = match &result.certificate {
            _ if has_met_it => Ok(()),
            Ok((_, Route::PortForward)) => Err(ONLY_FORWARDED.to_owned()),
            certificate => certificate.as_ref().map(drop).map_err(String::clone),
        };
        let (route, outcome) = self.finish_calls(proxied, handshake).await;
        match outcome {
            Ok(()) if self.calls().is_empty() => {}
            Ok(()) => result.http = Ok(route),
            Err(ProbeError::Api(fault) | ProbeError::Guarded(fault)) => return Err(fault),
            Err(ProbeError::NoRoute(why)) => result.http = Err(why),
            Err(ProbeError::Diverted(why)) => {
                result.http = Err(format!("the API server's HTTPS_PROXY is in the way: {why}"))
            }
            Err(ProbeError::NeedsClientCertificate) => {
                result.http = Err("it asks for a client certificate".to_owned())
            }
            Err(ProbeError::Backend(Failure::Dropped(cause))) if result.chain().is_none() => {
                result.failure =
                    Some((Failure::Handshake(format!("it closes the connection: {cause}")), route))
            }
            Err(ProbeError::Backend(failure)) => result.failure = Some((failure, route)),
        }
        Ok(result)
    }

    /// With no call to make, only this shows the API server's own way to the pod. It speaks plain HTTP,
    /// which a TLS server turns away before any request reaches it.
    async fn test_port(&self) -> Result<(), ProbeError> {
        match self.through_proxy("http", "/", Vec::new()).await {
            // Only a real request tells a server that hangs up on plain HTTP from a tunnel that does.
            Err(ProbeError::Backend(Failure::Dropped(cause))) if self.may_be_a_tunnel(&cause) => {
                let path = self.target.calls.first().map_or("/", |call| &call.path);
                match self.through_proxy("https", path, Vec::new()).await {
                    Err(error @ (ProbeError::Backend(Failure::Dropped(_)) | ProbeError::Api(_))) => {
                        Err(error)
                    }
                    _ => Ok(()),
                }
            }
            Err(ProbeError::Backend(failure)) if !failure.precedes_tls() => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Some tunnels accept every dial, and hang up if it then fails. Go's error names no pod in that case.
    fn may_be_a_tunnel(&self, cause: &str) -> bool {
        !cause.contains(&self.target.address.to_string()) && !cause.contains("malformed HTTP")
    }

    fn calls(&self) -> &[Call] {
        if self.target.depth == Depth::Http { &self.target.calls } else { &[] }
    }

    /// Weighs what the proxy brought against our own handshake, and makes the other calls.
    /// Once the proxy has met the backend, what goes wrong on our own route is that route's fault.
    async fn finish_calls(
        &self,
        proxied: Option<Proxied>,
        own: Handshake,
    ) -> (Route, Result<(), ProbeError>) {
        use ProbeError::{Backend, Diverted, Guarded, NeedsClientCertificate, NoRoute};
        let has_own_route = !matches!(own.outcome, Err(NoRoute(_)));
        let by_own_route = async || {
            own.outcome.clone()?;
            self.call_each(self.calls(), own.route).await
        };
        let outcome = match proxied {
            // Only our own handshake has spoken TLS.
            Some(Ok(None)) if matches!(own.outcome, Err(Backend(Failure::Handshake(_)))) => None,
            Some(Ok(_)) => {
                Some(self.call_each(self.calls().get(1..).unwrap_or_default(), Route::Proxy).await)
            }
            // How a server turns away a client without a certificate depends on its TLS version.
            Some(Err(Backend(Failure::Handshake(_) | Failure::Dropped(_))))
                if own.wants_client_certificate =>
            {
                Some(Err(NeedsClientCertificate))
            }
            // The pod proxy asks for no server name. A server that refuses it and not us insists on one.
            Some(Err(Backend(Failure::Handshake(cause))))
                if cause.contains("remote error") && own.outcome.is_ok() =>
            {
                None
            }
            Some(Err(Backend(Failure::Tunnel(_)))) if matches!(own.outcome, Err(Backend(_))) => None,
            Some(Err(Backend(Failure::Dropped(cause)))) if self.may_be_a_tunnel(&cause) => {
                match by_own_route().await {
                    Err(Backend(failure)) => return (own.route, Err(failure.into())),
                    _ => Some(Err(Failure::Tunnel(format!("its connection ends at once: {cause}")).into())),
                }
            }
            Some(Err(NoRoute(_) | Diverted(_) | Guarded(_))) if has_own_route => None,
            Some(Err(error)) => Some(Err(error)),
            None => None,
        };
        match outcome {
            Some(outcome) => (Route::Proxy, outcome),
            None => (own.route, by_own_route().await),
        }
    }

    fn connector(&self, route: Route) -> Connector<'_> {
        Connector::new(self.cx.client(), &self.target.address, route)
    }

    /// The backend gets as long as the API server would give it, however far away we are.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, ProbeError>>) -> Result<T, ProbeError> {
        let client = self.cx.client();
        client.wait_out_retry_after().await;
        timeout(self.target.timeout + client.round_trip() * ROUND_TRIPS, work).await.unwrap_or_else(|_| {
            client.reconnect();
            Err(Failure::Silent.into())
        })
    }

    async fn through_proxy(
        &self,
        scheme: &str,
        path: &str,
        body: Vec<u8>,
    ) -> Result<BackendReply, ProbeError> {
        let url = pod_proxy::url(scheme, &self.target.address, path).unwrap_or_default();
        let request = Call::request(&url, body.clone())?;
        let is_the_backends =
            async |reply: &BackendReply| scheme == "https" && self.gets_the_same(path, &body, reply).await;
        self.in_time(pod_proxy::send(self.cx.client(), request, is_the_backends)).await
    }

    /// Whether one of our own routes brings that reply too.
    async fn gets_the_same(&self, path: &str, body: &[u8], reply: &BackendReply) -> bool {
        let connectors = [Route::Direct, Route::PortForward].map(|route| self.connector(route));
        let own = select_ok(connectors.map(|connector| Box::pin(self.post(connector, path, body.to_vec()))));
        matches!(timeout(connectors[0].timeout, own).await, Ok(Ok((own, _))) if own.resembles(reply))
    }

    async fn call(&self, call: &Call, route: Route) -> Result<BackendReply, ProbeError> {
        let post = async |body| {
            let reply = match route {
                Route::Proxy => self.through_proxy("https", &call.path, body).await,
                _ => self.in_time(self.post(self.connector(route), &call.path, body)).await,
            };
            reply.inspect(|_| self.note_answer())
        };
        let (first, objection) = call.make(post).await?;
        self.objections.borrow_mut().extend(objection.map(|objection| (call.path.clone(), objection)));
        Ok(first)
    }

    async fn call_each(&self, calls: &[Call], route: Route) -> Result<(), ProbeError> {
        let replies =
            futures::stream::iter(calls).map(|call| self.call(call, route)).buffered(CONCURRENT_CALLS);
        replies.try_for_each(async |_| Ok(())).await
    }
}
