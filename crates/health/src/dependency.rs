//! The other objects that one depends on. A kind's row names them, and whoever can read them follows.

use jiff::Timestamp;
use serde_json::Value;

use crate::object::kinds::Kind;
use crate::object::{Object, integer, items, string};
use crate::placement::Placement;

#[derive(Clone, Debug, PartialEq)]
pub enum Dependency {
    /// One object, judged by the rule of its kind.
    Object(Reference),
    /// The nodes, which tell why pods with this placement run nowhere.
    Nodes(Placement),
    /// The Lease that the kubelet of this node renews.
    Lease { node: String },
    /// The pods behind a Service.
    Endpoints(Service),
    /// A Service that traffic is sent to.
    Backend(Backend),
    /// A Secret that must exist. Only its metadata is read.
    Secret { namespace: String, name: String, is_issued_by_cert_manager: bool },
    /// The class of an Ingress that has no address, which tells whether it will get one.
    IngressClass { namespace: String, class: IngressClass },
    /// The Ingress from which cert-manager copies a Certificate's issuer.
    IngressIssuer { namespace: String, ingress: String, issuer: Issuer },
    /// The Deployments, StatefulSets and DaemonSets that a custom resource owns.
    OwnedWorkloads(Owner),
    /// The release that a k3s HelmChart installs. The checks follow it, since it takes all that `helm` does.
    HelmRelease,
    /// What MetalLB says of the whole configuration in a namespace, and when this part of it was written.
    MetalLbState { namespace: String, written: Option<Timestamp> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub role: Role,
    /// A workload that gives this variable another value was made for an older spec.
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

impl Reference {
    /// To an object in the same namespace.
    pub fn beside(object: Object, kind: Kind, name: &str, role: Role) -> Self {
        Self { kind, namespace: object.namespace().to_owned(), name: name.to_owned(), role, made_for: None }
    }
}

/// How a Service finds its pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub namespace: String,
    pub name: String,
    /// Empty if someone else writes its endpoints.
    pub selector: Vec<(String, String)>,
    pub ports: Vec<ServicePort>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServicePort {
    pub name: String,
    pub number: i64,
    /// The container port that it leads to, if that is given by name.
    pub named_target: Option<String>,
}

impl Service {
    /// None for an ExternalName, which has no endpoints.
    pub fn of(object: Object) -> Option<Self> {
        let spec = object.spec();
        let selector = spec["selector"].as_object().into_iter().flatten();
        let ports = items(&spec["ports"]).iter().map(|port| ServicePort {
            name: string(&port["name"]).to_owned(),
            number: integer(&port["port"]).unwrap_or_default(),
            named_target: port["targetPort"].as_str().map(str::to_owned),
        });
        (spec["type"] != "ExternalName").then(|| Self {
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            selector: selector.map(|(key, value)| (key.clone(), string(value).to_owned())).collect(),
            ports: ports.collect(),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub namespace: String,
    pub name: String,
    /// The name or the number of one of the Service's ports.
    pub port: Option<String>,
}

impl ServicePort {
    pub fn is_called(&self, name_or_number: &str) -> bool {
        self.name == name_or_number || name_or_number.parse() == Ok(self.number)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum IngressClass {
    /// By `ingressClassName`, which names an object.
    Named(String),
    /// By the older annotation, which needs no object.
    Annotated(String),
    None,
}

impl IngressClass {
    /// Controllers let the annotation win.
    pub fn of(ingress: Object) -> Self {
        match (ingress.annotation("kubernetes.io/ingress.class"), ingress.spec()["ingressClassName"].as_str())
        {
            (Some(name), _) => Self::Annotated(name.to_owned()),
            (None, Some(name)) => Self::Named(name.to_owned()),
            (None, None) => Self::None,
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) | Self::Annotated(name) => Some(name),
            Self::None => None,
        }
    }
}

/// An issuer of cert-manager.
#[derive(Clone, Debug, PartialEq)]
pub struct Issuer {
    pub kind: String,
    pub name: String,
}

impl Issuer {
    pub fn of_certificate(certificate: Object) -> Self {
        let issuer = &certificate.spec()["issuerRef"];
        let kind = issuer["kind"].as_str().filter(|kind| !kind.is_empty()).unwrap_or("Issuer");
        Self { kind: kind.to_owned(), name: string(&issuer["name"]).to_owned() }
    }

    pub fn of_ingress(ingress: Object) -> Option<Self> {
        let annotation = |key| ingress.annotation(&format!("cert-manager.io/{key}"));
        let (kind, name) = match annotation("cluster-issuer") {
            Some(name) => ("ClusterIssuer", name),
            None => (annotation("issuer-kind").unwrap_or("Issuer"), annotation("issuer")?),
        };
        Some(Self { kind: kind.to_owned(), name: name.to_owned() })
    }
}

/// An object as an owner reference names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl Owner {
    pub fn of(object: Object) -> Self {
        Self {
            api_version: string(&object.0["apiVersion"]).to_owned(),
            kind: object.kind().to_owned(),
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            uid: object.uid().to_owned(),
        }
    }

    /// All of them, since not every operator marks one as the controller.
    pub fn all_of(object: Object) -> Vec<Self> {
        let owner = |reference: &Value| {
            let [api_version, kind, name, uid] =
                ["apiVersion", "kind", "name", "uid"].map(|key| string(&reference[key]).to_owned());
            Self { api_version, kind, namespace: object.namespace().to_owned(), name, uid }
        };
        items(&object.metadata()["ownerReferences"]).iter().map(owner).collect()
    }

    /// Objects that were written by hand have no uid.
    pub fn is(&self, other: &Self) -> bool {
        if self.uid.is_empty() || other.uid.is_empty() {
            (&self.kind, &self.name) == (&other.kind, &other.name)
        } else {
            self.uid == other.uid
        }
    }
}
