//! The tables of one feed, arranged so that an object costs only those that may hold it.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::selector;
use crate::cluster::projection::AnyProjection;
use crate::cluster::table::Table;
use crate::cluster::{Fault, Key, Query};
use health::object::selector::Selector;

#[derive(Clone, Default)]
pub struct Tables {
    /// Those that hold only the objects of one name.
    by_name: HashMap<String, Vec<Entry>>,
    /// The others, by their label selector.
    by_labels: HashMap<Option<String>, Vec<Entry>>,
    /// Whether any of them has been filled.
    pub has_listed: bool,
}

#[derive(Clone)]
struct Entry {
    labels: Option<String>,
    selector: Selector,
    table: Rc<Table>,
}

impl Entry {
    fn serving(&self, query: &Query, projection: &AnyProjection) -> Option<Rc<Table>> {
        (self.labels == query.labels && self.table.projection == *projection).then(|| Rc::clone(&self.table))
    }
}

impl Tables {
    pub fn find(&self, query: &Query, projection: &AnyProjection) -> Option<Rc<Table>> {
        let named = query.name.as_ref().and_then(|name| self.by_name.get(name));
        let mut entries = named.into_iter().chain(self.by_labels.get(&query.labels)).flatten();
        entries.find_map(|entry| entry.serving(query, projection))
    }

    pub fn add(&mut self, query: &Query, projection: &AnyProjection) -> Result<Rc<Table>, Fault> {
        let table = Rc::new(Table::new(projection));
        let entry = Entry {
            labels: query.labels.clone(),
            selector: selector(query.labels.as_deref())?,
            table: Rc::clone(&table),
        };
        // Each new table costs a list. So where names keep coming for one projection, a table takes them all.
        let came_earlier =
            |other: &Entry| other.table.is_filled() && other.serving(query, projection).is_some();
        let takes_all = || self.has_listed && self.by_name.values().flatten().any(came_earlier);
        let name = query.name.as_ref().filter(|_| !takes_all());
        match name {
            Some(name) => self.by_name.entry(name.clone()).or_default().push(entry),
            None => self.by_labels.entry(query.labels.clone()).or_default().push(entry),
        }
        Ok(table)
    }

    pub fn all(&self) -> impl Iterator<Item = &Table> {
        self.by_name.values().chain(self.by_labels.values()).flatten().map(|entry| &*entry.table)
    }

    pub fn are_all_named(&self) -> bool {
        self.by_labels.is_empty()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    fn candidates(&self, key: &Key) -> impl Iterator<Item = &Entry> {
        self.by_name.get(&key.name).into_iter().chain(self.by_labels.values()).flatten()
    }

    pub fn stage(&self, key: &Key, object: &Value) {
        let labels = &object["metadata"]["labels"];
        for entry in self.candidates(key).filter(|entry| entry.selector.matches(labels)) {
            entry.table.stage(key, object);
        }
    }

    /// Returns whether the change outdates a look.
    pub fn apply(&self, key: &Key, object: &Value, is_deletion: bool) -> bool {
        let labels = &object["metadata"]["labels"];
        let outdates = |entry: &&Entry| match is_deletion {
            true => entry.table.delete(key),
            false => entry.table.update(key, entry.selector.matches(labels).then_some(object)),
        };
        self.candidates(key).filter(outdates).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::json;

    use super::*;
    use crate::cluster::Projection;
    use health::object::kinds::POD;

    fn list(tables: &mut Tables) {
        tables.has_listed = true;
        for (name, app) in [("a", "web"), ("b", "web"), ("c", "db")] {
            let pod = json!({"metadata": {"name": name, "labels": {"app": app}}});
            tables.stage(&Key::of(&pod), &pod);
        }
        tables.all().for_each(|table| table.finish_listing(&HashSet::new()));
    }

    fn names(table: &Table) -> String {
        table.view(None).0.iter().map(|(key, _)| key.name.as_str()).collect()
    }

    #[test]
    fn a_table_holds_only_what_was_asked_for_until_more_names_come() {
        let (mut tables, projection) = (Tables::default(), Projection::new(|_| ()));
        let pods = || Query::within(&POD, "default");
        let asked = [pods().named("a"), pods().named("b"), pods().labelled("app=web")];
        let first = asked.map(|query| tables.add(&query, &projection).unwrap());
        list(&mut tables);
        assert_eq!(first.map(|table| names(&table)), ["a", "b", "ab"]);

        let later = tables.add(&pods().named("c"), &projection).unwrap();
        list(&mut tables);
        assert_eq!(names(&later), "abc");
        assert!(tables.find(&pods().named("d"), &projection).is_some());
    }

    #[test]
    fn an_object_leaves_a_table_with_its_label() {
        let mut tables = Tables::default();
        let table = tables.add(&Query::all(&POD).labelled("app=web"), &Projection::new(|_| ())).unwrap();
        list(&mut tables);
        let pod = json!({"metadata": {"name": "a", "labels": {"app": "db"}}});
        tables.apply(&Key::of(&pod), &pod, false);
        assert_eq!(names(&table), "b");
    }
}
