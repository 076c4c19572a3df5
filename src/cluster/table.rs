//! What checks keep of the objects that they watch: a digest of each, never the whole.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::marker::PhantomData;
use std::rc::Rc;

use serde_json::Value;

use super::projection::{AnyProjection, Row};
use super::topic::Topic;
use health::object::Object;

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
pub struct View<T>(AnyView, PhantomData<T>);

/// A view that does not know the type of its digests yet.
pub struct AnyView {
    rows: Rc<BTreeMap<Key, Row>>,
    name: Option<String>,
}

impl AnyView {
    pub fn typed<T>(self) -> View<T> {
        View(self, PhantomData)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Row)> {
        let first = Key { name: self.name.clone().unwrap_or_default(), ..Key::default() };
        self.rows
            .range(first..)
            .take_while(|(key, _)| self.name.as_ref().is_none_or(|name| *name == key.name))
    }
}

impl<T: 'static> View<T> {
    /// In order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&Key, &T)> {
        self.0.iter().map(|(key, row)| (key, row.get()))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.iter().map(|(_, digest)| digest)
    }

    pub fn first(&self) -> Option<&T> {
        self.values().next()
    }
}

/// The digests that one projection makes of the objects that its feed gives it.
pub struct Table {
    pub projection: AnyProjection,
    rows: RefCell<Rc<BTreeMap<Key, Row>>>,
    is_filled: Cell<bool>,
    /// The rows of a listing that is not complete yet. None is an object that has no digest.
    staged: RefCell<BTreeMap<Key, Option<Row>>>,
    whole: Rc<Topic>,
    by_name: RefCell<HashMap<String, Rc<Topic>>>,
    groups: RefCell<HashMap<String, Group>>,
}

#[derive(Default)]
struct Group {
    members: BTreeSet<Key>,
    topic: Rc<Topic>,
}

impl Table {
    pub fn new(projection: &AnyProjection) -> Self {
        Self {
            projection: projection.clone(),
            rows: RefCell::default(),
            is_filled: Cell::new(false),
            staged: RefCell::default(),
            whole: Rc::default(),
            by_name: RefCell::default(),
            groups: RefCell::default(),
        }
    }

    /// The rows of that name, or all, and the topic that tells when they change.
    pub fn view(&self, name: Option<&str>) -> (AnyView, Rc<Topic>) {
        let topic = match name {
            Some(name) => Rc::clone(self.by_name.borrow_mut().entry(name.to_owned()).or_default()),
            None => Rc::clone(&self.whole),
        };
        (AnyView { rows: Rc::clone(&self.rows.borrow()), name: name.map(str::to_owned) }, topic)
    }

    pub fn view_group(&self, group: &str) -> (AnyView, Rc<Topic>) {
        let (rows, mut groups) = (self.rows.borrow(), self.groups.borrow_mut());
        let Group { members, topic } = groups.entry(group.to_owned()).or_default();
        let rows = members.iter().map(|key| (key.clone(), rows[key].clone())).collect();
        (AnyView { rows: Rc::new(rows), name: None }, Rc::clone(topic))
    }

    fn is_kept(&self, digest: &Row) -> bool {
        self.projection.is_kept.as_ref().is_some_and(|is_kept| is_kept(digest))
    }

    /// Counts one more state of a row, and returns whether that outdates a look.
    fn announce(&self, key: &Key, old: Option<&Row>, new: Option<&Row>) -> bool {
        let by_name = self.by_name.borrow().get(&key.name).is_some_and(|topic| topic.advance());
        self.whole.advance() | by_name | self.regroup(key, old, new)
    }

    fn regroup(&self, key: &Key, old: Option<&Row>, new: Option<&Row>) -> bool {
        let Some(group_of) = self.projection.group.as_deref() else {
            return false;
        };
        let (old, new) = (old.map(group_of), new.map(group_of));
        let (mut groups, mut outdates) = (self.groups.borrow_mut(), false);
        if let Some(left) = old.filter(|_| old != new).and_then(|old| groups.get_mut(old)) {
            left.members.remove(key);
            outdates |= left.topic.advance();
        }
        if let Some(joined) = new.map(|new| groups.entry(new.to_owned()).or_default()) {
            joined.members.insert(key.clone());
            outdates |= joined.topic.advance();
        }
        outdates
    }
}

/// As its feed fills it. A change returns whether it outdates a look.
impl Table {
    pub fn is_filled(&self) -> bool {
        self.is_filled.get()
    }

    pub fn begin_listing(&self) {
        self.staged.take();
    }

    pub fn stage(&self, key: &Key, object: &Value) {
        let digest = self.projection.digest(object);
        if digest.is_some() || self.rows.borrow().contains_key(key) {
            self.staged.borrow_mut().insert(key.clone(), digest);
        }
    }

    /// `missed` are the objects that may have been through states which nobody saw.
    pub fn finish_listing(&self, missed: &HashSet<&Key>) {
        let (mut staged, old) = (self.staged.take(), self.rows.take());
        for (key, kept) in old.iter().filter(|(_, digest)| self.is_kept(digest)) {
            staged.entry(key.clone()).or_insert_with(|| Some(kept.clone()));
        }
        let new = BTreeMap::from_iter(staged.into_iter().filter_map(|(key, digest)| Some((key, digest?))));
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(key))) {
            let (old, new) = (old.get(key), new.get(key));
            if missed.contains(key) && self.is_filled() {
                // Once for the state that was not seen, and once for the present one.
                self.announce(key, old, old);
                self.announce(key, old, new);
            } else if old != new {
                self.announce(key, old, new);
            }
        }
        self.rows.replace(Rc::new(new));
        self.is_filled.set(true);
    }

    /// `None` is an object that no longer belongs here.
    pub fn update(&self, key: &Key, object: Option<&Value>) -> bool {
        let digest = object.and_then(|object| self.projection.digest(object));
        let mut rows = self.rows.borrow_mut();
        if rows.get(key) == digest.as_ref() {
            return false;
        }
        let old = match digest {
            Some(digest) => Rc::make_mut(&mut rows).insert(key.clone(), digest),
            None => Rc::make_mut(&mut rows).remove(key),
        };
        self.announce(key, old.as_ref(), rows.get(key))
    }

    pub fn delete(&self, key: &Key) -> bool {
        let is_kept = self.rows.borrow().get(key).is_some_and(|digest| self.is_kept(digest));
        !is_kept && self.update(key, None)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::Projection;

    fn key(name: &str) -> Key {
        Key { name: name.to_owned(), ..Key::default() }
    }

    fn phases() -> Projection<String> {
        Projection::new(|pod| pod["phase"].as_str().unwrap().to_owned())
    }

    fn is_outdated_by(topic: &Topic, change: impl FnOnce() -> bool) -> bool {
        let flag = Rc::default();
        topic.subscribe(&flag);
        change();
        flag.is_raised()
    }

    fn list(table: &Table, pods: &[(&str, &str)]) {
        table.begin_listing();
        pods.iter().for_each(|(name, phase)| table.stage(&key(name), &json!({"phase": phase})));
        table.finish_listing(&HashSet::new());
    }

    #[test]
    fn only_a_changed_digest_of_the_name_that_was_read_outdates_a_look() {
        let table = Table::new(&phases());
        let outdates = |read: &str, phase: &str, noise: u8| {
            let pod = json!({"phase": phase, "noise": noise});
            is_outdated_by(&table.view(Some(read)).1, || table.update(&key("p"), Some(&pod)))
        };
        assert!(outdates("p", "Pending", 0));
        assert!(!outdates("p", "Pending", 1));
        assert!(!outdates("o", "Running", 1));
        assert_eq!(table.view(Some("p")).0.typed::<String>().first().unwrap(), "Running");
        assert_eq!(table.view(Some("o")).0.typed::<String>().first(), None);
    }

    #[test]
    fn a_group_has_its_own_rows_and_wakes_only_for_them() {
        let table = Table::new(&phases().grouped_by(String::as_str));
        let names = |group| Vec::from_iter(table.view_group(group).0.iter().map(|(key, _)| key.name.clone()));
        list(&table, &[("a", "Running"), ("b", "Pending"), ("c", "Running")]);
        assert_eq!(names("Running"), ["a", "c"]);
        let set = |name, phase| table.update(&key(name), Some(&json!({"phase": phase})));
        assert!(!is_outdated_by(&table.view_group("Running").1, || set("b", "Failed")));
        assert!(is_outdated_by(&table.view_group("Running").1, || set("a", "Failed")));
        list(&table, &[("a", "Failed")]);
        assert_eq!((names("Running"), names("Failed")), (vec![], vec!["a".to_owned()]));
    }

    #[test]
    fn a_kept_digest_outlives_its_object_until_the_name_is_taken() {
        let table = Table::new(&phases().kept_after_deletion(|phase| phase == "Succeeded"));
        let rows = || Vec::from_iter(table.view(None).0.typed::<String>().values().cloned());
        list(&table, &[("a", "Succeeded"), ("b", "Running")]);
        table.delete(&key("a"));
        table.delete(&key("b"));
        list(&table, &[]);
        assert_eq!(rows(), ["Succeeded"]);
        list(&table, &[("a", "Pending")]);
        assert_eq!(rows(), ["Pending"]);
    }
}
