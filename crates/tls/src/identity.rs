//! A client certificate with its key, in every form that kubectl takes.

use std::fmt;
use std::sync::Arc;

use p521::ecdsa::signature::Signer as _;
use rsa::PrivateKey;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey};
use rsa::sha2::Sha256;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{CertifiedKey, Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme};

use super::certificate::Certificate;
use super::pem;

#[derive(Clone)]
pub struct Identity(pub(super) Arc<CertifiedKey>);

impl Identity {
    /// When the certificate expires.
    pub fn not_after(&self) -> Option<jiff::Timestamp> {
        Some(Certificate::parse(self.0.cert.first()?).ok()?.not_after)
    }

    /// Either input may hold other blocks too. No error quotes either.
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self, String> {
        let blocks = pem::blocks(certificate).into_iter();
        let chain: Vec<_> =
            blocks.filter(|block| block.label == "CERTIFICATE").map(|block| block.der).collect();
        let leaf = chain.first().ok_or("the client certificate holds no PEM block CERTIFICATE")?;
        let leaf = Certificate::parse(leaf).map_err(|why| format!("the client certificate {why}"))?;
        let key = pem::blocks(key)
            .into_iter()
            .find(|block| block.label == "PRIVATE KEY" || block.label.ends_with(" PRIVATE KEY"))
            .ok_or("the client key holds no PEM block PRIVATE KEY")?;
        let Some(signer) = signing_key(&key.der) else {
            return Err(if key.has_headers || key.label.starts_with("ENCRYPTED") {
                "the client key is encrypted; decrypt it with `openssl pkey`".into()
            } else {
                "the client key is damaged, \
                 or is not RSA of 1024 bits or more, P-256, P-384, P-521 or Ed25519"
                    .into()
            });
        };
        if signer.public_key().is_none_or(|public| *public != leaf.key_info) {
            return Err("the client key does not match the client certificate".into());
        }
        Ok(Self(Arc::new(CertifiedKey::new(chain.into_iter().map(Into::into).collect(), signer))))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Identity")
    }
}

/// Like Go, this goes by the content and not by the label.
fn signing_key(der: &[u8]) -> Option<Arc<dyn SigningKey>> {
    let in_ring = |der: &[u8]| any_supported_type(&PrivateKeyDer::try_from(der).ok()?).ok();
    // ring wants the public half in the file, where it is optional; writing the key anew adds it.
    macro_rules! secret {
        ($curve:ident) => {
            $curve::SecretKey::from_der(der).ok()
        };
    }
    in_ring(der)
        .or_else(|| in_ring(secret!(p256)?.to_pkcs8_der().ok()?.as_bytes()))
        .or_else(|| in_ring(secret!(p384)?.to_pkcs8_der().ok()?.as_bytes()))
        .or_else(|| Some(Arc::new(UnusualKey::P521(secret!(p521)?.into()))))
        .or_else(|| {
            let key = PrivateKey::from_pkcs1_der(der).or_else(|_| PrivateKey::from_pkcs8_der(der));
            Some(Arc::new(UnusualKey::Rsa(key.ok()?)))
        })
}

/// A key that ring cannot sign with.
#[derive(Clone)]
enum UnusualKey {
    Rsa(PrivateKey),
    P521(p521::ecdsa::SigningKey),
}

impl fmt::Debug for UnusualKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.algorithm().fmt(f)
    }
}

impl SigningKey for UnusualKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as _)
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        let info = match self {
            Self::Rsa(key) => key.to_public_key().to_public_key_der(),
            Self::P521(key) => p521::PublicKey::from(key.verifying_key()).to_public_key_der(),
        };
        Some(info.ok()?.into_vec().into())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        match self {
            Self::Rsa(_) => SignatureAlgorithm::RSA,
            Self::P521(_) => SignatureAlgorithm::ECDSA,
        }
    }
}

impl Signer for UnusualKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature = match self {
            Self::Rsa(key) => key.pss_sign::<Sha256>(message).ok(),
            Self::P521(key) => {
                key.try_sign(message).ok().map(|der: p521::ecdsa::DerSignature| der.as_bytes().to_vec())
            }
        };
        signature.ok_or_else(|| rustls::Error::General("cannot sign with the client key".into()))
    }

    /// Every server that speaks TLS 1.3 must accept the RSA one, and it fits a key of 1024 bits.
    fn scheme(&self) -> SignatureScheme {
        match self {
            Self::Rsa(_) => SignatureScheme::RSA_PSS_SHA256,
            Self::P521(_) => SignatureScheme::ECDSA_NISTP521_SHA512,
        }
    }
}
