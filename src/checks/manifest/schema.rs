//! The defaults in a CRD's schema, for a user who may not ask for them with a dry run.

use serde_json::Value;

use super::applied::Discrepancy;
use crate::cluster::{Look, Projection, Query};
use health::object::kinds::{CRD, Kind};
use health::object::{items, string};

/// Takes out the undeclared fields that hold their default. Returns whether the schema could be read.
pub async fn remove_defaults(cx: &Look<'_>, kind: &Kind, discrepancies: &mut Vec<Discrepancy>) -> bool {
    if !kind.is_custom() || discrepancies.iter().all(|discrepancy| discrepancy.stored.is_none()) {
        return false;
    }
    let projection = Projection::keyed(kind.clone(), |kind, crd| {
        let name = kind.api_version.rsplit('/').next()?;
        let version = items(&crd["spec"]["versions"]).iter().find(|version| version["name"] == name)?;
        Some(only_defaults(&version["schema"]["openAPIV3Schema"]))
            .filter(|_| crd["metadata"]["name"] == kind.resource())
    });
    let view = cx.view(&Query::all(&CRD).named(&kind.resource()), &projection).await;
    let Some(schema) = view.as_ref().ok().and_then(|view| view.first()) else {
        return false;
    };
    discrepancies.retain(|discrepancy| {
        let pointer = string(&discrepancy.patch["path"]);
        !discrepancy.stored.as_ref().is_some_and(|stored| is_default(schema, pointer, stored))
    });
    true
}

/// A schema may be a megabyte, nearly all of it in parts that have no default.
fn only_defaults(schema: &Value) -> Value {
    let pruned = |(key, inner): (&String, &Value)| {
        Some((key.clone(), only_defaults(inner))).filter(|(_, it)| !it.is_null())
    };
    let fields = schema.as_object().into_iter().flatten().filter_map(|(key, inner)| match key.as_str() {
        "default" => Some((key.clone(), inner.clone())),
        "items" | "additionalProperties" => pruned((key, inner)),
        "properties" => {
            let properties = serde_json::Map::from_iter(inner.as_object()?.iter().filter_map(pruned));
            (!properties.is_empty()).then(|| (key.clone(), properties.into()))
        }
        _ => None,
    });
    Some(serde_json::Map::from_iter(fields)).filter(|fields| !fields.is_empty()).into()
}

/// The default may be the field's own, or part of that of a map or list around it.
fn is_default(schema: &Value, pointer: &str, stored: &Value) -> bool {
    let default = schema.get("default").and_then(|default| default.pointer(pointer));
    if default.is_some_and(|default| default == stored) {
        return true;
    }
    let Some(path) = pointer.strip_prefix('/') else {
        return false;
    };
    let (token, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let property = schema["properties"].pointer(&format!("/{token}"));
    let inner = property.or(schema.get("items")).or(schema.get("additionalProperties"));
    inner.is_some_and(|inner| is_default(inner, rest, stored))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use health::testing::object;

    #[test]
    fn a_default_is_found_through_lists_maps_and_outer_defaults() {
        let schema = only_defaults(&object(
            "properties:
               note: {type: string, description: long}
               rules:
                 items:
                   properties:
                     weight: {type: integer, default: 1}
                     matches: {default: [{path: /}]}
                     limits: {additionalProperties: {properties: {unit: {default: s}}}}",
        ));
        assert_eq!(schema["properties"].get("note"), None);
        assert!(is_default(&schema, "/rules/3/weight", &json!(1)));
        assert!(is_default(&schema, "/rules/0/matches/0", &json!({"path": "/"})));
        assert!(is_default(&schema, "/rules/0/limits/a/unit", &json!("s")));
        assert!(!is_default(&schema, "/rules/3/weight", &json!(2)));
        assert!(!is_default(&schema, "/note", &json!("s")));
    }
}
