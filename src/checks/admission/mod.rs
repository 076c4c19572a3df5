//! `admission`: a server-side dry run of each of the user's objects is accepted.

mod reply;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderValue, Method, header};
use serde_json::Value;
use tokio::time::Instant;

use super::Check;
use super::parts;
use crate::cluster::{Client, Fault, FaultClass, Look, Lookup, Projection, Query, Reply, object_path};
use crate::options::objects::{Declaration, Objects};
use health::object::items;
use health::object::kinds::{CRD, Kind, MUTATING_WEBHOOKS, NAMESPACE, VALIDATING_WEBHOOKS};
use health::verdict::{Part, Status, Verdict, reason};
use text::count;

/// Every request that could write carries this.
const DRY_RUN: &str = "dryRun=All&fieldValidation=Strict&fieldManager=kube-converge";
const PATIENCE: Duration = Duration::from_secs(1);
/// A dry run holds several copies of its object, also while it waits for its turn.
const MOST_UNDER_WAY: usize = 24;

pub struct Admission {
    objects: Objects,
    namespace: String,
    /// The kinds that CRDs among the objects define.
    own_kinds: HashSet<String>,
    /// When each object was last accepted.
    accepted: Vec<Cell<Option<Instant>>>,
    /// The last answer for each object that is not accepted, by its index. It says more than a silence.
    refusals: RefCell<BTreeMap<usize, Part>>,
    /// Until it is known not to be so.
    has_webhooks: Cell<bool>,
    /// The longest that an accepted dry run took. A webhook that is slow again is not silent.
    slowest: Cell<Duration>,
}

impl Admission {
    pub fn new(objects: &Objects, namespace: &str) -> Self {
        let accepted = vec![Cell::new(None); objects.items.len()];
        let own_kinds = of_kind(objects, CRD)
            .filter_map(|crd| Some(crd.value()["spec"]["names"]["kind"].as_str()?.to_owned()))
            .collect();
        Self {
            objects: objects.clone(),
            namespace: namespace.to_owned(),
            own_kinds,
            accepted,
            refusals: RefCell::default(),
            has_webhooks: Cell::new(true),
            slowest: Cell::default(),
        }
    }

    async fn judge(&self, cx: &Look<'_>, index: usize) -> Result<Part, Fault> {
        let (object, accepted) = (&self.objects.items[index], &self.accepted[index]);
        let mut part = Part { target: object.label(None), verdict: reply::accepted() };
        if let Some(at) = accepted.get().filter(|at| cx.is_fresh(*at)) {
            cx.rely_on(at);
            return Ok(part);
        }
        part.verdict = match cx.kind(&object.kind).await? {
            Lookup::Unserved(unserved) => unserved.verdict(),
            Lookup::Served(served) => {
                let namespace = object.namespace.as_deref().unwrap_or(&self.namespace);
                part.target = object.label(served.kind.namespaced.then_some(namespace));
                match (DryRun { client: cx.client(), object, kind: &served.kind, namespace }).verdict().await
                {
                    Err(fault) if fault.class == FaultClass::Silent => {
                        cx.ping_api_server().await?;
                        let silence = Part { verdict: reply::unanswered(self.has_webhooks.get()), ..part };
                        return Ok(self.refusals.borrow().get(&index).cloned().unwrap_or(silence));
                    }
                    verdict => verdict?,
                }
            }
        };
        if self.waits_for_itself(object, &part.verdict) {
            part.verdict.hint =
                "A dry run creates nothing, so apply the Namespace or CRD among these objects first."
                    .to_owned();
        }
        accepted.set(part.verdict.is_ready().then(Instant::now));
        match part.verdict.is_ready() {
            true => self.refusals.borrow_mut().remove(&index),
            false => self.refusals.borrow_mut().insert(index, part.clone()),
        };
        Ok(part)
    }

    /// What stands while dry runs hang.
    fn meanwhile(&self) -> Verdict {
        let refusals: Vec<_> = self.refusals.borrow().values().cloned().collect();
        match refusals.is_empty() {
            true => reply::unanswered(self.has_webhooks.get()),
            false => parts::combine(refusals, self.all_accepted()),
        }
    }

    fn all_accepted(&self) -> Verdict {
        let total = self.objects.items.len();
        let summary = format!("a dry run of {} was accepted", count(total, "object"));
        Verdict::ready(reason::ACCEPTED, summary).detail("objects", total)
    }

    /// Never ends. The API server holds some dry runs by itself, as for a ServiceAccount that is missing.
    async fn look_for_webhooks<T>(&self, cx: &Look<'_>) -> T {
        tokio::time::sleep(PATIENCE / 4).await;
        let projection =
            Projection::filtering(|object| (!items(&object["webhooks"]).is_empty()).then_some(()));
        let may_exist = async |kind| {
            cx.view(&Query::all(&kind), &projection).await.map_or(true, |view| view.first().is_some())
        };
        let (validating, mutating) =
            tokio::join!(may_exist(VALIDATING_WEBHOOKS), may_exist(MUTATING_WEBHOOKS));
        self.has_webhooks.set(validating || mutating);
        std::future::pending().await
    }

    fn waits_for_itself(&self, object: &Declaration, verdict: &Verdict) -> bool {
        let namespace = object.namespace.as_ref().unwrap_or(&self.namespace);
        if verdict.reason == reason::NOT_FOUND {
            of_kind(&self.objects, NAMESPACE).any(|other| other.name.as_ref() == Some(namespace))
        } else {
            verdict.reason == reason::KIND_NOT_SERVED && self.own_kinds.contains(&object.kind.kind)
        }
    }
}

fn of_kind(objects: &Objects, kind: Kind) -> impl Iterator<Item = &Declaration> {
    objects.items.iter().filter(move |object| object.kind.built_in() == Some(&kind))
}

#[async_trait(?Send)]
impl Check for Admission {
    fn target(&self) -> String {
        self.objects.origin.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let last_answer = Cell::new(Instant::now());
        let runs = stream::iter(self.accepted.iter().enumerate()).map(async |(index, accepted)| {
            let part = self.judge(cx, index).await;
            let took = last_answer.replace(Instant::now()).elapsed();
            if accepted.get().is_some() {
                self.slowest.set(self.slowest.get().max(took));
            }
            part.map(|part| (index, part))
        });
        let runs = runs.buffer_unordered(MOST_UNDER_WAY).try_collect::<BTreeMap<_, _>>();
        let runs = async {
            tokio::select! {
                parts = runs => parts,
                never = self.look_for_webhooks(cx) => never,
            }
        };
        let overdue = PATIENCE / 4 + self.slowest.get() * 2;
        let so_far = || (last_answer.get().elapsed() >= overdue).then(|| self.meanwhile());
        let parts: Vec<_> = match cx.report_while(runs, PATIENCE, so_far).await? {
            Ok(parts) => parts?.into_values().collect(),
            Err(verdict) => return Ok(verdict),
        };
        let waiting = parts.iter().filter(|part| !part.verdict.is_ready()).count();
        if waiting > 0 {
            // Nothing tells when a dry run would pass, and each one runs the user's webhooks.
            let pause = (cx.run_age() / 8).clamp(Duration::from_millis(300), Duration::from_secs(2));
            cx.again_in(pause.max(Duration::from_millis(20) * waiting as u32));
        }
        Ok(parts::combine(parts, self.all_accepted()))
    }
}

struct DryRun<'a> {
    client: &'a Client,
    object: &'a Declaration,
    kind: &'a Kind,
    namespace: &'a str,
}

impl DryRun<'_> {
    async fn verdict(&self) -> Result<Verdict, Fault> {
        if self.object.name.is_none() {
            return self.attempt(Method::POST, self.body()).await;
        }
        let applied = self.attempt(Method::PATCH, self.body()).await?;
        if applied.reason != reason::INVALID {
            return Ok(applied);
        }
        match self.as_plain_write().await {
            Ok(written) if written.status != Status::Failed => Ok(written),
            Err(fault) if !fault.is_forbidden() => Err(fault),
            _ => Ok(applied),
        }
    }

    /// Server-side apply refuses some objects that `kubectl apply` takes. It keeps fields that the
    /// user's own apply would remove, such as `rollingUpdate` on a change to `Recreate`, and it
    /// cannot bear an environment variable or a port that is given twice.
    async fn as_plain_write(&self) -> Result<Verdict, Fault> {
        let reply = self.client.get(&self.path()).await?;
        if reply.code == http::StatusCode::NOT_FOUND {
            return self.attempt(Method::POST, self.body()).await;
        }
        let live: Value = self.client.decode(&reply, &format!("get {}", self.kind.resource()))?;
        let mut body = self.body();
        body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        self.attempt(Method::PUT, body).await
    }

    async fn attempt(&self, method: Method, body: Value) -> Result<Verdict, Fault> {
        let verb = match method {
            Method::POST => "create",
            Method::PUT => "update",
            _ => "patch",
        };
        let action = format!("{verb} {}", self.kind.resource());
        let reply = self.send(method, body).await?;
        reply::judge(&reply, self.object).ok_or_else(|| match reply.code.is_success() {
            true => self.client.garbled(&action),
            false => {
                let body = reply::without_secrets(&reply.text(), self.object).into_bytes();
                self.client.refusal(&Reply { body, ..reply }, &action)
            }
        })
    }

    fn path(&self) -> String {
        object_path(self.kind, Some(self.namespace), self.object.name.as_deref())
    }

    /// Without what a saved object carries of its former life.
    fn body(&self) -> Value {
        let mut body = self.object.value();
        if let Some(metadata) = body["metadata"].as_object_mut() {
            metadata.retain(|key, _| {
                !["resourceVersion", "uid", "managedFields", "creationTimestamp", "namespace"]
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
        let path = match method {
            Method::POST => object_path(self.kind, Some(self.namespace), None),
            _ => self.path(),
        };
        let mut request = self.client.request(method, &format!("{path}?{DRY_RUN}{force}"))?;
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        *request.body_mut() = body.to_string().into_bytes();
        self.client.call(request).await
    }
}
