//! The extensions that Go understands, read exactly as strictly as Go reads them.

use std::collections::HashSet;

use x509_parser::asn1_rs::Oid;
use x509_parser::objects::{oid_registry, oid2sn};

use super::constraints::NameConstraints;
use super::der::{BIT_STRING, INTEGER, OCTET_STRING, Reader};
use super::names::{AltName, URI};
use super::policy::Policies;

const AUTHORITY_INFO_ACCESS: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 1, 1];
const SERVER_AUTH: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 1];
const ANY_USAGE: &[u8] = &[0x55, 0x1d, 37, 0];
const KEY_CERT_SIGN: u8 = 0x04;

#[derive(Debug, Default)]
pub struct Extensions {
    /// `None` without basic constraints.
    pub is_ca: Option<bool>,
    pub max_path_length: Option<usize>,
    /// There is a key usage, and signing certificates is not in it.
    pub forbids_signing: bool,
    /// There is an extended key usage, and serving TLS is not in it.
    pub forbids_serving: bool,
    pub names: Vec<AltName>,
    pub constraints: Option<NameConstraints>,
    pub policies: Policies,
    pub key_id: Vec<u8>,
    pub issuer_key_id: Vec<u8>,
    /// The identifier of a critical extension that Go does not fully understand.
    pub unhandled: Option<String>,
}

impl Extensions {
    /// The error completes the sentence "the certificate ...".
    pub fn parse(list: Reader) -> Result<Self, String> {
        let all = list.each(|list| {
            let mut fields = list.sequence()?;
            Some((fields.oid()?, fields.flag()?, fields.take(OCTET_STRING)?))
        });
        let mut parsed = Self::default();
        let mut seen = HashSet::new();
        for (oid, critical, value) in all.ok_or("has malformed extensions")? {
            let name = || describe(oid);
            if !seen.insert(oid) {
                return Err(format!("has the extension {} twice", name()));
            }
            if critical && matches!(oid, [0x55, 0x1d, 14 | 35] | AUTHORITY_INFO_ACCESS) {
                return Err(format!("wrongly marks the extension {} as critical", name()));
            }
            let understood = parsed
                .read(oid, Reader(value))
                .ok_or_else(|| format!("has a malformed extension {}", name()))?;
            if critical && !understood {
                parsed.unhandled = Some(name());
            }
        }
        Ok(parsed)
    }

    /// Whether the extension was understood, or `None` if it is malformed.
    fn read(&mut self, oid: &[u8], mut value: Reader) -> Option<bool> {
        match oid {
            [0x55, 0x1d, 14] => self.key_id = value.take(OCTET_STRING)?.to_vec(),
            [0x55, 0x1d, 15] => self.forbids_signing = forbids_signing(value)?,
            [0x55, 0x1d, 17] => {
                let names = value.sequence()?.each(|list| AltName::parse(list.any()?))?;
                self.names = names.into_iter().flatten().collect();
                return Some(!self.names.is_empty());
            }
            [0x55, 0x1d, 19] => {
                let mut fields = value.sequence()?;
                self.is_ca = Some(fields.flag()?);
                self.max_path_length = fields.count(INTEGER)?;
            }
            [0x55, 0x1d, 30] => {
                return Some(self.constraints.insert(NameConstraints::parse(value)?).understood);
            }
            [0x55, 0x1d, 31] => drop(value.sequence()?.each(distribution_point)?),
            [0x55, 0x1d, 32] => self.policies.read_asserted(value)?,
            [0x55, 0x1d, 33] => self.policies.read_mappings(value)?,
            [0x55, 0x1d, 35] => {
                self.issuer_key_id = value.sequence()?.optional(0x80)?.unwrap_or_default().to_vec();
            }
            [0x55, 0x1d, 36] => self.policies.read_constraints(value)?,
            [0x55, 0x1d, 37] => {
                let usages = value.sequence()?.each(|list| list.oid())?;
                let serves = usages.contains(&SERVER_AUTH) || usages.contains(&ANY_USAGE);
                self.forbids_serving = !usages.is_empty() && !serves;
            }
            [0x55, 0x1d, 54] => self.policies.read_inhibit_any(value)?,
            AUTHORITY_INFO_ACCESS => drop(value.sequence()?.each(|list| list.sequence()?.oid())?),
            _ => return Some(false),
        }
        Some(true)
    }
}

fn forbids_signing(mut value: Reader) -> Option<bool> {
    let (&unused, bits) = value.take(BIT_STRING)?.split_first()?;
    if unused > 7 || bits.last().map_or(unused > 0, |last| last.trailing_zeros() < unused.into()) {
        return None;
    }
    let byte = |index: usize| bits.get(index).copied().unwrap_or(0);
    let has_any_usage = byte(0) != 0 || byte(1) & 0x80 != 0;
    Some(has_any_usage && byte(0) & KEY_CERT_SIGN == 0)
}

/// Go never fetches a revocation list, but insists that its address is a full name.
fn distribution_point(list: &mut Reader) -> Option<()> {
    if let Some(name) = list.sequence()?.optional(0xa0)? {
        Reader(Reader(name).take(0xa0)?).optional(URI)?;
    }
    Some(())
}

fn describe(oid: &[u8]) -> String {
    let oid = Oid::new(oid.into());
    oid2sn(&oid, oid_registry()).map_or_else(|_| oid.to_id_string(), str::to_owned)
}
