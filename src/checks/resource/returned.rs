//! What `return_resources` gives of an object.

use serde_json::Value;

use crate::options::checks::resource::Returned;
use health::object::Object;

/// The object without its bookkeeping, the hidden fields and, if it is a Secret, its values.
pub fn presentable(object: &Value, returned: &Returned) -> Value {
    let mut shown = object.clone();
    let mut hidden = vec![vec!["metadata", "managedFields"]];
    if Object(object).is("", "Secret") {
        // kubectl, kapp, Rancher and OpenShift each keep a copy of the data in an annotation of their own.
        hidden.extend([vec!["data"], vec!["stringData"], vec!["metadata", "annotations"]]);
    }
    hidden.extend(returned.hidden_fields.iter().map(|field| keys(field)));
    hide(&mut shown, &Vec::from_iter(hidden.iter().map(Vec::as_slice)));
    if let Some(fields) = shown.as_object_mut().filter(|_| returned.metadata_only) {
        fields.retain(|key, _| ["apiVersion", "kind", "metadata"].contains(&key.as_str()));
    }
    shown
}

/// As k8s_info spells a field: `spec.containers[0].env`, `metadata.annotations[example.com/key]`.
fn keys(field: &str) -> Vec<&str> {
    let parts = field.split('[').flat_map(|part| {
        let (bracketed, dotted) = part.split_once(']').unwrap_or(("", part));
        [bracketed].into_iter().chain(dotted.split('.'))
    });
    parts.filter(|key| !key.is_empty()).collect()
}

/// All in one pass, so that an index means the item's first place.
fn hide(value: &mut Value, paths: &[&[&str]]) {
    let stays = |key: &str, inner: &mut Value| {
        let below = Vec::from_iter(paths.iter().filter_map(|path| path.strip_prefix(&[key][..])));
        if !below.is_empty() {
            hide(inner, &below);
        }
        below.iter().all(|rest| !rest.is_empty())
    };
    match value {
        Value::Object(fields) => fields.retain(|key, inner| stays(key, inner)),
        Value::Array(items) => {
            let mut indexes = 0..;
            items.retain_mut(|item| stays(&indexes.next().unwrap_or(0).to_string(), item));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_hidden_as_by_k8s_info() {
        let object =
            json!({"metadata": {"labels": {"a.b/c": 1, "d": 2}}, "spec": {"env": [0, 1, {"k": 2, "v": 3}]}});
        let hidden = ["metadata.labels[a.b/c]", "spec.env[0]", "spec.env[1]", "spec.env[2].v", "no.such"];
        let returned = Returned { hidden_fields: hidden.map(str::to_owned).into(), metadata_only: false };
        let expected = json!({"metadata": {"labels": {"d": 2}}, "spec": {"env": [{"k": 2}]}});
        assert_eq!(presentable(&object, &returned), expected);
    }
}
