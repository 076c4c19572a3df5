//! What a run of the linter found.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::rules::{Fault, Rule, Severity};
use crate::{playbook::Task, text::printable, yaml};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub errors: Vec<Unreadable>,
    /// How many files held tasks.
    pub files: usize,
    pub tasks: usize,
}

impl Report {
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
}

impl Finding {
    pub(super) fn new(rule: &Rule, fault: Fault, path: &Path, task: &Task, lines: &[&str]) -> Self {
        let is_secret = task.inherited("no_log").next().is_some();
        Finding {
            rule: rule.name,
            severity: rule.severity,
            path: path.to_string_lossy().into_owned(),
            line: fault.position.line,
            column: fault.position.column,
            task_line: task.node.start.line,
            task: task.name().unwrap_or(task.module()).trim().to_owned(),
            message: fault.message,
            hint: fault.hint,
            excerpt: match is_secret {
                true => Vec::new(),
                false => excerpt(lines, fault.position),
            },
        }
    }
}

fn excerpt(lines: &[&str], at: yaml::Position) -> Vec<String> {
    let mut lines = lines.iter().skip(at.line - 1);
    let first = lines.next();
    let value = lines.take_while(|line| line.len() - line.trim_start().len() >= at.column);
    let mut shown = Vec::new();
    for line in first.into_iter().chain(value).take(4) {
        let line: String = line.trim_end().chars().take(160).collect();
        if let Some(end) = secret_start(&line) {
            shown.push(format!("{} ...", &line[..end]));
            break;
        }
        shown.push(line);
    }
    shown
}

/// The end of the first word that a credential may follow.
fn secret_start(line: &str) -> Option<usize> {
    let line = line.to_ascii_lowercase();
    let marks = "token passw _key -key secret= literal bearer kubeconfig: definition: proxy ://";
    let ends = marks.split(' ').filter_map(|mark| Some(line.find(mark)? + mark.len()));
    ends.min()
}

/// A file that should have been linted and could not be.
#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub error: yaml::Error,
}

impl Unreadable {
    pub(super) fn new(path: &Path, error: yaml::Error) -> Self {
        let path = path.to_owned();
        Self { path, error }
    }

    pub(super) fn from_walk(path: &Path, error: ignore::Error) -> Self {
        match error {
            ignore::Error::WithPath { path, err } => Self::from_walk(&path, *err),
            ignore::Error::WithDepth { err, .. } => Self::from_walk(path, *err),
            ignore::Error::Io(error) => Self::new(path, error.into()),
            other => Self::new(path, yaml::Error::new(printable(&other.to_string()))),
        }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error.in_file(&self.path))
    }
}

impl Serialize for Unreadable {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let position = self.error.position();
        serde_json::json!({
            "path": self.path.to_string_lossy(),
            "line": position.map(|position| position.line),
            "column": position.map(|position| position.column),
            "message": self.error.cause(),
        })
        .serialize(serializer)
    }
}
