//! A handshake that looks at a server without judging its certificate.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, Error, SignatureScheme};

use super::chain::{Chain, TrustError};
use super::error::HandshakeError;
use super::handshake::{self, ChainPolicy};
use super::names;

/// Notes what the server shows and asks for. It has no identity to give.
#[derive(Debug, Default)]
pub struct Observer {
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

impl Observer {
    /// For one handshake. They accept any certificate whose key the server holds.
    pub fn settings(
        self: &Arc<Self>,
        server_name: &str,
    ) -> io::Result<(Arc<ClientConfig>, ServerName<'static>)> {
        let mut config = handshake::config(self.clone(), self.clone()).map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        // An address is never sent as the server name, so one stands in for a name that rustls refuses.
        let name = ServerName::try_from(server_name.to_owned()).unwrap_or_else(|_| {
            names::as_address(server_name).unwrap_or(Ipv4Addr::UNSPECIFIED.into()).into()
        });
        Ok((Arc::new(config), name))
    }

    pub fn chain(&self) -> Option<Chain> {
        self.chain.get().cloned()
    }

    pub fn wants_client_certificate(&self) -> bool {
        self.asked_for_identity.get().is_some()
    }

    /// What an error of the handshake says of the server.
    pub fn classify(&self, error: &io::Error) -> HandshakeError {
        use HandshakeError::{Failed, Unsupported};
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) {
            None | Some(Error::AlertReceived(_)) if self.wants_client_certificate() => {
                Unsupported("the server requires a client certificate".into())
            }
            None if error.kind() == io::ErrorKind::UnexpectedEof => {
                Failed("the server closed the connection during the TLS handshake".into())
            }
            None => Failed(format!("the connection broke during the TLS handshake: {error}")),
            Some(error) => error.into(),
        }
    }
}
