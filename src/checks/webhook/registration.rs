//! The first link: what the API server has been told to call.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use base64::prelude::*;
use futures::future::try_join_all;
use serde_json::Value;

use super::conversion;
use super::scope::Coverage;
use crate::cluster::{Fault, Key, Look, Projection, Query};
use crate::options::checks::webhook::WebhookSubject;
use crate::probe::api_server::Call;
use health::object::kinds::{CRD, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use health::object::{Object, items, string, strings};
use health::verdict::{Verdict, reason};
use text::nearest;

const NOT_IN_PATHS: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b' ');
const DEFAULT_TIMEOUT: u64 = 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Destination {
    Service { key: Key, port: u16 },
    Url { host: String, port: u16 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    /// `ValidatingWebhookConfiguration policy`.
    pub registered_by: String,
    pub name: String,
    pub destination: Destination,
    pub call: Call,
    pub ca_bundle: Vec<u8>,
    pub ignores_failure: bool,
    pub timeout: Duration,
    pub scope: Option<Coverage>,
}

/// The webhooks that share a server, and so a verdict.
pub struct Server {
    pub destination: Destination,
    /// Whether its failure only warns.
    pub is_advisory: bool,
    pub hooks: Vec<Rc<Hook>>,
}

impl Destination {
    pub fn service(&self) -> Option<&Key> {
        match self {
            Self::Service { key, .. } => Some(key),
            Self::Url { .. } => None,
        }
    }

    /// The name that the API server verifies.
    pub fn server_name(&self) -> String {
        match self {
            Self::Service { key, .. } => format!("{}.{}.svc", key.name, key.namespace),
            Self::Url { host, .. } => host.trim_matches(['[', ']']).to_owned(),
        }
    }

    pub fn authority(&self) -> String {
        match self {
            Self::Service { port, .. } => format!("{}:{port}", self.server_name()),
            Self::Url { host, port: 443 } => host.clone(),
            Self::Url { host, port } => format!("{host}:{port}"),
        }
    }
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Service { key, .. } => write!(f, "Service {key}"),
            Self::Url { .. } => write!(f, "https://{}", self.authority()),
        }
    }
}

/// Those that call `service`, or all.
fn hooks_of(object: &Value, service: Option<&Key>) -> Option<Vec<Rc<Hook>>> {
    let conversion = &object["spec"]["conversion"];
    let conversion = (conversion["strategy"] == "Webhook").then_some(&conversion["webhook"]);
    let hooks = items(&object["webhooks"]).iter().chain(conversion).filter_map(|hook| {
        let (destination, path) = destination(&hook["clientConfig"])
            .filter(|(destination, _)| service.is_none() || destination.service() == service)?;
        let mut versions =
            strings(&hook["admissionReviewVersions"]).chain(strings(&hook["conversionReviewVersions"]));
        let review_version =
            versions.find(|version| ["v1", "v1beta1"].contains(version)).unwrap_or("v1").to_owned();
        Some(Rc::new(Hook {
            registered_by: format!("{} {}", Object(object).kind(), Object(object).name()),
            name: hook["name"].as_str().unwrap_or("conversion").to_owned(),
            destination,
            call: Call { path, is_conversion: conversion.is_some(), review_version },
            ca_bundle: BASE64_STANDARD.decode(string(&hook["clientConfig"]["caBundle"])).unwrap_or_default(),
            scope: Coverage::of(hook),
            ignores_failure: hook["failurePolicy"] == "Ignore",
            timeout: Duration::from_secs(
                hook["timeoutSeconds"].as_u64().unwrap_or(DEFAULT_TIMEOUT).clamp(1, 30),
            ),
        }))
    });
    Some(Vec::from_iter(hooks)).filter(|hooks| !hooks.is_empty())
}

/// The API server calls a path as Go's `path.Join` leaves it: with no slash at the end, for one.
fn cleaned(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    format!("/{}", segments.join("/"))
}

fn destination(config: &Value) -> Option<(Destination, String)> {
    if let Some(url) = config["url"].as_str() {
        // The API server has validated it. What is left to refuse here is then reported as unreachable.
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let with_port = authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = with_port.unwrap_or((authority.trim_end_matches(':'), 443));
        let path = percent_encoding::utf8_percent_encode(path, NOT_IN_PATHS).to_string();
        return Some((Destination::Url { host: host.to_owned(), port }, cleaned(&path)));
    }
    let service = &config["service"];
    let key = Key {
        name: service["name"].as_str()?.to_owned(),
        namespace: string(&service["namespace"]).to_owned(),
    };
    let port = service["port"].as_u64().and_then(|port| port.try_into().ok()).unwrap_or(443);
    Some((Destination::Service { key, port }, cleaned(string(&service["path"]))))
}

pub struct Registrations {
    hooks: Vec<Rc<Hook>>,
    /// Set if CRDs, and so conversion webhooks, could not be read.
    pub unread: Option<Fault>,
}

impl Registrations {
    /// Others' registrations are left out: a change to one would restart a slow probe.
    pub async fn read(cx: &Look<'_>, subject: &WebhookSubject, service: Option<&Key>) -> Result<Self, Fault> {
        let projection =
            Projection::keyed(service.cloned(), |service, object| hooks_of(object, service.as_ref()));
        let name = match subject {
            WebhookSubject::Configuration(name) => Some(name.clone()),
            _ => None,
        };
        let read = async |query: Query| {
            Ok::<_, Fault>(Vec::from_iter(cx.view(&query, &projection).await?.values().flatten().cloned()))
        };
        let configurations = |kind| read(Query { name: name.clone(), ..Query::all(&kind) });
        let conversion = async {
            let names = match &name {
                // The name of every CRD has a dot.
                Some(name) => Vec::from_iter(name.contains('.').then(|| name.clone())),
                None => conversion::candidates(cx).await?,
            };
            Ok::<_, Fault>(
                try_join_all(names.iter().map(|name| read(Query::all(&CRD).named(name)))).await?.concat(),
            )
        };
        let (validating, mutating, conversion) =
            tokio::join!(configurations(VALIDATING_WEBHOOKS), configurations(MUTATING_WEBHOOKS), conversion);
        let hooks = [validating?, mutating?].concat();
        match conversion {
            Ok(conversion) => Ok(Self { hooks: [hooks, conversion].concat(), unread: None }),
            Err(fault) if fault.is_forbidden() => Ok(Self { hooks, unread: Some(fault) }),
            Err(fault) => Err(fault),
        }
    }

    pub fn servers(&self, subject: &WebhookSubject) -> Vec<Server> {
        let mut servers = BTreeMap::<_, Vec<_>>::new();
        for hook in &self.hooks {
            let is_advisory = hook.ignores_failure && *subject == WebhookSubject::All;
            servers.entry((is_advisory, hook.destination.clone())).or_default().push(Rc::clone(hook));
        }
        servers
            .into_iter()
            .map(|((is_advisory, destination), hooks)| Server { destination, is_advisory, hooks })
            .collect()
    }

    pub fn none_found(&self, subject: &WebhookSubject, service: Option<&Key>) -> Verdict {
        let message = match (service, subject) {
            (Some(service), _) => {
                let near = self.nearest_service(service).map(|near| format!("; did you mean {near}?"));
                format!(
                    "no webhook configuration or CRD refers to the Service {service}{}",
                    near.unwrap_or_default()
                )
            }
            (_, WebhookSubject::Configuration(name)) => {
                format!("no webhook configuration or CRD named {name} has a webhook")
            }
            _ => "the cluster has no webhook".to_owned(),
        };
        Verdict::pending(reason::NOT_REGISTERED, message).hint(
            "Check the name and namespace against \
             kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o yaml. \
             Some operators register only once they run.",
        )
    }

    fn nearest_service(&self, wanted: &Key) -> Option<&Key> {
        let services =
            || self.hooks.iter().filter_map(|hook| hook.destination.service()).filter(|key| *key != wanted);
        let neighbours = || services().filter(|key| key.namespace == wanted.namespace);
        let near = nearest(&wanted.name, neighbours().map(|key| key.name.as_str()));
        neighbours()
            .find(|key| Some(key.name.as_str()) == near)
            .or_else(|| services().find(|key| key.name == wanted.name))
    }
}
