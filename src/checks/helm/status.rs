//! What the status of a release's newest revision means.

use super::release::Release;
use super::storage::{Revision, Storage};
use crate::cluster::{Fault, Key, Look};
use health::object::quoting;
use health::verdict::{Caveat, Verdict, reason};

/// None if it is deployed. The release gives the words of a failure.
pub fn undeployed(revision: &Revision, release: Option<&Release>) -> Option<Verdict> {
    let Revision { release: Key { name, namespace }, number, status, .. } = revision;
    let since = revision.created.map(|created| format!(" since {created}")).unwrap_or_default();
    Some(match status.as_str() {
        "deployed" => return None,
        "failed" => {
            let description = release.map_or("", |release| &release.description);
            Verdict::failed(
                reason::RELEASE_FAILED,
                quoting(format!("revision {number} has failed"), description),
            )
            .hint(format!(
                "Fix the cause and upgrade again, or roll back: helm rollback {name} -n {namespace}."
            ))
        }
        "uninstalled" => {
            Verdict::pending(reason::NOT_FOUND, format!("it was uninstalled at revision {number}"))
                .hint("Install it again.")
        }
        "uninstalling" => Verdict::pending(reason::TERMINATING, "it is being uninstalled").hint(format!(
            "If Helm no longer runs, finish that: helm uninstall {name} -n {namespace} --no-hooks."
        )),
        _ => {
            let remedy = if status == "pending-install" { "uninstall" } else { "rollback" };
            Verdict::pending(reason::RELEASE_PENDING, format!("revision {number} is {status}{since}")).hint(format!(
                "If Helm still runs, it waits for a hook or for pods. If it was interrupted, the release is stuck: \
                 helm {remedy} {name} -n {namespace}."
            ))
        }
    })
}

pub fn unreadable(revision: &Revision, cause: &str) -> Verdict {
    let Revision { number, store, record, .. } = revision;
    Verdict::failed(
        reason::RELEASE_UNREADABLE,
        format!("revision {number}, in {} {record}, {cause}", store.name),
    )
    .hint("See whether `helm status` can read it, and wait for its objects with other checks.")
}

pub fn other_version(revision: &Revision, release: &Release, wanted: &str) -> Verdict {
    let (Revision { number, status, .. }, has) = (revision, &release.chart.version);
    let message =
        format!("the newest revision, {number}, has chart version {has}, not {wanted}, and is {status}");
    Verdict::pending(reason::NOT_APPLIED_YET, quoting(message, &release.description))
        .hint(format!("Check that the upgrade was started, and was not rolled back: {}.", history(revision)))
}

pub fn other_revision(revision: &Revision, wanted: u64) -> Verdict {
    let Revision { number, status, .. } = revision;
    let message = format!("the newest revision is {number}, not {wanted}, and is {status}");
    match *number < wanted {
        true => Verdict::pending(reason::NOT_APPLIED_YET, message)
            .hint(format!("Check that the upgrade was started: {}.", history(revision))),
        false => Verdict::failed(reason::REVISION_MISMATCH, message)
            .hint(format!("See whether it was rolled back or upgraded again: {}.", history(revision))),
    }
}

fn history(Revision { release: Key { name, namespace }, .. }: &Revision) -> String {
    format!("helm history {name} -n {namespace}")
}

/// The warning for a revision that only undoes a failed upgrade.
pub async fn rollback(
    cx: &Look<'_>,
    storage: &Storage,
    revision: &Revision,
) -> Result<Option<Caveat>, Fault> {
    let Some(failed) = revision.after_failure.as_ref().filter(|_| revision.status == "deployed") else {
        return Ok(None);
    };
    let description = async |revision| {
        let release = storage.unpack(cx, revision).await?.and_then(Result::ok);
        Ok::<_, Fault>(release.map(|release| release.description.clone()).unwrap_or_default())
    };
    if !description(revision).await?.starts_with("Rollback to") {
        return Ok(None);
    }
    let claim = format!("revision {} has failed and was rolled back", failed.number);
    Ok(Some(Caveat::Warning(quoting(claim, &description(failed).await?))))
}
