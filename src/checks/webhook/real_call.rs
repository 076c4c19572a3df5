//! Makes the API server itself call a webhook, by a dry run of an update that changes nothing.
//!
//! That is what `kubectl diff` sends every day. A made-up object could panic the operator's handlers.

use std::time::Duration;

use futures::future::join_all;
use http::{HeaderValue, Method, StatusCode, header};
use tokio::time::timeout;

use super::memory::ProbeOutcome;
use super::registration::{Hook, Server};
use super::scope::Sample;
use crate::backends::BackendReply;
use crate::cluster::{Fault, Look, Reply};
use text::excerpt;

const AT_ONCE: usize = 4;
const MOST_RESOURCES: usize = 24;
/// For the other webhooks that the update meets.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub enum RealCall {
    /// Accepted or denied: either way the webhook has answered.
    Answered { object: String },
    /// With the API server's own words.
    Failed { object: String, cause: String },
    /// Why none can be made.
    Impossible(String),
    /// Why this one showed nothing of the webhook.
    Inconclusive(String),
}

impl ProbeOutcome for RealCall {
    fn has_failed(&self) -> bool {
        matches!(self, Self::Failed { .. })
    }
}

/// `home` is the namespace to try if the user may not list in all.
pub async fn make(cx: &Look<'_>, server: &Server, home: &str) -> Result<RealCall, Fault> {
    let mut hooks: Vec<_> =
        server.hooks.iter().filter_map(|hook| Some((hook, hook.scope.as_ref()?))).collect();
    if hooks.is_empty() {
        return Ok(RealCall::Impossible("no dry run of an update shows this webhook's call".to_owned()));
    }
    hooks.sort_by_key(|(_, scope)| !scope.is_certain);
    let mut resources = Vec::new();
    for (hook, scope) in hooks {
        resources.extend(scope.resources(cx).await.into_iter().map(|resource| (hook, resource)));
    }
    resources.truncate(MOST_RESOURCES);
    let mut outcome = RealCall::Impossible("no object was found for a dry run".to_owned());
    for some in resources.chunks(AT_ONCE) {
        let samples =
            some.iter().map(async |(hook, resource)| Some((hook, resource.sample(cx, home).await?)));
        for (hook, sample) in join_all(samples).await.into_iter().flatten() {
            outcome = update(cx, server, hook, sample).await?;
            if !matches!(outcome, RealCall::Impossible(_)) {
                return Ok(outcome);
            }
        }
    }
    Ok(outcome)
}

async fn update(cx: &Look<'_>, server: &Server, hook: &Hook, sample: Sample) -> Result<RealCall, Fault> {
    let client = cx.client();
    let mut request = client.request(Method::PATCH, &format!("{}?dryRun=All", sample.path))?;
    request.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static("application/merge-patch+json")),
        (
            header::ACCEPT,
            HeaderValue::from_static("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"),
        ),
    ]);
    *request.body_mut() = b"{}".to_vec();
    // Sent once, and waited for: only the API server's own time limit shows that the call hangs.
    let exchange = async { Ok::<_, Fault>(BackendReply::read(client.send(request).await?).await) };
    client.wait_out_retry_after().await;
    let Ok(reply) = timeout(hook.timeout + GRACE + client.round_trip() * 5, exchange).await else {
        client.reconnect();
        return Ok(RealCall::Inconclusive(format!("a dry run of {} got no answer", sample.label)));
    };
    let BackendReply { code, body } = reply?;
    Ok(read(&Reply { code, body: body.into_bytes() }, server, hook, sample.label))
}

/// `hook` is the one whose rules chose the object.
fn read(reply: &Reply, server: &Server, hook: &Hook, object: String) -> RealCall {
    if reply.code.is_success() && reply.body.starts_with(b"{") {
        return match hook.scope.as_ref().is_some_and(|scope| scope.is_certain) {
            true => RealCall::Answered { object },
            false => {
                RealCall::Impossible("matchConditions may have kept a dry run from the webhook".to_owned())
            }
        };
    }
    let text = reply.text();
    let mut names = server.hooks.iter().map(|hook| &hook.name);
    if names.clone().any(|name| text.starts_with(&format!("admission webhook \"{name}\" denied"))) {
        return RealCall::Answered { object };
    }
    let ours =
        names.find_map(|name| Some(text.split_once(&format!("failed calling webhook \"{name}\": "))?.1));
    // Webhooks of other configurations may have the same name.
    let own_url = format!("https://{}", server.destination.authority());
    let cause = ours.and_then(|cause| {
        match cause.split_once("Post \"").and_then(|(_, rest)| rest.split_once("\": ")) {
            Some((url, cause)) => url.starts_with(&own_url).then_some(cause),
            None => Some(cause),
        }
    });
    match (cause, reply.code) {
        (Some(cause), _) => RealCall::Failed { object, cause: excerpt(cause, 300) },
        (None, StatusCode::FORBIDDEN) if text.contains(" cannot patch ") => {
            RealCall::Impossible(format!("this user may not patch {object} for a dry run"))
        }
        (None, StatusCode::NOT_FOUND) => RealCall::Impossible(format!("{object} went before its dry run")),
        _ if text.contains("webhook \"") => {
            RealCall::Inconclusive(format!("another webhook stopped a dry run of {object}"))
        }
        // The words may quote the object.
        (None, code) => RealCall::Inconclusive(format!("a dry run of {object} was answered {code}")),
    }
}
