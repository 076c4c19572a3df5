//! A Service's ports, and the ways in which one can lead nowhere.

use k8s_openapi::api::core::v1::{ServicePort, ServiceSpec};

use super::pod::Pod;
use crate::cluster::Key;
use crate::options::checks::server::Port;
use health::verdict::{Verdict, reason};
use text::some_of;

pub fn is_tcp(port: &&ServicePort) -> bool {
    port.protocol.as_deref().is_none_or(|protocol| protocol == "TCP")
}

pub fn service_port<'a>(
    key: &Key,
    wanted: &Port,
    service: &'a ServiceSpec,
) -> Result<(u16, &'a ServicePort), Verdict> {
    let tcp = service.ports.iter().flatten().filter(is_tcp);
    let tcp: Vec<(u16, _)> = tcp.filter_map(|port| Some((port.port.try_into().ok()?, port))).collect();
    let found = tcp.iter().find(|(number, port)| match wanted {
        Port::Number(wanted) => number == wanted,
        Port::Name(name) => port.name.as_ref() == Some(name),
        Port::Only => tcp.len() == 1,
    });
    found.copied().ok_or_else(|| {
        let listed = tcp.iter().map(|(number, port)| match &port.name {
            Some(name) => format!("{number} ({name})"),
            None => number.to_string(),
        });
        let has = if tcp.is_empty() { "no TCP port".to_owned() } else { some_of(listed, 6) };
        let message = match wanted {
            Port::Number(port) => format!("port {port} is asked for, but the Service {key} has {has}"),
            Port::Name(port) => format!("port {port} is asked for, but the Service {key} has {has}"),
            Port::Only => format!("no port is named, and the Service {key} has {has}"),
        };
        Verdict::pending(reason::SERVICE_PORT_MISMATCH, message)
            .hint("Ask for a port that the Service has. A webhook's configuration that names none means 443.")
    })
}

pub fn no_such_container_port(key: &Key, wanted: &str, pod: &Pod) -> Verdict {
    let names = Some(some_of(pod.ports.iter().map(|(_, name)| name).filter(|name| !name.is_empty()), 6));
    let has = names
        .filter(|names| !names.is_empty())
        .map_or("no named port".to_owned(), |names| format!("only {names}"));
    let message =
        format!("the Service {key} targets the port named {wanted}, but pod {} has {has}", pod.name);
    Verdict::pending(reason::SERVICE_PORT_MISMATCH, message)
        .hint("Make the Service's targetPort and the container port's name agree.")
}
