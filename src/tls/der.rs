//! A cursor over DER elements.

use x509_parser::asn1_rs::{Any, FromDer};

pub const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const BIT_STRING: u8 = 0x03;
pub const OCTET_STRING: u8 = 0x04;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;

/// Every method gives `None` for malformed input.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// The tag and content of the next element.
    pub fn any(&mut self) -> Option<(u8, &'a [u8])> {
        let tag = *self.0.first()?;
        let (rest, element) = Any::from_der(self.0).ok()?;
        self.0 = rest;
        Some((tag, element.data))
    }

    pub fn take(&mut self, tag: u8) -> Option<&'a [u8]> {
        self.any()
            .filter(|(found, _)| *found == tag)
            .map(|(_, content)| content)
    }

    pub fn optional(&mut self, tag: u8) -> Option<Option<&'a [u8]>> {
        if self.0.first() == Some(&tag) {
            self.take(tag).map(Some)
        } else {
            Some(None)
        }
    }

    /// An optional integer, of which a negative one counts as absent.
    pub fn count(&mut self, tag: u8) -> Option<Option<usize>> {
        match self.optional(tag)? {
            None | Some([0x80..=0xff, ..]) => Some(None),
            Some([] | [0, 0..0x80, ..]) => None,
            Some(digits) => digits
                .iter()
                .try_fold(0usize, |n, digit| {
                    Some(n.checked_mul(256)? + usize::from(*digit))
                })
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
