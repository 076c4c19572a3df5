//! One object of a manifest: finding it in the cluster, and judging it there.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use super::applied::{self, Discrepancy, HELM_RELEASE};
use super::wording::{self, APPLY_HINT};
use crate::causes::{Assessment, confirm_all, patiently, with_cause};
use crate::checks::Check;
use crate::checks::certificate::Certificate;
use crate::checks::helm::Storage;
use crate::checks::webhook::Webhook;
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query, View, clock};
use crate::options::checks::webhook::{self, WebhookSubject};
use crate::options::objects::{Declaration, Objects};
use health::Facts;
use health::object::kinds::{CERTIFICATE, JOB, Kind, Spelling, group_of};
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
    pub is_fleeting: bool,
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
    /// The namespace and name of the Helm release that it belongs to, if there are discrepancies.
    release: Option<Box<[String; 2]>>,
}

pub struct Found<'a> {
    pub declared: &'a Declared,
    /// The error says that the kind is not served.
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
        let value = object.value();
        let name = object.name.clone().filter(|_| Object(&value).annotation("helm.sh/hook").is_none())?;
        let namespace = object.namespace.as_deref().unwrap_or(default_namespace);
        let (group, kind) = names(&object.kind);
        let has_webhook =
            !items(&value["webhooks"]).is_empty() || value["spec"]["conversion"]["strategy"] == "Webhook";
        let webhook = (has_webhook && object.kind.built_in().is_some()).then(|| {
            let subject = WebhookSubject::Configuration(name.clone());
            Box::new(Webhook::new(&webhook::Webhook { subject, ..Default::default() }, namespace))
        });
        Some(Self {
            object: object.clone(),
            name,
            namespace: namespace.to_owned(),
            is_fleeting: object.kind.built_in() == Some(&JOB)
                && value["spec"]["ttlSecondsAfterFinished"].is_u64(),
            stage: rules::of(group, kind).stage,
            siblings: Siblings::default(),
            webhook,
        })
    }

    pub async fn find(&self, cx: &Look<'_>) -> Result<Found<'_>, Fault> {
        let found = |view| Ok(Found { declared: self, view, settled: Vec::new() });
        let served = match cx.kind(&self.object.kind).await? {
            Lookup::Served(served) => served,
            Lookup::Unserved(unserved) => return found(Err(unserved.verdict().into())),
        };
        let key = (self.siblings.clone(), cx.judge().clone(), served.custom_with_status);
        let projection = Projection::keyed(key, |&(ref siblings, ref judge, custom_with_status), live| {
            let object = Object(live);
            let discrepancies = applied::compare(siblings.declaring(object)?.value(), live);
            let release =
                object.annotation("meta.helm.sh/release-namespace").zip(object.annotation(HELM_RELEASE));
            Some(Stored {
                release: release
                    .filter(|_| !discrepancies.is_empty())
                    .map(|names| Box::new(<[_; 2]>::from(names).map(str::to_owned))),
                assessment: Assessment::of(live, judge, Facts { custom_with_status, now: clock::now() }),
                is_deleted: object.is_deleted(),
                discrepancies,
            })
        });
        match cx.view(&Query::within(&served.kind, &self.namespace).named(&self.name), &projection).await {
            Ok(view) => found(Ok((served.kind, view))),
            Err(fault) if fault.class == FaultClass::NotServed => found(Err(fault.verdict().into())),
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

    /// `may_be_gone` is whether a fleeting Job need not be there.
    pub async fn judge(&self, cx: &Look<'_>, may_be_gone: bool) -> Result<Vec<(Rank, Part)>, Fault> {
        let Declared { name, stage, is_fleeting, webhook, .. } = self.declared;
        let part = |rank, mut verdict: Verdict| {
            let target = self.target();
            verdict.caveats.iter_mut().for_each(|caveat| *caveat = caveat.about(&target));
            (rank, Part { target, verdict })
        };
        let missing = Some(Stage::Configuration.min(*stage));
        if let Err(unserved) = &self.view {
            return Ok(vec![part(Some(Stage::Configuration), (**unserved).clone())]);
        }
        if *is_fleeting && may_be_gone && self.stored().is_none_or(|stored| stored.is_deleted) {
            let warning = format!(
                "Job {name} is gone, as its ttlSecondsAfterFinished asks: its outcome could not be verified"
            );
            let verdict = Verdict::ready(reason::CONVERGED, "").warning(warning);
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
        let verdict = wording::with_reservations(
            Box::pin(self.readiness(cx, &stored.assessment)).await?,
            &self.settled,
        );
        // Thousands of objects that are simply ready need no part each.
        if !verdict.is_ready() || !verdict.caveats.is_empty() {
            parts.push(part(Some(*stage), verdict));
        }
        if let Some(webhook) = webhook {
            parts.push(part(Some(Stage::Extensions), webhook.look(cx).await?));
        }
        Ok(parts)
    }

    async fn readiness(&self, cx: &Look<'_>, assessment: &Assessment) -> Result<Verdict, Fault> {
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
        let Assessment { verdict, subject, .. } = confirm_all(cx, [assessment]).await?.remove(0).into_owned();
        let Some(mut subject) = subject.filter(|_| !verdict.is_ready()) else {
            return Ok(verdict);
        };
        // All workloads share one view of their namespace's pods, where a view for each would take quadratic time.
        subject.selector.iter_mut().for_each(String::clear);
        // The want of a sign excuses it only once its events have been read.
        let bare = Verdict { lacks_indicator: false, ..verdict.clone() };
        let verdict = patiently(cx, &bare, Box::pin(with_cause(cx, verdict, &subject))).await?;
        if !verdict.lacks_indicator {
            return Ok(verdict);
        }
        let warning = format!("nothing shows that it works: {}", verdict.message);
        Ok(Verdict { caveats: verdict.caveats, ..Verdict::ready(reason::PRESENT, "it exists") }
            .warning(warning))
    }
}
