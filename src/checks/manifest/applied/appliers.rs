//! Who applies the manifest, among those that have written an object, and what that makes of a difference.

use std::cmp::Reverse;

use serde_json::Value;

use super::defaults::{self, is_zero};
use super::diff::{Deviation, Diff, Difference};
use super::discrepancy::Indication;
use super::ownership::{Manager, Owners, Writes};
use super::spelling::{is_moved_image, is_user_map};
use health::object::kinds::is_custom_group;
use health::object::{Object, string};

pub struct Appliers<'a> {
    managers: &'a [Manager<'a>],
    live: Object<'a>,
    /// The one that has written most of what the manifest says.
    pub main: Option<usize>,
    /// Others that have written some of it, and so may have applied it last.
    rivals: Owners,
    /// Whether the main one applies on the server's side, and owns all that is as declared.
    pub is_exact: bool,
    /// Nothing shows the main one to be an applier. One that creates an empty object leaves no trace,
    /// so this may be the controller that fills it.
    is_guessed: bool,
    /// The declaration names an object or patches it, and so says nothing of what it leaves out.
    pub is_partial: bool,
    has_string_data: bool,
}

impl<'a> Appliers<'a> {
    pub fn new(
        managers: &'a [Manager<'a>],
        diff: &Diff,
        declared: &Value,
        has_string_data: bool,
        live: &'a Value,
    ) -> Self {
        // An autoscaler that has come back to the declared count has applied nothing.
        let may_have_applied = |owners: &&Owners| owners.iter().any(|owner| !managers[owner].is_subresource);
        let agreements = || diff.agreements.iter().filter(may_have_applied);
        let owned = |manager, change| {
            diff.differences.iter().filter(|each| each.change == change && each.named_by.has(manager)).count()
        };
        let is_exact = |index: usize| {
            managers[index].is_server_side
                && agreements().next().is_some()
                && agreements().all(|owners| owners.has(index))
        };
        let candidates = (0..managers.len()).filter(|index| managers[*index].writes != Writes::Edits);
        let written = |index| {
            agreements().filter(|owners| owners.has(index)).count() + owned(index, Deviation::Changed)
        };
        let main = candidates.max_by_key(|&index| {
            let (declared, is_known) = (written(index), managers[index].applies_manifests());
            (
                is_exact(index),
                declared > 0 && is_known,
                declared,
                is_known,
                Reverse(owned(index, Deviation::Extra)),
            )
        });
        let others = agreements().filter(|owners| main.is_none_or(|main| !owners.has(main)));
        Self {
            managers,
            live: Object(live),
            main,
            rivals: Owners::default().with(others.flat_map(|owners| owners.iter())),
            is_exact: main.is_some_and(is_exact),
            is_guessed: main.is_some_and(|main| written(main) == 0 && !managers[main].applies_manifests()),
            is_partial: is_partial(Object(declared), Object(live)),
            has_string_data,
        }
    }

    pub fn has_rivals(&self) -> bool {
        !self.rivals.is_empty()
    }

    pub fn includes(&self, index: usize) -> bool {
        let manager = &self.managers[index];
        self.main == Some(index)
            || manager.applies_manifests()
            || self.rivals.has(index) && manager.writes != Writes::Edits
    }

    /// What a difference shows with no record to go by. None if it shows nothing.
    pub fn weigh(&self, difference: &Difference) -> Option<Indication> {
        let &Difference { key, declared, live, owners, .. } = difference;
        match difference.change {
            Deviation::Extra => self.weigh_extra(difference),
            // It was written, and then dropped as empty or by a policy.
            Deviation::Missing if !difference.named_by.is_empty() => None,
            // A custom resource keeps empty values, until a controller writes it back without them.
            Deviation::Missing if self.is_custom() && is_zero(declared) => {
                let may_have_dropped = |(index, manager): (usize, &Manager)| {
                    self.main != Some(index) && manager.writes == Writes::Unknown && !manager.is_server_side
                };
                (!self.managers.iter().enumerate().any(may_have_dropped)).then_some(Indication::Differs)
            }
            _ if defaults::explain(difference) => None,
            Deviation::Missing => Some(Indication::Differs),
            _ if !owners.is_empty() && !owners.iter().any(|owner| self.includes(owner)) => {
                (!is_placeholder(difference)).then_some(Indication::Overwritten)
            }
            _ if key == "image" && live.is_string() && is_moved_image(string(declared), string(live)) => {
                Some(Indication::MovedImage)
            }
            _ => Some(Indication::Differs),
        }
    }

    fn weigh_extra(&self, difference: &Difference) -> Option<Indication> {
        let main = self.main.filter(|main| difference.owners.has(*main))?;
        let manager = &self.managers[main];
        if self.is_guessed {
            return manager.is_server_side.then_some(Indication::LeftBehind);
        }
        // Server-side apply also owns a field that is declared as null, and then defaulted.
        let was_declared = manager.is_server_side
            && difference.named_by.has(main)
            && (difference.is_item || !difference.is_mentioned);
        let is_filled_in = (difference.is_mentioned || !self.is_custom()) && defaults::explain(difference);
        if !was_declared && (is_filled_in || self.is_copied_label(difference)) {
            return None;
        }
        let is_no_default = was_declared
            || is_user_map(difference.parent) && !self.is_custom()
            || difference.path.starts_with("metadata\0")
            || !self.is_custom() && defaults::are_known(self.live.kind());
        // No patch removes the key of a Secret that was given as `stringData`.
        let is_removable = manager.removes_fields() && (was_declared || !self.has_string_data);
        match (is_removable && !self.has_rivals() && !self.is_partial, is_no_default) {
            (true, _) if was_declared => Some(Indication::NotApplied),
            (true, true) => Some(Indication::Differs),
            (true, false) if difference.is_item && difference.is_mentioned => Some(Indication::Differs),
            (true, false) => Some(Indication::PerhapsDefault),
            (false, _) => is_no_default.then_some(Indication::LeftBehind),
        }
    }

    /// A Job with no labels of its own gets those of its pods.
    fn is_copied_label(&self, difference: &Difference) -> bool {
        matches!(self.live.kind(), "Job" | "ReplicationController")
            && difference.path.starts_with("metadata\0labels\0")
            && self.live.spec()["template"]["metadata"]["labels"][difference.key] == *difference.live
    }

    fn is_custom(&self) -> bool {
        is_custom_group(self.live.group())
    }
}

/// Whether the manifest leaves this field for a controller to fill.
pub fn is_placeholder(difference: &Difference) -> bool {
    difference.key == "caBundle" || difference.declared == ""
}

fn is_partial(declared: Object, live: Object) -> bool {
    if live.is("", "Namespace") {
        return ["labels", "annotations"].iter().all(|key| declared.metadata()[key].is_null());
    }
    let required: &[&str] = match live.group() {
        "apps" => &["/spec/selector", "/spec/template"],
        "batch" => &["/spec/template", "/spec/jobTemplate"],
        _ => &["/spec"],
    };
    required.iter().any(|field| live.0.pointer(field).is_some() && declared.0.pointer(field).is_none())
}
