//! The chain from a registration to its backends, as the tree that `details.chain` holds.

use super::registration::{Destination, Server};
use crate::backends::{BackendReport, Routing};
use health::verdict::{Link, Verdict, reason};
use text::{count, some_of};

pub fn broken_at_service(server: &Server, verdict: &Verdict) -> Link {
    registration(server, true, destination(server, Some(false), verdict.reason.as_str(), Vec::new()))
}

pub fn to_backends(server: &Server, routing: &Routing, reports: &[BackendReport], verdict: &Verdict) -> Link {
    let backends = reports.iter().map(|report| match report.verdict.reason == reason::CA_BUNDLE_MISSING {
        true => Link { ok: None, note: "not trusted without a caBundle".to_owned(), ..report.link() },
        false => report.link(),
    });
    let backends: Vec<_> = backends.collect();
    let last_hop = [reason::SERVICE_NOT_ROUTED, reason::ENDPOINTS_SETTLING, reason::WEBHOOK_UNAVAILABLE];
    let link = match (&server.destination, &backends[..]) {
        _ if last_hop.contains(&verdict.reason) => {
            destination(server, Some(false), verdict.reason.as_str(), backends)
        }
        (Destination::Url { .. }, [only]) => Link { name: server.destination.to_string(), ..only.clone() },
        _ => destination(server, Some(true), &routing.summary, backends),
    };
    registration(server, verdict.reason != reason::CA_BUNDLE_MISSING, link)
}

fn destination(server: &Server, ok: Option<bool>, note: &str, behind: Vec<Link>) -> Link {
    Link { name: server.destination.to_string(), ok, note: note.to_owned(), behind }
}

fn registration(server: &Server, ok: bool, destination: Link) -> Link {
    let mut sources: Vec<_> = server.hooks.iter().map(|hook| &hook.registered_by).collect();
    sources.dedup();
    let note = if ok { count(server.hooks.len(), "webhook") } else { reason::CA_BUNDLE_MISSING.to_string() };
    Link { name: some_of(sources, 2), ok: Some(ok), note, behind: vec![destination] }
}
