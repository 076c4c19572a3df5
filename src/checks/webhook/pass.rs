//! What a webhook's pass says: the steps that were verified, and a warning for those that were not.

use super::registration::Destination;
use crate::options::checks::webhook::Depth;
use crate::probe::api_server::ProbeResult;
use crate::probe::{BackendReport, Observed, RealCall};
use health::verdict::{Caveat, Verdict, reason};

/// The steps of a call, in their order.
const STEPS: [&str; 4] = ["connection", "tls", "trust", "http"];

pub fn describe(
    mut pass: Verdict,
    destination: &Destination,
    depth: Depth,
    reports: &[BackendReport],
    observed: &Observed<ProbeResult>,
) -> Verdict {
    let is_service = destination.service().is_some();
    if depth == Depth::None {
        let warning = format!("the {destination} was not probed, because of `probe: none`");
        let steps = STEPS.into_iter().chain(is_service.then_some("service"));
        return by_readiness_alone(pass).with_caveats(steps.map(|step| Caveat::unverified(step, &warning)));
    }
    let healthy = || reports.iter().filter(|report| report.is_healthy());
    let steps = STEPS.into_iter().filter(|step| depth == Depth::Http || *step != "http");
    let (mut verified, unseen): (Vec<_>, Vec<_>) =
        steps.partition(|step| healthy().all(|report| report.verified.contains(step)));
    // What kept us from the certificate has kept us from the steps before it, so one warning does for all.
    let trust = pass.caveats.iter().find(|caveat| matches!(caveat, Caveat::Unverified { what: "trust", .. }));
    if let Some(warning) = trust.map(|caveat| caveat.warning().to_owned()) {
        pass = pass.with_caveats(unseen.into_iter().map(|step| Caveat::unverified(step, &warning)));
    }

    let why_unverified = why_service_is_unverified(observed).filter(|_| is_service);
    verified.extend((is_service && why_unverified.is_none()).then_some("service"));
    if verified.is_empty() {
        pass = by_readiness_alone(pass);
    } else {
        pass.message += &format!(" answering; verified: {}", verified.join(", "));
    }
    if let Some(RealCall::Answered { object, .. }) = observed.real_call() {
        pass.append(&format!("the API server called it in a dry run of {object}"));
        pass = pass.detail("end_to_end", object.as_str());
    }
    if let Some(why) = why_unverified {
        pass.append(&format!("the Service went unverified: {why}"));
        pass = pass.unverified("service", format!("the {destination} could not be verified: {why}"));
    }
    pass
}

fn by_readiness_alone(pass: Verdict) -> Verdict {
    Verdict {
        reason: reason::UNVERIFIED,
        message: pass.message.clone() + " Ready, but no answer was seen",
        ..pass
    }
}

fn why_service_is_unverified(observed: &Observed<ProbeResult>) -> Option<String> {
    let (RealCall::Impossible(no_call) | RealCall::Inconclusive(no_call)) = observed.real_call()? else {
        return None;
    };
    let cause = if observed.routing.is_headless {
        "it is headless, which only an API server with --enable-aggregator-routing can call"
    } else if observed.routing.is_alias {
        "it is an ExternalName, which an API server with --enable-aggregator-routing cannot call"
    } else if observed.seen.iter().flatten().any(|seen| seen.was_diverted) {
        "the API server has an HTTPS_PROXY, and its NO_PROXY may lack .svc"
    } else if observed.is_routed() == Some(true) {
        return None;
    } else {
        "this host cannot try its address"
    };
    Some(format!("{cause}, and {no_call}"))
}
