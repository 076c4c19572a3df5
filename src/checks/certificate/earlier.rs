//! Whether a host still has a valid certificate while its Certificate is not ready.
//!
//! cert-manager leaves the Secret alone until it has a new certificate, as for a host that was added.

use jiff::Timestamp;

use super::served::{HANDSHAKE_LIMIT, SLOW_HANDSHAKE, presented};
use super::site::Site;
use crate::cluster::{Fault, Look, clock};
use health::object::time;
use health::verdict::Verdict;
use tls::Chain;

/// The reasons of a false Ready condition for a Secret that is intact, but behind the spec.
const OUT_OF_DATE: [&str; 4] = ["DoesNotMatch", "RequestChanged", "SecretMismatch", "IncorrectIssuer"];
const TEMPORARY_ISSUER: &str = "cert-manager.local";

/// Adds `earlier_certificate`: `served` if the address shows it, `stored` if only the status can tell.
pub async fn noted(
    cx: &Look<'_>,
    site: &Site<'_>,
    address: Option<&(String, u16)>,
    verdict: Verdict,
) -> Result<Verdict, Fault> {
    let Some(host) = &site.host else { return Ok(verdict) };
    let mut chain = None;
    if let Some((address, port)) = address {
        let attempt = tokio::time::timeout(HANDSHAKE_LIMIT, presented(address, *port, host.clone()));
        if let Ok(Ok(Ok(presented))) =
            cx.report_while(attempt, SLOW_HANDSHAKE, || Some(verdict.clone())).await?
        {
            chain = Some(presented);
        }
    }
    let evidence = match chain {
        Some(chain) => is_valid(&chain, host, site, clock::now()).then_some("served"),
        None => is_stored(site, clock::now()).then_some("stored"),
    };
    Ok(verdict.detail("earlier_certificate", evidence))
}

fn expiry(site: &Site) -> Option<Timestamp> {
    time(&site.certificate?.object().status()["notAfter"])
}

/// An ingress controller's fallback is self-signed, and not the certificate that the status describes.
fn is_valid(chain: &Chain, host: &str, site: &Site, now: Timestamp) -> bool {
    chain.leaf().is_some_and(|leaf| {
        chain.covers(host)
            && now < leaf.not_after
            && !leaf.issuer.contains(TEMPORARY_ISSUER)
            && (!leaf.self_signed || expiry(site) == Some(leaf.not_after))
    })
}

fn is_stored(site: &Site, now: Timestamp) -> bool {
    let ready = site.certificate.and_then(|certificate| certificate.object().condition("Ready"));
    site.unlisted.is_empty()
        && expiry(site).is_some_and(|expiry| now < expiry)
        && ready.is_some_and(|ready| ready.is_true() || OUT_OF_DATE.contains(&ready.reason()))
}
