//! What holds for any JSON at all.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::testing::facts;
use super::{readiness, rules};
use crate::predicate::{JsonPath, Predicate, WantedCondition};

/// The words that the rules look for, so that random objects get past their first step.
const KEYS: &str = "conditions type status reason message phase replicas updatedReplicas readyReplicas \
    availableReplicas observedGeneration desiredNumberScheduled updateStrategy rollingUpdate partition \
    containerStatuses state lastState waiting terminated restartCount notAfter failedIssuanceAttempts";
const WORDS: &str =
    "Ready Available Stalled Failed Complete True False Running Succeeded 2026-01-01T00:00:00Z";

fn one_of(words: &'static str) -> impl Strategy<Value = String> {
    select(words.split_whitespace().collect::<Vec<_>>()).prop_map(str::to_owned)
}

fn mapping(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((one_of(KEYS), values), 0..10).prop_map(Value::from_iter)
}

fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        select(vec![json!(null), json!(true), json!(0.5), json!(u64::MAX)]),
        select(vec![i64::MIN, -1, 0, 1, 2, i64::MAX]).prop_map(Value::from),
        one_of(WORDS).prop_map(Value::from),
        ".{0,8}".prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 6, |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), mapping(inner)]
    })
}

fn any_kind() -> impl Strategy<Value = (String, &'static str)> {
    let known = rules::all().map(|row| {
        (
            format!("{}/v1", row.groups[0]).trim_start_matches('/').to_owned(),
            *row.kinds.first().unwrap_or(&"Any"),
        )
    });
    prop_oneof![4 => select(Vec::from_iter(known)), 1 => Just(("example.com/v1".to_owned(), "Widget"))]
}

fn any_object() -> impl Strategy<Value = Value> {
    (any_kind(), mapping(any_json()), mapping(any_json())).prop_map(|((api_version, kind), spec, status)| {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"generation": 1}, "spec": spec, "status": status})
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(400) })]

    #[test]
    fn every_object_gets_a_reason_and_a_message(object in prop_oneof![9 => any_object(), 1 => any_json()]) {
        let ready = WantedCondition { r#type: "Ready".into(), status: "True".into(), reason: None };
        for verdict in [readiness(&object, facts()), Predicate::Condition(ready).judge(&object)] {
            let reason = verdict.reason.as_str();
            prop_assert!(reason.starts_with(char::is_uppercase) && !reason.contains(' '));
            prop_assert!(!verdict.message.is_empty());
            prop_assert!(verdict.is_ready() || !verdict.hint.is_empty());
        }
    }

    #[test]
    fn nothing_that_is_being_deleted_is_ready(mut object in any_object()) {
        object["metadata"]["deletionTimestamp"] = json!("2026-03-01T11:00:00Z");
        prop_assert_eq!(readiness(&object, facts()).reason, crate::verdict::reason::TERMINATING);
    }

    #[test]
    fn any_path_is_refused_or_followed(
        path in r#"(\.status|\.\.|\.\*|\[-?[0-9]{0,20}:?-?[0-9]?\]|\[\?\(@\.type|==|\)\]|[\\'"{}\[\],é ]){0,6}"#,
        object in any_json(),
    ) {
        match JsonPath::parse(&path) {
            Ok(path) => {
                let predicate = Predicate::JsonPath { path, values: vec!["no object holds this".into()] };
                prop_assert!(!predicate.judge(&object).is_ready());
            }
            Err(error) => prop_assert!(error.starts_with("expected ")),
        }
    }
}
