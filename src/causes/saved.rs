//! Saved objects in the place of a cluster.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::Value;

use super::Assessment;
use super::confirm::confirm;
use super::events::Event;
use super::explain::explain;
use super::source::{Digest, Source, Unread};
use crate::cluster::{Query, clock};
use health::object::kinds::{Kind, group_of, is_custom_group};
use health::object::selector::Selector;
use health::object::{Object, items, string};
use health::replacement::{Replaceable, Replacements};
use health::verdict::Verdict;
use health::{Facts, Judge, rules};

/// By the type of the digest and the position of the object.
type Digests = HashMap<(TypeId, usize), Option<Rc<dyn Any>>>;

pub struct SavedVerdict {
    /// `Deployment shop/web`.
    pub target: String,
    pub verdict: Verdict,
    /// A failed pod that its controller has gone on without.
    pub is_replaced: bool,
}

/// An index of the objects. Each is parsed again when it is needed, so that only one is in memory at a time.
pub struct Saved<'a> {
    load: &'a dyn Fn(usize) -> Value,
    judge: &'a Judge,
    /// By group and kind, and then by namespace.
    entries: HashMap<(String, String), HashMap<String, Vec<Entry>>>,
    digests: RefCell<Digests>,
    /// By the namespace and then the name of the object that they are about.
    events: HashMap<String, HashMap<String, Vec<Rc<Event>>>>,
    pub(super) latest_event: Option<Timestamp>,
    /// The `spec` of each CRD, without its schemas.
    definitions: Vec<Value>,
}

struct Entry {
    position: usize,
    name: String,
    labels: Value,
}

/// One verdict for each of the objects that `load` gives by position. Events are evidence, and get none.
pub fn judge(count: usize, load: &dyn Fn(usize) -> Value, judge: &Judge) -> Vec<SavedVerdict> {
    let mut saved = Saved::new(load, judge);
    let mut objects = Vec::new();
    for position in 0..count {
        let value = load(position);
        let object = Object(&value);
        if object.is("", "Event") || object.is("events.k8s.io", "Event") {
            saved.add_event(object);
        } else {
            saved.add(position, object);
            let runs_pods = object.is("", "Pod") || object.group() == "apps";
            objects.push((position, Replaceable::of(object), runs_pods));
        }
    }
    let replaced = Replacements::among(objects.iter().map(|(_, replaceable, _)| replaceable));
    let has_successor =
        objects.iter().any(|(_, replaceable, runs_pods)| *runs_pods && !replaced.includes(replaceable));
    let judged = objects.iter().map(|(position, replaceable, _)| {
        let value = load(*position);
        let object = Object(&value);
        let separator = if object.namespace().is_empty() { "" } else { "/" };
        let verdict = saved.verdict(object, objects.len() == 1).now_or_never();
        SavedVerdict {
            target: format!("{} {}{separator}{}", object.kind(), object.namespace(), object.name()),
            verdict: verdict.expect("saved objects are read without waiting"),
            is_replaced: has_successor && replaced.includes(replaceable),
        }
    });
    judged.collect()
}

impl<'a> Saved<'a> {
    fn new(load: &'a dyn Fn(usize) -> Value, judge: &'a Judge) -> Self {
        Self {
            load,
            judge,
            entries: HashMap::new(),
            digests: RefCell::default(),
            events: HashMap::new(),
            latest_event: None,
            definitions: Vec::new(),
        }
    }

    fn add(&mut self, position: usize, object: Object) {
        let of_kind = self.entries.entry((object.group().to_owned(), object.kind().to_owned())).or_default();
        let entry =
            Entry { position, name: object.name().to_owned(), labels: object.metadata()["labels"].clone() };
        of_kind.entry(object.namespace().to_owned()).or_default().push(entry);
        if object.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            let mut spec = object.spec().clone();
            let versions = spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten();
            versions.filter_map(Value::as_object_mut).for_each(|version| drop(version.remove("schema")));
            self.definitions.push(spec);
        }
    }

    fn add_event(&mut self, object: Object) {
        let event = Event::of(object.0);
        self.latest_event = self.latest_event.max(event.last_seen);
        let in_namespace = self.events.entry(event.namespace.clone()).or_default();
        in_namespace.entry(event.name.clone()).or_default().push(Rc::new(event));
    }

    /// An object that was saved alone counts as asked for by name.
    async fn verdict(&self, object: Object<'_>, is_alone: bool) -> Verdict {
        let (source, has_status) = (Source::Saved(self), self.is_custom_with_status(object));
        let facts = Facts { custom_with_status: has_status.unwrap_or_default(), now: clock::now() };
        let assessment = Assessment::of(object.0, self.judge, facts);
        let verdict = confirm(source, &assessment).await.unwrap_or_else(|fault| fault.verdict());
        let verdict = if is_alone { verdict } else { verdict.among_others() };
        let (group, kind) = (object.group(), object.kind());
        let has_rule = self.judge.rule_for(group, kind).is_some() || rules::own(group, kind).is_some();
        match &assessment.subject {
            Some(subject) if !verdict.is_ready() => explain(source, verdict, subject).await,
            _ if has_status.is_none() && !has_rule => verdict.unverified(
                "status",
                "it has no status, and without its CRD nothing tells whether it should have one",
            ),
            _ => verdict,
        }
    }

    /// What discovery would say, or `None` if that matters and cannot be told.
    fn is_custom_with_status(&self, object: Object) -> Option<bool> {
        let group = object.group();
        Some(match self.definition(group, object.kind()) {
            Some(spec) => items(&spec["versions"]).iter().any(|version| {
                object.0["apiVersion"] == format!("{group}/{}", string(&version["name"]))
                    && version["subresources"]["status"].is_object()
            }),
            None if !is_custom_group(group) => false,
            None if object.status().is_object() => true,
            None => return None,
        })
    }

    fn definition(&self, group: &str, kind: &str) -> Option<&Value> {
        self.definitions.iter().find(|spec| spec["group"] == group && spec["names"]["kind"] == kind)
    }

    pub(super) fn kind(&self, api_version: &str, name: &str) -> Option<Kind> {
        let group = group_of(api_version);
        let namespaces = self.entries.get(&(group.to_owned(), name.to_owned()))?;
        let plural = self.definition(group, name).and_then(|spec| spec["names"]["plural"].as_str());
        Some(Kind {
            api_version: api_version.to_owned().into(),
            name: name.to_owned().into(),
            plural: plural.map_or_else(|| format!("{}s", name.to_lowercase()), str::to_owned).into(),
            namespaced: !namespaces.contains_key(""),
        })
    }

    /// Whoever saved one object of a kind is taken to have saved all that its namespace has.
    pub(super) fn read<T: Digest>(&self, query: &Query) -> Result<Vec<Rc<T>>, Unread> {
        let kind = &query.kind;
        let of_kind = self.entries.get(&(kind.group().to_owned(), kind.name.to_string()));
        let lists = match query.namespace.as_ref().filter(|_| kind.namespaced) {
            Some(namespace) => Vec::from_iter(of_kind.and_then(|lists| lists.get(namespace))),
            None => Vec::from_iter(of_kind.into_iter().flat_map(HashMap::values)),
        };
        if lists.is_empty() {
            return Err(Unread::NotSaved(kind.plural.to_string()));
        }
        let selector = query.labels.as_deref().and_then(Selector::parse).unwrap_or_default();
        let mut matches = Vec::from_iter(lists.into_iter().flatten().filter(|entry| {
            query.name.as_ref().is_none_or(|name| *name == entry.name) && selector.matches(&entry.labels)
        }));
        matches.sort_by_key(|entry| (&entry.name, entry.position));
        Ok(matches.into_iter().filter_map(|entry| self.digest(entry.position)).collect())
    }

    fn digest<T: Digest>(&self, position: usize) -> Option<Rc<T>> {
        let mut digests = self.digests.borrow_mut();
        let digest = digests
            .entry((TypeId::of::<T>(), position))
            .or_insert_with(|| Some(Rc::new(T::of(&(self.load)(position), self.judge)?)));
        digest.clone()?.downcast().ok()
    }

    pub(super) fn events(&self, namespace: &str, name: Option<&str>) -> Vec<Rc<Event>> {
        let Some(events) = self.events.get(namespace) else {
            return Vec::new();
        };
        match name {
            Some(name) => events.get(name).cloned().unwrap_or_default(),
            None => events.values().flatten().cloned().collect(),
        }
    }
}
