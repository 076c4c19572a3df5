//! Finds the waits of a project, and rewrites those that the module can say exactly.

mod edit;
pub mod output;
mod surroundings;
mod variables;

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    Playbook, Task, Validator,
    action::is_unknown,
    project::{Project, TaskFile, Unreadable},
    wait::Wait,
};
use edit::{Edit, Source};
use text::secret::conceal;

/// The module's full name, which needs no role and no `collections` keyword.
pub const MODULE: &str = "converge.k8s.kube_converge";

/// More doubts than these say nothing new about a task.
const MOST_DOUBTS: usize = 3;

#[derive(Debug, Default, Serialize)]
pub struct Migration {
    pub waits: Vec<Found>,
    pub errors: Vec<Unreadable>,
    #[serde(skip)]
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Found {
    pub path: String,
    pub task_line: usize,
    /// The task's name, or else its module.
    pub task: String,
    pub rewritten: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The options of the check that comes nearest, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<String>,
}

/// The whole of a file, with its byte order mark if it has one.
#[derive(Debug)]
pub struct Change {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

/// Reads files, and the YAML files under directories. It changes none.
pub fn plan(paths: &[PathBuf], validate: Validator) -> Migration {
    let mut migration = Migration::default();
    let project = Project::new(paths, &mut migration.errors);
    for file in project.task_files() {
        match file {
            Ok(file) => migration.add(&file, &project, validate),
            Err(unreadable) => migration.errors.push(unreadable),
        }
    }
    migration
}

/// The text with its waits rewritten, as if it were the only file and the module took any options.
pub fn rewrite_text(text: &str) -> String {
    let Ok(playbook) = Playbook::parse(text) else {
        return text.to_owned();
    };
    let file = TaskFile { path: Path::new(""), text: text.to_owned(), playbook };
    let mut waits = find(&file, &Project::default(), |_, _| Ok(()));
    rewrite(&file, &mut waits)
}

impl Migration {
    fn add(&mut self, file: &TaskFile, project: &Project, validate: Validator) {
        let mut waits = find(file, project, validate);
        if waits.iter().any(|(_, wait)| wait.doubts.is_empty()) {
            match byte_order_mark(file) {
                Some(mark) => {
                    let (before, after) =
                        (format!("{mark}{}", file.text), format!("{mark}{}", rewrite(file, &mut waits)));
                    self.changes.extend((before != after).then(|| Change {
                        path: file.path.to_owned(),
                        before,
                        after,
                    }));
                }
                None => waits.iter_mut().for_each(|(_, wait)| {
                    wait.doubt("The file is not UTF-8, which Ansible needs. Save it as UTF-8.")
                }),
            }
        }
        self.waits.extend(waits.iter().map(|(task, wait)| Found::new(file.path, task, wait)));
    }

    /// Replaces each file whole or not at all.
    pub fn write(&mut self) {
        self.changes.retain(|change| {
            let Err(error) = change.write() else {
                return true;
            };
            let path = change.path.to_string_lossy();
            for wait in self.waits.iter_mut().filter(|wait| wait.rewritten && wait.path == path) {
                (wait.rewritten, wait.why) = (false, Some("The file could not be written.".to_owned()));
            }
            let error = text::yaml::Error::new(format!("cannot be written: {}", error.kind()));
            self.errors.push(Unreadable::new(&change.path, error));
            false
        });
    }
}

/// None if the file's bytes are not its text.
fn byte_order_mark(file: &TaskFile) -> Option<String> {
    if !file.path.is_file() {
        return Some(String::new());
    }
    fs::read_to_string(file.path).ok()?.strip_suffix(&file.text).map(str::to_owned)
}

fn find<'a>(file: &'a TaskFile, project: &Project, validate: Validator) -> Vec<(&'a Task, Wait)> {
    let mut waits = Vec::new();
    for task in &file.playbook.tasks {
        let Some(mut wait) = Wait::find(task, file.playbook.before(task).next()) else { continue };
        surroundings::check(task, file, project, &mut wait);
        if wait.doubts.is_empty() {
            let options = wait.options().into_iter().map(|(option, value)| (option.to_owned(), value));
            if let Err(refusal) = validate(&options.collect(), &is_unknown) {
                wait.doubt(format!("The module would refuse it: {refusal}."));
            }
        }
        waits.push((task, wait));
    }
    waits
}

/// Doubts each wait whose lines cannot be changed without changing more.
fn rewrite(file: &TaskFile, waits: &mut [(&Task, Wait)]) -> String {
    const LAYOUT: &str =
        "It is written in braces or shares YAML with other tasks, so its lines cannot be changed alone.";
    let source = Source::new(file);
    let mut edits: Vec<(Edit, &mut Wait)> = Vec::new();
    for (task, wait) in waits.iter_mut().filter(|(_, wait)| wait.doubts.is_empty()) {
        match source.edit(task, wait.options()) {
            Some(edit) => edits.push((edit, wait)),
            None => wait.doubt(LAYOUT),
        }
    }
    let apply =
        |edits: &[(Edit, &mut Wait)]| source.apply(&Vec::from_iter(edits.iter().map(|(edit, _)| edit)));
    if let Some(text) = apply(&edits) {
        return text;
    }
    for (_, wait) in edits.extract_if(.., |(edit, _)| source.apply(&[edit]).is_none()) {
        wait.doubt(LAYOUT);
    }
    apply(&edits).unwrap_or_else(|| {
        edits.iter_mut().for_each(|(_, wait)| wait.doubt(LAYOUT));
        file.text.clone()
    })
}

impl Found {
    fn new(path: &Path, task: &Task, wait: &Wait) -> Found {
        let rewritten = wait.doubts.is_empty();
        let why = wait.doubts[..wait.doubts.len().min(MOST_DOUBTS)].join(" ");
        let mut nearest = wait.check.shown(&wait.cluster);
        if task.may_be_on("no_log") {
            nearest.truncate(1);
        } else if wait.is_filtered {
            nearest.push("name: NAMES_THAT_THE_FILTER_PICKS".to_owned());
        }
        Found {
            path: path.to_string_lossy().into_owned(),
            task_line: task.node.start.line,
            task: conceal(task.name().unwrap_or(task.module()).trim()),
            rewritten,
            why: (!rewritten).then_some(why),
            nearest: (!rewritten).then(|| format!("{{ {} }}", nearest.join(", "))),
        }
    }
}

impl Change {
    fn write(&self) -> io::Result<()> {
        // A link stays a link.
        let path = self.path.canonicalize()?;
        let old = fs::metadata(&path)?;
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        new.write_all(self.after.as_bytes())?;
        // Only root may give a file away. Anyone else becomes its owner, as with an editor.
        let _ = std::os::unix::fs::fchown(&new, Some(old.uid()), Some(old.gid()));
        new.as_file().set_permissions(old.permissions())?;
        new.as_file().sync_all()?;
        new.persist(&path)?;
        Ok(())
    }
}
