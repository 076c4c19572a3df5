//! What a Service's EndpointSlices say, and when they last changed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use serde::Deserialize;
use serde_json::Value;

use crate::cluster::Key;
use health::object::{Object, items, time};

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// Those that get connections. Under `publishNotReadyAddresses` that is all, terminating or not.
    pub ready: Vec<Endpoint>,
    pub written: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub address: String,
    pub pod: Option<Key>,
    pub is_terminating: bool,
    /// By the name of the Service's port.
    pub ports: BTreeMap<String, u16>,
}

impl Slice {
    pub fn of(value: &Value) -> Option<Self> {
        let slice = EndpointSlice::deserialize(value).ok()?;
        let ports = slice.ports.iter().flatten();
        let ports: BTreeMap<_, _> = ports
            .filter_map(|port| Some((port.name.clone().unwrap_or_default(), port.port?.try_into().ok()?)))
            .collect();
        let ready = slice.endpoints.into_iter().filter_map(|endpoint| {
            let conditions = endpoint.conditions.unwrap_or_default();
            let pod = endpoint.target_ref.filter(|target| target.kind.as_deref() == Some("Pod"));
            let pod = pod.and_then(|pod| {
                Some(Key { name: pod.name?, namespace: pod.namespace.or(slice.metadata.namespace.clone())? })
            });
            let address = endpoint.addresses.into_iter().next()?;
            let is_terminating = conditions.terminating == Some(true);
            (conditions.ready != Some(false)).then(|| Endpoint {
                address,
                pod,
                is_terminating,
                ports: ports.clone(),
            })
        });
        Some(Self { ready: ready.collect(), written: last_written(value) })
    }
}

/// When anything but its status was, cut to the second.
pub fn last_written(object: &Value) -> Option<Timestamp> {
    let writes = items(&object["metadata"]["managedFields"]).iter();
    let writes = writes.filter(|write| write["subresource"].is_null());
    writes.filter_map(|write| time(&write["time"])).chain(Object(object).created()).max()
}
