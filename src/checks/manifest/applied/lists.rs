//! Which item of a stored list stands for which declared one.

use std::collections::HashSet;

use serde_json::Value;

/// The fields by which Kubernetes tells the items of its lists apart.
const KEYS: [&str; 6] = ["mountPath", "devicePath", "name", "containerPort", "port", "ip"];

pub struct Pairing {
    key: Option<&'static str>,
    /// The index of each declared item, with that of its counterpart.
    pub pairs: Vec<(usize, Option<usize>)>,
    /// The stored items that nothing declares.
    pub extra: Vec<usize>,
}

impl Pairing {
    /// `holds` tells whether a stored item has all that a declared one says.
    pub fn new(
        list: &str,
        declared: &[Value],
        live: &[Value],
        holds: impl Fn(&Value, &Value) -> bool,
    ) -> Self {
        // Of a variable that is given twice the later counts, and a patch may keep only that.
        let effective = |items: &[Value]| -> Vec<usize> {
            let mut seen = HashSet::new();
            let is_last = |index: &usize| {
                list != "env" || items[*index]["name"].as_str().is_none_or(|name| seen.insert(name))
            };
            let mut kept: Vec<_> = (0..items.len()).rev().filter(is_last).collect();
            kept.reverse();
            kept
        };
        let (wanted, mut extra) = (effective(declared), effective(live));
        let (sample, indices) = if declared.is_empty() { (live, &extra) } else { (declared, &wanted) };
        let key = KEYS.into_iter().find(|key| {
            let mut seen = HashSet::new();
            indices.iter().all(|index| sample[*index].get(key).is_some_and(|value| seen.insert(value)))
        });
        let mut pairs = Vec::with_capacity(wanted.len());
        for index in wanted {
            let item = &declared[index];
            let found = extra.iter().position(|other| match key {
                Some(key) => live[*other][key] == item[key],
                None => holds(item, &live[*other]),
            });
            pairs.push((index, found.map(|found| extra.remove(found))));
        }
        // With nothing to know them by, what is left on both sides was edited in place.
        for (index, counterpart) in pairs.iter_mut().filter(|(_, counterpart)| counterpart.is_none()) {
            if key.is_none() && declared[*index].is_object() && !extra.is_empty() {
                *counterpart = Some(extra.remove(0));
            }
        }
        let mut pairing = Self { key, pairs, extra };
        // One item that holds for several, as a wider rule does, must not pass for a change of order.
        if key.is_none()
            && declared.len() == live.len()
            && declared.iter().all(Value::is_object)
            && !pairing.is_in_order()
        {
            pairing.pairs = (0..live.len()).map(|index| (index, Some(index))).collect();
        }
        pairing
    }

    pub fn is_in_order(&self) -> bool {
        self.pairs.iter().filter_map(|(_, counterpart)| *counterpart).is_sorted()
    }

    /// What names an item in a path, if not its index.
    pub fn name<'a>(&self, item: &'a Value) -> Option<&'a Value> {
        item.get(self.key?)
    }
}
