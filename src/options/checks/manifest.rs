//! The options of `manifest`.

use super::objects::{OBJECTS, objects};
use super::{Definition, Spec};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "manifest",
    summary: "Wait until everything that a manifest declares has converged",
    options: OBJECTS,
    positionals: &[],
    shorthand: None,
    examples: &[
        "manifest -f metallb.yaml --timeout 5m",
        "manifest -f manifests/ -o junit",
    ],
    read: |fields| objects(fields).map(Spec::Manifest),
};
