//! The checks. Each gathers what it needs through a [`Look`] and comes to a verdict.
//! None waits for the cluster to change: the engine runs it again when something that it read has.

mod absence;
mod admission;
mod api;
mod certificate;
mod doctor;
mod helm;
mod http;
mod manifest;
mod namespace;
mod node;
mod parts;
mod resource;
mod tcp;
mod webhook;

use async_trait::async_trait;
use serde_json::{Map, Value};

use crate::cluster::{Fault, Look};
use crate::options::checks::{Spec, State};
use health::verdict::Verdict;

#[async_trait(?Send)]
pub trait Check {
    /// What is being checked, as it follows the check's name in a message: `shop/web`.
    fn target(&self) -> String;

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault>;

    /// If not, its look must not ask for a client, a view or a kind.
    fn needs_cluster(&self) -> bool {
        true
    }

    /// The details that playbooks may rely on even when the cluster could not be observed.
    fn details_when_unobserved(&self) -> Map<String, Value> {
        Map::new()
    }
}

/// `namespace` is the check's own, or else the run's or the context's.
pub fn build(spec: &Spec, namespace: &str) -> Box<dyn Check> {
    match spec {
        Spec::Namespace(name, state) => Box::new(namespace::Namespace { name: name.clone(), state: *state }),
        Spec::Webhook(options) => Box::new(webhook::Webhook::new(options, namespace)),
        Spec::Http(options) => http::build(options, namespace),
        Spec::Tcp(options) => tcp::build(options, namespace),
        Spec::Node(options) => Box::new(node::Node::new(options)),
        Spec::Api(version) => Box::new(api::Api { version: version.clone() }),
        Spec::Resource(options) => Box::new(resource::Resource::new(options, namespace)),
        Spec::Certificate(options) => Box::new(certificate::Certificate::new(options, namespace)),
        Spec::Admission(objects) => Box::new(admission::Admission::new(objects, namespace)),
        Spec::Manifest(objects, State::Ready) => Box::new(manifest::Manifest::new(objects, namespace)),
        Spec::Manifest(objects, State::Absent) => Box::new(absence::Absence::new(objects, namespace)),
        Spec::Helm(options) if options.state == State::Absent => {
            Box::new(helm::Uninstalled::new(&options.name, namespace))
        }
        Spec::Helm(options) => Box::new(helm::Helm::new(options, namespace)),
        Spec::Doctor(options) => Box::new(doctor::Doctor::new(options)),
    }
}
