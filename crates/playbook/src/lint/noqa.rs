//! `# noqa: RULE` on a task's lines, just above it, or on the block or play around it.

use std::collections::HashMap;

use crate::Task;
use text::yaml::{self, Node};

pub struct Noqa<'a> {
    lines: &'a [&'a str],
    /// By the number of their line. A `#` in a script or a string starts none.
    comments: HashMap<usize, String>,
}

impl<'a> Noqa<'a> {
    pub fn new(text: &str, lines: &'a [&'a str]) -> Self {
        let comments = text.to_ascii_lowercase().contains("noqa").then(|| yaml::comments(text).ok());
        Self { lines, comments: comments.into_iter().flatten().flatten().collect() }
    }

    pub fn silences(&self, task: &Task, next: Option<&Task>, rule: &str) -> bool {
        // In a flow sequence, the next task may be indented as far as this one's keys.
        let end = next.map(|next| next.node.start.line).filter(|line| *line > task.node.start.line);
        let parents = task.scope.parents.iter();
        let keys = parents.clone().flat_map(|parent| parent.entries().unwrap_or_default());
        (self.own_lines(&task.node).take_while(|line| Some(*line) != end))
            .chain(parents.chain([&task.node]).flat_map(|node| self.lines_above(node)))
            .chain(keys.map(|key| key.start.line))
            .filter_map(|line| self.comments.get(&line))
            .any(|comment| names_rule(comment, rule))
    }

    fn own_lines(&self, node: &Node) -> impl Iterator<Item = usize> {
        let is_inside = move |line: &str| indent(line) >= node.start.column - 1;
        let rest = (1..).zip(self.lines).skip(node.start.line);
        let rest =
            rest.take_while(move |(_, line)| is_inside(line) || line.trim().is_empty() || is_comment(line));
        let rest = rest.filter(move |(_, line)| is_inside(line)).map(|(number, _)| number);
        [node.start.line].into_iter().chain(rest)
    }

    /// A comment that is indented further belongs to the task before.
    fn lines_above(&self, node: &Node) -> impl Iterator<Item = usize> {
        let above = move |end: usize| (1..end).rev().map_while(move |n| Some((n, *self.lines.get(n - 1)?)));
        let is_outside = move |line: &str| indent(line) < node.start.column - 1;
        let dash = above(node.start.line).find(|(_, line)| !is_comment(line));
        let dash = dash.filter(|(_, line)| is_lone_dash(line) && is_outside(line));
        let first = dash.map_or(node.start.line, |(number, _)| number);
        let heading = above(first).take_while(move |(_, line)| is_comment(line) && is_outside(line));
        (first..node.start.line).chain(heading.map(|(number, _)| number))
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// The start of an item whose keys begin on a later line.
fn is_lone_dash(line: &str) -> bool {
    let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.next() == Some("-") && words.all(|word| word.starts_with('&'))
}

/// ansible-lint shares the comment, so its rules may stand in the list too.
fn names_rule(comment: &str, rule: &str) -> bool {
    comment.split('#').any(|part| {
        let part = part.trim().to_ascii_lowercase();
        let mut words = part.split([':', ',', ' ', '\t']).filter(|word| !word.is_empty());
        part == "noqa" || (words.next() == Some("noqa") && words.any(|word| word == rule))
    })
}
