use super::{Rule, Severity, Violation};
use crate::creation::Target;
use crate::lint::{
    Context,
    attempt::{info_result, passes},
    hint,
};
use crate::{Task, jinja::Value};

pub const RULE: Rule = Rule {
    name: "info-wait-passes-when-absent",
    severity: Severity::Error,
    summary: "`k8s_info` with `wait` is the only gate",
    explanation: "\
`k8s_info` with `wait: true` fails if the object exists and is not ready. If
the object or its CRD never appears, it reports ok.

It is fine if an earlier task has created that very object, or if the result is
tested. It is only a warning if the object may have been there before the play.",
    faulty: "\
- name: Wait for the controller
  k8s_info: { kind: Deployment, name: controller, namespace: shop, wait: true }",
    fixed: "\
- name: Wait for the controller
  kube_converge: { check: resource, kind: Deployment, name: controller, namespace: shop }",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    if !task.is_info() || task.switch("wait") != Some(true) || !task.is_gate() {
        return None;
    }
    let object = Target::in_options(task);
    if object.always_exists()
        || !passes(task, &info_result(Value::Opaque))
        || context.has_seen(task, &object)
        || context.is_output_used_later(task)
        || context.is_required_next(task, &object)
    {
        return None;
    }
    Some(
        Violation::new(
            task.module_position(),
            "`k8s_info` with `wait` reports ok if the object never appears, and nothing tests what it found",
            "Use a wait that fails on absence:",
            &hint::nearest(task).unwrap_or_default(),
        )
        .or_release(context, task)
        .certain_if(context.is_still_to_come(task, &object)),
    )
}
