//! What `uri` and `wait_for` wait for.

use serde_json::Value;

use super::{
    Check, Wait,
    check::one_or_all,
    until::{self, Until, whole_number, without},
};
use crate::{
    Task, is_one_of,
    jinja::{Expr, Piece, mask},
};

const DEFAULT_WAIT_FOR_TIMEOUT: u32 = 300;
/// The longest that the module waits for one response, in seconds.
const LONGEST_RESPONSE: u64 = 30;
const REDIRECTS: [u64; 5] = [301, 302, 303, 307, 308];

pub fn read_wait_for(task: &Task, wait: &mut Wait) {
    wait.allow_options(task, "host port state timeout delay sleep connect_timeout");
    if !task.option("state").is_none_or(|state| state == "started" || state == "present") {
        wait.doubt("The `tcp` check only waits for a port to open.");
    }
    if task.option("delay").is_some_and(|delay| number(delay) != Some(0)) {
        wait.doubt("Its `delay` may be there to let an old server stop, and the module would look at once.");
    }
    if !Until::of(task).parts.is_empty() {
        wait.doubt(until::UNREADABLE);
    }
    let host = task.option("host").cloned().unwrap_or("127.0.0.1".into());
    wait.check = Check::new("tcp").with("address", host).with("port", task.option("port").cloned());
    wait.set_timeout(task, task.option("timeout").cloned().unwrap_or(DEFAULT_WAIT_FOR_TIMEOUT.into()));
}

pub fn read_uri(task: &Task, wait: &mut Wait) {
    let known =
        "url method status_code validate_certs ca_path headers return_content follow_redirects timeout";
    wait.allow_options(task, known);
    if task
        .option("method")
        .is_some_and(|method| method.as_str().is_none_or(|name| name.to_uppercase() != "GET"))
    {
        wait.doubt("The `http` check only sends GET.");
    }
    if task.option("timeout").is_some_and(|seconds| number(seconds).is_none_or(|n| n > LONGEST_RESPONSE)) {
        wait.doubt(format!(
            "It may wait longer for one response than the module's {LONGEST_RESPONSE} seconds."
        ));
    }
    let headers = task.option("headers").and_then(Value::as_object);
    let has_host = headers.is_some_and(|all| all.keys().any(|name| name.eq_ignore_ascii_case("host")));
    if has_host && !task.option_text("url").is_some_and(|url| url.starts_with("http://")) {
        wait.doubt("The module would also take its `Host` header for the name in the certificate.");
    }
    let (statuses, text) = expectation(task).unwrap_or_else(|| {
        wait.doubt(until::UNREADABLE);
        (Vec::new(), Value::Null)
    });
    // The module follows a redirect unless its status is one that passes.
    let follows = task
        .option("follow_redirects")
        .is_none_or(|how| how == true || is_one_of(how.as_str().unwrap_or("no"), "safe all urllib2 yes"));
    if follows == statuses.iter().any(|status| REDIRECTS.contains(status)) {
        wait.doubt("It treats a redirect in another way than the module would.");
    }
    let insecure = insecure(task).unwrap_or_else(|| {
        wait.doubt("Its `validate_certs` cannot be turned into `insecure`.");
        Value::Null
    });
    wait.check = Check::new("http")
        .with("url", task.option("url").cloned())
        .with("headers", task.option("headers").cloned())
        .with("ca_bundle", task.option("ca_path").cloned())
        .with("insecure", insecure)
        .with("status", one_or_all(statuses))
        .with("contains", text);
    wait.set_timeout(task, 0.into());
}

/// The statuses that satisfy both `status_code` and `until`, and the text that the body must hold.
fn expectation(task: &Task) -> Option<(Vec<u64>, Value)> {
    let mut statuses: Vec<u64> = match task.option("status_code") {
        None => vec![200],
        Some(Value::Array(all)) => all.iter().map(number).collect::<Option<_>>()?,
        Some(Value::String(all)) => {
            all.split(',').map(|one| one.trim().parse().ok()).collect::<Option<_>>()?
        }
        Some(one) => vec![number(one)?],
    };
    let until = Until::of(task);
    let is_status = |expr: &Expr| until.is_field(without(expr, "int"), "status");
    let is_body = |expr: &Expr| {
        until.is_field(until::without_empty_default(expr), "content")
            && task.switch("return_content") == Some(true)
    };
    let mut text = Value::Null;
    for part in &until.parts {
        match part {
            _ if until::defined(part).is_some_and(|field| is_status(field) || is_body(field)) => {}
            Expr::Binary(left, "==", right) if is_status(left) => {
                let wanted = whole_number(right)?;
                statuses.retain(|status| *status == wanted);
            }
            Expr::Binary(left, "in", right) if is_status(left) => {
                let Expr::List(items) = &**right else { return None };
                let wanted: Vec<_> = items.iter().map(whole_number).collect::<Option<_>>()?;
                statuses.retain(|status| wanted.contains(status));
            }
            Expr::Binary(needle, "in", body) if is_body(body) && text.is_null() => {
                text = until.text_value(needle)?
            }
            _ => return None,
        }
    }
    (!statuses.is_empty()).then_some((statuses, text))
}

fn insecure(task: &Task) -> Option<Value> {
    if let Some(validates) = task.option("validate_certs").map_or(Some(true), crate::as_bool) {
        return Some((!validates).then_some(true).into());
    }
    match mask(task.option_text("validate_certs")?.trim())[..] {
        [Piece::Text(""), Piece::Expression(source), Piece::Text("")] if !source.contains("omit") => {
            let inner = source[2..source.len() - 2].trim_matches(['-', '+']).trim();
            Some(format!("{{{{ not ({inner}) | bool }}}}").into())
        }
        _ => None,
    }
}

fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}
