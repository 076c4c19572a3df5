//! One certificate, refused wherever Go's parser refuses it.

use jiff::Timestamp;
use x509_parser::asn1_rs::{FromDer, Tag};
use x509_parser::time::ASN1Time;

use super::algorithm::Algorithm;
use super::der::{INTEGER, Reader, SET};
use super::extensions::Extensions;
use super::signature::PublicKey;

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
        let fields = Parts::split(der).ok_or(MALFORMED)?;
        match fields.serial {
            [0x80..=0xff, ..] => return Err("has a negative serial number".into()),
            [] | [0, 0..0x80, ..] => return Err("has a malformed serial number".into()),
            _ => {}
        }
        Ok(Self {
            der: der.to_vec(),
            is_v3: fields.is_v3,
            subject: Name::parse(fields.subject).ok_or("has a malformed subject")?,
            issuer: Name::parse(fields.issuer).ok_or("has a malformed issuer")?,
            not_before: fields.not_before,
            not_after: fields.not_after,
            key: PublicKey::parse(fields.key_info)?,
            key_info: fields.key_info.to_vec(),
            extensions: Extensions::parse(fields.extensions)?,
            signed: fields.signed.to_vec(),
            signature: fields.signature.to_vec(),
            algorithm: Algorithm::of_certificate(fields.algorithm).ok_or(MALFORMED)?,
        })
    }

    /// The key alone, which can be had even where Go refuses the rest.
    pub fn key_in(der: &[u8]) -> Result<PublicKey, String> {
        PublicKey::parse(Parts::split(der).ok_or(MALFORMED)?.key_info)
    }

    pub fn is_self_issued(&self) -> bool {
        self.subject.der == self.issuer.der
    }
}

const MALFORMED: &str = "is not well-formed X.509";

/// The outer structure (RFC 5280, 4.1).
struct Parts<'a> {
    is_v3: bool,
    serial: &'a [u8],
    algorithm: &'a [u8],
    issuer: &'a [u8],
    not_before: Timestamp,
    not_after: Timestamp,
    subject: &'a [u8],
    key_info: &'a [u8],
    extensions: Reader<'a>,
    signed: &'a [u8],
    signature: &'a [u8],
}

impl<'a> Parts<'a> {
    fn split(der: &'a [u8]) -> Option<Self> {
        let mut input = Reader(der);
        let mut outer = input.sequence().filter(|_| input.0.is_empty())?;
        let signed = outer.whole()?;
        let mut body = Reader(signed).sequence()?;
        let is_v3 = match body.optional(0xa0)? {
            None | Some([INTEGER, 1, 0 | 1, ..]) => false,
            Some([INTEGER, 1, 2, ..]) => true,
            Some(_) => return None,
        };
        let serial = body.take(INTEGER)?;
        let algorithm = body.whole().filter(|inner| outer.whole() == Some(inner))?;
        let (issuer, mut validity) = (body.whole()?, body.sequence()?);
        let (subject, key_info) = (body.whole()?, body.whole()?);
        let mut extensions = Reader(&[]);
        if is_v3 {
            let _unique_ids = (body.optional(0x81)?, body.optional(0x82)?);
            if let Some(list) = body.optional(0xa3)? {
                extensions = Reader(list).sequence()?;
            }
        }
        Some(Self {
            is_v3,
            serial,
            algorithm,
            issuer,
            not_before: timestamp(validity.whole()?)?,
            not_after: timestamp(validity.whole()?)?,
            subject,
            key_info,
            extensions,
            signed,
            signature: outer.bytes()?,
        })
    }
}

fn timestamp(der: &[u8]) -> Option<Timestamp> {
    // UTCTime or GeneralizedTime, without a fraction of a second.
    if !matches!(der, [0x17 | 0x18, ..]) || der.contains(&b'.') {
        return None;
    }
    let second = ASN1Time::from_der(der).ok()?.1.timestamp();
    // "Never expires" is written as the last second of 9999, a day beyond what a `Timestamp` holds.
    Timestamp::from_second(second.min(Timestamp::MAX.as_second())).ok()
}

impl Name {
    fn parse(der: &[u8]) -> Option<Self> {
        let attribute = |set: &mut Reader| {
            let mut pair = set.sequence()?;
            let (kind, value) = (pair.oid()?, string(pair.any()?)?);
            Some(match kind {
                [0x55, 4, 3] => Some(format!("CN={value}")),
                [0x55, 4, 10] => Some(format!("O={value}")),
                [0x55, 4, 11] => Some(format!("OU={value}")),
                _ => None,
            })
        };
        let sets = Reader(der).sequence()?.each(|list| Reader(list.take(SET)?).each(attribute))?;
        let shown: Vec<String> = sets.into_iter().flatten().flatten().collect();
        let text = if shown.is_empty() { "(no name)".to_owned() } else { shown.join(",") };
        Some(Self { der: der.to_vec(), text: text::printable(&text::excerpt(&text, 120)) })
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "\"{}\"", self.text)
    }
}

fn string((tag, bytes): (u8, &[u8])) -> Option<String> {
    let valid = match Tag(tag.into()) {
        Tag::T61String => true,
        Tag::Utf8String => str::from_utf8(bytes).is_ok(),
        Tag::Ia5String => bytes.is_ascii(),
        Tag::NumericString => bytes.iter().all(|b| b.is_ascii_digit() || *b == b' '),
        Tag::PrintableString => {
            bytes.iter().all(|b| b.is_ascii_alphanumeric() || b" '()+,-./:=?*&".contains(b))
        }
        Tag::BmpString => {
            let (pairs, odd) = bytes.as_chunks();
            let units: Vec<u16> = pairs.iter().copied().map(u16::from_be_bytes).collect();
            return odd.is_empty().then(|| String::from_utf16_lossy(&units));
        }
        _ => false,
    };
    valid.then(|| String::from_utf8_lossy(bytes).into_owned())
}
