//! Reads what explains a certificate that has not come: its issuer, and the steps of its issuance.

use super::classify::{Grace, classify};
use super::objects::{Certificate, GROUP, IssuerRef};
use super::site::Site;
use super::step::IssuanceStep;
use crate::causes::latest_warning;
use crate::cluster::{Fault, Look, Lookup, Projection, Query, clock};
use health::Facts;
use health::object::kinds::{Kind, Spelling};
use health::verdict::{Verdict, reason};

const ISSUERS: [Kind; 2] = [
    Kind::new("cert-manager.io/v1", "Issuer", "issuers", true),
    Kind::new("cert-manager.io/v1", "ClusterIssuer", "clusterissuers", false),
];

/// Each owns the next.
const STEPS: [Kind; 3] = [
    Kind::new("cert-manager.io/v1", "CertificateRequest", "certificaterequests", true),
    Kind::new("acme.cert-manager.io/v1", "Order", "orders", true),
    Kind::new("acme.cert-manager.io/v1", "Challenge", "challenges", true),
];

enum Issuer {
    Found(Verdict),
    Missing,
    KindNotServed,
}

/// The verdict on a site that is not ready. What cannot be read only shortens the message.
pub async fn with_cause(cx: &Look<'_>, namespace: &str, site: &Site<'_>, clock: Grace) -> Verdict {
    let issuer = async {
        let reference = site.issuer.as_ref()?;
        Some((reference, issuer(cx, namespace, reference).await))
    };
    let step = async { stuck_step(cx, namespace, site.certificate?).await };
    let refusal = async {
        let ingress =
            site.ingress.as_ref().filter(|_| site.certificate.is_none() || !site.unlisted.is_empty())?;
        latest_warning(cx, ingress, site.requested_at).await
    };
    let (issuer, step, refusal) = futures::join!(issuer, step, refusal);

    let mut verdict = classify(site, matches!(issuer, Some((_, Ok(Issuer::Missing)))), clock).verdict;
    if verdict.reason == reason::CLUSTER_ISSUER_NOT_FOUND {
        return verdict;
    }
    if let Some(refusal) = refusal {
        verdict.append(&format!("the Ingress has the {refusal}"));
        return verdict.hint(
            "Mend what that event reports: cert-manager makes no Certificate for an Ingress that it refuses.",
        );
    }
    if let Some(IssuanceStep { trouble: Some(trouble), is_challenge, .. }) = step {
        verdict.message += &format!("; {trouble}");
        if is_challenge && verdict.reason != reason::CERTIFICATE_FAILED {
            verdict =
                verdict.hint("Check that the host's DNS is right, and that the CA can reach the challenge.");
        }
    }
    match issuer {
        Some((issuer, Ok(Issuer::Found(health)))) if !health.is_ready() => {
            verdict.message += &format!("; {issuer}: {}", health.message);
            verdict.hint(format!("Repair {issuer} first."))
        }
        Some((issuer, Ok(Issuer::Missing))) => {
            verdict.message += &format!("; {issuer} does not exist");
            verdict
        }
        Some((issuer, Ok(Issuer::KindNotServed))) => {
            verdict.message +=
                &format!("; the cluster does not serve the kind of {issuer} in {}", issuer.group);
            verdict
        }
        Some((issuer, Err(fault))) => {
            verdict.warning(format!("{issuer} could not be examined: {}", fault.message))
        }
        Some((_, Ok(Issuer::Found(_)))) | None => verdict,
    }
}

async fn issuer(cx: &Look<'_>, namespace: &str, reference: &IssuerRef) -> Result<Issuer, Fault> {
    let kind = match ISSUERS.into_iter().find(|kind| reference.group == GROUP && kind.name == reference.kind)
    {
        Some(kind) => kind,
        None => {
            match cx.kind(&Spelling::new(&format!("{}.{}", reference.kind, reference.group), None)).await? {
                Lookup::Served(served) => served.kind,
                Lookup::Unserved(_) => return Ok(Issuer::KindNotServed),
            }
        }
    };
    let projection = Projection::keyed(cx.judge().clone(), |judge, issuer| {
        Some(judge.readiness(issuer, Facts { now: clock::now(), ..Facts::default() }))
    });
    let found = cx.view(&Query::within(&kind, namespace).named(&reference.name), &projection).await?;
    Ok(found.first().cloned().map_or(Issuer::Missing, Issuer::Found))
}

/// The deepest step that is not done.
async fn stuck_step(cx: &Look<'_>, namespace: &str, certificate: &Certificate) -> Option<IssuanceStep> {
    let mut stuck: Option<IssuanceStep> = None;
    for kind in &STEPS {
        let certificate = (certificate.object().name(), certificate.object().uid());
        let (name, uid) = stuck.as_ref().map_or(certificate, |step| (&step.name, &step.uid));
        let steps = cx.view(&Query::within(kind, namespace), &Projection::new(IssuanceStep::of)).await;
        match IssuanceStep::holding_up(name, uid, steps.iter().flat_map(|steps| steps.values())) {
            Some(step) => stuck = Some(step.clone()),
            None => break,
        }
    }
    stuck
}
