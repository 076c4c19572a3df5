//! Whether anything uses a task's result, in its own file or in another.

use std::{
    cell::{OnceCell, RefCell},
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    Context,
    discover::{Source, has_extension, walk},
    read,
};
use crate::{
    Task, is_one_of,
    jinja::{is_word_char, words},
};

/// Results that files read without registering them. Gathered only if a rule asks, and once.
pub struct Project<'a> {
    sources: &'a [Source],
    in_sources: OnceCell<HashSet<String>>,
    by_directory: RefCell<HashMap<PathBuf, HashSet<String>>>,
}

impl<'a> Project<'a> {
    pub fn new(sources: &'a [Source]) -> Self {
        Self { sources, in_sources: OnceCell::new(), by_directory: RefCell::default() }
    }

    /// Looks in the files of this run, and in the role or directory of `path`.
    fn borrows(&self, variable: &str, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else {
            return false;
        };
        let tasks = path.ancestors().take(4).find(|a| a.ends_with("tasks") || a.ends_with("handlers"));
        let (directory, depth) = match tasks.and_then(Path::parent) {
            Some(role) => (role, 4),
            None => (path.parent().unwrap_or(&path), 2),
        };
        let paths = self.sources.iter().map(|source| source.path.clone());
        let mut by_directory = self.by_directory.borrow_mut();
        let nearby = by_directory.entry(directory.to_owned()).or_insert_with(|| {
            let files = walk(directory, Some(depth)).flatten();
            borrowed(files.filter(|file| has_extension(file, "yml yaml j2")))
        });
        nearby.contains(variable) || self.in_sources.get_or_init(|| borrowed(paths)).contains(variable)
    }
}

fn borrowed(files: impl Iterator<Item = PathBuf>) -> HashSet<String> {
    let mut names = HashSet::new();
    for text in files.filter(|file| file.is_file()).filter_map(|file| read(&file).ok()) {
        let registers = text.split("register:").skip(1);
        let own: HashSet<&str> = registers.filter_map(|rest| words(rest).next()).collect();
        let uses = occurrences(&text).filter(|(name, rest)| {
            let is_field = |field| is_one_of(field, "stdout stdout_lines stderr resources results");
            (status(rest).is_some() || field(rest).is_some_and(is_field)) && !own.contains(name)
        });
        names.extend(uses.map(|(name, _)| name.to_owned()));
    }
    names
}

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
                || (self.playbook.outlives_file(task) && self.project.borrows(name, self.path))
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
