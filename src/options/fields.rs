//! One mapping of options, checked against its table and read by name.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::checks::CHECKS;
use super::coerce::{self, Coerced};
use super::table::{COMMON, Opt, RUN};
use super::{Invalid, Reader, Reading};
use crate::client::is_unquotable;
use text::secret::{conceal, is_credential, shown_key};
use text::{excerpt, nearest};

/// Tells the values that only a real run will know, such as templates.
pub type IsUnknown<'a> = &'a dyn Fn(&Value) -> bool;

pub struct Fields<'a> {
    /// Where in `checks` these options stand.
    item: Option<usize>,
    table: Vec<&'static Opt>,
    given: HashMap<&'static str, &'a Value>,
    is_unknown: IsUnknown<'a>,
    pub(super) reading: Reading,
}

impl<'a> Fields<'a> {
    pub(super) fn new(
        item: Option<usize>,
        options: &'a Map<String, Value>,
        table: Vec<&'static Opt>,
        &Reader { reading, is_unknown }: &Reader<'a>,
    ) -> Result<Self, Invalid> {
        let mut fields = Self { item, table, given: HashMap::new(), is_unknown, reading };
        for (key, value) in options.iter().filter(|(key, _)| !key.starts_with("_ansible_")) {
            let Some(opt) = fields.table.iter().find(|opt| opt.spellings().any(|name| name == key)) else {
                // Ansible fills in null for what a shared argument spec leaves unset.
                if value.is_null() && home_of(key).is_some() {
                    continue;
                }
                // A comma ends a value inside braces, and makes a key of the rest.
                let is_secret =
                    |opt: &&Opt| opt.secret && opt.spellings().any(|name| options.contains_key(name));
                return Err(fields.no_such_option(key, value.is_null() && fields.table.iter().any(is_secret)));
            };
            if !value.is_null() && fields.given.insert(opt.name, value).is_some_and(|other| other != value) {
                let both: Vec<_> = opt.spellings().collect();
                return Err(
                    fields.invalid(key, format!("`{}` are the same option: give one", both.join("` and `")))
                );
            }
        }
        Ok(fields)
    }

    fn no_such_option(&self, key: &str, may_be_secret: bool) -> Invalid {
        if may_be_secret && !key.split([':', '=', ' ']).next().is_some_and(is_credential) {
            return self.invalid(
                key,
                "an unknown option has no value: is it the rest of a value that needs quotes?",
            );
        }
        let mut message = format!("unknown option {}", shown_key(key));
        if let Some(home) = home_of(key) {
            message += &format!(" here: it belongs {home}");
        }
        let names = || self.table.iter().flat_map(|opt| opt.spellings());
        if let Some(near) = nearest(key, names()) {
            return self.invalid(key, format!("{message}; did you mean `{near}`?"));
        }
        let mut valid: Vec<_> = self.table.iter().map(|opt| opt.name).collect();
        valid.sort_unstable();
        valid.dedup();
        self.invalid(key, format!("{message}; the options are {}", valid.join(", ")))
    }

    pub fn invalid(&self, option: &str, message: impl std::fmt::Display) -> Invalid {
        Invalid::new(self.item, option, message)
    }

    /// The value as given, unless it is unset or holds anything unknown.
    pub fn raw(&self, name: &str) -> Option<&'a Value> {
        self.given.get(name).copied().filter(|value| !self.holds_unknown(value))
    }

    /// Like `raw`, but parts of it may be unknown.
    pub fn outline(&self, name: &str) -> Option<&'a Value> {
        self.given.get(name).copied().filter(|value| !self.is_unknown(value))
    }

    pub fn is_unknown(&self, value: &Value) -> bool {
        !value.is_array() && !value.is_object() && (self.is_unknown)(value)
    }

    fn holds_unknown(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.holds_unknown(item)),
            Value::Object(map) => map
                .iter()
                .any(|(key, item)| self.is_unknown(&key.as_str().into()) || self.holds_unknown(item)),
            scalar => self.is_unknown(scalar),
        }
    }

    /// True also for an unknown value, which may turn out to be omitted.
    pub fn may_have(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    fn opt(&self, name: &str) -> Option<&'static Opt> {
        self.table.iter().copied().find(|opt| opt.name == name)
    }

    /// The coerced value, or else the table's default.
    pub fn get<T>(&self, name: &str, coerce: impl Fn(&Value) -> Coerced<T>) -> Result<Option<T>, Invalid> {
        let Some(opt) = self.opt(name) else {
            return Ok(None);
        };
        let default = opt.default.map(Value::from);
        let Some(value) = self.raw(name).or(default.as_ref()) else {
            return Ok(None);
        };
        coerce(value).map(Some).map_err(|expected| {
            let is_misplaced =
                coerce::texts(value).is_ok_and(|all| all.iter().any(|text| is_unquotable(text)));
            let found = match value {
                Value::Object(_) if expected.starts_with("a mapping") => "this one".to_owned(),
                Value::Object(_) => "a mapping".to_owned(),
                _ if is_misplaced || !opt.is_quotable() => "what was given".to_owned(),
                Value::Array(items) if items.iter().any(|item| !item.is_string()) => "this list".to_owned(),
                _ => excerpt(&conceal(&value.to_string()), 80),
            };
            self.invalid(name, format!("`{name}` must be {expected}, not {found}"))
        })
    }

    /// A string that passes a test of its syntax.
    pub fn name(&self, name: &str, syntax: impl Fn(&str) -> Coerced<()>) -> Result<Option<String>, Invalid> {
        self.get(name, |value| coerce::text(value).and_then(|text| syntax(&text).map(|()| text)))
    }

    pub fn flag(&self, name: &str) -> Result<bool, Invalid> {
        Ok(self.get(name, coerce::boolean)?.unwrap_or_default())
    }

    pub fn choice(&self, name: &str) -> Result<&'static str, Invalid> {
        let choices = self.opt(name).map_or(&[][..], |opt| opt.choices);
        let given = self.get(name, coerce::text)?.unwrap_or_default();
        choose(name, &given, choices).map_err(|message| self.invalid(name, message))
    }

    pub fn require_one_of(&self, names: &[&str]) -> Result<(), Invalid> {
        if names.iter().any(|name| self.may_have(name)) {
            return self.at_most_one_of(names);
        }
        Err(self.invalid(names[0], format!("`{}` is required", names.join("` or `"))))
    }

    pub fn at_most_one_of(&self, names: &[&str]) -> Result<(), Invalid> {
        let given: Vec<_> = names.iter().copied().filter(|name| self.outline(name).is_some()).collect();
        if given.len() > 1 {
            return Err(self.invalid(given[0], format!("`{}` exclude each other", given.join("` and `"))));
        }
        Ok(())
    }

    pub fn needs(&self, name: &str, other: &str) -> Result<(), Invalid> {
        if self.outline(name).is_some() && !self.may_have(other) {
            return Err(self.invalid(name, format!("`{name}` needs `{other}`")));
        }
        Ok(())
    }
}

pub fn choose(name: &str, given: &str, choices: &[&'static str]) -> Result<&'static str, String> {
    choices.iter().copied().find(|choice| *choice == given).ok_or_else(|| {
        let near = nearest(given, choices.iter().copied());
        let suggestion = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        let found = if is_unquotable(given) { "***".to_owned() } else { excerpt(&conceal(given), 60) };
        format!("`{name}` must be one of {}, not `{found}`{suggestion}", choices.join(", "))
    })
}

/// Where an option is valid, for one that stands in the wrong place.
fn home_of(key: &str) -> Option<String> {
    let has = |table: &[Opt]| table.iter().any(|opt| opt.spellings().any(|name| name == key));
    let checks: Vec<_> = CHECKS.iter().filter(|c| has(c.options)).map(|c| c.name).collect();
    if has(RUN) {
        Some("to the whole run, beside `checks`".to_owned())
    } else if has(COMMON) {
        Some("to an item of `checks`".to_owned())
    } else {
        (!checks.is_empty()).then(|| format!("to a {} check", checks.join(" or ")))
    }
}
