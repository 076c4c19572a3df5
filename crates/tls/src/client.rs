//! TLS for a connection that carries credentials. `Observer` is for one that only looks.

use std::error::Error;
use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, SignatureScheme};

use super::handshake::{self, ChainPolicy};
use super::{Chain, Identity, Roots, TrustError};
use text::causes;

/// Which servers may be given credentials. It has no default, so that leaving it out does not compile.
#[derive(Clone, Debug)]
pub enum Trust {
    Roots(Roots),
    /// Any server, because the user said so.
    Insecure,
}

impl Trust {
    /// An error continues a sentence about the bundle.
    pub fn of_bundle(pem: &[u8]) -> Result<Self, String> {
        let roots = Roots::from_pem(pem);
        roots.why_empty().map_or(Ok(Self::Roots(roots)), Err)
    }
}

impl ChainPolicy for Trust {
    fn accept(&self, chain: Chain, name: &str) -> Result<(), TrustError> {
        match self {
            Self::Roots(roots) => chain.verify(roots, name, Timestamp::now()),
            Self::Insecure => Ok(()),
        }
    }
}

#[derive(Debug)]
struct ClientCertificate(Option<Identity>);

impl ResolvesClientCert for ClientCertificate {
    /// Like kubectl, this ignores which CAs the server says that it accepts.
    fn resolve(&self, _issuers: &[&[u8]], _schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.0.as_ref().map(|identity| identity.0.clone())
    }

    fn has_certs(&self) -> bool {
        self.0.is_some()
    }
}

pub fn client_config(trust: Trust, identity: Option<Identity>) -> Result<Arc<ClientConfig>, String> {
    let config = handshake::config(Arc::new(trust), Arc::new(ClientCertificate(identity)));
    config.map(Arc::new).map_err(|error| format!("cannot set up TLS: {error}"))
}

pub fn server_name(name: &str) -> io::Result<ServerName<'static>> {
    ServerName::try_from(name.trim_matches(['[', ']']).to_owned())
        .map_err(|_| io::Error::other(format!("{name:?} is neither a host name nor an IP address")))
}

/// Why we refused the server's certificate, if that is what caused `error`.
pub fn trust_error_in<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a TrustError> {
    causes(error).find_map(|error| handshake::trust_error(error.downcast_ref()?))
}
