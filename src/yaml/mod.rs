//! The one reader of YAML and JSON: manifests, check files, kubeconfigs and Ansible tasks.

mod error;
mod file;
mod json;
mod lenient;
mod parse;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

pub use error::Error;
pub use file::{decode, read, read_at_most};
pub use parse::parse;
pub use scalar::Dialect;
pub use tree::{Entry, Node, Position};

/// The largest input, in bytes.
const MAX_BYTES: usize = 64 << 20;
/// Nesting this deep is refused. serde_json has the same limit built in.
const MAX_DEPTH: usize = 128;
/// How many values the aliases of one input may stand for in all.
const MAX_ALIASED_VALUES: usize = 1_000_000;

/// One document of a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The line on which its content starts, counted from 1.
    pub line: usize,
    pub value: serde_json::Value,
}

/// Every document that is not empty, as kubectl would read it.
pub fn documents(text: &str) -> Result<Vec<Document>, Error> {
    documents_into(text, &|document| document)
}

/// What `keep` makes of each document. Only one is in memory at a time.
pub fn documents_into<T>(text: &str, keep: &dyn Fn(Document) -> T) -> Result<Vec<T>, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::too_large(MAX_BYTES));
    }
    let json_error = match json::documents(text, keep) {
        Some(Ok(documents)) => return Ok(documents),
        Some(Err(error)) => Some(error),
        None => None,
    };
    let keep_root = |root: Node| keep(Document { line: root.start.line, value: root.into_json() });
    match (parse::parse_into(text, Dialect::Kubectl, &keep_root), json_error) {
        (Ok(documents), _) => Ok(documents),
        // The reader that came further is the one that the author had in mind.
        (Err(yaml), Some(json)) if json.position() >= yaml.position() => Err(json),
        (Err(yaml), _) => Err(yaml),
    }
}
