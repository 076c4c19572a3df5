//! A report in each of the output formats.

mod github;
mod sarif;
mod text;

pub use text::{explain, list};

use super::{LintReport, rules::Rule};
use ::text::ascii_json;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Annotated source, for people
    Text,
    /// One object with `findings` and `errors`
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// Text is styled with ANSI codes, for `anstream` to keep or strip.
pub fn render(report: &LintReport, rules: &[&Rule], format: Format) -> String {
    match format {
        Format::Text => text::render(report),
        Format::Json => json(report),
        Format::Github => github::render(report),
        Format::Sarif => json(&sarif::log(report, rules)),
    }
}

/// ASCII only, so that nothing from a file can drive a terminal.
fn json(value: &impl serde::Serialize) -> String {
    ascii_json(&serde_json::to_string_pretty(value).unwrap_or_default()) + "\n"
}
