//! The kubectl call that decides a task's result, and what the commands after it make of no output.

use super::attempt::command_result;
use crate::playbook::{
    Call, Task, is_one_of,
    jinja::Value,
    shell::{Command, Pipeline, Script},
};

/// `kubectl ... | stage | stage`, as a task's only work.
pub struct Query<'a> {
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
pub enum Answer {
    NothingMatches,
    CallFails,
}

/// The exit status and output of a command, as far as they are known.
type Outcome = (Option<u8>, Option<String>);

impl<'a> Query<'a> {
    pub fn of(task: &'a Task) -> Option<Self> {
        let script = task.script()?;
        let steps = script.steps();
        let (steps, fallback) = match steps.as_slice() {
            [steps @ .., last] if last.is_fallback => (steps, last.commands.last()),
            steps => (steps, None),
        };
        let query = match steps {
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
        Some(Self { fallback, ..query })
    }

    /// The last step of a script that may do other work first.
    pub fn at_end(task: &'a Task) -> Option<Self> {
        Self::new(task, task.script()?.steps().last().filter(|step| !step.is_fallback)?)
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
        let query = Self::new(task, head).or_else(|| Self::tested_by(task, script, head))?;
        Some((query, head.keyword == Some("until")))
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
    pub fn result(&self, answer: Answer) -> Value {
        let (mut rc, mut stdout) = self.kubectl_outcome(answer);
        let mut any_failed = false;
        for stage in self.stages() {
            any_failed |= rc.is_some_and(|rc| rc != 0);
            (rc, stdout) = stdout.map_or((None, None), |input| outcome(stage, &input));
            rc = rc.or(always_succeeds(stage).then_some(0));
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

    fn kubectl_outcome(&self, answer: Answer) -> Outcome {
        let format = self.call.value("output").unwrap_or_default();
        let stdout = match answer {
            _ if self.commands[0].merges_errors => None,
            Answer::NothingMatches if format == "json" => Some(r#"{"items": []}"#),
            Answer::NothingMatches if format == "yaml" || format.contains("-as-json") => None,
            // These print a heading or a frame even around nothing.
            _ if format.starts_with("custom-columns") && !self.call.has("no-headers") => None,
            Answer::NothingMatches if format.contains("template") || format.starts_with('{') => None,
            _ => Some(""),
        };
        (Some((answer == Answer::CallFails).into()), stdout.map(str::to_owned))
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

fn always_succeeds(stage: &Command) -> bool {
    is_one_of(stage.program(), "cat tee wc head tail sort uniq cut tr sed column")
}

fn outcome(stage: &Command, input: &str) -> Outcome {
    let prints = |rc, text: &str| (Some(rc), Some(text.to_owned()));
    let has = |text| stage.arguments().any(|word| word.contains(text));
    match stage.program() {
        "cat" | "tee" => prints(0, input),
        "tr" | "xargs" if input == "0" => prints(0, input),
        "jq" if input.starts_with('{') => jq_on_no_items(stage),
        _ if !input.is_empty() => (None, None),
        _ if stage.is_grep() && stage.has_flag('c', "count") => prints(1, "0"),
        _ if stage.is_grep() => prints(1, ""),
        "wc" => prints(0, "0"),
        "xargs" if stage.arguments().next().is_none_or(|flag| flag == "-r") => prints(0, ""),
        "awk" | "gawk" if has("exit") && has("END") => (None, None),
        "awk" | "gawk" if has("END") || has("BEGIN") => (Some(0), None),
        "jq" | "yq" if stage.has_flag('e', "exit-status") => (None, None),
        "yq" => (Some(0), None),
        name if is_one_of(name, "awk gawk sed cut sort uniq head tail tr jq base64 column") => prints(0, ""),
        _ => (None, None),
    }
}

fn jq_on_no_items(jq: &Command) -> Outcome {
    let program = jq.arguments().find(|word| word.contains(".items"));
    let program = program.filter(|_| !jq.has_flag('e', "exit-status")).unwrap_or_default().trim();
    let stdout = match program {
        _ if program.starts_with(".items[]") => Some(""),
        _ if program.ends_with("length") => Some("0"),
        _ => None,
    };
    (stdout.map(|_| 0), stdout.map(str::to_owned))
}

/// The status of `[ -z "$(...)" ]` or `[ $n -eq 0 ]`, where the variable part is `output`.
fn test_status(test: &Command, output: &str) -> Option<u8> {
    let words: Vec<&str> = test.arguments().filter(|word| !word.starts_with(']')).collect();
    let holds = match words.as_slice() {
        ["-z", _] => output.is_empty(),
        ["-n", _] => !output.is_empty(),
        [left, operator, right] if left.starts_with('$') && !right.contains(['$', '{']) => match *operator {
            "=" | "==" | "-eq" => output == *right,
            "!=" | "-ne" => output != *right,
            "-gt" => output.parse::<u32>().ok()? > right.parse().ok()?,
            _ => return None,
        },
        _ => return None,
    };
    Some((!holds).into())
}

fn fall_back(command: &Command, rc: Option<u8>, stdout: Option<String>) -> Outcome {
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
