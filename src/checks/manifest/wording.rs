//! What the discrepancies on one object come to.

use super::applied::{Discrepancy, Indication};
use health::verdict::{Caveat, Verdict, reason};
use text::{count, some_of};

pub const APPLY_HINT: &str = "Check that this manifest was applied, and to this cluster and namespace.";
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
                 grant this user `patch` on the object, so that a dry run can show it."
            ),
        });
    Some(match first.images.clone() {
        Some((declared, live)) => verdict.detail("declared_image", declared).detail("live_image", live),
        None => verdict,
    })
}

/// What the discrepancies leave open, or show to have been changed.
pub fn caveats(discrepancies: &[Discrepancy]) -> Vec<Caveat> {
    let mut discrepancies = Vec::from_iter(discrepancies);
    discrepancies.sort_by_key(|discrepancy| discrepancy.indication);
    let caveat = |alike: &[&Discrepancy]| {
        let (first, fields) = (alike[0], some_of(alike.iter().map(|discrepancy| &discrepancy.field), 3));
        let writer = first.changed_by.as_deref().unwrap_or("another writer");
        let doubt = match first.indication {
            Indication::ChangedSince => {
                return Caveat::Warning(format!("{writer} has changed {fields} since it was applied"));
            }
            Indication::MovedImage => format!("{}; a policy may have moved it", first.message),
            Indication::Overwritten => format!("{writer} has set {fields} to another value"),
            Indication::LeftBehind => format!(
                "the cluster has {fields}, which the manifest does not declare; \
                 a patch may have left it, or a controller added it"
            ),
            _ => {
                format!("the cluster has {fields}, which the manifest does not declare; it may be a default")
            }
        };
        Caveat::unverified(
            "applied",
            format!("{doubt}, so whether the manifest was applied could not be verified"),
        )
    };
    discrepancies.chunk_by(|a, b| a.indication == b.indication).map(caveat).collect()
}
