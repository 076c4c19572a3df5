//! The options of `helm`.

use super::{Definition, Spec, State, positional};
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, names};

#[derive(Clone)]
pub struct Helm {
    pub name: String,
    pub state: State,
    pub chart_version: Option<String>,
    pub revision: Option<u64>,
}

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "helm",
    summary: "Wait until a Helm release is deployed, and everything that it declares has converged; or until it is gone",
    options: &[
        opt("name", Type::Str, "The name of the release."),
        State::option("With `absent`, wait until the release is uninstalled, and its objects and their pods are gone."),
        opt("chart_version", Type::Str, "The exact version of the chart that the newest revision must have."),
        opt("revision", Type::Int, "The number that the newest revision must have. An older one is waited out, and a newer one, such as a rollback, fails."),
    ],
    positionals: &[positional("name", "NAME", "The release").required()],
    shorthand: None,
    examples: &[
        "helm shop -n shop --chart-version 2.4.0",
        "helm shop -n shop --state absent",
    ],
    read,
};

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.require_one_of(&["name"])?;
    let state = State::read(fields)?;
    let about_a_revision = ["chart_version", "revision"].into_iter().find(|name| fields.raw(name).is_some());
    if let Some(name) = about_a_revision.filter(|_| state == State::Absent) {
        return Err(fields.invalid(name, format!("`{name}` and `state: absent` exclude each other")));
    }
    Ok(Spec::Helm(Helm {
        name: fields.name("name", release)?.unwrap_or_default(),
        state,
        chart_version: fields.name("chart_version", version)?,
        revision: fields.get("revision", coerce::count)?.map(|number| number as u64),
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
