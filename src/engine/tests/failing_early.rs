//! `fail_after` and `fail_on`.

use super::*;

/// A pod that is not ready, whose container is in that state after a restart.
fn container(at: f64, name: &str, state: Value) -> Change {
    let mut change = pod(at, name, false);
    change.object["spec"] = json!({"containers": [{"name": "app", "image": "app"}]});
    change.object["status"]["containerStatuses"] =
        json!([{"name": "app", "restartCount": 1, "state": state}]);
    change
}

fn waiting(at: f64, reason: &str) -> Change {
    container(at, "web", json!({"waiting": {"reason": reason}}))
}

fn web(changes: impl IntoIterator<Item = Change>, mut options: Value) -> Outcome {
    options["checks"] = json!([named("Pod", "web")]);
    run(near(changes), with(options, "timeout", 100))
}

#[track_caller]
fn expect_failed(outcome: &Outcome, reason: &str, seconds: Range<f64>) {
    outcome.expect(&[reason], seconds);
    assert_eq!((outcome.report.checks[0].verdict.status.as_str(), outcome.report.rc()), ("failed", 1));
}

#[test]
fn a_fault_that_lasts_fails_and_progress_never_does() {
    let pulls =
        [waiting(0.0, "ContainerCreating"), waiting(30.0, "ErrImagePull"), waiting(35.0, "ImagePullBackOff")];
    let outcome = web(pulls, json!({"fail_after": "10s"}));
    expect_failed(&outcome, "ImagePullBackOff", 40.0..40.3);
    assert!(outcome.report.msg().contains("this fault has lasted for the 10 s of `fail_after`"));
}

#[test]
fn a_break_starts_the_time_anew() {
    let changes = [
        waiting(0.0, "ErrImagePull"),
        waiting(8.0, "ContainerCreating"),
        waiting(9.0, "CreateContainerConfigError"),
        pod(17.0, "web", true),
    ];
    assert!(web(changes, json!({"fail_after": 10})).passed());
}

#[test]
fn a_crash_loop_is_one_fault_through_its_states_and_its_brief_runs() {
    let cycle = |start: f64| {
        [
            container(start, "web", json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}})),
            waiting(start + 2.0, "CrashLoopBackOff"),
            container(start + 4.0, "web", json!({"running": {}})),
        ]
    };
    let looping = || (0..9).flat_map(|turn| cycle(f64::from(turn) * 7.0));
    for fail_on in ["", "CrashLoopBackOff", "OOMKilled"] {
        expect_failed(
            &web(looping(), json!({"fail_after": 12, "fail_on": fail_on})),
            "OOMKilled",
            14.0..14.3,
        );
    }
    let slow_start = cycle(0.0).into_iter().chain([pod(50.0, "web", true)]);
    assert!(web(slow_start, json!({"fail_after": 12})).passed());
}

#[test]
fn fail_on_counts_only_its_reasons_and_at_once() {
    let changes = [waiting(0.0, "CreateContainerConfigError"), waiting(20.0, "ErrImagePull")];
    expect_failed(&web(changes, json!({"fail_on": ["ImagePullBackOff"]})), "ErrImagePull", 20.0..20.5);
}

#[test]
fn a_recovery_behind_a_dead_watch_is_seen_before_failing() {
    let server =
        Server { watches_die: 0.0..99.0, ..near([waiting(0.0, "ErrImagePull"), pod(1.0, "web", true)]) };
    assert!(run(server, with(named("Pod", "web"), "fail_after", 3)).passed());
}

#[test]
fn an_outage_of_the_api_server_is_a_fault_only_if_named() {
    let server = || Server { outage: 0.0..20.0, ..near([pod(0.0, "web", true)]) };
    let check = with(named("Pod", "web"), "fail_after", 5);
    assert!(run(server(), check.clone()).passed());
    let named = run(server(), with(check, "fail_on", "ApiUnavailable"));
    named.expect(&["ApiUnavailable"], 5.0..7.0);
    assert_eq!(named.report.rc(), 3);
}

#[test]
fn an_entry_has_its_own_limit_and_an_optional_one_only_stops_being_waited_for() {
    let optional = with(with(named("Pod", "never"), "required", false), "fail_after", 2);
    let options = json!({"checks": [named("Pod", "web"), optional], "fail_after": 60});
    let outcome = run(near([waiting(0.0, "ErrImagePull"), pod(9.0, "web", true)]), options);
    outcome.expect(&["Ready", "NotFound"], 9.0..9.5);
    assert!(outcome.passed());
}

#[test]
fn a_fault_in_any_part_counts() {
    let declared = |name| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}});
    let starting = container(0.0, "db", json!({"waiting": {"reason": "ContainerCreating"}}));
    let options =
        json!({"check": "manifest", "definition": [declared("db"), declared("web")], "fail_after": 5});
    let outcome = run(near([starting, waiting(0.0, "ErrImagePull")]), options);
    expect_failed(&outcome, "ErrImagePull", 5.0..5.5);
}

#[test]
fn a_timeout_on_a_fault_that_lasted_most_of_it_names_fail_after() {
    let hint = |faulty_from| {
        let outcome =
            web([waiting(0.0, "ContainerCreating"), waiting(faulty_from, "ErrImagePull")], json!({}));
        outcome.report.hint().unwrap().to_owned()
    };
    assert!(
        hint(10.0).ends_with("This fault lasted for 90 s of the 100 s: `fail_after` ends such a wait early.")
    );
    assert!(!hint(60.0).contains("fail_after"));
}
