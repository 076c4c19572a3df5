//! Builds trees from what the readers of YAML and JSON meet, without recursion and within the limits.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{
    Dialect, Entry, Error, MAX_ALIASED_VALUES, MAX_BYTES, MAX_DEPTH, MAX_OBJECT_VALUES, Node, Position,
    tree::Content,
};

/// The tag of the key `<<`, unless it is quoted.
pub const MERGE: &str = "merge";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Whole,
    /// Each item of a list of objects becomes JSON text as soon as it ends. As a tree it takes
    /// some thirty times the memory.
    PackItems,
}

/// What a node would cost if its aliases were written out.
#[derive(Clone, Copy, Default)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

impl Weight {
    fn add(&mut self, child: Weight) {
        self.values += child.values;
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

/// A sequence or mapping whose end has not come yet.
struct Open {
    start: Position,
    anchor: usize,
    is_mapping: bool,
    children: Vec<Node>,
    weight: Weight,
    /// How many values were held before it began.
    held_before: usize,
}

pub struct Builder {
    dialect: Dialect,
    mode: Mode,
    /// The document that has just ended.
    root: Option<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, Weight)>,
    aliased: Weight,
    /// How many values are in memory for the open document, and how many for anchors.
    held: usize,
    anchored: usize,
}

impl Builder {
    pub fn new(dialect: Dialect, mode: Mode) -> Self {
        let (open, anchors, aliased) = Default::default();
        Self { dialect, mode, root: None, open, anchors, aliased, held: 0, anchored: 0 }
    }

    /// The document that has just ended, unless it is empty.
    pub fn take_root(&mut self) -> Option<Node> {
        self.root.take()
    }

    /// An `anchor` of 0 is none.
    pub fn scalar(&mut self, content: Content, start: Position, anchor: usize) -> Result<(), Error> {
        let node = Node { start, content: Rc::new(content) };
        let weight = Weight { values: 1, bytes: node.text().map_or(0, str::len), depth: 0 };
        self.remember(anchor, &node, weight);
        self.add(node, weight)
    }

    pub fn open_sequence(&mut self, start: Position, anchor: usize) -> Result<(), Error> {
        self.open(start, anchor, false)
    }

    pub fn open_mapping(&mut self, start: Position, anchor: usize) -> Result<(), Error> {
        self.open(start, anchor, true)
    }

    fn open(&mut self, start: Position, anchor: usize, is_mapping: bool) -> Result<(), Error> {
        if self.open.len() + 1 >= MAX_DEPTH {
            return Err(Error::too_deep(start));
        }
        let weight = Weight { values: 1, bytes: 0, depth: 1 };
        self.open.push(Open {
            start,
            anchor,
            is_mapping,
            children: Vec::new(),
            weight,
            held_before: self.held,
        });
        Ok(())
    }

    pub fn alias(&mut self, anchor: usize, start: Position) -> Result<(), Error> {
        let Some((node, weight)) = self.anchors.get(&anchor).cloned() else {
            return Err(Error::at(start, "an alias refers to a value that holds it"));
        };
        self.aliased.add(weight);
        if self.aliased.values > MAX_ALIASED_VALUES || self.aliased.bytes > MAX_BYTES {
            let cause = format!(
                "aliases expand beyond the limit of {MAX_ALIASED_VALUES} values or {} MiB",
                MAX_BYTES >> 20
            );
            return Err(Error::at(start, cause));
        }
        if self.open.len() + weight.depth >= MAX_DEPTH {
            return Err(Error::too_deep(start));
        }
        self.add(Node { start, content: node.content }, weight)
    }

    pub fn close(&mut self) -> Result<(), Error> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let content = match open.is_mapping {
            true => Content::Mapping(entries(&open.children, self.dialect)?),
            false => Content::Sequence(open.children),
        };
        let mut node = Node { start: open.start, content: Rc::new(content) };
        self.remember(open.anchor, &node, open.weight);
        if self.mode == Mode::PackItems && self.is_in_list() {
            node = node.packed();
            self.held = open.held_before;
        }
        self.add(node, open.weight)
    }

    /// Whether the next value is an item of the root, or of its `items`. The `kind` may come later.
    fn is_in_list(&self) -> bool {
        let is_list = |open: &Open| !open.is_mapping && open.anchor == 0;
        match self.open.as_slice() {
            [root] => is_list(root),
            [root, items] if root.is_mapping && is_list(items) => {
                matches!(root.children.as_chunks::<2>().1, [key] if key.text() == Some("items"))
            }
            _ => false,
        }
    }

    fn remember(&mut self, anchor: usize, node: &Node, weight: Weight) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), weight));
            self.anchored += weight.values;
        }
    }

    fn add(&mut self, node: Node, weight: Weight) -> Result<(), Error> {
        // Only a list is taken apart. Anything else is unpacked all at once.
        self.held = if self.open.is_empty() && !node.is_list() { weight.values } else { self.held + 1 };
        // Task files have a lower limit on their size.
        if self.dialect == Dialect::Kubectl && self.held.max(self.anchored) > MAX_OBJECT_VALUES {
            let cause = format!("one object has more than the limit of {MAX_OBJECT_VALUES} keys and values");
            return Err(Error::at(node.start, cause));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight.add(weight);
                parent.children.push(node);
            }
            None => (self.root, self.held) = (Some(node).filter(|root| !root.is_null()), 0),
        }
        Ok(())
    }
}

/// Pairs up keys and values, applies merge keys, and lets the last of equal keys win.
fn entries(children: &[Node], dialect: Dialect) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut defaults = Vec::new();
    for [key, value] in children.as_chunks().0 {
        let name = key_name(key)?;
        if key.tag() != Some(MERGE) {
            entries.push(Entry { key: name, start: key.start, value: value.clone() });
            continue;
        }
        // kubectl lets a merge override the keys above it; Ansible does not.
        let merged = match dialect {
            Dialect::Kubectl => &mut entries,
            Dialect::Ansible => &mut defaults,
        };
        let sources = value.items().unwrap_or(std::slice::from_ref(value));
        for source in sources.iter().rev() {
            merged.extend_from_slice(
                source
                    .entries()
                    .ok_or_else(|| Error::at(source.start, "`<<` needs a mapping or a list of mappings"))?,
            );
        }
    }
    entries.splice(..0, defaults);
    let mut seen = HashSet::with_capacity(entries.len());
    let mut wins: Vec<bool> = entries.iter().rev().map(|e| seen.insert(&e.key)).collect();
    entries.retain(|_| wins.pop().unwrap_or(true));
    Ok(entries)
}

fn key_name(key: &Node) -> Result<String, Error> {
    match &*key.content {
        Content::Scalar { text, typed, .. } => {
            Ok(typed.as_ref().map_or_else(|| text.clone(), ToString::to_string))
        }
        _ => Err(Error::at(
            key.start,
            "a key must be a plain value: is this a `{{ template }}` that was not rendered or not quoted?",
        )),
    }
}
