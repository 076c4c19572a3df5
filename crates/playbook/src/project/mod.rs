//! The files of a run, and what they share with the other files of their project.

mod discover;
mod shared;
mod unreadable;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde_json::Value;

pub use unreadable::Unreadable;

use crate::Playbook;
use discover::{Source, walk};
use shared::Shared;
use text::yaml;

/// The largest task file, in bytes.
const MAX_BYTES: usize = 16 << 20;

pub fn read(path: &Path) -> Result<String, yaml::Error> {
    yaml::read_at_most(path, MAX_BYTES)
}

/// A file that holds tasks.
pub struct TaskFile<'a> {
    pub path: &'a Path,
    pub text: String,
    pub playbook: Playbook,
}

/// The other files are read only when they are asked about, and once.
#[derive(Default)]
pub struct Project {
    sources: Vec<Source>,
    in_sources: OnceCell<Rc<Shared>>,
    by_root: RefCell<HashMap<PathBuf, Rc<Shared>>>,
}

impl Project {
    /// Takes files, and the YAML files under directories.
    pub fn new(paths: &[PathBuf], errors: &mut Vec<Unreadable>) -> Self {
        Self { sources: discover::sources(paths, errors), ..Self::default() }
    }

    pub fn task_files(&self) -> impl Iterator<Item = Result<TaskFile<'_>, Unreadable>> {
        self.sources.iter().filter_map(|source| {
            load(source).map_err(|error| Unreadable::new(&source.path, error)).transpose()
        })
    }

    /// Whether some file reads the variable without having registered it.
    pub fn reads(&self, variable: &str, path: &Path) -> bool {
        self.around(path).iter().any(|shared| shared.variables.contains(variable))
    }

    /// Every value that some file gives to the variable.
    pub fn values(&self, variable: &str, path: &Path) -> Vec<Value> {
        let mut all = Vec::new();
        for shared in self.around(path) {
            let values = shared.values.get(variable).into_iter().flatten();
            all.extend(Vec::from_iter(values.filter(|value| !all.contains(*value)).cloned()));
        }
        all
    }

    /// Every value of a keyword that may be in force when a task file is included.
    pub fn handed_down(&self, keyword: &str, path: &Path) -> Vec<Value> {
        let around = self.around(path);
        let callers = around.iter().flat_map(|shared| &shared.callers);
        callers.filter_map(|caller| Some(caller.get(keyword)?.to_json())).collect()
    }

    /// What the files of this run share, and those of the project that holds `path`.
    fn around(&self, path: &Path) -> Vec<Rc<Shared>> {
        let Ok(path) = path.canonicalize() else {
            return Vec::new();
        };
        let (root, depth) = root_of(&path);
        let mut by_root = self.by_root.borrow_mut();
        let nearby = by_root
            .entry(root.to_owned())
            .or_insert_with(|| Rc::new(Shared::of(walk(root, depth).flatten())));
        let in_sources = || Rc::new(Shared::of(self.sources.iter().map(|source| source.path.clone())));
        vec![nearby.clone(), self.in_sources.get_or_init(in_sources).clone()]
    }
}

/// The directory of a file's project, and how deep to look into it if that is only a guess.
fn root_of(path: &Path) -> (&Path, Option<usize>) {
    let parent_of = |names: &[&str], levels| {
        let mut above = path.ancestors().take(levels);
        above.find(|directory| names.iter().any(|name| directory.ends_with(name)))?.parent()
    };
    let is_marked = |directory: &&Path| {
        [".git", "ansible.cfg", "galaxy.yml"].iter().any(|mark| directory.join(mark).exists())
    };
    let marked = path.ancestors().find(is_marked).map(|root| (root, None));
    let by_layout = parent_of(&["roles"], 7).map(|root| (root, Some(7)));
    let role = parent_of(&["tasks", "handlers"], 4).map(|role| (role, Some(4)));
    marked.or(by_layout).or(role).unwrap_or_else(|| {
        let directory = path.parent().unwrap_or(path);
        (directory, Some(if directory.join("roles").is_dir() { 7 } else { 2 }))
    })
}

/// `None` for a file that holds no tasks.
fn load(source: &Source) -> Result<Option<TaskFile<'_>>, yaml::Error> {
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
        Ok(playbook) => Ok(Some(TaskFile { path: &source.path, text, playbook })),
        Err(error) if source.should_parse(&text) => Err(error),
        Err(_) => Ok(None),
    }
}
