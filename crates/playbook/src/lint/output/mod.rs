//! A report in each of the output formats. Text is styled with ANSI codes, for the caller to keep or strip.

mod github;
mod sarif;
mod text;

pub use github::render as github;
pub use text::{explain, list, render as text};

use super::{LintReport, rules::Rule};
use ::text::ascii_json;

pub fn sarif(report: &LintReport, rules: &[&Rule]) -> String {
    json(&sarif::log(report, rules))
}

/// ASCII only, so that nothing from a file can drive a terminal.
pub fn json(value: &impl serde::Serialize) -> String {
    ascii_json(&serde_json::to_string_pretty(value).unwrap_or_default()) + "\n"
}
