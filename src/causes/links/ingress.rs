//! What an Ingress and its Certificate need besides Services: a class, a Secret and an issuer.

use serde_json::Value;

use super::Finding;
use crate::causes::source::{Digest, Rows, Source, Unread};
use crate::cluster::Query;
use health::Judge;
use health::dependency::{IngressClass, Issuer};
use health::object::Object;
use health::object::kinds::{CERTIFICATE, INGRESS, INGRESS_CLASS, SECRET};
use health::verdict::{Verdict, reason};
use text::some_of;

#[derive(Clone, PartialEq)]
struct Name(String);

impl Digest for Name {
    const NEEDS_ONLY_METADATA: bool = true;

    fn of(object: &Value, _: &Judge) -> Option<Self> {
        Some(Self(Object(object).name().to_owned()))
    }
}

pub async fn secret(
    source: Source<'_>,
    namespace: &str,
    name: &str,
    is_issued: bool,
) -> Result<Finding, Unread> {
    if source.read::<Name>(&Query::within(&SECRET, namespace).named(name)).await?.first().is_some() {
        return Ok(Finding::Nothing);
    }
    let message = format!("its TLS Secret {name} does not exist");
    Ok(Finding::Adds(if is_issued {
        // cert-manager names an Ingress's Certificate after its Secret.
        let certificates = source.read::<Name>(&Query::within(&CERTIFICATE, namespace).named(name)).await;
        let verdict = Verdict::pending(reason::CERTIFICATE_ISSUING, message)
            .hint("cert-manager should create it. If this lasts, a `certificate` check names the cause.");
        Verdict { is_consequence: certificates.is_ok_and(|found| found.first().is_some()), ..verdict }
    } else {
        Verdict::pending(reason::SECRET_NOT_FOUND, message).hint(format!(
            "Create Secret {name} in the Ingress's namespace. \
             If the controller's default certificate is meant, leave out `secretName`."
        ))
    }))
}

/// An Ingress that has an address.
#[derive(Clone, PartialEq)]
struct Addressed {
    name: String,
    class: IngressClass,
}

impl Digest for Addressed {
    fn of(value: &Value, _: &Judge) -> Option<Self> {
        let ingress = Object(value);
        ingress.load_balancer_addresses().next()?;
        Some(Self {
            name: format!("{}/{}", ingress.namespace(), ingress.name()),
            class: IngressClass::of(ingress),
        })
    }
}

/// Whether an Ingress with no address should have one. Some controllers never write any.
pub async fn class(
    source: Source<'_>,
    own: &Verdict,
    namespace: &str,
    class: &IngressClass,
) -> Result<Finding, Unread> {
    let mut own = own.clone();
    if let IngressClass::Named(wanted) = class {
        match source.read::<Name>(&Query::all(&INGRESS_CLASS)).await {
            Ok(classes) if classes.iter().any(|Name(name)| name == wanted) => {}
            Ok(classes) => return Ok(Finding::Adds(class_not_found(wanted, &classes))),
            Err(unread) => own.caveats.push(unread.caveat("address")?),
        }
    }
    let others = source.read_widely::<Addressed>(&INGRESS, namespace).await?;
    Ok(match others.iter().find(|other| other.class.name() == class.name()) {
        Some(other) => Finding::Adds(
            Verdict::pending(
                reason::CONDITION_NOT_MET,
                format!("Ingress {} of the same class has one", other.name),
            )
            .hint("Allow more time, or read the ingress controller's log for why it refuses this Ingress."),
        ),
        None => Finding::Replaces(own.unverified(
            "address",
            "it has no address, and no other Ingress shows whether its controller would give it one",
        )),
    })
}

fn class_not_found(wanted: &str, classes: &Rows<Name>) -> Verdict {
    let existing = match some_of(classes.iter().map(|Name(name)| name), 5) {
        names if names.is_empty() => "none".to_owned(),
        names => names,
    };
    let message = format!("its IngressClass {wanted} does not exist (the cluster has {existing})");
    Verdict::pending(reason::INGRESS_CLASS_NOT_FOUND, message).hint(
        "Set `ingressClassName` to a class that exists, or install the controller that brings this one.",
    )
}

impl Digest for Issuer {
    fn of(ingress: &Value, _: &Judge) -> Option<Self> {
        Self::of_ingress(Object(ingress))
    }
}

/// Until cert-manager has copied an Ingress's new issuer, the Certificate's status is about the old one.
pub async fn issuer(
    source: Source<'_>,
    namespace: &str,
    ingress: &str,
    has: &Issuer,
) -> Result<Finding, Unread> {
    let named = source.read::<Issuer>(&Query::within(&INGRESS, namespace).named(ingress)).await?;
    let Some(wanted) = named.first().filter(|wanted| *wanted != has) else {
        return Ok(Finding::Nothing);
    };
    let message = format!(
        "Ingress {ingress} names {} {}, but the Certificate still has {} {}",
        wanted.kind, wanted.name, has.kind, has.name
    );
    Ok(Finding::Replaces(
        Verdict::pending(reason::ISSUER_MISMATCH, message).hint(
            "cert-manager copies the issuer from the Ingress. If this lasts, check that it is running.",
        ),
    ))
}
