//! What a run asks of the API server.

use super::*;

fn objects_in(calls: &[Call]) -> usize {
    calls.iter().filter_map(|call| call.answered).map(|(_, objects)| objects).sum()
}

fn many(resource: &'static str, count: usize) -> Server {
    let object = |n| change(0.0, resource, &format!("item-{n}"), json!({"data": {"text": "x".repeat(500)}}));
    Server { changes: (0..count).map(object).collect(), round_trip: 0.01, ..Server::default() }
}

#[test]
fn one_list_needs_no_confirmation_and_more_need_one_round() {
    let requests = |checks: &[Value]| {
        let outcome = run(many("configmaps", 3), json!({"checks": checks}));
        assert!(outcome.passed());
        outcome.calls(|_| true).len()
    };
    let checks = ["item-0", "item-1"].map(|name| with(named("ConfigMap", name), "state", "present"));
    assert_eq!([requests(&checks[..1]), requests(&checks)], [1, 4]);
}

#[test]
fn a_run_that_passes_at_its_first_look_opens_no_watch() {
    let checks = [named("ConfigMap", "item-0"), json!({"check": "api"})];
    let outcome = run(Server { readyz_takes: 0.3, ..many("configmaps", 1) }, json!({"checks": checks}));
    assert!(outcome.passed() && outcome.calls(|call| call.verb == "watch").is_empty());
}

#[test]
fn secrets_are_fetched_by_name_and_many_pods_in_one_list() {
    let checks =
        |kind| Vec::from_iter((0..20).map(|n| with(named(kind, &format!("item-{n}")), "state", "present")));
    let secrets = run(many("secrets", 200), json!({"checks": checks("Secret")}));
    assert!(secrets.passed());
    assert_eq!(objects_in(&secrets.calls(|_| true)), 20 * 2);
    let pods = run(many("pods", 200), json!({"checks": checks("Pod")}));
    assert!(pods.passed());
    assert_eq!(
        Vec::from_iter(pods.calls(|call| call.verb == "list").iter().map(|call| call.metadata_only)),
        [false, true]
    );
}

#[test]
fn a_large_list_is_never_repeated_while_nothing_changes() {
    let outcome = run(
        many("configmaps", 200),
        json!({"check": "resource", "kind": "ConfigMap", "state": "absent", "timeout": 120}),
    );
    outcome.expect(&["StillPresent"], 120.0..120.1);
    assert_eq!(objects_in(&outcome.calls(|_| true)), 200);
}

#[test]
fn a_quiet_minute_over_many_namespaces_takes_few_requests() {
    let everywhere = |kind| (0..60).map(move |n| with(named(kind, "late"), "namespace", format!("team-{n}")));
    let checks = Vec::from_iter(["ConfigMap", "Secret"].into_iter().flat_map(everywhere));
    let only_in_namespaces: fn(&Call) -> bool =
        |call| call.namespace.is_none() && call.resource != "namespaces";
    for denies in [None, Some(only_in_namespaces)] {
        let mut late = change(130.0, "secrets", "late", json!({}));
        late.object["metadata"]["namespace"] = "team-59".into();
        let server = Server { changes: vec![late], round_trip: 0.01, denies, ..Server::default() };
        let outcome = run(server, json!({"checks": checks, "timeout": 140}));
        let requests = outcome.calls(|call| (60.0..120.0).contains(&call.at)).len();
        assert!(requests <= 300, "{requests}");
        let noticed = outcome.report.checks.last().unwrap().elapsed.as_secs_f64();
        assert!((130.0..130.5).contains(&noticed), "{noticed}");
    }
}
