//! A YAML document with positions. Aliases and merge keys are already resolved.

use std::rc::Rc;

use serde_json::Value;

/// A place in a file, counted from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// The place just behind `text`.
    pub fn after(text: &str) -> Self {
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        Self { line: text.matches('\n').count() + 1, column: last_line.chars().count() + 1 }
    }
}

/// Cheap to clone: an alias shares the content of its anchor.
#[derive(Clone, Debug)]
pub struct Node {
    pub start: Position,
    pub(super) content: Rc<Content>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Scalar {
        text: String,
        /// The null, boolean or number that the text stands for.
        typed: Option<Value>,
        /// A tag of the application's own, such as `unsafe` for `!unsafe`.
        tag: Option<String>,
    },
    Sequence(Vec<Node>),
    Mapping(Vec<Entry>),
}

/// A key and its value. Keys are unique within a mapping.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// Where the key stands.
    pub start: Position,
    pub value: Node,
}

impl Node {
    /// A scalar as written, whatever its type, unless it is null.
    pub fn text(&self) -> Option<&str> {
        match &*self.content {
            Content::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&*self.content, Content::Scalar { typed, .. } if *typed == Some(Value::Null))
    }

    pub fn tag(&self) -> Option<&str> {
        match &*self.content {
            Content::Scalar { tag, .. } => tag.as_deref(),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &*self.content {
            Content::Sequence(items) => Some(items),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &*self.content {
            Content::Mapping(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// This node and all below it, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.items().unwrap_or_default().iter().rev());
            let entries = node.entries().unwrap_or_default();
            pending.extend(entries.iter().rev().map(|entry| &entry.value));
            Some(node)
        })
    }

    pub fn to_json(&self) -> Value {
        self.clone().into_json()
    }

    /// Frees the tree as it goes, so that a large document is never in memory twice.
    pub fn into_json(self) -> Value {
        match Rc::unwrap_or_clone(self.content) {
            Content::Scalar { text, typed, .. } => typed.unwrap_or_else(|| text.into()),
            Content::Sequence(items) => items.into_iter().map(Node::into_json).collect(),
            Content::Mapping(entries) => {
                entries.into_iter().map(|entry| (entry.key, entry.value.into_json())).collect()
            }
        }
    }
}
