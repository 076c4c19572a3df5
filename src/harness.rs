//! Test a role's YAML from `cargo test`, with no cluster and no Ansible.
//!
//! The linter keeps silent on whatever it cannot know. Expectations are strict instead: they fail
//! unless the task says outright what is expected.
//!
//! ```
//! use kube_converge::harness::{Failure, TaskFile};
//!
//! let tasks = TaskFile::parse(
//!     "
//! - name: Test the namespace
//!   command: k3s kubectl get namespace metallb-system
//!   register: result
//!   until: result.rc == 0
//!   retries: 30
//!   delay: 5
//! ",
//! )?;
//! tasks
//!     .task("Test the namespace")?
//!     .runs_kubectl("get", "namespace metallb-system")?
//!     .retries_until_success()?;
//! # Ok::<(), Failure>(())
//! ```

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use crate::options;
use playbook::lint::{self, rules};
use playbook::{Call, Playbook, Validator};
use text::nearest;

/// The module's validation, as the linter takes it.
pub(crate) const VALIDATOR: Validator =
    |given, is_unknown| options::validate(given, is_unknown).map_err(|invalid| invalid.to_string());

/// An expectation that does not hold, with the file, line and task.
pub struct Failure(String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same as `Display`, because this is how a test shows the error that it returns.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

/// Lints a file or directory with every rule.
///
/// Fails on any finding, on a broken task file, and if there are no tasks at all.
pub fn lints_clean(path: impl AsRef<Path>) -> Result<(), Failure> {
    let path = path.as_ref();
    let report = lint::lint(&[path.to_owned()], rules::ALL, VALIDATOR);
    let findings = report
        .findings
        .iter()
        .map(|f| format!("{}:{}:{}: {}: {}", f.path, f.line, f.column, f.rule, f.message));
    let problems: Vec<String> = report.errors.iter().map(ToString::to_string).chain(findings).collect();
    match (problems.is_empty(), report.tasks) {
        (false, _) => Err(Failure(problems.join("\n"))),
        (true, 0) => Err(Failure(format!("{}: no Ansible tasks were found", path.display()))),
        (true, _) => Ok(()),
    }
}

/// The tasks of one playbook or task file, blocks and handlers included.
#[derive(Debug)]
pub struct TaskFile {
    path: PathBuf,
    playbook: Playbook,
}

impl TaskFile {
    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Failure> {
        let path = path.as_ref();
        let text = playbook::read(path).map_err(|error| Failure(error.in_file(path)))?;
        Self::new(path, &text)
    }

    /// Reads YAML text.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        Self::new(Path::new("<text>"), text)
    }

    fn new(path: &Path, text: &str) -> Result<Self, Failure> {
        let playbook = Playbook::parse(text).map_err(|error| Failure(error.in_file(path)))?;
        let path = path.to_owned();
        Ok(Self { path, playbook })
    }

    /// Expects exactly one task with this name.
    pub fn task(&self, name: &str) -> Result<Task<'_>, Failure> {
        let tasks = &self.playbook.tasks;
        let named: Vec<_> = tasks.iter().filter(|task| task.name() == Some(name)).collect();
        let problem = match named[..] {
            [task] => {
                return Ok(Task { path: &self.path, task });
            }
            [] => match nearest(name, tasks.iter().filter_map(|task| task.name())) {
                Some(other) => format!("no task is named {name:?}; the nearest is {other:?}"),
                None => format!("no task is named {name:?}"),
            },
            _ => format!("{} tasks are named {name:?}", named.len()),
        };
        Err(Failure(format!("{}: {problem}", self.path.display())))
    }
}

/// A task to state expectations on. Each returns the task, so that they chain with `?`.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    path: &'a Path,
    task: &'a playbook::Task,
}

impl Task<'_> {
    /// Expects kubectl with this verb written out, and with this target.
    ///
    /// The target is the operands, such as `namespace shop` (or `namespace/shop`), or else the
    /// file, such as `-f -`. Jinja in it is compared as written.
    pub fn runs_kubectl(self, verb: &str, target: &str) -> Result<Self, Failure> {
        let calls = &self.task.calls;
        let normal = |target: &str| target.replace('/', " ").split_whitespace().collect::<Vec<_>>().join(" ");
        if calls.iter().any(|call| call.is(verb) && normal(&target_of(call)) == normal(target)) {
            return Ok(self);
        }
        let describe = |call: &Call| match &call.verb {
            Some(verb) => format!("`kubectl {verb} {}`", target_of(call)),
            None => "kubectl with no explicit subcommand".to_owned(),
        };
        let found = listed(calls.iter().map(describe), "no kubectl");
        self.fail(&format!("expected `kubectl {verb} {target}`, found {found}"))
    }

    /// Expects a `kube_converge` task with valid options, one of whose checks is of this kind, is
    /// required, and has these options. Options of the run, such as `namespace`, count too.
    pub fn runs_check(self, check: &str, options: &[(&str, &str)]) -> Result<Self, Failure> {
        let action = self.task.action.as_ref();
        let Some(action) = action.filter(|action| action.module == "kube_converge") else {
            return self.fail("expected the `kube_converge` module");
        };
        if let Some(invalid) = action.refusal(VALIDATOR) {
            return self.fail(&format!("the module would refuse it: {invalid}"));
        }
        let run = &action.options;
        let checks: Vec<&Map<String, Value>> = match run.get("checks").and_then(Value::as_array) {
            Some(checks) => checks.iter().filter_map(Value::as_object).collect(),
            None => vec![run],
        };
        let option = |check: &Map<String, Value>, key: &str| {
            let value = check.get(key).or(run.get(key))?;
            Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        let mut expected = vec![("check", check)];
        expected.extend(options);
        let allows_optional = options.iter().any(|(key, _)| *key == "required");
        let fits = |given: &&Map<String, Value>| {
            expected.iter().all(|(key, value)| option(given, key).as_deref() == Some(value))
                && (allows_optional || option(given, "required").is_none_or(|r| r == "true"))
        };
        if checks.iter().any(fits) {
            return Ok(self);
        }
        let found = listed(checks.iter().filter_map(|given| option(given, "check")), "none");
        self.fail(&format!("expected a required `{check}` check with {options:?}; its checks are {found}"))
    }

    /// Expects `register`, an `until` that rejects a failure of that result, `retries` and `delay`.
    pub fn retries_until_success(self) -> Result<Self, Failure> {
        let keywords = ["register", "until", "retries", "delay"];
        match keywords.into_iter().find(|key| self.task.keyword(key).is_none()) {
            Some(missing) => self.fail(&format!("has no `{missing}`")),
            None if !self.task.is_retried() => self.fail("has `retries: 0`, so it is never retried"),
            None if !lint::waits_for_success(self.task) => {
                self.fail("its `until` does not test the success of its own result")
            }
            None if !self.task.is_gate() => self.fail("its failure does not stop the play"),
            None => Ok(self),
        }
    }

    fn fail(self, problem: &str) -> Result<Self, Failure> {
        let (path, line) = (self.path.display(), self.task.node.start.line);
        let name = self.task.name().unwrap_or_default();
        Err(Failure(format!("{path}:{line}: task {name:?}: {problem}")))
    }
}

fn target_of(call: &Call) -> String {
    let operands = call.operands.iter().map(|word| word.text.clone());
    let files = call.values("filename").map(|file| format!("-f {file}"));
    operands.chain(files).collect::<Vec<_>>().join(" ")
}

fn listed(items: impl Iterator<Item = String>, if_none: &str) -> String {
    items.reduce(|all, item| format!("{all}, {item}")).unwrap_or_else(|| if_none.to_owned())
}
