//! The options of `namespace`.

use super::{Definition, Spec, positional};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, names};

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "namespace",
    summary: "Wait until a namespace exists and is Active",
    options: &[opt("name", Type::Str, "The namespace.")],
    positionals: &[positional("name", "NAME", "The namespace").required()],
    shorthand: None,
    examples: &[
        "namespace metallb-system --timeout 1m",
    ],
    read,
};

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["name"])?;
    Ok(Spec::Namespace(fields.name("name", names::label)?.unwrap_or_default()))
}
