//! From a custom resource to the workloads that it owns, itself or by way of another of its operator's kinds.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use serde_json::Value;

use super::{Finding, about};
use crate::causes::Assessment;
use crate::causes::confirm::conclude;
use crate::causes::source::{Digest, Rows, Source, Unread};
use crate::cluster::Query;
use health::dependency::Owner;
use health::object::Object;
use health::object::kinds::{DAEMON_SET, DEPLOYMENT, Kind, STATEFUL_SET, group_of, is_custom_group};
use health::verdict::{Caveat, Status, Verdict, reason};
use health::{Facts, Judge};

/// A workload that a custom resource owns.
#[derive(Clone, PartialEq)]
struct Workload {
    /// `Deployment web`.
    target: String,
    owners: Vec<Owner>,
    assessment: Assessment,
}

impl Digest for Workload {
    fn of(value: &Value, judge: &Judge) -> Option<Self> {
        let (workload, owners) = (Object(value), Owner::all_of(Object(value)));
        let is_operated = owners.iter().any(|owner| is_custom_group(group_of(&owner.api_version)));
        (is_operated && !workload.is_deleted()).then(|| Self {
            target: format!("{} {}", workload.kind(), workload.name()),
            owners,
            assessment: Assessment::of(value, judge, Facts::default()),
        })
    }
}

/// A custom resource that another owns, such as the group of a cluster's workers.
#[derive(Clone, PartialEq)]
struct Intermediate {
    itself: Owner,
    owners: Vec<Owner>,
}

impl Digest for Intermediate {
    const NEEDS_ONLY_METADATA: bool = true;

    fn of(value: &Value, _: &Judge) -> Option<Self> {
        let owners = Owner::all_of(Object(value));
        (!owners.is_empty()).then(|| Self { itself: Owner::of(Object(value)), owners })
    }
}

pub async fn workloads(source: Source<'_>, owner: &Owner) -> Result<Finding, Unread> {
    let queries = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET].map(|kind| within_reach(&kind, owner));
    let operated = try_join_all(queries.iter().map(|query| source.read_any::<Workload>(query))).await?;
    let operated = || operated.iter().flat_map(Rows::iter);
    let family = family(source, owner, operated().flat_map(|workload| &workload.owners)).await?;
    let owned =
        operated().filter(|it| it.owners.iter().any(|owner| family.iter().any(|member| member.is(owner))));
    let verdicts = try_join_all(owned.map(async |workload| {
        Ok::<_, Unread>(about(&workload.target, conclude(source, &workload.assessment).await?))
    }))
    .await?;

    // What the operator has chosen, such as a scale of zero, is no news to the user.
    let caveats = verdicts.iter().flat_map(|verdict| verdict.caveats.clone());
    let caveats = Vec::from_iter(caveats.filter(|caveat| matches!(caveat, Caveat::Unverified { .. })));
    let unready = verdicts.into_iter().filter(|verdict| !verdict.is_ready());
    Ok(Finding::Adds(match unready.min_by_key(|verdict| !verdict.reason.is_fault()) {
        // The operator may yet repair a workload that has failed.
        Some(worst) => Verdict { status: Status::Pending, caveats, ..worst },
        None => Verdict::ready(reason::READY, "").with_caveats(caveats),
    }))
}

/// The owner, and those of its children that may stand between it and a workload.
async fn family(
    source: Source<'_>,
    owner: &Owner,
    owners_of_workloads: impl Iterator<Item = &Owner>,
) -> Result<Vec<Owner>, Unread> {
    let is_related = |other: &&Owner| {
        other.kind != owner.kind && group_of(&other.api_version) == group_of(&owner.api_version)
    };
    let kinds =
        BTreeSet::from_iter(owners_of_workloads.filter(is_related).map(|it| (&it.api_version, &it.kind)));
    let mut family = vec![owner.clone()];
    for (api_version, kind) in kinds {
        let Some(kind) = source.kind(api_version, kind).await? else { continue };
        let relatives = source.read_any::<Intermediate>(&within_reach(&kind, owner)).await?;
        let children = relatives.iter().filter(|relative| relative.owners.iter().any(|it| it.is(owner)));
        family.extend(children.map(|child| child.itself.clone()));
    }
    Ok(family)
}

/// An owner with no namespace may own objects in any.
fn within_reach(kind: &Kind, owner: &Owner) -> Query {
    if owner.namespace.is_empty() { Query::all(kind) } else { Query::within(kind, &owner.namespace) }
}
