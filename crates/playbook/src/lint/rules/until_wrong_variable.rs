use super::{Rule, Severity, Violation};
use crate::lint::{Context, hint};
use crate::{
    Task, is_one_of,
    jinja::{Expr, words},
};

pub const RULE: Rule = Rule {
    name: "until-wrong-variable",
    severity: Severity::Error,
    summary: "`until` reads only another task's result",
    explanation: "\
Another task's result does not change while this task is retried. The condition
holds at once, whatever this task finds, or it never does. This usually comes
from copying a task and renaming only `register`.

An `until` that also reads the task's own result is fine.",
    faulty: "\
- name: Wait for the controller
  command: kubectl rollout status deployment/controller
  register: controller
  until: controller.rc == 0
- name: Wait for the speaker
  command: kubectl rollout status daemonset/speaker
  register: speaker
  until: controller.rc == 0",
    fixed: "\
- name: Wait for the speaker
  command: kubectl rollout status daemonset/speaker
  register: speaker
  until: speaker.rc == 0",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let until = task.conditions("until");
    let parts = || until.iter().flat_map(Expr::parts);
    let is_register_hidden = task.keyword("register").is_some() && task.register().is_none();
    if is_register_hidden || parts().any(|part| may_change(task, part)) {
        return None;
    }
    let is_registered = |name: &&str| context.playbook.registrar(name, task).is_some();
    let other = parts().filter_map(Expr::as_name).find(is_registered);
    let other = other.or_else(|| parts().find_map(used_as_result))?;
    let own = match task.register() {
        Some(own) => format!("this task registers `{own}`"),
        None => "this task registers nothing".to_owned(),
    };
    Some(Violation::new(
        task.position_of("until"),
        format!("`until` reads `{other}`, which no retry can change: {own}"),
        "Test the task's own result:",
        &hint::retry(task, "RESULT is succeeded"),
    ))
}

/// Whether this part of the condition may differ from one attempt to the next.
fn may_change(task: &Task, part: &Expr) -> bool {
    let is_own = |word: &str| Some(word) == task.register();
    match part {
        Expr::Unparsed => true,
        Expr::Name(name) => {
            let loop_variable = task.keyword("loop_control").and_then(|c| c.get("loop_var")?.text());
            is_own(name)
                || is_one_of(name, "lookup query q now hostvars vars item _task")
                || name.starts_with("ansible_")
                || Some(name.as_str()) == loop_variable
                || task.option(name).is_some()
                || task.variable(name).is_some_and(|value| value.to_json().to_string().contains("{{"))
        }
        Expr::Call(callee, arguments) if callee.as_name() == Some("template") => {
            arguments.iter().filter_map(Expr::as_text).flat_map(words).any(is_own)
        }
        // These ask the file system of the controller.
        Expr::Test(_, name, _) => is_one_of(name, "exists file directory link"),
        _ => false,
    }
}

/// A variable from outside the file that is used as only a result can be.
fn used_as_result(part: &Expr) -> Option<&str> {
    match part {
        Expr::Test(input, name, _) if is_one_of(name, "success succeeded successful failed") => {
            input.as_name()
        }
        _ => {
            let (base, field) = part.as_field()?;
            base.as_name().filter(|_| is_one_of(field, "rc stdout stdout_lines stderr resources"))
        }
    }
}
