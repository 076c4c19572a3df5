//! Reads what explains a certificate that has not come: its issuer, and the steps of its issuance.

use super::classify::{Grace, classify};
use super::objects::{Certificate, GROUP, IssuerRef};
use super::site::Site;
use super::solver::{self, Cause};
use super::step::IssuanceStep;
use crate::causes::latest_warning;
use crate::cluster::{Fault, Look, Lookup, Projection, Query, clock};
use health::Facts;
use health::object::items;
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

const DNS_HINT: &str = "Check that the host's DNS is right, and that the CA can reach the challenge.";
const NO_SOLVER_HINT: &str =
    "Give the issuer a solver that fits every host. A wildcard needs a DNS-01 solver.";
const WILDCARD_HINT: &str = "Add a DNS-01 solver to the issuer, or list the hosts in place of the wildcard.";

#[derive(Clone, PartialEq)]
enum Issuer {
    Found { health: Verdict, solves_only_http: bool },
    Missing,
    KindNotServed,
}

/// The verdict on a site that is not ready. What cannot be read only shortens the message.
pub async fn with_cause(cx: &Look<'_>, namespace: &str, site: &Site<'_>, clock: Grace) -> Verdict {
    let issuer = async {
        let reference = site.issuer.as_ref()?;
        Some((reference, issuer(cx, namespace, reference).await))
    };
    let step = async { explain_step(cx, site, &stuck_step(cx, namespace, site.certificate?).await?).await };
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
            "Fix what that event reports: cert-manager makes no Certificate for an Ingress that it refuses.",
        );
    }
    if let Some((clause, hint)) = step {
        verdict.append(&clause);
        if !hint.is_empty() && verdict.reason != reason::CERTIFICATE_FAILED {
            verdict.hint = hint;
        }
    }
    let wildcard = site.certificate.and_then(|it| it.names().find(|name| name.starts_with("*.")));
    match issuer {
        Some((issuer, Ok(Issuer::Found { health, .. }))) if !health.is_ready() => {
            verdict.message += &format!("; {issuer}: {}", health.message);
            verdict.hint(format!("Fix {issuer} first."))
        }
        Some((issuer, Ok(Issuer::Found { solves_only_http: true, .. }))) if let Some(wildcard) = wildcard => {
            verdict.append(&format!(
                "{issuer} has only HTTP-01 solvers, and the wildcard {wildcard} needs DNS-01"
            ));
            verdict.hint(WILDCARD_HINT)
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
            verdict.unverified("issuer", format!("{issuer} could not be examined: {}", fault.message))
        }
        Some((_, Ok(Issuer::Found { .. }))) | None => verdict,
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
        let solvers = items(&issuer["spec"]["acme"]["solvers"]);
        Some(Issuer::Found {
            health: judge.readiness(issuer, Facts { now: clock::now(), ..Facts::default() }),
            solves_only_http: !solvers.is_empty() && solvers.iter().all(|solver| solver["dns01"].is_null()),
        })
    });
    let found = cx.view(&Query::within(&kind, namespace).named(&reference.name), &projection).await?;
    Ok(found.first().cloned().unwrap_or(Issuer::Missing))
}

/// What the step waits for, with the cause that its own status does not give. The hint may be empty.
async fn explain_step(cx: &Look<'_>, site: &Site<'_>, step: &IssuanceStep) -> Option<Cause> {
    let trouble = step.trouble.clone()?;
    let cause = match (step.subject.kind.as_str(), &step.http_solver) {
        // An Order that no solver fits makes no Challenge, and says so only in an event.
        ("Order", _) => latest_warning(cx, &step.subject, None).await.map(|event| {
            let hint = if event.contains("olver") { NO_SOLVER_HINT } else { "" };
            (event, hint.to_owned())
        }),
        (_, Some(solver)) if !trouble.contains("no such host") => {
            solver::cause(cx, &step.subject, solver, site.ingress_class.as_deref()).await
        }
        _ => None,
    };
    Some(match cause {
        Some((clause, hint)) => (format!("{trouble}; {clause}"), hint),
        None if step.subject.kind == "Challenge" => (trouble, DNS_HINT.to_owned()),
        None => (trouble, String::new()),
    })
}

/// The deepest step that is not done.
async fn stuck_step(cx: &Look<'_>, namespace: &str, certificate: &Certificate) -> Option<IssuanceStep> {
    let mut stuck: Option<IssuanceStep> = None;
    for kind in &STEPS {
        let certificate = (certificate.object().name(), certificate.object().uid());
        let (name, uid) = stuck.as_ref().map_or(certificate, |step| (&step.subject.name, &step.subject.uid));
        let steps = cx.view(&Query::within(kind, namespace), &Projection::new(IssuanceStep::of)).await;
        match IssuanceStep::holding_up(name, uid, steps.iter().flat_map(|steps| steps.values())) {
            Some(step) => stuck = Some(step.clone()),
            None => break,
        }
    }
    stuck
}
