//! `kube-converge lint`.

use std::{io::Write, path::PathBuf};

use crate::lint::{
    self,
    output::{self, Format},
    rules::{self, Rule},
};
use text::{nearest, printable};

pub const EXAMPLES: &str = "\
Examples:
  kube-converge lint roles/ site.yml
  kube-converge lint --ignore check-without-retry --output github
  kube-converge lint --explain passes-on-empty

Exit status: 0 no findings, 1 findings, 2 unreadable input.";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Playbooks, task files and directories; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,

    /// Run only these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rule_name)]
    select: Vec<&'static str>,

    /// Do not run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rule_name)]
    ignore: Vec<&'static str>,

    /// Explain a rule, with an example, and exit
    #[arg(long, value_name = "RULE", value_parser = rule_name)]
    explain: Option<&'static str>,

    /// List the rules and exit
    #[arg(long)]
    list_rules: bool,

    /// How to print the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

fn rule_name(given: &str) -> Result<&'static str, String> {
    let names = || rules::ALL.iter().map(|rule| rule.name);
    names().find(|name| *name == given.trim()).ok_or_else(|| match nearest(given, names()) {
        Some(name) => format!("there is no such rule; did you mean `{name}`?"),
        None => format!("the rules are {}", names().collect::<Vec<_>>().join(", ")),
    })
}

/// Returns the exit status.
pub fn run(args: &Args) -> u8 {
    if let Some(rule) = rules::ALL.iter().find(|rule| Some(rule.name) == args.explain) {
        return print(&output::explain(rule), 0);
    }
    let is_wanted = |rule: &&Rule| {
        (args.select.is_empty() || args.select.contains(&rule.name)) && !args.ignore.contains(&rule.name)
    };
    let rules: Vec<&Rule> = rules::ALL.iter().copied().filter(is_wanted).collect();
    if args.list_rules {
        return print(&output::list(&rules), 0);
    }
    let report = lint::lint(&args.paths, &rules);
    for unreadable in &report.errors {
        complain(&unreadable.to_string());
    }
    print(&output::render(&report, &rules, args.output), report.exit_status())
}

fn print(text: &str, status: u8) -> u8 {
    match super::output::write(text) {
        Err(error) => {
            complain(&format!("cannot write the report: {error}"));
            2
        }
        Ok(()) => status,
    }
}

fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "error: {}", printable(message));
}
