use super::{Fault, Rule, Severity};
use crate::{
    lint::{
        Context,
        attempt::{command_result, ends_retries, passes},
        query::{Answer, Query},
        usage::{reads_output, reads_status},
    },
    playbook::{Task, is_one_of, jinja::Value},
};

pub const RULE: Rule = Rule {
    name: "pipe-hides-exit-code",
    severity: Severity::Error,
    summary: "Success is tested on a pipeline with no pipefail",
    explanation: "\
A pipeline exits with the status of its last command. `wc`, `awk`, `tee` and
their like succeed on no input, so the task succeeds when kubectl has failed.

It is fine if the output is tested, be it by `until` or by a final `grep`.",
    faulty: "\
- name: Wait for the rollout
  shell: kubectl rollout status deployment/web | tail -1
  register: rollout
  until: rollout.rc == 0
  retries: 30",
    mended: "\
- name: Wait for the rollout
  shell: set -o pipefail && kubectl rollout status deployment/web | tail -1
  args: { executable: /bin/bash }
  register: rollout
  until: rollout.rc == 0
  retries: 30",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Fault> {
    let query = Query::at_end(task).filter(|query| !query.has_pipefail)?;
    let last = query.stages().last()?;
    let hides_failure = query.result(Answer::CallFails).field("rc") == Value::Number(0.0);
    let accepts_any_output = passes(task, &command_result(Some(0), None));
    if query.is_negated || !hides_failure || !accepts_any_output || !tests_status(context, task, &query) {
        return None;
    }
    Some(Fault::new(
        task.module_position(),
        format!("the exit status is that of `{}`, so this succeeds even if kubectl fails", last.program()),
        "Let a failure anywhere in the pipeline count:",
        "shell: |\n  set -o pipefail\n  kubectl ... | ...\nargs:\n  executable: /bin/bash",
    ))
}

/// Whether the exit status is what decides, and no test of the output follows.
fn tests_status(context: &Context, task: &Task, query: &Query) -> bool {
    let name = task.register().unwrap_or_default();
    let decides_by = |reader: &&Task| {
        let conditions = ["when", "that", "failed_when"].map(|key| reader.conditions(key));
        conditions.iter().flatten().any(|condition| condition.reads(name))
    };
    let deciders: Vec<&Task> = context.playbook.readers_of(task).filter(decides_by).collect();
    if deciders.iter().any(|decider| reads_output(decider, name)) {
        return false;
    }
    let is_explicit = task.is_retried() || task.keyword("failed_when").is_some();
    let rejects_failure = ends_retries(task, &command_result(Some(1), None)) == Ok(Some(false));
    let verb = query.call.verb.as_deref().unwrap_or_default();
    let is_only_a_gate = || {
        let is_check = is_one_of(verb, "wait rollout")
            || (verb == "get" && !query.writes_file() && task.keyword("register").is_none());
        is_check && task.is_gate() && !task.scope.is_rescuer
    };
    (is_explicit && rejects_failure)
        || deciders.iter().any(|decider| reads_status(decider, name))
        || is_only_a_gate()
}
