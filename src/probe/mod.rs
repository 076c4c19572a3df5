//! Looks at one webhook backend by the best routes that we have.
//!
//! The pod proxy shows what the API server meets, but not the certificate. A port-forward shows
//! the certificate, but needs a kubelet. A direct dial is quickest, but from outside the cluster
//! the address may lead nowhere, or to some other machine.

mod proxy;
mod review;
mod stream;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use futures::future::try_join;
use futures::{StreamExt, TryStreamExt};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

pub use review::Call;

use crate::cluster::{Client, Fault, Key};
use crate::request::checks::Depth;
use crate::tls::Chain;
use review::Answer;
use stream::{Handshake, Line};

/// With the round trips that it takes, this bounds what a missing route costs.
const ROUTE_PATIENCE: Duration = Duration::from_millis(700);
const DIAL_HEAD_START: Duration = Duration::from_millis(60);
const SERVICE_PATIENCE: Duration = Duration::from_millis(300);
const CONCURRENT_CALLS: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub pod: Option<Key>,
    pub host: String,
    pub port: u16,
    /// The name that the API server verifies.
    pub server_name: String,
    /// The `Host` that it sends.
    pub authority: String,
    pub calls: Vec<Call>,
    pub depth: Depth,
    /// How long the API server would wait.
    pub timeout: Duration,
    pub service_address: Option<SocketAddr>,
}

impl Target {
    pub fn address(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Proxy,
    PortForward,
    Direct,
}

impl Route {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proxy => "pod proxy",
            Self::PortForward => "port-forward",
            Self::Direct => "direct",
        }
    }
}

/// What is wrong with a backend.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// With what it does, if that is more than a plain refusal.
    Refused(String),
    Unreachable(String),
    Silent,
    Handshake(String),
    /// It closed the connection without an answer.
    Dropped(String),
    WrongPath(String),
    Unavailable(String),
}

/// Why one attempt brought no answer.
#[derive(Clone, Debug)]
pub enum Miss {
    Backend(Failure),
    /// Our own lack of a route or of rights, which says nothing of the backend.
    NoRoute(String),
    NeedsClientCertificate,
    Api(Fault),
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Self {
        Self::Backend(failure)
    }
}

/// What was seen of a backend. Each `Err` says why that part could not be seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub failure: Option<(Failure, Route)>,
    pub certificate: Result<(Chain, Route), String>,
    pub http: Result<Route, String>,
    /// Whether the Service's cluster address takes connections, if we are in a place to tell.
    pub service_is_routed: Option<bool>,
}

impl Sighting {
    pub fn unseen(why: &str) -> Self {
        Self {
            failure: None,
            certificate: Err(why.to_owned()),
            http: Err(why.to_owned()),
            service_is_routed: None,
        }
    }

    pub fn of(failure: Failure, route: Route) -> Self {
        Self {
            failure: Some((failure, route)),
            ..Self::unseen("not reached")
        }
    }
}

pub struct Probe<'a> {
    pub client: &'a Client,
    pub target: &'a Target,
    /// A certificate that passes this needs no second opinion on who served it.
    pub is_trusted: &'a dyn Fn(&Chain) -> bool,
}

impl Probe<'_> {
    pub async fn run(&self) -> Result<Sighting, Fault> {
        let began = Instant::now();
        let calls = if self.target.depth == Depth::Http {
            &self.target.calls[..]
        } else {
            &[]
        };
        let proxied = match (calls.first(), &self.target.pod) {
            (Some(first), Some(_)) => Some(self.call(first, Route::Proxy).await),
            _ => None,
        };
        match proxied {
            Some(Err(Miss::Backend(
                failure @ (Failure::Refused(_) | Failure::Unreachable(_) | Failure::Silent),
            ))) => {
                return Ok(Sighting::of(failure, Route::Proxy));
            }
            Some(Err(Miss::Api(fault))) => return Err(fault),
            _ => {}
        }

        // Once the proxy has met the backend, whatever else goes wrong is our route's fault.
        let was_met = matches!(
            proxied,
            Some(Ok(_) | Err(Miss::Backend(_) | Miss::NeedsClientCertificate))
        );
        let proxy_took = was_met.then(|| began.elapsed());
        let mut handshake = self.shake_hands(proxy_took).await;
        if let Some(Ok(answer)) = &proxied {
            self.disown_a_stranger(&mut handshake, answer).await;
        }
        // The pod proxy asks for no server name. A server that refuses it and not us insists on one.
        let insists_on_a_name = handshake.outcome.is_ok()
            && !handshake.wants_client_certificate
            && matches!(&proxied, Some(Err(Miss::Backend(Failure::Handshake(cause)))) if cause.contains("remote error"));
        let proxied = proxied.filter(|_| !insists_on_a_name);
        let mut sighting = Sighting::unseen("not probed");
        let own_route = handshake.route;
        sighting.certificate = match (handshake.chain, &handshake.outcome) {
            (Some(chain), _) => Ok((chain, own_route)),
            (None, Err(Miss::NoRoute(why))) => Err(why.clone()),
            (None, _) => Err(format!(
                "no TLS handshake came about ({})",
                own_route.as_str()
            )),
        };

        let (route, outcome) = match (proxied, handshake.outcome) {
            (Some(Ok(_)), _) => (
                Route::Proxy,
                self.call_each(&calls[1..], Route::Proxy).await,
            ),
            (Some(Err(miss)), _) if was_met => (Route::Proxy, Err(miss)),
            (Some(Err(Miss::NoRoute(proxy))), Err(Miss::NoRoute(_))) => {
                (own_route, Err(Miss::NoRoute(proxy)))
            }
            (_, Err(miss)) => (own_route, Err(miss)),
            (_, Ok(())) => (own_route, self.call_each(calls, own_route).await),
        };
        match outcome {
            Ok(()) if calls.is_empty() => {}
            Ok(()) => sighting.http = Ok(route),
            Err(Miss::Api(fault)) => return Err(fault),
            Err(Miss::NoRoute(why)) => sighting.http = Err(why),
            // How a server turns away a client without a certificate depends on its TLS version.
            Err(Miss::Backend(failure))
                if !(handshake.wants_client_certificate
                    && was_met
                    && matches!(failure, Failure::Handshake(_) | Failure::Dropped(_))) =>
            {
                sighting.failure = Some((failure, route));
            }
            Err(_) => sighting.http = Err("it asks for a client certificate".to_owned()),
        }
        if sighting.failure.is_none()
            && matches!(&sighting.certificate, Ok((chain, Route::Direct)) if (self.is_trusted)(chain))
        {
            sighting.service_is_routed = self.dial_service().await;
        }
        Ok(sighting)
    }

    fn route_patience(&self) -> Duration {
        ROUTE_PATIENCE + self.client.round_trip() * 8
    }

    fn line(&self, route: Route) -> Line<'_> {
        Line {
            client: self.client,
            target: self.target,
            route,
            patience: self.route_patience(),
        }
    }

    async fn post(&self, route: Route, path: &str, body: Vec<u8>) -> Result<Answer, Miss> {
        self.client.wait_out_retry_after().await;
        let answer = async {
            match (&self.target.pod, route) {
                (Some(pod), Route::Proxy) => {
                    proxy::post(self.client, pod, self.target.port, path, body).await
                }
                _ => self.line(route).post(path, body).await,
            }
        };
        timeout(self.target.timeout, answer)
            .await
            .unwrap_or_else(|_| {
                self.client.reconnect();
                Err(Failure::Silent.into())
            })
    }

    async fn call(&self, call: &Call, route: Route) -> Result<Answer, Miss> {
        call.make(async |body| self.post(route, &call.path, body).await)
            .await
    }

    async fn call_each(&self, calls: &[Call], route: Route) -> Result<(), Miss> {
        let answers = futures::stream::iter(calls)
            .map(|call| self.call(call, route))
            .buffered(CONCURRENT_CALLS);
        answers.try_for_each(async |_| Ok(())).await
    }

    /// A direct dial that shows a trusted certificate settles it. Otherwise a port-forward has the last word.
    async fn shake_hands(&self, proxy_took: Option<Duration>) -> Handshake {
        let over = async |route| {
            let mut line = self.line(route);
            let Some(proxy_took) = proxy_took else {
                return line.shake_hands().await;
            };
            // Giving up on a cluster that is merely busy would pass a certificate unseen.
            line.patience += proxy_took * 3;
            // A dial may open to some other machine, but a forward that opens leads to the pod.
            let limit = line.patience * if route == Route::PortForward { 3 } else { 1 };
            let handshake = timeout(limit, line.shake_hands()).await;
            handshake.unwrap_or_else(|_| Handshake::missed(route, line.no_route("no answer")))
        };
        if self.target.pod.is_none() {
            return over(Route::Direct).await;
        }
        let dial_ended = Notify::new();
        // Whichever is conclusive ends both, as an `Err`.
        let direct = async {
            let handshake = over(Route::Direct).await;
            dial_ended.notify_one();
            if handshake.chain.as_ref().is_some_and(self.is_trusted) {
                Err(handshake)
            } else {
                Ok(handshake)
            }
        };
        let forwarded = async {
            let _ = timeout(DIAL_HEAD_START, dial_ended.notified()).await;
            let handshake = over(Route::PortForward).await;
            if handshake.chain.is_some() {
                Err(handshake)
            } else {
                Ok(handshake)
            }
        };
        match try_join(direct, forwarded).await {
            Err(conclusive) => conclusive,
            Ok((direct, forwarded)) => direct.or(forwarded),
        }
    }

    /// From outside the cluster, a pod's address may belong to another machine.
    async fn disown_a_stranger(&self, handshake: &mut Handshake, through_proxy: &Answer) {
        let has_another_name = handshake
            .chain
            .as_ref()
            .is_some_and(|chain| !chain.covers(&self.target.server_name));
        let Some(call) = self
            .target
            .calls
            .first()
            .filter(|_| handshake.route == Route::Direct && has_another_name)
        else {
            return;
        };
        let line = self.line(Route::Direct);
        let direct = timeout(line.patience, line.post(&call.path, Vec::new())).await;
        if matches!(&direct, Ok(Ok(answer)) if !answer.resembles(through_proxy)) {
            *handshake = Handshake::missed(
                Route::Direct,
                line.no_route("another machine answers there"),
            );
        }
    }

    async fn dial_service(&self) -> Option<bool> {
        match timeout(
            SERVICE_PATIENCE,
            TcpStream::connect(self.target.service_address?),
        )
        .await
        .ok()?
        {
            Ok(_) => Some(true),
            Err(error) => (error.kind() == ErrorKind::ConnectionRefused).then_some(false),
        }
    }
}
