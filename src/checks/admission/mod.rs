//! `admission`: a server-side dry run of each of the user's objects is accepted.

mod dry_run;
mod reply;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::Instant;

use self::dry_run::DryRun;
use super::{Check, parts};
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query};
use crate::options::objects::{Declaration, Objects};
use health::object::items;
use health::object::kinds::{CRD, Kind, MUTATING_WEBHOOKS, NAMESPACE, POD, VALIDATING_WEBHOOKS};
use health::verdict::{Part, Verdict, reason};
use text::count;

const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts", true);
/// The API server itself holds a pod whose ServiceAccount is missing, for about two seconds at a time.
const ACCOUNT_WAIT: Duration = Duration::from_secs(5);
/// How long a dry run may hang before that is reported.
const REPORT_AFTER: Duration = Duration::from_secs(1);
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
    /// Whether a webhook is the likely cause of a dry run that hangs.
    suspects_webhook: Cell<bool>,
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
            suspects_webhook: Cell::new(false),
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
                        let silence = Part { verdict: self.silence(), ..part };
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
            true => self.silence(),
            false => parts::combine(refusals, self.all_accepted()),
        }
    }

    fn all_accepted(&self) -> Verdict {
        let total = self.objects.items.len();
        let summary = format!("a dry run of {} was accepted", count(total, "object"));
        Verdict::ready(reason::ACCEPTED, summary).detail("objects", total)
    }

    fn silence(&self) -> Verdict {
        if self.suspects_webhook.get() { reply::silent_webhook() } else { reply::unanswered() }
    }

    /// Never ends.
    async fn explain_silence<T>(&self, cx: &Look<'_>) -> T {
        self.suspects_webhook.set(false);
        tokio::time::sleep(REPORT_AFTER / 4).await;
        let projection =
            Projection::filtering(|object| (!items(&object["webhooks"]).is_empty()).then_some(()));
        let may_exist = async |kind| {
            cx.view(&Query::all(&kind), &projection).await.map_or(true, |view| view.first().is_some())
        };
        let (validating, mutating, may_lack_account) = tokio::join!(
            may_exist(VALIDATING_WEBHOOKS),
            may_exist(MUTATING_WEBHOOKS),
            self.may_lack_account(cx)
        );
        if may_lack_account {
            tokio::time::sleep(ACCOUNT_WAIT).await;
        }
        self.suspects_webhook.set(validating || mutating);
        std::future::pending().await
    }

    async fn may_lack_account(&self, cx: &Look<'_>) -> bool {
        let accounts = of_kind(&self.objects, POD).map(|pod| {
            let name = pod.value()["spec"]["serviceAccountName"].as_str().unwrap_or("default").to_owned();
            (pod.namespace.as_ref().unwrap_or(&self.namespace), name)
        });
        let lacks = HashSet::<_>::from_iter(accounts).into_iter().map(async |(namespace, name)| {
            let query = Query::within(&SERVICE_ACCOUNT, namespace).named(&name);
            let view = cx.view(&query, &Projection::new(|_| ()).metadata_only()).await;
            view.map_or(true, |view| view.first().is_none())
        });
        join_all(lacks).await.contains(&true)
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
                never = self.explain_silence(cx) => never,
            }
        };
        let overdue = REPORT_AFTER / 4 + self.slowest.get() * 2;
        let so_far = || (last_answer.get().elapsed() >= overdue).then(|| self.meanwhile());
        let parts: Vec<_> = match cx.report_while(runs, REPORT_AFTER, so_far).await? {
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
