//! `webhook`: follows the chain that the API server follows, from the registration to each backend.

mod backend;
mod chain;
mod conversion;
mod last_hop;
mod memory;
mod plan;
mod real_call;
mod registration;
mod scope;
mod server;
mod trust;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use serde_json::Value;

use super::Check;
use super::parts;
use crate::backends::{Failure, Route, Routing};
use crate::cluster::pace::hedged;
use crate::cluster::{Fault, Key, Look, clock};
use crate::options::checks::webhook::{self as options, Depth, WebhookSubject};
use crate::probe::{Probe, ProbeResult, Target};
use health::verdict::{Caveat, Part, Verdict, reason};
use last_hop::{HopKey, LastHops};
use memory::{Memory, PATIENCE, ProbeOutcome, ProbeProgress};
use plan::{Plan, PlanStage};
use registration::{Registrations, Server};
use server::Observed;
use text::count;

const HEDGE: Duration = Duration::from_millis(1500);
/// What the look after a settling needs before the deadline, besides its round trips and probes.
const LAST_LOOK: Duration = Duration::from_secs(1);

pub struct Webhook {
    options: options::Webhook,
    service: Option<Key>,
    default_namespace: String,
    probes: Memory<Target, ProbeResult>,
    last_hops: LastHops,
}

impl ProbeOutcome for ProbeResult {
    fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    fn is_cheap_to_repeat(&self) -> bool {
        matches!(self.failure, Some((Failure::Refused | Failure::Gone, _)))
    }
}

impl Webhook {
    pub fn new(options: &options::Webhook, default_namespace: &str) -> Self {
        let service = match &options.subject {
            WebhookSubject::Service { namespace, name } => Some(Key {
                name: name.clone(),
                namespace: namespace.as_deref().unwrap_or(default_namespace).to_owned(),
            }),
            _ => None,
        };
        Self {
            options: options.clone(),
            service,
            default_namespace: default_namespace.to_owned(),
            probes: Memory::new(),
            last_hops: LastHops::new(),
        }
    }

    /// Probes the backends and then, once the endpoints have settled, the hop to them.
    async fn gather(&self, cx: &Look<'_>, plan: &Plan<'_>) -> Result<(), Fault> {
        let Ok(routing) = &plan.routing else {
            return Ok(());
        };
        try_join_all(plan.targets.iter().flatten().map(|target| self.probe(cx, plan, target))).await?;
        let Some(observed) = self.observed(cx, plan, routing).filter(Observed::is_up_to_the_last_hop) else {
            return Ok(());
        };
        let unsettled_for = routing.unsettled_for(clock::now()).filter(|_| !plan.server.is_advisory);
        let needed = LAST_LOOK + cx.client().round_trip() * 16 + self.probes.slowest() * 4;
        let to_spare = cx.time_left().saturating_sub(needed);
        if let Some(wait) = unsettled_for.filter(|_| !to_spare.is_zero()) {
            cx.again_in(wait.min(to_spare));
            plan.stage.set(PlanStage::Settling);
            self.last_hops.sampler.doubt();
            return Ok(());
        }
        plan.stage.set(PlanStage::LastHop { is_early: unsettled_for.is_some() });
        if self.options.probe == Depth::None {
            return Ok(());
        }
        let reaches_pods = observed.results.iter().flatten().any(
            |seen| matches!(&seen.certificate, Ok((chain, Route::Direct)) if plan.bundles.accepts(chain)),
        );
        let home = plan.server.destination.service().map_or(&self.default_namespace, |key| &key.namespace);
        let home = self.options.end_to_end.then_some(home.as_str());
        self.last_hops.refresh(cx, plan, routing, reaches_pods, home).await
    }

    async fn probe(&self, cx: &Look<'_>, plan: &Plan<'_>, target: &Target) -> Result<(), Fault> {
        let is_trusted = &|chain: &_| plan.bundles.accepts(chain);
        let probe = Probe { cx, target, is_trusted, on_reply: &|| self.probes.note_answer(target) };
        let run = async |_, allowed: Duration| {
            let seen = hedged(probe.run(), allowed.max(HEDGE), || probe.run()).await?;
            // What we could not see may have been hidden by an outage of the API server.
            if matches!((&seen.failure, &seen.certificate), (Some((Failure::Silent, _)), _) | (None, Err(_)))
            {
                cx.ping_api_server().await?;
            }
            Ok(seen)
        };
        self.probes.refresh(cx, target, run).await
    }

    /// None while a probe is under way that may yet answer in good time.
    fn observed<'a>(&'a self, cx: &'a Look, plan: &'a Plan, routing: &'a Routing) -> Option<Observed<'a>> {
        let result = |target| match self.probes.progress(target) {
            ProbeProgress::UnderWay => None,
            ProbeProgress::Done(seen) => Some(seen),
            // The API server would wait longer, so silence is a verdict only when we cannot.
            ProbeProgress::Overdue { has_answered: false } if cx.time_left() < PATIENCE * 2 => {
                Some(ProbeResult::failed(Failure::Silent, Route::Proxy))
            }
            ProbeProgress::Overdue { .. } => Some(ProbeResult::failed(Failure::Overdue, Route::Proxy)),
        };
        let results =
            plan.targets.iter().map(|target| target.as_ref().map_or(Some(None), |t| result(t).map(Some)));
        let has_reached_hop = matches!(plan.stage.get(), PlanStage::LastHop { .. });
        Some(Observed {
            plan,
            routing,
            results: results.collect::<Option<_>>()?,
            hop: has_reached_hop.then(|| self.last_hops.seen(&HopKey::of(plan.server, routing))).flatten(),
            options: &self.options,
            api_server: &cx.client().access.server,
        })
    }

    /// With its entries for `details.backends`. Whatever is at fault gets probed again.
    fn judge_server(&self, cx: &Look, plan: &Plan) -> Option<(Verdict, Vec<Value>)> {
        let routing = match &plan.routing {
            Ok(routing) => routing,
            Err(verdict) => return Some((server::unrouted(plan.server, verdict.clone()), Vec::new())),
        };
        let observed = self.observed(cx, plan, routing)?;
        let reports = observed.reports();
        let verdict = observed.verdict(&reports)?;
        if !verdict.is_ready() && verdict.reason != reason::ENDPOINTS_SETTLING {
            let is_hop_at_fault = observed.hop.is_some() && verdict.reason != reason::NO_ROUTE;
            let spares_the_sound = is_hop_at_fault || reports.iter().any(|report| !report.verdict.is_ready());
            for (report, target) in reports.iter().zip(&plan.targets) {
                if let Some(target) =
                    target.as_ref().filter(|_| !(spares_the_sound && report.verdict.is_ready()))
                {
                    self.probes.retry(cx, target);
                }
            }
            if observed.hop.is_some() {
                self.last_hops.retry(cx, &HopKey::of(plan.server, routing));
            }
        }
        Some((verdict, observed.details(&reports)))
    }

    fn judge(&self, cx: &Look, plans: &[Plan]) -> Option<Verdict> {
        let (mut judged, mut backends) = (Vec::new(), Vec::new());
        for plan in plans {
            if let Some((verdict, own)) = self.judge_server(cx, plan) {
                backends.extend(own.iter().cloned());
                judged.push((plan.server, verdict.detail("backends", own)));
            }
        }
        let is_complete = judged.len() == plans.len();
        let webhooks: Value =
            plans.iter().flat_map(|plan| &plan.server.hooks).map(|hook| hook.name.as_str()).collect();
        let verdict = match &judged[..] {
            [(_, verdict)] if plans.len() == 1 && self.options.subject != WebhookSubject::All => {
                verdict.clone()
            }
            _ => self.combine(judged, plans.len()),
        };
        (is_complete || !verdict.is_ready())
            .then(|| verdict.detail("backends", backends).detail("webhooks", webhooks))
    }

    fn combine(&self, mut judged: Vec<(&Server, Verdict)>, total: usize) -> Verdict {
        let sound = judged.iter().filter(|(_, verdict)| verdict.is_ready()).count();
        let mut summary = format!("{sound} of {} sound", count(total, "webhook server"));
        let unverified =
            judged.iter().filter(|(_, verdict)| verdict.unverified_links().contains("service")).count();
        if unverified > 0 {
            summary += &format!("; {} went unverified", count(unverified, "Service"));
        }
        // What passes by itself is named after what does not.
        judged.sort_by_key(|(_, verdict)| {
            (
                verdict.is_ready(),
                [reason::ENDPOINTS_SETTLING, reason::AWAITING_ANSWER].contains(&verdict.reason),
            )
        });
        // Among all of a cluster's webhooks, our own lack of a route to some must not fail the rest.
        let excuses_no_route = self.options.subject == WebhookSubject::All && sound > 0;
        let parts = judged.into_iter().map(|(server, verdict)| part(server, verdict, excuses_no_route));
        parts::combine(parts.collect(), Verdict::ready(reason::ANSWERING, summary))
    }
}

fn part(server: &Server, verdict: Verdict, excuses_no_route: bool) -> Part {
    let source = server.hooks.first().map(|hook| hook.registered_by.as_str()).unwrap_or_default();
    let target = format!("{} ({source})", server.destination);
    let excuse = if server.is_advisory && !verdict.is_ready() {
        "has failurePolicy: Ignore"
    } else if excuses_no_route && verdict.reason == reason::NO_ROUTE {
        "could not be verified"
    } else {
        return Part { target, verdict };
    };
    let warning = format!("{target}, which {excuse}: {}: {}", verdict.reason, verdict.message);
    Part { target, verdict: Verdict::ready(reason::ANSWERING, "").warning(warning) }
}

#[async_trait(?Send)]
impl Check for Webhook {
    fn target(&self) -> String {
        match (&self.service, &self.options.subject) {
            (Some(service), _) => service.to_string(),
            (_, WebhookSubject::Configuration(name)) => name.clone(),
            _ => "all".to_owned(),
        }
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let (subject, service) = (&self.options.subject, self.service.as_ref());
        let registrations = Registrations::read(cx, subject, service).await?;
        let servers = registrations.servers(subject);
        let unread = registrations.unread.as_ref().map(|fault| {
            Caveat::unverified(
                "conversion webhooks",
                format!("conversion webhooks could not be checked: {}", fault.message),
            )
        });
        if servers.is_empty() {
            let verdict = Registrations::read(cx, subject, None).await?.none_found(subject, service);
            return Ok(verdict.with_caveats(unread));
        }
        let plans =
            try_join_all(servers.iter().map(|server| Plan::make(cx, server, self.options.probe))).await?;
        self.probes.keep_only(plans.iter().flat_map(|plan| plan.targets.iter().flatten()));
        let hops = plans.iter().filter_map(|plan| Some(HopKey::of(plan.server, plan.routing.as_ref().ok()?)));
        self.last_hops.keep_only(&Vec::from_iter(hops));
        let gathered = try_join_all(plans.iter().map(|plan| self.gather(cx, plan)));
        let so_far = || self.judge(cx, &plans).map(|verdict| verdict.with_caveats(unread.clone()));
        match cx.report_while(gathered, PATIENCE, so_far).await? {
            Ok(gathered) => {
                gathered.and_then(|_| so_far().ok_or_else(|| Fault::unavailable("a probe left no result")))
            }
            Err(verdict) => Ok(verdict),
        }
    }
}
