//! One backend of a Service, by the routes that this host has, and what each of them proves.
//!
//! Inside the cluster a direct dial shows everything. Outside, it may meet some other machine, so it is not
//! tried. There a port-forward carries our own bytes, but to the pod's localhost; and the pod proxy
//! shows that the pod's address listens, but rewrites requests and verifies no certificate.

use std::cell::Cell;

use futures::FutureExt;
use http::Method;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{Attempt, Reply, Step, dial};
use crate::cluster::{Client, Fault, Look};
use crate::net::Stream;
use crate::probe::failure::LISTEN;
use crate::probe::route::Connector;
use crate::probe::{Address, Failure, ProbeError, Route, no_route, pod_proxy};
use health::verdict::{Caveat, Verdict, reason};

pub enum Way<'a> {
    /// With a connection that is open already.
    Direct(Box<dyn Stream>),
    Forward(Connector<'a>),
    /// It has found the port open.
    Proxy(&'a Client),
}

/// A harmless request by which the pod proxy finds a port open.
#[derive(Clone, Copy)]
pub struct PortTest<'a> {
    pub scheme: &'a str,
    pub path: &'a str,
    pub is_all_that_is_asked: bool,
}

/// The pod's own address, as the API server finds it.
enum PortState {
    Open,
    Refused,
    /// With the reason. That the API server cannot reach a pod does not show that its clients cannot.
    Unknown(String),
}

/// Chooses the way for each request of one probe.
pub struct Via<'a> {
    cx: &'a Look<'a>,
    pub attempt: &'a Attempt,
    is_inside: bool,
    open: Cell<Option<TcpStream>>,
}

impl<'a> Via<'a> {
    pub(super) fn new(cx: &'a Look<'a>, attempt: &'a Attempt, is_inside: bool) -> Self {
        Self { cx, attempt, is_inside, open: Cell::default() }
    }

    /// The first request goes over this connection.
    pub(super) fn beginning_with(self, stream: TcpStream) -> Self {
        Self { open: Cell::new(Some(stream)), ..self }
    }

    pub async fn send(
        &self,
        address: &Address,
        test: PortTest<'_>,
        send: impl AsyncFn(Way<'_>) -> Result<Reply, ProbeError>,
    ) -> Result<Reply, Fault> {
        let (client, place) = (self.cx.client(), address.to_string());
        self.attempt.note(Step::unreachable(&place, "no answer"));
        let outcome = match (self.open.take(), &address.pod) {
            (Some(stream), _) => send(Way::Direct(Box::new(stream))).await,
            (None, None) => self.without_pod(address, &send).await,
            (None, Some(_)) if !self.is_inside => from_outside(client, address, test, &send).await,
            (None, Some(_)) => match Connector::new(client, address, Route::Direct).open().await {
                Ok(connection) => send(Way::Direct(connection.stream)).await,
                // A NetworkPolicy may keep this host out.
                Err(ProbeError::NoRoute(_)) => from_outside(client, address, test, &send).await,
                Err(error) => Err(error),
            },
        };
        match outcome {
            Ok(reply) => Ok(reply),
            Err(ProbeError::Backend(Failure::Refused)) => {
                Ok(Reply::Final(Step::refused(&place).hint(LISTEN)))
            }
            Err(ProbeError::Api(fault)) => Err(fault),
            Err(error) => {
                self.cx.ping_api_server().await?;
                let message = format!("this host has no route to {address}: {}", cause(error));
                Ok(Reply::Final(no_route(Verdict::unknown(reason::NO_ROUTE, message))))
            }
        }
    }

    /// An address in an EndpointSlice, or an ExternalName, can only be dialled.
    async fn without_pod(
        &self,
        address: &Address,
        send: &impl AsyncFn(Way<'_>) -> Result<Reply, ProbeError>,
    ) -> Result<Reply, ProbeError> {
        let reply = match dial(self.attempt, &address.host, address.port).await {
            Ok(stream) => send(Way::Direct(stream)).await?,
            Err(verdict) if self.is_inside || verdict.reason == reason::CONNECTION_REFUSED => {
                Reply::Final(verdict)
            }
            Err(verdict) => Reply::Final(
                no_route(verdict)
                    .hint("The backend is not a pod, so only a node can reach it. Run the check on one."),
            ),
        };
        Ok(if self.is_inside {
            reply
        } else {
            unverified(reply, address, "it was dialled from outside the cluster")
        })
    }
}

async fn from_outside(
    client: &Client,
    address: &Address,
    test: PortTest<'_>,
    send: &impl AsyncFn(Way<'_>) -> Result<Reply, ProbeError>,
) -> Result<Reply, ProbeError> {
    let forwarded = || Box::pin(send(Way::Forward(Connector::new(client, address, Route::PortForward))));
    let proxied = || Box::pin(send(Way::Proxy(client)));
    match port_state(client, address, test).await {
        PortState::Refused => Err(Failure::Refused.into()),
        PortState::Open if test.is_all_that_is_asked => proxied().await,
        PortState::Open => match forwarded().await {
            Err(_) => proxied().await,
            reply => reply,
        },
        PortState::Unknown(why) => match forwarded().await {
            Ok(reply) => Ok(unverified(
                reply,
                address,
                &format!("it answers on its localhost, but the pod proxy fails: {why}"),
            )),
            Err(ProbeError::NoRoute(other)) => Err(ProbeError::NoRoute(format!("pod proxy: {why}; {other}"))),
            error => error,
        },
    }
}

fn unverified(reply: Reply, address: &Address, why: &str) -> Reply {
    let warning = format!("the backend's address {address} could not be verified: {why}");
    reply.with_caveat_if_ready(Some(Caveat::unverified("address", warning)))
}

fn cause(error: ProbeError) -> String {
    match error {
        ProbeError::Api(fault) | ProbeError::Guarded(fault) => fault.message,
        ProbeError::NoRoute(why) | ProbeError::Diverted(why) => why,
        ProbeError::Backend(Failure::Unreachable(why) | Failure::Tunnel(why) | Failure::Dropped(why)) => why,
        ProbeError::Backend(_) | ProbeError::NeedsClientCertificate => "no answer".to_owned(),
    }
}

async fn port_state(client: &Client, address: &Address, test: PortTest<'_>) -> PortState {
    let try_port = async |address: &Address| {
        let url = pod_proxy::url(test.scheme, address, test.path).unwrap_or_default();
        let request = client.request(Method::GET, &url).map_err(ProbeError::Api)?;
        client.wait_out_retry_after().await;
        let limit = Connector::new(client, address, Route::Proxy).timeout;
        let sent = pod_proxy::send(client, request, async |_| false).map(|reply| reply.map(drop));
        timeout(limit, sent).await.unwrap_or(Err(Failure::Silent.into()))
    };
    match try_port(address).await {
        Ok(()) | Err(ProbeError::NeedsClientCertificate | ProbeError::Backend(Failure::Handshake(_))) => {
            PortState::Open
        }
        Err(ProbeError::Backend(Failure::Refused | Failure::Gone)) => PortState::Refused,
        // A server may hang up or keep silent, and so may a tunnel or a firewall. Port 0 is never open:
        // where that is plainly refused, the way is clear and the server was met.
        Err(error @ ProbeError::Backend(Failure::Dropped(_) | Failure::Silent)) => {
            match try_port(&Address { port: 0, proxied_as: None, ..address.clone() }).await {
                Err(ProbeError::Backend(Failure::Refused)) => PortState::Open,
                _ => PortState::Unknown(cause(error)),
            }
        }
        Err(error) => PortState::Unknown(cause(error)),
    }
}
