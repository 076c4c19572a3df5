use super::{Rule, Severity, Violation};
use crate::lint::{
    Context,
    attempt::{command_result, ends_retries, passes},
    pipeline::{KubectlPipeline, Scenario},
    usage::{reads_output, reads_status},
};
use crate::{Task, is_one_of, jinja::Value};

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
    fixed: "\
- name: Wait for the rollout
  shell: set -o pipefail && kubectl rollout status deployment/web | tail -1
  args: { executable: /bin/bash }
  register: rollout
  until: rollout.rc == 0
  retries: 30",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let pipeline = KubectlPipeline::at_end(task).filter(|pipeline| !pipeline.has_pipefail)?;
    let last = pipeline.stages().last()?;
    let hides_failure = pipeline.result(Scenario::CallFails).field("rc") == Value::Number(0.0);
    let accepts_any_output = passes(task, &command_result(Some(0), None));
    if pipeline.is_negated || !hides_failure || !accepts_any_output || !tests_status(context, task, &pipeline)
    {
        return None;
    }
    Some(Violation::new(
        task.module_position(),
        format!("the exit status is that of `{}`, so this succeeds even if kubectl fails", last.program()),
        "Let a failure anywhere in the pipeline count:",
        "shell: |\n  set -o pipefail\n  kubectl ... | ...\nargs:\n  executable: /bin/bash",
    ))
}

/// Whether the exit status is what decides, and no test of the output follows.
fn tests_status(context: &Context, task: &Task, pipeline: &KubectlPipeline) -> bool {
    let name = task.register().unwrap_or_default();
    let decides_by = |reader: &&Task| {
        let conditions = ["when", "that", "failed_when"].map(|key| reader.conditions(key));
        conditions.iter().flatten().any(|condition| condition.reads(name))
    };
    let deciders: Vec<&Task> = context.playbook.readers_of(task).filter(decides_by).collect();
    // A later decision on the output does not bring back a retry that has ended too soon.
    let is_test = |decider: &Task| !task.is_retried() || is_one_of(decider.module(), "assert fail");
    if deciders.iter().any(|decider| reads_output(decider, name) && is_test(decider)) {
        return false;
    }
    let is_explicit = task.is_retried() || task.keyword("failed_when").is_some();
    let rejects_failure = ends_retries(task, &command_result(Some(1), None)) == Ok(Some(false));
    let verb = pipeline.call.verb.as_deref().unwrap_or_default();
    let is_only_a_gate = || {
        let is_check = is_one_of(verb, "wait rollout")
            || (verb == "get" && !pipeline.writes_file() && task.keyword("register").is_none());
        is_check && task.is_gate() && !task.scope.is_rescuer
    };
    (is_explicit && rejects_failure)
        || deciders.iter().any(|decider| reads_status(decider, name))
        || is_only_a_gate()
}
