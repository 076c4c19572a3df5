//! The releases that have failed or are stuck, for `doctor`. Their objects belong to its other areas.

use super::chart::unless_tried_again;
use super::status::{rollback, undeployed};
use super::storage::{Storage, newest_in};
use crate::cluster::{Fault, Look};
use health::object::kinds::{CONFIG_MAP, SECRET};
use health::verdict::{Caveat, Part, Verdict, reason};
use text::count;

/// Each description takes a download of up to a megabyte.
const MOST_DESCRIBED: usize = 10;

/// The unhealthy releases, and the verdict if there were none.
pub async fn survey(
    cx: &Look<'_>,
    storage: &Storage,
    namespace: Option<&str>,
) -> Result<(Vec<Part>, Verdict), Fault> {
    let newest_in = async |store| newest_in(cx, &store, namespace, None).await;
    let (in_secrets, in_config_maps) = futures::join!(newest_in(SECRET), newest_in(CONFIG_MAP));
    let (mut revisions, mut caveats) = (Vec::new(), Vec::new());
    for (store, found) in [("secrets", in_secrets), ("configmaps", in_config_maps)] {
        match found {
            Err(fault) if fault.is_forbidden() => caveats.push(Caveat::unverified(
                store,
                format!("the releases that Helm keeps in {store} could not be checked: {}", fault.message),
            )),
            found => revisions.extend(found?),
        }
    }
    revisions.retain(|revision| revision.status != "uninstalled");
    revisions.sort_by_key(|revision| (revision.status != "failed", revision.after_failure.is_none()));
    let mut unhealthy = Vec::new();
    for (index, revision) in revisions.iter().enumerate() {
        let (target, mut release) = (format!("release {}", revision.release), None);
        if index < MOST_DESCRIBED {
            if revision.status == "failed" {
                release = storage.unpack(cx, revision).await?.and_then(Result::ok);
            }
            caveats.extend(rollback(cx, storage, revision).await?.map(|caveat| caveat.about(&target)));
        }
        if let Some(verdict) = undeployed(revision, release.as_deref()) {
            unhealthy.push(Part { target, verdict: unless_tried_again(cx, revision, verdict).await? });
        }
    }
    let summary = match revisions.len() {
        0 => "none was found".to_owned(),
        total => format!("{} deployed", count(total, "Helm release")),
    };
    let healthy = Verdict::ready(reason::CONVERGED, summary).detail("objects", revisions.len());
    Ok((unhealthy, healthy.with_caveats(caveats)))
}
