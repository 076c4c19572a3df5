//! What a server presented, and whether Go would trust it.

use jiff::Timestamp;
use rustls::pki_types::CertificateDer;

use super::certificate::Certificate;
use super::path;
use super::roots::Roots;
use super::signature::{KeyKind, MAX_SERVED_RSA_BITS};

/// The server's certificate, then any others that it sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    leaf: Vec<u8>,
    others: Vec<Vec<u8>>,
}

/// A certificate, for reports.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub subject: String,
    pub issuer: String,
    /// DNS names and IP addresses.
    pub names: Vec<String>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub self_signed: bool,
    /// The fingerprint, in lower-case hexadecimal.
    pub sha256: String,
}

/// Why a chain is not trusted. Each text is a clause with its own subject.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TrustError {
    #[error("{0}")]
    Untrusted(String),
    #[error("{0}")]
    NameMismatch(String),
    /// Or not valid yet.
    #[error("{0}")]
    Expired(String),
    /// Go might verify this and we cannot: report it as unverified, never as broken.
    #[error("{0}")]
    Undecidable(String),
}

impl Chain {
    /// Public for the fuzzer.
    pub fn new(leaf: &CertificateDer, others: &[CertificateDer]) -> Self {
        Self { leaf: leaf.to_vec(), others: others.iter().map(|der| der.to_vec()).collect() }
    }

    /// Of several faults this gives the one that Go gives: dates, then the name, then the issuer.
    pub fn verify(&self, roots: &Roots, name: &str, now: Timestamp) -> Result<(), TrustError> {
        let leaf = served(&self.leaf, "the certificate")?;
        let others = self.others.iter().map(|der| served(der, "a further certificate that the server sends"));
        let others = others.collect::<Result<Vec<_>, _>>()?;
        path::check_alone(&leaf, "the certificate", now)?;
        if !covers(&leaf, name) {
            return Err(TrustError::NameMismatch(match hosts(&leaf).as_slice() {
                [] => format!(
                    "the certificate {} is not valid for {name}: it has no DNS or IP subject \
                     alternative name, and the common name does not count",
                    leaf.subject
                ),
                hosts => format!("the certificate is valid for {}, not {name}", text::some_of(hosts, 6)),
            }));
        }
        path::find(&leaf, &others, roots, now)
    }

    /// `None` if Go cannot read the server's certificate.
    pub fn leaf(&self) -> Option<Summary> {
        let leaf = Certificate::parse(&self.leaf).ok()?;
        let digest = ring::digest::digest(&ring::digest::SHA256, &self.leaf);
        Some(Summary {
            names: hosts(&leaf),
            not_before: leaf.not_before,
            not_after: leaf.not_after,
            self_signed: path::is_self_signed(&leaf),
            sha256: digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(),
            subject: leaf.subject.text,
            issuer: leaf.issuer.text,
        })
    }

    /// Whether the server's certificate is made out to `name`, whoever signed it.
    pub fn covers(&self, name: &str) -> bool {
        Certificate::parse(&self.leaf).is_ok_and(|leaf| covers(&leaf, name))
    }
}

/// Go ends the handshake over any certificate that it cannot read, needed or not.
fn served(der: &[u8], who: &str) -> Result<Certificate, TrustError> {
    let refuse = |why| TrustError::Untrusted(format!("{who} {why}, which Kubernetes refuses"));
    let certificate = Certificate::parse(der).map_err(refuse)?;
    match certificate.key.kind {
        KeyKind::Rsa { bits } if bits > MAX_SERVED_RSA_BITS => {
            Err(refuse(format!("has an RSA key of {bits} bits")))
        }
        _ => Ok(certificate),
    }
}

fn covers(certificate: &Certificate, host: &str) -> bool {
    certificate.extensions.names.iter().any(|name| name.covers(host))
}

fn hosts(certificate: &Certificate) -> Vec<String> {
    certificate.extensions.names.iter().filter(|name| name.is_host()).map(ToString::to_string).collect()
}
