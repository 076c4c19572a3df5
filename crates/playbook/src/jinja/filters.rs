//! The filters, tests and methods that conditions commonly use. Any other gives an unknown.

use super::{Abort, Value};

/// Filters that make an empty list of an empty list.
const LIST_FILTERS: &str =
    "list map select reject selectattr rejectattr unique sort reverse flatten difference intersect";

pub fn filter(input: Value, name: &str, arguments: &[Value]) -> Result<Value, Abort> {
    use Value::{Bool, List, Number, Text, Undefined, Unknown};
    let keeps_empty = LIST_FILTERS.split(' ').any(|known| known == name);
    Ok(match (name, input, arguments) {
        ("default" | "d", Undefined, [fallback, ..]) => fallback.clone(),
        ("default" | "d", Undefined, []) => Text(String::new()),
        ("default" | "d", input, [fallback, Bool(true)]) => match input.truth()? {
            Some(true) => input,
            Some(false) => fallback.clone(),
            None => Unknown,
        },
        ("default" | "d", input, _) => input,
        // Some versions of Ansible let these take an undefined value.
        ("json_query" | "type_debug" | "ternary", Undefined, _) => Unknown,
        (_, Undefined, _) => Undefined,
        ("length" | "count", Text(text), _) => Number(text.chars().count() as f64),
        ("length" | "count", List(items), _) => Number(items.len() as f64),
        ("int" | "float", Text(text), []) => Number(text.trim().parse().unwrap_or(0.0)),
        ("int" | "float", number @ Number(_), _) => number,
        ("string", Number(number), _) => Text(number.to_string()),
        ("string", text @ Text(_), _) | ("list", text @ List(_), _) => text,
        ("bool", Bool(value), _) => Bool(value),
        ("bool", Text(text), _) => Bool(["true", "yes", "on", "1"].contains(&&*text.to_lowercase())),
        ("trim", input, _) => method(input, "strip", arguments)?,
        ("lower" | "upper" | "split" | "replace", input, _) => method(input, name, arguments)?,
        ("first", list @ List(_), _) => list.index(&Number(0.0)),
        ("last", list @ List(_), _) => list.index(&Number(-1.0)),
        ("from_json", Text(text), _) if text.is_empty() => return Err(Abort),
        ("from_yaml", Text(text), _) if text.is_empty() => Value::None,
        ("from_json" | "from_yaml", Text(text), _) => {
            serde_json::from_str(&text).map_or(Unknown, |json| from_json(&json))
        }
        ("regex_search", Text(text), [Text(pattern), ..]) => match search(&text, pattern) {
            Some(true) => Text(pattern.clone()),
            Some(false) => Value::None,
            None => Unknown,
        },
        ("json_query", record @ Value::Record(_), [Text(query)]) => match query.find('[') {
            Some(at) => filter(record.field(&query[..at]), name, &[Text(query[at..].to_owned())])?,
            None => Unknown,
        },
        (_, List(items), _) if items.is_empty() => match (name, arguments) {
            ("min" | "max", _) => Undefined,
            ("join", _) => Text(String::new()),
            ("json_query", [Text(query)]) if is_projection(query) => List(items),
            _ if keeps_empty => List(items),
            _ => Unknown,
        },
        // Before Ansible 2.9, tests could be written as filters.
        ("success" | "succeeded" | "failed", input, _) => Value::from_truth(test(&input, name, arguments)?),
        _ => Unknown,
    })
}

fn is_projection(query: &str) -> bool {
    let starts = ["[*]", "[?", "[]"];
    starts.iter().any(|start| query.starts_with(start)) && !query.replace("||", "").contains('|')
}

fn from_json(json: &serde_json::Value) -> Value {
    match json {
        serde_json::Value::Array(items) => Value::List(items.iter().map(from_json).collect()),
        serde_json::Value::Object(fields) => {
            Value::Record(fields.iter().map(|(k, v)| (k.clone(), from_json(v))).collect())
        }
        _ => Value::Opaque,
    }
}

pub fn test(input: &Value, name: &str, arguments: &[Value]) -> Result<Option<bool>, Abort> {
    let not = |truth: Option<bool>| truth.map(|truth| !truth);
    Ok(match (name, input, arguments) {
        (_, Value::Unknown, _) => None,
        ("defined", _, _) => Some(*input != Value::Undefined),
        ("undefined", _, _) => Some(*input == Value::Undefined),
        ("search" | "match" | "regex" | "contains" | "eq" | "equalto", Value::Undefined, _) => {
            return Err(Abort);
        }
        (_, Value::Undefined | Value::Opaque, _) => None,
        ("failed" | "failure", _, _) => input.field("failed").truth()?,
        ("succeeded" | "success" | "successful", _, _) => not(input.field("failed").truth()?),
        ("skipped" | "skip", Value::Record(_), _) => Some(false),
        ("none", _, _) => Some(*input == Value::None),
        ("true" | "false", _, _) => Some(*input == Value::Bool(name == "true")),
        ("truthy", _, []) => input.truth()?,
        ("falsy", _, []) => not(input.truth()?),
        ("search" | "regex", Value::Text(text), [Value::Text(pattern)]) => search(text, pattern),
        ("match", Value::Text(text), [Value::Text(pattern)]) if text.is_empty() => search(text, pattern),
        ("contains", _, [needle]) => input.contains(needle),
        ("eq" | "equalto" | "sameas", _, [other]) => input.compare("==", other),
        ("ne", _, [other]) => input.compare("!=", other),
        ("gt", _, [other]) => input.compare(">", other),
        ("ge", _, [other]) => input.compare(">=", other),
        ("in", _, [other]) => other.contains(input),
        _ => None,
    })
}

/// Whether a regular expression matches, if its plain words settle that.
pub fn search(text: &str, pattern: &str) -> Option<bool> {
    let pattern = pattern.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(pattern);
    let is_plain = |c: char| c.is_alphanumeric() || " /-_:<>".contains(c);
    let branches = || pattern.split('|').map(|branch| (branch, branch.strip_prefix('^')));
    if branches().all(|(branch, start)| start.unwrap_or(branch).chars().all(is_plain)) {
        return Some(
            branches().any(|(branch, start)| start.map_or(text.contains(branch), |s| text.starts_with(s))),
        );
    }
    let needs_text = |branch: &str| branch.chars().take(2).filter(|c| is_plain(*c)).count() == 2;
    (text.is_empty() && pattern.split('|').all(needs_text)).then_some(false)
}

pub fn method(base: Value, name: &str, arguments: &[Value]) -> Result<Value, Abort> {
    use Value::{List, Number, Text};
    let list = |parts: Vec<&str>| List(parts.into_iter().map(|p| Text(p.to_owned())).collect());
    Ok(match (name, &base, arguments) {
        ("slice", Value::Undefined, _) => base,
        (_, Value::Undefined, _) => return Err(Abort),
        ("get", Value::Record(_), [key, ..]) => base.index(key),
        ("slice", List(items), _) if items.is_empty() => base,
        ("count", List(items), _) if items.is_empty() => Number(0.0),
        ("strip", Text(text), []) => Text(text.trim().to_owned()),
        ("replace" | "strip", Text(text), _) if text.is_empty() => base,
        ("lower", Text(text), _) => Text(text.to_lowercase()),
        ("upper", Text(text), _) => Text(text.to_uppercase()),
        ("split", Text(text), []) => list(text.split_whitespace().collect()),
        ("split", Text(text), [Text(by)]) => list(text.split(by.as_str()).collect()),
        ("splitlines", Text(text), []) => list(text.lines().collect()),
        ("find", Text(text), [Text(needle)]) => Number(text.find(needle).map_or(-1.0, |at| at as f64)),
        ("count", Text(text), [Text(needle)]) => Number(text.matches(needle).count() as f64),
        ("startswith", Text(text), [Text(start)]) => Value::Bool(text.starts_with(start)),
        _ => Value::Unknown,
    })
}
