//! What passes between files: the variables that they read, and their `module_defaults`.

use std::{collections::HashSet, path::PathBuf};

use serde_json::Value;

use super::{discover::starts_as_list, read};
use crate::{
    Playbook, Task,
    jinja::{self, Piece, mask},
};

#[derive(Default)]
pub struct Shared {
    /// Those that a file reads and may not have registered itself.
    pub variables: HashSet<String>,
    pub module_defaults: Vec<Value>,
}

impl Shared {
    pub fn of(files: impl Iterator<Item = PathBuf>) -> Shared {
        let mut shared = Shared::default();
        for text in files.filter(|file| file.is_file()).filter_map(|file| read(&file).ok()) {
            match starts_as_list(&text).then(|| Playbook::parse(&text)) {
                Some(Ok(playbook)) => shared.add_playbook(&playbook),
                _ => shared.add_template(&text),
            }
        }
        shared
    }

    fn add_template(&mut self, text: &str) {
        for piece in mask(text) {
            if let Piece::Expression(source) | Piece::Control(source) = piece {
                self.variables.extend(jinja::variables(source).into_iter().map(str::to_owned));
            }
        }
    }

    fn add_playbook(&mut self, playbook: &Playbook) {
        self.variables.extend(playbook.read_by_scopes.iter().cloned());
        self.module_defaults.extend(playbook.module_defaults.iter().cloned());
        for task in &playbook.tasks {
            let variables = task.jinja().into_iter().flat_map(jinja::variables);
            self.variables.extend(variables.filter(|name| !is_own(playbook, task, name)).map(str::to_owned));
        }
    }
}

/// A handler or a rescue may run before any task that stands above it.
fn is_own(playbook: &Playbook, reader: &Task, variable: &str) -> bool {
    let section = |task: &Task| (task.scope.is_handler, task.scope.is_rescuer);
    playbook.registrar(variable, reader).is_some_and(|task| match task.index == reader.index {
        true => {
            !reader.reads_on_entry(variable)
                || playbook.before(reader).any(|task| task.register() == Some(variable))
        }
        false => section(task) == section(reader),
    })
}
