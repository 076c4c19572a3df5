//! `judge`: the verdicts of `resource` on saved objects, with no cluster.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::output::Output;
use crate::causes::saved;
use crate::options::objects::{Declaration, Objects};
use crate::options::{coerce, health_rules};
use crate::report::{CheckReport, Report};
use health::Judge;
use health::object::kinds::Spelling;
use health::verdict::{Verdict, reason};

pub const EXAMPLES: &str = "\
Examples:
  kube-converge judge deployment.yaml
  kube-converge judge cluster.yaml --health-rules kustomization.yaml
  kubectl get deploy,rs,pods,events -n shop -o yaml | kube-converge judge -

Exit status: 0 everything is ready, 1 something is not or there is no object, 2 unreadable input,
3 the time ran out.";

/// That of a main thread, since deep YAML and expressions are read by recursion.
const STACK_SIZE: usize = 8 << 20;

#[derive(Clone, clap::Args)]
pub struct Args {
    /// YAML or JSON with objects and their status: files, directories, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,

    /// Rules by kind that replace the built-in ones: Flux's healthCheckExprs, or a Kustomization
    #[arg(long, value_name = "FILE|YAML", allow_hyphen_values = true)]
    health_rules: Vec<String>,

    /// Hold an object that would pass with a warning
    #[arg(long)]
    strict: bool,

    /// How long reading and judging may take, such as 30s or 2m; 0 sets no limit
    #[arg(long, value_name = "DURATION", default_value = "300", value_parser = |text: &str| coerce::duration(&text.into()))]
    timeout: Duration,

    /// The form of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json", "junit"])]
    output: String,
}

/// The work has a thread of its own, since neither a silent pipe nor a costly rule can be interrupted.
pub fn run(args: &Args) -> u8 {
    let (sender, receiver) = mpsc::channel();
    let own_args = args.clone();
    let work = move || sender.send(read_and_judge(&own_args).unwrap_or_else(Report::refused)).is_ok();
    let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn(work).expect("a thread can be started");
    let limit = if args.timeout.is_zero() { Duration::MAX } else { args.timeout };
    let report = match receiver.recv_timeout(limit) {
        Ok(report) => report,
        Err(RecvTimeoutError::Timeout) => out_of_time(args.timeout),
        Err(RecvTimeoutError::Disconnected) => {
            std::panic::resume_unwind(worker.join().expect_err("only a panic sends no report"))
        }
    };
    Output::plain(&args.output).report(&report)
}

fn read_and_judge(args: &Args) -> Result<Report, String> {
    if let Some(deadline) = Instant::now().checked_add(args.timeout).filter(|_| !args.timeout.is_zero()) {
        health::predicate::stop_expressions_at(deadline);
    }
    let judge = health_rules::read(&args.health_rules.clone().into(), true)?;
    Ok(report(&Objects::read(&args.paths)?, &judge, args.strict))
}

fn out_of_time(timeout: Duration) -> Report {
    let verdict = Verdict::unknown(
        reason::NOT_CHECKED,
        "the objects had not been read and judged by the deadline",
    )
    .hint("Check that the command which feeds `judge` ends, simplify the health rules, or raise --timeout.");
    let check = CheckReport::new("resource", "saved objects".to_owned(), verdict);
    Report { single: true, elapsed: timeout, ..Report::of(vec![check]) }
}

fn report(objects: &Objects, judge: &Judge, strict: bool) -> Report {
    let load = |position| with_proper_kind(&objects.items[position]);
    let judged = saved::judge(objects.items.len(), &load, judge).into_iter();
    let mut checks: Vec<CheckReport> = judged
        .map(|each| CheckReport {
            required: !each.is_replaced,
            ..CheckReport::new(
                "resource",
                each.target,
                if strict { each.verdict.strictly() } else { each.verdict },
            )
        })
        .collect();
    if checks.is_empty() {
        let nothing = Verdict::pending(reason::NO_MATCHES, "there is no object to judge")
            .hint("Check the namespace and the selectors of the command that saved it.");
        checks.push(CheckReport::new("resource", format!("in {}", objects.origin), nothing));
    }
    Report { single: checks.len() == 1, ..Report::of(checks) }
}

/// A `deployment` must not pass as some unknown kind that has no status to wait for.
fn with_proper_kind(object: &Declaration) -> Value {
    let mut value = object.value();
    let spelling = Spelling::new(object.kind.kind.trim_end_matches('.'), object.kind.api_version.as_deref());
    if let Some(kind) = spelling.built_in() {
        value["kind"] = kind.name.as_ref().into();
    }
    value
}
