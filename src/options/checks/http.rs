//! The options of `http`.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::HOST;
use http::{HeaderMap, HeaderName, StatusCode};
use serde_json::Value;

use super::server::{self, ServiceName};
use super::{Definition, Spec, positional};
use crate::backends::Port;
use crate::net::{RequestUrl, Url, secret_header};
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::table::{Opt, Type, opt};
use crate::options::{Invalid, Reading, names};
use tls::Trust;

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "http",
    summary: "Wait until a URL, an Ingress or every backend of a Service answers a GET as expected",
    options: &[
        opt("url", Type::Str, "The URL to get. This needs no cluster.").secret(),
        server::SERVICE,
        opt("ingress", Type::Str, "Ask for this Ingress's hosts at its addresses, with no help from DNS."),
        opt("hostname", Type::Str, "Check only this host of the Ingress."),
        opt("port", Type::Str, "The Service's port, by number or name, if it has several. For an Ingress, a port other than 80 or 443."),
        Opt { choices: &["http", "https"], ..opt("scheme", Type::Str, "The default is https for a Service's port that is 443 or named https, and for an Ingress's TLS hosts.") },
        opt("path", Type::Str, "The path and query to get. It is appended to `url`.").secret(),
        opt("status", Type::List, "The status codes that pass. The default is any 2xx. A redirect that is listed is not followed.")
            .alias(&["status_code"]).repeated("CODE"),
        opt("contains", Type::Str, "Text that the first MiB of the body must hold."),
        opt("headers", Type::Raw, "A mapping of request headers. They go to no other host, and into no output.").secret()
            .long("header").short('H').repeated("NAME: VALUE").flag_help("A request header; may be repeated"),
        opt("ca_bundle", Type::Path, "The CA certificates that verify the server, as a file or PEM text. The default is this host's.").secret(),
        opt("insecure", Type::Bool, "Accept any certificate from the server.").default("false").short('k'),
    ],
    positionals: &[positional("url", "URL", "The same as --url")],
    shorthand: None,
    examples: &[
        "http https://shop.example.com/healthz --contains ok",
        "http --ingress shop -n shop --path /healthz",
        "http --service shop/web --port 8080 --status 200,204",
    ],
    read,
};

/// It holds secrets, so it is not `Debug`.
#[derive(Clone)]
pub struct Http {
    pub subject: HttpSubject,
    pub scheme: Option<&'static str>,
    pub path: Option<String>,
    pub expected: Expectation,
    /// Without `Host`, which is `host`.
    pub headers: HeaderMap,
    pub host: Option<Url>,
    /// None for this host's trust store.
    pub trust: Option<Trust>,
}

impl Http {
    pub fn has_headers(&self) -> bool {
        !self.headers.is_empty() || self.host.is_some()
    }
}

#[derive(Clone)]
pub enum HttpSubject {
    /// With `path` in it.
    Url(RequestUrl),
    Service(ServiceName, Port),
    Ingress(IngressSite),
}

#[derive(Clone, Default)]
pub struct IngressSite {
    pub name: String,
    pub hostname: Option<String>,
    pub port: Option<u16>,
}

#[derive(Clone)]
pub struct Expectation {
    /// Empty for any 2xx.
    pub statuses: Vec<StatusCode>,
    /// Never empty.
    pub contains: Option<String>,
}

impl Expectation {
    pub fn accepts(&self, status: StatusCode) -> bool {
        self.statuses.contains(&status) || (self.statuses.is_empty() && status.is_success())
    }
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["url", "service", "ingress"])?;
    fields.needs("hostname", "ingress")?;
    fields.at_most_one_of(&["url", "port"])?;
    fields.at_most_one_of(&["url", "scheme"])?;
    let path = fields.get("path", coerce::text)?.filter(|path| !path.is_empty());
    let mut headers = fields.get("headers", headers)?.unwrap_or_default();
    let host = headers.remove(HOST).map(|host| Url::parse(host.to_str().unwrap_or_default(), &["http"]));
    let not_empty = |text: &str| if text.is_empty() { Err("text that is not empty") } else { Ok(()) };
    Ok(Spec::Http(Box::new(Http {
        subject: subject(fields, path.as_deref())?,
        scheme: fields.raw("scheme").map(|_| fields.choice("scheme")).transpose()?,
        path,
        expected: Expectation {
            statuses: fields.get("status", statuses)?.unwrap_or_default(),
            contains: fields.name("contains", not_empty)?,
        },
        headers,
        host: host
            .transpose()
            .map_err(|problem| fields.invalid("headers", format!("the header Host {problem}")))?,
        trust: trust(fields)?,
    })))
}

fn subject(fields: &Fields, path: Option<&str>) -> Result<HttpSubject, Invalid> {
    if let Some(text) = fields.get("url", coerce::text)? {
        let url =
            RequestUrl::parse(&text).map_err(|problem| fields.invalid("url", format!("`url` {problem}")))?;
        return Ok(HttpSubject::Url(match path {
            None => url,
            Some(_) if url.target.contains('?') => {
                return Err(fields.invalid("path", "`path` cannot be appended to a `url` that has a query"));
            }
            Some(path) => {
                let target = format!("{}/{}", url.target.trim_end_matches('/'), path.trim_start_matches('/'));
                RequestUrl::new(url.origin, &target)
            }
        }));
    }
    if fields.may_have("service") {
        let service = fields.get("service", server::service_name)?.unwrap_or_default();
        return Ok(HttpSubject::Service(
            service,
            fields.get("port", server::service_port)?.unwrap_or(Port::Only),
        ));
    }
    let hostname = fields.name("hostname", |name| {
        names::subdomain(&name.to_lowercase()).map_err(|_| "a host name, such as shop.example.com")
    })?;
    Ok(HttpSubject::Ingress(IngressSite {
        name: fields.name("ingress", names::subdomain)?.unwrap_or_default(),
        hostname: hostname.map(|name| name.to_lowercase()),
        port: fields.get("port", server::port_number)?,
    }))
}

fn statuses(value: &Value) -> Coerced<Vec<StatusCode>> {
    let items = coerce::list(value).unwrap_or_default();
    let code = |text: &str| text.trim().parse().ok().filter(|code: &StatusCode| code.as_u16() < 600);
    let codes = items.iter().flat_map(|item| item.split(',')).map(code).collect::<Option<Vec<_>>>();
    codes.filter(|codes| !codes.is_empty()).ok_or("a status code from 100 to 599, or a list of them")
}

fn headers(value: &Value) -> Coerced<HeaderMap> {
    const EXPECTED: &str = "a mapping of header names to values of one line";
    let mut headers = HeaderMap::new();
    for (name, value) in coerce::pairs(value, ':').map_err(|_| EXPECTED)? {
        let (name, value) =
            HeaderName::try_from(name.trim()).ok().zip(secret_header(value.trim())).ok_or(EXPECTED)?;
        headers.try_append(name, value).map_err(|_| EXPECTED)?;
    }
    Ok(headers)
}

fn trust(fields: &Fields) -> Result<Option<Trust>, Invalid> {
    let invalid = |problem: String| fields.invalid("ca_bundle", format!("`ca_bundle` {problem}"));
    let given = fields.get("ca_bundle", coerce::text)?.filter(|text| !text.is_empty());
    let text = match (given, fields.flag("insecure")?) {
        (Some(_), true) => return Err(invalid("contradicts `insecure`; remove one".into())),
        (Some(text), false) if fields.reading == Reading::ToRun => text,
        (_, insecure) => return Ok(insecure.then_some(Trust::Insecure)),
    };
    // A Secret's `ca.crt` and a webhook's `caBundle` come in base64.
    let pem = match BASE64_STANDARD.decode(text.trim()) {
        Ok(pem) if pem.starts_with(b"-----BEGIN") => pem,
        _ if text.contains("-----BEGIN") => text.into_bytes(),
        _ => {
            let path = fields.get("ca_bundle", coerce::path)?.unwrap_or_default();
            crate::client::read_text("`ca_bundle`", &path)
                .map_err(|problem| fields.invalid("ca_bundle", problem))?
                .into_bytes()
        }
    };
    Trust::of_bundle(&pem).map(Some).map_err(invalid)
}
