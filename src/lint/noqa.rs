//! `# noqa: RULE` on a task's lines, just above it, or on the block or play around it.

use crate::{playbook::Task, yaml::Node};

pub fn silences(lines: &[&str], task: &Task, rule: &str) -> bool {
    let names_rule = |line: &&str| line_silences(line, rule);
    let heads_it = |parent: &Node| {
        let keys = parent.entries().unwrap_or_default().iter();
        let mut key_lines = keys.filter_map(|entry| lines.get(entry.start.line - 1));
        key_lines.any(names_rule) || comments_above(lines, parent).any(names_rule)
    };
    own_lines(lines, &task.node).any(names_rule)
        || comments_above(lines, &task.node).any(names_rule)
        || task.scope.parents.iter().any(heads_it)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn own_lines<'a>(lines: &'a [&'a str], node: &Node) -> impl Iterator<Item = &'a &'a str> {
    let column = node.start.column - 1;
    let mut lines = lines.iter().skip(node.start.line - 1);
    let first = lines.next();
    let is_inside = move |line: &&&str| indent(line) >= column;
    let rest = lines.take_while(move |line| is_inside(line) || line.trim().is_empty() || is_comment(line));
    first.into_iter().chain(rest.filter(is_inside))
}

/// A comment that is indented further belongs to the task before.
fn comments_above<'a>(lines: &'a [&'a str], node: &Node) -> impl Iterator<Item = &'a &'a str> {
    let column = node.start.column - 1;
    let above = lines.get(..node.start.line - 1).unwrap_or_default();
    let is_heading = |line: &str| is_comment(line) || line.trim_start().starts_with("- #");
    above.iter().rev().take_while(move |line| is_heading(line) && indent(line) < column)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// ansible-lint shares the comment, so its rules may stand in the list too.
fn line_silences(line: &str, rule: &str) -> bool {
    line.split('#').skip(1).any(|comment| {
        let comment = comment.trim().to_ascii_lowercase();
        let mut words = comment.split([':', ',', ' ', '\t']).filter(|word| !word.is_empty());
        comment == "noqa" || (words.next() == Some("noqa") && words.any(|word| word == rule))
    })
}
