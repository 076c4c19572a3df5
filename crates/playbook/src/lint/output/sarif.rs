//! SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::Unreadable;
use crate::lint::{Finding, LintReport, rules::Rule};
use text::yaml::Position;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(report: &LintReport, rules: &[&Rule]) -> Value {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "kube-converge",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|rule| descriptor(rule)).collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": report.errors.iter().map(notification).collect::<Value>(),
            }],
            "results": report.findings.iter().map(result).collect::<Value>(),
        }],
    })
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation},
        "help": {"text": format!("{}\n\n{}", rule.explanation, rule.fixed)},
        "defaultConfiguration": {"level": rule.severity},
    })
}

fn result(finding: &Finding) -> Value {
    let position = Position { line: finding.line, column: finding.column };
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": format!("{}\n{}", finding.message, finding.hint)},
        "locations": [location(&finding.path, Some(position))],
    })
}

fn notification(unreadable: &Unreadable) -> Value {
    json!({
        "level": "error",
        "message": {"text": unreadable.error.cause()},
        "locations": [location(&unreadable.path.to_string_lossy(), unreadable.error.position())],
    })
}

fn location(path: &str, position: Option<Position>) -> Value {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(path, ESCAPED));
    let mut location = json!({"artifactLocation": {"uri": uri}});
    if let Some(Position { line, column }) = position {
        location["region"] = json!({"startLine": line, "startColumn": column});
    }
    json!({"physicalLocation": location})
}
