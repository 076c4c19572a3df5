//! Ansible hands a binary module its arguments uncoerced: `"30"` for 30 and `"yes"` for true.
//!
//! Each function's error says what was expected and never quotes the value, which may be secret.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use health::object::one_or_many;

pub type Coerced<T> = Result<T, &'static str>;

const LONGEST_DURATION: Duration = Duration::from_hours(30 * 24);

pub fn text(value: &Value) -> Coerced<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("a string"),
    }
}

pub fn boolean(value: &Value) -> Coerced<bool> {
    match text(value).unwrap_or_default().trim().to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" | "1.0" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" | "0.0" => Ok(false),
        _ => Err("a boolean: true or false"),
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Zero is refused, because a check that asks for nothing cannot fail.
pub fn count(value: &Value) -> Coerced<usize> {
    number(value)
        .filter(|n| n.fract() == 0.0 && (1.0..=1e9).contains(n))
        .map(|n| n as usize)
        .ok_or("a whole number, 1 or more")
}

pub fn amount(value: &Value) -> Coerced<usize> {
    if number(value) == Some(0.0) { Ok(0) } else { count(value).map_err(|_| "a whole number, 0 or more") }
}

pub fn duration(value: &Value) -> Coerced<Duration> {
    let with_units = || value.as_str()?.trim().parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    number(value)
        .map_or_else(with_units, |seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|duration| *duration <= LONGEST_DURATION)
        .ok_or("a duration from 0 to 30 days: seconds, or 240s, 5m, 1m30s")
}

/// A lone string is one item: the callers' items may hold commas, and are joined by them.
pub fn texts(value: &Value) -> Coerced<Vec<String>> {
    let items = one_or_many(value);
    items.iter().map(text).collect::<Coerced<_>>().map_err(|_| "a string or a list of strings")
}

/// Like Ansible's `list` type, which splits a lone string at its commas. Empty items are dropped.
pub fn list(value: &Value) -> Coerced<Vec<String>> {
    let mut items = match &*structure(value) {
        Value::String(text) => text.split(',').map(|item| item.trim().to_owned()).collect(),
        other => texts(other)?,
    };
    items.retain(|item| !item.is_empty());
    Ok(items)
}

/// A mapping of strings, or as flags give it: strings with `separator` after the key.
pub fn pairs(value: &Value, separator: char) -> Coerced<Vec<(String, String)>> {
    let split = |item: &String| item.split_once(separator).map(|(key, value)| (key.into(), value.into()));
    match &*structure(value) {
        Value::Object(map) => {
            let set = map.iter().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| Some((key.clone(), text(value).ok()?))).collect::<Option<_>>()
        }
        other => {
            texts(other).ok().and_then(|all| all.iter().filter(|item| !item.is_empty()).map(split).collect())
        }
    }
    .ok_or("a mapping of strings")
}

/// Templating can turn a list or mapping into its JSON or Python text.
pub fn structure(value: &Value) -> Cow<'_, Value> {
    let written_out = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']));
    match written_out.map(text::yaml::documents) {
        Some(Ok(mut documents)) if documents.len() == 1 => Cow::Owned(documents.remove(0).value),
        _ => Cow::Borrowed(value),
    }
}

/// Expands `~` and the environment variables that are set, as Ansible's `path` type does.
pub fn path(value: &Value) -> Coerced<PathBuf> {
    let text = text(value).map_err(|_| "a path")?;
    let home = || std::env::home_dir()?.into_os_string().into_string().ok();
    let expanded = shellexpand::full_with_context_no_errors(&text, home, |name| std::env::var(name).ok());
    Ok(PathBuf::from(expanded.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn booleans_are_spelt_as_in_ansible() {
        for yes in [json!(true), json!("yes"), json!(" On "), json!("True"), json!(1), json!(1.0)] {
            assert_eq!(boolean(&yes), Ok(true), "{yes}");
        }
        for no in [json!(false), json!("no"), json!("F"), json!("0"), json!(0)] {
            assert_eq!(boolean(&no), Ok(false), "{no}");
        }
        for neither in [json!("maybe"), json!(2), json!(""), json!([true])] {
            assert!(boolean(&neither).is_err(), "{neither}");
        }
    }

    #[test]
    fn durations_are_seconds_or_have_units() {
        let cases = [
            (json!(30), 30_000),
            (json!("30"), 30_000),
            (json!(" 1.5 "), 1500),
            (json!("240s"), 240_000),
            (json!("1m30s"), 90_000),
            (json!("1.5h"), 5_400_000),
            (json!("500ms"), 500),
            (json!("0s"), 0),
        ];
        for (given, millis) in cases {
            assert_eq!(duration(&given), Ok(Duration::from_millis(millis)), "{given}");
        }
        for bad in [json!(-1), json!("-5s"), json!("soon"), json!("NaN"), json!(1e30), json!(true), json!("")]
        {
            assert!(duration(&bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn counts_are_whole_and_positive() {
        assert_eq!(count(&json!("2")), Ok(2));
        assert_eq!(count(&json!(2.0)), Ok(2));
        for bad in [json!(0), json!(-1), json!(1.5), json!("two"), json!(true)] {
            assert!(count(&bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_list_that_templating_wrote_out_is_read_back() {
        assert_eq!(
            *structure(&json!("[{'check': 'api', 'required': False}]")),
            json!([{"check": "api", "required": false}])
        );
    }
}
