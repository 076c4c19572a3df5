use super::{Rule, Severity, Violation};
use crate::creation::{Creation, Target, creations};
use crate::lint::{Context, hint};
use crate::{Call, Task, is_one_of};

pub const RULE: Rule = Rule {
    name: "wait-races-creation",
    severity: Severity::Warning,
    summary: "`kubectl wait` on a selector runs just after creation, with no retry",
    explanation: "\
`kubectl wait` exits 1 at once if its selector matches nothing, whatever its
timeout. Pods appear some time after their Deployment was applied, so the task
fails whenever it wins the race.

It is fine if the wait is retried, waits for a deletion, follows another wait,
or selects objects that the apply itself has made.",
    faulty: "\
- name: Install the shop
  command: kubectl apply -f shop.yml
- name: Wait for its pods
  command: kubectl wait pod -l app=shop --for=condition=Ready --timeout=5m",
    fixed: "\
- name: Install the shop
  command: kubectl apply -f shop.yml
- name: Wait for its pods
  kube_converge: { check: resource, kind: Pod, label_selectors: app=shop }",
    check,
};

fn check(context: &Context, task: &Task) -> Option<Violation> {
    let at = task.calls.iter().position(waits_on_selection)?;
    let (call, earlier_calls) = (&task.calls[at], &task.calls[..at]);
    let script = task.script()?;
    let may_retry = script.has_control_flow || script.pipelines.iter().any(|p| p.is_fallback);
    if task.is_retried() || !task.is_gate() || may_retry || sleeps(task) || earlier_calls.iter().any(is_wait)
    {
        return None;
    }
    let races = |made: &Creation| {
        let comes_later = made.is_deferred
            || (call.is_about("po pod pods rs replicaset replicasets") && made.object.may_run_pods());
        comes_later && !made.waits && made.object.may_share_namespace(&Target::in_call(call))
    };
    let since_last_wait = context.recent(task).take(4).take_while(|earlier| !lets_time_pass(earlier));
    let mut made = (earlier_calls.iter().filter_map(Creation::by_call))
        .chain(creations(task).into_iter().filter(|_| task.calls.len() == 1))
        .chain(since_last_wait.flat_map(creations));
    made.find(races)?;
    Some(Violation::new(
        task.module_position(),
        "`kubectl wait` fails at once if nothing matches yet, and what it selects was only just requested",
        "Retry it, or write:",
        &hint::nearest(task).unwrap_or_default(),
    ).or_release(context, task))
}

fn waits_on_selection(call: &Call) -> bool {
    call.is("wait")
        && (call.has("selector") || call.has("all"))
        && call.has("for")
        && !call.is_about_nodes()
        && !call.values("for").any(|goal| is_one_of(goal, "delete create") || goal.starts_with("{{"))
}

fn is_wait(call: &Call) -> bool {
    call.is("wait") || call.is("rollout")
}

fn sleeps(task: &Task) -> bool {
    task.script().is_some_and(|script| script.commands().any(|command| command.program() == "sleep"))
}

/// Whether the pods may well exist by the time that this task is done.
fn lets_time_pass(task: &Task) -> bool {
    let made = creations(task);
    is_one_of(task.module(), "pause wait_for kube_converge")
        || task.is_include()
        || sleeps(task)
        || task.calls.iter().any(is_wait)
        || (task.is_retried() && made.is_empty())
        || task.switch("wait") != Some(false)
        || made.iter().any(|made| made.waits)
}
