//! One verdict for a check that covers many things.

use serde_json::{Value, json};

use crate::verdict::{Status, Verdict};

/// How many problems the message spells out, and how many the details hold.
const MOST_NAMED: usize = 3;
const MOST_LISTED: usize = 100;
const MOST_WARNINGS: usize = 20;

pub struct Part {
    pub target: String,
    pub verdict: Verdict,
}

/// The worst part's verdict, or `all_ready`. Among equals the first wins, so give root causes first.
pub fn combine(parts: Vec<Part>, all_ready: Verdict) -> Verdict {
    let mut warnings: Vec<_> = all_ready
        .warnings
        .iter()
        .chain(parts.iter().flat_map(|part| &part.verdict.warnings))
        .cloned()
        .collect();
    warnings.dedup();
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.split_off(MOST_WARNINGS).len();
        warnings.push(format!("and {more} more warnings"));
    }
    let mut problems: Vec<_> = parts.into_iter().filter(|part| !part.verdict.is_ready()).collect();
    // What was seen to be wrong says more than what could not be seen.
    problems.sort_by_key(|part| {
        [Status::Failed, Status::Pending]
            .iter()
            .position(|status| *status == part.verdict.status)
            .unwrap_or(2)
    });
    let Some(worst) = problems.first() else {
        return Verdict { warnings, ..all_ready };
    };

    let mut message = format!("{}: {}", worst.target, worst.verdict.message);
    for other in problems.iter().take(MOST_NAMED).skip(1) {
        message += &format!("; {}: {}: {}", other.target, other.verdict.reason, other.verdict.message);
    }
    if problems.len() > MOST_NAMED {
        message += &format!("; and {} more", problems.len() - MOST_NAMED);
    }
    let listed = problems.iter().take(MOST_LISTED).map(|Part { target, verdict }| {
        json!({
            "target": target, "status": verdict.status, "reason": verdict.reason,
            "message": verdict.message, "hint": verdict.hint, "details": verdict.details,
        })
    });
    Verdict { message, warnings, details: all_ready.details, ..worst.verdict.clone() }
        .detail("problems", listed.collect::<Value>())
        .detail("problem_count", problems.len())
}
