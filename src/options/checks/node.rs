//! The options of `node`.

use super::api::Version;
use super::resource::{distinct, one_or_more, selectors};
use super::{Definition, Spec, positional};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, coerce, names};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "node",
    summary: "Wait until nodes are ready, can be drained, or are drained",
    options: &[
        opt("name", Type::Raw, "The node's name, or a list of names that must all exist. Without it, every node that matches is checked.").repeated("NAME"),
        opt("label_selectors", Type::List, "Label selectors, all of which must match.").long("selector").short('l').repeated("SELECTOR"),
        opt("min_count", Type::Int, "How many nodes must match.").default("1"),
        opt("state", Type::Str, "The state that every node must be in.").choices(&["ready", "drainable", "drained"]),
        opt("version", Type::Str, "The version that the kubelet must have, such as 1.34, v1.34.3 or v1.34.3+k3s1. The parts that are left out match anything."),
    ],
    positionals: &[positional("name", "NAME", "The nodes; without one, every match").many()],
    shorthand: None,
    examples: &[
        "node worker-1 --version 1.34",
        "node worker-1 --state drainable",
        "node -l node-role.kubernetes.io/control-plane --min-count 3",
    ],
    read,
};

#[derive(Clone, Debug)]
pub struct Node {
    /// Without any, every node matches.
    pub names: Vec<String>,
    /// All label selectors, joined by commas.
    pub labels: Option<String>,
    pub min_count: usize,
    pub state: State,
    pub version: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    Drainable,
    Drained,
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    let names = fields.get("name", |value| {
        let names = one_or_more(&coerce::structure(value), coerce::text)?;
        names.iter().try_for_each(|name| names::subdomain(name))?;
        Ok(distinct(names.iter().map(String::as_str)))
    })?;
    let min_count = fields.get("min_count", coerce::count)?.unwrap_or(1);
    if let Some(names) = names.as_ref().filter(|names| names.len() < min_count) {
        let nodes = text::count(names.len(), "node");
        let message = format!("`name` matches {nodes}, so a `min_count` of {min_count} can never be met");
        return Err(fields.invalid("name", message));
    }
    Ok(Spec::Node(Node {
        names: names.unwrap_or_default(),
        labels: selectors(fields, "label_selectors", names::label_selector)?,
        min_count,
        state: match fields.choice("state")? {
            "drainable" => State::Drainable,
            "drained" => State::Drained,
            _ => State::Ready,
        },
        version: fields.get("version", Version::read)?,
    }))
}
