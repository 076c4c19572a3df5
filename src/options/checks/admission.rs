//! The options of `admission`.

use super::objects::{OBJECTS, objects};
use super::{Definition, Spec};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "admission",
    summary: "Wait until a server-side dry run of every object is accepted",
    options: &OBJECTS,
    positionals: &[],
    shorthand: None,
    examples: &[
        "admission -f pool.yaml",
    ],
    read: |fields| objects(fields).map(Spec::Admission),
};
