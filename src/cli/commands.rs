//! The commands and their help.

use std::path::PathBuf;

use clap::{Arg, Args, Command, value_parser};

use super::{flags, judge, lint, migrate};
use crate::options::DOCTOR;
use crate::options::checks::CHECKS;

const OVERVIEW: &str = "\
Examples:
  kube-converge webhook metallb-webhook-service -n metallb-system
  kube-converge resource deploy/web -n shop --timeout 2m
  kube-converge doctor
  kube-converge lint roles/
  kube-converge migrate roles/

Exit status: 0 converged, 1 not converged, 2 bad arguments or configuration, 3 cluster not observable.
Given one JSON file, or - for standard input, it runs as the Ansible module kube_converge.";

fn command(name: &'static str, about: &'static str, examples: &[&str]) -> Command {
    let examples =
        examples.iter().fold("Examples:".to_owned(), |text, line| format!("{text}\n  kube-converge {line}"));
    Command::new(name).about(about).after_help(examples)
}

fn with_shared_flags(command: Command) -> Command {
    command.args(flags::shared()).args_override_self(true)
}

pub fn all() -> Command {
    let checks = CHECKS
        .iter()
        .map(|check| command(check.name, check.summary, check.examples).args(flags::of_check(check)));
    let file = Arg::new("FILE").required(true).value_parser(value_parser!(PathBuf));
    let run = command(
        "run",
        "Run the checks of a YAML file that holds the module's options",
        &["run checks.yaml", "run checks.yaml --timeout 0 --junit report.xml"],
    )
    .arg(file.help("The file, or - for standard input"));
    let shell = Arg::new("SHELL").required(true).value_parser(value_parser!(clap_complete::Shell));
    Command::new("kube-converge")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Wait until a Kubernetes cluster really works, and name the cause when it does not")
        .after_help(OVERVIEW)
        .max_term_width(110)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(checks.chain([run]).map(with_shared_flags))
        .mut_subcommand(DOCTOR, |doctor| {
            doctor
                .mut_arg("timeout", |flag| {
                    flag.help("Wait this long for the cluster to converge [default: 0]")
                })
                .mut_arg("namespace", |flag| flag.help("Leave out the objects of other namespaces"))
        })
        .subcommand(
            judge::Args::augment_args(Command::new("judge"))
                .about("Tell whether saved objects are ready, with no cluster")
                .after_help(judge::EXAMPLES),
        )
        .subcommand(
            lint::Args::augment_args(Command::new("lint"))
                .about("Find checks that cannot fail in Ansible YAML")
                .after_help(lint::EXAMPLES),
        )
        .subcommand(
            migrate::Args::augment_args(Command::new("migrate"))
                .about("Rewrite the waits in Ansible YAML as tasks of the module")
                .after_help(migrate::EXAMPLES),
        )
        .subcommand(
            command(
                "completions",
                "Print a shell's completion script",
                &["completions bash > /etc/bash_completion.d/kube-converge"],
            )
            .arg(shell),
        )
        .subcommand(command("schema", "Print the module's options as JSON", &["schema | jq .checks.webhook"]))
}
