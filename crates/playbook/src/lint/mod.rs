//! Finds checks in Ansible YAML that cannot fail, or that fail for the wrong reason.

mod attempt;
mod awk;
pub mod filter;
mod finding;
mod hint;
mod history;
mod noqa;
pub mod output;
mod pipeline;
pub mod rules;
#[cfg(test)]
mod tests;
mod usage;

use std::path::{Path, PathBuf};

pub use attempt::waits_for_success;
pub use finding::{Finding, LintReport};

use crate::{Playbook, Validator, project::Project};
use noqa::Noqa;
use rules::Rule;
use text::yaml;

/// What a rule may look at besides its task.
pub struct Context<'a> {
    playbook: &'a Playbook,
    path: &'a Path,
    project: &'a Project,
    validate: Validator,
}

/// Lints files, and the YAML files under directories.
pub fn lint(paths: &[PathBuf], rules: &[&'static Rule], validate: Validator) -> LintReport {
    let mut report = LintReport::default();
    let project = Project::new(paths, &mut report.errors);
    for file in project.task_files() {
        match file {
            Ok(file) => {
                let context =
                    Context { playbook: &file.playbook, path: file.path, project: &project, validate };
                report.files += 1;
                report.tasks += file.playbook.tasks.len();
                report.findings.extend(apply(rules, &context, &file.text));
            }
            Err(unreadable) => report.errors.push(unreadable),
        }
    }
    report
}

fn apply(rules: &[&'static Rule], context: &Context, text: &str) -> Vec<Finding> {
    let lines: Vec<&str> = yaml::lines(text).collect();
    let noqa = Noqa::new(text, &lines);
    let mut findings = Vec::new();
    for task in context.playbook.tasks.iter().filter(|task| task.action.is_some()) {
        for rule in rules {
            if let Some(violation) = (rule.check)(context, task)
                && !noqa.silences(task, context.playbook.tasks.get(task.index + 1), rule.name)
            {
                findings.push(Finding::new(rule, violation, context.path, task, &lines));
            }
        }
    }
    findings.sort_by_key(|finding| (finding.line, finding.column, finding.rule));
    // A block that is used twice by an alias has its faults once.
    findings.dedup_by_key(|finding| (finding.line, finding.column, finding.rule));
    findings
}
