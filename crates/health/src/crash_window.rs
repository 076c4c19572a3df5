//! A container with no readiness probe is Ready between its crashes. After a short run that failed,
//! it counts only once it has outlived that run.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::rules::pod::container::{Container, containers};
use crate::object::{Object, time};
use crate::verdict::{Culprit, Verdict, reason};
use text::count;

/// A run that lasted longer was no failure to start, and outliving it would hold a sound cluster up.
const SHORT_RUN: SignedDuration = SignedDuration::from_secs(60);
/// Timestamps are in whole seconds, and a kubelet notices an exit a second or two late.
const MARGIN: SignedDuration = SignedDuration::from_secs(4);

#[derive(Clone, Debug, PartialEq)]
pub struct CrashWindow {
    until: Timestamp,
    /// How long it lasts in all.
    length: SignedDuration,
    culprit: Box<Culprit>,
    evidence: String,
}

impl CrashWindow {
    /// The one that ends last, among the containers of a pod.
    pub fn of(object: Object) -> Option<Box<Self>> {
        if !object.is("", "Pod") || object.phase() != "Running" {
            return None;
        }
        containers(object).filter_map(Self::of_container).max_by_key(|each| each.until).map(Box::new)
    }

    fn of_container(container: Container) -> Option<Self> {
        let started = time(&container.status["state"]["running"]["startedAt"])?;
        let last = container.last_run();
        let lasted = time(&last["finishedAt"])?.duration_since(time(&last["startedAt"])?);
        let restarts = container.restarts().max(1);
        // A server that keeps ending with code 0 is as useless as one that fails.
        let has_failed = last["exitCode"] != 0 || restarts > 1;
        if !has_failed || lasted > SHORT_RUN {
            return None;
        }
        let lasted = lasted.max(SignedDuration::ZERO);
        // Runs that fail differ in length.
        let length = lasted + lasted / 4 + MARGIN;
        Some(Self {
            until: started.checked_add(length).ok()?,
            length,
            culprit: container.culprit(true),
            evidence: format!(
                "after {}, but its last run ended after {} s and {}",
                count(restarts, "restart"),
                lasted.as_secs(),
                container.exit(last)
            ),
        })
    }

    /// The pod's verdict while it lasts, and for how long that is.
    pub fn at(&self, now: Timestamp) -> Option<(Verdict, Duration)> {
        let left = self.until.duration_since(now).min(self.length);
        let left = Duration::try_from(left).ok().filter(|left| !left.is_zero())?;
        let message = format!("container {} is running {}", self.culprit.container, self.evidence);
        let verdict = Verdict::pending(reason::CRASH_LOOP_BACK_OFF, message)
            .hint("It counts as ready once it has outlived that run. If it keeps crashing, read its log.")
            .detail("container", self.culprit.container.as_str());
        Some((Verdict { culprit: Some(self.culprit.clone()), ..verdict }, left))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{now, object, says};

    /// It has been running for `running` seconds, after a run of `lasted`.
    fn verdict(running: i64, lasted: i64, code: u8, restarts: u8) -> Option<(Verdict, Duration)> {
        let ago = |seconds| now() - SignedDuration::from_secs(seconds);
        let (started, ended, first) = (ago(running), ago(running + 10), ago(running + 10 + lasted));
        let pod = object(&format!(
            "{{apiVersion: v1, kind: Pod, status: {{phase: Running, containerStatuses: [{{name: app,
              restartCount: {restarts}, state: {{running: {{startedAt: '{started}'}}}},
              lastState: {{terminated: {{exitCode: {code}, startedAt: '{first}', finishedAt: '{ended}'}}}}}}]}}}}"
        ));
        CrashWindow::of(Object(&pod))?.at(now())
    }

    #[test]
    fn a_short_failed_run_must_be_outlived() {
        let (pending, left) = verdict(2, 4, 1, 3).unwrap();
        says(
            &pending,
            "pending CrashLoopBackOff: container app is running after 3 restarts, \
             but its last run ended after 4 s and exited with code 1",
        );
        assert_eq!(left, Duration::from_secs(7));
        assert!(verdict(2, 4, 0, 3).is_some());
        assert_eq!(verdict(9, 4, 1, 3), None);
    }

    #[test]
    fn a_long_run_or_one_clean_exit_is_no_crash_loop() {
        assert_eq!(verdict(2, 3600, 255, 1), None);
        assert_eq!(verdict(2, 4, 0, 1), None);
    }
}
