//! The details that are worth drawing: a webhook's chain, and the problems of many objects.

use serde_json::{Map, Value};

use super::text::{DIM, Page, colour, mark, paint};
use crate::health::object::{items, string};
use crate::text::printable;
use crate::verdict::Status;

const MOST_PROBLEMS: usize = 25;

/// Draws `details.chain`: links with a `name`, a `note`, an `ok` flag and the links `behind` them.
pub fn chain(page: &mut Page, details: &Map<String, Value>) {
    if let Some(link) = details.get("chain") {
        draw(page, link, "  ", "  ");
    }
}

fn draw(page: &mut Page, link: &Value, branch: &str, trunk: &str) {
    let (name, note) = (printable(string(&link["name"])), string(&link["note"]));
    let line = match link["ok"].as_bool() {
        Some(false) => format!("{name}  {}", paint(colour(Status::Failed), &format!("← {note}"))),
        _ => format!("{name}  {}", paint(DIM, note)),
    };
    let status =
        link["ok"].as_bool().map_or(Status::Unknown, |ok| if ok { Status::Ready } else { Status::Failed });
    let behind = items(&link["behind"]);
    let continuation = if behind.is_empty() { "  " } else { "│ " };
    page.line(&format!("{branch}{} ", mark(status)), &format!("{trunk}{continuation}"), &line);
    for (index, next) in behind.iter().enumerate() {
        let (fork, below) = if index + 1 == behind.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        draw(page, next, &format!("{trunk}{fork}"), &format!("{trunk}{below}"));
    }
}

/// Lists `details.problems`, and tells whether there were any.
pub fn problems(page: &mut Page, details: &Map<String, Value>) -> bool {
    let problems = details.get("problems").map(items).unwrap_or_default();
    let shown = &problems[..problems.len().min(MOST_PROBLEMS)];
    for (index, problem) in shown.iter().enumerate() {
        let line = ["target", "reason", "message"].map(|key| printable(string(&problem[key]))).join(": ");
        page.line("  - ", "    ", &line);
        if let Some(link) = problem["details"].get("chain") {
            draw(page, link, "    ", "    ");
        }
        // Neighbours with one remedy get it once.
        if shown.get(index + 1).is_none_or(|next| next["hint"] != problem["hint"]) {
            page.hint("    ", string(&problem["hint"]));
        }
    }
    let total = details.get("problem_count").and_then(Value::as_u64).unwrap_or_default() as usize;
    if total > shown.len() {
        page.line("  - ", "    ", &format!("and {} more", total - shown.len()));
    }
    !problems.is_empty()
}
