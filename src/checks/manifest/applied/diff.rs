//! Every place where a stored object differs from its declaration, with who wrote that place.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::defaults::{self, is_zero};
use super::lists::Pairing;
use super::ownership::{Owners, Ownership};
use super::spelling::is_same;
use health::object::{items, string};

/// Labels and annotations that appliers and the API server keep for themselves.
const BOOKKEEPING: [&str; 12] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/change-cause",
    "kubernetes.io/metadata.name",
    "applyset.kubernetes.io/",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "app.kubernetes.io/managed-by",
    "meta.helm.sh/",
    "objectset.rio.cattle.io/",
    "argocd.argoproj.io/tracking-id",
    "kustomize.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/name",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deviation {
    Changed,
    Reordered,
    Missing,
    Extra,
}

pub struct Difference<'a> {
    pub change: Deviation,
    /// Each step ends in a NUL, since a key may hold anything else.
    pub path: String,
    /// The field, and the map or list that holds it. An item goes by the names of its list.
    pub key: &'a str,
    pub parent: &'a str,
    pub is_item: bool,
    /// The manifest has this field, if only as null, or the list of this item.
    pub is_mentioned: bool,
    pub declared: &'a Value,
    pub live: &'a Value,
    pub owners: Owners,
    /// The owners that name this very place, and not just an atomic list or map around it.
    pub named_by: Owners,
    pointer: String,
    /// The outermost declared map around this place that is missing too.
    missing_with: Option<Rc<Value>>,
}

impl Difference<'_> {
    /// `spec.containers[app].image`.
    pub fn field(&self) -> String {
        self.path.trim_end_matches('\0').replace("\0[", "[").replace('\0', ".")
    }

    /// Whether one of the two places lies within the other.
    pub fn overlaps(&self, other: &Difference) -> bool {
        self.path.starts_with(&other.path) || other.path.starts_with(&self.path)
    }

    /// Stands for the place and what is stored there.
    pub fn fingerprint(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.path, self.live))
    }

    /// The JSON Patch operation that ends this difference, after those of the earlier ones.
    pub fn patch(&self) -> Rc<Value> {
        self.missing_with.clone().unwrap_or_else(|| {
            Rc::new(match self.change {
                Deviation::Extra => json!({"op": "remove", "path": self.pointer}),
                Deviation::Missing => json!({"op": "add", "path": self.pointer, "value": self.declared}),
                _ => json!({"op": "replace", "path": self.pointer, "value": self.declared}),
            })
        })
    }
}

#[derive(Default)]
pub struct Diff<'a> {
    pub differences: Vec<Difference<'a>>,
    /// Who names each declared field that is stored just as it was declared.
    pub agreements: Vec<Owners>,
    path: String,
    pointer: String,
}

#[derive(Clone)]
struct Place<'a> {
    depth: usize,
    parent: &'a str,
    key: &'a str,
    is_item: bool,
    is_mentioned: bool,
    declared: &'a Value,
    live: &'a Value,
    ownership: Ownership<'a>,
    missing_with: Option<Rc<Value>>,
}

impl<'a> Place<'a> {
    fn root(declared: &'a Value, live: &'a Value, ownership: Ownership<'a>) -> Self {
        Self {
            depth: 0,
            parent: "",
            key: "",
            is_item: false,
            is_mentioned: true,
            declared,
            live,
            ownership,
            missing_with: None,
        }
    }

    /// Whether a manifest has a say in this field of the map here.
    fn declares(&self, key: &str) -> bool {
        match (self.depth, self.parent, self.key) {
            (0, ..) => !matches!(key, "apiVersion" | "kind" | "status"),
            (1, _, "metadata") => matches!(key, "labels" | "annotations" | "finalizers"),
            (2, "metadata", _) => !BOOKKEEPING.iter().any(|prefix| key.starts_with(prefix)),
            // The API server copies each of these two to the other.
            _ if key == "serviceAccount" || key == "serviceAccountName" => {
                let has = |key: &str| !string(&self.declared[key]).is_empty();
                has(key) || !has("serviceAccount") && !has("serviceAccountName")
            }
            _ => true,
        }
    }
}

impl<'a> Diff<'a> {
    pub fn of(declared: &'a Value, live: &'a Value, ownership: Ownership<'a>) -> Self {
        let mut diff = Self::default();
        diff.compare(&Place::root(declared, live, ownership));
        diff
    }

    fn compare(&mut self, at: &Place<'a>) {
        let is_map = |value: &Value| value.is_object() || value.is_null();
        let is_list = |value: &Value| value.is_array() || value.is_null();
        // kubectl records an empty map of annotations where the manifest has none.
        let is_metadata = at.depth == 2 && at.parent == "metadata";
        match (at.declared, at.live) {
            (Value::Null, Value::Null) => {}
            (Value::Null, live) if is_zero(live) && !is_metadata => self.note(at, Deviation::Extra),
            (declared, Value::Null) if is_zero(declared) && !is_metadata => self.note(at, Deviation::Missing),
            (declared, live) if is_map(declared) && is_map(live) => self.compare_maps(at),
            (declared, live) if is_list(declared) && is_list(live) => self.compare_lists(at),
            (Value::Null, _) => self.note(at, Deviation::Extra),
            (_, Value::Null) => self.note(at, Deviation::Missing),
            (declared, live) if declared == live => self.agreements.push(at.ownership.named_by()),
            (declared, live) if is_same(at.parent, at.key, declared, live) => {}
            _ => self.note(at, Deviation::Changed),
        }
    }

    fn compare_maps(&mut self, at: &Place<'a>) {
        let keys = |value: &'a Value| value.as_object().into_iter().flat_map(Map::keys);
        let undeclared = keys(at.live).filter(|key| at.declared.get(key).is_none());
        let missing_with = self.missing_with(at);
        let may_be_atomic = !is_zero(at.declared) || at.key.ends_with("elector") || at.key.ends_with("Ref");
        for key in keys(at.declared).chain(undeclared).filter(|key| at.declares(key)) {
            let names: &[&str] =
                if at.depth == 0 && key == "data" { &["data", "stringData"] } else { &[key] };
            let field = Place {
                depth: at.depth + 1,
                parent: at.key,
                key,
                is_item: false,
                is_mentioned: at.declared.get(key).is_some(),
                declared: &at.declared[key],
                live: &at.live[key],
                ownership: at.ownership.field(names, may_be_atomic),
                missing_with: missing_with.clone(),
            };
            self.within(key, key, |diff| diff.compare(&field));
        }
    }

    fn compare_lists(&mut self, at: &Place<'a>) {
        let (declared, live) = (items(at.declared), items(at.live));
        let holds = |declared: &Value, live: &Value| {
            if !declared.is_object() {
                return is_same(at.parent, at.key, declared, live);
            }
            let mut diff = Diff::default();
            diff.compare(&Place {
                depth: at.depth + 1,
                key: at.key,
                ..Place::root(declared, live, Ownership::default())
            });
            diff.differences.iter().all(|each| each.change == Deviation::Extra || defaults::explain(each))
        };
        let pairing = Pairing::new(at.key, declared, live, holds);
        let (ownership_of, missing_with) = (at.ownership.items(), self.missing_with(at));
        let before = self.differences.len();
        // The last extra item comes first, so that removing it moves no other.
        let extra = pairing.extra.iter().rev().map(|index| (None, Some(*index)));
        for (wanted, stored) in
            pairing.pairs.iter().map(|&(wanted, stored)| (Some(wanted), stored)).chain(extra)
        {
            let [declared, live] = [(declared, wanted), (live, stored)]
                .map(|(list, index)| index.map_or(&Value::Null, |index| &list[index]));
            let item = if stored.is_some() { live } else { declared };
            let place = Place {
                depth: at.depth + 1,
                is_item: true,
                is_mentioned: at.declared.is_array(),
                declared,
                live,
                ownership: ownership_of(item),
                missing_with: missing_with.clone(),
                ..*at
            };
            let step = match pairing.name(item) {
                Some(Value::String(name)) => format!("[{name}]"),
                Some(number @ Value::Number(_)) => format!("[{number}]"),
                _ => format!("[{}]", wanted.or(stored).unwrap_or_default()),
            };
            let index = stored.map_or("-".to_owned(), |index| index.to_string());
            self.within(&step, &index, |diff| match (wanted, stored) {
                (None, _) => diff.note(&place, Deviation::Extra),
                (_, None) if declared.is_null() => {}
                (_, None) => diff.note(&place, Deviation::Missing),
                _ => diff.compare(&place),
            });
        }
        let is_set = at.key == "finalizers";
        let is_plain =
            !is_set && !declared.is_empty() && !live.is_empty() && declared.iter().all(Value::is_string);
        if is_plain && !self.differences[before..].iter().all(defaults::explain) {
            // Words such as arguments mean something only in their places.
            self.differences.truncate(before);
            self.note(at, Deviation::Changed);
        } else if !is_set && !pairing.is_in_order() {
            self.note(at, Deviation::Reordered);
        } else if self.differences.len() == before {
            self.agreements.push(at.ownership.named_by());
        }
    }

    fn missing_with(&self, at: &Place) -> Option<Rc<Value>> {
        let add = || Rc::new(json!({"op": "add", "path": self.pointer, "value": at.declared}));
        at.missing_with.clone().or_else(|| at.live.is_null().then(add))
    }

    fn within(&mut self, step: &str, token: &str, compare: impl FnOnce(&mut Self)) {
        let (path, pointer) = (self.path.len(), self.pointer.len());
        self.path.extend([step, "\0"]);
        self.pointer.push('/');
        for character in token.chars() {
            match character {
                '~' => self.pointer.push_str("~0"),
                '/' => self.pointer.push_str("~1"),
                other => self.pointer.push(other),
            }
        }
        compare(self);
        self.path.truncate(path);
        self.pointer.truncate(pointer);
    }

    fn note(&mut self, at: &Place<'a>, change: Deviation) {
        self.differences.push(Difference {
            change,
            path: self.path.clone(),
            key: at.key,
            parent: at.parent,
            is_item: at.is_item,
            is_mentioned: at.is_mentioned,
            declared: at.declared,
            live: at.live,
            owners: at.ownership.owners(),
            named_by: at.ownership.named_by(),
            pointer: self.pointer.clone(),
            missing_with: at.missing_with.clone(),
        });
    }
}
