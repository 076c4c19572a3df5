//! What the user asked for: raw options in, validated types out.

pub mod checks;
pub mod coerce;
pub mod connection;
mod fail_early;
mod fields;
pub mod health_rules;
mod names;
pub mod objects;
mod short_form;
pub mod table;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt::Display;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::client::Connection;
use health::Judge;

use checks::{CHECKS, Definition, Spec};
pub use fail_early::FailEarly;
use fields::{Fields, IsUnknown};
use table::{COMMON, DEFAULT_TIMEOUT, ENTRY, Opt, RUN};

pub const DOCTOR: &str = checks::doctor::DEFINITION.name;
const MOST_CHECKS: usize = 2000;

/// Why the options were refused.
#[derive(Debug)]
pub struct Invalid {
    /// The index in `checks`, unless the fault is at the top level.
    pub item: Option<usize>,
    /// The option at fault.
    pub option: String,
    message: String,
}

impl Invalid {
    fn new(item: Option<usize>, option: &str, message: impl Display) -> Self {
        Self { item, option: option.to_owned(), message: message.to_string() }
    }
}

impl Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.item {
            Some(index) => write!(f, "checks[{index}]: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

pub struct Request {
    pub checks: Vec<CheckRequest>,
    /// Whether the user gave `check` and not `checks`.
    pub single: bool,
    pub timeout: Duration,
    pub stable_for: Duration,
    pub namespace: Option<String>,
    pub connection: Connection,
    pub judge: Judge,
    pub strict: bool,
    /// How many lines to return of a container at fault.
    pub logs: usize,
    /// Whether to print what the run is waiting for.
    pub progress: bool,
    pub check_mode: bool,
}

#[derive(Clone)]
pub struct CheckRequest {
    pub check: &'static str,
    pub id: Option<String>,
    pub namespace: Option<String>,
    pub required: bool,
    /// Its own, if it has one.
    pub timeout: Option<Duration>,
    pub fail_early: FailEarly,
    pub spec: Spec,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    ToRun,
    /// No file is opened, and what stands in for an unknown value is never used.
    ToValidate,
}

/// Applies the module's rules to options of which some are not known yet.
pub fn validate(options: &Map<String, Value>, is_unknown: IsUnknown) -> Result<(), Invalid> {
    Reader { reading: Reading::ToValidate, is_unknown }.request(&short_form::task(options)).map(drop)
}

impl Request {
    /// How long reading the files that these options name may take. `parse` refuses a bad value.
    pub fn timeout_in(options: &Map<String, Value>) -> Option<Duration> {
        let given = ["timeout", "wait_timeout"]
            .into_iter()
            .find_map(|name| options.get(name).filter(|value| !value.is_null()));
        coerce::duration(given.unwrap_or(&DEFAULT_TIMEOUT.into())).ok()
    }

    pub fn parse(options: &Map<String, Value>) -> Result<Self, Invalid> {
        Reader { reading: Reading::ToRun, is_unknown: &|_| false }.request(&short_form::task(options))
    }

    /// Under Ansible's `--check` the tasks before have applied nothing, so the run looks once and only warns.
    #[must_use]
    pub fn in_check_mode(self) -> Self {
        Self { check_mode: true, timeout: Duration::ZERO, stable_for: Duration::ZERO, ..self }
    }
}

struct Reader<'a> {
    reading: Reading,
    is_unknown: IsUnknown<'a>,
}

impl<'a> Reader<'a> {
    fn request(&self, options: &'a Map<String, Value>) -> Result<Request, Invalid> {
        let given = |name| options.get(name).is_some_and(|value| !value.is_null());
        let single = !given("checks");
        let (fields, check) = if single || given("check") {
            self.fields_of_check(None, options, RUN)?
        } else {
            (Fields::new(None, options, RUN.iter().collect(), self)?, None)
        };
        fields.require_one_of(&["check", "checks"])?;
        let checks = match check {
            Some(check) => vec![self.check(check, &fields)?],
            None => self.list(&fields)?,
        };

        let timeout = fields.get("timeout", coerce::duration)?.unwrap_or_default();
        let is_doctor = check.is_some_and(|check| check.name == DOCTOR);
        let asks_to_wait = fields.may_have("timeout") || FailEarly::read(&fields)?.after.is_some();
        let looks_once = fields.get("wait", coerce::boolean)? == Some(false) || (is_doctor && !asks_to_wait);
        let timeout = if looks_once { Duration::ZERO } else { timeout };
        let stable_for = fields.get("stable_for", coerce::duration)?.unwrap_or_default();
        if stable_for > timeout && self.knows_timeout(&fields) {
            return Err(fields.invalid(
                "stable_for",
                "`stable_for` is longer than `timeout`, so the run could never converge",
            ));
        }
        let namespace = fields.name("namespace", names::label)?;
        let opens_files = self.reading == Reading::ToRun;
        let judge =
            fields.raw("health_rules").map(|rules| health_rules::read(rules, opens_files)).transpose();
        Ok(Request {
            checks: checks
                .into_iter()
                .flat_map(|check| checks::doctor::by_area(check, namespace.as_ref()))
                .collect(),
            single: single && !is_doctor,
            strict: fields.flag("strict")?,
            logs: fields.get("logs", coerce::amount)?.unwrap_or_default(),
            progress: fields.flag("progress")?,
            check_mode: false,
            timeout,
            stable_for,
            namespace,
            connection: connection::read(&fields)?,
            judge: judge.map_err(|cause| fields.invalid("health_rules", cause))?.unwrap_or_default(),
        })
    }

    /// While the check is not known, the options of every check are allowed.
    fn fields_of_check<'b>(
        &self,
        item: Option<usize>,
        options: &'b Map<String, Value>,
        beside: &'static [Opt],
    ) -> Result<(Fields<'b>, Option<&'static Definition>), Invalid>
    where
        'a: 'b,
    {
        let given = options.get("check").filter(|value| !value.is_null() && !(self.is_unknown)(value));
        let names: Vec<_> = CHECKS.iter().map(|check| check.name).collect();
        let check = given
            .map(|value| {
                fields::choose("check", &coerce::text(value).unwrap_or_else(|_| "...".into()), &names)
            })
            .transpose()
            .map_err(|message| Invalid::new(item, "check", message))?;
        let own = CHECKS.iter().filter(|c| check.is_none_or(|name| name == c.name)).flat_map(|c| c.options);
        let table = own.chain(COMMON).chain(beside).collect();
        Ok((Fields::new(item, options, table, self)?, check.and_then(checks::named)))
    }

    fn list(&self, run: &Fields) -> Result<Vec<CheckRequest>, Invalid> {
        let fail_early = FailEarly::read(run)?;
        let Some(given) = run.outline("checks") else {
            return Ok(Vec::new());
        };
        let Value::Array(items) = &*coerce::structure(given) else {
            return Err(run.invalid("checks", "`checks` must be a list of mappings"));
        };
        if items.is_empty() {
            return Err(run.invalid("checks", "`checks` is empty, and checking nothing is not success"));
        }
        if items.len() > MOST_CHECKS {
            return Err(run.invalid(
                "checks",
                format!("`checks` has {} items; the limit is {MOST_CHECKS}", items.len()),
            ));
        }
        let mut checks = Vec::new();
        let mut ids = HashSet::new();
        for (index, item) in items.iter().enumerate().filter(|(_, item)| !run.is_unknown(item)) {
            let Value::Object(options) = &*coerce::structure(item) else {
                return Err(Invalid::new(
                    Some(index),
                    "check",
                    "must be a mapping with `check` and its options",
                ));
            };
            let options = short_form::entry(options);
            let (fields, check) = self.fields_of_check(Some(index), &options, ENTRY)?;
            fields.require_one_of(&["check"])?;
            let Some(check) = check else { continue };
            let mut check = self.check(check, &fields)?;
            check.timeout = self.own_timeout(&fields, run)?;
            check.fail_early = check.fail_early.or(&fail_early);
            if let Some(id) = check.id.clone().filter(|id| !ids.insert(id.clone())) {
                return Err(fields.invalid("id", format!("another check has the `id` {id}")));
            }
            checks.push(check);
        }
        Ok(checks)
    }

    fn own_timeout(&self, entry: &Fields, run: &Fields) -> Result<Option<Duration>, Invalid> {
        if entry.get("wait", coerce::boolean)? == Some(false) {
            return Ok(Some(Duration::ZERO));
        }
        let own = entry.get("timeout", coerce::duration)?;
        if own > run.get("timeout", coerce::duration)? && self.knows_timeout(run) {
            return Err(
                entry.invalid("timeout", "`timeout` is longer than the run's, which ends every check")
            );
        }
        Ok(own)
    }

    /// To the linter an absent timeout is unknown: `module_defaults` may set it.
    fn knows_timeout(&self, run: &Fields) -> bool {
        self.reading == Reading::ToRun || run.raw("timeout").is_some()
    }

    fn check(&self, check: &Definition, fields: &Fields) -> Result<CheckRequest, Invalid> {
        Ok(CheckRequest {
            check: check.name,
            id: fields.get("id", coerce::text)?.filter(|id| !id.is_empty()),
            namespace: fields.name("namespace", names::label)?,
            required: fields.flag("required")?,
            timeout: None,
            fail_early: FailEarly::read(fields)?,
            spec: (check.read)(fields)?,
        })
    }
}
