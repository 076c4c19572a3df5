//! Where rustls hands its decisions over to us.

use std::fmt::Debug;
use std::sync::Arc;

use rustls::client::ResolvesClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, SignatureScheme};

use super::algorithm::{Algorithm, SCHEMES};
use super::certificate::Certificate;
use super::chain::{Chain, TrustError};
use super::p521_exchange::P521;
use super::signature::SignatureError;

/// What is made of the server's chain. Whatever that is, the server must hold the chain's key.
pub trait ChainPolicy: Debug + Send + Sync {
    fn accept(&self, chain: Chain, name: &str) -> Result<(), TrustError>;
}

#[derive(Debug)]
struct Verifier(Arc<dyn ChainPolicy>);

pub fn config(
    policy: Arc<dyn ChainPolicy>,
    client_certificate: Arc<dyn ResolvesClientCert>,
) -> Result<ClientConfig, Error> {
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange, which no cluster requires")]
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.push(&P521);
    Ok(ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier(policy)))
        .with_client_cert_resolver(client_certificate))
}

impl From<TrustError> for Error {
    fn from(why: TrustError) -> Self {
        CertificateError::Other(OtherError(Arc::new(why))).into()
    }
}

/// The reverse of the conversion above.
pub fn trust_error(error: &Error) -> Option<&TrustError> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
        _ => None,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.0.accept(Chain::new(leaf, others), &name.to_str())?;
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
) -> Result<HandshakeSignatureValid, TrustError> {
    let refuse =
        |why: String| TrustError::Untrusted(format!("the certificate {why}, which Kubernetes refuses"));
    let key = Certificate::key_in(leaf).map_err(refuse)?;
    let offered = SCHEMES.iter().find(|(scheme, algorithm)| *scheme == signed.scheme && allowed(*algorithm));
    let Some(&(_, algorithm)) = offered else {
        return Err(TrustError::Undecidable(format!(
            "the server signs its handshake with {:?}",
            signed.scheme
        )));
    };
    match key.verify(algorithm, message, signed.signature()) {
        Ok(()) => Ok(HandshakeSignatureValid::assertion()),
        Err(SignatureError::Wrong) => {
            Err(TrustError::Untrusted("the server's private key does not belong to its certificate".into()))
        }
        Err(SignatureError::Key(key) | SignatureError::Unsupported(key)) => Err(refuse(format!("has {key}"))),
    }
}
