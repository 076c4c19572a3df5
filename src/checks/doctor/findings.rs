//! The problems of one area, and how they compare with a baseline.

use std::collections::HashMap;

use serde_json::json;

use crate::checks::parts;
use crate::options::checks::doctor::Unhealthy;
use health::rules::Area;
use health::verdict::{Caveat, Part, Reason, Status, Verdict};
use text::count;

/// Reasons that take turns while one fault lasts.
const SAME_CAUSE: [&str; 3] = [
    "KubeletNotResponding NodeStatusUnknown NodeStatusNeverUpdated",
    "ErrImagePull ImagePullBackOff RegistryUnavailable",
    "CrashLoopBackOff Error OOMKilled RunContainerError StartError ContainerCannotRun Completed \
     ContainersNotReady Unhealthy JustStarted BackoffLimitExceeded PodFailed",
];
/// These follow from any fault that lasts long enough.
const OUT_OF_TIME: [&str; 2] = ["ProgressDeadlineExceeded", "DeadlineExceeded"];

pub struct Findings {
    pub problems: Vec<Problem>,
    /// The verdict if no problem holds the check.
    pub otherwise: Verdict,
}

pub struct Problem {
    pub part: Part,
    pub workload: String,
    pub count: u64,
}

impl From<Part> for Problem {
    fn from(part: Part) -> Self {
        Self { workload: part.target.clone(), count: 1, part }
    }
}

impl From<Verdict> for Findings {
    fn from(otherwise: Verdict) -> Self {
        Self { problems: Vec::new(), otherwise }
    }
}

impl Findings {
    pub fn with_caveats(self, caveats: Vec<Caveat>) -> Self {
        Self { otherwise: self.otherwise.with_caveats(caveats), ..self }
    }

    /// `before` is what the baseline has for this area.
    pub fn verdict(self, area: Area, before: Option<&[Unhealthy]>) -> Verdict {
        let Self { problems, mut otherwise } = self;
        let seen = problems.iter().filter(|problem| problem.part.verdict.status != Status::Unknown);
        let now = Vec::from_iter(seen.map(|Problem { part, workload, count }| Unhealthy {
            workload: workload.clone(),
            reason: part.verdict.reason.to_string(),
            count: *count,
        }));
        let (earlier, present) = (by_workload(before.unwrap_or_default()), by_workload(&now));
        let (mut holding, mut excused) = (Vec::new(), 0);
        for Problem { mut part, workload, .. } in problems {
            if let Some((earlier, present)) = earlier.get(&*workload).zip(present.get(&*workload)) {
                match worsening(area, earlier, present, &part.verdict.reason) {
                    Some(change) => part.verdict.append(&change),
                    None if part.verdict.status == Status::Unknown => {}
                    None => {
                        let Verdict { reason, message, .. } = &part.verdict;
                        otherwise = otherwise
                            .warning(format!("{} was already unhealthy: {reason}: {message}", part.target));
                        excused += 1;
                        continue;
                    }
                }
            }
            holding.push(part);
        }
        if excused > 0 {
            otherwise.message =
                format!("nothing is unhealthy but for {} from the baseline", count(excused, "problem"));
        }
        // Unlike `details.problems`, this list is complete, so that it can be the next baseline.
        if !now.is_empty() {
            otherwise = otherwise.detail("unhealthy", json!(now));
        }
        parts::combine(holding, otherwise)
    }
}

fn by_workload(all: &[Unhealthy]) -> HashMap<&str, Vec<&Unhealthy>> {
    let mut grouped = HashMap::<_, Vec<_>>::new();
    all.iter().for_each(|each| grouped.entry(each.workload.as_str()).or_default().push(each));
    grouped
}

/// How a workload that was unhealthy has become worse, if it has.
fn worsening(area: Area, earlier: &[&Unhealthy], present: &[&Unhealthy], reason: &Reason) -> Option<String> {
    let [before, now] =
        [earlier, present].map(|all| all.iter().fold(0, |sum, each| each.count.saturating_add(sum)));
    if now > before {
        return Some(format!("it is worse than in the baseline: {now} not ready, against {before} then"));
    }
    // Only the reasons of pods and nodes are known well enough to tell another fault from another word for it.
    let was_fault = earlier.iter().any(|each| Reason::quoted(&each.reason).is_some_and(|it| it.is_fault()));
    let may_be_new = match area {
        Area::Nodes => true,
        Area::Workloads => reason.is_fault(),
        _ => reason.is_fault() && !was_fault,
    };
    let is_new_fault = may_be_new && !earlier.iter().any(|each| is_same_cause(&each.reason, reason.as_str()));
    is_new_fault
        .then(|| format!("the baseline has another cause for it: {}", text::excerpt(&earlier[0].reason, 64)))
}

fn is_same_cause(earlier: &str, present: &str) -> bool {
    let has_both =
        |family: &&str| [earlier, present].iter().all(|word| family.split_whitespace().any(|it| it == *word));
    earlier == present
        || SAME_CAUSE.iter().any(has_both)
        || [earlier, present].iter().any(|word| OUT_OF_TIME.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::verdict::reason;

    type Case<'a> = &'a [(&'a str, &'a str, u64)];

    fn verdict(area: Area, problems: Case, before: Option<&[Unhealthy]>) -> Verdict {
        let problems = problems.iter().map(|&(workload, word, count)| Problem {
            part: Part {
                target: format!("{workload}-abcde"),
                verdict: Verdict::pending(Reason::quoted(word).unwrap(), "why"),
            },
            workload: workload.to_owned(),
            count,
        });
        Findings { problems: problems.collect(), otherwise: Verdict::ready(reason::CONVERGED, "") }
            .verdict(area, before)
    }

    fn passes(area: Area, before: Case, now: Case) -> bool {
        let before: Vec<_> =
            serde_json::from_value(verdict(area, before, None).details["unhealthy"].clone()).unwrap();
        verdict(area, now, Some(&before)).is_ready()
    }

    #[test]
    fn only_the_same_fault_of_the_same_workload_is_excused() {
        let before =
            &[("web", "CrashLoopBackOff", 2), ("db", "ErrImagePull", 1), ("new", "RolloutInProgress", 1)];
        let cases: [(Case, bool); 9] = [
            (&[], true),
            (&[("web", "Error", 2), ("db", "ImagePullBackOff", 1)], true),
            (&[("web", "ContainerCreating", 1)], true),
            (&[("db", "ProgressDeadlineExceeded", 1)], true),
            (&[("web", "CrashLoopBackOff", 3)], false),
            (&[("db", "ErrImagePull", 1), ("db", "ErrImagePull", 1)], false),
            (&[("web", "Unschedulable", 1)], false),
            (&[("new", "CrashLoopBackOff", 1)], false),
            (&[("web", "CrashLoopBackOff", 2), ("other", "CrashLoopBackOff", 1)], false),
        ];
        for (now, is_excused) in cases {
            assert_eq!(passes(Area::Workloads, before, now), is_excused, "{now:?}");
        }
        for (area, before, now, is_excused) in [
            (Area::CustomResources, "RetryFailed", "UpgradeFailed", true),
            (Area::CustomResources, "UpgradeFailed", "Reconciling", true),
            (Area::CustomResources, "Reconciling", "Stalled", false),
            (Area::Nodes, "KubeletNotResponding", "NodeStatusUnknown", true),
            (Area::Nodes, "DiskPressure", "NodeStatusUnknown", false),
        ] {
            assert_eq!(passes(area, &[("a", before, 1)], &[("a", now, 1)]), is_excused, "{before} {now}");
        }
    }

    #[test]
    fn a_baseline_holds_every_one_of_hundreds_of_problems() {
        let names = Vec::from_iter((0..500).map(|number| format!("web-{number}")));
        let all = Vec::from_iter(names.iter().map(|name| (name.as_str(), "CrashLoopBackOff", 1)));
        assert!(passes(Area::Workloads, &all, &all));
        assert!(!passes(Area::Workloads, &all[..499], &all));
    }
}
