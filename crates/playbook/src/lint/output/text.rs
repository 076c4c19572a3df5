//! Findings with their source, and the explanations of the rules.

use anstyle::{AnsiColor, Style};

use crate::lint::{
    Finding, LintReport,
    rules::{Rule, Severity},
};
use text::{count, excerpt, printable};

const BOLD: Style = Style::new().bold();
const FRAME: Style = AnsiColor::Blue.on_default().bold();

pub fn render(report: &LintReport) -> String {
    let findings: String = report.findings.iter().map(annotate).collect();
    let scope = format!("{} in {}", count(report.tasks, "task"), count(report.files, "file"));
    let mut summary = match (report.findings.len(), report.files) {
        (_, 0) => "No Ansible tasks were checked.".to_owned(),
        (0, _) => format!("Checked {scope}: no findings."),
        (n, _) => format!("Checked {scope}: {}.", count(n, "finding")),
    };
    if !report.errors.is_empty() {
        summary += &format!(" {} could not be read.", count(report.errors.len(), "file"));
    }
    if let Some(first) = report.findings.first() {
        summary += &format!("\nFor the reasoning, run `kube-converge lint --explain {}`.", first.rule);
    }
    format!("{findings}{summary}\n")
}

fn annotate(finding: &Finding) -> String {
    let Finding { rule, line, column, .. } = finding;
    let color = match finding.severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
    };
    let width = (line + finding.excerpt.len()).to_string().len();
    let margin = " ".repeat(width);
    let mut lines = vec![format!(
        "{BOLD}{}:{line}:{column}:{BOLD:#} {color}{}[{rule}]{color:#}: {}",
        printable(&finding.path),
        finding.severity.as_str(),
        printable(&finding.message),
    )];
    for (number, source) in (*line..).zip(&finding.excerpt) {
        lines.push(format!("{FRAME}{number:width$} |{FRAME:#} {}", printable(source)));
        if let Some(offset) = finding.key_offset.filter(|_| number == *line) {
            let key = source.chars().skip(offset).take_while(|c| *c != ':').count();
            let (indent, marks) = (" ".repeat(offset), "^".repeat(key));
            lines.push(format!("{margin} {FRAME}|{FRAME:#} {indent}{color}{marks}{color:#}"));
        }
    }
    let task = printable(&excerpt(&finding.task, 100));
    lines.push(format!("{margin} {FRAME}={FRAME:#} task: {task}"));
    let hint: Vec<String> = finding.hint.lines().map(printable).collect();
    let hint = hint.join(&format!("\n{margin}         "));
    lines.push(format!("{margin} {FRAME}={FRAME:#} hint: {hint}"));
    lines.join("\n") + "\n\n"
}

pub fn explain(rule: &Rule) -> String {
    let indent = |yaml: &str| yaml.lines().map(|line| format!("    {line}\n")).collect::<String>();
    format!(
        "{BOLD}{}{BOLD:#} ({}): {}\n\n{}\n\n{BOLD}Faulty{BOLD:#}\n\n{}\n{BOLD}Fixed{BOLD:#}\n\n{}\n\
         To accept one finding, add `# noqa: {0}` to its task.\n",
        rule.name,
        rule.severity.as_str(),
        rule.summary,
        rule.explanation,
        indent(rule.faulty),
        indent(rule.fixed),
    )
}

pub fn list(rules: &[&Rule]) -> String {
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| format!("{BOLD}{:width$}{BOLD:#}  {}\n", rule.name, rule.summary);
    rules.iter().map(line).collect()
}
