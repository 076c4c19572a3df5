//! Which pod holds a workload back.

use serde_json::Value;

use super::Subject;
use super::source::Digest;
use health::object::Object;
use health::replacement::Replaceable;
use health::rules::pod::is_unfixable;
use health::verdict::{Status, Verdict, reason};
use health::{Facts, Judge, readiness};
use text::count;

/// A pod that is not ready.
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub subject: Subject,
    pub verdict: Verdict,
    ended: bool,
    is_unfixable: bool,
}

impl Digest for Suspect {
    fn of(pod: &Value, _: &Judge) -> Option<Self> {
        let verdict = readiness(pod, Facts::default());
        let ended = Replaceable::of(Object(pod)).is_failed_try();
        (!verdict.is_ready()).then(|| Self {
            subject: Subject::of(pod),
            verdict,
            ended,
            is_unfixable: is_unfixable(Object(pod)),
        })
    }
}

/// Adds the pod that holds a workload back to its verdict, and returns that pod too.
pub fn blame_pod<'a>(
    verdict: Verdict,
    workload: &Subject,
    replica_sets: &[&Subject],
    suspects: &[&'a Suspect],
) -> (Verdict, Option<&'a Suspect>) {
    let generations: Vec<&Subject> = replica_sets.iter().copied().filter(|set| workload.owns(set)).collect();
    let newest = generations.iter().copied().max_by_key(|set| (set.revision, set.created));
    let newest = newest.filter(|set| set.revision >= workload.revision);

    let mut verdict = unless_rolled_back(verdict, workload, &generations);

    let is_current = |pod: &Subject| {
        newest.unwrap_or(workload).owns(pod) || (generations.is_empty() && workload.seems_to_run(pod))
    };
    let is_in_the_way = |pod: &Suspect| {
        pod.verdict.reason == reason::TERMINATING && generations.iter().any(|set| set.owns(&pod.subject))
    };
    let relevant = suspects.iter().copied().filter(|pod| is_current(&pod.subject) || is_in_the_way(pod));
    let suspects: Vec<&Suspect> = relevant.filter(|pod| !pod.ended || workload.kind == "Job").collect();
    let Some(culprit) = suspects.iter().copied().max_by_key(|pod| {
        let telling = pod.verdict.reason.is_telling();
        let is_at_fault = pod.verdict.reason.is_fault() && !pod.ended;
        (
            is_at_fault,
            telling && !pod.ended,
            telling,
            is_current(&pod.subject),
            pod.subject.created,
            &pod.subject.name,
        )
    }) else {
        return (verdict, None);
    };

    let Verdict { reason, message, hint, details, .. } = &culprit.verdict;
    verdict.append(&format!("pod {}: {reason}: {message}", culprit.subject.name));
    if let others @ 1.. = suspects.iter().filter(|pod| pod.verdict.reason == *reason).count() - 1 {
        verdict.message += &format!(" (likewise {})", count(others, "other pod"));
    }
    if !verdict.reason.is_telling() && reason.is_telling() && !culprit.ended {
        verdict.reason.clone_from(reason);
        verdict.hint.clone_from(hint);
    } else if !verdict.reason.is_telling() {
        verdict.hint.clone_from(hint);
    } else if reason.is_telling() && workload.kind == "Job" && verdict.status == Status::Failed {
        verdict.hint = format!("{hint} Then delete the Job and create it again.");
    } else if reason.is_telling() && verdict.reason == reason::PROGRESS_DEADLINE_EXCEEDED {
        verdict.hint = format!("{hint} Then apply again, or run `kubectl rollout undo`.");
    }
    // A paused or failed rollout keeps a reason of its own.
    if culprit.is_unfixable
        && verdict.reason == *reason
        && has_current_template(workload, newest, &culprit.subject)
    {
        verdict.status = Status::Failed;
    }
    if let Some(hint) = outdated(&mut verdict, workload, culprit) {
        verdict.hint = hint;
    }
    for other in suspects.iter().filter(|pod| !pod.ended && pod.verdict.reason != *reason) {
        verdict.add_fault(format!("pod {}", other.subject.name), &other.verdict);
    }
    verdict.details.extend(details.clone());
    verdict.culprit.clone_from(&culprit.verdict.culprit);
    (
        verdict.detail("pod", culprit.subject.name.as_str()).detail("pod_reason", reason.as_str()),
        Some(culprit),
    )
}

/// Whether it is certain that the pod was made from the workload's present spec.
fn has_current_template(workload: &Subject, newest: Option<&Subject>, pod: &Subject) -> bool {
    match (newest, &workload.wanted_template) {
        (Some(replica_set), _) => workload.kind == "Deployment" && replica_set.owns(pod),
        (None, Some(wanted)) => {
            pod.pod.as_ref().is_some_and(|pod| pod.revision.as_ref() == Some(&wanted.revision))
        }
        // Its template cannot be changed once it runs.
        (None, None) => workload.kind == "Job",
    }
}

/// A StatefulSet waits for a broken pod to become ready before it updates it, so fixing the template is not enough.
fn outdated(verdict: &mut Verdict, workload: &Subject, suspect: &Suspect) -> Option<String> {
    let pod = &suspect.subject;
    let (wanted, runs) = (workload.wanted_template.as_ref()?, pod.pod.as_ref()?.revision.as_ref()?);
    let ordinal = pod.name.rsplit('-').next().and_then(|ordinal| ordinal.parse().ok()).unwrap_or(i64::MAX);
    if wanted.replaces_unready
        || *runs == wanted.revision
        || ordinal < wanted.partition
        || suspect.verdict.reason == reason::TERMINATING
    {
        return None;
    }
    verdict.append(&format!("that pod is stuck on the outdated revision {runs}, not {}", wanted.revision));
    Some(format!(
        "Delete pod {}: the {} does not replace it by itself while it is not ready.",
        pod.name, workload.kind
    ))
}

/// Whether the cause is in the events of pods that are gone, or going.
pub fn has_lost_its_pods(verdict: &Verdict, workload: &Subject, blamed: Option<&Suspect>) -> bool {
    workload.kind == "Job"
        && verdict.status == Status::Failed
        && blamed.is_none_or(|pod| !pod.verdict.reason.is_telling())
}

/// After a rollback the controller keeps the old failure, under the new generation, until it sees progress.
fn unless_rolled_back(verdict: Verdict, deployment: &Subject, replica_sets: &[&Subject]) -> Verdict {
    let overdue = replica_sets.iter().find(|set| deployment.progressing.as_ref() == Some(&set.name));
    let is_superseded = |set: &&&Subject| set.revision.is_some() && set.revision < deployment.revision;
    match overdue.filter(is_superseded) {
        Some(old) if verdict.status == Status::Failed => {
            let message = format!("it is rolling back from ReplicaSet {}, which timed out", old.name);
            Verdict::pending(reason::ROLLOUT_IN_PROGRESS, message).hint("Allow more time.")
        }
        _ => verdict,
    }
}
