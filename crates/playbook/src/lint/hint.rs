//! Hints: one sentence, then the YAML to write.

use super::Context;
use crate::{
    Task,
    creation::creations,
    wait::{Check, Wait, flow},
};
use text::yaml;

pub fn with_yaml(advice: &str, yaml: &str) -> String {
    let lines = yaml.lines().map(|line| format!("\n  {line}"));
    format!("{advice}{}", lines.collect::<String>())
}

/// The name of the task's result, or one to give it.
pub fn result_name(task: &Task) -> &str {
    task.register().unwrap_or("result")
}

/// The four keywords of a retry. `RESULT` in `until` stands for the task's result.
pub fn retry(task: &Task, until: &str) -> String {
    let name = result_name(task);
    let given = |key, default: u8| {
        flow(
            &task.keyword(key).map(yaml::Node::to_json).filter(|value| *value != 0).unwrap_or(default.into()),
        )
    };
    format!(
        "register: {name}\nuntil: {}\nretries: {}\ndelay: {}",
        until.replace("RESULT", name),
        given("retries", 30),
        given("delay", 5),
    )
}

/// A `kube_converge` task, on the cluster that `task` names.
pub fn check(task: &Task, check: &Check) -> String {
    let cluster = Wait::read(task).map(|wait| wait.cluster).unwrap_or_default();
    with_yaml("kube_converge:", &check.shown(&cluster).join("\n"))
}

/// The check of the objects that `task` looks at. None if it could not keep the task's filter.
pub fn nearest(task: &Task) -> Option<String> {
    let wait = Wait::read(task).filter(|wait| !wait.is_filtered && !wait.check.is("api"))?;
    Some(check(task, &wait.check))
}

/// The check that says just what `task` says.
pub fn exact(task: &Task) -> Option<String> {
    Wait::read(task).filter(|wait| wait.doubts.is_empty()).map(|wait| check(task, &wait.check))
}

/// The check of the Helm release that the nearest installing task before this one has made.
pub fn release_before(context: &Context, task: &Task) -> Option<String> {
    let made =
        [task].into_iter().chain(context.recent(task).take(4)).find_map(|task| creations(task).pop())?;
    Some(check(
        task,
        &Check::new("helm").with("name", made.release?).with("namespace", made.object.namespace),
    ))
}
