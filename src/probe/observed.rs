//! What was seen of a server's backends and of the hop to them, and the verdict that follows.

use serde_json::Value;

use super::foreign::blame_foreign_pods;
use super::memory::Outcome;
use super::report::{caveats_of, count_healthy};
use super::service_address::Routed;
use super::{BackendReport, Protocol, Routing, Server, no_route};
use health::verdict::{Link, Verdict, reason};
use text::{count, some_of};

pub struct Observed<'a, Seen> {
    pub routing: &'a Routing,
    /// For each backend; none if it is not probed.
    pub seen: Vec<Option<Seen>>,
    pub(super) stage: Stage,
    pub(super) hop: Option<Hop>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Backends,
    Settling,
    LastHop,
}

/// The way from the Service to its backends. Each part is none while it is overdue.
pub(super) struct Hop {
    pub routed: Option<Routed>,
    pub call: Option<RealCall>,
}

/// A call by the server's real client: for a webhook, the API server.
#[derive(Clone, Debug, PartialEq)]
pub enum RealCall {
    /// Accepted or denied: either way the server has answered, at each of these paths.
    Answered {
        object: String,
        paths: Vec<String>,
    },
    Failed(Box<Verdict>),
    /// Why none can be made.
    Impossible(String),
    /// Why this one showed nothing of the server.
    Inconclusive(String),
}

impl Outcome for RealCall {
    fn has_failed(&self) -> bool {
        matches!(self, Self::Failed(_))
    }
}

impl<'a, Seen> Observed<'a, Seen> {
    pub fn real_call(&self) -> Option<&RealCall> {
        self.hop.as_ref()?.call.as_ref()
    }

    pub fn is_real_call_answered(&self) -> bool {
        matches!(self.real_call(), Some(RealCall::Answered { .. }))
    }

    /// Whether the Service's address works from this host, if that is known.
    pub fn is_routed(&self) -> Option<bool> {
        let routed = self.hop.as_ref()?.routed.as_ref()?;
        (*routed != Routed::Unknown).then(|| *routed == Routed::Yes)
    }

    pub(super) fn reports<P: Protocol<Seen = Seen>>(&self, server: &Server<P>) -> Vec<BackendReport<'a>> {
        let mut reports = Vec::from_iter(self.routing.backends.iter().map(BackendReport::new));
        for (report, seen) in reports.iter_mut().zip(&self.seen) {
            server.protocol.examine(report, seen.as_ref(), self);
        }
        blame_foreign_pods(&mut reports, self.routing, P::NOUN);
        reports
    }

    /// The error is the verdict on backends that will not do.
    pub(super) fn count_healthy<P>(
        &self,
        server: &Server<P>,
        reports: &[BackendReport],
    ) -> Result<usize, Verdict> {
        let healthy = count_healthy(&server.name, reports, server.min_count)?;
        // A pod is at least known to be Ready. Of a mere address, nothing at all is known.
        let is_unseen =
            |report: &BackendReport| report.verified.is_empty() && report.backend.pod_key.is_none();
        if self.seen.iter().any(Option::is_some) && reports.iter().all(is_unseen) {
            let why = reports.iter().filter_map(|report| Some(report.verdict.caveats.first()?.warning()));
            return Err(no_route(Verdict::unknown(reason::NO_ROUTE, some_of(why, 1))));
        }
        Ok(healthy)
    }

    /// None while the backends are healthy and the hop to them is still to be seen.
    pub(super) fn verdict<P: Protocol<Seen = Seen>>(
        &self,
        server: &Server<P>,
        reports: &[BackendReport],
    ) -> Option<Verdict> {
        let caveats = caveats_of(reports).into_iter().chain(self.routing.caveats.clone());
        let (verdict, is_hop_at_fault) =
            match (self.count_healthy(server, reports), self.objection(&server.name)) {
                (Err(verdict), Some(objection)) if verdict.reason == reason::NO_ROUTE => (objection, true),
                (Err(verdict), _) => (verdict, false),
                (Ok(_), Some(objection)) => (objection, true),
                (Ok(_), None) if self.stage == Stage::Settling => (settling(&server.name), true),
                (Ok(_), None) if self.hop.is_none() => return None,
                (Ok(healthy), None) => {
                    let backends = format!("{} of {}", count(healthy, "backend"), server.name);
                    (Verdict::ready(reason::ANSWERING, backends), false)
                }
            };
        let mut verdict = Verdict { caveats: caveats.collect(), ..verdict };
        if verdict.is_ready() {
            verdict = server.protocol.describe_pass(verdict, reports, self);
        }
        let chain = Link {
            name: server.name.clone(),
            ok: Some(!is_hop_at_fault),
            note: if is_hop_at_fault { verdict.reason.to_string() } else { self.routing.summary.clone() },
            behind: reports.iter().map(BackendReport::link).collect(),
        };
        let backends: Value = reports.iter().map(BackendReport::details).collect();
        Some(verdict.detail("backends", backends).detail("service_routed", self.is_routed()).chain(chain))
    }

    /// What is wrong with the hop.
    fn objection(&self, name: &str) -> Option<Verdict> {
        let Hop { routed, call } = self.hop.as_ref()?;
        // An API server with aggregator routing does not use the Service's address. But an address
        // that works now and then is in use, and one call that got through says nothing of the next.
        let is_unused =
            self.is_real_call_answered() && matches!(routed, Some(Routed::No { is_partly: false, .. }));
        let used = routed.as_ref().zip(self.routing.service_address).filter(|_| !is_unused);
        let awaited = |what, hint| {
            Verdict::pending(reason::AWAITING_ANSWER, format!("the backends are healthy, but {what}"))
                .hint(hint)
        };
        used.and_then(|(routed, address)| routed.verdict(name, address)).or_else(|| match (call, routed) {
            (Some(RealCall::Failed(verdict)), _) => Some(*verdict.clone()),
            (None, _) => Some(awaited(
                "the API server has not answered a dry run that calls them",
                "Allow more time. If this lasts, check the API server's route to the webhook.",
            )),
            (_, None) => Some(awaited(
                "the Service's address is slow to answer",
                "Allow more time. If this lasts, check kube-proxy on this node.",
            )),
            _ => None,
        })
    }
}

fn settling(name: &str) -> Verdict {
    let message = format!("the endpoints of {name} have just changed, and nodes may still use the old ones");
    Verdict::pending(reason::ENDPOINTS_SETTLING, message).hint(
        "The check passes up to three seconds after the last change. Give it a longer `timeout`, \
         and if the endpoints keep changing, find the pod that keeps turning Ready and not Ready.",
    )
}
