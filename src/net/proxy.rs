//! An HTTP or SOCKS proxy, and when one applies, by the rules of Go's `ProxyFromEnvironment`.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, Uri};
use ipnet::IpNet;
use rustls::ClientConfig;

use super::{Login, Stream, UriExt, basic_authorization, connect_tls, dial, secret_header, tunnel, url};

#[derive(Clone)]
pub struct Proxy {
    pub url: Uri,
    pub login: Option<Login>,
    /// For an HTTP proxy, beside the login.
    pub extra_headers: HeaderMap,
}

impl Proxy {
    /// An error continues a sentence about the setting.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (url, login) = url::parse_server(text, &["http", "https", "socks5", "socks5h"])?;
        Ok(Self { url, login, extra_headers: HeaderMap::new() })
    }

    /// The proxy that the environment names for `server`. The error is a warning about the variable.
    pub fn from_variables(
        server: &Uri,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, String> {
        let first_of =
            |names: [&'static str; 2]| names.into_iter().find_map(|name| Some((name, variable(name)?)));
        let is_local =
            server.has_host("localhost") || server.ip().is_some_and(|ip| ip.to_canonical().is_loopback());
        if is_local || first_of(["NO_PROXY", "no_proxy"]).is_some_and(|(_, list)| is_exempt(&list, server)) {
            return Ok(None);
        }
        let names =
            if server.is_tls() { ["HTTPS_PROXY", "https_proxy"] } else { ["HTTP_PROXY", "http_proxy"] };
        let parse = |(name, url): (_, String)| {
            Self::parse(&url).map_err(|problem| format!("{name} {problem}, and is ignored"))
        };
        first_of(names).map(parse).transpose()
    }

    /// Plain HTTP is handed to an HTTP proxy request by request, with no tunnel.
    pub fn forwards_to(&self, server: &Uri) -> bool {
        !server.is_tls() && self.url.scheme_name().starts_with("http")
    }

    /// What goes with each request that the proxy itself reads.
    pub fn headers(&self) -> HeaderMap {
        let login = self.login.as_ref().and_then(|login| secret_header(&basic_authorization(login)));
        let mut headers = self.extra_headers.clone();
        headers.extend(login.map(|value| (PROXY_AUTHORIZATION, value)));
        headers
    }

    /// A connection that leads to `server`. `tls` is for a proxy that itself speaks TLS.
    pub async fn open(&self, server: &Uri, tls: &Arc<ClientConfig>) -> io::Result<Box<dyn Stream>> {
        let mut stream: Box<dyn Stream> =
            Box::new(dial(self.url.hostname(), self.url.port_or_default()).await?);
        if self.url.is_tls() {
            stream = Box::new(connect_tls(tls, self.url.hostname(), stream).await?);
        }
        if !self.forwards_to(server) {
            tunnel::open(&mut stream, self, server).await?;
        }
        Ok(stream)
    }
}

/// Whether `list`, in the form of `NO_PROXY`, names the server.
pub fn is_exempt(list: &str, server: &Uri) -> bool {
    list.split(',').any(|entry| matches(&entry.trim().to_ascii_lowercase(), server))
}

fn matches(entry: &str, server: &Uri) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return server.ip().is_some_and(|ip| network.contains(&ip));
    }
    let host = match entry.rsplit_once(':') {
        Some((host, port)) if entry.parse::<IpAddr>().is_err() => {
            if !port.is_empty() && port.parse() != Ok(server.port_or_default()) {
                return false;
            }
            host.trim_matches(['[', ']'])
        }
        _ => entry,
    };
    if let Some(ip) = server.ip() {
        return host.parse() == Ok(ip);
    }
    let name = server.hostname().to_ascii_lowercase();
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        Some(domain) => name.ends_with(&format!(".{domain}")),
        None => !host.is_empty() && (name == host || name.ends_with(&format!(".{host}"))),
    }
}
