//! What checks keep of the objects that they watch: a digest of each, never the whole.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::Projection;
use super::topic::Topic;
use health::object::Object;
use health::object::selector::Selector;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub name: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
}

impl Key {
    pub fn of(object: &Value) -> Self {
        let object = Object(object);
        Self { name: object.name().to_owned(), namespace: object.namespace().to_owned() }
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.namespace, self.name)
    }
}

/// The digests of the objects that a query matched at one moment.
pub struct View<T> {
    rows: Rc<BTreeMap<Key, T>>,
    name: Option<String>,
}

impl<T> View<T> {
    /// In order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&Key, &T)> {
        let first = Key { name: self.name.clone().unwrap_or_default(), ..Key::default() };
        self.rows
            .range(first..)
            .take_while(|(key, _)| self.name.as_ref().is_none_or(|name| *name == key.name))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.iter().map(|(_, digest)| digest)
    }

    pub fn first(&self) -> Option<&T> {
        self.values().next()
    }
}

/// The digests that one projection makes of the objects that one label selector matches.
pub struct Table<T> {
    projection: Projection<T>,
    labels: Option<String>,
    selector: Selector,
    rows: RefCell<Rc<BTreeMap<Key, T>>>,
    is_filled: Cell<bool>,
    /// The rows of a listing that is not complete yet.
    staged: RefCell<BTreeMap<Key, T>>,
    whole: Rc<Topic>,
    by_name: RefCell<HashMap<String, Rc<Topic>>>,
}

impl<T: 'static> Table<T> {
    pub fn new(projection: &Projection<T>, labels: Option<&str>, selector: Selector) -> Self {
        Self {
            projection: projection.clone(),
            labels: labels.map(str::to_owned),
            selector,
            rows: RefCell::default(),
            is_filled: Cell::new(false),
            staged: RefCell::default(),
            whole: Rc::default(),
            by_name: RefCell::default(),
        }
    }

    pub fn serves(&self, projection: &Projection<T>, labels: Option<&str>) -> bool {
        self.labels.as_deref() == labels && self.projection == *projection
    }

    /// The rows of that name, or all, and the topic that tells when they change.
    pub fn view(&self, name: Option<&str>) -> (View<T>, Rc<Topic>) {
        let topic = match name {
            Some(name) => Rc::clone(self.by_name.borrow_mut().entry(name.to_owned()).or_default()),
            None => Rc::clone(&self.whole),
        };
        (View { rows: Rc::clone(&self.rows.borrow()), name: name.map(str::to_owned) }, topic)
    }

    fn digest(&self, object: &Value) -> Option<T> {
        self.selector.matches(&object["metadata"]["labels"]).then(|| self.projection.digest(object))?
    }

    fn announce(&self, key: &Key) -> bool {
        self.whole.advance() | self.by_name.borrow().get(&key.name).is_some_and(|topic| topic.advance())
    }
}

/// A table of any digest, as its feed fills it.
pub trait AnyTable: Any {
    fn is_filled(&self) -> bool;
    fn begin_listing(&self);
    fn stage(&self, object: &Value);
    /// `missed` are the objects that may have been through states which nobody saw.
    fn finish_listing(&self, missed: &HashSet<&Key>);
    /// `None` is a deletion. Returns whether this outdates a look.
    fn apply(&self, key: &Key, object: Option<&Value>) -> bool;
}

impl<T: Clone + PartialEq + 'static> AnyTable for Table<T> {
    fn is_filled(&self) -> bool {
        self.is_filled.get()
    }

    fn begin_listing(&self) {
        self.staged.take();
    }

    fn stage(&self, object: &Value) {
        if let Some(digest) = self.digest(object) {
            self.staged.borrow_mut().insert(Key::of(object), digest);
        }
    }

    fn finish_listing(&self, missed: &HashSet<&Key>) {
        let old = self.rows.replace(Rc::new(self.staged.take()));
        if !self.is_filled.replace(true) {
            return;
        }
        let new = self.rows.borrow();
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(key))) {
            if missed.contains(key) {
                // Once for the state that was not seen, and once for the present one.
                self.announce(key);
                self.announce(key);
            } else if old.get(key) != new.get(key) {
                self.announce(key);
            }
        }
    }

    fn apply(&self, key: &Key, object: Option<&Value>) -> bool {
        let digest = object.and_then(|object| self.digest(object));
        let mut rows = self.rows.borrow_mut();
        if rows.get(key) == digest.as_ref() {
            return false;
        }
        match digest {
            Some(digest) => Rc::make_mut(&mut rows).insert(key.clone(), digest),
            None => Rc::make_mut(&mut rows).remove(key),
        };
        self.announce(key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_changed_digest_of_a_matching_object_outdates_a_look() {
        let projection = Projection::new(|pod| pod["phase"].clone());
        let table = Table::new(&projection, Some("app=a"), Selector::parse("app=a").unwrap());
        let outdates = |read: &str, app: &str, phase: &str, noise: u8| {
            let flag = Rc::default();
            table.view(Some(read)).1.subscribe(&flag);
            let pod =
                json!({"metadata": {"name": "p", "labels": {"app": app}}, "phase": phase, "noise": noise});
            table.apply(&Key::of(&pod), Some(&pod));
            flag.is_raised()
        };
        assert!(!outdates("p", "b", "Pending", 0));
        assert!(outdates("p", "a", "Pending", 0));
        assert!(!outdates("p", "a", "Pending", 1));
        assert!(!outdates("o", "a", "Running", 1));
        assert_eq!(table.view(Some("p")).0.first(), Some(&json!("Running")));
        assert_eq!(table.view(Some("o")).0.first(), None);
        assert!(outdates("p", "b", "Running", 1));
        assert_eq!(table.view(None).0.first(), None);
    }
}
