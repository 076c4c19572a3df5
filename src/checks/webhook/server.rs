//! The verdict on one webhook server, from what was seen of its backends and of the hop to them.

use std::net::IpAddr;

use serde_json::Value;

use super::last_hop::Hop;
use super::plan::{Plan, PlanStage};
use super::real_call::RealCall;
use super::registration::Server;
use super::{backend, chain};
use crate::backends::service_address::Routed;
use crate::backends::{self, BackendReport, Routing, doubt, is_own_address};
use crate::options::checks::webhook::{Depth, Webhook};
use crate::probe::ProbeResult;
use health::verdict::{Caveat, Verdict, reason};
use text::{count, some_of};

/// All that is known of a server whose Service leads somewhere.
pub struct Observed<'a> {
    pub plan: &'a Plan<'a>,
    pub routing: &'a Routing,
    /// For each backend.
    pub results: Vec<Option<ProbeResult>>,
    pub hop: Option<Hop>,
    pub options: &'a Webhook,
    /// The API server's URL.
    pub api_server: &'a str,
}

/// The verdict when the chain breaks at the Service.
pub fn unrouted(server: &Server, mut verdict: Verdict) -> Verdict {
    // These words are the API server's, quoted from the workload's status or events.
    let blocks = |name| verdict.message.contains(&format!("failed calling webhook \"{name}\""));
    if let Some(hook) = server.hooks.iter().find(|hook| blocks(&hook.name)) {
        verdict.message = format!("the webhook blocks its own pods: {}", verdict.message);
        verdict.hint = format!(
            "Exclude the webhook's own namespace or pods in {}, with a namespaceSelector or objectSelector.",
            hook.registered_by
        );
    } else if verdict.reason == reason::SERVICE_NOT_FOUND {
        verdict.hint =
            "Apply the Service, or delete the webhook's configuration if its operator was removed.".into();
    }
    let chain = chain::broken_at_service(server, &verdict);
    verdict.chain(chain)
}

impl<'a> Observed<'a> {
    pub fn reports(&self) -> Vec<BackendReport<'a>> {
        let is_proven = self.hop.as_ref().is_some_and(Hop::is_answered) && self.has_one_backend();
        let pairs = self.routing.backends.iter().zip(&self.results);
        let reports = pairs.map(|(backend, seen)| {
            let is_proven = is_proven && backend.address.is_some();
            backend::examine(backend, seen.as_ref(), &self.plan.bundles, self.options.probe, is_proven)
        });
        let mut reports: Vec<_> = reports.collect();
        backends::blame_foreign_pods(&mut reports, self.routing, "webhook");
        reports
    }

    /// One call meets one backend, so it speaks for a backend only where there is no other.
    fn has_one_backend(&self) -> bool {
        !self.routing.has_terminating_pods && self.plan.targets.iter().flatten().count() == 1
    }

    /// Whether the backends are sound, or the API server's own call might show that they are.
    pub fn is_up_to_the_last_hop(&self) -> bool {
        let is_doubtful = |seen: &ProbeResult| seen.may_be_our_route() || seen.failure.is_none();
        match self.sound_backends(&self.reports()) {
            Ok(_) => true,
            Err(verdict) => {
                [reason::NO_ROUTE, reason::CONNECTION_REFUSED, reason::BACKEND_TIMEOUT]
                    .contains(&verdict.reason)
                    && self.has_one_backend()
                    && self.results.iter().flatten().all(is_doubtful)
            }
        }
    }

    /// None while the backends are sound and the last hop is still to be seen.
    pub fn verdict(&self, reports: &[BackendReport]) -> Option<Verdict> {
        let (server, routing) = (self.plan.server, self.routing);
        let was_diverted = self.results.iter().flatten().any(|seen| seen.was_diverted);
        let objection = self.hop.as_ref().and_then(|hop| hop.objection(server, routing, was_diverted));
        let mut verdict = match (self.sound_backends(reports), self.plan.stage.get()) {
            (Err(verdict), _) if verdict.reason == reason::NO_ROUTE => objection.unwrap_or(verdict),
            (Err(verdict), _) => verdict,
            (Ok(_), PlanStage::Settling) => Verdict::pending(
                reason::ENDPOINTS_SETTLING,
                format!(
                    "the endpoints of {} have just changed, and nodes may still use the old",
                    server.destination
                ),
            )
            .hint("This passes about two seconds after the last change."),
            (Ok(sound), PlanStage::LastHop { is_early })
                if self.hop.is_some() || self.options.probe == Depth::None =>
            {
                objection.unwrap_or_else(|| self.pass(reports, sound, is_early, was_diverted))
            }
            (Ok(_), _) => return None,
        };
        let of_backends = reports.iter().flat_map(|report| &report.verdict.caveats).chain(&routing.caveats);
        verdict.caveats =
            of_backends.chain(verdict.caveats.iter().filter(|_| verdict.is_ready())).cloned().collect();
        let is_routed = match self.hop.as_ref().and_then(|hop| hop.routed.as_ref()) {
            None | Some(Routed::Unknown) => None,
            Some(routed) => Some(*routed == Routed::Yes),
        };
        let chain = chain::to_backends(server, routing, reports, &verdict);
        Some(verdict.detail("service_routed", is_routed).chain(chain))
    }

    pub fn details(&self, reports: &[BackendReport]) -> Vec<Value> {
        reports
            .iter()
            .zip(&self.results)
            .map(|(report, seen)| backend::details(report, seen.as_ref()))
            .collect()
    }

    fn sound_backends(&self, reports: &[BackendReport]) -> Result<usize, Verdict> {
        let owner = self.plan.server.destination.to_string();
        let sound = backends::conclude(&owner, reports, self.options.min_count)
            .map_err(|verdict| if self.is_beyond_reach() { doubt(verdict) } else { verdict })?;
        // A pod is at least known to be Ready. Of a mere address, nothing at all is known.
        let is_unseen =
            |report: &BackendReport| report.verified.is_empty() && report.backend.pod_key.is_none();
        if self.options.probe != Depth::None && reports.iter().all(is_unseen) {
            let why = some_of(
                reports.iter().filter_map(|report| report.verdict.caveats.first().map(Caveat::warning)),
                1,
            );
            return Err(doubt(Verdict::unknown(reason::NO_ROUTE, why)));
        }
        Ok(sound)
    }

    /// Managed control planes call webhooks on their own loopback address, which is not this host's.
    fn is_beyond_reach(&self) -> bool {
        let host = self.plan.server.destination.server_name();
        let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
        let is_here =
            |url: http::Uri| is_own_address(url.host().unwrap_or_default().trim_matches(['[', ']']));
        is_loopback && !self.api_server.parse().is_ok_and(is_here)
    }

    fn pass(&self, reports: &[BackendReport], sound: usize, is_early: bool, was_diverted: bool) -> Verdict {
        let destination = &self.plan.server.destination;
        let is_verified =
            |step: &&str| reports.iter().filter(|r| r.is_sound()).all(|r| r.verified.contains(step));
        let (mut verified, mut unverified): (Vec<_>, Vec<_>) =
            backend::steps(self.options.probe).iter().copied().partition(is_verified);
        let (call, routed) =
            self.hop.as_ref().map_or((None, None), |hop| (hop.call.as_ref(), hop.routed.as_ref()));
        let is_answered = matches!(call, Some(RealCall::Answered { .. }));
        let doubt = if destination.service().is_none() || is_answered {
            None
        } else if self.routing.is_headless {
            Some("it is headless, which only an API server with --enable-aggregator-routing can call")
        } else if self.routing.is_alias {
            Some("it is an ExternalName, which an API server with --enable-aggregator-routing cannot call")
        } else {
            was_diverted.then_some("the API server has an HTTPS_PROXY, and its NO_PROXY may lack .svc")
        };
        if destination.service().is_some() {
            let is_seen = is_answered || (routed == Some(&Routed::Yes) && doubt.is_none());
            if is_seen { &mut verified } else { &mut unverified }.push("service");
        }

        let backends = format!("{} of {destination}", count(sound, "backend"));
        let mut verdict = match &verified[..] {
            [] => {
                Verdict::ready(reason::UNVERIFIED, format!("{backends} ready, by the cluster's word alone"))
            }
            _ => Verdict::ready(
                reason::ANSWERING,
                format!("{backends} answering; verified: {}", verified.join(", ")),
            ),
        };
        match call {
            Some(RealCall::Answered { object }) => {
                verdict.append(&format!("the API server called it in a dry run of {object}"));
                verdict = verdict.detail("end_to_end", object.as_str());
            }
            Some(RealCall::Impossible(why) | RealCall::Inconclusive(why))
                if unverified.contains(&"service") =>
            {
                let cause = doubt.unwrap_or("this host cannot try its address");
                verdict.append(&format!("the Service went unverified: {cause}, and {why}"));
            }
            _ => {}
        }
        for what in unverified {
            let warning = match (what, self.options.probe) {
                ("service", _) => format!(
                    "the {destination} could not be verified: {}",
                    doubt.unwrap_or("this host cannot try its address")
                ),
                (_, Depth::None) => {
                    "`probe: none`: no connection, certificate or HTTP answer was verified".to_owned()
                }
                _ => continue,
            };
            verdict = verdict.unverified(what, warning);
        }
        if self.options.probe == Depth::None {
            verdict =
                verdict.warning("`probe: none`: no connection, certificate or HTTP answer was verified");
        }
        if is_early {
            verdict = verdict.warning(format!(
                "the endpoints of {destination} have just changed, and there was no time to let routing settle"
            ));
        }
        verdict
    }
}
