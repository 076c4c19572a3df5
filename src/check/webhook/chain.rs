//! The chain from a registration to its backends, as the tree that `details.chain` holds.

use serde_json::{Value, json};

use super::backend::Finding;
use super::registration::{Destination, Site};
use super::service::Routing;
use crate::text::{count, some_of};
use crate::verdict::Verdict;

pub fn broken_at_service(site: &Site, verdict: &Verdict) -> Value {
    registration(site, true, link(site.destination.to_string(), Some(false), &verdict.reason, Vec::new()))
}

fn link(name: String, ok: Option<bool>, note: &str, behind: Vec<Value>) -> Value {
    json!({"name": name, "ok": ok, "note": note, "behind": behind})
}

fn registration(site: &Site, ok: bool, destination: Value) -> Value {
    let mut sources: Vec<_> = site.hooks.iter().map(|hook| &hook.registered_by).collect();
    sources.dedup();
    let note = if ok { count(site.hooks.len(), "webhook") } else { "CaBundleMissing".to_owned() };
    link(some_of(sources, 2), Some(ok), &note, vec![destination])
}

pub fn to_backends(site: &Site, routing: &Routing, findings: &[Finding], verdict: &Verdict) -> Value {
    let backends = findings.iter().map(|finding| {
        let address = finding.backend.address.as_ref().filter(|_| finding.backend.pod_key.is_some());
        let name =
            finding.backend.name() + &address.map(|(host, _)| format!(" at {host}")).unwrap_or_default();
        match finding.verdict.reason.as_str() {
            "CaBundleMissing" => link(name, None, "not trusted without a caBundle", Vec::new()),
            _ if !finding.verdict.is_ready() => link(name, Some(false), &finding.verdict.reason, Vec::new()),
            _ if finding.verified.is_empty() => link(name, None, "not verified", Vec::new()),
            _ => link(name, Some(true), &finding.verified.join(", "), Vec::new()),
        }
    });
    let mut backends: Vec<_> = backends.collect();
    let is_routed = verdict.reason != "ServiceNotRouted";
    let destination = match (&site.destination, &mut backends[..]) {
        (Destination::Url { .. }, [only]) => {
            only["name"] = site.destination.to_string().into();
            only.take()
        }
        _ => link(
            site.destination.to_string(),
            Some(is_routed),
            if is_routed { &routing.summary } else { &verdict.reason },
            backends,
        ),
    };
    registration(site, verdict.reason != "CaBundleMissing", destination)
}
