//! The custom resources of a cluster, with one list for each kind.

use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tokio::time::timeout;

use super::survey::{self, Survey};
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query, Served};
use health::object::kinds::{CRD, Spelling};
use health::rules;
use health::verdict::{Caveat, Verdict};
use text::{count, some_of};

const MOST_KINDS: usize = 150;
const AT_ONCE: usize = 8;
/// A kind whose conversion webhook is down cannot be listed, which the area of webhooks reports.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn survey(cx: &Look<'_>, namespace: Option<&str>) -> Result<Verdict, Fault> {
    let mut kinds = kinds(cx).await?;
    kinds.retain(|served| namespace.is_none() || served.kind.namespaced);
    let beyond = kinds.split_off(kinds.len().min(MOST_KINDS));
    let lists = stream::iter(&kinds).map(|served| timeout(PATIENCE, Survey::of(cx, served, namespace)));
    let lists: Vec<_> = lists.buffered(AT_ONCE).collect().await;

    let (mut surveys, mut forbidden, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for (served, list) in kinds.iter().zip(lists) {
        let resource = served.kind.resource();
        match list {
            Ok(Ok(survey)) => surveys.push(survey),
            Ok(Err(fault)) if fault.is_forbidden() => forbidden.push(resource),
            Ok(Err(fault)) if fault.class == FaultClass::NotServed => {}
            // An outage is waited out.
            Ok(Err(fault)) if !fault.message.contains("conversion webhook") => return Err(fault),
            Ok(Err(fault)) => warnings.push(fault.message),
            Err(_) => warnings.push(format!("the list of {resource} did not end in time")),
        }
    }
    if !forbidden.is_empty() {
        warnings.push(format!("this user may not list {}", some_of(&forbidden, 5)));
    }
    if !beyond.is_empty() {
        let names = some_of(beyond.iter().map(|served| served.kind.resource()), 5);
        warnings.push(format!(
            "{} beyond the first {MOST_KINDS} went unexamined: {names}",
            count(beyond.len(), "kind")
        ));
    }
    let mut verdict = survey::conclude(cx, &surveys, "custom resource").await?;
    verdict
        .caveats
        .extend(warnings.into_iter().map(|warning| Caveat::unverified("custom resources", warning)));
    Ok(verdict)
}

/// Those that no other area covers, the likeliest to have a status first.
async fn kinds(cx: &Look<'_>) -> Result<Vec<Served>, Fault> {
    let definitions = cx.view(&Query::all(&CRD), &Projection::new(|_| ()).metadata_only()).await?;
    // A CRD is called PLURAL.GROUP.
    let lookups = try_join_all(
        definitions.iter().map(async |(key, ())| cx.kind(&Spelling::new(&key.name, None)).await),
    );
    let served = lookups.await?.into_iter().filter_map(|lookup| match lookup {
        Lookup::Served(served) => Some(served),
        Lookup::Unserved(_) => None,
    });
    let row = |served: &Served| rules::of(served.kind.group(), &served.kind.name);
    let mut kinds: Vec<_> = served.filter(|served| row(served).area.is_none()).collect();
    kinds.sort_by_key(|served| (row(served).kinds.is_empty(), !served.custom_with_status));
    Ok(kinds)
}
