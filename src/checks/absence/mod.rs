//! `state: absent` for a manifest: its objects are gone, and so are the pods of its workloads.

mod pods;

use std::collections::HashSet;

use async_trait::async_trait;
use futures::future::try_join_all;
use serde_json::Value;

use self::pods::Workload;
use super::{Check, parts};
use crate::cluster::{Fault, Look, Lookup, Projection, Query};
use crate::options::objects::{Declaration, Objects};
use health::object::kinds::{NAMESPACE, group_of, is_custom_group};
use health::object::{Object, strings};
use health::verdict::{Part, Verdict, reason};
use text::{count, some_of};

/// The annotation by which a chart tells Helm to `keep` an object.
pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
/// Helm creates and deletes an object with this annotation apart from the release.
pub const HOOK: &str = "helm.sh/hook";

pub struct Absence {
    origin: String,
    objects: Vec<Unwanted>,
    /// Objects with `generateName`, which cannot be found again.
    nameless: Vec<String>,
}

struct Unwanted {
    object: Declaration,
    name: String,
    namespace: String,
    /// The annotation by which Helm would leave it behind.
    kept_by: Option<&'static str>,
    workload: Option<Workload>,
}

/// An object that is still there.
#[derive(Clone, PartialEq)]
pub struct Remaining {
    verdict: Verdict,
    pub is_deleted: bool,
}

impl Absence {
    pub fn new(objects: &Objects, namespace: &str) -> Self {
        let mut seen = HashSet::new();
        let unwanted = objects.items.iter().filter_map(|object| {
            let name = object.name.clone()?;
            let namespace = object.namespace.as_deref().unwrap_or(namespace).to_owned();
            seen.insert((&object.kind, namespace.clone(), name.clone())).then(|| Unwanted {
                object: object.clone(),
                kept_by: kept_by(object.annotation(RESOURCE_POLICY).as_deref())
                    .or(object.annotation(HOOK).map(|_| HOOK)),
                workload: Workload::of(object),
                name,
                namespace,
            })
        });
        let nameless = objects.items.iter().filter(|object| object.name.is_none());
        Self {
            origin: objects.origin.clone(),
            objects: unwanted.collect(),
            nameless: nameless.map(|object| object.label(None)).collect(),
        }
    }

    /// Ready also if the manifest has no object to look for.
    pub async fn of_objects(&self, cx: &Look<'_>) -> Result<Verdict, Fault> {
        // Asking for certain takes requests, so each kind is looked up once.
        let spellings =
            Vec::from_iter(HashSet::<_>::from_iter(self.objects.iter().map(|each| &each.object.kind)));
        let lookups = try_join_all(spellings.iter().map(|spelling| cx.kind_for_certain(spelling))).await?;
        let served = spellings.into_iter().zip(&lookups).flat_map(|(spelling, lookup)| {
            let of_kind = self.objects.iter().filter(move |each| each.object.kind == *spelling);
            of_kind.map(move |each| each.look(cx, lookup))
        });
        let mut left = Vec::from_iter(try_join_all(served).await?.into_iter().flatten());
        left.sort_by(|a, b| a.target.cmp(&b.target));
        let total = self.objects.len();
        let gone = Verdict::ready(reason::ABSENT, format!("nothing is left of {}", count(total, "object")));
        let gone =
            gone.detail("objects", total).with_caveats(self.nameless.iter().map(|it| parts::unfindable(it)));
        Ok(parts::combine(left, gone))
    }
}

impl Unwanted {
    async fn look(&self, cx: &Look<'_>, lookup: &Lookup) -> Result<Option<Part>, Fault> {
        let served = match lookup {
            Lookup::Served(served) => served,
            // A custom kind with a name like another's may well have lost its CRD.
            Lookup::Unserved(unserved) => {
                let is_custom =
                    is_custom_group(group_of(self.object.kind.api_version.as_deref().unwrap_or_default()));
                let misspelt = unserved.misspelling().map(|failed| match is_custom {
                    true => Verdict::ready(reason::ABSENT, "its kind is not served").warning(failed.message),
                    false => failed,
                });
                return Ok(misspelt.map(|verdict| parts::named(self.object.label(None), verdict)));
            }
        };
        let query = Query::within(&served.kind, &self.namespace).named(&self.name);
        // What holds a Namespace is in its status.
        let projection = Projection::new(Remaining::of);
        let projection = if served.kind == NAMESPACE { projection } else { projection.metadata_only() };
        let view = cx.view(&query, &projection).await?;
        let verdict = match (view.first(), &self.workload) {
            (Some(remaining), _) => Some(remaining.verdict(self.kept_by)),
            (None, Some(workload)) => workload.remaining_pods(cx, &self.namespace, &self.name).await?,
            (None, None) => None,
        };
        let target = || self.object.label(served.kind.namespaced.then_some(&self.namespace));
        Ok(verdict.map(|verdict| parts::named(target(), verdict)))
    }
}

#[async_trait(?Send)]
impl Check for Absence {
    fn target(&self) -> String {
        self.origin.clone()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        match self.objects.is_empty() {
            true => Ok(parts::nothing_to_find(&self.nameless)),
            false => self.of_objects(cx).await,
        }
    }
}

impl Remaining {
    pub fn of(object: &Value) -> Self {
        Self { verdict: still_present(object), is_deleted: Object(object).is_deleted() }
    }

    pub fn verdict(&self, kept_by: Option<&str>) -> Verdict {
        match kept_by.filter(|_| !self.is_deleted) {
            Some(annotation) => Verdict::ready(reason::ABSENT, "it is kept")
                .warning(format!("it stays, as its annotation {annotation} asks")),
            None => self.verdict.clone(),
        }
    }
}

/// The name of that annotation, if its value is `keep`.
pub fn kept_by(resource_policy: Option<&str>) -> Option<&'static str> {
    resource_policy?.trim().eq_ignore_ascii_case("keep").then_some(RESOURCE_POLICY)
}

/// The verdict on an object that should be gone, with the finalizers that hold it.
pub fn still_present(value: &Value) -> Verdict {
    let (object, presence) = (Object(value), health::presence(value));
    let finalizers = some_of(strings(&object.metadata()["finalizers"]), 5);
    if presence.is_ready() {
        let note = if finalizers.is_empty() { finalizers } else { format!(" (finalizers: {finalizers})") };
        return Verdict::pending(reason::STILL_PRESENT, format!("it exists, and is not being deleted{note}"))
            .hint("Delete it, or stop whatever creates it again.");
    }
    let verdict = Verdict { reason: reason::STILL_PRESENT, ..presence };
    match finalizers.is_empty() && !object.is("", "Namespace") {
        true => verdict.hint("Allow more time. A pod goes only once its node confirms that it has stopped."),
        false => verdict,
    }
}
