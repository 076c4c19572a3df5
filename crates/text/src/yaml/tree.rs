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
    pub const START: Self = Self { line: 1, column: 1 };

    /// The place just behind `text`.
    pub fn after(text: &str) -> Self {
        let (before, last) = lines(text).enumerate().last().unwrap_or_default();
        Self { line: before + 1, column: last.chars().count() + 1 }
    }
}

/// The lines as YAML counts them: a carriage return alone ends one too.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split("\r\n").flat_map(|part| part.split(['\n', '\r']))
}

/// Cheap to clone: an alias shares the content of its anchor.
#[derive(Clone, Debug)]
pub struct Node {
    pub start: Position,
    pub(super) content: Rc<Content>,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar {
        text: String,
        /// The null, boolean or number that the text stands for.
        typed: Option<Value>,
        /// Such as `unsafe` for `!unsafe`.
        tag: Option<String>,
    },
    Sequence(Vec<Node>),
    Mapping(Vec<Entry>),
    /// A sequence or mapping as JSON text.
    Packed(Box<str>),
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
            Content::Packed(json) => {
                serde_json::from_str(&json).expect("it was written from a value within the limit on nesting")
            }
        }
    }

    pub(super) fn packed(self) -> Node {
        Node { start: self.start, content: Rc::new(Content::Packed(self.into_json().to_string().into())) }
    }

    /// A sequence, or a Kubernetes `List`, `PodList` or the like.
    pub(super) fn is_list(&self) -> bool {
        self.items().is_some()
            || self.get("kind").and_then(Node::text).is_some_and(|kind| kind.ends_with("List"))
    }

    /// Empties a list.
    pub(super) fn take_items(&mut self) -> Vec<Node> {
        if !self.is_list() {
            return Vec::new();
        }
        match Rc::make_mut(&mut self.content) {
            Content::Sequence(items) => std::mem::take(items),
            Content::Mapping(entries) => {
                let items =
                    entries.iter_mut().find(|entry| entry.key == "items" && entry.value.items().is_some());
                items.map(|entry| entry.value.take_items()).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }
}
