//! Which files to read, and which of those that fail to parse were meant to be task files.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use super::Unreadable;
use crate::is_one_of;
use text::yaml;

pub struct Source {
    pub path: PathBuf,
    /// Given on the command line, not found in a directory.
    is_named: bool,
    place: Place,
}

/// What the directories above a file say about it.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Tasks,
    Data,
    Elsewhere,
}

impl Place {
    fn of(path: &Path) -> Place {
        let directories = path.iter().rev().skip(1).take(4).filter_map(|name| name.to_str());
        let mut places = directories.filter_map(|name| match name {
            "tasks" | "handlers" => Some(Place::Tasks),
            "playbooks" | "roles" | "molecule" => Some(Place::Elsewhere),
            _ => is_one_of(name, "templates files charts vars defaults group_vars host_vars")
                .then_some(Place::Data),
        });
        places.next().unwrap_or(Place::Elsewhere)
    }
}

pub fn sources(paths: &[PathBuf], errors: &mut Vec<Unreadable>) -> Vec<Source> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut sources = Vec::new();
    for root in paths {
        if !root.is_dir() {
            sources.push(Source {
                path: root.clone(),
                is_named: true,
                place: Place::of(root.strip_prefix(&here).unwrap_or(root)),
            });
            continue;
        }
        for entry in walk(root, None) {
            match entry {
                Ok(path) if has_extension(&path, "yml yaml") => sources.push(Source {
                    // What lies above the root says nothing about its files.
                    place: Place::of(path.strip_prefix(root.parent().unwrap_or(root)).unwrap_or(&path)),
                    path: path.strip_prefix(".").unwrap_or(&path).to_owned(),
                    is_named: false,
                }),
                Ok(_) => {}
                Err(error) => errors.push(Unreadable::from_walk(root, error)),
            }
        }
    }
    let mut seen = HashSet::new();
    let identity = |path: &PathBuf| fs::canonicalize(path).unwrap_or_else(|_| path.clone());
    sources.retain(|source| seen.insert(identity(&source.path)));
    sources
}

/// The regular files under `root` that are neither hidden nor ignored, in order.
pub fn walk(
    root: &Path,
    max_depth: Option<usize>,
) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> + use<> {
    let mut walk = WalkBuilder::new(root);
    // Outside a repository, nothing says how far up an ignore file reaches.
    let is_in_repository =
        fs::canonicalize(root).is_ok_and(|root| root.ancestors().any(|above| above.join(".git").exists()));
    walk.require_git(is_in_repository).git_global(false).max_depth(max_depth).sort_by_file_name(Ord::cmp);
    walk.build().filter_map(|entry| match entry {
        Ok(entry) => entry.path().is_file().then(|| Ok(entry.into_path())),
        Err(error) => error.is_io().then_some(Err(error)),
    })
}

pub fn is_data(path: &Path) -> bool {
    Place::of(path) == Place::Data
}

pub fn has_extension(path: &Path, extensions: &str) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| is_one_of(&extension.to_lowercase(), extensions))
}

impl Source {
    /// Whether it is a fault that the file is unreadable, too large or not text.
    pub fn should_be_readable(&self, error: &yaml::Error) -> bool {
        match self.place {
            Place::Tasks => true,
            Place::Data => self.is_named && error.io_kind().is_some(),
            Place::Elsewhere if self.is_named || error.io_kind().is_some() => true,
            // Only an error in the encoding has a position.
            Place::Elsewhere => {
                error.position().is_some()
                    && fs::read(&self.path)
                        .is_ok_and(|bytes| self.should_parse(&String::from_utf8_lossy(&bytes)))
            }
        }
    }

    /// A task file in which the dash before the task was forgotten.
    pub fn misshapen(&self, text: &str) -> Option<yaml::Error> {
        let line = text.lines().position(|line| line.starts_with("name:"))? + 1;
        let is_task = !starts_as_list(text) && has_ansible_keys(text) && !text.contains("apiVersion:");
        let cause = "a task file must be a list: start each task with `- `";
        (self.place == Place::Tasks && is_task)
            .then(|| yaml::Error::at(yaml::Position { line, column: 1 }, cause))
    }

    /// Tasks and plays come in lists, which spares parsing every manifest in a project.
    pub fn may_hold_tasks(&self, text: &str) -> bool {
        self.is_named || self.place == Place::Tasks || starts_as_list(text)
    }

    /// Whether a syntax error in `text` is a fault, and not the mark of a template.
    pub fn should_parse(&self, text: &str) -> bool {
        let is_template = text.lines().any(|line| {
            let is_statement = ["{%", "{{-"].iter().any(|mark| line.trim_start().starts_with(mark));
            is_statement || line.starts_with("apiVersion:") || line.starts_with("{{")
        });
        match self.place {
            Place::Tasks => true,
            Place::Data => false,
            Place::Elsewhere if has_extension(&self.path, "j2") => false,
            Place::Elsewhere if starts_as_list(text) && has_ansible_keys(text) => true,
            Place::Elsewhere => self.is_named && !is_template,
        }
    }
}

fn significant_lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.strip_prefix("---").unwrap_or(line).trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '%']))
}

pub fn starts_as_list(text: &str) -> bool {
    let first = significant_lines(text).next();
    first.is_some_and(|line| line.starts_with(['-', '[']) || line.starts_with("<<<<<<<"))
}

fn has_ansible_keys(text: &str) -> bool {
    let keys = "hosts tasks block register until when shell command debug set_fact k8s k8s_info \
        import_playbook include_tasks import_tasks kube_converge";
    significant_lines(text).any(|line| {
        let key = line.trim_start_matches(['-', ' ']).split(':').next().unwrap_or_default();
        is_one_of(key, keys) || key.starts_with("ansible.") || key.starts_with("kubernetes.core.")
    })
}
