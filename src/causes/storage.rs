//! From a pod to the claim that it waits for, and from a claim to its storage class.

use serde_json::Value;

use super::Subject;
use super::explain::with_event;
use super::source::{Digest, Source};
use crate::cluster::Query;
use health::object::kinds::{CLAIM, STORAGE_CLASS};
use health::object::{Object, string};
use health::verdict::Verdict;
use health::{Facts, Judge, readiness};
use text::some_of;

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

/// What a claim asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    /// Empty asks for a volume of no class, and None for the default class.
    class: Option<String>,
    names_a_volume: bool,
    /// The scheduler has chosen a node for its pod.
    has_consumer: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Class {
    name: String,
    provisioner: String,
    waits_for_consumer: bool,
    is_default: bool,
}

impl Claim {
    pub fn of(object: Object) -> Option<Box<Self>> {
        (object.is("", &CLAIM.name) && matches!(object.phase(), "Pending" | "")).then(|| {
            let class = object.annotation("volume.beta.kubernetes.io/storage-class");
            Box::new(Self {
                class: class.or(object.spec()["storageClassName"].as_str()).map(str::to_owned),
                names_a_volume: !string(&object.spec()["volumeName"]).is_empty(),
                has_consumer: object.annotation("volume.kubernetes.io/selected-node").is_some(),
            })
        })
    }

    /// Why it is not bound and what to do, or None if it only waits for a pod.
    fn obstacle(&self, classes: &[&Class]) -> Option<(String, String)> {
        let existing = match some_of(classes.iter().map(|class| &class.name), 5) {
            names if names.is_empty() => "the cluster has no storage class".to_owned(),
            names => format!("the cluster has {names}"),
        };
        let wanted =
            |class: &&&Class| self.class.as_ref().map_or(class.is_default, |name| *name == class.name);
        let needs_volume = "Create a PersistentVolume that fits the claim's class, size and access modes.";
        Some(match (classes.iter().find(wanted), self.class.as_deref()) {
            _ if self.names_a_volume => {
                ("the volume that it names is missing or does not fit".to_owned(), needs_volume.to_owned())
            }
            (None, Some("")) => ("no volume without a class fits it".to_owned(), needs_volume.to_owned()),
            (None, Some(name)) => (
                format!("storage class {name} does not exist ({existing})"),
                format!("Create storage class {name}, or create the claim again with one that exists."),
            ),
            (None, None) => (
                format!("there is no default storage class ({existing})"),
                "Mark a storage class as the default, or name one in the claim.".to_owned(),
            ),
            (Some(class), _) if class.waits_for_consumer && !self.has_consumer => return None,
            (Some(Class { name, provisioner, .. }), _) if provisioner == "kubernetes.io/no-provisioner" => {
                (format!("storage class {name} makes no volumes"), needs_volume.to_owned())
            }
            (Some(Class { name, provisioner, .. }), _) => (
                format!("provisioner {provisioner} of storage class {name} has not made its volume"),
                format!(
                    "Check that the provisioner {provisioner} is installed and running, and read its log."
                ),
            ),
        })
    }
}

impl Digest for Class {
    fn of(value: &Value, _: &Judge) -> Option<Self> {
        Some(Self {
            name: Object(value).name().to_owned(),
            provisioner: string(&value["provisioner"]).to_owned(),
            waits_for_consumer: value["volumeBindingMode"] == "WaitForFirstConsumer",
            is_default: Object(value).annotation(DEFAULT_CLASS) == Some("true"),
        })
    }
}

/// Adds what keeps a claim from being bound.
pub async fn with_class(source: Source<'_>, verdict: Verdict, subject: &Subject, claim: &Claim) -> Verdict {
    let query = Query::all(&STORAGE_CLASS);
    let (mut verdict, classes) =
        futures::join!(with_event(source, verdict, subject), source.read::<Class>(&query));
    let Some((cause, hint)) =
        classes.ok().and_then(|classes| claim.obstacle(&Vec::from_iter(classes.iter())))
    else {
        return verdict;
    };
    verdict.append(&cause);
    Verdict { lacks_indicator: false, ..verdict.hint(hint) }
}

#[derive(Clone, PartialEq)]
struct JudgedClaim(Verdict, Subject);

impl Digest for JudgedClaim {
    fn of(claim: &Value, _: &Judge) -> Option<Self> {
        Some(Self(readiness(claim, Facts::default()), Subject::of(claim)))
    }
}

/// Adds the first of a pod's claims that holds it back.
pub async fn with_claim(
    source: Source<'_>,
    mut verdict: Verdict,
    namespace: &str,
    names: &[String],
) -> Verdict {
    let Ok(claims) = source.read::<JudgedClaim>(&Query::within(&CLAIM, namespace)).await else {
        return verdict;
    };
    for name in names {
        let (message, hint) = match claims.iter().find(|JudgedClaim(_, claim)| claim.name == *name) {
            None => ("it does not exist".to_owned(), format!("Create the PersistentVolumeClaim {name}.")),
            Some(JudgedClaim(bound, _)) if bound.is_ready() => continue,
            Some(JudgedClaim(unbound, subject)) => {
                let explained = match &subject.claim {
                    Some(claim) => with_class(source, unbound.clone(), subject, claim).await,
                    None => unbound.clone(),
                };
                // It waits for this very pod.
                if explained.lacks_indicator {
                    continue;
                }
                (explained.message, explained.hint)
            }
        };
        verdict.append(&format!("claim {name}: {message}"));
        return verdict.hint(hint).detail("claim", name.as_str());
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::{object, patched};

    fn obstacle(patch: &str) -> Option<String> {
        let claim = patched("{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}}", patch);
        let local = Class::of(&object(
            "{metadata: {name: local}, provisioner: example.com/local, volumeBindingMode: WaitForFirstConsumer}",
        ), &Judge::default()).unwrap();
        Claim::of(Object(&claim)).unwrap().obstacle(&[&local]).map(|(cause, _)| cause)
    }

    #[test]
    fn only_a_claim_that_waits_for_its_first_consumer_has_no_obstacle() {
        let local = "spec: {storageClassName: local}\n";
        assert_eq!(obstacle(local), None);
        let consumed = "metadata: {annotations: {volume.kubernetes.io/selected-node: a}}";
        assert!(
            obstacle(&format!("{local}{consumed}")).unwrap().starts_with("provisioner example.com/local")
        );
        assert_eq!(
            obstacle("spec: {storageClassName: fast}").unwrap(),
            "storage class fast does not exist (the cluster has local)"
        );
        assert!(obstacle("{}").unwrap().starts_with("there is no default storage class"));
    }
}
