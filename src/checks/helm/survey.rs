//! The releases that have failed or are stuck, for `doctor`. Their objects belong to its other areas.

use futures::future::join;

use super::status::undeployed;
use super::storage::{CONFIG_MAP, SECRET, Storage, newest_in};
use crate::checks::parts;
use crate::cluster::{Fault, Look};
use health::verdict::{Part, Verdict, reason};
use text::count;

/// Each description takes a download of up to a megabyte.
const MOST_DESCRIBED: usize = 10;

pub async fn survey(cx: &Look<'_>, storage: &Storage, namespace: Option<&str>) -> Result<Verdict, Fault> {
    let newest_in = |store| newest_in(cx, store, namespace, None);
    let mut revisions = match join(newest_in(&SECRET), newest_in(&CONFIG_MAP)).await {
        (in_secrets, Err(fault)) if fault.is_forbidden() => in_secrets?,
        (Err(fault), Ok(in_config_maps)) if fault.is_forbidden() && !in_config_maps.is_empty() => {
            in_config_maps
        }
        (in_secrets, in_config_maps) => [in_secrets?, in_config_maps?].concat(),
    };
    revisions.retain(|revision| revision.status != "uninstalled");
    revisions.sort_by_key(|revision| revision.status != "failed");
    let mut unwell = Vec::new();
    for revision in &revisions {
        let release = match revision.status == "failed" && unwell.len() < MOST_DESCRIBED {
            true => storage.unpack(cx, revision).await?.and_then(Result::ok),
            false => None,
        };
        let target = format!("release {}", revision.release);
        unwell.extend(undeployed(revision, release.as_deref()).map(|verdict| Part { target, verdict }));
    }
    let summary = match revisions.len() {
        0 => "there are none".to_owned(),
        total => format!("{} deployed", count(total, "Helm release")),
    };
    Ok(parts::combine(unwell, Verdict::ready(reason::CONVERGED, summary).detail("objects", revisions.len())))
}
