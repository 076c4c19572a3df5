//! The options of `helm`.

use super::{Definition, Spec, positional};
use crate::options::coerce::Coerced;
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, names};

#[derive(Clone)]
pub struct Helm {
    pub name: String,
    pub chart_version: Option<String>,
}

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "helm",
    summary: "Wait until a Helm release is deployed, and everything that it declares has converged",
    options: &[
        opt("name", Type::Str, "The release."),
        opt("chart_version", Type::Str, "The version of the chart that the newest revision must have."),
    ],
    positionals: &[positional("name", "NAME", "The release").required()],
    shorthand: None,
    examples: &[
        "helm shop -n shop --chart-version 2.4.0",
    ],
    read,
};

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["name"])?;
    Ok(Spec::Helm(Helm {
        name: fields.name("name", release)?.unwrap_or_default(),
        chart_version: fields.name("chart_version", version)?,
    }))
}

fn release(name: &str) -> Coerced<()> {
    let is_valid = name.len() <= 53 && names::subdomain(name).is_ok();
    is_valid.then_some(()).ok_or("a name of at most 53 lower-case letters, digits, inner dashes and dots")
}

fn version(version: &str) -> Coerced<()> {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let is_exact = numbers.split('.').all(|number| number.parse::<u64>().is_ok()) && !version.contains(' ');
    is_exact.then_some(()).ok_or("one exact version, such as 2.4.0")
}
