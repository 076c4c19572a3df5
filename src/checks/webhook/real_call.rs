//! Makes the API server itself call a webhook, by a dry run of an update that changes nothing.
//!
//! That is what `kubectl diff` sends every day. A made-up object could panic the operator's handlers.

use std::time::Duration;

use futures::future::join_all;
use http::{HeaderValue, Method, StatusCode, header};
use tokio::time::timeout;

use super::registration::{Hook, Server};
use super::scope::Sample;
use crate::cluster::{Fault, Look, Reply};
use crate::probe::pod_proxy::is_from_https_proxy;
use crate::probe::{BackendReply, RealCall, Routing};
use health::verdict::{Verdict, reason};
use text::excerpt;

const AT_ONCE: usize = 4;
const MOST_RESOURCES: usize = 24;
/// For the other webhooks that the update meets.
const GRACE: Duration = Duration::from_secs(5);
const ROUTE: &str = "Check the API server's route to the webhook: kube-proxy on the control-plane nodes, \
    its tunnel, and its HTTPS_PROXY and NO_PROXY. Then read the webhook's log.";

pub struct Caller<'a> {
    pub cx: &'a Look<'a>,
    pub server: &'a Server,
    pub routing: &'a Routing,
    /// The namespace to try if the user may not list in all.
    pub namespace: &'a str,
}

impl Caller<'_> {
    /// One call for each of these paths. With none, one call at any path.
    pub async fn call_at(&self, wanted: &[String]) -> Result<RealCall, Fault> {
        let mut first = None;
        for path in wanted {
            match self.call(|hook| hook.call.path == *path).await? {
                RealCall::Answered { object, paths } if paths.contains(path) => first.get_or_insert(object),
                other => return Ok(other),
            };
        }
        match first {
            Some(object) => Ok(RealCall::Answered { object, paths: wanted.to_vec() }),
            None => self.call(|_| true).await,
        }
    }

    async fn call(&self, is_wanted: impl Fn(&Hook) -> bool) -> Result<RealCall, Fault> {
        let hooks = self.server.hooks.iter().filter(|hook| is_wanted(hook));
        let mut hooks: Vec<_> = hooks.filter_map(|hook| Some((hook, hook.scope.as_ref()?))).collect();
        if hooks.is_empty() {
            return Ok(RealCall::Impossible("no dry run of an update shows this webhook's call".to_owned()));
        }
        hooks.sort_by_key(|(_, scope)| !scope.is_certain);
        let mut resources = Vec::new();
        for (hook, scope) in hooks {
            resources.extend(scope.resources(self.cx).await.into_iter().map(|resource| (hook, resource)));
        }
        resources.truncate(MOST_RESOURCES);
        let mut outcome = RealCall::Impossible("no object was found for a dry run".to_owned());
        for some in resources.chunks(AT_ONCE) {
            let samples = some
                .iter()
                .map(async |(hook, resource)| Some((hook, resource.sample(self.cx, self.namespace).await?)));
            for (hook, sample) in join_all(samples).await.into_iter().flatten() {
                outcome = self.update(hook, sample).await?;
                if !matches!(outcome, RealCall::Impossible(_)) {
                    return Ok(outcome);
                }
            }
        }
        Ok(outcome)
    }

    async fn update(&self, hook: &Hook, sample: Sample) -> Result<RealCall, Fault> {
        let client = self.cx.client();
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
        Ok(self.read(&Reply { code, body: body.into_bytes() }, hook, sample.label))
    }

    /// `hook` is the one whose rules chose the object.
    fn read(&self, reply: &Reply, hook: &Hook, object: String) -> RealCall {
        let answered_by =
            |hook: &Hook| RealCall::Answered { object: object.clone(), paths: vec![hook.call.path.clone()] };
        if reply.code.is_success() && reply.body.starts_with(b"{") {
            return match hook.scope.as_ref().is_some_and(|scope| scope.is_certain) {
                true => answered_by(hook),
                false => RealCall::Impossible(
                    "matchConditions may have kept a dry run from the webhook".to_owned(),
                ),
            };
        }
        let (text, hooks) = (reply.text(), &self.server.hooks);
        if let Some(hook) =
            hooks.iter().find(|hook| text.starts_with(&format!("admission webhook \"{}\" denied", hook.name)))
        {
            return answered_by(hook);
        }
        let ours = hooks.iter().find_map(|hook| {
            Some(text.split_once(&format!("failed calling webhook \"{}\": ", hook.name))?.1)
        });
        // Webhooks of other configurations may have the same name.
        let own_url = format!("https://{}", self.server.destination.authority());
        let cause = ours.and_then(|cause| {
            match cause.split_once("Post \"").and_then(|(_, rest)| rest.split_once("\": ")) {
                Some((url, cause)) => url.starts_with(&own_url).then_some(cause),
                None => Some(cause),
            }
        });
        match (cause, reply.code) {
            (Some(cause), _) => {
                RealCall::Failed(Box::new(failure(self.routing, &object, &excerpt(cause, 300))))
            }
            (None, StatusCode::FORBIDDEN) if text.contains(" cannot patch ") => {
                RealCall::Impossible(format!("this user may not patch {object} for a dry run"))
            }
            (None, StatusCode::NOT_FOUND) => {
                RealCall::Impossible(format!("{object} went before its dry run"))
            }
            _ if text.contains("webhook \"") => {
                RealCall::Inconclusive(format!("another webhook stopped a dry run of {object}"))
            }
            // The words may quote the object.
            (None, code) => RealCall::Inconclusive(format!("a dry run of {object} was answered {code}")),
        }
    }
}

/// `cause` is in the API server's own words.
fn failure(routing: &Routing, object: &str, cause: &str) -> Verdict {
    let message = format!("the API server's own call fails, in a dry run of {object}: {cause}");
    let mut verdict = Verdict::pending(reason::WEBHOOK_UNAVAILABLE, message);
    let hint = if is_from_https_proxy(cause) {
        verdict.append("it goes to the proxy in the API server's HTTPS_PROXY");
        "Add .svc, or the webhook's host, to the API server's NO_PROXY."
    } else if routing.service_address.is_some_and(|address| cause.contains(&address.to_string())) {
        verdict.reason = reason::SERVICE_NOT_ROUTED;
        "Check kube-proxy, or whatever replaces it, on the control-plane nodes."
    } else if routing.is_alias && cause.contains("unsupported service type") {
        "With aggregator routing the API server cannot call an ExternalName Service. Register the webhook by URL."
    } else if routing.is_headless && cause.contains("ClusterIP") {
        "Give the Service a cluster IP."
    } else {
        if ["deadline", "imeout", "EOF"].iter().any(|word| cause.contains(word)) {
            verdict.append("the cause is the webhook, kube-proxy, or a proxy or tunnel of the API server");
        }
        ROUTE
    };
    verdict.hint(hint)
}
