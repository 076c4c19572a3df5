//! The address of a server or a proxy. Neither errors nor `Display` show a password.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use text::bracketed;

const NOT_IN_A_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Clone)]
pub struct Url {
    pub scheme: &'static str,
    pub login: Option<(String, String)>,
    /// An IPv6 address has no brackets here.
    pub host: String,
    port: Option<u16>,
    /// Empty, or with a leading slash and no trailing one.
    pub path: String,
}

impl Url {
    /// The first of `schemes` is the default. An error continues a sentence about the address.
    pub fn parse(text: &str, schemes: &[&'static str]) -> Result<Self, String> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or((schemes[0], text));
        let scheme = (schemes.iter().find(|known| known.eq_ignore_ascii_case(scheme)))
            .ok_or_else(|| format!("has a scheme other than {}", schemes.join(", ")))?;
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, address) = match authority.rsplit_once('@') {
            Some((login, address)) => (Some(login.split_once(':').unwrap_or((login, ""))), address),
            None => (None, authority),
        };
        let (host, port) = host_and_port(address)?;
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let segments = path.split('/').filter(|segment| !matches!(*segment, "" | "."));
        Ok(Self {
            scheme,
            login: login.map(|(user, password)| (decode(user), decode(password))),
            host: host.to_owned(),
            port,
            path: segments
                .map(|segment| format!("/{}", utf8_percent_encode(segment, NOT_IN_A_PATH)))
                .collect(),
        })
    }

    pub fn new(scheme: &'static str, host: &str, port: Option<u16>) -> Self {
        Self { scheme, login: None, host: host.to_owned(), port, path: String::new() }
    }

    pub fn with_scheme(&self, scheme: &'static str) -> Self {
        Self { scheme, ..self.clone() }
    }

    pub fn is_tls(&self) -> bool {
        self.scheme == "https"
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(match self.scheme {
            "https" => 443,
            "http" => 80,
            _ => 1080,
        })
    }

    /// `host:port`, with the port even if it is the default.
    pub fn address(&self) -> String {
        format!("{}:{}", bracketed(&self.host), self.port())
    }

    /// As in a `Host` header: with the port only if one was given.
    pub fn authority(&self) -> String {
        if self.port.is_some() { self.address() } else { bracketed(&self.host) }
    }

    pub fn has_host(&self, host: &str) -> bool {
        self.host.eq_ignore_ascii_case(host)
    }

    pub fn is_same_origin(&self, other: &Self) -> bool {
        self.has_host(&other.host) && (self.scheme, self.port()) == (other.scheme, other.port())
    }
}

fn host_and_port(address: &str) -> Result<(&str, Option<u16>), String> {
    let (host, port) = if let Some(rest) = address.strip_prefix('[') {
        let (host, port) = rest.split_once(']').ok_or("has no closing bracket")?;
        host.parse::<Ipv6Addr>().map_err(|_| "has no valid IPv6 address in its brackets")?;
        (host, port)
    } else if address.matches(':').count() > 1
        && !address.contains(|c: char| c != ':' && !c.is_ascii_hexdigit())
    {
        return Err("needs brackets around its IPv6 address".into());
    } else {
        let (host, port) = address.split_at(address.find(':').unwrap_or(address.len()));
        if host.is_empty() || host.contains(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c)) {
            return Err("has no valid host name".into());
        }
        (host, port)
    };
    if matches!(port, "" | ":") {
        return Ok((host, None));
    }
    let port = port.strip_prefix(':').and_then(|port| port.parse().ok()).ok_or("has no valid port")?;
    Ok((host, Some(port)))
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Url, String> {
        Url::parse(text, &["http", "https"])
    }

    #[test]
    fn reads_addresses_as_people_write_them() {
        for (text, shown, address) in [
            ("https://10.0.0.1:6443/", "https://10.0.0.1:6443", "10.0.0.1:6443"),
            ("HTTPS://api.example.test", "https://api.example.test", "api.example.test:443"),
            ("https://[fd00::1]:6443", "https://[fd00::1]:6443", "[fd00::1]:6443"),
            ("https://me:p@ss@host/k8s//c 1/?a=b#c", "https://host/k8s/c%201", "host:443"),
            ("localhost:8080", "http://localhost:8080", "localhost:8080"),
        ] {
            let url = parse(text).unwrap();
            assert_eq!((url.to_string().as_str(), url.address().as_str()), (shown, address));
        }
        assert_eq!(parse("me:p%40ss@host").unwrap().login, Some(("me".into(), "p@ss".into())));
    }

    #[test]
    fn errors_name_the_fault_and_quote_nothing() {
        for (text, fault) in [
            ("https://fd00::1:6443", "brackets"),
            ("https://host:99999", "port"),
            ("https://me:hunter2/x@host", "port"),
            ("https://{{ ip }}:6443", "host name"),
            ("https://", "host name"),
            ("ftp://me:hunter2@host", "scheme"),
        ] {
            let problem = parse(text).err().unwrap();
            assert!(problem.contains(fault) && !problem.contains("hunter2"), "{text}: {problem}");
        }
    }
}
