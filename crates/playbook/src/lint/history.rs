//! What the tasks around a check have put into the cluster, or required of it.

use super::{
    Context,
    attempt::{ends_retries, nothing_found},
};
use crate::{
    Call, Task,
    creation::{Creation, Target, creations},
};

/// How many tasks back still counts as just before.
const RECENT: usize = 8;

impl Context<'_> {
    pub fn recent(&self, task: &Task) -> impl Iterator<Item = &Task> {
        self.playbook.before(task).take(RECENT)
    }

    /// Whether a task just before may have created the object.
    pub fn may_have_created(&self, task: &Task, object: &Target) -> bool {
        let mut made = self.recent(task).flat_map(creations);
        made.any(|made| !made.is_deferred && made.object.may_be(object))
    }

    /// Whether a task just before has asked for something that the object may yet have to come from.
    /// Otherwise it may have been there for long, as in an upgrade.
    pub fn is_still_to_come(&self, task: &Task, object: &Target) -> bool {
        if object.is_node() {
            return false;
        }
        let is_pod = object.kind.is_some_and(|kind| kind.to_lowercase().starts_with("po"));
        // A chart or a manifest may hold the object itself. A template is more often an operator's input.
        let installs = self.recent(task).filter(|earlier| earlier.option("template").is_none());
        let may_be_installed = installs.flat_map(creations).any(|made| made.object.may_be(object));
        let leads_to_it = |made: &Creation| {
            let is_named_after =
                made.object.name.zip(object.name).is_some_and(|(own, its)| its.starts_with(own));
            let by_operator = made.object.is_custom() && (is_named_after || !may_be_installed);
            let by_controller = by_operator || (is_pod && made.object.may_run_pods());
            !made.waits && made.object.may_share_namespace(object) && (made.is_deferred || by_controller)
        };
        self.recent(task).flat_map(creations).any(|made| leads_to_it(&made))
    }

    /// Whether an earlier task has made the object, or required it.
    pub fn has_seen(&self, task: &Task, object: &Target) -> bool {
        self.playbook.before(task).take(3 * RECENT).any(|earlier| {
            let made = creations(earlier);
            made.iter().any(|made| made.object.is(object)) || self.requires(earlier, object)
        })
    }

    /// Whether one of the next tasks fails if the object is missing.
    pub fn is_required_next(&self, task: &Task, object: &Target) -> bool {
        let mut next = self.playbook.tasks[task.index + 1..].iter().take(2);
        next.any(|later| self.requires(later, object))
    }

    fn requires(&self, task: &Task, object: &Target) -> bool {
        // A wait for some status is a gate in its own right, and is judged on its own.
        let is_existence_test = || {
            let mentions_status = task.jinja().iter().any(|source| source.contains("status."));
            let rejects_nothing = ends_retries(task, &nothing_found()) == Ok(Some(false));
            let is_look_up = !task.is_retried() && self.is_output_used_later(task);
            task.switch("wait") == Some(false) && !mentions_status && (rejects_nothing || is_look_up)
        };
        let by_options = match task.module() {
            "kube_converge" => Target::in_options(task).is(object),
            _ => task.is_info() && Target::in_options(task).is(object) && is_existence_test(),
        };
        // Of a list, only `wait` requires that it is not empty.
        let insists = |call: &&Call| call.is("wait") || (call.name().is_some() && !call.is("delete"));
        let by_call = task.calls.iter().filter(insists).any(|call| Target::in_call(call).is(object));
        (by_options || by_call) && task.is_gate()
    }
}
