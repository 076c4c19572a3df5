//! Changes the lines of one task, and proves by reading the result that nothing else has changed.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
};

use serde_json::Value;

use super::MODULE;
use crate::{
    Playbook, Task,
    project::TaskFile,
    wait::{Setting, flow},
};
use text::yaml::{self, Entry};

/// The keys of a task that its `timeout` and its options replace.
const REPLACED: [&str; 4] = ["args", "until", "retries", "delay"];

pub struct Source<'a> {
    playbook: &'a Playbook,
    /// Each line, and its line end.
    lines: Vec<(&'a str, &'a str)>,
    /// The length of each comment, by the number of its line.
    comments: HashMap<usize, usize>,
}

pub struct Edit {
    task: usize,
    /// What stands in place of each line, by its number.
    lines: BTreeMap<usize, Vec<String>>,
    /// The task as it must read afterwards.
    expected: Value,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a TaskFile) -> Self {
        let mut rest = file.text.as_str();
        let with_end = |line: &'a str| {
            let after = &rest[line.len()..];
            let end;
            (end, rest) = after.split_at(if after.starts_with("\r\n") { 2 } else { after.len().min(1) });
            (line, end)
        };
        let comments = yaml::comments(&file.text).unwrap_or_default().into_iter();
        Source {
            playbook: &file.playbook,
            lines: yaml::lines(&file.text).map(with_end).collect(),
            comments: comments.map(|(line, text)| (line, text.len() + "#".len())).collect(),
        }
    }

    fn line(&self, number: usize) -> &'a str {
        self.lines.get(number - 1).map_or("", |(line, _)| line)
    }

    /// The line without its comment, and the comment with the blanks before it.
    fn split_comment(&self, number: usize) -> (&'a str, &'a str) {
        let line = self.line(number);
        let code = self.comments.get(&number).and_then(|length| line.get(..line.len().checked_sub(*length)?));
        line.split_at(code.map_or(line.len(), |code| code.trim_end().len()))
    }

    /// The lines of a key and its value, without the comments and blank lines that follow.
    fn span(&self, entry: &Entry) -> RangeInclusive<usize> {
        let code =
            (entry.start.line + 1..=self.lines.len()).map(|number| (number, self.split_comment(number).0));
        let inside = code.filter(|(_, code)| !code.trim().is_empty()).take_while(|(_, code)| {
            let column = code.len() - code.trim_start().len() + 1;
            let is_item = code.trim() == "-" || code.trim_start().starts_with("- ");
            column > entry.start.column || (column == entry.start.column && is_item)
        });
        entry.start.line..=inside.last().map_or(entry.start.line, |(number, _)| number)
    }

    /// Whether each key starts a line of its own, from line `first` on. The first may follow a dash.
    fn is_block(&self, entries: &[Entry], first: usize) -> bool {
        entries.iter().all(|entry| {
            let before = self.line(entry.start.line).get(..entry.start.column - 1);
            entry.start.line >= first
                && entry.start.column == entries[0].start.column
                && before.is_some_and(|before| before.chars().all(|c| c == ' ' || c == '-'))
        })
    }

    /// Leaves of an entry only its comments.
    fn remove(&self, entry: &Entry, lines: &mut BTreeMap<usize, Vec<String>>) {
        let indent = " ".repeat(entry.start.column - 1);
        for number in self.span(entry) {
            let kept = match self.split_comment(number) {
                (_, "") => None,
                ("", comment) => Some(comment.to_owned()),
                (_, comment) => Some(format!("{indent}{}", comment.trim_start())),
            };
            lines.insert(number, kept.into_iter().collect());
        }
    }

    /// None unless the task is a block mapping of its own.
    pub fn edit(&self, task: &Task, options: Vec<Setting>) -> Option<Edit> {
        let entries = task.node.entries().filter(|entries| self.is_block(entries, task.node.start.line))?;
        let module = task.node.entry(&task.action.as_ref()?.key)?;
        let mut lines = BTreeMap::new();
        let mut expected = task.node.to_json();
        for entry in entries.iter().filter(|entry| REPLACED.contains(&entry.key.as_str())) {
            self.remove(entry, &mut lines);
            expected.as_object_mut()?.remove(&entry.key);
        }
        expected.as_object_mut()?.remove(&module.key);
        expected[MODULE] = options.iter().cloned().collect();
        self.replace_module(module, &options, &mut lines);
        if module.key == "local_action" {
            let delegation = format!("{}delegate_to: localhost", " ".repeat(module.start.column - 1));
            lines.get_mut(self.span(module).end())?.push(delegation);
            expected["delegate_to"] = "localhost".into();
        }
        self.restore_dash(entries.iter().min_by_key(|entry| entry.start)?, &mut lines);
        Some(Edit { task: task.index, lines, expected })
    }

    /// Options that the module takes as they are keep their lines.
    fn replace_module(&self, module: &Entry, options: &[Setting], lines: &mut BTreeMap<usize, Vec<String>>) {
        let span = self.span(module);
        let old =
            module.value.entries().filter(|old| self.is_block(old, span.start() + 1)).unwrap_or_default();
        if old.is_empty() {
            self.remove(module, lines);
        }
        let is_same =
            |entry: &Entry, (key, value): &Setting| *key == entry.key && *value == entry.value.to_json();
        for entry in old.iter().filter(|entry| !options.iter().any(|option| is_same(entry, option))) {
            self.remove(entry, lines);
        }
        let is_new = |option: &&Setting| !old.iter().any(|entry| is_same(entry, option));
        let indent = " ".repeat(old.first().map_or(module.start.column + 2, |first| first.start.column) - 1);
        let line = |(key, value): &Setting| format!("{indent}{key}: {}", flow(value));
        let (first, last) = options.split_at(options.iter().take_while(is_new).count());
        let comment = self.split_comment(*span.start()).1;
        let heading = format!("{}{MODULE}:{comment}", " ".repeat(module.start.column - 1));
        lines.insert(*span.start(), [heading].into_iter().chain(first.iter().map(line)).collect());
        let end = lines.entry(*span.end()).or_insert_with(|| vec![self.line(*span.end()).to_owned()]);
        end.extend(last.iter().filter(is_new).map(line));
    }

    /// The dash of the task goes before whichever key is now its first.
    fn restore_dash(&self, first: &Entry, lines: &mut BTreeMap<usize, Vec<String>>) {
        let dash = &self.line(first.start.line)[..first.start.column - 1];
        for number in first.start.line..=self.lines.len() {
            let now = lines.entry(number).or_insert_with(|| vec![self.line(number).to_owned()]);
            if let Some(key) =
                now.iter_mut().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
            {
                *key = format!("{dash}{}", key.get(dash.len()..).unwrap_or_default());
                return;
            }
        }
    }

    /// The new text, if every task then reads as expected.
    pub fn apply(&self, edits: &[&Edit]) -> Option<String> {
        let replaced: HashMap<_, _> = edits.iter().flat_map(|edit| &edit.lines).collect();
        let mut text = String::new();
        let mut newline = self.lines.iter().map(|(_, end)| *end).find(|end| !end.is_empty()).unwrap_or("\n");
        for (number, (line, end)) in (1..).zip(&self.lines) {
            newline = if end.is_empty() { newline } else { end };
            match replaced.get(&number) {
                Some(new) => text.extend(new.iter().flat_map(|line| [line, newline])),
                None => text.extend([*line, end]),
            }
        }
        if replaced.contains_key(&self.lines.len()) {
            text.truncate(text.strip_suffix(newline).map_or(text.len(), str::len));
        }
        let expected: HashMap<_, _> = edits.iter().map(|edit| (edit.task, &edit.expected)).collect();
        let is_expected = |(old, new): (&Task, &Task)| match expected.get(&old.index) {
            Some(expected) => new.node.to_json() == **expected,
            None => new.node.to_json() == old.node.to_json(),
        };
        let (old, new) = (&self.playbook.tasks, Playbook::parse(&text).ok()?.tasks);
        (old.len() == new.len() && old.iter().zip(&new).all(is_expected)).then_some(text)
    }
}
