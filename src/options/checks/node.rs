use super::{Definition, Spec};

pub const DEFINITION: Definition = Definition {
    name: "node",
    summary: "Wait until a node is ready, can be drained, or is drained",
    options: &[],
    positionals: &[],
    shorthand: None,
    examples: &["node"],
    read: |_| Ok(Spec::Node(Node)),
};

#[derive(Clone)]
pub struct Node;
