//! The ways in which options name a server: an address, a Service and a port.

use std::net::{IpAddr, SocketAddr};

use serde_json::Value;

use crate::options::Invalid;
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::names;
use crate::options::table::{Opt, Type, opt};

pub const SERVICE: Opt =
    opt("service", Type::Str, "Check every backend of this Service: NAME or NAMESPACE/NAME.");

pub const MIN_COUNT: Opt = opt(
    "min_count",
    Type::Int,
    "Pass with this many working backends of the Service, while other pods are not Ready. A backend that gets connections must still work.",
);

/// The Service that `http` or `tcp` checks.
#[derive(Clone)]
pub struct Service {
    pub name: ServiceName,
    pub port: Port,
    pub min_count: Option<usize>,
}

/// Which of a Service's ports.
#[derive(Clone, Debug, PartialEq)]
pub enum Port {
    Number(u16),
    Name(String),
    /// Its one TCP port.
    Only,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServiceName {
    pub namespace: Option<String>,
    pub name: String,
}

pub fn service(fields: &Fields) -> Result<Service, Invalid> {
    Ok(Service {
        name: fields.get("service", service_name)?.unwrap_or_default(),
        port: fields.get("port", service_port)?.unwrap_or(Port::Only),
        min_count: fields.get("min_count", coerce::count)?,
    })
}

pub fn service_name(value: &Value) -> Coerced<ServiceName> {
    let text = coerce::text(value)?;
    let (namespace, name) = text.split_once('/').map_or((None, &*text), |(ns, name)| (Some(ns), name));
    namespace.into_iter().chain([name]).try_for_each(names::label)?;
    Ok(ServiceName { namespace: namespace.map(str::to_owned), name: name.to_owned() })
}

pub fn port_number(value: &Value) -> Coerced<u16> {
    coerce::count(value).ok().and_then(|number| number.try_into().ok()).ok_or("a port from 1 to 65535")
}

fn service_port(value: &Value) -> Coerced<Port> {
    let name = coerce::text(value)
        .ok()
        .filter(|name| name.contains(char::is_alphabetic) && names::label(name).is_ok());
    let port = name.map(Port::Name).or(port_number(value).ok().map(Port::Number));
    port.ok_or("a port from 1 to 65535, or a port's name")
}

/// `HOST` or `HOST:PORT`.
pub fn address(value: &Value) -> Coerced<(String, Option<u16>)> {
    const EXPECTED: &str = "HOST or HOST:PORT";
    let text = coerce::text(value)?;
    if let Ok(ip) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok((ip.to_string(), None));
    }
    let (host, port) = match text.parse::<SocketAddr>() {
        Ok(socket) => (socket.ip().to_string(), Some(socket.port().to_string())),
        Err(_) => {
            let (host, port) = text.split_once(':').map_or((&*text, None), |(host, port)| (host, Some(port)));
            names::subdomain(host.to_lowercase().replace('_', "-").trim_end_matches('.'))
                .map_err(|_| EXPECTED)?;
            (host.to_owned(), port.map(str::to_owned))
        }
    };
    Ok((host, port.map(|port| port_number(&port.into())).transpose().map_err(|_| EXPECTED)?))
}
