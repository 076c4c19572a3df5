use super::{Rule, Severity, Violation};
use crate::lint::{Context, attempt::ends_retries, hint};
use crate::{
    Task,
    jinja::{Expr, Value},
};

pub const RULE: Rule = Rule {
    name: "retry-defeated",
    severity: Severity::Error,
    summary: "`failed_when: false` makes the first attempt a success",
    explanation: "\
Ansible applies `failed_when` before it decides whether to retry. With
`failed_when: false` every attempt has succeeded, so `retries` alone and
`until: result is succeeded` both stop after one run.

An `until` on `rc` or on the output is fine. To retry and then go on whatever
happened, use `ignore_errors: true`.",
    faulty: "\
- name: Wait for the CRD
  command: kubectl wait --for=condition=Established crd/widgets.example.com
  register: crd
  until: crd is succeeded
  retries: 30
  failed_when: false",
    fixed: "\
- name: Wait for the CRD
  command: kubectl wait --for=condition=Established crd/widgets.example.com
  register: crd
  until: crd is succeeded
  retries: 30",
    check,
};

fn check(_: &Context, task: &Task) -> Option<Violation> {
    if !task.is_retried() || !task.never_fails() {
        return None;
    }
    let failure = Value::record([("failed", Value::Bool(true))]);
    let until = task.conditions("until");
    let holds_anyway = Expr::all_hold(&until, hint::result_name(task), &failure) == Ok(Some(true));
    if ends_retries(task, &failure) != Ok(Some(true)) || (holds_anyway && !until.is_empty()) {
        return None;
    }
    Some(Violation::new(
        task.position_of("failed_when"),
        "`failed_when: false` makes the first attempt a success, so the task is never retried",
        "Remove `failed_when`. If the play should go on after the last attempt, write:",
        &format!("{}\nignore_errors: true", hint::retry(task, "RESULT is succeeded")),
    ))
}
