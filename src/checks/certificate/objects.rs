//! The little that the check keeps of a Certificate and an Ingress.

use std::fmt;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::causes::Subject;
use health::dependency::Dependency;
use health::object::{Object, items, string, strings};
use health::rules::certificate::Issuance;
use health::verdict::{Status, Verdict};
use health::{Judge, rules};

pub const GROUP: &str = "cert-manager.io";
pub const CLUSTER_ISSUER: &str = "cert-manager.io/cluster-issuer";
const ISSUER: &str = "cert-manager.io/issuer";
const ISSUER_KIND: &str = "cert-manager.io/issuer-kind";
const ISSUER_GROUP: &str = "cert-manager.io/issuer-group";
/// Asks for the issuer that cert-manager was started with.
const DEFAULT_ISSUER: &str = "kubernetes.io/tls-acme";

#[derive(Clone, Debug, PartialEq)]
pub struct Certificate {
    slim: Value,
    pub spec_written: Option<Timestamp>,
    /// Set if `health_rules` has a rule for Certificates.
    pub by_own_rule: Option<Verdict>,
    /// Its Secret and its Ingress, which must agree with it once it is issued.
    pub dependencies: Vec<Dependency>,
}

impl Certificate {
    pub fn of(value: &Value) -> Self {
        let mut slim = json!({"spec": value["spec"], "status": value["status"]});
        for key in [
            "name",
            "uid",
            "annotations",
            "generation",
            "creationTimestamp",
            "deletionTimestamp",
            "finalizers",
        ] {
            slim["metadata"][key] = value["metadata"][key].clone();
        }
        let spec_written = Object(value).spec_written();
        let dependencies = (rules::of(GROUP, "Certificate").dependencies)(Object(value));
        Self { slim, spec_written, by_own_rule: None, dependencies }
    }

    pub fn judged(value: &Value, judge: &Judge) -> Self {
        Self { by_own_rule: judge.by_own_rule(value), ..Self::of(value) }
    }

    pub fn issuance(&self, now: Timestamp) -> Issuance {
        match self.by_own_rule.clone() {
            None => Issuance::of(self.object(), now),
            Some(Verdict { status: Status::Ready, message, .. }) => Issuance::Issued(message),
            Some(Verdict { status: Status::Failed, message, .. }) => Issuance::Failed(message),
            Some(Verdict { message, .. }) => Issuance::Underway(message),
        }
    }

    pub fn object(&self) -> Object<'_> {
        Object(&self.slim)
    }

    pub fn secret(&self) -> &str {
        string(&self.object().spec()["secretName"])
    }

    pub fn alternative_names(&self) -> impl Iterator<Item = &str> {
        let spec = self.object().spec();
        strings(&spec["dnsNames"]).chain(strings(&spec["ipAddresses"]))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let common_name = self.object().spec()["commonName"].as_str();
        self.alternative_names().chain(common_name.filter(|name| !name.contains(' ')))
    }

    pub fn issuer(&self) -> Option<IssuerRef> {
        let reference = &self.object().spec()["issuerRef"];
        Some(IssuerRef::new(
            reference["name"].as_str()?,
            reference["kind"].as_str(),
            reference["group"].as_str(),
        ))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct IssuerRef {
    pub name: String,
    pub kind: String,
    pub group: String,
}

impl IssuerRef {
    fn new(name: &str, kind: Option<&str>, group: Option<&str>) -> Self {
        let or = |given: Option<&str>, default: &str| {
            given.filter(|text| !text.is_empty()).unwrap_or(default).to_owned()
        };
        Self { name: name.to_owned(), kind: or(kind, "Issuer"), group: or(group, GROUP) }
    }
}

impl fmt::Display for IssuerRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ingress {
    /// Each TLS entry's Secret, which may be empty, and hosts.
    pub tls: Vec<(String, Vec<String>)>,
    pub rule_hosts: Vec<String>,
    /// The issuer that it asks for (`None` is cert-manager's default), or why cert-manager ignores it.
    pub request: Result<Option<IssuerRef>, String>,
    pub requested_at: Option<Timestamp>,
    pub class: Option<String>,
    pub subject: Subject,
}

impl Ingress {
    pub fn of(value: &Value) -> Self {
        let object = Object(value);
        let entry = |entry: &Value| {
            (string(&entry["secretName"]).to_owned(), strings(&entry["hosts"]).map(str::to_owned).collect())
        };
        let tls: Vec<_> = items(&object.spec()["tls"]).iter().map(entry).collect();
        let rule_hosts = items(&object.spec()["rules"]).iter().filter_map(|rule| rule["host"].as_str());
        // Other annotations, such as a redirect that comes and goes, must not restart the clock.
        let written = object.last_written(|fields| {
            let annotations = &fields["f:metadata"]["f:annotations"];
            fields["f:spec"]["f:tls"].is_object()
                || [CLUSTER_ISSUER, ISSUER, DEFAULT_ISSUER]
                    .iter()
                    .any(|key| annotations[format!("f:{key}")].is_object())
        });
        Self {
            request: request(object, &tls),
            tls,
            rule_hosts: rule_hosts.map(str::to_owned).collect(),
            requested_at: written.or(object.created()),
            class: ingress_class(object),
            subject: Subject::of(value),
        }
    }
}

pub fn ingress_class(ingress: Object) -> Option<String> {
    let class = ingress.spec()["ingressClassName"].as_str();
    class.or(ingress.annotation("kubernetes.io/ingress.class")).map(str::to_owned)
}

/// Reads the annotations as cert-manager's ingress-shim does.
fn request(ingress: Object, tls: &[(String, Vec<String>)]) -> Result<Option<IssuerRef>, String> {
    let annotation = |key| ingress.annotation(key);
    let named = |key| annotation(key).map(str::trim).filter(|name| !name.is_empty());
    let conflict = [ISSUER, ISSUER_KIND, ISSUER_GROUP].into_iter().find(|key| annotation(key).is_some());
    let issuer = match (named(CLUSTER_ISSUER), named(ISSUER), conflict) {
        (Some(_), _, Some(other)) => {
            return Err(format!("has both {CLUSTER_ISSUER} and {other}, which cert-manager refuses"));
        }
        (Some(name), ..) => Some(IssuerRef::new(name, Some("ClusterIssuer"), None)),
        (_, Some(name), _) => Some(IssuerRef::new(name, annotation(ISSUER_KIND), annotation(ISSUER_GROUP))),
        _ if matches!(annotation(DEFAULT_ISSUER), Some("1" | "t" | "T" | "true" | "True" | "TRUE")) => None,
        _ => {
            return Err(format!(
                "names no issuer: it has neither the annotation {CLUSTER_ISSUER} nor {ISSUER}"
            ));
        }
    };
    let repeated = tls
        .iter()
        .enumerate()
        .find(|(i, (secret, _))| tls[..*i].iter().any(|(earlier, _)| earlier == secret));
    match repeated {
        Some((_, (secret, _))) => {
            Err(format!("has two TLS entries for Secret {secret:?}, which cert-manager refuses"))
        }
        None => Ok(issuer),
    }
}
