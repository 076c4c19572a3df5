//! One certificate, refused wherever Go's parser refuses it.

use jiff::Timestamp;
use x509_parser::asn1_rs::{Any, Tag};
use x509_parser::certificate::{X509Certificate, X509CertificateParser};
use x509_parser::nom::Parser;
use x509_parser::time::ASN1Time;
use x509_parser::x509::{X509Name, X509Version};

use super::extensions::Extensions;
use super::signature::{Algorithm, PublicKey};
use crate::text;

#[derive(Debug)]
pub struct Certificate {
    pub der: Vec<u8>,
    pub is_v3: bool,
    pub subject: Name,
    pub issuer: Name,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub key: PublicKey,
    pub key_info: Vec<u8>,
    pub extensions: Extensions,
    /// The part that the signature covers.
    pub signed: Vec<u8>,
    pub signature: Vec<u8>,
    /// The algorithm, or the name of one that Go refuses.
    pub algorithm: Result<Algorithm, String>,
}

/// A distinguished name. Two are the same only if they are encoded alike.
#[derive(Debug)]
pub struct Name {
    pub der: Vec<u8>,
    pub text: String,
}

impl Certificate {
    /// The error completes the sentence "the certificate ...".
    pub fn parse(der: &[u8]) -> Result<Self, String> {
        let x509 = envelope(der).ok_or("is not well-formed X.509")?;
        if x509.version.0 > X509Version::V3.0 {
            return Err("has an unknown X.509 version".into());
        }
        if matches!(x509.raw_serial(), [0x80..=0xff, ..]) {
            return Err("has a negative serial number".into());
        }
        if matches!(x509.raw_serial(), [] | [0, 0..0x80, ..]) {
            return Err("has a malformed serial number".into());
        }
        if x509.signature_algorithm != x509.tbs_certificate.signature {
            return Err("names two different signature algorithms".into());
        }
        let is_v3 = x509.version == X509Version::V3;
        Ok(Self {
            der: der.to_vec(),
            is_v3,
            subject: Name::parse(x509.subject()).ok_or("has a malformed subject")?,
            issuer: Name::parse(x509.issuer()).ok_or("has a malformed issuer")?,
            not_before: timestamp(x509.validity.not_before),
            not_after: timestamp(x509.validity.not_after),
            key: PublicKey::parse(x509.public_key())?,
            key_info: x509.public_key().raw.to_vec(),
            extensions: Extensions::parse(if is_v3 { x509.extensions() } else { &[] })?,
            signed: x509.tbs_certificate.as_ref().to_vec(),
            signature: x509.signature_value.data.to_vec(),
            algorithm: Algorithm::of_certificate(&x509.signature_algorithm),
        })
    }

    pub fn is_self_issued(&self) -> bool {
        self.subject.der == self.issuer.der
    }
}

/// The outer structure alone, which exists even where Go refuses the content.
pub fn envelope(der: &[u8]) -> Option<X509Certificate<'_>> {
    let mut parser = X509CertificateParser::new().with_deep_parse_extensions(false);
    let (rest, x509) = parser.parse(der).ok()?;
    rest.is_empty().then_some(x509)
}

/// "Never expires" is written as the last second of 9999, a day beyond what a `Timestamp` holds.
fn timestamp(time: ASN1Time) -> Timestamp {
    let second = time
        .timestamp()
        .clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    Timestamp::from_second(second).unwrap_or(Timestamp::MAX)
}

impl Name {
    fn parse(name: &X509Name) -> Option<Self> {
        let mut parts = Vec::new();
        for attribute in name.iter_attributes() {
            let value = string(attribute.attr_value())?;
            let key = match attribute.attr_type().as_bytes() {
                [0x55, 4, 3] => "CN",
                [0x55, 4, 10] => "O",
                [0x55, 4, 11] => "OU",
                _ => continue,
            };
            parts.push(format!("{key}={value}"));
        }
        let text = if parts.is_empty() {
            "(no name)".to_owned()
        } else {
            parts.join(",")
        };
        Some(Self {
            der: name.as_raw().to_vec(),
            text: text::printable(&text::excerpt(&text, 120)),
        })
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "\"{}\"", self.text)
    }
}

fn string(value: &Any) -> Option<String> {
    let bytes = value.data;
    let valid = match value.tag() {
        Tag::T61String => true,
        Tag::Utf8String => str::from_utf8(bytes).is_ok(),
        Tag::Ia5String => bytes.is_ascii(),
        Tag::NumericString => bytes.iter().all(|b| b.is_ascii_digit() || *b == b' '),
        Tag::PrintableString => bytes
            .iter()
            .all(|b| b.is_ascii_alphanumeric() || b" '()+,-./:=?*&".contains(b)),
        Tag::BmpString => {
            let (pairs, odd) = bytes.as_chunks();
            let units: Vec<u16> = pairs.iter().copied().map(u16::from_be_bytes).collect();
            return odd.is_empty().then(|| String::from_utf16_lossy(&units));
        }
        _ => false,
    };
    valid.then(|| String::from_utf8_lossy(bytes).into_owned())
}
