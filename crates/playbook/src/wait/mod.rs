//! What a task waits for, as a check of the module. The linter's hints and `migrate` both write from this.

mod check;
mod command;
mod fields;
mod info;
mod kubectl;
mod network;
mod resource;
mod rows;
mod timeout;
mod until;

use serde_json::Value;

pub use check::{Check, Setting, conceal_line, flow};
pub use info::CONNECTION_OPTIONS;
pub use rows::{BAD_STATES, GOOD_STATES};
pub use timeout::is_zero_duration;

use crate::{Task, creation::creations, is_one_of};

/// One task, as far as it can be read.
#[derive(Debug)]
pub struct Wait {
    /// The check that comes nearest. Without doubts, it says what the task says.
    pub check: Check,
    /// The options that choose the cluster.
    pub cluster: Vec<Setting>,
    /// Null if the task does not wait, or if its time cannot be told.
    pub timeout: Value,
    /// The task looks at only some of the objects that `check` selects.
    pub is_filtered: bool,
    /// How `check` may differ from the task, in whole sentences.
    pub doubts: Vec<String>,
}

impl Wait {
    /// Reads any task that looks at a cluster or a server, also one that looks only once.
    pub fn read(task: &Task) -> Option<Wait> {
        let mut wait = Wait::nearest(Check::new("api"));
        match task.module() {
            _ if task.is_info() => info::read(task, &mut wait),
            "uri" => network::read_uri(task, &mut wait),
            "wait_for" => network::read_wait_for(task, &mut wait),
            _ => kubectl::read(task, &mut wait)?,
        }
        if task.action.as_ref()?.has_hidden_options {
            wait.doubts = vec!["A variable supplies options that cannot be seen.".to_owned()];
        }
        Some(wait)
    }

    /// Reads a task only if its purpose is to wait.
    pub fn find(task: &Task, previous: Option<&Task>) -> Option<Wait> {
        let is_wait = match task.module() {
            _ if task.is_info() => {
                task.is_retried()
                    || task.switch("wait") != Some(false)
                    || task.option("wait_condition").is_some()
            }
            "uri" => {
                let method = task.option_text("method").unwrap_or("GET").to_uppercase();
                task.is_retried() && is_one_of(&method, "GET HEAD") && task.option("dest").is_none()
            }
            "wait_for" => task.option("port").is_some(),
            "pause" => return Wait::of_pause(task, previous?),
            _ if kubectl::is_wait_in_template(task) => {
                let mut wait = Wait::nearest(Check::new("resource").with("kind", "KIND"));
                wait.doubt("A Jinja statement decides which command it runs.");
                return Some(wait);
            }
            _ => kubectl::is_wait(task),
        };
        is_wait.then(|| Wait::read(task))?
    }

    fn of_pause(pause: &Task, previous: &Task) -> Option<Wait> {
        pause.option("seconds").or(pause.option("minutes"))?;
        let made = creations(previous).pop()?;
        let applied_file = previous.calls.iter().find_map(|call| call.value("filename"));
        let file = previous.option_text("src").filter(|_| !made.is_deferred).or(applied_file);
        let check = match made.release {
            Some(release) => Check::new("helm").with("name", release),
            None => Check::new("manifest").with("src", file.filter(|file| *file != "-").unwrap_or("FILE")),
        };
        let mut wait = Wait::nearest(check.with("namespace", made.object.namespace));
        wait.doubt("A pause does not say what it waits for.");
        Some(wait)
    }

    fn nearest(check: Check) -> Wait {
        Wait { check, cluster: Vec::new(), timeout: Value::Null, is_filtered: false, doubts: Vec::new() }
    }

    pub fn doubt(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.doubts.contains(&sentence) {
            self.doubts.push(sentence);
        }
    }

    /// Doubts each option of the task that is not in the list.
    fn allow_options(&mut self, task: &Task, known: &str) {
        let given = task.action.iter().flat_map(|action| action.options.keys());
        for option in given.filter(|option| !is_one_of(option, known) && task.option(option).is_some()) {
            self.doubt(format!("The module has nothing like the option `{option}`."));
        }
    }

    /// Every option of the task that replaces this one.
    pub fn options(&self) -> Vec<Setting> {
        let mut check = self.check.clone();
        check.settings.extend(self.cluster.iter().cloned());
        check.with("timeout", self.timeout.clone()).settings
    }
}
