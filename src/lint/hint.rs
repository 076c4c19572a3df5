//! Hints: one sentence, then the YAML to write.

use serde_json::Value;

use super::creation::Object;
use crate::playbook::{Call, Task};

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
    let given = |key, default| {
        scalar(task.keyword(key).and_then(|n| n.text()).filter(|t| *t != "0").unwrap_or(default))
    };
    format!(
        "register: {name}\nuntil: {}\nretries: {}\ndelay: {}",
        until.replace("RESULT", name),
        given("retries", "30"),
        given("delay", "5"),
    )
}

/// A `kube_converge` task, without the options that have no value.
pub fn check(options: &[(&str, Option<&str>)]) -> String {
    let given = options.iter().filter_map(|(key, value)| Some((key, (*value)?)));
    let lines = given.map(|(key, value)| format!("\n  {key}: {}", scalar(value)));
    format!("kube_converge:{}", lines.collect::<String>())
}

fn resource(object: Object, more: &[(&str, Option<&str>)]) -> String {
    let target = [
        ("check", Some("resource")),
        ("kind", object.kind.or(Some("KIND"))),
        ("name", object.name),
        ("namespace", object.namespace),
    ];
    check(&[&target, more].concat())
}

/// The check that waits for what `call` looks at.
pub fn instead_of_call(call: &Call, more: &[(&str, Option<&str>)]) -> String {
    if call.is_about("ns namespace namespaces") && call.name().is_some() {
        return check(&[("check", Some("namespace")), ("name", call.name())]);
    }
    let is_everywhere = call.has("all-namespaces");
    let selection =
        [("label_selectors", call.value("selector")), ("all_namespaces", is_everywhere.then_some("true"))];
    let mut object = Object::in_call(call);
    object.namespace = object.namespace.filter(|_| !is_everywhere);
    resource(object, &[&selection, more].concat())
}

/// The check that waits for what a `k8s_info` task looks at.
pub fn instead_of_info(task: &Task) -> String {
    let selectors = task.option("label_selectors").map(|selectors| match selectors {
        Value::Array(all) => all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
        one => one.as_str().unwrap_or_default().to_owned(),
    });
    let condition = task.option("wait_condition").and_then(|condition| {
        let kind = condition["type"].as_str()?;
        let is_false = condition["status"] == false || condition["status"] == "False";
        Some(format!("{kind}{}", if is_false { "=False" } else { "" }))
    });
    let more = [
        ("api_version", task.option_text("api_version")),
        ("label_selectors", selectors.as_deref()),
        ("condition", condition.as_deref()),
    ];
    resource(Object::in_options(task), &more)
}

fn scalar(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=".contains(c);
    match text.starts_with(char::is_alphanumeric) && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => Value::from(text).to_string(),
    }
}
