//! A pod's status outlives its kubelet, and a reboot. It counts once the present kubelet has confirmed
//! it, or has had the time to correct it.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Container, SystemPod};
use crate::checks::node::kubelet::{Answer, Report};
use crate::checks::node::liveness::{Liveness, awaiting};
use health::verdict::{Verdict, reason};

/// A kubelet that has started corrects its pods' statuses within about two seconds.
const TIME_TO_CORRECT: Duration = Duration::from_secs(5);
/// How long to wait for a kubelet that is seen not to have got to a pod. It delays a first probe at random.
const LONGEST_DELAY: Duration = Duration::from_secs(30);

/// Notices a reboot during the run, which no container survives.
#[derive(Default)]
pub struct Boot {
    /// The first boot ID seen, and the latest start of a container then.
    first: Option<(String, Option<Timestamp>)>,
    rebooted_at: Option<Instant>,
}

impl Boot {
    /// After a recent reboot, the time up to which containers are from before it.
    fn cutoff(&mut self, id: &str, pods: &[&SystemPod]) -> Option<Timestamp> {
        let latest = || pods.iter().flat_map(|pod| &pod.containers).filter_map(|each| each.started).max();
        let (first_id, cutoff) = self.first.get_or_insert_with(|| (id.to_owned(), latest()));
        let rebooted_at = (first_id != id).then(|| *self.rebooted_at.get_or_insert_with(Instant::now))?;
        cutoff.filter(|_| rebooted_at.elapsed() < LONGEST_DELAY)
    }
}

/// Why the statuses of these pods cannot be believed yet.
pub fn doubt(pods: &[&SystemPod], liveness: &Liveness, boot: &mut Boot, boot_id: &str) -> Option<Verdict> {
    let cutoff = boot.cutoff(boot_id, pods);
    // Waiting for a node with no sign of life would prove nothing, and its pass says so.
    let alive_for = liveness.alive_for.filter(|_| liveness.verdict.caveats.is_empty())?;
    let report = match &*liveness.answer {
        Answer::Healthy(report) => Some(&**report),
        _ => None,
    };
    pods.iter().find_map(|pod| {
        let is_from_before = |each: &Container| each.started.is_some() && each.started <= cutoff;
        let doubt = match report.and_then(|report| by_kubelet(pod, report, alive_for)) {
            Some(doubt) => doubt?,
            None if pod.containers.iter().any(is_from_before) => {
                awaiting("its status is from before the reboot")
            }
            None if alive_for < TIME_TO_CORRECT => awaiting("the kubelet may yet correct its status"),
            None => return None,
        };
        Some(pod.blamed(doubt))
    })
}

/// None if the kubelet does not serve enough to tell.
fn by_kubelet(pod: &SystemPod, report: &Report, alive_for: Duration) -> Option<Option<Verdict>> {
    let (known, running) = report.pods.as_ref().zip(report.running.as_ref())?;
    let id = |container: &Container| (pod.uid.clone(), container.name.clone());
    if let Some(stopped) = pod.containers.iter().find(|each| !running.contains(&id(each))) {
        let message = format!("its status says that container {} runs, but it does not", stopped.name);
        let hint = "Allow more time. If this lasts, read the kubelet's log on that node.";
        return Some(Some(Verdict::pending(reason::STALE_STATUS, message).hint(hint)));
    }
    let is_unprobed = |each: &Container| each.has_readiness_probe && !report.probed.contains(&id(each));
    let is_unchecked = !known.contains(&pod.uid) || pod.containers.iter().any(is_unprobed);
    let doubt = awaiting("the kubelet has not found it ready since the kubelet started");
    Some((is_unchecked && alive_for < LONGEST_DELAY).then_some(doubt))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::rc::Rc;

    use super::*;

    fn alive(seconds: u64, answer: Answer) -> Liveness {
        let (verdict, alive_for) = (Verdict::ready(reason::READY, ""), Some(Duration::from_secs(seconds)));
        Liveness { verdict, answer: Rc::new(answer), alive_for, is_renewed: None }
    }

    fn report(is_known: bool, is_running: bool, is_probed: bool) -> Answer {
        let agent = |is: bool| HashSet::from_iter(is.then(|| ("u".to_owned(), "agent".to_owned())));
        let pods = Some(HashSet::from_iter(is_known.then(|| "u".to_owned())));
        let (running, probed) = (Some(agent(is_running)), agent(is_probed));
        Answer::Healthy(Box::new(Report { pods, running, probed, ..Report::default() }))
    }

    #[test]
    fn a_status_counts_once_the_kubelet_confirms_it_or_has_had_time() {
        for (liveness, expected) in [
            (alive(0, report(true, true, true)), None),
            (alive(60, report(true, false, true)), Some(reason::STALE_STATUS)),
            (alive(10, report(false, true, true)), Some(reason::AWAITING_KUBELET)),
            (alive(10, report(true, true, false)), Some(reason::AWAITING_KUBELET)),
            (alive(30, report(true, true, false)), None),
            (alive(4, Answer::Healthy(Box::default())), Some(reason::AWAITING_KUBELET)),
            (alive(4, Answer::Unavailable), Some(reason::AWAITING_KUBELET)),
            (alive(5, Answer::Unavailable), None),
        ] {
            let doubt = doubt(&[&SystemPod::example("{}")], &liveness, &mut Boot::default(), "first");
            assert_eq!(doubt.map(|doubt| doubt.reason), expected);
        }
    }

    #[test]
    fn after_a_reboot_only_a_new_container_counts() {
        let (mut boot, liveness) = (Boot::default(), alive(10, Answer::Unavailable));
        let old = SystemPod::example("{}");
        assert_eq!(doubt(&[&old], &liveness, &mut boot, "first"), None);
        assert!(
            doubt(&[&old], &liveness, &mut boot, "second").unwrap().message.ends_with("before the reboot")
        );
        let new = "status: {containerStatuses: [{name: agent, state: {running: {startedAt: '2026-03-01T12:00:00Z'}}}]}";
        assert_eq!(doubt(&[&SystemPod::example(new)], &liveness, &mut boot, "second"), None);
    }
}
