//! An API server that fails some requests all the time, or cuts watches short.

use super::*;

/// One object in each namespace, so that each takes a read of its own.
fn spread(count: usize) -> (Server, Value) {
    let object = |n| {
        let mut change = change(0.0, "configmaps", "item", json!({}));
        change.object["metadata"]["namespace"] = format!("team-{n}").into();
        change
    };
    let check = |n| with(named("ConfigMap", "item"), "namespace", format!("team-{n}"));
    let server = Server { changes: (0..count).map(object).collect(), round_trip: 0.02, ..Server::default() };
    (server, (0..count).map(check).collect())
}

#[test]
fn a_steady_loss_costs_only_the_requests_that_were_lost() {
    for (count, loss, timeout) in [
        (300, Loss { rate: 0.01, code: 503 }, 60),
        (300, Loss { rate: 0.005, code: 429 }, 60),
        (100, Loss { rate: 0.1, code: 429 }, 60),
        (100, Loss { rate: 0.1, code: 429 }, 0),
        (100, Loss { rate: 0.2, code: 500 }, 0),
    ] {
        let (server, checks) = spread(count);
        let outcome = run(Server { loss, ..server }, json!({"checks": checks, "timeout": timeout}));
        assert!(outcome.passed() && outcome.elapsed() < 15.0, "{loss:?}: {}", outcome.report.msg());
        let reads = outcome.calls(|call| call.verb == "list").len() as u64;
        assert!(outcome.report.api_retries > 0, "{loss:?}");
        assert_eq!(reads - outcome.report.api_retries, count as u64 * 2, "{loss:?}");
    }
}

#[test]
fn fewer_requests_are_sent_at_a_time_to_a_server_with_few_seats() {
    for seats in [1, 3] {
        let (server, checks) = spread(100);
        let outcome = run(Server { seats: Some(seats), ..server }, json!({"checks": checks, "timeout": 0}));
        assert!(outcome.passed(), "{seats}: {}", outcome.report.msg());
        assert!(outcome.report.api_retries < 70, "{seats}: {}", outcome.report.api_retries);
    }
}

#[test]
fn a_read_that_keeps_failing_does_not_make_the_others_be_repeated() {
    let changes = (0..6).map(|n| change(0.0, "configmaps", &format!("item-{n}"), json!({}))).collect();
    let fails: Denies = Some(|call| call.is_about("item-0") && call.at < 10.0);
    let names = Vec::from_iter((0..6).map(|n| format!("item-{n}")));
    let outcome = run(
        Server { changes, round_trip: 0.02, denies: fails, ..Server::default() },
        json!({"check": "resource", "kind": "ConfigMap", "name": names}),
    );
    assert!(outcome.passed());
    assert_eq!(outcome.calls(|call| call.verb == "list" && call.is_about("item-5")).len(), 2);
}

#[test]
fn watches_that_are_cut_do_not_turn_a_heartbeat_into_a_lapse() {
    let beat = |second: u32| {
        let mut beat = pod(f64::from(second) * 0.7, "web", true);
        beat.object["status"]["conditions"][0]["lastTransitionTime"] = second.to_string().into();
        beat
    };
    for check in [named("Pod", "web"), selected("web")] {
        let server = Server { watches_last: Some(3.0), ..near((0..60).map(beat)) };
        let outcome = run(server, json!({"checks": [check], "stable_for": 12, "timeout": 30}));
        outcome.expect(&["Ready"], 12.0..13.5);
        assert_eq!(outcome.report.all_warnings(), [""; 0]);
    }
}

#[test]
fn reads_that_hang_do_not_hold_up_another_check() {
    let silent =
        (0..20).map(|n| json!({"kind": "Pod", "name": "a", "namespace": format!("n{n}"), "required": false}));
    let checks = Vec::from_iter(silent.chain([named("ConfigMap", "item")]));
    let hangs: Denies = Some(|call| call.resource == "pods");
    let server = Server { hangs, ..near([change(0.0, "configmaps", "item", json!({}))]) };
    assert!(run(server, json!({"checks": checks, "timeout": 10})).passed());
}
