//! Whole runs, from options to report, on a paused clock and against a fake API server.

mod busy;
mod cost;
mod failing_early;
mod invariant;
mod server;
mod waiting;

use std::future::pending;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::LocalSet;
use tokio::time::Instant;

use self::server::{Call, Change, Denies, Loss, Running, Server};
use super::{Run, Watchdog, supervise};
use crate::client::Access;
use crate::cluster::Client;
use crate::options::Request;
use crate::report::Report;

/// SplitMix64, so that a seed means the same in every version of every crate.
struct Random(u64);

impl Random {
    fn within(&mut self, range: Range<f64>) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + (range.end - range.start) * (mixed >> 11) as f64 / (1u64 << 53) as f64
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.within(0.0..choices.len() as f64) as usize].clone()
    }
}

struct Outcome {
    report: Report,
    running: Arc<Running>,
}

impl Outcome {
    fn passed(&self) -> bool {
        self.report.rc() == 0
    }

    fn elapsed(&self) -> f64 {
        self.report.elapsed.as_secs_f64()
    }

    fn reasons(&self) -> Vec<&str> {
        self.report.checks.iter().map(|check| check.verdict.reason.as_str()).collect()
    }

    fn calls(&self, wanted: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.running.calls.lock().unwrap().iter().filter(|call| wanted(call)).cloned().collect()
    }

    #[track_caller]
    fn expect(&self, reasons: &[&str], seconds: Range<f64>) {
        let story = format!("{} after {} s", self.report.msg(), self.elapsed());
        assert_eq!(self.reasons(), reasons, "{story}");
        assert!(seconds.contains(&self.elapsed()), "{story}");
    }
}

fn run(mut server: Server, mut options: Value) -> Outcome {
    server.changes.sort_by(|a, b| a.at.total_cmp(&b.at));
    options["kubeconfig"] = json!({
        "current-context": "fake",
        "contexts": [{"name": "fake", "context": {"cluster": "fake"}}],
        "clusters": [{"name": "fake", "cluster": {"server": "http://fake.invalid"}}],
    });
    let request = Request::parse(options.as_object().unwrap()).unwrap();
    let access = Access::resolve(&request.connection).unwrap();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    LocalSet::new().block_on(&runtime, async {
        let running = Running::start(server);
        let served = Arc::clone(&running);
        let client = Client::connected_by(move |_| served.client(), access, request.timeout.is_zero());
        let run = Run { request: &request, began: Instant::now(), watchdog: &Watchdog::default() };
        let report = supervise(run, Some(client), pending(), &mut |_| {}).await;
        Outcome { report, running }
    })
}

fn near(changes: impl IntoIterator<Item = Change>) -> Server {
    Server { changes: Vec::from_iter(changes), round_trip: 0.01, ..Server::default() }
}

fn change(at: f64, resource: &'static str, name: &str, mut object: Value) -> Change {
    object["metadata"]["name"] = name.into();
    object["metadata"]["namespace"] = "default".into();
    Change { at, resource, object, exists: true }
}

/// A pod whose label `app` is its name up to the first dash.
fn pod(at: f64, name: &str, is_ready: bool) -> Change {
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
    let labels = json!({"app": name.split('-').next()});
    change(
        at,
        "pods",
        name,
        json!({"metadata": {"labels": labels}, "status": {"phase": "Running", "conditions": [ready]}}),
    )
}

fn deleted(change: Change) -> Change {
    Change { exists: false, ..change }
}

fn named(kind: &str, name: &str) -> Value {
    json!({"check": "resource", "kind": kind, "name": name})
}

fn selected(app: &str) -> Value {
    json!({"check": "resource", "kind": "Pod", "label_selectors": [format!("app={app}")]})
}

fn with(mut check: Value, option: &str, value: impl Into<Value>) -> Value {
    check[option] = value.into();
    check
}
