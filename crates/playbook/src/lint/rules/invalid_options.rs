use super::{Rule, Severity, Violation};
use crate::lint::{Context, hint};
use crate::{Task, wait::Check};

pub const RULE: Rule = Rule {
    name: "invalid-options",
    severity: Severity::Error,
    summary: "The `kube_converge` module would refuse this task",
    explanation: "\
The options of every `kube_converge` task are put through the module's own
validation, so that a mistake shows before the play has run for ten minutes.

Templated values are accepted. `args` and the `module_defaults` of the same
file are taken into account.",
    faulty: "\
- name: Wait for the namespace
  kube_converge: { check: namespace, name: shop, timout: 60 }",
    fixed: "\
- name: Wait for the namespace
  kube_converge: { check: namespace, name: shop, timeout: 60 }",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let action = task.action.as_ref()?;
    let invalid = (action.module == "kube_converge").then(|| action.refusal(context.validate))??;
    Some(Violation::new(
        task.module_position(),
        format!("the module would refuse this task: {invalid}"),
        "`ansible-doc converge.k8s.kube_converge` lists the options. A valid task looks like this:",
        &hint::check(task, &Check::new("resource").with("kind", "Deployment").with("name", "web")),
    ))
}
