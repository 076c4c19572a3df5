//! One verdict for a check that covers many things.

use health::verdict::{Part, Problems, Status, Verdict};

/// How many problems the message spells out, and how many the details hold.
const MOST_NAMED: usize = 3;
const MOST_LISTED: usize = 100;

/// The worst part's verdict, or `all_ready`. Among equals the first wins, so give root causes first.
pub fn combine(parts: Vec<Part>, all_ready: Verdict) -> Verdict {
    let all_ready = all_ready.with_caveats(parts.iter().flat_map(|part| part.verdict.caveats.clone()));
    let mut problems: Vec<_> = parts.into_iter().filter(|part| !part.verdict.is_ready()).collect();
    // What was seen to be wrong says more than what could not be seen.
    problems.sort_by_key(|part| {
        [Status::Failed, Status::Pending]
            .iter()
            .position(|status| *status == part.verdict.status)
            .unwrap_or(2)
    });
    let Some(worst) = problems.first() else {
        return all_ready;
    };

    let mut message = format!("{}: {}", worst.target, worst.verdict.message);
    for other in problems.iter().take(MOST_NAMED).skip(1) {
        message += &format!("; {}: {}: {}", other.target, other.verdict.reason, other.verdict.message);
    }
    if problems.len() > MOST_NAMED {
        message += &format!("; and {} more", problems.len() - MOST_NAMED);
    }
    let (status, reason, hint) =
        (worst.verdict.status, worst.verdict.reason.clone(), worst.verdict.hint.clone());
    let total = problems.len();
    problems.truncate(MOST_LISTED);
    let problems = Some(Box::new(Problems { listed: problems, total }));
    Verdict { status, reason, message, hint, problems, ..all_ready }
}
