use serde_json::Value;

use super::{Rule, Severity, Violation};
use crate::lint::{Context, hint};
use crate::options;
use playbook::{Action, Task, jinja::is_templated};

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
    mended: "\
- name: Wait for the namespace
  kube_converge: { check: namespace, name: shop, timeout: 60 }",
    check,
};

fn check(_: &Context, task: &Task) -> Option<Violation> {
    let action = task.action.as_ref()?;
    let invalid = (action.module == "kube_converge").then(|| refusal(action))??;
    Some(Violation::new(
        task.module_position(),
        format!("the module would refuse this task: {invalid}"),
        "`ansible-doc converge.k8s.kube_converge` lists the options. A valid task looks like this:",
        &hint::check("resource", &[("kind", "Deployment".into()), ("name", "web".into())]),
    ))
}

/// Why the module would refuse these options.
pub fn refusal(action: &Action) -> Option<options::Invalid> {
    match action.has_hidden_options {
        true => None,
        false => options::validate(&action.options, &is_unknown).err(),
    }
}

fn is_unknown(value: &Value) -> bool {
    value.as_str().is_some_and(|text| is_templated(text) || text.starts_with("$ANSIBLE_VAULT;"))
}
