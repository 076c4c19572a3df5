//! Whether anything in the cluster may rewrite objects of a kind as they are stored.

use serde_json::Value;

use crate::cluster::{Look, Lookup, Projection, Query};
use health::object::kinds::{Kind, MUTATING_WEBHOOKS, Spelling};
use health::object::{items, strings};

/// Ordered by how little the dry run of an update shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mutates {
    Nothing,
    AlsoUpdates,
    OnlyNewObjects,
}

/// None if the user may not see them.
pub async fn webhooks(cx: &Look<'_>, kind: &Kind) -> Option<Mutates> {
    mutates(cx, &MUTATING_WEBHOOKS, kind).await
}

/// Whether it is certain that no webhook and no policy mutates the kind.
pub async fn are_none(cx: &Look<'_>, kind: &Kind) -> bool {
    if webhooks(cx, kind).await != Some(Mutates::Nothing) {
        return false;
    }
    for version in ["v1", "v1beta1", "v1alpha1"] {
        let api_version = format!("{}/{version}", MUTATING_WEBHOOKS.group());
        match cx.kind(&Spelling::new("MutatingAdmissionPolicy", Some(&api_version))).await {
            Ok(Lookup::Served(policies)) => {
                return mutates(cx, &policies.kind, kind).await == Some(Mutates::Nothing);
            }
            Ok(Lookup::Unserved(_)) => {}
            Err(_) => return false,
        }
    }
    true
}

async fn mutates(cx: &Look<'_>, mutators: &Kind, kind: &Kind) -> Option<Mutates> {
    let projection = Projection::keyed(kind.clone(), |kind, mutator| {
        let of_webhooks = items(&mutator["webhooks"]).iter().map(|webhook| &webhook["rules"]);
        let of_policy = &mutator["spec"]["matchConstraints"]["resourceRules"];
        of_webhooks.chain([of_policy]).map(|rules| by_rules(rules, kind)).max()
    });
    let view = cx.view(&Query::all(mutators), &projection).await.ok()?;
    Some(view.values().copied().max().unwrap_or(Mutates::Nothing))
}

fn by_rules(rules: &Value, kind: &Kind) -> Mutates {
    let covers = |operation| {
        items(rules).iter().any(|rule| {
            let wanted =
                [("apiGroups", kind.group()), ("resources", &*kind.plural), ("operations", operation)];
            wanted
                .iter()
                .all(|(list, word)| strings(&rule[list]).any(|each| [*word, "*", "*/*"].contains(&each)))
        })
    };
    match (covers("CREATE"), covers("UPDATE")) {
        (_, true) => Mutates::AlsoUpdates,
        (true, false) => Mutates::OnlyNewObjects,
        (false, false) => Mutates::Nothing,
    }
}
