//! The options of `http`.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::HOST;
use http::{HeaderMap, HeaderName, StatusCode, Uri};
use serde_json::Value;

use super::server::{self, Service};
use super::{Definition, Spec, positional};
use crate::net::{Login, UriExt, secret_header, url};
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::table::{Opt, Type, opt};
use crate::options::{Invalid, Reading, Request, names};
use tls::Trust;

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "http",
    summary: "Wait until a URL, an Ingress or every backend of a Service answers a GET as expected",
    options: &[
        opt("url", Type::Str, "The URL to get. This needs no cluster. `user:password@` is sent as basic authentication.").secret(),
        server::SERVICE,
        opt("ingress", Type::Str, "Ask for this Ingress's hosts at its addresses, with no help from DNS."),
        opt("hostname", Type::Str, "Check only this host of the Ingress."),
        opt("port", Type::Str, "The Service's port, by number or name, if it has several. For an Ingress, a port other than 80 or 443."),
        server::MIN_COUNT,
        Opt { choices: &["http", "https"], ..opt("scheme", Type::Str, "The default is https for a Service's port that is 443 or named https, and for an Ingress's TLS hosts.") },
        opt("path", Type::Str, "The path and query to get. It is appended to `url`. The default is `/`, or a path that the Ingress routes.").secret(),
        opt("status", Type::List, "The status codes that pass. The default is any 2xx. A redirect that is listed is not followed.")
            .alias(&["status_code"]).repeated("CODE"),
        opt("contains", Type::Str, "Text that the first MiB of the body must hold."),
        opt("return_content", Type::Bool, "Return the body in `details.content`, and in `details.json` if it is JSON.").default("false"),
        opt("headers", Type::Raw, "A mapping of request headers. They go to no other host, and into no output. `Host` names the site and its certificate, while the connection still goes to the address.").secret()
            .long("header").short('H').repeated("NAME: VALUE").flag_help("A request header; may be repeated"),
        opt("ca_bundle", Type::Path, "The CA certificates that verify the server, as a file, PEM text or that text in base64. The default is this host's trust store.").secret(),
        opt("insecure", Type::Bool, "Accept any certificate from the server. `validate_certs` applies only to the API server.").default("false").short('k'),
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
    pub host: Option<String>,
    /// From `url`.
    pub login: Option<Login>,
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
    Url(Uri),
    Service(Service),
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
    pub returns_content: bool,
}

impl Expectation {
    pub fn accepts(&self, status: StatusCode) -> bool {
        self.statuses.contains(&status) || (self.statuses.is_empty() && status.is_success())
    }
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["url", "service", "ingress"])?;
    fields.needs("hostname", "ingress")?;
    fields.needs("min_count", "service")?;
    fields.at_most_one_of(&["url", "port"])?;
    fields.at_most_one_of(&["url", "scheme"])?;
    let path = fields.get("path", coerce::text)?.filter(|path| !path.is_empty());
    let mut headers = fields.get("headers", headers)?.unwrap_or_default();
    let host =
        headers.remove(HOST).map(|host| url::parse_server(host.to_str().unwrap_or_default(), &["http"]));
    let host = host
        .transpose()
        .map_err(|problem| fields.invalid("headers", format!("the header Host {problem}")))?;
    let (url, login) = read_url(fields, path.as_deref())?.unzip();
    let not_empty = |text: &str| if text.is_empty() { Err("text that is not empty") } else { Ok(()) };
    Ok(Spec::Http(Box::new(Http {
        subject: url.map_or_else(|| in_cluster(fields), |url| Ok(HttpSubject::Url(url)))?,
        login: login.flatten(),
        scheme: fields.raw("scheme").map(|_| fields.choice("scheme")).transpose()?,
        path,
        expected: Expectation {
            statuses: fields.get("status", statuses)?.unwrap_or_default(),
            contains: fields.name("contains", not_empty)?,
            returns_content: fields.flag("return_content")?,
        },
        headers,
        host: host.map(|(url, _)| url.host_header().to_owned()),
        trust: trust(fields)?,
    })))
}

/// The warning for a run with no API server, to which alone these options apply.
pub fn ignored_trust_options(request: &Request) -> Option<String> {
    let (option, instead) = match &request.connection {
        connection if connection.validate_certs == Some(false) => ("validate_certs: false", "insecure: true"),
        connection if connection.ca_cert.is_some() => ("ca_cert", "ca_bundle"),
        _ => return None,
    };
    let has_default_trust = |spec: &Spec| matches!(spec, Spec::Http(http) if http.trust.is_none());
    request.checks.iter().any(|check| has_default_trust(&check.spec)).then(|| {
        format!("`{option}` applies only to the API server, which this task does not call. For a `url`, write `{instead}`.")
    })
}

fn read_url(fields: &Fields, path: Option<&str>) -> Result<Option<(Uri, Option<Login>)>, Invalid> {
    let Some(text) = fields.get("url", coerce::text)? else {
        return Ok(None);
    };
    let invalid = |problem| fields.invalid("url", format!("`url` {problem}"));
    let (mut url, login) = url::parse_request(&text).map_err(invalid)?;
    if let Some(path) = path {
        if url.query().is_some() {
            return Err(fields.invalid("path", "`path` cannot be appended to a `url` that has a query"));
        }
        let target = format!("{}/{}", url.path().trim_end_matches('/'), path.trim_start_matches('/'));
        url = url::build(url.scheme_name(), url.host_header(), &target).map_err(invalid)?;
    }
    Ok(Some((url, login)))
}

fn in_cluster(fields: &Fields) -> Result<HttpSubject, Invalid> {
    if fields.may_have("service") {
        return server::service(fields).map(HttpSubject::Service);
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
