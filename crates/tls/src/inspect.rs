//! A handshake that looks at a server without judging its certificate.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{Error, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::chain::{Chain, TrustError};
use super::error::HandshakeError;
use super::handshake::{self, ChainPolicy};
use super::names;

pub struct Inspection<S> {
    /// Kept even if the handshake failed afterwards.
    pub chain: Option<Chain>,
    /// Under TLS 1.3 a server that insists on one says so only at the first read.
    pub wants_client_certificate: bool,
    pub outcome: Result<TlsStream<S>, HandshakeError>,
}

/// Notes what the server shows and asks for. It has no identity to give.
#[derive(Debug, Default)]
struct Observer {
    chain: OnceLock<Chain>,
    asked_for_identity: OnceLock<()>,
}

impl ChainPolicy for Observer {
    fn accept(&self, chain: Chain, _name: &str) -> Result<(), TrustError> {
        self.chain.get_or_init(|| chain);
        Ok(())
    }
}

impl ResolvesClientCert for Observer {
    fn resolve(&self, _issuers: &[&[u8]], _schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.asked_for_identity.get_or_init(|| ());
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}

/// Accepts any certificate whose key the server holds, so send nothing secret over the stream.
/// The caller sets the time limit.
pub async fn inspect<S: AsyncRead + AsyncWrite + Unpin>(stream: S, server_name: &str) -> Inspection<S> {
    let observer = Arc::new(Observer::default());
    let outcome = connect(&observer, stream, server_name).await;
    let wants_client_certificate = observer.asked_for_identity.get().is_some();
    Inspection {
        chain: observer.chain.get().cloned(),
        wants_client_certificate,
        outcome: outcome.map_err(|error| classify(&error, wants_client_certificate)),
    }
}

async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
    observer: &Arc<Observer>,
    stream: S,
    server_name: &str,
) -> io::Result<TlsStream<S>> {
    let mut config = handshake::config(observer.clone(), observer.clone()).map_err(io::Error::other)?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    // An address is never sent as the server name, so one stands in for a name that rustls refuses.
    let name = ServerName::try_from(server_name.to_owned())
        .unwrap_or_else(|_| names::as_address(server_name).unwrap_or(Ipv4Addr::UNSPECIFIED.into()).into());
    TlsConnector::from(Arc::new(config)).connect(name, stream).await
}

fn classify(error: &io::Error, wants_client_certificate: bool) -> HandshakeError {
    use HandshakeError::{Failed, Unsupported};
    match error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
        None | Some(Error::AlertReceived(_)) if wants_client_certificate => {
            Unsupported("the server requires a client certificate".into())
        }
        None if error.kind() == io::ErrorKind::UnexpectedEof => {
            Failed("the server closed the connection during the TLS handshake".into())
        }
        None => Failed(format!("the connection broke during the TLS handshake: {error}")),
        Some(error) => error.into(),
    }
}
