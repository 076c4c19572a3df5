//! `judge`: the verdicts of `resource` on saved objects, with no cluster.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::output::Output;
use crate::causes::saved;
use crate::options::health_rules;
use crate::options::objects::{Declaration, Objects};
use crate::report::{CheckReport, Report};
use health::Judge;
use health::object::kinds::Spelling;
use health::verdict::{Verdict, reason};

pub const EXAMPLES: &str = "\
Examples:
  kube-converge judge deployment.yaml
  kube-converge judge cluster.yaml --health-rules kustomization.yaml
  kubectl get deploy,rs,pods,events -n shop -o yaml | kube-converge judge -

Exit status: 0 everything is ready, 1 something is not or there is no object, 2 unreadable input.";

#[derive(clap::Args)]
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

    /// The form of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json", "junit"])]
    output: String,
}

pub fn run(args: &Args) -> u8 {
    let judge = health_rules::read(&args.health_rules.clone().into(), true);
    let report = judge.and_then(|judge| Ok(report(&Objects::read(&args.paths)?, &judge, args.strict)));
    let report = report.unwrap_or_else(Report::refused);
    Output::plain(&args.output).report(&report)
}

fn report(objects: &Objects, judge: &Judge, strict: bool) -> Report {
    let values = objects.items.iter().map(with_proper_kind);
    let judged = saved::judge(values, judge, Timestamp::now()).into_iter();
    let mut checks: Vec<CheckReport> = judged
        .map(|each| CheckReport {
            required: !each.is_leftover,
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
