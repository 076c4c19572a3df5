//! The stage of a site, and so the address that may be published for it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::objects::{CLUSTER_ISSUER, Certificate};
use super::site::{Obstacle, Site};
use health::object::time;
use health::rules::certificate::Issuance;
use health::verdict::{Status, Verdict, reason};
use text::{bracketed, some_of};

#[derive(Clone, Copy, Debug)]
pub struct Grace {
    pub now: Timestamp,
    /// Stands in where the cluster holds no timestamp, as for a Certificate that does not exist.
    pub started: Timestamp,
    pub grace: Duration,
}

impl Grace {
    /// What is left of the grace that began at `since`.
    pub fn left(&self, since: Option<Timestamp>) -> Option<Duration> {
        let spent =
            Duration::try_from(self.now.duration_since(since.unwrap_or(self.started))).unwrap_or_default();
        self.grace.checked_sub(spent).filter(|left| !left.is_zero())
    }
}

/// A verdict, and after how long it changes although nothing happens.
#[derive(Debug)]
pub struct TimedVerdict {
    pub verdict: Verdict,
    pub lasts: Option<Duration>,
}

impl From<Verdict> for TimedVerdict {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, lasts: None }
    }
}

/// `issuer_missing` is true only if the issuer was looked for, and is not there.
pub fn classify(site: &Site, issuer_missing: bool, clock: Grace) -> TimedVerdict {
    if let Some(obstacle) = &site.obstacle {
        return match obstacle {
            Obstacle::NotConfigured(why) => {
                Verdict::failed(reason::CLUSTER_ISSUER_NOT_CONFIGURED, why).hint(format!(
                    "Give the Ingress the annotation {CLUSTER_ISSUER}, \
                 and a spec.tls entry with hosts and a secretName."
                ))
            }
            Obstacle::NoSuchHost(why) => Verdict::failed(reason::NOT_FOUND, why)
                .hint("Add the host to spec.tls, or correct `hostname`."),
        }
        .into();
    }
    let (evidence, since) = match site.certificate.map(|certificate| (certificate, certificate.object())) {
        None => (format!("Certificate {} has not been created yet", site.name), site.requested_at),
        Some((_, object)) if object.is_deleted() => return health::presence(object.0).into(),
        Some((certificate, object)) => match certificate.issuance(clock.now) {
            Issuance::Failed(why) => {
                let hint = "Fix the cause, then run `cmctl renew`: \
                    cert-manager waits an hour or more between attempts.";
                return Verdict::failed(reason::CERTIFICATE_FAILED, why).hint(hint).into();
            }
            _ if !site.unlisted.is_empty() => (
                format!("Certificate {} does not list {}", site.name, some_of(&site.unlisted, 5)),
                site.requested_at,
            ),
            Issuance::Issued(message) => {
                let left = time(&object.status()["notAfter"])
                    .map(|end| end.duration_since(clock.now).unsigned_abs());
                let lasts = left.map(|left| left + Duration::from_millis(1));
                let caveats = certificate.by_own_rule.iter().flat_map(|own| own.caveats.clone()).collect();
                return TimedVerdict {
                    verdict: Verdict { caveats, ..Verdict::ready(reason::TLS_READY, message) },
                    lasts,
                };
            }
            Issuance::Underway(why) => (why, pending_since(certificate, clock.now)),
        },
    };

    if let Some(issuer) = site.issuer.as_ref().filter(|_| issuer_missing) {
        return Verdict::failed(reason::CLUSTER_ISSUER_NOT_FOUND, format!("{issuer} does not exist"))
            .hint(format!(
                "Create it, or name an issuer that exists: see `kubectl get {}`.",
                issuer.kind.to_lowercase()
            ))
            .into();
    }
    match clock.left(since) {
        Some(left) => {
            let verdict = Verdict::pending(reason::CERTIFICATE_ISSUING, evidence).hint("Allow more time.");
            TimedVerdict { verdict, lasts: Some(left) }
        }
        None => {
            let (grace, since) = (clock.grace.as_secs_f64(), since.unwrap_or(clock.started));
            let message = format!("not issued within the grace of {grace}s since {since:.0}: {evidence}");
            let hint = "Check cert-manager's logs, and that the host's DNS points at the cluster; \
                or raise `grace`.";
            Verdict::failed(reason::CERTIFICATE_TIMED_OUT, message).hint(hint).into()
        }
    }
}

/// When the Certificate last stopped being usable, by the cluster's own timestamps.
fn pending_since(certificate: &Certificate, now: Timestamp) -> Option<Timestamp> {
    let object = certificate.object();
    let issuing = object.true_condition("Issuing").and_then(|issuing| issuing.since());
    // An edit opens a new window, although a Ready condition that stays False keeps its old time.
    let edited =
        certificate.spec_written.filter(|_| object.generation().is_some_and(|generation| generation > 1));
    let expired = time(&object.status()["notAfter"]).filter(|not_after| now > *not_after);
    if object.count("failedIssuanceAttempts") > 0 {
        return issuing.max(edited);
    }
    match object.condition("Ready") {
        // The time of a True condition is when it became ready, perhaps months ago.
        Some(ready) if ready.is_true() => expired.or(issuing).max(edited),
        ready => ready.and_then(|ready| ready.since()).or(issuing).or(object.created()).max(edited),
    }
}

/// `stage`, `url` and `redirect` follow from the status alone, so that no path can redirect too early.
pub fn publication(status: Status, host: Option<&str>) -> Map<String, Value> {
    let (stage, scheme) = match status {
        Status::Ready => ("ready", Some("https")),
        Status::Pending | Status::Unknown => ("issuing", None),
        Status::Failed => ("unavailable", Some("http")),
    };
    let url = scheme.zip(host).map(|(scheme, host)| format!("{scheme}://{}", bracketed(host)));
    let details = [
        ("stage", stage.into()),
        ("url", url.into()),
        ("redirect", (status == Status::Ready).into()),
        ("host", host.into()),
    ];
    details.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
