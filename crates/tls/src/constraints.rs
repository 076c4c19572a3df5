//! Name constraints: the names that a CA may and may not vouch for.

use std::net::IpAddr;

use super::der::Reader;
use super::names::{self, AltName, DNS, EMAIL, IP, URI};

#[derive(Debug)]
pub struct NameConstraints {
    permitted: Vec<Subtree>,
    excluded: Vec<Subtree>,
    /// False if some constraint is of a kind that Go ignores, such as a directory name.
    pub understood: bool,
}

#[derive(Debug)]
enum Subtree {
    Dns(String),
    Email(String),
    Uri(String),
    Network { address: IpAddr, prefix: u32 },
}

impl NameConstraints {
    pub fn parse(mut value: Reader) -> Option<Self> {
        let mut fields = value.sequence()?;
        let mut subtrees = |tag| {
            let list = Reader(fields.optional(tag)?.unwrap_or_default());
            list.each(|list| Subtree::parse(list.sequence()?.any()?))
        };
        let (permitted, excluded) = (subtrees(0xa0)?, subtrees(0xa1)?);
        if !value.0.is_empty() || !fields.0.is_empty() || permitted.len() + excluded.len() == 0 {
            return None;
        }
        Some(Self {
            understood: permitted.iter().chain(&excluded).all(Option::is_some),
            permitted: permitted.into_iter().flatten().collect(),
            excluded: excluded.into_iter().flatten().collect(),
        })
    }

    pub fn len(&self) -> usize {
        self.permitted.len() + self.excluded.len()
    }

    pub fn allow(&self, name: &AltName) -> bool {
        if self.len() == 0 {
            return true;
        }
        let well_formed = match name {
            AltName::Dns(domain) => names::is_domain(domain),
            AltName::Email(mailbox) => split_mailbox(mailbox).is_some(),
            AltName::Uri(uri) => {
                let mut all = self.permitted.iter().chain(&self.excluded);
                uri_domain(uri).is_some() || !all.any(|subtree| matches!(subtree, Subtree::Uri(_)))
            }
            AltName::Ip(_) => true,
        };
        let permits: Vec<bool> = self.permitted.iter().filter_map(|tree| tree.holds(name, false)).collect();
        well_formed
            && (permits.is_empty() || permits.contains(&true))
            && !self.excluded.iter().any(|tree| tree.holds(name, true) == Some(true))
    }
}

impl Subtree {
    /// `None` if malformed, `Some(None)` for a kind that Go ignores.
    fn parse((tag, value): (u8, &[u8])) -> Option<Option<Self>> {
        let is_suffix =
            |text: &String| text != "." && names::is_domain(text.strip_prefix('.').unwrap_or(text));
        let text = names::ascii(value);
        Some(Some(match tag {
            DNS => Self::Dns(text.filter(is_suffix)?),
            URI => Self::Uri(text.filter(|text| is_suffix(text) && text.parse::<IpAddr>().is_err())?),
            EMAIL if value.contains(&b'@') => Self::Email(text.filter(|text| split_mailbox(text).is_some())?),
            EMAIL => Self::Email(text.filter(is_suffix)?),
            IP => {
                let (address, mask) = value.split_at(value.len() / 2);
                let (address, mask) = (names::address(address)?, names::address(mask)?);
                let prefix = bits(mask).leading_ones();
                if address.is_ipv4() != mask.is_ipv4() || bits(mask).count_ones() != prefix {
                    return None;
                }
                Self::Network { address, prefix }
            }
            _ => return Some(None),
        }))
    }

    /// `None` if the name is of another kind.
    fn holds(&self, name: &AltName, excluding: bool) -> Option<bool> {
        Some(match (self, name) {
            (Self::Dns(suffix), AltName::Dns(domain)) => within(domain, suffix, excluding),
            (Self::Uri(suffix), AltName::Uri(uri)) => within(uri_domain(uri)?, suffix, excluding),
            (Self::Email(constraint), AltName::Email(mailbox)) => {
                let (user, domain) = split_mailbox(mailbox)?;
                match split_mailbox(constraint) {
                    Some(exact) => exact.0 == user && exact.1.eq_ignore_ascii_case(domain),
                    None => within(domain, constraint, excluding),
                }
            }
            (Self::Network { address, prefix }, AltName::Ip(ip)) => {
                address.is_ipv4() == ip.is_ipv4() && (bits(*address) ^ bits(*ip)).leading_zeros() >= *prefix
            }
            _ => return None,
        })
    }
}

/// The address, aligned to the left.
fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(v4) => u128::from(v4.to_bits()) << 96,
        IpAddr::V6(v6) => v6.to_bits(),
    }
}

/// A leading dot in `suffix` asks for a subdomain. A wildcard is excluded if a name it covers is.
fn within(domain: &str, suffix: &str, excluding: bool) -> bool {
    if suffix.is_empty() {
        return true;
    }
    let labels: Vec<&str> = domain.rsplit('.').collect();
    let wanted: Vec<&str> = suffix.trim_start_matches('.').rsplit('.').collect();
    let wildcard = excluding && domain.starts_with('*') && wanted.len() > 1;
    let compared = &wanted[..wanted.len() - usize::from(wildcard)];
    labels.len() >= wanted.len() + usize::from(suffix.starts_with('.'))
        && compared.iter().zip(&labels).all(|(a, b)| a.eq_ignore_ascii_case(b))
}

fn split_mailbox(mailbox: &str) -> Option<(&str, &str)> {
    let (user, domain) = mailbox.split_once('@')?;
    let is_atom = |atom: &str| {
        !atom.is_empty() && atom.bytes().all(|b| b.is_ascii_graphic() && !b"\"(),:;<>@[]".contains(&b))
    };
    let quoted = user.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let user = quoted.or_else(|| user.split('.').all(is_atom).then_some(user))?;
    names::is_domain(domain).then_some((user, domain))
}

fn uri_domain(uri: &str) -> Option<&str> {
    let host = names::authority(uri).split(':').next()?;
    (!host.is_empty() && !host.starts_with('[') && host.parse::<IpAddr>().is_err()).then_some(host)
}
