//! Finds checks in Ansible YAML that cannot fail, or that fail for the wrong reason.

mod attempt;
mod awk;
mod cel;
mod creation;
mod discover;
pub mod filter;
mod finding;
mod hint;
mod noqa;
pub mod output;
mod pipeline;
pub mod rules;
#[cfg(test)]
mod tests;
mod usage;

use std::path::{Path, PathBuf};

pub use attempt::waits_for_success;
pub use finding::{Finding, LintReport, Unreadable};

use crate::{Playbook, Validator};
use discover::Source;
use noqa::Noqa;
use rules::Rule;
use text::yaml;
use usage::Project;

/// The largest task file, in bytes.
const MAX_BYTES: usize = 16 << 20;

/// What a rule may look at besides its task.
pub struct Context<'a> {
    playbook: &'a Playbook,
    path: &'a Path,
    project: &'a Project<'a>,
    validate: Validator,
}

/// Lints files, and the YAML files under directories.
pub fn lint(paths: &[PathBuf], rules: &[&'static Rule], validate: Validator) -> LintReport {
    let mut report = LintReport::default();
    let sources = discover::sources(paths, &mut report.errors);
    let project = Project::new(&sources);
    for source in &sources {
        match load(source) {
            Ok(Some((text, playbook))) => {
                let context =
                    Context { playbook: &playbook, path: &source.path, project: &project, validate };
                report.files += 1;
                report.tasks += playbook.tasks.len();
                report.findings.extend(apply(rules, &context, &text));
            }
            Ok(None) => {}
            Err(error) => report.errors.push(Unreadable::new(&source.path, error)),
        }
    }
    report
}

pub fn read(path: &Path) -> Result<String, yaml::Error> {
    yaml::read_at_most(path, MAX_BYTES)
}

/// `None` for a file that holds no tasks.
fn load(source: &Source) -> Result<Option<(String, Playbook)>, yaml::Error> {
    let text = match read(&source.path) {
        Ok(text) => text,
        Err(error) if source.should_be_readable(&error) => return Err(error),
        Err(_) => return Ok(None),
    };
    if !source.may_hold_tasks(&text) {
        return Ok(None);
    }
    match Playbook::parse(&text) {
        Ok(playbook) if playbook.tasks.iter().all(|task| task.action.is_none()) => {
            source.misshapen(&text).map_or(Ok(None), Err)
        }
        Ok(playbook) => Ok(Some((text, playbook))),
        Err(error) if source.should_parse(&text) => Err(error),
        Err(_) => Ok(None),
    }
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
