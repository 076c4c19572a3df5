//! The steps of an issuance: a Certificate owns CertificateRequests, those own Orders, and those Challenges.

use jiff::Timestamp;
use serde_json::Value;

use crate::causes::Subject;
use health::object::{Object, integer, items, quoting, string};
use health::verdict::reason;

#[derive(Clone, Debug, PartialEq)]
pub struct IssuanceStep {
    pub subject: Subject,
    /// Set for a Challenge that is solved over HTTP: its `solver.http01`.
    pub http_solver: Option<Value>,
    /// The name and uid of each owner.
    owners: Vec<(String, String)>,
    revision: Option<i64>,
    created: Option<Timestamp>,
    failed: bool,
    /// What it waits for or why it failed. `None` once it is done.
    pub trouble: Option<String>,
}

impl IssuanceStep {
    pub fn of(value: &Value) -> Self {
        let object = Object(value);
        let owners = items(&object.metadata()["ownerReferences"]).iter();
        let owners = owners.map(|owner| (string(&owner["name"]), string(&owner["uid"])));
        let mut owners: Vec<_> = owners.map(|(name, uid)| (name.to_owned(), uid.to_owned())).collect();
        if owners.is_empty() && object.kind() == "CertificateRequest" {
            owners.extend(
                object
                    .annotation("cert-manager.io/certificate-name")
                    .map(|name| (name.to_owned(), String::new())),
            );
        }
        let trouble = if object.kind() == "CertificateRequest" { request(object) } else { acme(object) };
        Self {
            subject: Subject::of(value),
            http_solver: (object.kind() == "Challenge" && object.spec()["type"] != "DNS-01")
                .then(|| object.spec()["solver"]["http01"].clone()),
            owners,
            revision: integer(&object.metadata()["annotations"]["cert-manager.io/certificate-revision"]),
            created: object.created(),
            failed: matches!(string(&object.status()["state"]), "invalid" | "errored" | "expired"),
            trouble: trouble.map(|trouble| format!("{} {} {trouble}", object.kind(), object.name())),
        }
    }

    /// Of the steps that an object owns, the one that holds it up.
    pub fn holding_up<'a>(
        name: &str,
        uid: &str,
        steps: impl IntoIterator<Item = &'a Self>,
    ) -> Option<&'a Self> {
        let is_owner = |(owner, owner_uid): &(String, String)| {
            owner == name && (owner_uid.is_empty() || owner_uid == uid)
        };
        let owned = steps.into_iter().filter(|step| step.owners.iter().any(is_owner));
        let telling =
            owned.max_by_key(|step| (step.revision, step.failed, step.trouble.is_some(), step.created));
        telling.filter(|step| step.trouble.is_some())
    }
}

fn request(object: Object) -> Option<String> {
    let refusal = object.true_condition("Denied").or_else(|| object.true_condition("InvalidRequest"));
    match (refusal, object.condition("Ready")) {
        (Some(refusal), _) => Some(quoting(format!("was refused ({})", refusal.name()), &refusal.message())),
        (_, Some(ready)) if ready.is_true() => None,
        (_, Some(ready)) => {
            Some(quoting(format!("is {}", ready.reason_or(reason::PENDING)), &ready.message()))
        }
        _ if object.true_condition("Approved").is_none() => Some("has not been approved".to_owned()),
        _ => Some("has not been taken up by its issuer".to_owned()),
    }
}

fn acme(object: Object) -> Option<String> {
    let state = object.status()["state"].as_str().unwrap_or("not started");
    let subject = match (string(&object.spec()["type"]), string(&object.spec()["dnsName"])) {
        (_, "") => String::new(),
        ("", host) => format!("(for {host}) "),
        (method, host) => format!("({method} for {host}) "),
    };
    (state != "valid").then(|| quoting(format!("{subject}is {state}"), string(&object.status()["reason"])))
}
