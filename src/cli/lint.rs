//! `kube-converge lint`.

use std::{io::Write, path::PathBuf};

use crate::harness::VALIDATOR;
use playbook::lint::{
    self, output,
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

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// Annotated source, for people
    Text,
    /// One object with `findings` and `errors`
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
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
    let report = lint::lint(&args.paths, &rules, VALIDATOR);
    for unreadable in &report.errors {
        complain(&unreadable.to_string());
    }
    let text = match args.output {
        Format::Text => output::text(&report),
        Format::Json => output::json(&report),
        Format::Github => output::github(&report),
        Format::Sarif => output::sarif(&report, &rules),
    };
    print(&text, report.exit_status())
}

pub fn print(text: &str, status: u8) -> u8 {
    match super::output::write(text) {
        Err(error) => {
            complain(&format!("cannot write the report: {error}"));
            2
        }
        Ok(()) => status,
    }
}

pub fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "error: {}", printable(message));
}

#[cfg(test)]
mod tests {
    use std::fs;

    use playbook::{
        Playbook,
        lint::{Finding, LintReport},
    };

    use super::*;

    fn lint_text(text: &str) -> LintReport {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("play.yml");
        fs::write(&path, text).unwrap();
        let report = lint::lint(&[path], rules::ALL, VALIDATOR);
        assert!(report.errors.is_empty(), "{}", report.errors[0]);
        report
    }

    /// Each document of a rule's fixture is a case of its own.
    fn cases(rule: &Rule) -> Vec<String> {
        let path = format!("{}/tests/lint/{}.yml", env!("CARGO_MANIFEST_DIR"), rule.name);
        let text = fs::read_to_string(path).unwrap();
        text.split("\n---\n").skip(1).map(str::to_owned).collect()
    }

    #[test]
    fn each_rule_reports_the_guilty_tasks_and_no_other() {
        let mut mistakes = Vec::new();
        for rule in rules::ALL {
            let mut guilty_seen = 0;
            for case in cases(rule) {
                let findings = lint_text(&case).findings;
                for task in Playbook::parse(&case).unwrap().tasks {
                    let name = task.name().unwrap_or("unnamed");
                    let is_guilty = name.starts_with("guilty");
                    let is_it = |f: &Finding| f.rule == rule.name && f.task_line == task.node.start.line;
                    if findings.iter().any(is_it) != is_guilty || task.action.is_none() {
                        mistakes.push(format!("{}: {name}", rule.name));
                    }
                    guilty_seen += usize::from(is_guilty);
                }
            }
            assert!(guilty_seen > 3, "{}", rule.name);
        }
        assert!(mistakes.is_empty(), "{mistakes:#?}");
    }

    #[test]
    fn the_examples_of_each_rule_are_true() {
        for rule in rules::ALL {
            let found: Vec<_> = lint_text(rule.faulty).findings.iter().map(|f| f.rule).collect();
            assert_eq!(found, [rule.name]);
            let fixed = lint_text(rule.fixed);
            assert!(fixed.tasks > 0 && fixed.findings.is_empty(), "{fixed:?}");
        }
    }

    #[test]
    fn every_hint_shows_yaml_that_the_module_accepts() {
        let all = rules::ALL.iter().flat_map(|rule| cases(rule));
        for finding in all.flat_map(|case| lint_text(&case).findings) {
            let offers =
                finding.hint.split("\nOr ").map(|offer| offer.lines().filter(|line| line.starts_with("  ")));
            for task in
                offers.map(|lines| lines.collect::<Vec<_>>().join("\n")).filter(|task| !task.is_empty())
            {
                let report = lint_text(&format!("- name: Fixed\n{task}"));
                let refusals: Vec<_> =
                    report.findings.iter().filter(|f| f.rule == "invalid-options").collect();
                assert!(refusals.is_empty(), "{}\n{refusals:?}", finding.hint);
            }
        }
    }
}
