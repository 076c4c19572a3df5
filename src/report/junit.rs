//! The result as a JUnit report, one test case for each check.

use super::{CheckReport, Ending, Report};
use health::verdict::{Status, Verdict, reason};
use text::printable;

pub fn render(report: &Report) -> String {
    // A run that did not conclude must not look like a suite with no failures.
    let run = (report.ending != Ending::Concluded).then(|| {
        CheckReport::new(
            "run",
            "kube-converge".to_owned(),
            Verdict::unknown(reason::NOT_CONCLUDED, report.msg()),
        )
    });
    let checks: Vec<_> = run.iter().chain(&report.checks).collect();
    let with = |element| checks.iter().filter(|check| outcome(check) == Some(element)).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"kube-converge\" \
         tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3}\">\n\
         {}  </testsuite>\n</testsuites>\n",
        checks.len(),
        with("failure"),
        with("error"),
        with("skipped"),
        report.elapsed.as_secs_f64(),
        checks.iter().map(|check| test_case(check)).collect::<String>(),
    )
}

fn outcome(check: &CheckReport) -> Option<&'static str> {
    match check.verdict.status {
        Status::Ready => None,
        _ if !check.required => Some("skipped"),
        Status::Unknown => Some("error"),
        Status::Pending | Status::Failed => Some("failure"),
    }
}

fn test_case(check: &CheckReport) -> String {
    let verdict = &check.verdict;
    let mut xml = format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\">\n",
        check.check,
        escape(&check.title()),
        check.elapsed.as_secs_f64()
    );
    if let Some(element) = outcome(check) {
        let message = escape(&format!("{}: {}", verdict.reason, verdict.message));
        let kind = if check.required {
            format!(" type=\"{}\"", escape(verdict.reason.as_str()))
        } else {
            String::new()
        };
        xml +=
            &format!("      <{element}{kind} message=\"{message}\">{}</{element}>\n", escape(&verdict.hint));
    }
    if !verdict.caveats.is_empty() {
        xml += &format!("      <system-out>{}</system-out>\n", escape(&verdict.warnings().join("; ")));
    }
    xml + "    </testcase>\n"
}

fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
