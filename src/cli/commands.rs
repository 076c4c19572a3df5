//! The commands and their help.

use std::path::PathBuf;

use clap::{Arg, Args, Command, value_parser};

use super::{flags, judge, lint};
use crate::request::DOCTOR;
use crate::request::options::CHECKS;

const OVERVIEW: &str = "\
Examples:
  kube-converge webhook metallb-webhook-service -n metallb-system
  kube-converge resource deploy/web -n shop --timeout 2m
  kube-converge doctor
  kube-converge lint roles/

Exit status: 0 converged, 1 not converged, 2 bad arguments or configuration, 3 cluster not observable.
Given one JSON file, or - for standard input, it runs as the Ansible module kube_converge.";

fn examples(command: &str) -> String {
    let lines: &[&str] = match command {
        "namespace" => &["namespace metallb-system --timeout 1m"],
        "webhook" => &[
            "webhook metallb-webhook-service -n metallb-system",
            "webhook --configuration cert-manager-webhook --stable-for 5s",
            "webhook --timeout 0    # every webhook in the cluster, once",
        ],
        "resource" => &[
            "resource deploy/web -n shop",
            "resource pods -l app=web -A --min-count 3",
            "resource crd/certificates.cert-manager.io --for condition=Established",
            "resource pvc/data --jsonpath '{.status.phase}' --value Bound",
            "resource ns/old --for delete",
        ],
        "certificate" => &[
            "certificate shop-tls -n shop",
            "certificate --ingress shop -n shop --address 192.0.2.10 -o json",
        ],
        "admission" => &["admission -f pool.yaml"],
        "manifest" => &["manifest -f metallb.yaml --timeout 5m", "manifest -f manifests/ -o junit"],
        "api" => &["api --kubeconfig /etc/rancher/k3s/k3s.yaml"],
        "run" => &["run checks.yaml", "run checks.yaml --timeout 0 --junit report.xml"],
        "doctor" => &["doctor", "doctor --context staging -o json"],
        "completions" => &["completions bash > /etc/bash_completion.d/kube-converge"],
        "schema" => &["schema | jq .checks.webhook"],
        _ => &[],
    };
    lines.iter().fold("Examples:".to_owned(), |text, line| format!("{text}\n  kube-converge {line}"))
}

fn command(name: &'static str, about: &'static str) -> Command {
    Command::new(name).about(about).after_help(examples(name))
}

fn with_shared_flags(command: Command) -> Command {
    command.args(flags::shared()).args_override_self(true)
}

pub fn all() -> Command {
    let checks = CHECKS.iter().map(|check| command(check.name, check.summary).args(flags::of_check(check)));
    let file = Arg::new("FILE").required(true).value_parser(value_parser!(PathBuf));
    let run = command("run", "Run the checks of a YAML file that holds the module's options")
        .arg(file.help("The file, or - for standard input"));
    let doctor =
        with_shared_flags(command(DOCTOR, "Look at the whole cluster once: what has not converged, and why"))
            .mut_arg("timeout", |flag| flag.help("Wait this long for the cluster to converge [default: 0]"))
            .mut_arg("namespace", |flag| {
                flag.help("Report workloads and certificates of this namespace only")
            });
    let shell = Arg::new("SHELL").required(true).value_parser(value_parser!(clap_complete::Shell));
    Command::new("kube-converge")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Wait until a Kubernetes cluster really works, and name the cause when it does not")
        .after_help(OVERVIEW)
        .max_term_width(110)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(checks.chain([run]).map(with_shared_flags).chain([doctor]))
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
        .subcommand(command("completions", "Print a shell's completion script").arg(shell))
        .subcommand(command("schema", "Print the module's options as JSON"))
}
