use super::{Rule, Severity, Violation};
use crate::Task;
use crate::lint::{Context, attempt, hint, pipeline::KubectlPipeline, usage::reads_output};

pub const RULE: Rule = Rule {
    name: "check-without-retry",
    severity: Severity::Warning,
    summary: "A `kubectl get` gate is tried only once",
    explanation: "\
A `get` of one named object whose result nobody uses can only be a gate. With
no retry, one 503 from an API server that is still settling aborts the play,
and so does an object that appears a second later.

Look-ups whose result is used are fine, and so are tasks that may fail, and
`retries` without `until`.",
    faulty: "\
- name: Test the namespace
  command: kubectl get namespace metallb-system",
    fixed: "\
- name: Test the namespace
  command: kubectl get namespace metallb-system
  register: result
  until: result.rc == 0
  retries: 30
  delay: 5",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    if task.is_retried() || task.scope.is_rescuer {
        return None;
    }
    let pipeline = KubectlPipeline::of(task).filter(KubectlPipeline::is_bare)?;
    let call = &pipeline.call;
    let is_named_get = call.is("get") && call.name().is_some();
    let is_gate = task.is_gate()
        && !["ignore-not-found", "watch", "help"].iter().any(|flag| call.has(flag))
        && attempt::waits_for_success(task);
    let reads_own_output = task.register().is_some_and(|name| reads_output(task, name));
    if !is_named_get || !is_gate || reads_own_output || context.is_used_later(task) {
        return None;
    }
    let violation = Violation::new(
        task.module_position(),
        "this gate is tried once, so one API error or a late object aborts the play",
        "Retry it:",
        &hint::retry(task, "RESULT.rc == 0"),
    );
    Some(violation.or("Or write:", hint::nearest(task)))
}
