//! What an `until` asks of `resources[0]`, as a `condition`, a `jsonpath` or an `expression`.

use serde_json::Value as Json;

use super::{
    check::one_or_all,
    resource::Goal,
    until::{self, Length, Until, is_identifier, whole_number, without},
};
use crate::{
    is_one_of,
    jinja::{Expr, Value},
};

/// None unless every part can be said exactly.
pub fn tests_of(until: &Until, parts: &[&Expr]) -> Option<Goal> {
    let object = Object { until };
    let (mut conditions, mut comparisons) = (Vec::new(), Vec::new());
    for part in parts.iter().filter(|part| !object.is_guard(part, parts)) {
        match object.condition(part) {
            Some(condition) => conditions.push(condition),
            None => comparisons.push(*part),
        }
    }
    let mut tests = vec![("condition", one_or_all(conditions))];
    match comparisons[..] {
        [] if tests[0].1.is_null() => return Some(Goal::Present(1)),
        [] => {}
        [only] if let Some((path, value)) = object.equality(only) => {
            tests.extend([("jsonpath", format!("{{.{path}}}").into()), ("value", value)]);
        }
        _ => {
            let all: Vec<_> = comparisons.iter().map(|part| object.cel(part)).collect::<Option<_>>()?;
            tests.push(("expression", all.join(" && ").into()));
        }
    }
    Some(Goal::Tests(tests))
}

/// The first object of the result.
struct Object<'a> {
    until: &'a Until<'a>,
}

impl Object<'_> {
    fn is(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Index(list, at) => self.until.is_field(list, "resources") && whole_number(at) == Some(0),
            Expr::Filter(list, name, _) => self.until.is_field(list, "resources") && name == "first",
            _ => false,
        }
    }

    /// `status.loadBalancer.ingress[0].ip`, which CEL and JSONPath both read.
    fn path(&self, expr: &Expr) -> Option<String> {
        let Expr::Index(base, key) = expr else { return None };
        // In Jinja these are methods of a mapping.
        match key.as_text().filter(|field| is_identifier(field) && !is_one_of(field, "items keys values")) {
            Some(field) if self.is(base) => Some(field.to_owned()),
            Some(field) => Some(format!("{}.{field}", self.path(base)?)),
            None => Some(format!("{}[{}]", self.path(base)?, whole_number(key)?)),
        }
    }

    /// A test that something is there, which only lets another part read it.
    /// The module waits for a missing field.
    fn is_guard(&self, part: &Expr, all: &[&Expr]) -> bool {
        let others = || all.iter().filter(|other| **other != part);
        let holds = |whole: &Expr, inner: &Expr| whole.parts().any(|part| part == inner);
        match (until::defined(part), until::length(part)) {
            (Some(inner), _) => {
                self.is(inner) || others().any(|other| holds(other, inner) && self.is_simple(other))
            }
            (None, (list, Length::AtLeast(1))) => others().any(|other| {
                let is_item = |part: &Expr| matches!(part, Expr::Index(base, _) if **base == *list);
                self.path(list).is_some() && other.parts().any(is_item) && self.is_simple(other)
            }),
            _ => false,
        }
    }

    /// Whether it cannot hold while a field that it reads is missing.
    fn is_simple(&self, part: &Expr) -> bool {
        self.condition(part).is_some()
            || self.equality(part).is_some()
            || self.cel(part).is_some_and(|cel| !cel.contains(".orValue("))
    }

    /// `conditions | selectattr('type', 'eq', 'Ready')`, then a test of its status.
    fn condition(&self, part: &Expr) -> Option<String> {
        let (chosen, status) = match (part, until::length(part)) {
            (Expr::Binary(left, "==", right), _) if right.as_text().is_some() => {
                let Expr::Filter(statuses, first, _) = &**left else { return None };
                let Expr::Filter(chosen, map, field) = without(statuses, "list") else { return None };
                let is_status = first == "first"
                    && map == "map"
                    && matches!(&field[..], [only] if only.as_text() == Some("status"));
                (&**chosen, right.as_text().filter(|_| is_status)?)
            }
            // A bare `selectattr` gives a generator, which is true even if it is empty.
            (Expr::Binary(..), (list, Length::AtLeast(1) | Length::Exactly(1))) => selected(list, "status")?,
            _ => return None,
        };
        let (conditions, kind) = selected(chosen, "type")?;
        (self.path(until::without_empty_default(conditions))? == "status.conditions").then_some(())?;
        match status {
            "True" => Some(kind.to_owned()),
            "False" | "Unknown" => Some(format!("{kind}={status}")),
            _ => None,
        }
    }

    /// A field that must equal a text, or one of several.
    fn equality(&self, part: &Expr) -> Option<(String, Json)> {
        let Expr::Binary(left, operator, right) = part else { return None };
        let value = match (*operator, &**right) {
            ("==", _) => self.until.text_value(right)?,
            ("in", Expr::List(items)) if !items.is_empty() => {
                one_or_all(items.iter().map(|item| self.until.text_value(item)).collect::<Option<Vec<_>>>()?)
            }
            _ => return None,
        };
        Some((self.path(until::without_empty_default(left))?, value))
    }

    fn cel(&self, part: &Expr) -> Option<String> {
        if let Some(field) = until::defined(part) {
            let path = self.path(field).filter(|path| path.contains('.') && !path.ends_with(']'))?;
            return Some(format!("has({path})"));
        }
        let Expr::Binary(left, operator, right) = part else { return None };
        if let (Expr::Filter(_, filter, _), (list, Length::AtLeast(least))) = (&**left, until::length(part))
            && is_one_of(filter, "length count")
        {
            return Some(format!("size({}) >= {least}", self.path(list)?));
        }
        is_one_of(operator, "== != < <= > >=").then_some(())?;
        let (path, default) = self.field(left)?;
        let (left, right) = match (default, &**right) {
            (None, Expr::Literal(value)) => (path, literal(value)?),
            // The default changes nothing if it fails the test.
            (Some(default), Expr::Literal(value)) if default.compare(operator, value) == Some(false) => {
                (path, literal(value)?)
            }
            (default, _) => match (default, self.field(right)?) {
                (None, (other, None)) => (path, other),
                (Some(default), (other, None)) => {
                    (format!("{}.orValue({})", path.replace('.', ".?"), literal(default)?), other)
                }
                _ => return None,
            },
        };
        Some(format!("{left} {operator} {right}"))
    }

    /// A field, and its `default`. `int` changes nothing for the counts of a workload.
    fn field<'e>(&self, expr: &'e Expr) -> Option<(String, Option<&'e Value>)> {
        let (path, default) = match without(expr, "int") {
            Expr::Filter(input, name, arguments) if is_one_of(name, "default d") => match &arguments[..] {
                [Expr::Literal(default)] => (self.path(input)?, Some(default)),
                _ => return None,
            },
            field => (self.path(field)?, None),
        };
        let is_count =
            ["eplicas", "umberReady", "umberAvailable", "Scheduled"].iter().any(|end| path.ends_with(end));
        (is_count || without(expr, "int") == expr).then_some((path, default))
    }
}

/// The input and the value of `selectattr(field, 'eq', value)`.
fn selected<'e>(expr: &'e Expr, field: &str) -> Option<(&'e Expr, &'e str)> {
    let Expr::Filter(input, name, arguments) = without(expr, "list") else { return None };
    let [attribute, test, value] = &arguments[..] else { return None };
    let is_equality = name == "selectattr" && is_one_of(test.as_text()?, "equalto eq ==");
    (is_equality && attribute.as_text()? == field).then_some((input, value.as_text()?))
}

fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Bool(value) => Some(value.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Text(text) if !text.contains(['\'', '\\', '\n']) => Some(format!("'{text}'")),
        _ => None,
    }
}
