//! Workflow commands, which GitHub Actions shows beside the code.

use crate::lint::LintReport;
use text::printable;
use text::yaml::Position;

pub fn render(report: &LintReport) -> String {
    let findings = report.findings.iter().map(|finding| {
        let position = Position { line: finding.line, column: finding.column };
        let message = format!("{}\n{}", finding.message, finding.hint);
        command(finding.severity.as_str(), &finding.path, Some(position), finding.rule, &message)
    });
    let errors = report.errors.iter().map(|unreadable| {
        let (path, error) = (unreadable.path.to_string_lossy(), &unreadable.error);
        command("error", &path, error.position(), "unreadable", error.cause())
    });
    findings.chain(errors).collect()
}

fn command(level: &str, path: &str, at: Option<Position>, title: &str, message: &str) -> String {
    let file = escape(path).replace(':', "%3A").replace(',', "%2C");
    let place = at.map(|at| format!(",line={},col={}", at.line, at.column)).unwrap_or_default();
    format!("::{level} file={file}{place},title={title}::{}\n", escape(message))
}

fn escape(text: &str) -> String {
    let lines = text.split('\n').map(|line| printable(line).replace('%', "%25"));
    lines.collect::<Vec<_>>().join("%0A")
}
