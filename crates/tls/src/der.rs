//! A cursor over DER elements.
//!
//! x509-parser's own walk through a certificate overlooks wrong tags and lengths, and so reads
//! damaged ones that Go refuses.

use x509_parser::asn1_rs::{Any, FromDer, Oid};

const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const BIT_STRING: u8 = 0x03;
pub const OCTET_STRING: u8 = 0x04;
const OID: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;

/// Every method gives `None` for malformed input.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The tag and content of the next element.
    pub fn any(&mut self) -> Option<(u8, &'a [u8])> {
        let tag = *self.0.first()?;
        let (rest, element) = Any::from_der(self.0).ok()?;
        let shortest_header = match element.data.len() {
            ..0x80 => 2,
            length => 3 + length.ilog2() as usize / 8,
        };
        let header = self.0.len() - rest.len() - element.data.len();
        self.0 = rest;
        (header == shortest_header && tag & 0x1f != 0x1f).then_some((tag, element.data))
    }

    /// The next element with its tag and length.
    pub fn whole(&mut self) -> Option<&'a [u8]> {
        let start = self.0;
        self.any()?;
        Some(&start[..start.len() - self.0.len()])
    }

    pub fn oid(&mut self) -> Option<&'a [u8]> {
        self.take(OID).filter(|oid| {
            let mut arcs = oid.split_inclusive(|byte| *byte < 0x80);
            matches!(oid, [.., 0..0x80]) && arcs.all(|arc| arc[0] != 0x80)
        })
    }

    /// An optional boolean, false if absent.
    pub fn flag(&mut self) -> Option<bool> {
        match self.optional(BOOLEAN)? {
            None | Some([0]) => Some(false),
            Some([0xff]) => Some(true),
            Some(_) => None,
        }
    }

    /// A bit string of whole bytes.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        self.take(BIT_STRING)?.strip_prefix(&[0])
    }

    pub fn take(&mut self, tag: u8) -> Option<&'a [u8]> {
        self.any().filter(|(found, _)| *found == tag).map(|(_, content)| content)
    }

    pub fn optional(&mut self, tag: u8) -> Option<Option<&'a [u8]>> {
        if self.0.first() == Some(&tag) { self.take(tag).map(Some) } else { Some(None) }
    }

    /// An optional integer, of which a negative one counts as absent.
    pub fn count(&mut self, tag: u8) -> Option<Option<usize>> {
        match self.optional(tag)? {
            None | Some([0x80..=0xff, ..]) => Some(None),
            Some([] | [0, 0..0x80, ..]) => None,
            Some(digits) => digits
                .iter()
                .try_fold(0usize, |n, digit| Some(n.checked_mul(256)? + usize::from(*digit)))
                .map(Some),
        }
    }

    pub fn sequence(&mut self) -> Option<Self> {
        self.take(SEQUENCE).map(Reader)
    }

    /// Applies `read` until nothing is left.
    pub fn each<T>(mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.0.is_empty() {
            items.push(read(&mut self)?);
        }
        Some(items)
    }
}

pub fn dotted(oid: &[u8]) -> String {
    Oid::new(oid.into()).to_id_string()
}
