//! A pasted task of `kubernetes.core.k8s_info`, which has `kind` and no `check`.

use std::borrow::Cow;

use serde_json::{Map, Value};

/// Such a task is a `resource` check, with the defaults that it had.
pub fn completed(options: &Map<String, Value>) -> Cow<'_, Map<String, Value>> {
    let has = |name: &str| options.get(name).is_some_and(|value| !value.is_null());
    if has("check") || has("checks") || !has("kind") {
        return Cow::Borrowed(options);
    }
    let defaults = [
        ("check", Value::from("resource")),
        ("return_resources", true.into()),
        ("all_namespaces", (!has("namespace") && !has("name")).into()),
    ];
    let mut options = options.clone();
    options.extend(
        defaults.into_iter().filter(|(name, _)| !has(name)).map(|(name, value)| (name.into(), value)),
    );
    Cow::Owned(options)
}
