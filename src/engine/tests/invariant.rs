//! The engine's two promises, over seeded histories and networks.
//!
//! A pass means that all required checks held together, at a moment no earlier than the last round
//! of requests, and that no change in the `stable_for` before it broke one. And a cluster that has
//! settled passes.

use std::collections::HashMap;

use super::*;

const SEEDS: u64 = 400;
const SETTLED_BY: f64 = 12.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Goal {
    NamedReady,
    AllReady,
    Absent,
}

struct Scenario {
    /// The check at each index is about the pods of `app(index)`.
    goals: Vec<Goal>,
    stable_for: f64,
    server: Server,
    checks: Vec<Value>,
}

fn app(index: usize) -> String {
    format!("app{index}")
}

impl Scenario {
    fn new(seed: u64) -> Self {
        let random = &mut Random(seed);
        let stable_for = random.pick(&[0.0, 0.0, 1.0, 3.0]);
        let goals = Vec::from_iter(
            (0..random.pick(&[1, 2, 2, 3]))
                .map(|_| random.pick(&[Goal::NamedReady, Goal::NamedReady, Goal::AllReady, Goal::Absent])),
        );
        let period = |random: &mut Random| {
            let start = random.within(0.0..SETTLED_BY - 3.0);
            random.pick(&[0.0..0.0, 0.0..0.0, start..start + 3.0])
        };
        let rights: [Denies; 4] = [None, None, None, Some(|call| call.verb == "watch")];
        let mut server = Server {
            round_trip: random.pick(&[0.004, 0.05, 0.3, 1.1]),
            watch_lag: random.pick(&[0.0, 0.0, 0.3, 3.0]),
            watches_die: period(random),
            outage: period(random),
            denies: random.pick(&rights),
            readyz_takes: random.pick(&[0.0, 2.0]),
            watches_last: random.pick(&[None, None, None, Some(3.0)]),
            loss: Loss { rate: random.pick(&[0.0, 0.0, 0.02, 0.1]), code: random.pick(&[429, 503]) },
            ..Server::default()
        };
        let mut checks = Vec::new();
        for (index, goal) in goals.iter().enumerate() {
            server.changes.extend(history(random, *goal, &app(index), stable_for > 0.0));
            checks.push(match goal {
                Goal::NamedReady => named("Pod", &app(index)),
                Goal::AllReady => selected(&app(index)),
                Goal::Absent => with(named("Pod", &app(index)), "state", "absent"),
            });
        }
        // Beside this, a pass is confirmed at the deadline, when there is no time to wait for a watch that lags long.
        let optional = (server.watch_lag < 1.0).then(|| with(named("Pod", "never"), "required", false));
        checks.extend(random.pick(&[None, None, Some(json!({"check": "api"})), optional]));
        Self { goals, stable_for, server, checks }
    }

    fn run(self, timeout: f64) -> (Vec<Goal>, f64, Outcome) {
        let options = json!({"checks": self.checks, "stable_for": self.stable_for, "timeout": timeout.max(self.stable_for)});
        (self.goals, self.stable_for, run(self.server, options))
    }
}

/// Periods of health and of trouble, then health with heartbeats. Only a watch shows a pod that came
/// and went, and only `stable_for` always waits for a watch's proof.
fn history(random: &mut Random, goal: Goal, app: &str, pods_come_and_go: bool) -> Vec<Change> {
    if goal == Goal::Absent && !pods_come_and_go {
        return vec![pod(0.0, app, true), deleted(pod(random.within(0.0..SETTLED_BY), app, true))];
    }
    let (longest_health, longest_trouble) = (random.pick(&[0.4, 2.0, 6.0]), random.pick(&[0.01, 0.3, 3.0]));
    let is_by_visitor = goal == Goal::AllReady && pods_come_and_go && random.pick(&[true, false]);
    let state = |at: f64, holds: bool| {
        let mut change = match goal {
            Goal::Absent => Change { exists: !holds, ..pod(at, app, true) },
            _ if is_by_visitor => Change { exists: !holds, ..pod(at, &format!("{app}-visitor"), false) },
            _ => pod(at, app, holds),
        };
        change.object["status"]["conditions"][0]["lastTransitionTime"] = at.to_string().into();
        change
    };
    let (mut changes, mut at) = (Vec::from_iter(is_by_visitor.then(|| pod(0.0, app, true))), 0.0);
    while at < SETTLED_BY - longest_trouble {
        changes.push(state(at, false));
        at += random.within(0.0..longest_trouble);
        changes.push(state(at, true));
        at += random.within(0.0..longest_health);
    }
    let last = changes.last().cloned().filter(|last| last.exists && random.pick(&[true, false]));
    changes.extend(last.iter().flat_map(|last| {
        (0..60).map(|beat| {
            let mut heartbeat = Change { at: SETTLED_BY + f64::from(beat) * 0.7, ..last.clone() };
            heartbeat.object["metadata"]["annotations"] = json!({"beat": beat.to_string()});
            heartbeat
        })
    }));
    changes
}

/// The spans of time in which all goals held, by the server's own record.
fn spans(goals: &[Goal], changes: &[Change]) -> Vec<Range<f64>> {
    let (mut pods, mut spans, mut since) = (HashMap::new(), Vec::new(), None);
    for change in changes {
        let name = change.object["metadata"]["name"].as_str().unwrap();
        match change.exists {
            true => pods.insert(name, change.object["status"]["conditions"][0]["status"] == "True"),
            false => pods.remove(name),
        };
        let holds = goals.iter().enumerate().all(|(index, goal)| {
            let own = Vec::from_iter(
                pods.iter().filter(|(name, _)| name.starts_with(&app(index))).map(|(_, ready)| *ready),
            );
            if *goal == Goal::Absent { own.is_empty() } else { !own.is_empty() && !own.contains(&false) }
        });
        spans.extend(since.filter(|_| !holds).map(|since| since..change.at));
        since = holds.then(|| since.unwrap_or(change.at));
    }
    spans.extend(since.map(|since| since..f64::MAX));
    spans
}

/// The latest moment after which the pods of every goal were asked for, and answered.
fn last_round(goals: &[Goal], outcome: &Outcome) -> f64 {
    let last_read = |index| {
        let is_of_it =
            |call: &Call| call.verb == "list" && call.resource == "pods" && call.is_about(&app(index));
        outcome.calls(|call| is_of_it(call) && call.answered.is_some()).last().unwrap().at
    };
    (0..goals.len()).map(last_read).fold(f64::MAX, f64::min)
}

#[test]
fn a_pass_is_true_of_one_moment() {
    let mut passes_before_settling = 0;
    for seed in 0..SEEDS {
        let (goals, stable_for, outcome) =
            Scenario::new(seed).run(Random(!seed).pick(&[0.0, 4.0, 8.0, 11.0, 11.0]));
        if !outcome.passed() {
            continue;
        }
        passes_before_settling += 1;
        // Without a watch the promise is less, and the result must say so.
        let is_qualified =
            outcome.report.all_warnings().iter().any(|warning| warning.contains("could not be watched"));
        let (server, stable_for) = (&outcome.running.server, if is_qualified { 0.0 } else { stable_for });
        assert!(!is_qualified || server.denies.is_some() || server.watches_die.end > 0.0, "seed {seed}");
        let (from, until) = (last_round(&goals, &outcome), outcome.elapsed());
        let spans = spans(&goals, &server.changes);
        let has_the_moment = |span: &Range<f64>| (span.start + stable_for).max(from) <= span.end.min(until);
        assert!(
            spans.iter().any(has_the_moment),
            "seed {seed}: {goals:?} for {stable_for} s in {from}..{until}: {spans:?}"
        );
    }
    assert!(passes_before_settling > SEEDS / 10, "only {passes_before_settling} passes");
}

#[test]
fn a_cluster_that_has_settled_passes() {
    for seed in 0..SEEDS / 2 {
        let (goals, _, outcome) = Scenario::new(seed).run(50.0);
        assert!(outcome.passed(), "seed {seed}: {goals:?}: {}", outcome.report.msg());
    }
}
