//! Ansible YAML as a flat list of tasks with positions. What cannot be known without running it
//! stays unknown.

mod action;
mod creation;
pub mod jinja;
mod keywords;
mod kubectl;
pub mod lint;
pub mod migrate;
mod project;
pub mod shell;
mod task;
#[cfg(test)]
mod tests;
mod wait;

use std::collections::{HashMap, HashSet};

pub use action::{Action, Validator};
pub use kubectl::Call;
pub use project::{Unreadable, read};
pub use task::Task;

use task::{Scope, as_bool};
use text::yaml::{self, Dialect, Node};

/// Whether `word` is in a list separated by spaces.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The tasks of a playbook or a task file, in the order in which they run.
#[derive(Debug, Default)]
pub struct Playbook {
    pub tasks: Vec<Task>,
    /// For each variable, the tasks that use it.
    readers: HashMap<String, Vec<usize>>,
    /// For each variable, the tasks that register it.
    registrars: HashMap<String, Vec<usize>>,
    /// Variables in the settings of plays and blocks, which may be evaluated at any time.
    read_by_scopes: HashSet<String>,
    /// The plays, blocks, roles and includes whose keywords reach the tasks of other files.
    callers: Vec<Node>,
}

impl Playbook {
    /// YAML of any other kind has no tasks.
    pub fn parse(text: &str) -> Result<Playbook, yaml::Error> {
        let mut playbook = Playbook::default();
        for root in yaml::parse(text, Dialect::Ansible)? {
            playbook.add_all(Some(&root), &Scope::default());
        }
        Ok(playbook)
    }

    fn add_all(&mut self, list: Option<&Node>, scope: &Scope) {
        for node in list.and_then(Node::items).unwrap_or_default() {
            if node.get("hosts").is_some() {
                let mut scope = self.enter(node, scope);
                for section in ["pre_tasks", "tasks", "post_tasks", "handlers"] {
                    scope.is_handler = section == "handlers";
                    self.add_all(node.get(section), &scope);
                }
            } else if node.get("block").is_some() {
                let scope = self.enter(node, scope);
                let (mut body, mut rescue) = (scope.clone(), scope.clone());
                body.is_rescued |= node.get("rescue").is_some();
                rescue.is_rescuer = true;
                self.add_all(node.get("block"), &body);
                self.add_all(node.get("rescue"), &rescue);
                self.add_all(node.get("always"), &scope);
            } else if node.entries().is_some() {
                self.add(Task::new(self.tasks.len(), node.clone(), scope.clone()));
            }
        }
    }

    fn enter(&mut self, parent: &Node, outer: &Scope) -> Scope {
        let mut sources = Vec::new();
        for key in ["vars", "environment", "roles", "module_defaults", "hosts"] {
            parent.get(key).inspect(|node| task::collect_jinja(node, false, &mut sources));
        }
        let variables = sources.into_iter().flat_map(jinja::variables);
        self.read_by_scopes.extend(variables.map(str::to_owned));
        if let Some(roles) = parent.get("roles").and_then(Node::items) {
            self.callers.extend(roles.iter().chain([parent]).cloned());
        }
        Scope { parents: outer.parents.iter().chain([parent]).cloned().collect(), ..outer.clone() }
    }

    fn add(&mut self, task: Task) {
        if task.is_include() {
            let applied = task.node.descendants().filter_map(|node| node.get("apply"));
            self.callers.extend(applied.chain([&task.node]).chain(task.scope.parents.iter()).cloned());
        }
        for word in task.jinja().into_iter().flat_map(jinja::variables) {
            let readers = self.readers.entry(word.to_owned()).or_default();
            if readers.last() != Some(&task.index) {
                readers.push(task.index);
            }
        }
        if let Some(name) = task.register() {
            self.registrars.entry(name.to_owned()).or_default().push(task.index);
        }
        self.tasks.push(task);
    }

    /// The tasks that read the result of `task` before another replaces it.
    pub fn readers_of(&self, task: &Task) -> impl Iterator<Item = &Task> {
        let name = task.register().unwrap_or_default();
        let replaced_at = after(&self.registrars, name, task.index).first().copied();
        after(&self.readers, name, task.index)
            .iter()
            .take_while(move |&&index| replaced_at.is_none_or(|at| index <= at))
            .map(|&index| &self.tasks[index])
            // In the task that replaces it, `until` and its like read the new result.
            .filter(move |reader| Some(reader.index) != replaced_at || reader.reads_on_entry(name))
    }

    /// Whether the result of `task` is still there when the file ends.
    pub fn outlives_file(&self, task: &Task) -> bool {
        let name = task.register();
        name.is_some_and(|name| after(&self.registrars, name, task.index).is_empty())
    }

    /// Whether a play or a block uses `variable` in its own settings.
    pub fn is_read_by_scopes(&self, variable: &str) -> bool {
        self.read_by_scopes.contains(variable)
    }

    /// The task whose result `variable` holds just after `task` has run.
    pub fn registrar(&self, variable: &str, task: &Task) -> Option<&Task> {
        let all = self.registrars.get(variable)?;
        let earlier = &all[..all.partition_point(|&index| index <= task.index)];
        earlier.last().map(|&index| &self.tasks[index])
    }

    /// The tasks that run before `task`, nearest first.
    pub fn before(&self, task: &Task) -> impl Iterator<Item = &Task> {
        let is_handler = task.scope.is_handler;
        let earlier = self.tasks[..task.index].iter().rev();
        earlier.take_while(move |other| other.scope.is_handler == is_handler)
    }
}

fn after<'a>(index: &'a HashMap<String, Vec<usize>>, name: &str, task: usize) -> &'a [usize] {
    let all = index.get(name).map_or(&[][..], Vec::as_slice);
    &all[all.partition_point(|&index| index <= task)..]
}
