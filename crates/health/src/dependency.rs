//! Other objects that a verdict depends on. A rule names them, and `explain` looks at them.

use serde_json::Value;

use super::placement::Placement;
use crate::object::kinds::Kind;
use crate::object::{Object, items, string};

#[derive(Clone, Debug, PartialEq)]
pub enum Dependency {
    Object(Reference),
    /// The nodes, which tell why pods with this placement run nowhere.
    Nodes(Placement),
    /// The Helm release that a k3s HelmChart installs. `chart` holds what the rule kept of the HelmChart.
    HelmRelease {
        namespace: String,
        name: String,
        chart: Value,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub role: Role,
    pub made_for: Option<Variable>,
}

/// The name and value of an environment variable.
pub type Variable = (&'static str, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It must exist and be ready. The word is what `unverified` lists if it cannot be seen.
    Decides(&'static str),
    /// It must be ready, but may have been cleaned up.
    DecidesIfPresent,
    /// It only tells why the object is not ready.
    Explains,
}

impl Dependency {
    pub fn is_to(&self, object: Object) -> bool {
        match self {
            Self::Object(Reference { kind, namespace, name, .. }) => {
                object.is(kind.group(), &kind.name)
                    && (object.namespace(), object.name()) == (namespace, name)
            }
            Self::Nodes(_) => object.is("", "Node"),
            Self::HelmRelease { .. } => false,
        }
    }
}

impl Reference {
    /// To an object in the same namespace.
    pub fn beside(object: Object, kind: Kind, name: &str, role: Role) -> Self {
        Self { kind, namespace: object.namespace().to_owned(), name: name.to_owned(), role, made_for: None }
    }
}

/// Whether a workload's containers give the variable another value, so that it was made for an older spec.
pub fn is_superseded(workload: &Value, made_for: &Option<Variable>) -> bool {
    let containers = items(&workload["spec"]["template"]["spec"]["containers"]);
    let mut variables = containers.iter().flat_map(|container| items(&container["env"]));
    made_for.as_ref().is_some_and(|(name, value)| {
        variables.any(|variable| variable["name"] == *name && string(&variable["value"]) != value)
    })
}
