//! The kubectl call that decides a task's result, and what the commands after it make of no output.

use super::{
    attempt::command_result,
    filter::{self, Exit},
};
use crate::{
    Call, Task, is_one_of,
    jinja::Value,
    shell::{Command, Pipeline, Script},
};

/// `kubectl ... | stage | stage`, as a task's only work.
pub struct KubectlPipeline<'a> {
    pub call: Call,
    /// The kubectl and the commands after it.
    commands: &'a [Command],
    pub is_negated: bool,
    /// The `[ ... ]` that tests the output of the pipeline.
    test: Option<&'a Command>,
    /// The command after `||`.
    fallback: Option<&'a Command>,
    pub has_pipefail: bool,
}

/// How the kubectl call goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Scenario {
    NothingMatches,
    CallFails,
}

impl<'a> KubectlPipeline<'a> {
    pub fn of(task: &'a Task) -> Option<Self> {
        let script = task.script()?;
        let steps = script.steps();
        let (steps, fallback) = match steps.as_slice() {
            [steps @ .., last] if last.is_fallback => (steps, last.commands.last()),
            steps => (steps, None),
        };
        let pipeline = match steps {
            // `... && exit 1 || exit 0`
            [only, exit] if exit.commands.iter().any(is_failure) && fallback.is_some_and(is_success) => {
                return Some(Self { is_negated: !only.is_negated, ..Self::new(task, only)? });
            }
            [only] if script.substituted.is_empty() || !is_test(only) => Self::new(task, only)?,
            [assignments @ .., test] if assignments.iter().all(|step| is_assignment(step)) => {
                Self::tested_by(task, script, test)?
            }
            _ => return None,
        };
        Some(Self { fallback, ..pipeline })
    }

    /// The last step of a script that may do other work first, and say that it is done.
    pub fn at_end(task: &'a Task) -> Option<Self> {
        let only_reports = |step: &&Pipeline| {
            !step.is_fallback && matches!(&step.commands[..], [only] if only.program() == "echo")
        };
        let last = task.script()?.steps().into_iter().rfind(|step| !only_reports(step))?;
        Self::new(task, last).filter(|_| !last.is_fallback)
    }

    /// The condition of a loop in the script, or of an `if` that fails a retried task,
    /// and whether it is its success that ends the wait.
    pub fn of_condition(task: &'a Task) -> Option<(Self, bool)> {
        let script = task.script().filter(|_| task.calls.len() == 1)?;
        let [head, _] =
            script.pipelines.array_windows().find(|[head, body]| match (head.keyword, body.keyword) {
                (Some("while" | "until"), Some("do")) => true,
                (Some("if"), Some("then")) => task.is_retried() && body.commands.iter().any(is_failure),
                _ => false,
            })?;
        let pipeline = Self::new(task, head).or_else(|| Self::tested_by(task, script, head))?;
        Some((pipeline, head.keyword == Some("until")))
    }

    fn new(task: &Task, pipeline: &'a Pipeline) -> Option<Self> {
        let shell = task.option_text("executable").unwrap_or_default();
        let has_pipefail = task.script()?.sets_pipefail()
            || shell.contains("pipefail")
            || task.inherited("environment").any(|env| env.get("SHELLOPTS").is_some());
        let mut commands = pipeline.commands.iter().enumerate().rev();
        let (at, call) = commands.find_map(|(at, command)| Some((at, Call::recognise(command)?)))?;
        Some(Self {
            call,
            commands: &pipeline.commands[at..],
            is_negated: pipeline.is_negated,
            test: None,
            fallback: None,
            has_pipefail,
        })
    }

    fn tested_by(task: &Task, script: &'a Script, test: &'a Pipeline) -> Option<Self> {
        match script.substituted.as_slice() {
            [pipeline] if is_test(test) => Some(Self {
                test: test.commands.first(),
                is_negated: test.is_negated,
                ..Self::new(task, pipeline)?
            }),
            _ => None,
        }
    }

    /// The commands that the output of kubectl passes through.
    pub fn stages(&self) -> &'a [Command] {
        &self.commands[1..]
    }

    /// Whether the output is saved for later use.
    pub fn writes_file(&self) -> bool {
        self.commands.iter().any(|command| {
            let file = command.output_file.as_deref();
            command.program() == "tee" || file.is_some_and(|file| file != "/dev/null")
        })
    }

    /// Whether the task's result is simply kubectl's.
    pub fn is_bare(&self) -> bool {
        let is_decorated = self.test.is_some() || self.is_negated || self.writes_file();
        self.stages().is_empty() && !is_decorated && self.fallback.is_none_or(is_failure)
    }

    /// Whether some output makes the task fail where no output does not.
    pub fn fails_on_output(&self) -> bool {
        let mut words = self.stages().iter().flat_map(Command::arguments);
        self.test.is_some() || self.is_negated || words.any(|word| word.contains("exit"))
    }

    /// The task's result if kubectl has nothing to show.
    pub fn result(&self, scenario: Scenario) -> Value {
        let (mut rc, mut stdout) = self.kubectl_exit(scenario);
        let mut any_failed = false;
        for stage in self.stages() {
            any_failed |= rc.is_some_and(|rc| rc != 0);
            (rc, stdout) = filter::run(stage, stdout.as_deref());
        }
        if self.has_pipefail && any_failed {
            rc = Some(1);
        }
        if let Some(test) = self.test {
            rc = stdout.and_then(|stdout| test_status(test, &stdout));
            stdout = Some(String::new());
        }
        if self.is_negated {
            rc = rc.map(|rc| u8::from(rc == 0));
        }
        if let Some(fallback) = self.fallback.filter(|_| rc != Some(0)) {
            (rc, stdout) = fall_back(fallback, rc, stdout);
        }
        command_result(rc, stdout.as_deref())
    }

    fn kubectl_exit(&self, scenario: Scenario) -> Exit {
        let call = &self.call;
        let format = call.value("output").unwrap_or_default();
        let shows_errors = self.commands[0].merges_errors;
        let stdout = match scenario {
            Scenario::CallFails if shows_errors && call.name().is_some() => {
                Some("Error from server (NotFound): not found")
            }
            Scenario::CallFails if shows_errors => {
                Some("error: You must be logged in to the server (Unauthorized)")
            }
            Scenario::CallFails => Some(""),
            _ if format == "json" => Some(r#"{"items": []}"#),
            _ if format == "yaml" || format.contains("-as-json") => None,
            // These print a heading or a frame even around nothing.
            _ if format.starts_with("custom-columns") && !call.has("no-headers") => None,
            _ if format.contains("template") || format.starts_with('{') => None,
            _ if shows_errors && call.prints_table() && !call.has("ignore-not-found") => {
                Some("No resources found")
            }
            _ => Some(""),
        };
        (Some((scenario == Scenario::CallFails).into()), stdout.map(str::to_owned))
    }
}

fn is_test(pipeline: &Pipeline) -> bool {
    matches!(pipeline.commands.as_slice(), [only] if is_one_of(only.program(), "[ [[ test"))
}

fn is_assignment(pipeline: &Pipeline) -> bool {
    let mut words = pipeline.commands.iter().flat_map(|command| &command.words);
    words.all(|word| word.is_assignment())
}

fn is_failure(command: &Command) -> bool {
    command.program() == "exit" && command.arguments().ne(["0"])
}

fn is_success(command: &Command) -> bool {
    is_one_of(command.program(), "true : exit") && !is_failure(command)
}

/// The status of `[ -z "$(...)" ]` or `[ $n -eq 0 ]`, where the variable part is `output`.
fn test_status(test: &Command, output: &str) -> Option<u8> {
    let words: Vec<&str> = test.arguments().filter(|word| !word.starts_with(']')).collect();
    let order = |right: &str| Some(output.parse::<u32>().ok()?.cmp(&right.parse().ok()?));
    let holds = match words.as_slice() {
        ["-z", _] => output.is_empty(),
        ["-n", _] => !output.is_empty(),
        [left, operator, right] if left.starts_with('$') && !right.contains(['$', '{']) => match *operator {
            "=" | "==" | "-eq" => output == *right,
            "!=" | "-ne" => output != *right,
            "-gt" => order(right)?.is_gt(),
            "-ge" => order(right)?.is_ge(),
            "-lt" => order(right)?.is_lt(),
            "-le" => order(right)?.is_le(),
            _ => return None,
        },
        _ => return None,
    };
    Some((!holds).into())
}

fn fall_back(command: &Command, rc: Option<u8>, stdout: Option<String>) -> Exit {
    match command.program() {
        _ if is_success(command) => (Some(0), stdout),
        _ if is_failure(command) => (rc, stdout),
        "echo" => {
            let said = command.arguments().collect::<Vec<_>>().join(" ");
            let stdout = stdout.filter(|_| rc.is_some());
            (Some(0), stdout.map(|before| format!("{before}\n{said}").trim().to_owned()))
        }
        _ => (None, None),
    }
}
