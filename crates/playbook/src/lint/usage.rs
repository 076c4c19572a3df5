//! Whether anything uses a task's result, in its own file or in another.

use super::Context;
use crate::{
    Task, is_one_of,
    jinja::{is_word_char, words},
};

/// Each word, with the text that follows it.
fn occurrences(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        text = &text[text.find(is_word_char)?..];
        let (word, rest) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
        text = rest;
        Some((word, rest))
    })
}

/// The field that is read by the text after a variable.
fn field(rest: &str) -> Option<&str> {
    let starts = [".", "['", "[\""];
    words(starts.iter().find_map(|start| rest.strip_prefix(start))?).next()
}

/// The status that is read by the text after a variable.
fn status(rest: &str) -> Option<&str> {
    let test = rest.strip_prefix(" is ").and_then(|rest| words(rest).find(|word| *word != "not"));
    let statuses = "rc failed changed skipped attempts succeeded success successful failure";
    test.or(field(rest)).filter(|word| is_one_of(word, statuses))
}

/// Whether `task` reads more of a result than its status.
pub fn reads_output(task: &Task, variable: &str) -> bool {
    let mut all = task.jinja().into_iter().flat_map(occurrences);
    all.any(|(word, rest)| word == variable && status(rest).is_none() && !rest.starts_with(" is defined"))
}

/// Whether `task` reads if a result is a success.
pub fn reads_status(task: &Task, variable: &str) -> bool {
    let mut all = task.jinja().into_iter().flat_map(occurrences);
    all.any(|(word, rest)| {
        word == variable && status(rest).is_some_and(|s| !is_one_of(s, "changed skipped attempts"))
    })
}

impl Context<'_> {
    /// Whether something that the rules cannot follow may read the result.
    pub fn is_used_elsewhere(&self, task: &Task) -> bool {
        task.register().is_some_and(|name| {
            self.playbook.is_read_by_scopes(name)
                || (self.playbook.outlives_file(task) && self.project.reads(name, self.path))
        })
    }

    pub fn is_used_later(&self, task: &Task) -> bool {
        let is_hidden = task.keyword("register").is_some() && task.register().is_none();
        is_hidden || self.playbook.readers_of(task).next().is_some() || self.is_used_elsewhere(task)
    }

    /// Whether a later task may decide something by the output. Printing it decides nothing.
    pub fn is_output_used_later(&self, task: &Task) -> bool {
        let name = task.register().unwrap_or_default();
        let mut readers = self.playbook.readers_of(task);
        readers.any(|reader| reader.module() != "debug" && reads_output(reader, name))
            || self.is_used_elsewhere(task)
    }
}
