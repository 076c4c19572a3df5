//! What an object holds that must be hidden wherever a server quotes it.

use std::cmp::Reverse;

use base64::prelude::*;
use serde_json::Value;

use super::Declaration;
use health::object::{items, string};
use text::secret::is_credential;

pub fn of(object: &Declaration) -> Vec<String> {
    let value = object.value();
    let mut secrets = Vec::new();
    credentials(&value, &mut secrets);
    if object.kind.kind == "Secret" {
        leaves(&value["data"], &mut secrets);
        leaves(&value["stringData"], &mut secrets);
    }
    secrets
}

/// Each as it is, decoded, encoded, quoted once or twice, and as Go's JSON. The longest come first.
pub fn spellings(secrets: &[String]) -> Vec<String> {
    let decoded =
        |secret| String::from_utf8_lossy(&BASE64_STANDARD.decode(secret).unwrap_or_default()).into();
    let quoted = |text: &str| text.escape_debug().to_string().replace("\\'", "'");
    let mut spellings: Vec<String> = secrets
        .iter()
        .flat_map(|secret| [secret.clone(), decoded(secret)])
        .flat_map(|secret| {
            [
                BASE64_STANDARD.encode(&secret),
                quoted(&quoted(&secret)),
                quoted(&secret),
                quoted(&secret).replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
                secret.trim().to_owned(),
            ]
        })
        .filter(|spelling| spelling.len() > 2)
        .collect();
    spellings.sort_by_key(|spelling| Reverse(spelling.len()));
    spellings
}

/// The values of variables and fields that are named like `password`. A `key` is mostly a reference.
fn credentials(value: &Value, found: &mut Vec<String>) {
    if is_credential(string(&value["name"])) {
        leaves(&value["value"], found);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        if is_credential(name) && name != "key" && (field.is_string() || field.is_number()) {
            leaves(field, found);
        }
        credentials(field, found);
    }
    items(value).iter().for_each(|item| credentials(item, found));
}

pub fn leaves(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Null => {}
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| leaves(item, found)),
        Value::Object(map) => map.values().for_each(|item| leaves(item, found)),
        other => found.push(other.to_string()),
    }
}
