//! Puts the registration before the verdict on its server, in the message and in `details.chain`.

use super::registration::{Destination, Server};
use health::verdict::{Link, Verdict, reason};
use text::{count, some_of};

/// For a Service that leads to no backend.
pub fn broken_at_service(server: &Server, mut verdict: Verdict) -> Verdict {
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
    let (name, note) = (server.destination.to_string(), verdict.reason.to_string());
    let service = Link { name, ok: Some(false), note, behind: Vec::new() };
    verdict.detail("backends", serde_json::json!([])).chain(registration(server, true, service))
}

pub fn to_backends(server: &Server, mut verdict: Verdict) -> Verdict {
    let Some(mut link) = verdict.chain.take().map(|link| *link) else {
        return verdict;
    };
    for backend in link.behind.iter_mut().filter(|backend| backend.note == reason::CA_BUNDLE_MISSING.as_str())
    {
        (backend.ok, backend.note) = (None, "not trusted without a caBundle".to_owned());
    }
    if let (Destination::Url { .. }, [only], Some(true)) = (&server.destination, &link.behind[..], link.ok) {
        link = Link { name: link.name.clone(), ..only.clone() };
    }
    let has_bundle = verdict.reason != reason::CA_BUNDLE_MISSING;
    verdict.chain(registration(server, has_bundle, link))
}

fn registration(server: &Server, ok: bool, destination: Link) -> Link {
    let mut sources: Vec<_> = server.hooks.iter().map(|hook| &hook.registered_by).collect();
    sources.dedup();
    let note = if ok { count(server.hooks.len(), "webhook") } else { reason::CA_BUNDLE_MISSING.to_string() };
    Link { name: some_of(sources, 2), ok: Some(ok), note, behind: vec![destination] }
}
