//! Public keys and signatures: ring where it has the algorithm, RustCrypto for the rest of Go's.

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::signature::{self as fast, UnparsedPublicKey, VerificationAlgorithm};
use rsa::BoxedUint;
use rsa::pkcs8::AssociatedOid;
use rsa::sha2::digest::FixedOutputReset;
use rsa::sha2::{Digest, Sha256, Sha384, Sha512};

use super::algorithm::{Algorithm, Hash, identifier};
use super::der::{INTEGER, Reader, dotted};

const NULL: &[u8] = &[5, 0];

/// Go refuses every operation with a smaller RSA key.
pub const MIN_RSA_BITS: usize = 1024;
/// Go refuses a larger RSA key from a peer, though not in a bundle.
pub const MAX_SERVED_RSA_BITS: usize = 8192;
/// A bound on our own work: verifying takes time that grows with the square of the size.
const MAX_RSA_BITS: usize = 32768;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyKind {
    Rsa {
        bits: usize,
    },
    /// Go verifies with it, and we do not. No issuer in use makes such a key.
    P224,
    P256,
    P384,
    P521,
    Ed25519,
    /// Go reads the certificate, but verifies nothing with its key.
    Other,
}

#[derive(Debug)]
pub struct PublicKey {
    pub kind: KeyKind,
    bytes: Vec<u8>,
}

/// Why a signature does not count.
#[derive(Debug, PartialEq)]
pub enum SignatureError {
    Wrong,
    /// Go refuses the key, which the text describes.
    Key(String),
    /// Go would try the key, which the text describes, and we do not.
    Unsupported(String),
}

impl PublicKey {
    /// The error completes the sentence "the certificate ...".
    pub fn parse(info: &[u8]) -> Result<Self, String> {
        const MALFORMED: &str = "has a malformed or compressed public key";
        let split = |mut fields: Reader<'_>| Some((fields.whole()?.to_vec(), fields.bytes()?.to_vec()));
        let (algorithm, bytes) = Reader(info).sequence().and_then(split).ok_or(MALFORMED)?;
        let (oid, parameters) = identifier(&algorithm).ok_or(MALFORMED)?;
        macro_rules! point {
            ($curve:ident, $kind:ident) => {
                (bytes.starts_with(&[4]) && $curve::PublicKey::from_sec1_bytes(&bytes).is_ok())
                    .then_some(KeyKind::$kind)
            };
        }
        let kind = match oid.as_str() {
            "1.2.840.113549.1.1.1" => rsa_parts(&bytes).filter(|_| parameters == NULL).map(|(modulus, _)| {
                KeyKind::Rsa { bits: modulus.len() * 8 - modulus[0].leading_zeros() as usize }
            }),
            "1.2.840.10045.2.1" => match Reader(parameters).oid().map(dotted).as_deref() {
                Some("1.3.132.0.33") => {
                    (bytes.starts_with(&[4]) && bytes.len() == 57).then_some(KeyKind::P224)
                }
                Some("1.2.840.10045.3.1.7") => point!(p256, P256),
                Some("1.3.132.0.34") => point!(p384, P384),
                Some("1.3.132.0.35") => point!(p521, P521),
                Some(other) => {
                    return Err(format!("has a key on the unsupported elliptic curve {other}"));
                }
                None => return Err("spells out its elliptic curve instead of naming it".into()),
            },
            "1.3.101.112" => (parameters.is_empty() && bytes.len() == 32).then_some(KeyKind::Ed25519),
            _ => Some(KeyKind::Other),
        };
        Ok(Self { kind: kind.ok_or(MALFORMED)?, bytes })
    }

    pub fn verify(
        &self,
        algorithm: Algorithm,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), SignatureError> {
        match self.kind {
            KeyKind::Other => return Err(SignatureError::Key("a key of an unsupported type".into())),
            KeyKind::P224 => return Err(SignatureError::Unsupported("a key on the curve P-224".into())),
            KeyKind::Rsa { bits } if bits < MIN_RSA_BITS => {
                return Err(SignatureError::Key(format!("an RSA key of only {bits} bits")));
            }
            KeyKind::Rsa { bits } if bits > MAX_RSA_BITS => {
                return Err(SignatureError::Unsupported(format!("an RSA key of {bits} bits")));
            }
            _ => {}
        }
        let verified = match (in_ring(self.kind, algorithm), algorithm) {
            (Some(verifier), _) => {
                UnparsedPublicKey::new(verifier, &self.bytes).verify(message, signature).ok()
            }
            (None, Algorithm::Ed25519) => None,
            (None, Algorithm::RsaPkcs1(hash) | Algorithm::RsaPss(hash) | Algorithm::Ecdsa(hash)) => {
                match hash {
                    Hash::Sha256 => self.verify_without_ring::<Sha256>(algorithm, message, signature),
                    Hash::Sha384 => self.verify_without_ring::<Sha384>(algorithm, message, signature),
                    Hash::Sha512 => self.verify_without_ring::<Sha512>(algorithm, message, signature),
                }
            }
        };
        verified.ok_or(SignatureError::Wrong)
    }

    fn verify_without_ring<D>(&self, algorithm: Algorithm, message: &[u8], signature: &[u8]) -> Option<()>
    where
        D: Digest + FixedOutputReset + AssociatedOid,
    {
        macro_rules! ecdsa {
            ($curve:ident, $size:literal) => {{
                let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes(&self.bytes).ok()?;
                let signature = $curve::ecdsa::Signature::from_der(signature).ok()?;
                // The crates may refuse a hash much shorter than the curve; zeros keep its value.
                let hash = D::digest(message);
                let padded = [&vec![0; usize::saturating_sub($size, hash.len())], &hash[..]].concat();
                key.verify_prehash(&padded, &signature).ok()
            }};
        }
        match (self.kind, algorithm) {
            (KeyKind::Rsa { .. }, Algorithm::RsaPkcs1(_)) => {
                self.rsa()?.pkcs1v15_verify::<D>(message, signature).ok()
            }
            (KeyKind::Rsa { .. }, Algorithm::RsaPss(_)) => {
                self.rsa()?.pss_verify::<D>(message, signature).ok()
            }
            (KeyKind::P256, Algorithm::Ecdsa(_)) => ecdsa!(p256, 32),
            (KeyKind::P384, Algorithm::Ecdsa(_)) => ecdsa!(p384, 48),
            (KeyKind::P521, Algorithm::Ecdsa(_)) => ecdsa!(p521, 64),
            _ => None,
        }
    }

    fn rsa(&self) -> Option<rsa::PublicKey> {
        let (modulus, exponent) = rsa_parts(&self.bytes)?;
        let [modulus, exponent] = [modulus, exponent].map(BoxedUint::from_be_slice_vartime);
        rsa::PublicKey::new_with_size_limits(modulus, exponent, MIN_RSA_BITS..=MAX_RSA_BITS).ok()
    }
}

fn in_ring(key: KeyKind, algorithm: Algorithm) -> Option<&'static dyn VerificationAlgorithm> {
    use {Algorithm::*, Hash::*};
    Some(match (key, algorithm) {
        (KeyKind::Rsa { bits: 2048..=8192 }, _) => match algorithm {
            RsaPkcs1(Sha256) => &fast::RSA_PKCS1_2048_8192_SHA256,
            RsaPkcs1(Sha384) => &fast::RSA_PKCS1_2048_8192_SHA384,
            RsaPkcs1(Sha512) => &fast::RSA_PKCS1_2048_8192_SHA512,
            RsaPss(Sha256) => &fast::RSA_PSS_2048_8192_SHA256,
            RsaPss(Sha384) => &fast::RSA_PSS_2048_8192_SHA384,
            RsaPss(Sha512) => &fast::RSA_PSS_2048_8192_SHA512,
            Ecdsa(_) | Ed25519 => return None,
        },
        (KeyKind::P256, Ecdsa(Sha256)) => &fast::ECDSA_P256_SHA256_ASN1,
        (KeyKind::P256, Ecdsa(Sha384)) => &fast::ECDSA_P256_SHA384_ASN1,
        (KeyKind::P384, Ecdsa(Sha256)) => &fast::ECDSA_P384_SHA256_ASN1,
        (KeyKind::P384, Ecdsa(Sha384)) => &fast::ECDSA_P384_SHA384_ASN1,
        (KeyKind::Ed25519, Ed25519) => &fast::ED25519,
        _ => return None,
    })
}

/// The modulus and the exponent: positive, and without leading zeros.
fn rsa_parts(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut fields = Reader(der).sequence()?;
    let mut positive = || match fields.take(INTEGER)? {
        digits @ [1..0x80, ..] => Some(digits),
        [0, digits @ ..] if matches!(digits, [0x80..=0xff, ..]) => Some(digits),
        _ => None,
    };
    Some((positive()?, positive()?))
}
