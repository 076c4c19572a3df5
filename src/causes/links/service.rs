//! From a Service to its endpoints, and from an Ingress or a route to its Services.

use futures::future::join_all;
use serde_json::Value;

use super::selected::{Labels, why_empty};
use super::{Finding, about};
use crate::causes::aging::LONGEST_YOUTH;
use crate::causes::live_pods::all_too_young;
use crate::causes::source::{Digest, Source, Unread};
use crate::cluster::{Query, clock};
use health::dependency::{Backend, Dependency, Service, ServicePort};
use health::object::kinds::{ENDPOINT_SLICE, INGRESS, POD, SERVICE};
use health::object::{Object, items, string};
use health::rules::network::count_endpoints;
use health::verdict::{Verdict, reason};
use health::{Judge, rules};
use text::some_of;

const ROUTES: [(&str, &str); 3] = [
    ("gateway.networking.k8s.io/v1", "HTTPRoute"),
    ("gateway.networking.k8s.io/v1", "GRPCRoute"),
    ("traefik.io/v1alpha1", "IngressRoute"),
];

/// An EndpointSlice, or a pod in the place of one.
#[derive(Clone, PartialEq)]
struct Endpoints {
    has_ready: bool,
    has_unready: bool,
    /// A slice has the Service's names for its ports, and a pod its containers'.
    port_names: Vec<String>,
    is_pod: bool,
    /// It has changed so recently that its pods may be too young to count.
    is_recent: bool,
}

impl Digest for Endpoints {
    fn of(value: &Value, _: &Judge) -> Option<Self> {
        let names =
            |ports: &Value| Vec::from_iter(items(ports).iter().map(|port| string(&port["name"]).to_owned()));
        let object = Object(value);
        if !object.is("", "Pod") {
            let (ready, unready) = count_endpoints(object);
            // Once one is ready, the others come and go without waking a check.
            let (has_ready, has_unready) = (ready > 0, ready == 0 && unready > 0);
            let is_recent = object.last_written(|_| true) > Some(clock::now() - LONGEST_YOUTH);
            let port_names = names(&value["ports"]);
            return Some(Self { has_ready, has_unready, port_names, is_pod: false, is_recent });
        }
        let containers =
            items(&object.spec()["containers"]).iter().chain(items(&object.spec()["initContainers"]));
        let has_ready = object.true_condition("Ready").is_some();
        (!object.is_deleted() && !matches!(object.phase(), "Succeeded" | "Failed")).then(|| Self {
            has_ready,
            has_unready: !has_ready,
            port_names: containers.flat_map(|container| names(&container["ports"])).collect(),
            is_pod: true,
            is_recent: false,
        })
    }
}

impl Endpoints {
    fn serves(&self, port: &ServicePort) -> bool {
        let has_port = |target| self.port_names.contains(if self.is_pod { target } else { &port.name });
        self.has_ready && port.named_target.as_ref().is_none_or(has_port)
    }
}

/// Why a Service cannot serve those of its ports, or None if it can.
async fn obstacle(
    source: Source<'_>,
    service: &Service,
    ports: &[&ServicePort],
) -> Result<Option<Verdict>, Unread> {
    let pods = Query::within(&POD, &service.namespace).labelled(Labels(&service.selector).to_string());
    let label = format!("kubernetes.io/service-name={}", service.name);
    let slices = Query::within(&ENDPOINT_SLICE, &service.namespace).labelled(label);
    let endpoints = match source.read::<Endpoints>(&slices).await {
        // `kubectl get all` saves pods, but no slices.
        Err(Unread::NotSaved(_)) if !service.selector.is_empty() => source.read(&pods).await,
        endpoints => endpoints,
    }?;
    if !endpoints.iter().any(|each| each.has_ready) {
        return why_empty(source, service, endpoints.iter().any(|each| each.has_unready)).await.map(Some);
    }
    // Then it has no pods, and a target port means nothing.
    if service.selector.is_empty() {
        return Ok(None);
    }
    if endpoints.iter().any(|each| each.is_recent)
        && let Some(young) = all_too_young(source, &pods).await?
    {
        return Ok(Some(young));
    }
    let unserved = ports.iter().find(|port| !endpoints.iter().any(|each| each.serves(port)));
    Ok(unserved.map(|ServicePort { number, named_target, .. }| {
        let target = named_target.as_deref().unwrap_or_default();
        let message = format!("its port {number} leads to a port named {target}, which no ready pod has");
        Verdict::pending(reason::SERVICE_PORT_MISMATCH, message).hint(format!(
            "Give the container's port the name {target}, or correct the Service's `targetPort`."
        ))
    }))
}

pub async fn endpoints(source: Source<'_>, service: &Service) -> Result<Finding, Unread> {
    let Some(mut verdict) = obstacle(source, service, &Vec::from_iter(&service.ports)).await? else {
        return Ok(Finding::Adds(Verdict::ready(reason::READY, "it has a ready endpoint")));
    };
    if verdict.holds_only_by_name {
        match sender(source, service).await {
            Ok(Some(sender)) => {
                verdict.append(&format!("{sender} sends traffic to it"));
                verdict.holds_only_by_name = false;
            }
            Ok(None) => verdict.hint += " If the Service need only exist, use `state: present`.",
            Err(unread) => verdict.caveats.push(unread.caveat("routes")?),
        }
    }
    Ok(Finding::Replaces(verdict))
}

/// An Ingress or a route.
#[derive(Clone, PartialEq)]
struct Sender {
    /// `Ingress web`.
    target: String,
    dependencies: Vec<Dependency>,
}

impl Digest for Sender {
    fn of(value: &Value, _: &Judge) -> Option<Self> {
        let object = Object(value);
        let dependencies = (rules::of(object.group(), object.kind()).dependencies)(object);
        Some(Self { target: format!("{} {}", object.kind(), object.name()), dependencies })
    }
}

/// An Ingress or a route in its namespace that sends traffic to the Service.
async fn sender(source: Source<'_>, service: &Service) -> Result<Option<String>, Unread> {
    let is_to_it = |dependency: &Dependency| match dependency {
        Dependency::Backend(to) => to.name == service.name && to.namespace == service.namespace,
        _ => false,
    };
    let routes = join_all(ROUTES.map(|(api_version, kind)| source.kind(api_version, kind))).await;
    for kind in [Ok(Some(INGRESS))].into_iter().chain(routes) {
        let Some(kind) = kind? else { continue };
        let senders = source.read_any::<Sender>(&Query::within(&kind, &service.namespace)).await?;
        if let Some(sender) = senders.iter().find(|sender| sender.dependencies.iter().any(is_to_it)) {
            return Ok(Some(sender.target.clone()));
        }
    }
    Ok(None)
}

/// None for an ExternalName.
impl Digest for Option<Service> {
    fn of(service: &Value, _: &Judge) -> Option<Self> {
        Some(Service::of(Object(service)))
    }
}

pub async fn backend(source: Source<'_>, backend: &Backend) -> Result<Finding, Unread> {
    let Backend { namespace, name, port } = backend;
    let found = source.read::<Option<Service>>(&Query::within(&SERVICE, namespace).named(name)).await?;
    let service = match found.first() {
        Some(Some(service)) => service,
        Some(None) => return Ok(Finding::Nothing),
        None => {
            let message = format!("its backend Service {name} does not exist");
            let hint = format!("Create Service {name}, or correct the backend's name.");
            return Ok(Finding::Adds(Verdict::pending(reason::SERVICE_NOT_FOUND, message).hint(hint)));
        }
    };
    let ports =
        Vec::from_iter(service.ports.iter().filter(|it| port.as_ref().is_none_or(|port| it.is_called(port))));
    if let (Some(port), []) = (port, &ports[..]) {
        let existing = service.ports.iter().map(|it| match it.name.as_str() {
            "" => it.number.to_string(),
            name => format!("{} named {name}", it.number),
        });
        let existing = if service.ports.is_empty() { "none".to_owned() } else { some_of(existing, 5) };
        let message = format!("its backend Service {name} has no port {port} (it has {existing})");
        let hint =
            "Give the backend the name or number of one of the Service's own ports, not of its `targetPort`.";
        return Ok(Finding::Adds(Verdict::pending(reason::SERVICE_PORT_MISMATCH, message).hint(hint)));
    }
    let obstacle = obstacle(source, service, &ports).await?;
    Ok(obstacle
        .map_or(Finding::Nothing, |it| Finding::Adds(about(&format!("its backend Service {name}"), it))))
}
