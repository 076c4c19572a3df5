//! Whether a stored object is what applying a declaration left. Nothing here does I/O.
//!
//! Comparing the two is not enough: defaults, policies and controllers change what was applied.
//! So each difference is weighed by the applier's own record, or else by who wrote the field.

mod appliers;
mod defaults;
mod diff;
mod discrepancy;
mod lists;
mod ownership;
mod record;
mod spelling;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use serde_json::Value;

use self::appliers::{Appliers, is_placeholder};
use self::diff::{Deviation, Diff, Difference};
pub use self::discrepancy::{Discrepancy, Indication};
use self::ownership::{Manager, Owners, Ownership};
use self::record::{AppliedCopy, as_stored};
use self::spelling::is_moved_image;
use crate::checks::helm::RELEASE_NAME;
use health::object::string;

/// The differences that matter, in the order in which their operations must be applied.
pub fn compare(written: Value, live: &Value) -> Vec<Discrepancy> {
    let has_string_data = written["stringData"].is_object();
    let (declared, managers) = (as_stored(written), Manager::all(live));
    let ownership = Ownership::of(&managers);
    let mut diff = Diff::of(&declared, live, ownership.clone());
    // Argo CD long marked what it applies with this label.
    let is_by_argo =
        |each: &Difference| each.owners.iter().any(|owner| managers[owner].name.starts_with("argocd"));
    diff.differences.retain(|each| !(each.key == "app.kubernetes.io/instance" && is_by_argo(each)));
    let appliers = Appliers::new(&managers, &diff, &declared, has_string_data, live);

    let annotations = ownership.field(&["metadata"], false).field(&["annotations"], false);
    let writers_of = |names: &[&str]| match annotations.field(names, false).owners() {
        none if none.is_empty() => none.with(appliers.main.into_iter()),
        writers => writers,
    };
    let records = Vec::from_iter(AppliedCopy::all(live));
    let records =
        Vec::from_iter(records.iter().map(|record| {
            Recorded::new(record, &declared, &diff, &appliers, writers_of(&[record.annotation]))
        }));
    let recorders = writers_of(&[record::KUBECTL, record::K3S, RELEASE_NAME]);

    let discrepancies = diff.differences.iter().filter_map(|difference| {
        let discrepancy = |indication| {
            let others = difference.owners.iter().next().filter(|_| !difference.owners.meets(recorders));
            let changed_by = others.filter(|_| !is_routine(difference)).map(|owner| managers[owner].name);
            Discrepancy::new(difference, indication, changed_by)
        };
        if records.iter().any(|record| record.vouches_for(difference)) {
            return appliers.weigh(difference).map(discrepancy)?.once_applied();
        }
        let is_refuted = records.iter().any(|record| record.refutes(difference, &appliers));
        is_refuted.then_some(Indication::NotApplied).or_else(|| appliers.weigh(difference)).map(discrepancy)
    });
    discrepancies.collect()
}

/// The fields in which a declaration differs from an applier's copy of what it applied.
pub fn edited_fields(written: Value, recorded: Value) -> Vec<String> {
    let (declared, recorded) = (as_stored(written), as_stored(recorded));
    Diff::of(&declared, &recorded, Ownership::default()).differences.iter().map(Difference::field).collect()
}

/// The fingerprints of all differences, however harmless.
pub fn fingerprints(written: Value, stored: &Value) -> HashSet<u64> {
    let declared = as_stored(written);
    Diff::of(&declared, stored, Ownership::default())
        .differences
        .iter()
        .map(Difference::fingerprint)
        .collect()
}

/// Whether this is what autoscalers, injectors and policies do to an applied manifest every day.
fn is_routine(difference: &Difference) -> bool {
    let &Difference { key, declared, live, .. } = difference;
    difference.change != Deviation::Changed
        || key == "replicas"
        || key == "image" && is_moved_image(string(declared), string(live))
        || is_placeholder(difference)
}

/// How the declaration differs from one record.
struct Recorded<'a> {
    edits: Vec<Difference<'a>>,
    /// The places of which the record has only the beginning.
    cuts: Vec<Difference<'a>>,
    writers: Owners,
    /// No other tool has brought a later manifest, or this one, into the cluster.
    is_latest: bool,
}

impl<'a> Recorded<'a> {
    fn new(
        record: &'a AppliedCopy,
        declared: &'a Value,
        live: &Diff,
        appliers: &Appliers,
        writers: Owners,
    ) -> Self {
        let differences = Diff::of(declared, &record.manifest, Ownership::default()).differences.into_iter();
        let (cuts, edits): (Vec<_>, Vec<_>) =
            differences.partition(|each| record.may_be_cut(each.declared, each.live));
        // Another tool has written the declared value, or a field that the record never had.
        let has_arrived = |edit: &Difference| {
            live.differences.iter().filter(|each| each.overlaps(edit)).all(|each| {
                (edit.change, each.change) == (Deviation::Missing, Deviation::Changed)
                    && each.owners.iter().any(|owner| appliers.includes(owner) && !writers.has(owner))
            })
        };
        let is_overtaken = match appliers.main.filter(|main| !writers.has(*main)) {
            Some(_) if appliers.is_exact => true,
            other => (other.is_some() || appliers.has_rivals()) && edits.iter().any(has_arrived),
        };
        Self { edits, cuts, writers, is_latest: !is_overtaken }
    }

    fn vouches_for(&self, difference: &Difference) -> bool {
        self.edits.is_empty() && !self.cuts.iter().any(|cut| cut.overlaps(difference))
    }

    fn refutes(&self, difference: &Difference, appliers: &Appliers) -> bool {
        let is_beyond_it = match difference.change {
            Deviation::Extra => appliers.is_partial,
            _ => difference.owners.iter().any(|owner| appliers.includes(owner) && !self.writers.has(owner)),
        };
        self.is_latest && !is_beyond_it && self.edits.iter().any(|edit| edit.overlaps(difference))
    }
}
