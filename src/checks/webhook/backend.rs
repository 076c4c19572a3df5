//! The verdict on one backend, from what its probe has seen.

use serde_json::{Map, Value, json};

use super::trust::CaBundles;
use crate::options::checks::webhook::Depth;
use crate::probe::api_server::ProbeResult;
use crate::probe::{BackendReport, Failure};
use health::verdict::Caveat;

/// What the API server's own call has shown.
#[derive(Clone, Copy)]
pub struct Proof {
    /// It has reached this very backend.
    pub of_backend: bool,
    /// It was answered at each path that seemed wrong.
    pub of_paths: bool,
}

/// `seen` is none if the backend was not probed.
pub fn examine(
    report: &mut BackendReport,
    seen: Option<&ProbeResult>,
    bundles: &CaBundles,
    depth: Depth,
    proof: Proof,
) {
    let (backend, is_proven) = (report.backend, proof.of_backend);
    let chain = seen.and_then(ProbeResult::chain);
    report.is_intended = chain.is_some_and(|chain| bundles.is_named_in(chain));
    let judged = chain.map(|chain| bundles.judge(chain));
    let failure =
        seen.filter(|seen| !(proof.of_paths || (is_proven && seen.may_be_our_route()))).and_then(|seen| {
            // A route that is sure to be the backend's own is not worth a word.
            seen.failure.clone().map(|(failure, route)| (failure, (!seen.is_certain).then_some(route)))
        });
    let is_after_trust = matches!(failure, Some((Failure::Dropped(_) | Failure::BadResponse { .. }, _)));
    // A handshake ends at a bad certificate, which is then the cause to name.
    let is_certificate_first =
        matches!((&failure, &judged), (Some((Failure::Handshake(_), _)), Some(Err(_))));
    if let Some((failure, route)) = failure.clone().filter(|_| !is_after_trust && !is_certificate_first) {
        report.fail(failure, route);
        return;
    }
    if let Some(seen) = seen.filter(|_| !is_certificate_first) {
        let has_spoken_tls = chain.is_some() || is_after_trust || seen.http.is_ok();
        if has_spoken_tls || seen.connection.is_ok() || is_proven {
            note(report, "connection", "address", seen.connection.as_ref().err().filter(|_| !is_proven));
        }
        report.verified.extend((has_spoken_tls || is_proven).then_some("tls"));
    }
    if let Some(missing) = bundles.missing(chain.is_some()).filter(|_| backend.address.is_some()) {
        report.verdict = missing;
        return;
    }
    if let Some(seen) = seen {
        let undecided = match judged {
            Some(Err(distrusted)) => {
                distrusted.blame(report);
                return;
            }
            Some(Ok(undecided)) => undecided,
            None => seen.certificate.clone().err(),
        };
        note(report, "trust", "certificate", undecided.as_ref().filter(|_| !(is_proven && bundles.is_one())));
        if depth == Depth::Http && failure.is_none() {
            note(report, "http", "HTTP answer", seen.http.as_ref().err().filter(|_| !is_proven));
        }
    }
    // A Service that publishes unready addresses sends calls to such a pod too.
    if let Some((failure, route)) = failure.or(backend.unreadiness().map(|failure| (failure, None))) {
        report.fail(failure, route);
    }
}

fn note(report: &mut BackendReport, step: &'static str, what: &str, why_unverified: Option<&String>) {
    let who = report.backend.name();
    match why_unverified {
        Some(why) => report
            .verdict
            .caveats
            .push(Caveat::unverified(step, format!("the {what} of {who} could not be verified: {why}"))),
        None => report.verified.push(step),
    }
}

/// For its entry in `details.backends`.
pub fn details(seen: Option<&ProbeResult>) -> Map<String, Value> {
    let route = seen.and_then(|seen| seen.http.as_ref().ok());
    let mut details = Map::from_iter([("http_via".to_owned(), json!(route.map(|route| route.as_str())))]);
    if let Some((chain, route)) = seen.and_then(|seen| seen.certificate.as_ref().ok())
        && let Some(leaf) = chain.leaf()
    {
        let certificate = json!({
            "via": route.as_str(), "subject": leaf.subject, "issuer": leaf.issuer, "names": leaf.names,
            "not_after": leaf.not_after.to_string(), "sha256": leaf.sha256,
        });
        details.insert("certificate".to_owned(), certificate);
    }
    details
}
