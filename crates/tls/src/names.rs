//! Subject alternative names, and which hosts they cover.

use std::fmt;
use std::net::IpAddr;

pub const EMAIL: u8 = 0x81;
pub const DNS: u8 = 0x82;
pub const URI: u8 = 0x86;
pub const IP: u8 = 0x87;

#[derive(Debug, PartialEq)]
pub enum AltName {
    Dns(String),
    Ip(IpAddr),
    Email(String),
    Uri(String),
}

impl AltName {
    /// `None` if malformed, `Some(None)` for a kind of name that Go ignores.
    pub fn parse((tag, value): (u8, &[u8])) -> Option<Option<Self>> {
        Some(Some(match tag {
            DNS => Self::Dns(ascii(value)?),
            EMAIL => Self::Email(ascii(value)?),
            URI => Self::Uri(ascii(value).filter(|uri| is_uri(uri))?),
            IP => Self::Ip(address(value)?),
            _ => return Some(None),
        }))
    }

    pub fn is_host(&self) -> bool {
        matches!(self, Self::Dns(_) | Self::Ip(_))
    }

    pub fn covers(&self, host: &str) -> bool {
        match (self, as_address(host)) {
            (Self::Ip(offered), Some(wanted)) => offered.to_canonical() == wanted.to_canonical(),
            (Self::Dns(pattern), None) => pattern_covers(pattern, host),
            _ => false,
        }
    }
}

impl fmt::Display for AltName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ip(address) => address.fmt(f),
            Self::Dns(name) | Self::Email(name) | Self::Uri(name) => {
                f.write_str(&text::printable(&text::excerpt(name, 253)))
            }
        }
    }
}

pub fn ascii(bytes: &[u8]) -> Option<String> {
    bytes.is_ascii().then(|| String::from_utf8_lossy(bytes).into_owned())
}

pub fn address(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// The host as an IP address, with or without brackets.
pub fn as_address(host: &str) -> Option<IpAddr> {
    host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host).parse().ok()
}

/// Wildcards and the host's trailing dot count only where both names are well-formed.
fn pattern_covers(pattern: &str, host: &str) -> bool {
    let relative = host.strip_suffix('.').unwrap_or(host);
    let parent = pattern.strip_prefix("*.");
    if !is_hostname(relative) || !is_hostname(parent.unwrap_or(pattern)) {
        return !matches!(host, "" | ".") && pattern.eq_ignore_ascii_case(host);
    }
    match parent {
        Some(parent) => relative.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(parent)),
        None => pattern.eq_ignore_ascii_case(relative),
    }
}

fn is_hostname(name: &str) -> bool {
    name.split('.').all(|label| {
        let allowed = |b: u8| b.is_ascii_alphanumeric() || b == b'-' || b == b'_';
        !label.is_empty() && !label.starts_with('-') && label.bytes().all(allowed)
    })
}

/// The looser syntax that name constraints ask for.
pub fn is_domain(name: &str) -> bool {
    name.is_empty()
        || name.split('.').all(|label| !label.is_empty() && label.bytes().all(|b| b.is_ascii_graphic()))
}

/// The host and port of a URI, or nothing.
pub fn authority(uri: &str) -> &str {
    let rest = match uri.split_once(':') {
        Some((scheme, rest)) if !scheme.contains(['/', '?', '#']) => rest,
        _ => uri,
    };
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split(['/', '?', '#']).next());
    authority.and_then(|authority| authority.rsplit('@').next()).unwrap_or_default()
}

/// The main reasons for which Go's `url.Parse` fails.
fn is_uri(uri: &str) -> bool {
    let authority = authority(uri);
    let port = authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).map_or("", |(_, port)| port);
    let (rest, fragment) = uri.split_once('#').unwrap_or((uri, ""));
    let path = rest.split('?').next().unwrap_or_default();
    let (scheme, after) =
        path.split_once(':').filter(|(scheme, _)| !scheme.contains('/')).unwrap_or(("none", "/"));
    let is_opaque = !after.starts_with('/');
    let escapes_are_sound = |text: &str| {
        text.split('%').skip(1).all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
    };
    scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b))
        && is_domain(authority)
        && !authority.contains(['\\', '^', '`', '{', '|', '}'])
        && port.bytes().all(|b| b.is_ascii_digit())
        && (is_opaque || escapes_are_sound(path))
        && escapes_are_sound(fragment)
        && !rest.contains(|c: char| c.is_ascii_control())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dns_names_cover_what_go_says() {
        for (pattern, host, covers) in [
            ("Hook.NS.svc", "hook.ns.SVC", true),
            ("hook.ns.svc", "hook.ns.svc.", true),
            ("hook.ns.svc.", "hook.ns.svc", false),
            ("hook.ns.svc.", "hook.ns.svc.", true),
            ("*.ns.svc", "hook.ns.svc", true),
            ("*.svc", "hook.ns.svc", false),
            ("*.ns.svc", "ns.svc", false),
            ("*.*.svc", "hook.ns.svc", false),
            ("h*.ns.svc", "hook.ns.svc", false),
            ("*", "hook", false),
            ("*.example.com", "*.example.com", true),
            ("10.0.0.1", "10.0.0.1", false),
            ("", "", false),
        ] {
            assert_eq!(AltName::Dns(pattern.into()).covers(host), covers, "{pattern} for {host}");
        }
    }

    #[test]
    fn addresses_match_in_any_spelling() {
        let offered = |address: &str| AltName::Ip(address.parse().unwrap());
        assert!(offered("fd00::1").covers("[fd00:0::1]"));
        assert!(offered("::ffff:10.0.0.1").covers("10.0.0.1"));
        assert!(!offered("10.0.0.1").covers("10.0.0.2"));
    }
}
