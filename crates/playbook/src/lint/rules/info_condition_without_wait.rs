use super::{Rule, Severity, Violation};
use crate::Task;
use crate::lint::{Context, hint};

pub const RULE: Rule = Rule {
    name: "info-condition-without-wait",
    severity: Severity::Error,
    summary: "`k8s_info` has `wait_condition` and no `wait: true`",
    explanation: "\
`k8s_info` reads `wait_condition` only if `wait` is true. Without it, the task
looks once and reports ok, whatever the condition is.

It is fine if `until` tests the status as well.",
    faulty: "\
- name: Wait for the nodes
  k8s_info:
    kind: Node
    wait_condition: { type: Ready }",
    fixed: "\
- name: Wait for the nodes
  kube_converge: { check: resource, kind: Node, condition: Ready }",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let action = task.action.as_ref().filter(|action| task.is_info() && !action.has_hidden_options)?;
    let ignores_condition = task.option("wait_condition").is_some() && task.switch("wait") == Some(false);
    let until = task.keyword("until").map(|until| until.to_json().to_string());
    if !ignores_condition || until.is_some_and(|until| until.contains("status")) {
        return None;
    }
    let mut defaults = context.project.handed_down("module_defaults", context.path).into_iter();
    if !action.options.contains_key("wait") && defaults.any(|all| all.to_string().contains("\"wait\":")) {
        return None;
    }
    let violation = Violation::new(
        task.module_position(),
        "`wait_condition` is ignored without `wait: true`, so this never waits for it",
        "Add this option:",
        "wait: true",
    );
    Some(violation.or("Or use a wait that also fails if the object never appears:", hint::nearest(task)))
}
