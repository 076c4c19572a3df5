//! Hints: one sentence, then the YAML to write.

use serde_json::Value;

use super::{
    Context, cel,
    creation::{Target, creations},
};
use crate::{Call, Task};
use text::secret::conceal;
use text::yaml::{self, Dialect};

/// An option of the module. One that is null is left out.
type Setting = (&'static str, Value);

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

/// A `kube_converge` task.
pub fn check(name: &str, settings: &[Setting]) -> String {
    let given = settings.iter().filter(|(_, value)| !value.is_null());
    let lines = given.map(|(key, value)| format!("\n  {key}: {}", flow(value)));
    format!("kube_converge:\n  check: {name}{}", lines.collect::<String>())
}

/// The hint with the cluster that `task` names in each of its checks, or they would gate another.
pub fn on_cluster_of(task: &Task, hint: &str) -> String {
    let words =
        task.script().into_iter().flat_map(|script| script.commands()).flat_map(|command| &command.words);
    let exported = words.filter_map(|word| word.text.strip_prefix("KUBECONFIG=")).last();
    let mut cluster = String::new();
    for (option, flag, fallback) in
        [("kubeconfig", "kubeconfig", exported), ("context", "context", None), ("host", "server", None)]
    {
        let mut given = Vec::from_iter(task.calls.iter().map(|call| call.value(flag).or(fallback)));
        given.extend(
            task.option(option).filter(|_| task.is_info()).map(|value| value.as_str().or(Some("\n"))),
        );
        given.dedup();
        let value = match given[..] {
            [] | [None] => continue,
            [Some(only)] if !only.contains('\n') => conceal(&flow(&only.into())),
            // The calls differ, or it is a whole kubeconfig.
            _ => "...".to_owned(),
        };
        cluster += &format!("    {option}: {value}\n");
    }
    hint.replace("  kube_converge:\n", &format!("  kube_converge:\n{cluster}"))
}

/// Those that say which objects are meant. One on the status would hide the objects that are not ready.
fn field_selectors(all: &str) -> Setting {
    let kept = Vec::from_iter(all.split(',').filter(|term| !term.is_empty() && !term.contains("status.")));
    ("field_selectors", (!kept.is_empty()).then(|| kept.join(",")).into())
}

/// Null, the only item, or a list.
pub fn one_or_all<'a>(items: impl IntoIterator<Item = &'a str>) -> Value {
    match Vec::from_iter(items) {
        all if all.len() > 1 => all.into(),
        few => few.first().copied().into(),
    }
}

/// The check that waits for what `call` looks at.
pub fn instead_of_call(call: &Call, more: &[Setting]) -> String {
    let (kinds, names) = call.targets();
    if let (true, [name]) = (call.is_about("ns namespace namespaces"), names.as_slice()) {
        return check("namespace", &[("name", (*name).into())]);
    }
    let is_everywhere = call.has("all-namespaces");
    let selection = [
        ("kind", if kinds.is_empty() { "KIND".into() } else { one_or_all(kinds) }),
        ("name", one_or_all(names)),
        ("namespace", call.value("namespace").filter(|_| !is_everywhere).into()),
        ("label_selectors", call.value("selector").into()),
        field_selectors(call.value("field-selector").unwrap_or_default()),
        ("all_namespaces", is_everywhere.then_some(true).into()),
    ];
    check("resource", &[&selection, more].concat())
}

/// The check that waits for what a `k8s_info` task looks at.
pub fn instead_of_info(task: &Task) -> String {
    let condition = task.option("wait_condition").and_then(|condition| {
        let kind = condition["type"].as_str()?;
        let is_false = condition["status"] == false || condition["status"] == "False";
        Some(format!("{kind}{}", if is_false { "=False" } else { "" }))
    });
    resource_of_info(task, ("condition", condition.into()))
}

/// The check that waits for what the `until` of a `k8s_info` task asks, if that can be told.
pub fn instead_of_until(task: &Task) -> Option<String> {
    Some(resource_of_info(task, ("expression", cel::of_until(task)?.into())))
}

fn resource_of_info(task: &Task, goal: Setting) -> String {
    let Target { kind, name, namespace, .. } = Target::in_options(task);
    let selectors = |option| {
        task.option(option).map(|selectors| match selectors {
            Value::Array(all) => all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
            one => one.as_str().unwrap_or_default().to_owned(),
        })
    };
    let settings = [
        ("kind", kind.unwrap_or("KIND").into()),
        ("name", name.into()),
        ("namespace", namespace.into()),
        ("api_version", task.option_text("api_version").into()),
        ("label_selectors", selectors("label_selectors").into()),
        field_selectors(&selectors("field_selectors").unwrap_or_default()),
        goal,
    ];
    check("resource", &settings)
}

/// The check of the Helm release that the nearest installing task before this one has made.
pub fn release_before(context: &Context, task: &Task) -> Option<String> {
    let made =
        [task].into_iter().chain(context.recent(task).take(4)).find_map(|task| creations(task).pop())?;
    Some(check("helm", &[("name", made.release?.into()), ("namespace", made.object.namespace.into())]))
}

/// A value on one line, which Ansible reads back as it is.
fn flow(value: &Value) -> String {
    let is_plain = |text: &str| {
        text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c))
            && yaml::resolve(text, Dialect::Ansible).is_none()
    };
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}
