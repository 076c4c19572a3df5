//! Who wrote which field, as `metadata.managedFields` tells it.

use serde_json::Value;

use health::object::{items, string};

/// What a manager's name tells of the way it writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    /// Whole manifests, removing what they no longer declare.
    Manifests,
    /// Manifests as patches, which remove nothing. kubernetes.core does so by default.
    Patches,
    /// Single fields, and never a manifest.
    Edits,
    Unknown,
}

pub struct Manager<'a> {
    pub name: &'a str,
    /// Server-side apply owns just what was declared. Any other write also owns the defaults.
    pub is_server_side: bool,
    pub writes: Writes,
    /// It writes through `scale` or the like, as an autoscaler does.
    pub is_subresource: bool,
    fields: &'a Value,
}

impl<'a> Manager<'a> {
    pub fn all(object: &'a Value) -> Vec<Self> {
        let entries = items(&object["metadata"]["managedFields"]).iter();
        entries.filter(|entry| entry["subresource"] != "status").take(64).map(Self::new).collect()
    }

    fn new(entry: &'a Value) -> Self {
        let (name, is_subresource) = (string(&entry["manager"]), entry["subresource"].is_string());
        let writes = match name {
            _ if is_subresource => Writes::Edits,
            "kubectl" | "kubectl-client-side-apply" | "kubectl-create" | "kubectl-replace" | "helm" => {
                Writes::Manifests
            }
            _ if name.starts_with("deploy@") => Writes::Manifests,
            _ if name.starts_with("kubectl-") => Writes::Edits,
            "OpenAPI-Generator" => Writes::Patches,
            _ => Writes::Unknown,
        };
        let is_server_side = entry["operation"] == "Apply";
        Self { name, is_server_side, writes, is_subresource, fields: &entry["fieldsV1"] }
    }

    pub fn applies_manifests(&self) -> bool {
        matches!(self.writes, Writes::Manifests | Writes::Patches)
    }

    pub fn removes_fields(&self) -> bool {
        self.is_server_side || self.writes == Writes::Manifests
    }
}

/// A set of managers, by their places in [`Manager::all`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Owners(u64);

impl Owners {
    pub fn has(self, manager: usize) -> bool {
        self.0 >> manager & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..64 - self.0.leading_zeros() as usize).filter(move |manager| self.has(*manager))
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn with(self, managers: impl Iterator<Item = usize>) -> Self {
        Self(managers.fold(self.0, |set, manager| set | 1 << manager))
    }
}

/// The ownership of one place in an object.
#[derive(Clone, Default)]
pub struct Ownership<'a> {
    /// The managers that name this place, each with what it names below.
    named: Vec<(usize, &'a Value)>,
    /// Those that own an atomic list or map around it.
    inherited: Owners,
}

impl<'a> Ownership<'a> {
    pub fn of(managers: &[Manager<'a>]) -> Self {
        Self { named: managers.iter().map(|manager| manager.fields).enumerate().collect(), ..Self::default() }
    }

    pub fn named_by(&self) -> Owners {
        Owners::default().with(self.named.iter().map(|(manager, _)| *manager))
    }

    pub fn owners(&self) -> Owners {
        self.inherited.with(self.named_by().iter())
    }

    /// Who owns all that is below, if this place may be atomic. An empty map is written alike.
    fn whole(&self, may_be_atomic: bool) -> Owners {
        let is_leaf = |below: &Value| may_be_atomic && below.as_object().is_some_and(|map| map.is_empty());
        self.inherited
            .with(self.named.iter().filter(|(_, below)| is_leaf(below)).map(|(manager, _)| *manager))
    }

    /// The ownership of a field that goes by any of these names.
    pub fn field(&self, names: &[&str], may_be_atomic: bool) -> Self {
        let keys = names.iter().filter(|_| !self.named.is_empty()).map(|name| ["f:", name].concat());
        let named = keys.flat_map(|key| {
            self.named.iter().filter_map(move |&(manager, below)| Some((manager, below.get(&key)?)))
        });
        Self { named: named.collect(), inherited: self.whole(may_be_atomic) }
    }

    /// Finds the ownership of each item of this list.
    pub fn items(&self) -> impl Fn(&Value) -> Self + use<'a> {
        let keyed = self.named.iter().flat_map(|&(manager, below)| {
            below.as_object().into_iter().flatten().filter_map(move |(key, below)| {
                let key = key.strip_prefix("k:").or_else(|| key.strip_prefix("v:"))?;
                Some((serde_json::from_str::<Value>(key).ok()?, manager, below))
            })
        });
        let (keyed, inherited): (Vec<_>, _) = (keyed.collect(), self.whole(true));
        move |item| {
            let selects = |key: &Value| match key {
                Value::Object(fields) => fields.iter().all(|(name, value)| item[name] == *value),
                value => value == item,
            };
            let named = keyed.iter().filter(|(key, ..)| selects(key));
            Self { named: named.map(|&(_, manager, below)| (manager, below)).collect(), inherited }
        }
    }
}
