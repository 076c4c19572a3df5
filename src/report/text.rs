//! The result as a person reads it. Colours are stripped by the stream where they are unwanted.

use anstyle::{AnsiColor, Style};

use super::{CheckReport, Ending, Report, tree};
use health::verdict::{Status, reason};
use text::{printable, without_ci_commands};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
const INDENT: &str = "  ";

pub fn colour(status: Status) -> Style {
    let colour = match status {
        Status::Ready => AnsiColor::Green,
        Status::Pending => AnsiColor::Yellow,
        Status::Unknown => AnsiColor::Magenta,
        Status::Failed => AnsiColor::Red,
    };
    colour.on_default()
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

pub fn mark(status: Status) -> String {
    match status {
        Status::Ready => paint(colour(status), "✓"),
        Status::Unknown => paint(colour(status), "?"),
        Status::Pending | Status::Failed => paint(colour(Status::Failed), "✗"),
    }
}

/// Lines that fit a terminal, or are left whole for a pipe.
pub struct Page {
    text: String,
    width: Option<usize>,
}

impl Page {
    /// `first` and `rest` are what the first and the following lines begin with.
    pub fn line(&mut self, first: &str, rest: &str, text: &str) {
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(first)
            .subsequent_indent(rest);
        for line in textwrap::wrap(text, options) {
            // A long word may be broken just before a command to a CI system.
            self.text += &without_ci_commands(&line);
            self.text.push('\n');
        }
    }

    pub fn hint(&mut self, indent: &str, hint: &str) {
        if !hint.is_empty() {
            let text = format!("{} {}", paint(AnsiColor::Cyan.on_default(), "hint:"), printable(hint));
            self.line(indent, &format!("{indent}      "), &text);
        }
    }

    fn check(&mut self, check: &CheckReport) {
        let verdict = &check.verdict;
        let optional = if check.required { String::new() } else { paint(DIM, " (optional)") };
        let (title, reason) =
            (paint(BOLD, &check.title()), paint(colour(verdict.status), verdict.reason.as_str()));
        let head = format!("{} {title}{optional}: {reason}", mark(verdict.status));
        if verdict.is_ready() {
            return self.line("", INDENT, &format!("{head}: {}", printable(&verdict.message)));
        }
        self.line("", INDENT, &head);
        if let Some(problems) = &verdict.problems {
            // The cause may be the check's own, as when a release has failed.
            if problems.listed.first().is_none_or(|first| first.verdict.reason != verdict.reason) {
                self.line(INDENT, INDENT, &printable(&verdict.message));
                self.hint(INDENT, &verdict.hint);
            }
            return tree::problems(self, problems);
        }
        self.line(INDENT, INDENT, &printable(&verdict.message));
        tree::chain(self, verdict, INDENT);
        tree::log(self, verdict, INDENT);
        self.hint(INDENT, &verdict.hint);
    }

    fn warning(&mut self, indent: &str, warning: &str) {
        let text = format!("{} {}", paint(colour(Status::Pending), "warning:"), printable(warning));
        self.line(indent, &format!("{indent}{INDENT}"), &text);
    }
}

pub fn render(report: &Report, width: Option<usize>) -> String {
    let mut page = Page { text: String::new(), width };
    for check in &report.checks {
        page.check(check);
        check.verdict.warnings().iter().for_each(|warning| page.warning(INDENT, warning));
    }
    report.warnings.iter().for_each(|warning| page.warning("", warning));
    let (status, outcome) = match (&report.ending, report.rc()) {
        (Ending::Refused(cause) | Ending::Broken(cause), _) => {
            let error = paint(colour(Status::Failed).bold(), "error:");
            page.line("", INDENT, &format!("{error} {}", printable(cause)));
            return page.text;
        }
        (Ending::Interrupted(signal), _) => (Status::Failed, format!("Interrupted by {signal}")),
        (Ending::Concluded, 0) => (Status::Ready, "Converged".to_owned()),
        (Ending::Concluded, 3) => (Status::Unknown, "Could not observe the cluster".to_owned()),
        (Ending::Concluded, _) => (Status::Failed, "Not converged".to_owned()),
    };
    if let Some(check) = report.blockers().first() {
        let reason = &check.verdict.reason;
        let is_listed = reason::KNOWN.iter().any(|(word, _)| *word == reason.as_str());
        let anchor = if is_listed { reason.as_str().to_lowercase() } else { "other-reasons".to_owned() };
        page.line(
            "",
            INDENT,
            &paint(DIM, &format!("The manual explains {reason} at docs/reasons.md#{anchor}")),
        );
    }
    let outcome = paint(colour(status).bold(), &outcome);
    page.line("", "", &format!("{outcome}: {} after {:.1} s", report.tally(), report.elapsed.as_secs_f64()));
    page.text
}
