//! The result as Ansible and `--output json` get it.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{CheckReport, Report};
use health::verdict::{Part, Verdict};
use text::{ascii_json, printable};

/// Ansible gives these a meaning of its own.
const RESERVED: [&str; 3] = ["skipped", "results", "items"];

/// One line of ASCII: Ansible splits its input at U+2028 and U+0085 too.
pub fn render(report: &Report) -> String {
    ascii_json(&value(report).to_string())
}

pub fn value(report: &Report) -> Value {
    let rc = report.rc();
    let mut result = json!({
        "changed": false,
        "failed": rc != 0,
        "rc": rc,
        "converged": report.has_converged(),
        "elapsed": seconds(report.elapsed),
        "api_retries": report.api_retries,
        "warnings": report.all_warnings(),
        "msg": report.msg(),
        "hint": printable(report.hint().unwrap_or_default()),
        "checks": report.checks.iter().map(check).collect::<Value>(),
    });
    if let Some((source, server)) = &report.connection {
        result["kubeconfig_source"] = source.as_str().into();
        result["server"] = server.as_str().into();
    }
    if let ([only], true, Some(result)) = (&report.checks[..], report.single, result.as_object_mut()) {
        for (key, detail) in
            details(&only.verdict).into_iter().filter(|(key, _)| !RESERVED.contains(&key.as_str()))
        {
            result.entry(key).or_insert(detail);
        }
    }
    result
}

fn check(check: &CheckReport) -> Value {
    let verdict = &check.verdict;
    let timeline = check.timeline.iter().map(|change| {
        json!({"elapsed": seconds(change.elapsed), "status": change.status, "reason": change.reason})
    });
    json!({
        "id": check.id.clone().unwrap_or_else(|| format!("{}:{}", check.check, check.target)),
        "check": check.check,
        "target": check.target,
        "required": check.required,
        "status": verdict.status,
        "reason": printable(verdict.reason.as_str()),
        "message": printable(&verdict.message),
        "hint": printable(&verdict.hint),
        "elapsed": seconds(check.elapsed),
        "details": details(verdict),
        "timeline": timeline.collect::<Value>(),
    })
}

fn details(verdict: &Verdict) -> Map<String, Value> {
    let mut all = verdict.details.clone();
    let mut add = |key: &str, value| all.insert(key.to_owned(), value);
    if let Some(chain) = &verdict.chain {
        add("chain", json!(chain));
    }
    if let Some(problems) = &verdict.problems {
        add("problems", problems.listed.iter().map(problem).collect());
        add("problem_count", problems.total.into());
    }
    if let Some(log) = verdict.log() {
        add("logs", json!(log));
    }
    let unverified = verdict.unverified_links();
    if !unverified.is_empty() {
        add("unverified", json!(unverified));
    }
    all
}

fn problem(Part { target, verdict }: &Part) -> Value {
    json!({
        "target": printable(target),
        "status": verdict.status,
        "reason": verdict.reason,
        "message": printable(&verdict.message),
        "hint": printable(&verdict.hint),
        "details": details(verdict),
    })
}

fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::verdict::reason;

    #[test]
    fn details_rise_to_the_top_without_replacing_anything() {
        let verdict = Verdict::pending(reason::PENDING, "b")
            .detail("url", "\u{2028}😀\u{7f}")
            .detail("failed", false)
            .detail("items", 1);
        let report =
            Report { single: true, ..Report::of(vec![CheckReport::new("api", "server".into(), verdict)]) };
        let text = render(&report);
        assert!(text.chars().all(|c| matches!(c, ' '..='~')));
        let result: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(result["url"], "\u{2028}😀\u{7f}");
        assert_eq!((&result["failed"], result.get("items")), (&true.into(), None));
    }
}
