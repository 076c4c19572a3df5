use super::*;
use crate::testing::{object, says};

const POD: &str = "
apiVersion: v1
kind: Pod
metadata:
  labels: {app.kubernetes.io/name: web, pod-template-hash: 7d9}
  finalizers: []
status:
  phase: Running
  conditions: [{type: Initialized, status: 'True'}, {type: Ready, status: 'False'}]
  containerStatuses:
  - {name: app, ready: true, started: true, restartCount: 0}
  - {name: proxy, ready: false, started: true, restartCount: 3, lastState: {}}
";

fn check(yaml: &str, path: &str, value: Option<&str>) -> Verdict {
    jsonpath(&object(yaml), &JsonPath::parse(path).unwrap(), value.map(str::to_owned).as_slice())
}

#[test]
fn paths_are_spelt_as_for_kubectl() {
    for (path, value) in [
        ("{.status.phase}", "Running"),
        (".status.phase", "Running"),
        ("status.phase", "Running"),
        ("{status.phase}", "Running"),
        ("$.status.phase", "Running"),
        ("'{ .status.phase }'", "Running"),
        ("{..phase}", "Running"),
        (r"{.metadata.labels.app\.kubernetes\.io/name}", "web"),
        (r"{.metadata.labels['app\.kubernetes\.io/name']}", "web"),
        (r#"{.metadata.labels["app.kubernetes.io/name"]}"#, "web"),
        ("{.metadata.labels.pod-template-hash}", "7d9"),
        (r#"{.status.conditions[?(@.type=="Ready")].status}"#, "False"),
        ("{.status.conditions[?(@.type != 'Ready')].status}", "true"),
        ("{.status.containerStatuses[0].ready}", "True"),
        ("{.status.containerStatuses[-1].restartCount}", "3"),
        ("{.status.containerStatuses[1:].name}", "proxy"),
        ("{.status.containerStatuses[0,1].started}", "true"),
        ("{.status.containerStatuses[?(@.restartCount>2)].name}", "proxy"),
        ("{.status.containerStatuses[?(@.ready==@.started)].name}", "app"),
        ("{.status.containerStatuses[?(@.lastState)].name}", "proxy"),
    ] {
        assert!(check(POD, path, Some(value)).is_ready(), "{path}");
        says(&check(POD, path, Some("other")), "pending ConditionNotMet");
    }
}

#[test]
fn the_value_may_follow_the_path() {
    says(&check(POD, "{.status.phase}=Running", None), r#"ready ConditionMet: {.status.phase} is "Running""#);
    says(
        &check(POD, ".status.phase=Failed", None),
        r#"pending ConditionNotMet: .status.phase is "Running", not "Failed""#,
    );
}

#[test]
fn every_value_found_must_match_and_none_is_not_enough() {
    says(&check(POD, "{.status.containerStatuses[*].started}", Some("true")), "ready");
    says(&check(POD, "{.status.containerStatuses[*].ready}", Some("true")), "pending");
    says(&check(POD, "{.status.initContainerStatuses[*].ready}", Some("true")), "pending");
    says(&check(POD, "{.status.containerStatuses[7].ready}", Some("true")), "pending");
}

#[test]
fn without_a_value_something_must_be_there() {
    says(&check(POD, "{.status.conditions}", None), "ready");
    says(&check(POD, "{.metadata.finalizers}", None), "pending");
    says(&check(POD, "{.status.podIP}", None), "pending ConditionNotMet: {.status.podIP} is not set");
}

#[test]
fn false_and_zero_must_be_asked_for() {
    for (path, value) in [
        ("{.status.containerStatuses[1].ready}", "false"),
        ("{.status.containerStatuses[0].restartCount}", "0"),
        ("{.status.conditions[1].status}", "False"),
    ] {
        let bare = check(POD, path, None);
        says(&bare, "pending ConditionNotMet");
        assert!(bare.hint.contains("add `value: ") && bare.hint.contains(value), "{}", bare.hint);
        says(&check(POD, path, Some(value)), "ready");
    }
    says(&check(POD, "{.status.containerStatuses[*].ready}", None), "pending");
    says(&check(POD, "{.status.containerStatuses[*].started}", None), "ready");
}

#[test]
fn a_bad_path_says_where_it_goes_wrong() {
    for (path, error) in [
        ("", "expected a field at character 1"),
        ("{.status.phase", "expected } at character 15"),
        ("{.a}{.b}", "expected the end of the path at character 5"),
        ("{range .items[*]}", "expected }"),
        ("{.a[?(@.type=Ready)]}", "expected ==, !="),
        ("{.a[?(@.type==Ready)]}", "expected quoted text"),
        ("{.a[::0]}", "expected a step above 0"),
        ("{.a}=", "expected a value"),
    ] {
        let found = JsonPath::parse(path).unwrap_err();
        assert!(found.starts_with(error), "{path}: {found}");
    }
}

#[test]
fn no_value_of_a_secret_is_repeated() {
    let secret = "
apiVersion: v1
kind: Secret
metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{\"data\":{\"key\":\"aHVudGVyMg==\"}}'}}
data: {key: aHVudGVyMg==}
";
    for path in ["{.data.key}", "{.data}", "{..*}", "{.metadata.annotations.*}", "{.data.key}=aHVudGVyMg=="] {
        for value in [None, Some("other"), Some("aHVudGVyMg==")] {
            let verdict = format!("{:?}", check(secret, path, value));
            assert!(!verdict.contains("aHVudGVyMg"), "{verdict}");
        }
    }
    says(&check(secret, "{.data.key}", Some("aHVudGVyMg==")), "ready");
}
