//! The one reader of YAML and JSON: manifests, check files, kubeconfigs and Ansible tasks.

mod builder;
mod comments;
mod error;
mod events;
mod file;
mod json;
mod lenient;
mod parse;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use builder::Mode;
pub use comments::comments;
pub use error::Error;
pub use file::{decode, read, read_at_most};
pub use parse::parse;
pub use scalar::{Dialect, resolve};
pub use tree::{Entry, Node, Position, lines};

/// The largest input, in bytes.
const MAX_BYTES: usize = 64 << 20;
/// Nesting this deep is refused. serde_json has the same limit built in.
const MAX_DEPTH: usize = 128;
/// How many values the aliases of one input may stand for in all.
const MAX_ALIASED_VALUES: usize = 1_000_000;
/// How many keys and values one object may have. The API server takes no more than 3 MiB.
const MAX_OBJECT_VALUES: usize = 1_000_000;

/// One document of a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The line on which its content starts, counted from 1.
    pub line: usize,
    pub value: serde_json::Value,
}

impl Document {
    fn of(root: Node) -> Self {
        Self { line: root.start.line, value: root.into_json() }
    }
}

/// The items of a list, each made when it is asked for.
pub type Items = Box<dyn Iterator<Item = serde_json::Value>>;

/// Every document that is not empty, as kubectl would read it.
pub fn documents(text: &str) -> Result<Vec<Document>, Error> {
    roots_into(text, Mode::Whole, &Document::of)
}

/// What `keep` makes of each document. A sequence or a `List` comes empty, with its items beside it,
/// so that only one object is in memory as a tree at a time.
pub fn objects_into<T>(text: &str, keep: &dyn Fn(Document, Items) -> T) -> Result<Vec<T>, Error> {
    roots_into(text, Mode::PackItems, &|mut root| {
        let items = root.take_items().into_iter().map(Node::into_json);
        keep(Document::of(root), Box::new(items))
    })
}

fn roots_into<T>(text: &str, mode: Mode, keep: &dyn Fn(Node) -> T) -> Result<Vec<T>, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::too_large(MAX_BYTES));
    }
    let json_error = match json::parse_into(text, mode, keep) {
        Some(Ok(documents)) => return Ok(documents),
        Some(Err(error)) => Some(error),
        None => None,
    };
    match (parse::parse_into(text, Dialect::Kubectl, mode, keep), json_error) {
        (Ok(documents), _) => Ok(documents),
        // The reader that came further is the one that the author had in mind.
        (Err(yaml), Some(json)) if json.position() >= yaml.position() => Err(json),
        (Err(yaml), _) => Err(yaml),
    }
}
