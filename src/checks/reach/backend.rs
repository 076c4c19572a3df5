//! One backend of a Service, by the routes that this host has, and what each of them proves.
//!
//! Inside the cluster a direct dial shows everything. Outside, it may meet some other machine, so it is not
//! tried. There a port-forward carries our own bytes, but to the pod's localhost; and the pod proxy
//! shows that the pod's address listens, but rewrites requests and verifies no certificate.

use std::time::Duration;

use futures::FutureExt;
use http::Method;
use tokio::time::timeout;

use super::{Attempt, Step};
use crate::backends::{self, Address, BackendConnection, Connector, Failure, ProbeError, Route, pod_proxy};
use crate::cluster::{Client, Fault, Look};
use crate::net::Stream;
use health::verdict::{Caveat, Verdict, reason};

/// A port-forward's error follows the end of its data closely.
const FORWARD_ERROR_DELAY: Duration = Duration::from_millis(200);

/// What `http` or `tcp` asks of a backend.
pub trait Protocol {
    /// Whether an open port is all that it asks for.
    const ONLY_CONNECTS: bool;

    async fn ask(&self, way: Way<'_>, address: &Address, attempt: &Attempt) -> Result<Verdict, ProbeError>;

    /// The scheme and path of a harmless request by which the pod proxy finds the port open.
    fn knock(&self) -> (&str, &str);
}

pub enum Way<'a> {
    /// With a connection that is open already.
    Direct(Box<dyn Stream>),
    Forward(Connector<'a>),
    /// It has found the port open.
    Proxy(&'a Client),
}

/// Does `work` over a new port-forward, which opens even when nothing listens.
/// If `has_met_nobody` holds of the result, the kubelet's error is waited for.
pub async fn forward<T>(
    connector: Connector<'_>,
    work: impl AsyncFnOnce(Box<dyn Stream>) -> T,
    has_met_nobody: impl Fn(&T) -> bool,
) -> Result<T, ProbeError> {
    let BackendConnection { stream, mut forward_error } = connector.open().await?;
    let result = tokio::select! {
        biased;
        result = work(stream) => result,
        Some(error) = &mut forward_error => return Err(connector.forward_broke(&error)),
    };
    if has_met_nobody(&result)
        && let Ok(Some(error)) = timeout(FORWARD_ERROR_DELAY, forward_error).await
    {
        return Err(connector.forward_broke(&error));
    }
    Ok(result)
}

/// The pod's own address, as the API server finds it.
enum PortState {
    Open,
    Refused,
    /// With the reason. That the API server cannot reach a pod does not show that its clients cannot.
    Unknown(String),
}

pub async fn probe(
    cx: &Look<'_>,
    protocol: &impl Protocol,
    address: &Address,
    is_inside: bool,
    attempt: &Attempt,
) -> Result<Verdict, Fault> {
    attempt.expect(Step::unreachable(&address.to_string(), "no answer"));
    let outcome = match (&address.pod, is_inside) {
        (None, _) => without_pod(protocol, address, is_inside, attempt).await,
        (_, true) => match Connector::new(cx.client(), address, Route::Direct).open().await {
            Ok(connection) => protocol.ask(Way::Direct(connection.stream), address, attempt).await,
            // A NetworkPolicy may keep this host out.
            Err(ProbeError::NoRoute(_)) => from_outside(cx.client(), protocol, address, attempt).await,
            Err(error) => Err(error),
        },
        (_, false) => from_outside(cx.client(), protocol, address, attempt).await,
    };
    match outcome {
        Ok(verdict) => Ok(verdict),
        Err(ProbeError::Backend(Failure::Refused)) => {
            Ok(Step::refused(&address.to_string()).hint(backends::LISTEN))
        }
        Err(ProbeError::Api(fault)) => Err(fault),
        Err(error) => {
            cx.ping_api_server().await?;
            let message = format!("this host has no route to {address}: {}", cause(error));
            Ok(backends::doubt(Verdict::unknown(reason::NO_ROUTE, message)))
        }
    }
}

/// An address in an EndpointSlice, or an ExternalName, can only be dialled.
async fn without_pod(
    protocol: &impl Protocol,
    address: &Address,
    is_inside: bool,
    attempt: &Attempt,
) -> Result<Verdict, ProbeError> {
    let verdict = match super::dial(attempt, &address.host, address.port).await {
        Ok(stream) => protocol.ask(Way::Direct(stream), address, attempt).await?,
        Err(verdict) if is_inside || verdict.reason == reason::CONNECTION_REFUSED => verdict,
        Err(verdict) => {
            backends::doubt(verdict).hint("It is no pod, so only a node can tell: run the check on one.")
        }
    };
    Ok(if is_inside {
        verdict
    } else {
        unverified(verdict, address, "it was dialled from outside the cluster")
    })
}

async fn from_outside<P: Protocol>(
    client: &Client,
    protocol: &P,
    address: &Address,
    attempt: &Attempt,
) -> Result<Verdict, ProbeError> {
    let forwarded =
        || protocol.ask(Way::Forward(Connector::new(client, address, Route::PortForward)), address, attempt);
    let proxied = || protocol.ask(Way::Proxy(client), address, attempt);
    match port_state(client, address, protocol.knock()).await {
        PortState::Refused => Err(Failure::Refused.into()),
        PortState::Open if P::ONLY_CONNECTS => proxied().await,
        PortState::Open => match forwarded().await {
            Err(_) => proxied().await,
            verdict => verdict,
        },
        PortState::Unknown(why) => match forwarded().await {
            Ok(verdict) => Ok(unverified(
                verdict,
                address,
                &format!("it answers on its localhost, but the pod proxy fails: {why}"),
            )),
            Err(ProbeError::NoRoute(other)) => Err(ProbeError::NoRoute(format!("pod proxy: {why}; {other}"))),
            error => error,
        },
    }
}

fn unverified(mut verdict: Verdict, address: &Address, why: &str) -> Verdict {
    if verdict.is_ready() {
        verdict.caveats.push(Caveat::unverified(
            "address",
            format!("the backend's address {address} could not be verified: {why}"),
        ));
    }
    verdict
}

pub fn cause(error: ProbeError) -> String {
    match error {
        ProbeError::Api(fault) | ProbeError::Guarded(fault) => fault.message,
        ProbeError::NoRoute(why) | ProbeError::Diverted(why) => why,
        ProbeError::Backend(Failure::Unreachable(why) | Failure::Tunnel(why) | Failure::Dropped(why)) => why,
        ProbeError::Backend(_) | ProbeError::NeedsClientCertificate => "no answer".to_owned(),
    }
}

async fn port_state(client: &Client, address: &Address, (scheme, path): (&str, &str)) -> PortState {
    let knock = async |address: &Address| {
        let url = pod_proxy::url(scheme, address, path).unwrap_or_default();
        let request = client.request(Method::GET, &url).map_err(ProbeError::Api)?;
        client.wait_out_retry_after().await;
        let patience = Connector::new(client, address, Route::Proxy).patience;
        let sent = pod_proxy::send(client, request, async |_| false).map(|reply| reply.map(drop));
        timeout(patience, sent).await.unwrap_or(Err(Failure::Silent.into()))
    };
    match knock(address).await {
        Ok(()) | Err(ProbeError::NeedsClientCertificate | ProbeError::Backend(Failure::Handshake(_))) => {
            PortState::Open
        }
        Err(ProbeError::Backend(Failure::Refused | Failure::Gone)) => PortState::Refused,
        // A server may hang up or keep silent, and so may a tunnel or a firewall. Port 0 is never open:
        // where that is plainly refused, the way is clear and the server was met.
        Err(error @ ProbeError::Backend(Failure::Dropped(_) | Failure::Silent)) => {
            match knock(&Address { port: 0, proxied_as: None, ..address.clone() }).await {
                Err(ProbeError::Backend(Failure::Refused)) => PortState::Open,
                _ => PortState::Unknown(cause(error)),
            }
        }
        Err(error) => PortState::Unknown(cause(error)),
    }
}
