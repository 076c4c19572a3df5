//! A task or an entry of `checks` that names a kind, and leaves out `check`.

use std::borrow::Cow;

use serde_json::{Map, Value};

type Options = Map<String, Value>;

/// It is a `resource` check.
pub fn entry(options: &Options) -> Cow<'_, Options> {
    let names_a_kind = has(options, "kind") || has_kind_and_name(options);
    if has(options, "check") || has(options, "checks") || !names_a_kind {
        return Cow::Borrowed(options);
    }
    let mut options = options.clone();
    options.insert("check".to_owned(), "resource".into());
    Cow::Owned(options)
}

/// A whole task may be a pasted one of `kubernetes.core.k8s_info`, and then keeps the defaults that it had.
pub fn task(given: &Options) -> Cow<'_, Options> {
    let mut completed = entry(given);
    if let Cow::Owned(options) = &mut completed
        && !has_kind_and_name(given)
    {
        let is_everywhere = !has(given, "namespace") && !has(given, "name");
        let defaults = [("return_resources", true), ("all_namespaces", is_everywhere)];
        let unset = defaults.into_iter().filter(|(name, _)| !has(given, name));
        options.extend(unset.map(|(name, value)| (name.into(), value.into())));
    }
    completed
}

fn has(options: &Options, name: &str) -> bool {
    options.get(name).is_some_and(|value| !value.is_null())
}

/// As in `deploy/web`, which k8s_info does not take.
fn has_kind_and_name(options: &Options) -> bool {
    ["kind", "name"].iter().filter_map(|key| options.get(*key)).any(|value| value.to_string().contains('/'))
}
