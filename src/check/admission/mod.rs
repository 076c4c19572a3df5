//! `admission`: a server-side dry run of each of the user's objects is accepted.

mod answer;

use std::cell::Cell;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use http::{HeaderValue, Method, header};
use serde_json::Value;
use tokio::time::Instant;

use super::Check;
use super::parts::{self, Part};
use crate::cluster::{Client, Fault, FaultClass, Look, Lookup, Reply, object_path};
use crate::kinds::{CRD, Kind, NAMESPACE};
use crate::request::objects::{Object, Objects};
use crate::text::count;
use crate::verdict::Verdict;

/// Every request that could write carries this.
const DRY_RUN: &str = "dryRun=All&fieldValidation=Strict&fieldManager=kube-converge";
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Admission {
    objects: Objects,
    namespace: String,
    /// When each object was last accepted.
    accepted: Vec<Cell<Option<Instant>>>,
}

impl Admission {
    pub fn new(objects: &Objects, namespace: &str) -> Self {
        let accepted = vec![Cell::new(None); objects.items.len()];
        Self {
            objects: objects.clone(),
            namespace: namespace.to_owned(),
            accepted,
        }
    }

    async fn judge(
        &self,
        cx: &Look<'_>,
        object: &Object,
        accepted: &Cell<Option<Instant>>,
    ) -> Result<Part, Fault> {
        let mut part = Part {
            target: object.label(None),
            verdict: answer::accepted(),
        };
        if let Some(at) = accepted.get().filter(|at| cx.is_fresh(*at)) {
            cx.rely_on(at);
            return Ok(part);
        }
        part.verdict = match cx.kind(&object.kind).await? {
            Lookup::Unserved(unserved) => unserved.verdict(),
            Lookup::Served(served) => {
                let namespace = object.namespace.as_deref().unwrap_or(&self.namespace);
                part.target = object.label(served.kind.namespaced.then_some(namespace));
                match (DryRun {
                    client: cx.client(),
                    object,
                    kind: &served.kind,
                    namespace,
                })
                .verdict()
                .await
                {
                    Err(fault) if fault.class == FaultClass::Silent => {
                        cx.pulse().await.map(|()| answer::unanswered())?
                    }
                    verdict => verdict?,
                }
            }
        };
        if self.waits_for_itself(object, &part.verdict) {
            part.verdict.hint = "A dry run creates nothing, so apply the Namespace or CRD among these objects first.".to_owned();
        }
        accepted.set(part.verdict.is_ready().then(Instant::now));
        Ok(part)
    }

    fn waits_for_itself(&self, object: &Object, verdict: &Verdict) -> bool {
        let namespace = object.namespace.as_ref().unwrap_or(&self.namespace);
        let declared = |kind: Kind| {
            self.objects
                .items
                .iter()
                .filter(move |other| other.kind.built_in() == Some(&kind))
        };
        match verdict.reason.as_str() {
            "NotFound" => declared(NAMESPACE).any(|other| other.name.as_ref() == Some(namespace)),
            "KindNotServed" => {
                declared(CRD).any(|other| other.value["spec"]["names"]["kind"] == object.kind.kind)
            }
            _ => false,
        }
    }
}

#[async_trait(?Send)]
impl Check for Admission {
    fn target(&self) -> String {
        self.objects.origin.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let last_answer = Cell::new(Instant::now());
        let runs = try_join_all(self.objects.items.iter().zip(&self.accepted).map(
            async |(object, accepted)| {
                let part = self.judge(cx, object, accepted).await;
                last_answer.set(Instant::now());
                part
            },
        ));
        let so_far = || (last_answer.get().elapsed() >= PATIENCE / 4).then(answer::unanswered);
        let parts = match cx.linger(runs, PATIENCE, so_far).await? {
            Ok(parts) => parts?,
            Err(verdict) => return Ok(verdict),
        };
        let waiting = parts.iter().filter(|part| !part.verdict.is_ready()).count();
        if waiting > 0 {
            // Nothing tells when a dry run would pass, and each one runs the user's webhooks.
            let pause =
                (cx.run_age() / 8).clamp(Duration::from_millis(300), Duration::from_secs(2));
            cx.again_in(pause.max(Duration::from_millis(20) * waiting as u32));
        }
        let summary = format!("a dry run of {} was accepted", count(parts.len(), "object"));
        Ok(parts::combine(
            parts,
            Verdict::ready("Accepted", summary).detail("objects", self.objects.items.len()),
        ))
    }
}

struct DryRun<'a> {
    client: &'a Client,
    object: &'a Object,
    kind: &'a Kind,
    namespace: &'a str,
}

impl DryRun<'_> {
    async fn verdict(&self) -> Result<Verdict, Fault> {
        let (verb, reply) = match self.object.name {
            Some(_) => ("patch", self.send(Method::PATCH, self.body()).await?),
            None => ("create", self.send(Method::POST, self.body()).await?),
        };
        let action = format!("{verb} {}", self.kind.resource());
        let verdict =
            answer::judge(&reply, self.object).ok_or_else(|| match reply.code.is_success() {
                true => self.client.garbled(&action),
                false => {
                    let body = answer::without_secrets(&reply.text(), self.object).into_bytes();
                    self.client.refusal(&Reply { body, ..reply }, &action)
                }
            })?;
        if verdict.reason == "Invalid"
            && self.object.name.is_some()
            && self.is_valid_as_replacement().await?
        {
            return Ok(answer::accepted());
        }
        Ok(verdict)
    }

    /// Our apply keeps fields that the user's own would remove, such as `rollingUpdate` on a change
    /// to `Recreate`. So the mixture may be invalid though the object is not.
    async fn is_valid_as_replacement(&self) -> Result<bool, Fault> {
        let live = self.client.get(&self.path()).await?;
        let live: Value = serde_json::from_slice(&live.body).unwrap_or_default();
        let Some(version) = live["metadata"]["resourceVersion"].as_str() else {
            return Ok(false);
        };
        let mut body = self.body();
        body["metadata"]["resourceVersion"] = version.into();
        let reply = self.send(Method::PUT, body).await?;
        if reply.code == http::StatusCode::CONFLICT {
            return Err(self
                .client
                .refusal(&reply, &format!("update {}", self.kind.resource())));
        }
        Ok(answer::judge(&reply, self.object).is_some_and(|verdict| verdict.is_ready()))
    }

    fn path(&self) -> String {
        object_path(self.kind, Some(self.namespace), self.object.name.as_deref())
    }

    /// Without what a saved object carries of its former life.
    fn body(&self) -> Value {
        let mut body = self.object.value.clone();
        if let Some(metadata) = body["metadata"].as_object_mut() {
            metadata.retain(|key, _| {
                ![
                    "resourceVersion",
                    "uid",
                    "managedFields",
                    "creationTimestamp",
                    "namespace",
                ]
                .contains(&key.as_str())
            });
        }
        body
    }

    async fn send(&self, method: Method, body: Value) -> Result<Reply, Fault> {
        let (force, content_type) = match method {
            Method::PATCH => ("&force=true", "application/apply-patch+yaml"),
            _ => ("", "application/json"),
        };
        let mut request = self
            .client
            .request(method, &format!("{}?{DRY_RUN}{force}", self.path()))?;
        request
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        *request.body_mut() = body.to_string().into_bytes();
        self.client.call(request).await
    }
}
