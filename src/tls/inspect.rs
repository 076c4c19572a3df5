//! A handshake that looks at a server without judging its certificate.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{AlertDescription as Alert, Error, InvalidMessage, PeerIncompatible};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::chain::{Chain, Distrust};
use super::handshake::{self, Handshake};
use super::names;

pub struct Inspection<S> {
    /// Kept even if the handshake failed afterwards.
    pub chain: Option<Chain>,
    /// Under TLS 1.3 a server that insists on one says so only at the first read.
    pub wants_client_certificate: bool,
    pub outcome: Result<TlsStream<S>, HandshakeError>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HandshakeError {
    /// The API server might manage what we cannot.
    #[error("{0}")]
    Unsupported(String),
    #[error("the server does not speak TLS")]
    NotTls,
    /// The API server would fail too.
    #[error("{0}")]
    Failed(String),
}

/// Accepts any certificate whose key the server holds. The caller sets the time limit.
pub async fn inspect<S: AsyncRead + AsyncWrite + Unpin>(stream: S, server_name: &str) -> Inspection<S> {
    let handshake = Arc::new(Handshake::default());
    let outcome = connect(&handshake, stream, server_name).await;
    let wants_client_certificate = handshake.asked_for_identity.get().is_some();
    Inspection {
        chain: handshake.chain.get().cloned(),
        wants_client_certificate,
        outcome: outcome.map_err(|error| classify(&error, wants_client_certificate)),
    }
}

async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
    handshake: &Arc<Handshake>,
    stream: S,
    server_name: &str,
) -> io::Result<TlsStream<S>> {
    let mut config = handshake.config().map_err(io::Error::other)?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // An address is never sent as the server name, so one stands in for a name that rustls refuses.
    let name = ServerName::try_from(server_name.to_owned())
        .unwrap_or_else(|_| names::as_address(server_name).unwrap_or(Ipv4Addr::UNSPECIFIED.into()).into());
    TlsConnector::from(Arc::new(config)).connect(name, stream).await
}

fn classify(error: &io::Error, wants_client_certificate: bool) -> HandshakeError {
    use HandshakeError::{Failed, NotTls, Unsupported};
    let tls = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
    if let Some(why) = tls.and_then(handshake::distrust) {
        return match why {
            Distrust::Undecidable(why) => Unsupported(why.clone()),
            why => Failed(why.to_string()),
        };
    }
    match tls {
        None | Some(Error::AlertReceived(_)) if wants_client_certificate => {
            Unsupported("the server requires a client certificate".into())
        }
        None if error.kind() == io::ErrorKind::UnexpectedEof => {
            Failed("the server closed the connection during the TLS handshake".into())
        }
        None => Failed(format!("the connection broke during the TLS handshake: {error}")),
        Some(Error::InvalidMessage(
            InvalidMessage::InvalidContentType | InvalidMessage::UnknownProtocolVersion,
        )) => NotTls,
        Some(
            Error::AlertReceived(Alert::ProtocolVersion)
            | Error::PeerIncompatible(PeerIncompatible::ServerDoesNotSupportTls12Or13),
        ) => Failed("the server speaks neither TLS 1.2 nor TLS 1.3".into()),
        Some(Error::AlertReceived(Alert::HandshakeFailure | Alert::InsufficientSecurity)) => {
            Unsupported("the server accepts none of our cipher suites, curves or signature algorithms".into())
        }
        Some(Error::AlertReceived(Alert::NoApplicationProtocol)) => {
            Failed("the server does not offer HTTP/1.1".into())
        }
        Some(Error::AlertReceived(Alert::InternalError | Alert::UnrecognisedName)) => Failed(
            "the server ended the TLS handshake, as one does that has no certificate for the name".into(),
        ),
        Some(Error::AlertReceived(alert)) => {
            Failed(format!("the server ended the TLS handshake with the alert {alert:?}"))
        }
        Some(Error::NoCertificatesPresented) => Failed("the server presents no certificate".into()),
        // rustls is stricter than Go about the finer points of the protocol.
        Some(other) => Unsupported(format!("the TLS handshake is not one that we can follow: {other}")),
    }
}
