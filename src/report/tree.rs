//! The details that are worth drawing: a webhook's chain, and the problems of many objects.

use super::text::{DIM, Page, colour, mark, paint};
use health::verdict::{Link, Part, Problems, Status, Verdict};
use text::printable;

const MOST_PROBLEMS: usize = 25;

pub fn chain(page: &mut Page, verdict: &Verdict, indent: &str) {
    if let Some(link) = &verdict.chain {
        draw(page, link, indent, indent);
    }
}

pub fn log(page: &mut Page, verdict: &Verdict, indent: &str) {
    let margin = format!("{indent}{} ", paint(DIM, "│"));
    for line in verdict.log().unwrap_or_default() {
        page.line(&margin, &margin, &printable(&line.replace('\t', "    ")));
    }
}

fn draw(page: &mut Page, link: &Link, branch: &str, trunk: &str) {
    let (name, note) = (printable(&link.name), &link.note);
    let line = match link.ok {
        Some(false) => format!("{name}  {}", paint(colour(Status::Failed), &format!("← {note}"))),
        _ => format!("{name}  {}", paint(DIM, note)),
    };
    let status = link.ok.map_or(Status::Unknown, |ok| if ok { Status::Ready } else { Status::Failed });
    let behind = &link.behind;
    let continuation = if behind.is_empty() { "  " } else { "│ " };
    page.line(&format!("{branch}{} ", mark(status)), &format!("{trunk}{continuation}"), &line);
    for (index, next) in behind.iter().enumerate() {
        let (fork, below) = if index + 1 == behind.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        draw(page, next, &format!("{trunk}{fork}"), &format!("{trunk}{below}"));
    }
}

pub fn problems(page: &mut Page, problems: &Problems) {
    let shown = &problems.listed[..problems.listed.len().min(MOST_PROBLEMS)];
    for (index, Part { target, verdict }) in shown.iter().enumerate() {
        page.line("  - ", "    ", &printable(&format!("{target}: {}: {}", verdict.reason, verdict.message)));
        chain(page, verdict, "    ");
        log(page, verdict, "    ");
        // Neighbours with one remedy get it once.
        if shown.get(index + 1).is_none_or(|next| next.verdict.hint != verdict.hint) {
            page.hint("    ", &verdict.hint);
        }
    }
    if problems.total > shown.len() {
        page.line("  - ", "    ", &format!("and {} more", problems.total - shown.len()));
    }
}
