//! One object in, one verdict out. Nothing here does I/O or reads a clock.
//!
//! A message leaves out the object's own name, which the caller knows.

pub mod cause;
mod certificate;
mod condition;
mod conventional;
pub mod events;
mod extension;
mod job;
mod jsonpath;
pub mod leftover;
mod namespace;
mod network;
mod node;
pub mod object;
mod pod;
pub mod saved;
mod storage;
mod workload;

#[cfg(test)]
mod properties;
#[cfg(test)]
pub mod testing;

use jiff::Timestamp;
use serde_json::Value;

pub use self::certificate::Issuance;
pub use self::condition::condition;
pub use self::jsonpath::{JsonPath, jsonpath};
use self::object::Object;
use crate::text;
use crate::verdict::Verdict;

/// What an object cannot tell about its own kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KindFacts {
    /// A CRD with a status subresource defines the kind.
    pub custom_with_status: bool,
}

/// Whether the object is usable.
pub fn readiness(object: &Value, kind: KindFacts, now: Timestamp) -> Verdict {
    let object = Object(object);
    if object.is("", "Namespace") {
        return namespace::namespace(object);
    }
    if let Some(verdict) = unsettled(object) {
        return verdict;
    }
    match (object.group(), object.kind()) {
        ("", "ComponentStatus") => node::component(object),
        ("", "Endpoints") | ("discovery.k8s.io", "EndpointSlice") => network::endpoints(object),
        ("", "Node") => node::node(object),
        ("", "PersistentVolume") => storage::volume(object),
        ("", "PersistentVolumeClaim") => storage::claim(object),
        ("", "Pod") => pod::pod(object),
        ("", "Service") => network::service(object),
        ("apps" | "extensions", "DaemonSet") => workload::daemon_set(object),
        ("apps" | "extensions", "Deployment") => workload::deployment(object),
        ("apps" | "extensions", "ReplicaSet") | ("", "ReplicationController") => {
            workload::replica_set(object)
        }
        ("apps", "StatefulSet") => workload::stateful_set(object),
        ("batch", "Job") => job::job(object),
        ("networking.k8s.io" | "extensions", "Ingress") => network::ingress(object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => extension::definition(object),
        ("apiregistration.k8s.io", "APIService") => extension::api_service(object),
        ("cert-manager.io", "Certificate") => certificate::certificate(object, now),
        ("cert-manager.io", "Issuer" | "ClusterIssuer" | "CertificateRequest") => {
            conventional::by(object, "Ready")
        }
        ("gateway.networking.k8s.io", "Gateway") => conventional::by(object, "Programmed"),
        ("gateway.networking.k8s.io", "GatewayClass") => conventional::by(object, "Accepted"),
        _ => conventional::conventional(object, kind),
    }
}

/// Whether the object is there to stay.
pub fn presence(object: &Value) -> Verdict {
    terminating(Object(object)).unwrap_or_else(|| Verdict::ready("Present", "it exists"))
}

/// Why the status cannot be believed, whatever it says.
fn unsettled(object: Object) -> Option<Verdict> {
    terminating(object).or_else(|| {
        // No kubelet updates the status of a pod that has ended.
        let ended = object.is("", "Pod") && matches!(object.phase(), "Succeeded" | "Failed");
        if ended { None } else { stale(object, "the status", object.observed_generation()) }
    })
}

fn terminating(object: Object) -> Option<Verdict> {
    let since = object.metadata()["deletionTimestamp"].as_str()?;
    if object.is("", "Namespace") {
        return Some(namespace::namespace(object));
    }
    let finalizers: Vec<&str> = object::strings(&object.metadata()["finalizers"]).collect();
    Some(if finalizers.is_empty() {
        Verdict::pending("Terminating", format!("it is being deleted (deletionTimestamp {since})"))
            .hint("Wait until it is gone, and create it again if it is wanted.")
    } else {
        let held = text::some_of(&finalizers, 5);
        Verdict::pending(
            "Terminating",
            format!("it is being deleted since {since}, held by finalizer {held}"),
        )
        .hint("Check that the controller which owns the finalizer is running.")
    })
}

/// The verdict on a part of the status that describes an older spec.
fn stale(object: Object, part: &str, observed: Option<i64>) -> Option<Verdict> {
    let (observed, generation) = (observed?, object.generation()?);
    (observed < generation).then(|| {
        unobserved(format!("{part} describes generation {observed}, but the spec is at {generation}"))
    })
}

fn unobserved(message: impl Into<String>) -> Verdict {
    Verdict::pending("StaleStatus", message).hint("Check that the controller of this kind is running.")
}
