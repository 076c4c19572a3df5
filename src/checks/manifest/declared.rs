//! One object of a manifest: finding it in the cluster, and judging it there.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use super::applied::{self, Discrepancy};
use super::wording::{self, APPLY_HINT};
use crate::causes::{Assessment, confirm_all, until_explained, with_cause};
use crate::checks::absence::HOOK;
use crate::checks::certificate::Certificate;
use crate::checks::helm::{Charts, RELEASE_NAME, RELEASE_NAMESPACE, Storage};
use crate::checks::webhook::Webhook;
use crate::checks::{Check, parts};
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query, View, clock};
use crate::options::checks::webhook::{self, WebhookSubject};
use crate::options::objects::{Declaration, Objects};
use health::Facts;
use health::object::kinds::{
    CERTIFICATE, CRD, JOB, Kind, MUTATING_WEBHOOKS, Spelling, VALIDATING_WEBHOOKS, group_of,
};
use health::object::{Object, items};
use health::rules::{self, Stage};
use health::verdict::{Part, Status, Verdict, reason};

/// The run's own timeout is the only limit on issuing.
const NO_GRACE: Duration = Duration::from_hours(365 * 24);

/// A problem of no stage is that the manifest is not applied, which comes before all others.
pub type Rank = Option<Stage>;

pub struct Declared {
    pub object: Declaration,
    pub name: String,
    pub namespace: String,
    /// A Job that is deleted once it has ended, so that its absence proves nothing.
    pub has_ttl: bool,
    stage: Stage,
    siblings: Siblings,
    webhook: Option<Box<Webhook>>,
}

/// The declarations of one kind by name, each with its namespace. They share one projection.
#[derive(Clone, Default)]
struct Siblings(Rc<HashMap<String, Vec<(String, Declaration)>>>);

impl PartialEq for Siblings {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Siblings {
    fn declaring(&self, live: Object) -> Option<&Declaration> {
        let mut namesakes = self.0.get(live.name())?.iter();
        let (_, object) = namesakes.find(|(namespace, _)| ["", namespace].contains(&live.namespace()))?;
        Some(object)
    }
}

/// What is kept of a declared object. One digest holds both, so a status is never its predecessor's.
#[derive(Clone, PartialEq)]
struct Stored {
    discrepancies: Vec<Discrepancy>,
    assessment: Assessment,
    is_deleted: bool,
    /// A finished Job that deletes itself, whose outcome is kept once it is gone.
    is_expiring: bool,
    /// The namespace and name of the Helm release that it belongs to, if there are discrepancies.
    release: Option<Box<[String; 2]>>,
}

pub struct Found<'a> {
    pub declared: &'a Declared,
    /// The error says that the kind is not served, or may not be read.
    view: Result<(Kind, View<Stored>), Box<Verdict>>,
    /// The discrepancies that stand.
    pub settled: Vec<Discrepancy>,
}

impl Declared {
    /// All that can be waited for. Helm may never create a hook, or delete it on success.
    pub fn all(objects: &Objects, namespace: &str) -> Vec<Self> {
        let (mut seen, mut by_kind) = (HashSet::new(), HashMap::<Spelling, Siblings>::new());
        // Of two declarations of one object, the later is what an apply leaves.
        let latest = objects.items.iter().rev().filter_map(|object| Self::new(object, namespace));
        let mut all: Vec<_> = latest
            .filter(|each| {
                let (group, kind) = names(&each.object.kind);
                seen.insert([group, kind, &each.namespace, &each.name].join("/"))
            })
            .collect();
        for each in &all {
            let siblings = Rc::make_mut(&mut by_kind.entry(each.object.kind.clone()).or_default().0);
            let namesakes = siblings.entry(each.name.clone()).or_insert_with(|| Vec::with_capacity(1));
            namesakes.push((each.namespace.clone(), each.object.clone()));
        }
        all.iter_mut().for_each(|each| each.siblings = by_kind[&each.object.kind].clone());
        all.reverse();
        all
    }

    fn new(object: &Declaration, default_namespace: &str) -> Option<Self> {
        let name = object.name.clone().filter(|_| object.annotation(HOOK).is_none())?;
        let namespace = object.namespace.as_deref().unwrap_or(default_namespace);
        let (group, kind) = names(&object.kind);
        let is_read = [JOB, CRD, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS]
            .iter()
            .any(|it| object.kind.built_in() == Some(it));
        let value = if is_read { object.value() } else { Value::Null };
        let has_webhook =
            !items(&value["webhooks"]).is_empty() || value["spec"]["conversion"]["strategy"] == "Webhook";
        let webhook = has_webhook.then(|| {
            let subject = WebhookSubject::Configuration(name.clone());
            Box::new(Webhook::new(&webhook::Webhook { subject, ..Default::default() }, namespace))
        });
        Some(Self {
            object: object.clone(),
            name,
            namespace: namespace.to_owned(),
            has_ttl: value["spec"]["ttlSecondsAfterFinished"].is_u64(),
            stage: rules::of(group, kind).stage,
            siblings: Siblings::default(),
            webhook,
        })
    }

    pub async fn find(&self, cx: &Look<'_>, may_be_forbidden: bool) -> Result<Found<'_>, Fault> {
        let found = |view| Ok(Found { declared: self, view, settled: Vec::new() });
        let served = match cx.kind(&self.object.kind).await? {
            Lookup::Served(served) => served,
            Lookup::Unserved(unserved) => return found(Err(unserved.verdict().into())),
        };
        let key = (self.siblings.clone(), cx.judge().clone(), served.custom_with_status);
        let projection = Projection::keyed(key, |&(ref siblings, ref judge, custom_with_status), live| {
            let object = Object(live);
            let discrepancies = applied::compare(siblings.declaring(object)?.value(), live);
            let release = object.annotation(RELEASE_NAMESPACE).zip(object.annotation(RELEASE_NAME));
            Some(Stored {
                release: release
                    .filter(|_| !discrepancies.is_empty())
                    .map(|names| Box::new(<[_; 2]>::from(names).map(str::to_owned))),
                assessment: Assessment::of(live, judge, Facts { custom_with_status, now: clock::now() }),
                is_deleted: object.is_deleted(),
                is_expiring: health::is_finished_job_with_ttl(object),
                discrepancies,
            })
        });
        let projection = projection.kept_after_deletion(|stored| stored.is_expiring);
        match cx.view(&Query::within(&served.kind, &self.namespace).named(&self.name), &projection).await {
            Ok(view) => found(Ok((served.kind, view))),
            Err(fault) if fault.class == FaultClass::NotServed => found(Err(fault.verdict().into())),
            Err(fault) if fault.is_forbidden() && may_be_forbidden => {
                let warning = format!("it could not be checked: {}", fault.message);
                found(Err(Verdict::ready(reason::UNVERIFIED, "").unverified("objects", warning).into()))
            }
            Err(fault) => Err(fault),
        }
    }
}

/// The group, and the kind by its proper name.
fn names(spelling: &Spelling) -> (&str, &str) {
    let group = group_of(spelling.api_version.as_deref().unwrap_or_default());
    (group, spelling.built_in().map_or(&spelling.kind, |kind| &kind.name))
}

impl Found<'_> {
    pub fn kind(&self) -> Option<&Kind> {
        self.view.as_ref().ok().map(|(kind, _)| kind)
    }

    fn stored(&self) -> Option<&Stored> {
        self.view.as_ref().ok()?.1.first()
    }

    pub fn discrepancies(&self) -> &[Discrepancy] {
        self.stored().map_or(&[], |stored| &stored.discrepancies)
    }

    pub fn target(&self) -> String {
        let is_namespaced = self.kind().is_some_and(|kind| kind.namespaced);
        self.declared.object.label(is_namespaced.then_some(&self.declared.namespace))
    }

    /// The object as its Helm release declares it, if that is deployed and the user may read it.
    pub async fn in_its_release(&self, cx: &Look<'_>, storage: &Storage) -> Option<Value> {
        let [namespace, name] = self.stored()?.release.as_deref()?;
        let (release, own) = (storage.deployed(cx, namespace, name).await?, self.declared);
        let is_it = |other: &&Declaration| {
            let is_there = other.namespace.as_ref().unwrap_or(namespace) == &own.namespace;
            other.name == own.object.name
                && names(&other.kind) == names(&own.object.kind)
                && (is_there || self.kind().is_some_and(|kind| !kind.namespaced))
        };
        release.objects.items.iter().rfind(is_it).map(Declaration::value)
    }

    /// `may_be_gone` is whether a Job with a time to live need not be there.
    pub async fn judge(
        &self,
        cx: &Look<'_>,
        charts: &Charts,
        may_be_gone: bool,
    ) -> Result<Vec<(Rank, Part)>, Fault> {
        let Declared { name, stage, has_ttl, webhook, .. } = self.declared;
        let part = |rank, verdict| (rank, parts::named(self.target(), verdict));
        let missing = Some(Stage::Configuration.min(*stage));
        if let Err(unseen) = &self.view {
            return Ok(vec![part(Some(Stage::Configuration), (**unseen).clone())]);
        }
        if *has_ttl
            && may_be_gone
            && self.stored().is_none_or(|stored| stored.is_deleted && !stored.is_expiring)
        {
            let warning = format!(
                "Job {name} is gone, as its ttlSecondsAfterFinished asks: its outcome could not be verified"
            );
            let verdict = Verdict::ready(reason::CONVERGED, "").unverified("job", warning);
            return Ok(vec![(missing, Part { target: self.target(), verdict })]);
        }
        let Some(stored) = self.stored() else {
            return Ok(vec![part(
                missing,
                Verdict::pending(reason::NOT_FOUND, "it does not exist").hint(APPLY_HINT),
            )]);
        };
        if let Some(verdict) = wording::not_applied(&self.settled) {
            return Ok(vec![part(None, verdict)]);
        }
        if stored.is_deleted {
            return Ok(vec![part(missing, stored.assessment.verdict.clone())]);
        }
        let mut parts = Vec::new();
        let verdict = Box::pin(self.readiness(cx, charts, &stored.assessment)).await?;
        let verdict = verdict.with_caveats(wording::caveats(&self.settled));
        // Thousands of objects that are simply ready need no part each.
        if !verdict.is_ready() || !verdict.caveats.is_empty() {
            parts.push(part(Some(*stage), verdict));
        }
        if let Some(webhook) = webhook {
            parts.push(part(Some(Stage::Extensions), webhook.look(cx).await?));
        }
        Ok(parts)
    }

    async fn readiness(
        &self,
        cx: &Look<'_>,
        charts: &Charts,
        assessment: &Assessment,
    ) -> Result<Verdict, Fault> {
        let Declared { name, namespace, .. } = self.declared;
        let has_own_rule = || cx.judge().rule_for(CERTIFICATE.group(), &CERTIFICATE.name).is_some();
        if self.kind() == Some(&CERTIFICATE) && !has_own_rule() {
            let mut verdict = Certificate::named(namespace, name, NO_GRACE).look(cx).await?;
            // An issuer often stands after its Certificate, in this manifest or the next.
            if verdict.reason == reason::CLUSTER_ISSUER_NOT_FOUND {
                verdict.status = Status::Pending;
            }
            return Ok(verdict);
        }
        let mut confirmed = confirm_all(cx, [assessment]).await?;
        charts.follow(cx, &mut confirmed).await?;
        let Assessment { verdict, subject, .. } = confirmed.remove(0).into_owned();
        let Some(subject) = subject.filter(|_| !verdict.is_ready()) else {
            return Ok(verdict);
        };
        let subject = parts::sharing_pods(*subject);
        // Its events may yet show trouble.
        let bare = Verdict { lacks_indicator: false, ..verdict.clone() };
        let verdict = until_explained(cx, &bare, Box::pin(with_cause(cx, verdict, &subject))).await?;
        Ok(parts::passed_if_idle(verdict))
    }
}
