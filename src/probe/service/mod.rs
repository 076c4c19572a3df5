//! From a Service and port, through its EndpointSlices, to the backends.

mod endpoints;
mod pod;
mod port;
mod workload;

use std::net::{IpAddr, SocketAddr};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ServiceSpec;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;

use self::endpoints::{Endpoint, Slice, last_written};
use self::pod::Life;
pub(super) use self::pod::Pod;
use self::port::{is_tcp, no_such_container_port, service_port};
use super::settling::SETTLING;
use super::{Address, Failure};
use crate::causes;
use crate::cluster::{Fault, Key, Look, Projection, Query, clock};
use crate::options::checks::server::Port;
use health::object::kinds::{ENDPOINT_SLICE, POD, SERVICE};
use health::verdict::{Caveat, Verdict, reason};

/// Something that the Service's connections go to, or are meant to.
#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub pod_key: Option<Key>,
    /// Known for the live pods that the Service selects.
    pub pod: Option<Pod>,
    /// None while it gets no connections.
    pub address: Option<Address>,
    /// It must work, since it gets connections, but does not count.
    pub is_terminating: bool,
}

#[derive(Debug, Default)]
pub struct Routing {
    pub backends: Vec<Backend>,
    pub service_address: Option<SocketAddr>,
    /// The Service's own port, and its name if it has one.
    pub port: u16,
    pub port_name: String,
    pub is_headless: bool,
    /// An ExternalName Service.
    pub is_alias: bool,
    /// Such a pod may still serve connections that were open, or that stale rules send it.
    pub has_terminating_pods: bool,
    /// When the Service or its endpoints were last written, by the API server's clock.
    pub changed: Option<Timestamp>,
    /// `port 443 to 9443`.
    pub summary: String,
    pub target_port: Option<u16>,
    pub caveats: Vec<Caveat>,
}

impl Backend {
    pub fn name(&self) -> String {
        match (&self.pod_key, &self.address) {
            (Some(key), _) => format!("pod {}", key.name),
            (None, address) => address.as_ref().map(|address| address.host.clone()).unwrap_or_default(),
        }
    }

    pub(super) fn port(&self) -> u16 {
        self.address.as_ref().map_or(0, |address| address.port)
    }

    /// What the cluster itself holds against it.
    pub fn unreadiness(&self) -> Option<Failure> {
        let unready = self.pod.as_ref().and_then(|pod| pod.unready.as_ref());
        let unready = unready.map(|unready| Failure::NotReady(Box::new(unready.verdict.clone())));
        unready.or(self.address.is_none().then_some(Failure::NotAnEndpoint))
    }
}

impl Routing {
    /// To one server that no Service stands for.
    pub fn to_host(host: &str, port: u16) -> Self {
        let address = Some(Address::of_host(host, port));
        let backend = Backend { pod_key: None, pod: None, address, is_terminating: false };
        Self { backends: vec![backend], port, ..Self::default() }
    }
}

/// The inner error is a broken link.
pub async fn follow(cx: &Look<'_>, key: &Key, port: &Port) -> Result<Result<Routing, Verdict>, Fault> {
    let spec = Projection::new(|service| {
        (ServiceSpec::deserialize(&service["spec"]).unwrap_or_default(), last_written(service))
    });
    let slice = Projection::filtering(Slice::of);
    let by_name = Query::within(&SERVICE, &key.namespace).named(&key.name);
    let by_service = Query::within(&ENDPOINT_SLICE, &key.namespace)
        .labelled(format!("kubernetes.io/service-name={}", key.name));
    let (service, slices) = tokio::join!(cx.view(&by_name, &spec), cx.view(&by_service, &slice));
    let service = service?;
    let Some((service, written)) = service.first() else {
        let verdict =
            Verdict::pending(reason::SERVICE_NOT_FOUND, format!("the Service {key} does not exist"));
        return Ok(Err(verdict.hint("Apply the Service, or correct its name.")));
    };
    if let Some(host) = alias(service) {
        let port = match port {
            Port::Number(number) => Ok(*number),
            _ => service_port(key, port, service).map(|(number, _)| number),
        };
        let summary = format!("an alias of {host}");
        return Ok(port.map(|port| Routing { is_alias: true, summary, ..Routing::to_host(host, port) }));
    }
    let pods = match selector(service) {
        None => Vec::new(),
        Some(selector) => {
            let query = Query::within(&POD, &key.namespace).labelled(selector);
            let view = cx.view(&query, &Projection::new(Life::of)).await?;
            view.iter().map(|(key, life)| (key.clone(), life.clone())).collect()
        }
    };
    let slices = slices?;
    let endpoints = slices.values().flat_map(|slice| &slice.ready).collect();
    let mut routing = match route(key, port, service, endpoints, &pods, clock::now()) {
        Ok(routing) => routing,
        Err(verdict) => return Ok(Err(verdict)),
    };
    if routing.backends.iter().all(|backend| backend.is_terminating) {
        let bare = no_endpoints(key, service, pods.len());
        let Some(labels) = service.selector.as_ref().filter(|labels| !labels.is_empty()) else {
            return Ok(Err(bare));
        };
        let explained = workload::with_cause(cx, bare.clone(), &key.namespace, labels);
        return causes::until_explained(cx, &bare, explained).await.map(Err);
    }
    let mut unready =
        routing.backends.iter_mut().filter_map(|backend| backend.pod.as_mut()?.unready.as_mut());
    if let Some(first) = unready.next() {
        workload::explain_pod(cx, first).await;
    }
    routing.changed =
        slices.values().map(|slice| slice.written).chain([*written, routing.changed]).max().flatten();
    Ok(Ok(routing))
}

fn alias(service: &ServiceSpec) -> Option<&String> {
    service.external_name.as_ref().filter(|_| service.type_.as_deref() == Some("ExternalName"))
}

fn selector(service: &ServiceSpec) -> Option<String> {
    let labels = service.selector.iter().flatten().map(|(key, value)| format!("{key}={value}"));
    Some(labels.collect::<Vec<_>>().join(",")).filter(|selector| !selector.is_empty())
}

/// `pods` are those that the Service selects.
fn route(
    key: &Key,
    port: &Port,
    service: &ServiceSpec,
    mut endpoints: Vec<&Endpoint>,
    pods: &[(Key, Life)],
    now: Timestamp,
) -> Result<Routing, Verdict> {
    let (port, service_port) = service_port(key, port, service)?;
    let port_name = service_port.name.clone().unwrap_or_default();
    let target = match &service_port.target_port {
        Some(IntOrString::String(name)) => name.clone(),
        Some(IntOrString::Int(number)) => number.to_string(),
        None => port.to_string(),
    };
    let cluster_ip = service.cluster_ip.as_ref().and_then(|address| address.parse::<IpAddr>().ok());
    let mut routing = Routing {
        service_address: cluster_ip.map(|ip| (ip, port).into()),
        port,
        port_name: port_name.clone(),
        is_headless: service.cluster_ip.as_deref() == Some("None"),
        has_terminating_pods: pods.iter().any(|(_, life)| matches!(life, Life::Terminating { .. })),
        summary: format!("port {port} to {target}"),
        target_port: target.parse().ok(),
        ..Routing::default()
    };

    // A dual-stack pod has two endpoints, and the Service's address leads to the one of its first family.
    let is_ipv6 = service.ip_families.iter().flatten().next().is_some_and(|family| family == "IPv6");
    endpoints.retain(|endpoint| {
        endpoint.ports.contains_key(&port_name)
            && (cluster_ip.is_none() || endpoint.address.contains(':') == is_ipv6)
    });
    endpoints.sort_by_key(|endpoint| endpoint.address.contains(':') != is_ipv6);
    let address = |endpoint: &Endpoint, pod: Option<&Key>| Address {
        host: endpoint.address.clone(),
        port: endpoint.ports[&port_name],
        pod: pod.cloned(),
        proxied_as: None,
        by_service_port: (service.ports.iter().flatten().filter(is_tcp))
            .filter_map(|port| {
                let own = endpoint.ports.get(port.name.as_deref().unwrap_or_default())?;
                Some((port.port.try_into().ok()?, *own))
            })
            .collect(),
    };
    let live = || pods.iter().filter_map(|(key, life)| Some((key, life.live()?)));
    for (pod_key, pod) in live() {
        let is_its = |endpoint: &&&Endpoint| {
            endpoint.pod.as_ref().map_or(endpoint.address == pod.address, |key| key == pod_key)
        };
        let address = endpoints.iter().find(is_its).map(|endpoint| Address {
            proxied_as: (endpoint.address.contains(':') != pod.address.contains(':'))
                .then(|| (key.clone(), port)),
            ..address(endpoint, Some(pod_key))
        });
        if address.is_none() && routing.target_port.is_none() && !pod.names_port(&target) {
            // Another workload's pod that lacks the named port gets no connections, and so does no harm.
            let servers: Vec<_> = live().map(|(_, pod)| pod).filter(|pod| pod.names_port(&target)).collect();
            if servers.is_empty() || servers.iter().any(|server| pod.is_replica_of(server)) {
                return Err(no_such_container_port(key, &target, pod));
            }
            let name = &pod.name;
            routing.caveats.push(Caveat::Warning(format!(
                "the Service {key} also selects pod {name}, which has no port {target} and gets no calls"
            )));
            continue;
        }
        let (pod_key, pod) = (Some(pod_key.clone()), Some(pod.clone()));
        routing.backends.push(Backend { pod_key, pod, address, is_terminating: false });
    }
    for endpoint in endpoints {
        let life = pods.iter().find(|(key, _)| endpoint.pod.as_ref() == Some(key)).map(|(_, life)| life);
        let is_terminating = match life {
            Some(Life::Live(_) | Life::Finished) => continue,
            // The controller is about to take it out.
            Some(Life::Terminating { since })
                if !endpoint.is_terminating && now.duration_since(*since) < SETTLING =>
            {
                routing.changed = routing.changed.max(Some(*since));
                continue;
            }
            Some(Life::Terminating { .. }) => true,
            None => endpoint.is_terminating,
        };
        let address = address(endpoint, endpoint.pod.as_ref());
        let is_known = |known: &Backend| {
            known.address.as_ref().is_some_and(|at| (&at.host, at.port) == (&address.host, address.port))
                || (known.pod_key.is_some() && known.pod_key == endpoint.pod)
        };
        if !routing.backends.iter().any(is_known) {
            let pod_key = endpoint.pod.clone();
            routing.backends.push(Backend { pod_key, pod: None, address: Some(address), is_terminating });
        }
    }
    Ok(routing)
}

fn no_endpoints(key: &Key, service: &ServiceSpec, finished: usize) -> Verdict {
    let (message, hint) = match selector(service) {
        None => (
            format!("the Service {key} has no selector and no ready endpoint"),
            "Give it a selector or an EndpointSlice.",
        ),
        Some(selector) => {
            let which = if finished == 0 { "no pod" } else { "only pods that have ended or are terminating" };
            let hint = "Check that its workload has created its pods, \
                and that their labels match the selector.";
            (format!("the selector {selector} of the Service {key} matches {which}"), hint)
        }
    };
    Verdict::pending(reason::NO_ENDPOINTS, message).hint(hint)
}
