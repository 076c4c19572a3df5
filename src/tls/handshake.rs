//! Where rustls hands its decisions over to us.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use rustls::client::ResolvesClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use super::algorithm::{Algorithm, SCHEMES};
use super::certificate::Certificate;
use super::chain::{Chain, Distrust};
use super::identity::Identity;
use super::p521_exchange::P521;
use super::roots::Roots;
use super::signature::Rejection;

/// Our side of a handshake, and what it has seen of the other.
#[derive(Debug, Default)]
pub struct Handshake {
    /// `None` accepts any certificate, provided that the server holds its key.
    pub roots: Option<Roots>,
    pub identity: Option<Identity>,
    pub chain: OnceLock<Chain>,
    pub asked_for_identity: OnceLock<()>,
}

impl Handshake {
    pub fn config(self: &Arc<Self>) -> Result<ClientConfig, Error> {
        #[allow(deprecated, reason = "it lacks only post-quantum key exchange, which no cluster requires")]
        let mut provider = rustls::crypto::ring::default_provider();
        provider.kx_groups.push(&P521);
        Ok(ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(self.clone())
            .with_client_cert_resolver(self.clone()))
    }
}

impl From<Distrust> for Error {
    fn from(why: Distrust) -> Self {
        CertificateError::Other(OtherError(Arc::new(why))).into()
    }
}

/// The reverse of the conversion above.
pub fn distrust(error: &Error) -> Option<&Distrust> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
        _ => None,
    }
}

impl ServerCertVerifier for Handshake {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chain = Chain::new(leaf, others);
        if let Some(roots) = &self.roots {
            chain.verify(roots, &name.to_str(), Timestamp::now())?;
        }
        self.chain.get_or_init(|| chain);
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(check_possession(message, leaf, signed, |_| true)?)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(check_possession(message, leaf, signed, |algorithm| !matches!(algorithm, Algorithm::RsaPkcs1(_)))?)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        SCHEMES.iter().map(|(scheme, _)| *scheme).collect()
    }
}

/// The proof that the server holds the key of its certificate.
fn check_possession(
    message: &[u8],
    leaf: &[u8],
    signed: &DigitallySignedStruct,
    allowed: impl Fn(Algorithm) -> bool,
) -> Result<HandshakeSignatureValid, Distrust> {
    let refuse =
        |why: String| Distrust::Untrusted(format!("the certificate {why}, which Kubernetes refuses"));
    let key = Certificate::key_in(leaf).map_err(refuse)?;
    let offered = SCHEMES.iter().find(|(scheme, algorithm)| *scheme == signed.scheme && allowed(*algorithm));
    let Some(&(_, algorithm)) = offered else {
        return Err(Distrust::Undecidable(format!(
            "the server signs its handshake with {:?}",
            signed.scheme
        )));
    };
    match key.verify(algorithm, message, signed.signature()) {
        Ok(()) => Ok(HandshakeSignatureValid::assertion()),
        Err(Rejection::Wrong) => {
            Err(Distrust::Untrusted("the server's private key does not belong to its certificate".into()))
        }
        Err(Rejection::Key(key) | Rejection::BeyondUs(key)) => Err(refuse(format!("has {key}"))),
    }
}

impl ResolvesClientCert for Handshake {
    /// Like kubectl, this ignores which CAs the server says that it accepts.
    fn resolve(&self, _issuers: &[&[u8]], _schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.asked_for_identity.get_or_init(|| ());
        self.identity.as_ref().map(|identity| identity.0.clone())
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}
