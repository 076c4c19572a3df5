use super::{Rule, Severity, Violation};
use crate::creation::Target;
use crate::lint::{
    Context,
    attempt::{ends_retries, nothing_found},
    hint,
    pipeline::{KubectlPipeline, Scenario},
};
use crate::{
    Task, is_one_of,
    jinja::{Expr, Value},
};

pub const RULE: Rule = Rule {
    name: "until-aborts-on-missing",
    severity: Severity::Warning,
    summary: "`until` indexes what may not be there yet",
    explanation: "\
An `until` that raises an error is not retried: the task fails on the spot. So
`resources[0]`, `stdout_lines[0]` and `from_json` abort the wait in just the
case that it was written for, when the object is not there yet.

A guard by length, `is defined` or `default` is fine. `resources is defined`
does not guard an index, because an empty list is defined. It does guard
`resources | length`, which raises an error after a call that has failed.",
    faulty: "\
- name: Wait for the pod
  k8s_info: { kind: Pod, label_selectors: [app=web] }
  register: pods
  until: pods.resources[0].status.phase == 'Running'
  retries: 30",
    fixed: "\
- name: Wait for the pod
  k8s_info: { kind: Pod, label_selectors: [app=web] }
  register: pods
  until: pods.resources[0].status.phase | default('') == 'Running'
  retries: 30",
    check,
};

/// Fields that a controller writes some time after the object was made.
const LATE_FIELDS: &str = "readyReplicas availableReplicas updatedReplicas conditions ingress \
    succeeded containerStatuses";

fn check(context: &Context, task: &Task) -> Option<Violation> {
    task.keyword("until").filter(|_| task.is_retried())?;
    let (cause, guard) = match task.is_info() {
        true => (
            info_cause(context, task).or_else(|| failed_call_cause(task))?,
            "RESULT.resources | default([]) | length > 0",
        ),
        false => (command_cause(context, task)?, "RESULT.rc == 0 and RESULT.stdout | length > 0"),
    };
    let guard = guard.replace("RESULT", hint::result_name(task));
    let conditions = task.keyword("until")?.descendants().filter_map(|node| node.text());
    let conditions = conditions.map(|text| format!("\n  - {}", serde_json::Value::from(text.trim())));
    Some(
        Violation::new(
            task.position_of("until"),
            format!("`until` raises an error {cause}, which ends the task with no retry"),
            "Guard it, and give fields that appear late a `default`:",
            &format!("until:\n  - {guard}{}", conditions.collect::<String>()),
        )
        .or("Or write:", hint::exact(task)),
    )
}

fn info_cause(context: &Context, task: &Task) -> Option<&'static str> {
    if task.switch("wait") != Some(false) || ends_retries(task, &nothing_found()).is_ok() {
        return None;
    }
    let object = Target::in_options(task);
    let until = task.conditions("until");
    let parts = || until.iter().flat_map(Expr::parts);
    let reads = |fields| parts().filter_map(Expr::as_field).any(|(_, field)| is_one_of(field, fields));
    // The spec is there as soon as the object is.
    let reads_own_spec = object.name.is_some()
        && !reads("status")
        && (context.may_have_created(task, &object) || context.recent(task).any(Task::is_include));
    if !(reads_own_spec || object.always_exists() || context.has_seen(task, &object)) {
        return Some("while nothing matches");
    }
    let is_guarded = parts().any(|part| match part {
        Expr::Test(_, name, _) | Expr::Filter(_, name, _) => is_one_of(name, "defined default d"),
        _ => false,
    });
    (reads(LATE_FIELDS) && !is_guarded).then_some("while the status is incomplete")
}

/// The result of a call that fails has no `resources`.
fn failed_call_cause(task: &Task) -> Option<&'static str> {
    let failure = Value::record([("failed", Value::Bool(true)), ("resources", Value::Undefined)]);
    ends_retries(task, &failure).is_err().then_some("if one call fails")
}

fn command_cause(context: &Context, task: &Task) -> Option<&'static str> {
    let pipeline =
        KubectlPipeline::of(task).filter(|pipeline| pipeline.call.is("get") && !pipeline.call.has("raw"))?;
    let (scenario, cause) = match pipeline.call.name() {
        Some(_) if context.has_seen(task, &Target::in_call(&pipeline.call)) => return None,
        Some(_) => (Scenario::CallFails, "while the object is missing"),
        None => (Scenario::NothingMatches, "while nothing matches"),
    };
    ends_retries(task, &pipeline.result(scenario)).is_err().then_some(cause)
}
