use serde_json::{Value, json};

use super::{Indication, compare};
use health::testing::{object, patched};

const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}";

/// A Widget with this spec, written by these managers: name, operation and the fields of the spec.
fn live(spec: &str, managers: &[(&str, &str, &str)]) -> Value {
    let mut live = patched(WIDGET, &format!("spec: {spec}"));
    let entries = managers.iter().map(|(name, operation, fields)| {
        json!({"manager": name, "operation": operation, "fieldsV1": {"f:spec": object(fields)}})
    });
    live["metadata"]["managedFields"] = entries.collect();
    live
}

fn discrepancies(spec: &str, live: &Value) -> Vec<(String, Indication)> {
    let discrepancies = compare(patched(WIDGET, &format!("spec: {spec}")), live);
    discrepancies.into_iter().map(|discrepancy| (discrepancy.field, discrepancy.indication)).collect()
}

#[test]
fn a_field_is_weighed_by_who_wrote_it() {
    let live = live(
        "{a: 1, b: 1, c: 1}",
        &[("ci", "Apply", "{'f:a': {}, 'f:c': {}}"), ("hpa", "Update", "{'f:b': {}}")],
    );
    assert_eq!(discrepancies("{a: 1, c: 1}", &live), []);
    assert_eq!(discrepancies("{a: 2, c: 1}", &live), [("spec.a".into(), Indication::Differs)]);
    assert_eq!(discrepancies("{a: 1, b: 2, c: 1}", &live), [("spec.b".into(), Indication::Overwritten)]);
    assert_eq!(discrepancies("{a: 1}", &live), [("spec.c".into(), Indication::NotApplied)]);
}

#[test]
fn a_record_is_overtaken_by_a_later_applier() {
    let with_record = |mut live: Value| {
        let record = patched(WIDGET, "spec: {a: 1, old: 1}").to_string();
        live["metadata"]["annotations"] = json!({super::record::KUBECTL: record});
        let owned = json!({"f:annotations": {format!("f:{}", super::record::KUBECTL): {}}});
        live["metadata"]["managedFields"][0]["fieldsV1"]["f:metadata"] = owned;
        live
    };
    let kubectl = ("kubectl-client-side-apply", "Update", "{'f:a': {}, 'f:old': {}}");
    let only_kubectl = with_record(live("{a: 1, old: 1}", &[kubectl]));
    assert_eq!(discrepancies("{a: 1}", &only_kubectl), [("spec.old".into(), Indication::NotApplied)]);
    let adopted = with_record(live("{a: 1, old: 1}", &[kubectl, ("ci", "Apply", "{'f:a': {}}")]));
    assert_eq!(discrepancies("{a: 1}", &adopted), []);
}

#[test]
fn with_no_ownership_values_still_count() {
    let live = live("{a: 1, defaulted: 1, env: [{name: A, value: '2'}]}", &[]);
    assert_eq!(discrepancies("{a: 1.0, env: [{name: A, value: '1'}, {name: A, value: '2'}]}", &live), []);
    assert_eq!(discrepancies("{a: 2}", &live), [("spec.a".into(), Indication::Differs)]);
}

#[test]
fn the_operations_of_a_dry_run_move_no_item_that_a_later_one_names() {
    let live = live("{list: [{name: a}, {name: b, x: 1}, {name: c}]}", &[("ci", "Apply", "{'f:list': {}}")]);
    let declared = patched(WIDGET, "spec: {list: [{name: b, x: 2}], new: {a/b: 1}}");
    let operations =
        Value::from_iter(compare(declared, &live).iter().map(|discrepancy| (*discrepancy.patch).clone()));
    let expected = "[{op: replace, path: /spec/list/1/x, value: 2}, {op: remove, path: /spec/list/2},
        {op: remove, path: /spec/list/0}, {op: add, path: /spec/new, value: {a/b: 1}}]";
    assert_eq!(operations, object(expected));
}
