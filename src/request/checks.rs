//! The validated options of each check.

use std::time::Duration;

use serde_json::Value;

use super::coerce::{self, Coerced};
use super::fields::Fields;
use super::objects::Objects;
use super::{Invalid, Reading, names};
use crate::health::JsonPath;
use crate::kinds::Spelling;

#[derive(Clone)]
pub enum Spec {
    Namespace(String),
    Webhook(Webhook),
    Resource(Box<Resource>),
    Certificate(Certificate),
    Admission(Objects),
    Manifest(Objects),
    Api,
    /// Only the command line asks for this. The namespace limits it.
    Doctor(Area, Option<String>),
}

/// A part of the cluster that `doctor` reports on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Api,
    Nodes,
    ApiServices,
    Crds,
    Webhooks,
    Workloads,
    Certificates,
    Namespaces,
}

impl Area {
    /// A fault in an earlier one tends to cause faults in the later ones.
    pub const ROOT_CAUSES_FIRST: [Self; 8] = [
        Self::Api,
        Self::Nodes,
        Self::ApiServices,
        Self::Crds,
        Self::Webhooks,
        Self::Workloads,
        Self::Certificates,
        Self::Namespaces,
    ];
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Webhook {
    pub subject: WebhookSubject,
    pub min_count: Option<usize>,
    pub probe: Depth,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum WebhookSubject {
    #[default]
    All,
    Service {
        namespace: Option<String>,
        name: String,
    },
    Configuration(String),
}

/// How far a probe goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Depth {
    None,
    Tls,
    #[default]
    Http,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: Spelling,
    pub name: Option<String>,
    /// All label selectors, joined by commas.
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub all_namespaces: bool,
    pub state: State,
    pub condition: Option<Condition>,
    pub jsonpath: Option<JsonPath>,
    pub value: Option<String>,
    pub min_count: usize,
    pub return_resources: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    Present,
    Absent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub r#type: String,
    /// To be compared without regard to case, as kubectl does.
    pub status: String,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    pub subject: CertificateSubject,
    pub grace: Duration,
    pub address: Option<(String, u16)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CertificateSubject {
    Named(String),
    Ingress { name: String, hostname: Option<String> },
}

impl Spec {
    pub(super) fn read(check: &str, fields: &Fields, reading: Reading) -> Result<Self, Invalid> {
        Ok(match check {
            "namespace" => {
                fields.require_one_of(&["name"])?;
                Self::Namespace(fields.name("name", names::label)?.unwrap_or_default())
            }
            "webhook" => Self::Webhook(webhook(fields)?),
            "resource" => Self::Resource(resource(fields)?.into()),
            "certificate" => Self::Certificate(certificate(fields)?),
            "admission" => Self::Admission(objects(fields, reading)?),
            "manifest" => Self::Manifest(objects(fields, reading)?),
            "api" => Self::Api,
            other => return Err(fields.invalid(format!("there is no check `{other}`"))),
        })
    }
}

fn webhook(fields: &Fields) -> Result<Webhook, Invalid> {
    fields.at_most_one_of(&["service", "configuration"])?;
    let service = fields.get("service", |value| {
        let text = coerce::text(value)?;
        let (namespace, name) = text.split_once('/').map_or((None, &*text), |(ns, name)| (Some(ns), name));
        namespace.into_iter().chain([name]).try_for_each(names::label)?;
        Ok(WebhookSubject::Service { namespace: namespace.map(str::to_owned), name: name.to_owned() })
    })?;
    let configuration = fields.name("configuration", names::subdomain)?.map(WebhookSubject::Configuration);
    Ok(Webhook {
        subject: service.or(configuration).unwrap_or_default(),
        min_count: fields.get("min_count", coerce::count)?,
        probe: match fields.choice("probe")? {
            "none" => Depth::None,
            "tls" => Depth::Tls,
            _ => Depth::Http,
        },
    })
}

fn resource(fields: &Fields) -> Result<Resource, Invalid> {
    fields.require_one_of(&["kind"])?;
    fields.needs("value", "jsonpath")?;
    let kind = Spelling {
        kind: fields.name("kind", names::kind)?.unwrap_or_default(),
        api_version: fields.name("api_version", names::api_version)?,
    };
    let jsonpath = fields.get("jsonpath", coerce::text)?.as_deref().map(JsonPath::parse).transpose();
    let resource = Resource {
        name: fields.name("name", |name| names::object(&kind, name))?,
        labels: selectors(fields, "label_selectors", names::label_selector)?,
        fields: selectors(fields, "field_selectors", names::field_selector)?,
        all_namespaces: fields.flag("all_namespaces")?,
        state: match fields.choice("state")? {
            "present" => State::Present,
            "absent" => State::Absent,
            _ => State::Ready,
        },
        condition: fields.get("condition", condition)?,
        jsonpath: jsonpath.map_err(|cause| fields.invalid(format!("`jsonpath` is not valid: {cause}")))?,
        value: fields.get("value", coerce::text)?,
        min_count: fields.get("min_count", coerce::count)?.unwrap_or(1),
        return_resources: fields.flag("return_resources")?,
        kind,
    };
    let asks_of_matches =
        resource.condition.is_some() || resource.jsonpath.is_some() || resource.min_count > 1;
    if resource.state == State::Absent && asks_of_matches {
        return Err(fields.invalid("`state: absent` excludes `condition`, `jsonpath` and `min_count`"));
    }
    if resource.name.is_some() && resource.min_count > 1 && !fields.may_have("all_namespaces") {
        return Err(fields.invalid("`name` matches one object, so a `min_count` above 1 can never be met"));
    }
    Ok(resource)
}

fn selectors(
    fields: &Fields,
    name: &str,
    syntax: fn(&str) -> Coerced<()>,
) -> Result<Option<String>, Invalid> {
    let joined = fields.get(name, |value| {
        let selectors = coerce::texts(&coerce::structure(value))?;
        selectors.iter().try_for_each(|selector| syntax(selector))?;
        Ok(selectors.join(","))
    })?;
    Ok(joined.filter(|joined| !joined.is_empty()))
}

pub fn condition(value: &Value) -> Coerced<Condition> {
    const EXPECTED: &str = "Type, Type=Status, or a mapping of type, status and reason";
    let (r#type, status, reason) = match &*coerce::structure(value) {
        Value::String(text) => {
            // kubectl wait writes it as --for=condition=Ready.
            let text = text.strip_prefix("condition=").unwrap_or(text);
            let (r#type, status) = text.split_once('=').unwrap_or((text, "True"));
            (r#type.to_owned(), status.to_owned(), None)
        }
        Value::Object(map) if map.keys().all(|key| ["type", "status", "reason"].contains(&key.as_str())) => {
            let field = |key| map.get(key).filter(|v| !v.is_null()).map(coerce::text).transpose();
            let field = |key| field(key).map_err(|_| EXPECTED);
            (field("type")?.ok_or(EXPECTED)?, field("status")?.unwrap_or("True".to_owned()), field("reason")?)
        }
        _ => return Err(EXPECTED),
    };
    let status = match coerce::boolean(&status.as_str().into()) {
        Ok(true) => "True",
        Ok(false) => "False",
        Err(_) if status.trim().eq_ignore_ascii_case("unknown") => "Unknown",
        Err(_) => return Err("a condition whose status is True, False or Unknown"),
    };
    if r#type.trim().is_empty() {
        return Err(EXPECTED);
    }
    Ok(Condition { r#type: r#type.trim().to_owned(), status: status.to_owned(), reason })
}

fn certificate(fields: &Fields) -> Result<Certificate, Invalid> {
    fields.require_one_of(&["name", "ingress"])?;
    fields.needs("hostname", "ingress")?;
    let hostname = fields.name("hostname", |name| names::host(&name.to_lowercase()))?;
    let name = fields.name("name", names::subdomain)?;
    Ok(Certificate {
        subject: match fields.name("ingress", names::subdomain)? {
            Some(name) => CertificateSubject::Ingress { name, hostname: hostname.map(|h| h.to_lowercase()) },
            None => CertificateSubject::Named(name.unwrap_or_default()),
        },
        grace: fields.get("grace", coerce::duration)?.unwrap_or_default(),
        address: fields.get("address", address)?,
    })
}

fn address(value: &Value) -> Coerced<(String, u16)> {
    const EXPECTED: &str = "HOST or HOST:PORT";
    let text = coerce::text(value)?;
    if let Ok(ip) = text.trim_matches(['[', ']']).parse::<std::net::IpAddr>() {
        return Ok((ip.to_string(), 443));
    }
    if let Ok(socket) = text.parse::<std::net::SocketAddr>() {
        return Ok((socket.ip().to_string(), socket.port()));
    }
    let (host, port) = text.split_once(':').unwrap_or((&text, "443"));
    names::subdomain(host.to_lowercase().trim_end_matches('.')).map_err(|_| EXPECTED)?;
    Ok((host.to_owned(), port.parse().map_err(|_| EXPECTED)?))
}

fn objects(fields: &Fields, reading: Reading) -> Result<Objects, Invalid> {
    fields.require_one_of(&["definition", "src"])?;
    let paths = fields.get("src", |value| {
        let paths = coerce::texts(value)?;
        if paths.is_empty() || paths.contains(&String::new()) {
            return Err("a path");
        }
        paths.into_iter().map(|path| coerce::path(&path.into())).collect::<Coerced<Vec<_>>>()
    })?;
    let objects = match (fields.raw("definition"), paths) {
        (Some(definition), _) => Objects::from_definition(definition),
        (None, Some(paths)) if reading == Reading::ToRun => Objects::from_paths(&paths),
        _ => Ok(Objects::default()),
    };
    objects.map_err(|cause| fields.invalid(cause))
}
