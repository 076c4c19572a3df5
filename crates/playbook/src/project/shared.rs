//! What passes between files: the variables that they read and set, and the keywords that they hand down.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{
    discover::{has_extension, is_data, starts_as_list},
    read,
};
use crate::{
    Playbook, Task,
    jinja::{self, Piece, mask},
    shell,
};
use text::yaml::{self, Dialect, Node};

/// The largest file to search that is not YAML, in bytes.
const MAX_OTHER_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Shared {
    /// Those that a file reads and may not have registered itself.
    pub variables: HashSet<String>,
    /// Every value that some file gives to a variable.
    pub values: HashMap<String, Vec<Value>>,
    /// The plays, blocks and includes whose keywords reach the tasks of other files.
    pub callers: Vec<Node>,
}

impl Shared {
    pub fn of(files: impl Iterator<Item = PathBuf>) -> Shared {
        let mut shared = Shared::default();
        for file in files.filter(|file| file.is_file()) {
            let is_yaml = has_extension(&file, "yml yaml");
            let text = if is_yaml { read(&file) } else { yaml::read_at_most(&file, MAX_OTHER_BYTES) };
            let Ok(text) = text else { continue };
            let playbook = starts_as_list(&text).then(|| Playbook::parse(&text).ok()).flatten();
            let playbook = playbook.unwrap_or_default();
            shared.add_playbook(&playbook);
            // Data and templates can look like tasks.
            if !is_yaml || is_data(&file) || playbook.tasks.iter().all(|task| task.action.is_none()) {
                shared.add_template(&text);
                shared.add_variable_file(&file, &text);
            }
        }
        shared
    }

    fn add_template(&mut self, text: &str) {
        // In a script, `${#list}` opens no comment.
        for piece in mask(&text.replace("{#", "")) {
            if let Piece::Expression(source) | Piece::Control(source) = piece {
                self.variables.extend(jinja::variables(source).into_iter().map(str::to_owned));
            }
        }
    }

    fn add_variable_file(&mut self, file: &Path, text: &str) {
        let may_be_one = file.extension().is_none() || has_extension(file, "yml yaml json ini");
        if !may_be_one || text.starts_with("#!") || text.lines().any(|line| line.starts_with("apiVersion:")) {
            return;
        }
        let roots = yaml::parse(text, Dialect::Ansible).unwrap_or_default();
        if let Some(root) = roots.first().filter(|root| root.entries().is_some()) {
            // An inventory has them further down.
            let groups = root.descendants().filter_map(|group| group.get("hosts")?.entries());
            let hosts = groups.flatten().map(|host| &host.value);
            let vars = root.descendants().filter_map(|group| group.get("vars"));
            hosts.chain(vars).chain([root]).for_each(|mapping| self.add_values(mapping));
        } else if !has_extension(file, "yml yaml json") {
            text.lines().for_each(|line| self.add_inventory_line(line));
        }
    }

    /// `name = some words` or `host name=word name="some words"`.
    fn add_inventory_line(&mut self, line: &str) {
        match line.split_once('=') {
            Some((name, value)) if !name.trim().contains(' ') => {
                self.add_value(name.trim(), value.trim().trim_matches(['"', '\'']).into());
            }
            _ => {
                for (name, value) in
                    shell::split(line, true).iter().filter_map(|word| word.text.split_once('='))
                {
                    self.add_value(name, value.into());
                }
            }
        }
    }

    fn add_values(&mut self, mapping: &Node) {
        for entry in mapping.entries().unwrap_or_default() {
            self.add_value(&entry.key, entry.value.to_json());
        }
    }

    fn add_value(&mut self, variable: &str, value: Value) {
        let values = self.values.entry(variable.to_owned()).or_default();
        if !values.contains(&value) {
            values.push(value);
        }
    }

    fn add_playbook(&mut self, playbook: &Playbook) {
        self.variables.extend(playbook.read_by_scopes.iter().cloned());
        self.callers.extend(playbook.callers.iter().cloned());
        for caller in &playbook.callers {
            // The other keys of a role's entry are its parameters.
            let parameters = caller.get("role").map(|_| caller);
            caller.get("vars").into_iter().chain(parameters).for_each(|mapping| self.add_values(mapping));
        }
        for task in &playbook.tasks {
            let variables = task.jinja().into_iter().flat_map(jinja::variables);
            self.variables.extend(variables.filter(|name| !is_own(playbook, task, name)).map(str::to_owned));
            if let Some(action) = task.action.as_ref().filter(|action| action.module == "set_fact") {
                action.options.iter().for_each(|(name, value)| self.add_value(name, value.clone()));
            }
        }
    }
}

/// Whether `reader` is sure to get a result that its own file has registered.
fn is_own(playbook: &Playbook, reader: &Task, variable: &str) -> bool {
    let registrar = match playbook.registrar(variable, reader) {
        Some(task) if task.index != reader.index => Some(task),
        Some(_) if !reader.reads_on_entry(variable) => return true,
        Some(_) => playbook.before(reader).find(|task| task.register() == Some(variable)),
        None => None,
    };
    registrar.is_some_and(|task| runs_whenever(task, reader))
}

/// A handler or a rescue may run before any task that stands above it.
fn runs_whenever(task: &Task, later: &Task) -> bool {
    let section = |task: &Task| (task.scope.is_handler, task.scope.is_rescuer);
    let shares =
        |key| task.inherited(key).all(|own| later.inherited(key).any(|its| its.to_json() == own.to_json()));
    section(task) == section(later)
        && task.conditions("when").iter().all(|own| later.conditions("when").contains(own))
        && shares("tags")
        && shares("hosts")
}
