use super::{Rule, Severity, Violation};
use crate::creation::Target;
use crate::lint::{
    Context,
    attempt::{info_result, nothing_found, passes},
    hint,
};
use crate::{
    Task,
    jinja::{Expr, Value},
};

pub const RULE: Rule = Rule {
    name: "info-retry-ignores-result",
    severity: Severity::Error,
    summary: "`k8s_info` is retried only until the call succeeds",
    explanation: "\
`k8s_info` succeeds when it finds nothing, and always returns `resources`. A
retry on its success ends at once. As a gate it passes when the object is
absent, and a task that takes `resources[0]` then fails on an undefined value.

It is fine if the resources are tested, in `until` or before they are indexed.",
    faulty: "\
- name: Wait for the secret
  k8s_info: { kind: Secret, name: admin, namespace: shop }
  register: secret
  until: secret is succeeded
  retries: 30
- name: Keep its data
  set_fact:
    admin: '{{ secret.resources[0].data }}'",
    fixed: "\
- name: Wait for the secret
  k8s_info: { kind: Secret, name: admin, namespace: shop }
  register: secret
  until: secret.resources | default([]) | length > 0
  retries: 30",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let object = Target::in_options(task);
    if !task.is_info()
        || !task.is_retried()
        || object.always_exists()
        || !passes(task, &info_result(Value::Opaque))
    {
        return None;
    }
    let position = task.position_of(if task.keyword("until").is_some() { "until" } else { "retries" });
    let fixed = hint::retry(task, "RESULT.resources | default([]) | length > 0");
    let violation =
        |message: String| Violation::new(position, message, "Retry until there is a resource:", &fixed);
    if !context.is_used_later(task) {
        // With `wait` or `wait_condition`, another rule speaks.
        let is_only_a_gate = task.switch("wait") == Some(false) && task.option("wait_condition").is_none();
        let message = "`k8s_info` succeeds when the object is absent, so this passes without it";
        return (object.name.is_some() && is_only_a_gate && task.is_gate())
            .then(|| violation(message.to_owned()));
    }
    let name = task.register()?;
    let mut readers = context.playbook.readers_of(task);
    let reader = readers.find_map(|reader| match handling(reader, name) {
        Handling::Indexes => Some(Some(reader)),
        Handling::MayTest => Some(None),
        Handling::Neither => None,
    })??;
    let line = reader.node.start.line;
    let message = format!(
        "the retry ends even if nothing was found, and the task on line {line} then indexes `{name}.resources`"
    );
    Some(violation(message).certain_if(context.is_still_to_come(task, &object)))
}

enum Handling {
    Indexes,
    MayTest,
    Neither,
}

/// What a later task does with an empty result.
fn handling(reader: &Task, name: &str) -> Handling {
    let empty = nothing_found();
    let mut guards = reader.conditions("when");
    guards.retain(|guard| guard.reads(name) || *guard == Expr::Unparsed);
    match Expr::all_hold(&guards, name, &empty) {
        Err(_) => return Handling::Indexes,
        Ok(Some(true)) => {}
        Ok(_) => return Handling::MayTest,
    }
    let assertions = reader.conditions("that");
    let is_missing =
        |source: &&str| matches!(Expr::parse(source).evaluate(name, &empty), Err(_) | Ok(Value::Undefined));
    match Expr::all_hold(&assertions, name, &empty) {
        Err(_) => Handling::Indexes,
        _ if !assertions.is_empty() => Handling::MayTest,
        _ if reader.jinja_on_entry().iter().any(is_missing) => Handling::Indexes,
        _ if reader.module() == "debug" => Handling::Neither,
        _ => Handling::MayTest,
    }
}
