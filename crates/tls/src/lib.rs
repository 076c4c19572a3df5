//! TLS by Go's rules, since the API server and kubectl are the judges that we must agree with.
//!
//! rustls speaks the protocol. Its usual verifier differs from Go's in both directions, so trust is
//! decided here. `docs/trust.md` lists the rules and their limits.

mod algorithm;
mod certificate;
mod chain;
mod client;
mod constraints;
mod der;
mod error;
mod extensions;
mod handshake;
mod identity;
mod names;
mod observer;
mod p521_exchange;
mod path;
mod pem;
mod policy;
mod roots;
mod signature;

pub use chain::{Chain, TrustError};
pub use client::{Trust, client_config, server_name, trust_error_in};
pub use error::HandshakeError;
pub use identity::Identity;
pub use observer::Observer;
pub use roots::Roots;

#[cfg(test)]
mod tests;

/// Until the certificate check calls `net::inspect`.
pub struct Inspection {
    pub chain: Option<Chain>,
    pub wants_client_certificate: bool,
    pub outcome: Result<(), HandshakeError>,
}

pub async fn inspect(stream: tokio::net::TcpStream, server_name: &str) -> Inspection {
    let observer = std::sync::Arc::new(Observer::default());
    let handshake = async {
        let (config, name) = observer.settings(server_name)?;
        tokio_rustls::TlsConnector::from(config).connect(name, stream).await.map(drop)
    };
    let outcome = handshake.await.map_err(|error| observer.classify(&error));
    Inspection {
        chain: observer.chain(),
        wants_client_certificate: observer.wants_client_certificate(),
        outcome,
    }
}
