//! What a run of the linter found.

use std::path::Path;

use serde::Serialize;

use super::{
    hint,
    rules::{Rule, Severity, Violation},
};
use crate::{Task, Unreadable, wait::conceal_line};
use text::secret::conceal;
use text::yaml::Position;

/// How many characters of a line are shown.
const WIDTH: usize = 160;

#[derive(Debug, Default, Serialize)]
pub struct LintReport {
    pub findings: Vec<Finding>,
    pub errors: Vec<Unreadable>,
    /// How many files held tasks.
    pub files: usize,
    pub tasks: usize,
}

impl LintReport {
    pub fn exit_status(&self) -> u8 {
        match (self.errors.is_empty(), self.findings.is_empty()) {
            (false, _) => 2,
            (true, false) => 1,
            (true, true) => 0,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub path: String,
    pub line: usize,
    pub column: usize,
    pub task_line: usize,
    /// The task's name, or else its module.
    pub task: String,
    pub message: String,
    pub hint: String,
    /// The lines from `line` on that hold the offending key and its value.
    #[serde(skip)]
    pub excerpt: Vec<String>,
    /// How many characters of the excerpt stand before the key, if that is still known.
    #[serde(skip)]
    pub key_offset: Option<usize>,
}

impl Finding {
    pub(super) fn new(rule: &Rule, violation: Violation, path: &Path, task: &Task, lines: &[&str]) -> Self {
        let Position { line, column } = violation.position;
        // A hint repeats parts of the task.
        let (excerpt, hint) = match task.may_be_on("no_log") {
            true => (
                Vec::new(),
                hint::with_yaml("The task has `no_log`, so this is only an example:", rule.fixed),
            ),
            false => (
                if may_quote_secret(task) { Vec::new() } else { excerpt(lines, violation.position) },
                conceal_yaml(&violation.hint),
            ),
        };
        let before_key = conceal(
            &lines.get(line - 1).unwrap_or(&"").chars().take(column.min(WIDTH) - 1).collect::<String>(),
        );
        Finding {
            rule: rule.name,
            severity: if violation.is_certain { rule.severity } else { Severity::Warning },
            path: path.to_string_lossy().into_owned(),
            line,
            column,
            task_line: task.node.start.line,
            task: conceal(task.name().unwrap_or(task.module()).trim()),
            message: violation.message,
            hint,
            key_offset: excerpt
                .first()
                .filter(|first| column < WIDTH && first.starts_with(&before_key))
                .map(|_| before_key.chars().count()),
            excerpt,
        }
    }
}

/// A check of a Secret may hold the value that it waits for, under any name.
fn may_quote_secret(task: &Task) -> bool {
    let mut kinds = task.node.descendants().filter_map(|node| node.get("kind")?.text());
    task.module() == "kube_converge" && kinds.any(|kind| kind.to_ascii_lowercase().starts_with("secret"))
}

fn excerpt(lines: &[&str], at: Position) -> Vec<String> {
    let cut = |line: &str, most| line.trim_end().chars().take(most).collect::<String>();
    let mut lines = lines.iter().skip(at.line - 1);
    let first = lines.next();
    let value = lines.take_while(|line| line.len() - line.trim_start().len() >= at.column);
    // What marks a credential may come after it, as the `@` of a URL does.
    let source: Vec<_> = first.into_iter().chain(value).take(4).map(|line| cut(line, 20 * WIDTH)).collect();
    conceal(&source.join("\n")).lines().map(|line| cut(line, WIDTH)).collect()
}

/// The indented lines of a hint are YAML, and the others our own words.
fn conceal_yaml(hint: &str) -> String {
    let lines =
        hint.lines().map(|line| if line.starts_with(' ') { conceal_line(line) } else { line.to_owned() });
    lines.collect::<Vec<_>>().join("\n")
}
