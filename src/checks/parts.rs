//! One verdict for a check that covers many things.

use crate::causes::Subject;
use health::verdict::{Caveat, Part, Problems, Status, Verdict, reason};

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
    // `fail_after` reads the listed problems, so progress must not crowd out a fault.
    if total > MOST_LISTED {
        problems[MOST_NAMED..].sort_by_key(|part| !part.verdict.reason.is_fault());
        problems.truncate(MOST_LISTED);
    }
    let problems = Some(Box::new(Problems { listed: problems, total }));
    Verdict { status, reason, message, hint, problems, ..all_ready }
}

/// Among many objects, one that shows neither trouble nor progress does not hold the rest.
pub fn passed_if_idle(verdict: Verdict) -> Verdict {
    if verdict.is_ready() || !verdict.lacks_indicator {
        return verdict;
    }
    let caveat = match verdict.unverified_links().is_empty() {
        true if verdict.reason == reason::STALE_STATUS => Some(Caveat::unverified("status", verdict.message)),
        // It waits as the user has set it up to, like a claim for its first pod.
        true => Some(Caveat::Warning(verdict.message)),
        false => None,
    };
    Verdict::ready(reason::PRESENT, "it exists").with_caveats(verdict.caveats).with_caveats(caveat)
}

/// Lets all workloads share one view of their namespace's pods. A view for each would take quadratic time.
pub fn sharing_pods(mut subject: Subject) -> Subject {
    subject.selector.iter_mut().for_each(String::clear);
    subject
}

/// A part whose caveats name it.
pub fn named(target: String, mut verdict: Verdict) -> Part {
    verdict.caveats.iter_mut().for_each(|caveat| *caveat = caveat.about(&target));
    Part { target, verdict }
}

/// The caveat on an object with `generateName`.
pub fn unfindable(object: &str) -> Caveat {
    Caveat::unverified("objects", format!("{object} has a generated name, so it cannot be checked"))
}

/// The verdict on a manifest that has only such objects, or Helm hooks.
pub fn nothing_to_find(nameless: &[String]) -> Verdict {
    let message = match nameless.first() {
        Some(object) => unfindable(object).warning().to_owned(),
        None => "it declares only Helm hooks, which are not waited for".to_owned(),
    };
    Verdict::failed(reason::NO_MATCHES, message)
        .hint("Use a resource check, by name or with label_selectors.")
}
