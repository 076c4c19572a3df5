//! What Ansible would make of one attempt at a task, given the module's result.

use crate::{
    Task,
    jinja::{Abort, Expr, Value},
};

/// The result of `command` or `shell`. `None` stands for a part that is unknown.
pub fn command_result(rc: Option<u8>, stdout: Option<&str>) -> Value {
    let text = |text: &str| Value::Text(text.to_owned());
    let lines = |stdout: &str| Value::List(stdout.lines().map(text).collect());
    Value::record([
        ("rc", rc.map_or(Value::Opaque, |rc| Value::Number(rc.into()))),
        ("failed", rc.map_or(Value::Opaque, |rc| Value::Bool(rc != 0))),
        ("stdout", stdout.map_or(Value::Opaque, text)),
        ("stdout_lines", stdout.map_or(Value::Opaque, lines)),
    ])
}

/// The result of `k8s_info`, which succeeds whatever it finds.
pub fn info_result(resources: Value) -> Value {
    Value::record([
        ("failed", Value::Bool(false)),
        ("api_found", Value::Bool(true)),
        ("resources", resources),
    ])
}

pub fn nothing_found() -> Value {
    info_result(Value::List(Vec::new()))
}

fn holds(task: &Task, keyword: &str, result: &Value) -> Result<Option<bool>, Abort> {
    Expr::all_hold(&task.conditions(keyword), task.register().unwrap_or_default(), result)
}

fn fails(task: &Task, result: &Value) -> Option<bool> {
    match task.keyword("failed_when") {
        Some(_) => holds(task, "failed_when", result).unwrap_or(Some(true)),
        None => result.field("failed").truth().unwrap_or(None),
    }
}

/// Whether the retries end with this result. `failed_when` is applied first.
pub fn ends_retries(task: &Task, result: &Value) -> Result<Option<bool>, Abort> {
    let failed = fails(task, result);
    if task.keyword("until").is_none() {
        return Ok(failed.map(|failed| !failed));
    }
    let mut result = result.clone();
    if let Value::Record(fields) = &mut result {
        fields.insert("failed".to_owned(), failed.map_or(Value::Opaque, Value::Bool));
    }
    holds(task, "until", &result)
}

/// Whether the task is sure to stop with this result, and report success.
pub fn passes(task: &Task, result: &Value) -> bool {
    fails(task, result) == Some(false) && ends_retries(task, result) == Ok(Some(true))
}

/// Whether `until` is sure to reject a failed attempt, and can accept one that worked.
pub fn waits_for_success(task: &Task) -> bool {
    let after = |rc| ends_retries(task, &command_result(Some(rc), None));
    after(1) == Ok(Some(false)) && matches!(after(0), Ok(Some(true) | None))
}
