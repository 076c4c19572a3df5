//! `webhook`: follows the chain that the API server follows, from the registration to each backend.

mod backend;
mod chain;
mod conversion;
mod pass;
mod protocol;
mod real_call;
mod registration;
mod scope;
mod trust;

use async_trait::async_trait;
use futures::future::try_join_all;
use serde_json::Value;

use super::{Check, parts};
use crate::cluster::{Fault, Key, Look};
use crate::options::checks::server::Port;
use crate::options::checks::webhook::{self as options, WebhookSubject};
use crate::probe::api_server::{ProbeResult, Target};
use crate::probe::{self, Prober, Routing};
use health::object::items;
use health::verdict::{Caveat, Part, Verdict, reason};
use protocol::AsApiServer;
use registration::{Destination, Registrations, Server};
use text::count;

pub struct Webhook {
    options: options::Webhook,
    service: Option<Key>,
    default_namespace: String,
    prober: Prober<Target, ProbeResult>,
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
        let (options, default_namespace) = (options.clone(), default_namespace.to_owned());
        Self { options, service, default_namespace, prober: Prober::default() }
    }

    /// The inner error is a Service that leads to no backend.
    async fn follow<'a>(
        &'a self,
        cx: &Look<'_>,
        server: &'a Server,
    ) -> Result<Result<probe::Server<AsApiServer<'a>>, Verdict>, Fault> {
        let routing = match &server.destination {
            Destination::Service { key, port } => probe::follow(cx, key, &Port::Number(*port)).await?,
            Destination::Url { port, .. } => Ok(Routing::to_host(&server.destination.server_name(), *port)),
        };
        Ok(routing.map(|routing| probe::Server {
            name: server.destination.to_string(),
            routing,
            protocol: AsApiServer::new(cx, server, &self.options, &self.default_namespace),
            min_count: self.options.min_count,
            is_advisory: server.is_advisory,
        }))
    }

    /// None while some servers are still being probed and the others are healthy.
    fn judge(&self, servers: &[Server], judged: Vec<(&Server, Verdict)>) -> Option<Verdict> {
        let is_complete = judged.len() == servers.len();
        let backends = judged.iter().filter_map(|(_, verdict)| verdict.details.get("backends"));
        let backends: Value = backends.flat_map(items).cloned().collect();
        let webhooks: Value =
            servers.iter().flat_map(|server| &server.hooks).map(|hook| hook.name.as_str()).collect();
        let verdict = match &judged[..] {
            [(_, verdict)] if servers.len() == 1 && self.options.subject != WebhookSubject::All => {
                verdict.clone()
            }
            _ => self.combine(judged, servers.len()),
        };
        (is_complete || !verdict.is_ready())
            .then(|| verdict.detail("backends", backends).detail("webhooks", webhooks))
    }

    fn combine(&self, mut judged: Vec<(&Server, Verdict)>, total: usize) -> Verdict {
        let healthy = judged.iter().filter(|(_, verdict)| verdict.is_ready()).count();
        let mut summary = format!("{healthy} of {} healthy", count(total, "webhook server"));
        let unverified =
            judged.iter().filter(|(_, verdict)| verdict.unverified_links().contains("service")).count();
        if unverified > 0 {
            summary += &format!("; {} went unverified", count(unverified, "Service"));
        }
        // What passes by itself is named after what does not.
        judged.sort_by_key(|(_, verdict)| (verdict.is_ready(), !verdict.reason.is_fault()));
        // Among all of a cluster's webhooks, our own lack of a route to some must not fail the rest.
        let excuses_no_route = self.options.subject == WebhookSubject::All && healthy > 0;
        let parts = judged.into_iter().map(|(server, verdict)| part(server, verdict, excuses_no_route));
        parts::combine(parts.collect(), Verdict::ready(reason::ANSWERING, summary))
    }
}

fn part(server: &Server, verdict: Verdict, excuses_no_route: bool) -> Part {
    let source = server.hooks.first().map(|hook| hook.registered_by.as_str()).unwrap_or_default();
    let target = format!("{} ({source})", server.destination);
    let warning = |excuse| format!("{target}, which {excuse}: {}: {}", verdict.reason, verdict.message);
    let caveat = if verdict.reason == reason::NO_ROUTE && (excuses_no_route || server.is_advisory) {
        Caveat::unverified("connection", warning("could not be verified"))
    } else if server.is_advisory && !verdict.is_ready() {
        Caveat::Warning(warning("has failurePolicy: Ignore"))
    } else {
        return Part { target, verdict };
    };
    Part { target, verdict: Verdict::ready(reason::ANSWERING, "").with_caveats([caveat]) }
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
        let (mut probed, mut broken) = (Vec::new(), Vec::new());
        for followed in try_join_all(servers.iter().map(|server| self.follow(cx, server))).await? {
            broken.push(followed.map(|server| probed.push(server)).err());
        }
        let combine = |verdicts: Vec<Option<Verdict>>| {
            let mut verdicts = verdicts.into_iter();
            let judged = servers.iter().zip(&broken).filter_map(|(server, broken)| match broken {
                Some(verdict) => Some((server, chain::broken_at_service(server, verdict.clone()))),
                None => Some((server, chain::to_backends(server, verdicts.next()??))),
            });
            Some(self.judge(&servers, judged.collect())?.with_caveats(unread.clone()))
        };
        self.prober.look(cx, &probed, combine).await
    }
}
