//! The signature algorithms that Go accepts.

use rustls::SignatureScheme;
use x509_parser::asn1_rs::{Any, FromDer};
use x509_parser::signature_algorithm::RsaSsaPssParams;

use super::der::{Reader, dotted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    RsaPkcs1(Hash),
    RsaPss(Hash),
    Ecdsa(Hash),
    Ed25519,
}

/// The handshake signatures that we offer, in Go's order.
pub const SCHEMES: [(SignatureScheme, Algorithm); 10] = [
    (SignatureScheme::RSA_PSS_SHA256, Algorithm::RsaPss(Hash::Sha256)),
    (SignatureScheme::ECDSA_NISTP256_SHA256, Algorithm::Ecdsa(Hash::Sha256)),
    (SignatureScheme::ED25519, Algorithm::Ed25519),
    (SignatureScheme::RSA_PSS_SHA384, Algorithm::RsaPss(Hash::Sha384)),
    (SignatureScheme::RSA_PSS_SHA512, Algorithm::RsaPss(Hash::Sha512)),
    (SignatureScheme::RSA_PKCS1_SHA256, Algorithm::RsaPkcs1(Hash::Sha256)),
    (SignatureScheme::RSA_PKCS1_SHA384, Algorithm::RsaPkcs1(Hash::Sha384)),
    (SignatureScheme::RSA_PKCS1_SHA512, Algorithm::RsaPkcs1(Hash::Sha512)),
    (SignatureScheme::ECDSA_NISTP384_SHA384, Algorithm::Ecdsa(Hash::Sha384)),
    (SignatureScheme::ECDSA_NISTP521_SHA512, Algorithm::Ecdsa(Hash::Sha512)),
];

/// An algorithm's dotted identifier, and its parameters if it has any.
pub fn identifier(der: &[u8]) -> Option<(String, &[u8])> {
    let mut fields = Reader(der).sequence()?;
    let oid = dotted(fields.oid()?);
    Some((oid, if fields.0.is_empty() { &[] } else { fields.whole()? }))
}

impl Algorithm {
    /// `None` if malformed. The error is the name of an algorithm that Go refuses.
    pub fn of_certificate(der: &[u8]) -> Option<Result<Self, String>> {
        identifier(der).map(|(oid, parameters)| Self::named(&oid, parameters))
    }

    fn named(oid: &str, parameters: &[u8]) -> Result<Self, String> {
        Ok(match oid {
            "1.2.840.113549.1.1.11" => Self::RsaPkcs1(Hash::Sha256),
            "1.2.840.113549.1.1.12" => Self::RsaPkcs1(Hash::Sha384),
            "1.2.840.113549.1.1.13" => Self::RsaPkcs1(Hash::Sha512),
            "1.2.840.113549.1.1.10" => {
                Self::RsaPss(pss_hash(parameters).ok_or("RSA-PSS with unusual parameters")?)
            }
            "1.2.840.10045.4.3.2" => Self::Ecdsa(Hash::Sha256),
            "1.2.840.10045.4.3.3" => Self::Ecdsa(Hash::Sha384),
            "1.2.840.10045.4.3.4" => Self::Ecdsa(Hash::Sha512),
            "1.3.101.112" if parameters.is_empty() => Self::Ed25519,
            "1.2.840.113549.1.1.4" => return Err("MD5".into()),
            "1.2.840.113549.1.1.5" | "1.3.14.3.2.29" | "1.2.840.10045.4.1" => {
                return Err("SHA-1".into());
            }
            "1.2.840.113549.1.1.14" | "1.2.840.10045.4.3.1" => return Err("SHA-224".into()),
            "1.3.101.113" => return Err("Ed448".into()),
            other => return Err(format!("the algorithm {other}")),
        })
    }
}

/// Go takes PSS only with one hash throughout, and a salt as long as that hash.
fn pss_hash(parameters: &[u8]) -> Option<Hash> {
    let (_, parameters) = Any::from_der(parameters).ok()?;
    let parameters = RsaSsaPssParams::try_from(&parameters).ok()?;
    let mask = parameters.mask_gen_algorithm().ok()?;
    let usual = mask.mgf.to_id_string() == "1.2.840.113549.1.1.8"
        && mask.hash == *parameters.hash_algorithm_oid()
        && parameters.trailer_field() == 1;
    match (mask.hash.to_id_string().as_str(), parameters.salt_length()) {
        ("2.16.840.1.101.3.4.2.1", 32) if usual => Some(Hash::Sha256),
        ("2.16.840.1.101.3.4.2.2", 48) if usual => Some(Hash::Sha384),
        ("2.16.840.1.101.3.4.2.3", 64) if usual => Some(Hash::Sha512),
        _ => None,
    }
}
