//! URLs are `http::Uri`. A login is taken out when one is read, so that no `Uri` holds a password.

use std::net::{IpAddr, Ipv6Addr};

use http::Uri;
use http::uri::Authority;
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use text::bracketed;

const NOT_IN_A_TARGET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
/// Servers send these in `Location`, though RFC 3986 does not allow them in a path or query.
const NOT_IN_A_REFERENCE: &AsciiSet =
    &NOT_IN_A_TARGET.add(b'[').add(b']').add(b'{').add(b'}').add(b'|').add(b'^').add(b'\\');
const STRAY_AT: &str = "has an @ after its host: in a password, write / as %2F, ? as %3F and # as %23";

/// A user name and a password.
pub type Login = (String, String);

/// What `Uri` lacks. Every `Uri` that this module makes has a scheme and a host.
pub trait UriExt {
    /// An IPv6 address has no brackets here.
    fn hostname(&self) -> &str;
    fn port_or_default(&self) -> u16;
    /// As in a `Host` header: with the port only if one was given.
    fn host_header(&self) -> &str;
    /// The path and query, as written: a server may tell `/a` from `/a/`.
    fn target(&self) -> String;
    fn scheme_name(&self) -> &str;

    fn is_tls(&self) -> bool {
        self.scheme_name() == "https"
    }

    fn ip(&self) -> Option<IpAddr> {
        self.hostname().parse().ok()
    }

    /// `host:port`, with the port even if it is the default.
    fn address(&self) -> String {
        format!("{}:{}", bracketed(self.hostname()), self.port_or_default())
    }

    fn origin(&self) -> String {
        format!("{}://{}", self.scheme_name(), self.host_header())
    }

    /// A server's URL, to which a path can be appended.
    fn base(&self) -> String {
        self.origin() + self.target().trim_end_matches('/')
    }

    fn has_host(&self, host: &str) -> bool {
        self.hostname().eq_ignore_ascii_case(host)
    }

    fn is_same_origin(&self, other: &Uri) -> bool {
        self.has_host(other.hostname())
            && (self.scheme_name(), self.port_or_default()) == (other.scheme_name(), other.port_or_default())
    }

    /// For messages: without what may be secret.
    fn redacted(&self) -> String {
        self.origin() + &redacted_target(&self.target())
    }

    fn may_hold_a_secret(&self) -> bool {
        redacted_target(&self.target()) != self.target()
    }
}

impl UriExt for Uri {
    fn hostname(&self) -> &str {
        self.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    fn port_or_default(&self) -> u16 {
        self.port_u16().unwrap_or(match self.scheme_name() {
            "https" => 443,
            "http" => 80,
            _ => 1080,
        })
    }

    fn host_header(&self) -> &str {
        self.authority().map_or("", Authority::as_str)
    }

    fn target(&self) -> String {
        self.path_and_query().map_or("/".to_owned(), ToString::to_string)
    }

    fn scheme_name(&self) -> &str {
        self.scheme_str().unwrap_or_default()
    }
}

/// An error of this function and the following continues a sentence about the URL, and quotes none of it.
pub fn build(scheme: &str, authority: &str, target: &str) -> Result<Uri, String> {
    let target = without_fragment(target);
    let target = utf8_percent_encode(target.strip_prefix('/').unwrap_or(target), NOT_IN_A_TARGET);
    let uri = Uri::builder().scheme(scheme).authority(authority).path_and_query(format!("/{target}"));
    uri.build().map_err(|error| format!("is no URL: {error}"))
}

/// The address of an API server or a proxy. The first of `schemes` is the default.
pub fn parse_server(text: &str, schemes: &[&str]) -> Result<(Uri, Option<Login>), String> {
    let text = text.trim();
    let (scheme, rest) = text.split_once("://").unwrap_or((schemes[0], text));
    let (uri, login) = parse(scheme, rest, schemes)?;
    if uri.target().contains('@') {
        return Err(STRAY_AT.into());
    }
    let segments = uri.path().split('/').filter(|segment| !matches!(*segment, "" | "."));
    Ok((build(uri.scheme_name(), uri.host_header(), &Vec::from_iter(segments).join("/"))?, login))
}

/// The URL of one request.
pub fn parse_request(text: &str) -> Result<(Uri, Option<Login>), String> {
    let (scheme, rest) = text.trim().split_once("://").ok_or("must start with http:// or https://")?;
    parse(scheme, rest, &["http", "https"])
}

/// Where a `Location` header leads.
pub fn join(base: &Uri, location: &str) -> Result<Uri, String> {
    let location = without_fragment(location.trim());
    let (before, after) = location.split_once("//").unwrap_or(("/", ""));
    match before.strip_suffix(':').filter(|scheme| !scheme.contains(['/', '?'])) {
        Some(_) => return Ok(parse_request(location)?.0),
        None if before.is_empty() => {
            return Ok(parse_request(&format!("{}://{after}", base.scheme_name()))?.0);
        }
        None => {}
    }
    let escaped = |text: &str| utf8_percent_encode(text, NOT_IN_A_REFERENCE).to_string();
    let (from, to) = (format!("http://host{}", escaped(&base.target())), escaped(location));
    let (Ok(from), Ok(to)) = (UriAbsoluteStr::new(&from), UriReferenceStr::new(&to)) else {
        return Err("is no URL".into());
    };
    let joined = to.resolve_against(from).to_string();
    let target = joined.strip_prefix("http://host").ok_or("is no http or https URL")?;
    build(base.scheme_name(), base.host_header(), target)
}

fn parse(scheme: &str, rest: &str, schemes: &[&str]) -> Result<(Uri, Option<Login>), String> {
    let scheme = (schemes.iter().find(|known| known.eq_ignore_ascii_case(scheme)))
        .ok_or_else(|| format!("has a scheme other than {}", schemes.join(", ")))?;
    let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, address) =
        authority.rsplit_once('@').map_or((None, authority), |(login, at)| (Some(login), at));
    let address = valid_authority(address)?;
    if target.split_once('#').is_some_and(|(_, fragment)| fragment.contains('@')) {
        return Err(STRAY_AT.into());
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = login.map(|login| login.split_once(':').unwrap_or((login, "")));
    let login = login.map(|(user, password)| (decode(user), decode(password)));
    Ok((build(scheme, address.as_str(), target)?, login))
}

/// `Authority` takes more than can be dialled, such as the port 99999.
fn valid_authority(text: &str) -> Result<Authority, &'static str> {
    const NO_HOST: &str = "has no valid host name";
    if text.matches(':').count() > 1 && text.chars().all(|c| c == ':' || c.is_ascii_hexdigit()) {
        return Err("needs brackets around its IPv6 address");
    }
    let authority: Authority = text.strip_suffix(':').unwrap_or(text).parse().map_err(|_| NO_HOST)?;
    let host = authority.host();
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    if !is_name && host.trim_matches(['[', ']']).parse::<Ipv6Addr>().is_err() {
        return Err(NO_HOST);
    }
    if authority.port().is_none() && authority.as_str() != host {
        return Err("has no valid port");
    }
    Ok(authority)
}

fn without_fragment(text: &str) -> &str {
    text.split('#').next().unwrap_or_default()
}

/// Leaves out the query, long random segments, and what stands before an `@`: in
/// `http://me:12/34@host`, that is the rest of a password.
fn redacted_target(target: &str) -> String {
    let (path, rest) = target.split_at(target.find(['?', ';']).unwrap_or(target.len()));
    let path = match path.rsplit_once('@') {
        _ if rest.contains('@') => "/...".to_owned(),
        Some((before, after)) if before != "/" => format!("/...@{after}"),
        _ => path.to_owned(),
    };
    let is_random = |word: &str| word.len() >= 20 && !word.chars().all(|c| c.is_ascii_lowercase());
    let is_uuid = |word: &str| word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_token = |segment: &str| is_uuid(segment) || segment.split(['-', '_', '.']).any(is_random);
    let segments = path.split('/').map(|segment| if is_token(segment) { "..." } else { segment });
    Vec::from_iter(segments).join("/") + if rest.is_empty() { "" } else { "?..." }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(text: &str) -> Result<(Uri, Option<Login>), String> {
        parse_server(text, &["http", "https"])
    }

    #[test]
    fn a_server_is_read_as_people_write_it() {
        for (text, base, address) in [
            ("https://10.0.0.1:6443/", "https://10.0.0.1:6443", "10.0.0.1:6443"),
            ("HTTPS://api.example.test:", "https://api.example.test", "api.example.test:443"),
            ("https://[fd00::1]:6443", "https://[fd00::1]:6443", "[fd00::1]:6443"),
            ("https://me:p@ss@host/k8s//c 1/?a=b#c", "https://host/k8s/c%201", "host:443"),
            ("localhost:8080", "http://localhost:8080", "localhost:8080"),
        ] {
            let (uri, _) = server(text).unwrap();
            assert_eq!((uri.base().as_str(), uri.address().as_str()), (base, address));
        }
        assert_eq!(server("me:p%40ss@host").unwrap().1, Some(("me".into(), "p@ss".into())));
    }

    #[test]
    fn errors_name_the_fault_and_quote_nothing() {
        for (text, fault) in [
            ("https://fd00::1:6443", "brackets"),
            ("https://host:99999", "port"),
            ("https://me:hunter2/x@host", "port"),
            ("https://me:12/hunter2@host", "%2F"),
            ("https://me:12/hunter2#x@host", "%23"),
            ("https://{{ ip }}:6443", "host name"),
            ("https://[shop]", "host name"),
            ("https://", "host name"),
            ("ftp://me:hunter2@host", "scheme"),
        ] {
            let problem = server(text).unwrap_err();
            assert!(problem.contains(fault) && !problem.contains("hunter2"), "{text}: {problem}");
        }
        for text in ["shop/healthz", "ftp://shop", "http://", "//shop", "http://me:12/a#b@host"] {
            assert!(parse_request(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_target_is_sent_as_written_and_shown_without_secrets() {
        const UUID: &str = "/0f8fad5b-d9cb-469f-a165-70867728950e";
        for (text, target, shown) in [
            ("http://shop", "/", "http://shop/"),
            ("https://me:pw@shop:1/a//b/?key=1#top", "/a//b/?key=1", "https://shop:1/a//b/?..."),
            (&format!("http://shop{UUID}"), UUID, "http://shop/..."),
            ("http://[::1]?a b", "/?a%20b", "http://[::1]/?..."),
            (
                "http://shop/x8Qa7Lm2Zr9Tb4Kp0Wd3Yc/é",
                "/x8Qa7Lm2Zr9Tb4Kp0Wd3Yc/%C3%A9",
                "http://shop/.../%C3%A9",
            ),
            ("http://me:12/a/b@host/c", "/a/b@host/c", "http://me:12/...@host/c"),
            ("http://me:12/a?b@host", "/a?b@host", "http://me:12/...?..."),
            ("http://npm:4873/@scope/name", "/@scope/name", "http://npm:4873/@scope/name"),
        ] {
            let (uri, _) = parse_request(text).unwrap();
            assert_eq!((uri.target().as_str(), uri.redacted().as_str()), (target, shown));
        }
    }

    #[test]
    fn a_location_is_read_as_a_browser_reads_it() {
        let (base, _) = parse_request("https://shop:1/a/b?old").unwrap();
        for (location, expected) in [
            ("c", "https://shop:1/a/c"),
            ("../c/?x[]=1", "https://shop:1/c/?x%5B%5D=1"),
            ("?new", "https://shop:1/a/b?new"),
            ("/login?to=http://shop/#top", "https://shop:1/login?to=http://shop/"),
            ("//other/c", "https://other/c"),
            ("HTTP://[::1]:2", "http://[::1]:2/"),
        ] {
            assert_eq!(join(&base, location).unwrap().to_string(), expected);
        }
        assert!(
            ["mailto:me@shop", "file:///etc/passwd"].iter().all(|location| join(&base, location).is_err())
        );
    }
}
