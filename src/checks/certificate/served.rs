//! Whether an address presents the issued certificate.
//!
//! The Secret is not read. The certificate is known by its names, and by the validity that cert-manager
//! copies from it into the status, to the second.

use std::time::Duration;

use super::site::Site;
use crate::cluster::{Fault, Look};
use crate::net::{dial, inspect};
use health::object::time;
use health::verdict::{Verdict, reason};
use text::{bracketed, some_of};
use tls::Chain;

pub const SLOW_HANDSHAKE: Duration = Duration::from_secs(1);
pub const HANDSHAKE_LIMIT: Duration = Duration::from_secs(4);
/// Nothing tells when the ingress controller has loaded the Secret.
const RETRY: Duration = Duration::from_millis(500);
const HINT: &str = "Check that the address is the ingress controller's, and that it has loaded the Secret.";

/// `issued` if the address serves the site's certificate, else `NotServedYet`.
pub async fn confirm(
    cx: &Look<'_>,
    site: &Site<'_>,
    (host, port): &(String, u16),
    issued: Verdict,
    worded: impl Fn(Verdict) -> Verdict,
) -> Result<Verdict, Fault> {
    let address = format!("{}:{port}", bracketed(host));
    let not_yet = |why: &str| {
        let message = format!("the certificate is issued, but {address} {why}");
        worded(Verdict::pending(reason::NOT_SERVED_YET, message).hint(HINT))
    };
    let silence = "does not answer a TLS handshake";
    let attempt = tokio::time::timeout(HANDSHAKE_LIMIT, presented(host, *port, server_name(site, host)));
    let chain = match cx.report_while(attempt, SLOW_HANDSHAKE, || Some(not_yet(silence))).await? {
        Ok(Ok(chain)) => chain,
        Ok(Err(_)) | Err(_) => Err(silence.to_owned()),
    };
    Ok(match chain.and_then(|chain| recognise(&chain, site, issued)) {
        Ok(mut served) => {
            served.message += &format!("; {address} serves it");
            worded(served)
        }
        Err(why) => {
            cx.again_in(RETRY);
            not_yet(&why)
        }
    })
}

fn server_name(site: &Site, fallback: &str) -> String {
    let under_wildcard =
        || Some(format!("www.{}", site.certificate?.names().find_map(|name| name.strip_prefix("*."))?));
    site.host.clone().or_else(under_wildcard).unwrap_or_else(|| fallback.to_owned())
}

pub async fn presented(host: &str, port: u16, server_name: String) -> Result<Chain, String> {
    let stream = dial(host, port).await.map_err(|error| format!("cannot be reached: {error}"))?;
    let inspection = inspect(stream, &server_name).await;
    match (inspection.outcome, inspection.chain) {
        (Err(error), _) if !inspection.wants_client_certificate => {
            Err(format!("fails the TLS handshake: {error}"))
        }
        (_, chain) => chain.ok_or_else(|| "presents no certificate".to_owned()),
    }
}

fn recognise(chain: &Chain, site: &Site, issued: Verdict) -> Result<Verdict, String> {
    let (leaf, certificate) =
        chain.leaf().zip(site.certificate).ok_or("presents a certificate that cannot be read")?;
    let status = certificate.object().status();
    let (not_before, not_after) = (time(&status["notBefore"]), time(&status["notAfter"]));
    let is_named =
        |name: &str| chain.covers(name) || leaf.names.iter().any(|served| served.eq_ignore_ascii_case(name));
    if certificate.alternative_names().all(is_named)
        && not_before.is_none_or(|time| time == leaf.not_before)
        && not_after.map_or(!leaf.self_signed, |time| time == leaf.not_after)
    {
        return Ok(match not_after {
            Some(_) => issued,
            None => issued.unverified(
                "validity",
                "the status has no notAfter, so the served certificate was recognised by its names alone",
            ),
        });
    }
    let signer =
        if leaf.self_signed { "self-signed".to_owned() } else { format!("signed by {}", leaf.issuer) };
    let names = if leaf.names.is_empty() { leaf.subject.clone() } else { some_of(&leaf.names, 3) };
    Err(format!(
        "presents another certificate: for {names}, {signer}, valid from {} until {}",
        leaf.not_before, leaf.not_after
    ))
}
