use super::{Rule, Severity, Violation};
use crate::lint::{Context, hint};
use crate::{Call, Task, wait::Check};

pub const RULE: Rule = Rule {
    name: "no-subcommand",
    severity: Severity::Error,
    summary: "kubectl has flags but no verb",
    explanation: "\
Without a verb, kubectl prints its help and exits 0. It never asks the cluster,
so the task passes whatever state the cluster is in.

A bare `kubectl` that probes for the binary is fine, and so is a command in
which a variable may hold the verb.",
    faulty: "\
- name: Test the namespace
  command: k3s kubectl -n metallb-system",
    fixed: "\
- name: Test the namespace
  kube_converge: { check: namespace, name: metallb-system }",
    check,
};

fn check(_: &Context, task: &Task) -> Option<Violation> {
    let call = task.calls.iter().find(|call| lacks_verb(call))?;
    let fixed = match call.value("namespace") {
        Some(name) => Check::new("namespace").with("name", name),
        None => Check::new("api"),
    };
    Some(Violation::new(
        task.module_position(),
        "kubectl has flags but no verb, so it prints its help and exits 0 without asking the cluster",
        "Add the verb, such as `get`, or write:",
        &hint::check(task, &fixed),
    ))
}

fn lacks_verb(call: &Call) -> bool {
    let is_probe = call.flags.is_empty() || ["help", "version", "client"].iter().any(|f| call.has(f));
    call.verb.is_none() && !call.has_hidden_arguments && !is_probe
}
