//! What the discrepancies on one object come to.

use super::applied::{Discrepancy, Indication};
use health::verdict::{Caveat, Verdict, reason};
use text::{count, some_of};

pub const APPLY_HINT: &str = "Check that the manifest was applied. k3s applies files some time \
    after they are written, and reports errors as events: kubectl get events -n kube-system.";
const MOST_LISTED: usize = 20;

/// None unless the discrepancies show that the manifest was not applied.
pub fn not_applied(discrepancies: &[Discrepancy]) -> Option<Verdict> {
    let proofs: Vec<_> =
        discrepancies.iter().filter(|discrepancy| discrepancy.indication <= Indication::Differs).collect();
    let first =
        proofs.iter().min_by_key(|discrepancy| (discrepancy.indication, discrepancy.images.is_none()))?;
    let more = match proofs.len() - 1 {
        0 => String::new(),
        more => format!(" (and {})", count(more, "other difference")),
    };
    let fields = proofs.iter().take(MOST_LISTED).map(|discrepancy| discrepancy.field.as_str());
    let verdict = Verdict::pending(reason::NOT_APPLIED_YET, format!("{}{more}", first.message))
        .detail("fields", Vec::from_iter(fields))
        .hint(match first.indication {
            Indication::NotApplied => APPLY_HINT.to_owned(),
            _ => format!(
                "{APPLY_HINT} If an admission policy rewrites the field, \
                 let this user patch the object: a dry run then tells."
            ),
        });
    Some(match first.images.clone() {
        Some((declared, live)) => verdict.detail("declared_image", declared).detail("live_image", live),
        None => verdict,
    })
}

/// Adds what the discrepancies leave open, or show to have been changed.
pub fn with_reservations(mut verdict: Verdict, discrepancies: &[Discrepancy]) -> Verdict {
    const UNKNOWN: &str = "so whether the manifest was applied could not be verified";
    let mut discrepancies = Vec::from_iter(discrepancies);
    discrepancies.sort_by_key(|discrepancy| discrepancy.indication);
    for alike in discrepancies.chunk_by(|a, b| a.indication == b.indication) {
        let (first, fields) = (alike[0], some_of(alike.iter().map(|discrepancy| &discrepancy.field), 3));
        let writer = first.changed_by.as_deref().unwrap_or("another writer");
        let warning = match first.indication {
            Indication::MovedImage => {
                Some(format!("{}; a policy may have moved it, {UNKNOWN}", first.message))
            }
            Indication::Overwritten => Some(format!("{writer} has set {fields} to another value, {UNKNOWN}")),
            Indication::LeftBehind => Some(format!(
                "the cluster has {fields}, which the manifest does not declare: a patch has left it, or a controller added it"
            )),
            Indication::ChangedSince => Some(format!("{writer} has changed {fields} since it was applied")),
            _ => None,
        };
        verdict.caveats.extend(match first.indication {
            Indication::ChangedSince => warning.map(Caveat::Warning),
            _ => Some(Caveat::unverified(
                "applied",
                warning.unwrap_or_else(|| format!("{}, {UNKNOWN}", first.message)),
            )),
        });
    }
    verdict
}
