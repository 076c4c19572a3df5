//! The options of `namespace`.

use super::{Definition, Spec, State, positional};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, names};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "namespace",
    summary: "Wait until a namespace exists and is Active, or is gone",
    options: &[
        opt("name", Type::Str, "The namespace to wait for."),
        State::option("With `absent`, wait until the namespace is gone."),
    ],
    positionals: &[positional("name", "NAME", "The namespace").required()],
    shorthand: None,
    examples: &[
        "namespace metallb-system --timeout 1m",
        "namespace shop --state absent",
    ],
    read,
};

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["name"])?;
    let name = fields.name("name", names::label)?.unwrap_or_default();
    Ok(Spec::Namespace(name, State::read(fields)?))
}
