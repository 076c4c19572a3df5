//! The ways to a backend, and what an attempt on one of them can bring.
//!
//! The pod proxy shows what the API server meets, but not the certificate. A port-forward shows the
//! certificate, but needs a kubelet and leads to the pod's localhost. A direct dial is quickest, but from
//! outside the cluster the address may lead nowhere, or to some other machine.

mod connector;
mod host;
pub mod pod_proxy;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;

pub use self::connector::{BackendConnection, Connector};
pub use self::host::{is_node, is_own_address, routes_services};
use super::Failure;
use crate::cluster::{Fault, Key};
use text::bracketed;

/// Longer than the moment in which a restarted API server denies everyone.
const SECOND_TRY: Duration = Duration::from_millis(250);
/// No more of a reply is read.
const LONGEST_REPLY: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Proxy,
    PortForward,
    Direct,
}

impl Route {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proxy => "pod proxy",
            Self::PortForward => "port-forward",
            Self::Direct => "direct",
        }
    }
}

/// Where a backend's connections go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub host: String,
    pub port: u16,
    pub pod: Option<Key>,
    /// The pod proxy dials a pod's first address. For one of the other family, this Service and port
    /// have a proxy that dials the right one, but of any backend.
    pub proxied_as: Option<(Key, u16)>,
    /// The backend's port behind each port of its Service. Empty where ports are not translated.
    pub by_service_port: BTreeMap<u16, u16>,
}

impl Address {
    pub fn of_host(host: &str, port: u16) -> Self {
        Self { host: host.to_owned(), port, pod: None, proxied_as: None, by_service_port: BTreeMap::new() }
    }

    /// The same backend, as another port of its Service leads to it.
    pub fn behind_service_port(&self, port: u16) -> Option<Self> {
        let own = if self.by_service_port.is_empty() { port } else { *self.by_service_port.get(&port)? };
        let proxied_as = self.proxied_as.clone().map(|(service, _)| (service, port));
        Some(Self { port: own, proxied_as, ..self.clone() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", bracketed(&self.host), self.port)
    }
}

/// Why one attempt brought no reply.
#[derive(Clone, Debug)]
pub enum ProbeError {
    Backend(Failure),
    /// Our own lack of a route or of rights, which says nothing of the backend.
    NoRoute(String),
    /// The API server sent our request to the proxy in its `HTTPS_PROXY`, which gave this error.
    Diverted(String),
    /// The API server could not call a webhook that guards the pod proxy.
    Guarded(Fault),
    NeedsClientCertificate,
    Api(Fault),
}

impl From<Failure> for ProbeError {
    fn from(failure: Failure) -> Self {
        Self::Backend(failure)
    }
}

/// One denial or error is not yet the lack of a route, and would leave something unverified.
async fn twice<T>(attempt: impl AsyncFn() -> Result<T, ProbeError>) -> Result<T, ProbeError> {
    match attempt().await {
        Err(ProbeError::NoRoute(_)) => {
            tokio::time::sleep(SECOND_TRY).await;
            attempt().await
        }
        outcome => outcome,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BackendReply {
    pub code: StatusCode,
    pub body: String,
}

impl BackendReply {
    pub async fn read<B: hyper::body::Body<Data = bytes::Bytes> + Unpin>(
        response: http::Response<B>,
    ) -> Self {
        let (head, mut body) = response.into_parts();
        let mut bytes = Vec::new();
        while bytes.len() < LONGEST_REPLY
            && let Some(Ok(frame)) = body.frame().await
        {
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
        bytes.truncate(LONGEST_REPLY);
        Self { code: head.status, body: String::from_utf8_lossy(&bytes).into_owned() }
    }

    /// Whether one server could have given both. Later parts of a body may hold a time or an ID.
    pub fn resembles(&self, other: &Self) -> bool {
        self.code == other.code && self.body.chars().take(10).eq(other.body.chars().take(10))
    }
}
