//! TLS, and a request, over our own connection to a backend. Only this shows its certificate.

use http::header;

use super::Probe;
use super::review::Call;
use crate::net::{self, Inspection, Stream, close};
use crate::probe::route::{BackendConnection, Connector};
use crate::probe::{BackendReply, Failure, ProbeError, Route};
use tls::{Chain, HandshakeError};

pub struct Handshake {
    pub route: Route,
    pub chain: Option<Chain>,
    pub wants_client_certificate: bool,
    pub outcome: Result<(), ProbeError>,
}

impl Handshake {
    pub fn missed(route: Route, error: ProbeError) -> Self {
        Self { route, chain: None, wants_client_certificate: false, outcome: Err(error) }
    }

    /// The chain and the route that showed it, or why there is none.
    pub fn certificate(&self) -> Result<(Chain, Route), String> {
        match (&self.chain, &self.outcome) {
            (Some(chain), _) => Ok((chain.clone(), self.route)),
            (None, Err(ProbeError::NoRoute(why))) => Err(why.clone()),
            (None, Err(ProbeError::Backend(Failure::Refused))) if self.route == Route::PortForward => {
                Err("it does not listen on localhost, where a port-forward leads".to_owned())
            }
            (None, _) => Err(format!("no TLS handshake came about ({})", self.route.as_str())),
        }
    }

    /// This direct attempt, or the port-forward if that says more.
    pub fn or(self, forwarded: Self) -> Self {
        match (&self.outcome, &forwarded.outcome) {
            _ if self.chain.is_some() => self,
            (Err(ProbeError::NoRoute(one)), Err(ProbeError::NoRoute(other))) => {
                Self::missed(self.route, ProbeError::NoRoute(format!("{one}; {other}")))
            }
            (_, Err(ProbeError::NoRoute(_))) => self,
            _ => forwarded,
        }
    }
}

impl Probe<'_> {
    /// Finishes the handshake and closes cleanly, which leaves nothing in the server's log.
    pub(super) async fn shake_hands_over(
        &self,
        connector: Connector<'_>,
        connection: Result<BackendConnection, ProbeError>,
    ) -> Handshake {
        let (handshake, stream) = self.secure(connector, connection).await;
        if let Some(stream) = stream {
            close(stream).await;
        }
        handshake
    }

    pub(super) async fn post(
        &self,
        connector: Connector<'_>,
        path: &str,
        body: Vec<u8>,
    ) -> Result<BackendReply, ProbeError> {
        let (handshake, stream) = self.secure(connector, connector.open().await).await;
        handshake.outcome?;
        let mut stream = stream.ok_or_else(|| connector.no_route("no stream"))?;
        let mut request = Call::request(path, body)?;
        request.headers_mut().extend(self.target.authority.parse().ok().map(|host| (header::HOST, host)));
        let reply = net::exchange(&mut stream, request, BackendReply::read).await;
        close(stream).await;
        reply.map_err(|error| match handshake.wants_client_certificate {
            true => ProbeError::NeedsClientCertificate,
            false => Failure::Dropped(net::describe(&error)).into(),
        })
    }

    async fn secure(
        &self,
        connector: Connector<'_>,
        connection: Result<BackendConnection, ProbeError>,
    ) -> (Handshake, Option<impl Stream + use<>>) {
        let route = connector.route;
        let inspect = async |stream| {
            self.in_time(async { Ok(net::inspect(stream, &self.target.server_name).await) }).await
        };
        let has_met_nobody = |seen: &Result<_, _>| {
            matches!(seen, Ok(Inspection { chain: None, outcome: Err(HandshakeError::Failed(_)), .. }))
        };
        let inspection = async { connector.run(connection?, inspect, has_met_nobody).await? };
        let Inspection { chain, wants_client_certificate, outcome } = match inspection.await {
            Ok(inspection) => inspection,
            Err(error) => return (Handshake::missed(route, error), None),
        };
        let mut handshake = Handshake { route, chain, wants_client_certificate, outcome: Ok(()) };
        handshake.outcome = Err(match outcome {
            Ok(stream) => return (handshake, Some(stream)),
            Err(HandshakeError::Unsupported(_)) if wants_client_certificate => {
                ProbeError::NeedsClientCertificate
            }
            Err(HandshakeError::Unsupported(cause)) => {
                ProbeError::NoRoute(format!("our TLS cannot talk to it: {cause}"))
            }
            Err(HandshakeError::NotTls) => Failure::Handshake("it does not speak TLS".to_owned()).into(),
            Err(HandshakeError::Failed(cause)) if route == Route::Direct || handshake.chain.is_some() => {
                Failure::Handshake(cause).into()
            }
            // A forward that just ends says more about the kubelet than about the pod.
            Err(HandshakeError::Failed(cause)) => connector.no_route(&cause),
        });
        (handshake, None)
    }
}
