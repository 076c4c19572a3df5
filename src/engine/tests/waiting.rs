//! Single stories: what must not pass, what must, and when a run ends.

use super::*;

fn flapping(name: &str, first: f64, lasts: f64, every: f64) -> Vec<Change> {
    let lapse = |at| [pod(at, name, false), pod(at + lasts, name, true)];
    [pod(0.0, name, true)]
        .into_iter()
        .chain((0..60).flat_map(|turn| lapse(first + f64::from(turn) * every)))
        .collect()
}

#[test]
fn a_brief_lapse_is_never_missed() {
    let rights: [Denies; 2] = [None, Some(|call| call.verb != "get")];
    for (phase, denies) in (0..21).flat_map(|phase| rights.map(|denies| (f64::from(phase) / 10.0, denies))) {
        let server = Server { round_trip: 0.3, denies, ..near(flapping("web", phase, 0.2, 2.1)) };
        let outcome = run(server, json!({"checks": [named("Pod", "web")], "stable_for": 3, "timeout": 12}));
        assert_eq!(outcome.report.rc(), 1, "{phase}: {}", outcome.report.msg());
    }
}

#[test]
fn checks_that_are_never_ready_together_do_not_pass() {
    let optional = with(named("Pod", "never"), "required", false);
    for (turn, watch_lag) in [0.05, 0.2, 0.45, 1.0].into_iter().flat_map(|turn| [(turn, 0.0), (turn, 0.7)]) {
        let mut changes = flapping("a", 0.0, turn + 0.01, turn * 2.0);
        changes.extend(
            flapping("b", turn, turn + 0.01, turn * 2.0).into_iter().skip(1).chain([pod(0.0, "b", true)]),
        );
        for timeout in [0.0, 5.0] {
            let server = Server { round_trip: 0.3, watch_lag, ..near(changes.clone()) };
            let checks = [named("Pod", "a"), selected("b"), optional.clone()];
            let outcome = run(
                server,
                json!({"checks": checks[..2 + usize::from(watch_lag > 0.0)], "timeout": timeout}),
            );
            assert!(!outcome.passed() || outcome.elapsed() > turn * 119.0, "{turn}, {watch_lag}, {timeout}");
        }
    }
}

#[test]
fn a_lapse_during_a_slow_probe_is_seen_even_with_no_watch() {
    let changes = [pod(0.0, "web", false), pod(5.0, "web", true), pod(6.0, "web", false)];
    let server = Server { readyz_takes: 2.5, watches_die: 5.5..99.0, ..near(changes) };
    let outcome = run(server, json!({"checks": [named("Pod", "web"), {"check": "api"}], "timeout": 20}));
    assert_eq!((outcome.report.rc(), outcome.reasons()[1]), (1, "Ready"));
}

#[test]
fn an_event_that_lags_is_no_pass() {
    let changes = [pod(0.0, "web", false), pod(1.0, "web", true), pod(1.3, "web", false)];
    let outcome = run(Server { watch_lag: 3.0, ..near(changes) }, with(named("Pod", "web"), "timeout", 10));
    assert_eq!(outcome.report.rc(), 1);
    assert!(outcome.report.checks[0].timeline.iter().any(|change| change.reason.as_str() == "Ready"));
}

#[test]
fn a_pod_that_came_and_went_behind_a_dead_watch_restarts_stable_for() {
    let changes = [pod(0.0, "web", true), pod(2.0, "web-2", false), deleted(pod(2.1, "web-2", false))];
    let server = Server { watches_die: 1.0..1.5, ..near(changes) };
    run(server, with(selected("web"), "stable_for", 4)).expect(&["Ready"], 6.1..8.0);
}

#[test]
fn a_workload_needs_live_pods_where_they_may_be_listed() {
    let deployment = json!({
        "metadata": {"generation": 1},
        "spec": {"selector": {"matchLabels": {"app": "web"}}},
        "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1},
    });
    let of = |set: &str, mut pod: Change| {
        pod.object["metadata"]["ownerReferences"] =
            json!([{"kind": "ReplicaSet", "name": set, "controller": true}]);
        pod
    };
    let changes = [
        change(0.0, "deployments", "web", deployment),
        of("web-canary-5d", pod(0.0, "web-foreign", true)),
        of("web-5d", pod(3.0, "web-own", true)),
    ];
    run(near(changes.clone()), named("deploy", "web")).expect(&["Ready"], 3.0..3.3);
    let denied =
        run(Server { denies: Some(|call| call.resource == "pods"), ..near(changes) }, named("deploy", "web"));
    denied.expect(&["Ready"], 0.0..0.2);
    assert_eq!(Vec::from_iter(denied.report.checks[0].verdict.unverified_links()), ["pods"]);
}

#[test]
fn a_status_subresource_that_a_kind_gains_is_noticed() {
    let server = Server { widget_status_from: 1.0, ..near([change(2.0, "widgets", "one", json!({}))]) };
    let check = with(named("Widget", "one"), "api_version", "example.com/v1");
    assert_eq!(run(server, with(check, "timeout", 5)).report.rc(), 1);
}

#[test]
fn stable_for_passes_over_a_slow_network() {
    for round_trip in [1.1, 3.3] {
        let server = Server { round_trip, ..near([pod(0.0, "web", true)]) };
        let checks = [named("Pod", "web"), selected("web"), json!({"check": "api"})];
        let outcome = run(server, json!({"checks": checks, "stable_for": 3, "timeout": 60}));
        outcome.expect(&["Ready"; 3], 3.0..3.0 + round_trip * 7.0);
    }
}

#[test]
fn an_answer_that_is_still_arriving_is_no_silence() {
    let slow =
        || Server { seconds_per_item: 0.1, ..near((0..100).map(|n| pod(0.0, &format!("web-{n}"), true))) };
    let cut_short = run(slow(), with(selected("web"), "timeout", 5));
    cut_short.expect(&["NotChecked"], 5.0..6.0);
    assert!(cut_short.report.msg().contains("still arriving"));
    let whole = run(slow(), with(selected("web"), "timeout", 15));
    assert_eq!((whole.report.rc(), whole.report.api_retries), (0, 0));
}

#[test]
fn a_chain_of_reads_that_outlasts_the_timeout_is_no_silence() {
    let spec = json!({
        "metadata": {"generation": 1},
        "spec": {"selector": {"matchLabels": {"app": "web"}}},
        "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1},
    });
    let far = |round_trip| Server { round_trip, ..near([change(0.0, "deployments", "web", spec.clone())]) };
    let check = with(named("deploy", "web"), "timeout", 2);
    run(far(2.0), check.clone()).expect(&["NotChecked"], 2.0..2.7);
    run(far(20.0), check).expect(&["ApiUnavailable"], 2.0..2.7);
}

#[test]
fn a_slow_look_at_a_far_cluster_gets_its_time_before_the_deadline() {
    let checks = [json!({"check": "api"}), with(named("pod", "missing"), "required", false)];
    let server = Server { round_trip: 2.2, readyz_takes: 8.0, ..near([]) };
    run(server, json!({"checks": checks, "timeout": 120})).expect(&["Ready", "NotFound"], 120.0..120.7);
}

#[test]
fn rights_on_one_name_are_not_spoilt_by_checks_on_others() {
    for others in [1, 20] {
        let server = Server {
            denies: Some(|call| call.verb != "get" || !call.is_about("web")),
            ..near([pod(0.0, "web", true)])
        };
        let optional = (0..others).map(|n| with(named("Pod", &format!("other-{n}")), "required", false));
        let outcome =
            run(server, json!({"checks": Vec::from_iter([named("Pod", "web")].into_iter().chain(optional))}));
        assert_eq!((outcome.report.rc(), &outcome.reasons()[..2]), (0, &["Ready", "Forbidden"][..]));
    }
}

#[test]
fn a_dead_watch_is_noticed() {
    let server = Server { watches_die: 0.0..99.0, ..near([pod(8.0, "web", true)]) };
    run(server, named("Pod", "web")).expect(&["Ready"], 8.0..15.0);
}

#[test]
fn a_check_may_have_a_shorter_timeout_of_its_own() {
    let run_with = |second: Value, changes: &[Change]| {
        let server = near(changes.iter().cloned().chain([pod(5.0, "web", true)]));
        run(server, json!({"checks": [named("Pod", "web"), second], "timeout": 30}))
    };
    let required = |timeout| with(named("Pod", "db"), "timeout", timeout);
    let optional = |timeout| with(required(timeout), "required", false);
    run_with(optional(8), &[]).expect(&["Ready", "NotFound"], 8.0..8.2);
    run_with(optional(0), &[pod(1.0, "db", true)]).expect(&["Ready", "NotFound"], 5.0..5.3);
    run_with(required(2), &[]).expect(&["NotFound", "NotFound"], 2.0..2.2);
    let late_lapse = [pod(1.0, "db", true), pod(4.0, "db", false), pod(7.0, "db", true)];
    run_with(required(2), &late_lapse).expect(&["Ready", "Ready"], 7.0..7.3);
    assert!(run_with(optional(2), &late_lapse).elapsed() < 5.3);
}

#[test]
fn a_kind_under_the_wrong_api_version_fails_at_once() {
    for state in ["ready", "absent"] {
        let outcome = run(
            near([]),
            with(with(named("Deployment", "web"), "api_version", "extensions/v1beta1"), "state", state),
        );
        outcome.expect(&["KindNotServed"], 0.0..0.5);
        assert!(outcome.report.msg().contains("under the API version apps/v1"));
    }
}
