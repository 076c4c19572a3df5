//! The options of `manifest`.

use super::objects::{OBJECTS, objects};
use super::{Definition, Spec, State};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "manifest",
    summary: "Wait until everything that a manifest declares has converged, or is gone",
    options: &[
        OBJECTS[0], OBJECTS[1], OBJECTS[2],
        State::option("With `absent`, wait until the objects and the pods of their workloads are gone."),
    ],
    positionals: &[],
    shorthand: None,
    examples: &[
        "manifest -f metallb.yaml --timeout 5m",
        "manifest -f manifests/ -o junit",
        "manifest -f shop.yaml --state absent",
    ],
    read: |fields| Ok(Spec::Manifest(objects(fields)?, State::read(fields)?)),
};
