//! What the status of a cert-manager Certificate says.

use jiff::Timestamp;

use super::{Area, Row, Stage, row};
use crate::conventional::by;
use crate::dependency::{Dependency, Issuer};
use crate::freshness::{outdated, stale};
use crate::object::{Object, quoting, string, time};
use crate::verdict::{Verdict, reason};
use text::count;

pub const ROWS: &[Row] = &[
    row(&["cert-manager.io"], &["Certificate"], |object, facts| certificate(object, facts.now))
        .depends_on(dependencies)
        .stage(Stage::Certificates)
        .area(Area::Certificates),
    row(&["cert-manager.io"], &["Issuer", "ClusterIssuer", "CertificateRequest"], |object, _| {
        by(object, "Ready")
    }),
];

/// Its status follows a moment after its Ingress is edited, or its Secret deleted.
fn dependencies(certificate: Object) -> Vec<Dependency> {
    let namespace = certificate.namespace();
    let ingress = certificate.owner().filter(|owner| owner["kind"] == "Ingress");
    let issuer = ingress.map(|ingress| Dependency::IngressIssuer {
        namespace: namespace.to_owned(),
        ingress: string(&ingress["name"]).to_owned(),
        issuer: Issuer::of_certificate(certificate),
    });
    let secret = certificate.spec()["secretName"].as_str().map(|name| Dependency::Secret {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        is_issued_by_cert_manager: true,
    });
    issuer.into_iter().chain(secret).collect()
}

/// Where a Certificate stands, with the evidence.
#[derive(Debug, PartialEq)]
pub enum Issuance {
    Issued(String),
    Failed(String),
    Underway(String),
}

impl Issuance {
    /// Ready is tested first: a certificate that is still valid outweighs a failing renewal.
    pub fn of(object: Object, now: Timestamp) -> Self {
        let ready = object.condition("Ready");
        let stale = staleness(object);
        let not_after = time(&object.status()["notAfter"]);
        let expired = not_after.filter(|not_after| now > *not_after);
        let is_temporary = ready.is_some_and(|ready| ready.is_true()) && is_temporary(object);
        if ready.is_some_and(|ready| ready.is_true()) && stale.is_none() && expired.is_none() && !is_temporary
        {
            let until = not_after.map(|time| format!(", and valid until {time}")).unwrap_or_default();
            return Self::Issued(format!("the certificate is issued{until}"));
        }

        // The count is the signal. Issuing comes and goes, and only lends its text.
        let issuing = object.condition("Issuing");
        if let attempts @ 1.. = object.count("failedIssuanceAttempts") {
            let claim = format!("issuance has failed {}", count(attempts as usize, "time"));
            // The count stays until an issuance succeeds, while an edit or `cmctl renew` starts the next at once.
            if issuing.is_some_and(|issuing| issuing.is_true()) {
                return Self::Underway(format!("{claim}, and is being tried again"));
            }
            if stale.is_some() || issuing.and_then(|issuing| outdated(object, issuing)).is_some() {
                let claim = format!("{claim}, but the Certificate was changed since");
                return Self::Underway(quoting(
                    claim,
                    &issuing.map(|issuing| issuing.message()).unwrap_or_default(),
                ));
            }
            let texts = [issuing.filter(|c| !c.is_true()), ready.filter(|c| !c.is_true()), issuing];
            let text = texts.into_iter().flatten().map(|c| c.message()).find(|text| !text.is_empty());
            return Self::Failed(quoting(claim, &text.unwrap_or_default()));
        }
        match (stale, expired, ready.or(issuing)) {
            (Some(stale), ..) => Self::Underway(stale.message),
            _ if is_temporary => {
                Self::Underway("only cert-manager's temporary certificate is in place".to_owned())
            }
            (_, Some(expired), _) => Self::Underway(format!("the certificate expired at {expired}")),
            (.., Some(condition)) => Self::Underway(condition.describe()),
            _ => Self::Underway("cert-manager has not written a status yet".to_owned()),
        }
    }
}

/// With a namespaced Issuer, Ready is True for the self-signed certificate that stands in until the real one comes.
fn is_temporary(object: Object) -> bool {
    if object.annotation("cert-manager.io/issue-temporary-certificate") != Some("true") {
        return false;
    }
    let issuing = object.condition("Issuing").map(|issuing| issuing.reason());
    if object.count("revision") > 0 {
        return issuing == Some("DoesNotExist");
    }
    // A Secret from a backup has no revision either, but is older than its Certificate.
    let is_restored = time(&object.status()["notBefore"])
        .zip(object.created())
        .is_some_and(|(issued, created)| issued < created);
    !(is_restored && matches!(issuing, None | Some("Renewing")))
}

fn staleness(object: Object) -> Option<Verdict> {
    stale(object, "the status", object.observed_generation())
        .or_else(|| outdated(object, object.condition("Ready")?))
}

fn certificate(object: Object, now: Timestamp) -> Verdict {
    if let Some(verdict) = staleness(object) {
        return verdict;
    }
    let hint = "The `certificate` check names the CertificateRequest, Order or Challenge that holds it up.";
    match Issuance::of(object, now) {
        Issuance::Issued(message) => Verdict::ready(reason::READY, message),
        Issuance::Failed(message) => Verdict::failed(reason::CERTIFICATE_FAILED, message).hint(hint),
        Issuance::Underway(message) => Verdict::pending(reason::CERTIFICATE_ISSUING, message).hint(hint),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::cases;

    const FAILED: &str = "
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {generation: 1}
status: {failedIssuanceAttempts: 1, conditions: [{type: Issuing, status: 'False', observedGeneration: 1}]}
";

    #[test]
    fn an_old_failure_does_not_end_the_next_attempt() {
        cases(
            FAILED,
            &[
                ("{}", "failed CertificateFailed"),
                (
                    "metadata: {generation: 2}",
                    "pending CertificateIssuing: issuance has failed 1 time, but the Cert",
                ),
                ("status: {conditions: [{type: Issuing, status: 'True'}]}", "pending CertificateIssuing"),
            ],
        );
    }

    #[test]
    fn a_temporary_certificate_is_not_an_issued_one() {
        let temporary = "
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  creationTimestamp: '2026-03-01T11:59:00Z'
  annotations: {cert-manager.io/issue-temporary-certificate: 'true'}
status: {notBefore: '2026-03-01T11:59:01Z', conditions: [{type: Ready, status: 'True'}]}
";
        cases(
            temporary,
            &[
                ("{}", "pending CertificateIssuing: only cert-manager's temporary"),
                ("status: {failedIssuanceAttempts: 1}", "failed CertificateFailed"),
                ("status: {revision: 1}", "ready"),
                ("status: {notBefore: '2026-02-01T00:00:00Z'}", "ready"),
            ],
        );
    }

    #[test]
    fn a_certificate_must_be_ready_current_and_valid() {
        let issued = "
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: shop-tls, generation: 1}
status:
  notAfter: '2026-05-01T00:00:00Z'
  conditions: [{type: Ready, status: 'True', observedGeneration: 1}]
";
        cases(
            issued,
            &[
                ("{}", "ready"),
                ("status: {failedIssuanceAttempts: 2}", "ready"),
                ("metadata: {generation: 2}", "pending StaleStatus"),
                ("{metadata: {generation: 2}, status: {failedIssuanceAttempts: 1}}", "pending StaleStatus"),
                (
                    "status: {notAfter: '2026-03-01T11:59:59Z'}",
                    "pending CertificateIssuing: the certificate expired at",
                ),
                ("status: {failedIssuanceAttempts: 1, conditions: []}", "failed CertificateFailed"),
                ("status: null", "pending CertificateIssuing"),
            ],
        );
    }
}
