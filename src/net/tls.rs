//! TLS handshakes over a stream. The crate `tls` decides whom to trust; the caller sets the time limit.

use std::io;
use std::sync::Arc;

use rustls::ClientConfig;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::Stream;
use tls::{Chain, HandshakeError, Observer};

pub struct Inspection<S> {
    /// Kept even if the handshake failed afterwards.
    pub chain: Option<Chain>,
    /// Under TLS 1.3 a server that insists on one says so only at the first read.
    pub wants_client_certificate: bool,
    pub outcome: Result<TlsStream<S>, HandshakeError>,
}

pub async fn connect_tls<S: Stream>(
    config: &Arc<ClientConfig>,
    name: &str,
    stream: S,
) -> io::Result<TlsStream<S>> {
    TlsConnector::from(config.clone()).connect(tls::server_name(name)?, stream).await
}

/// Accepts any certificate whose key the server holds, so send nothing secret over the stream.
pub async fn inspect<S: Stream>(stream: S, server_name: &str) -> Inspection<S> {
    let observer = Arc::new(Observer::default());
    let handshake = async {
        let (config, name) = observer.settings(server_name)?;
        TlsConnector::from(config).connect(name, stream).await
    };
    let outcome = handshake.await.map_err(|error| observer.classify(&error));
    Inspection {
        chain: observer.chain(),
        wants_client_certificate: observer.wants_client_certificate(),
        outcome,
    }
}
