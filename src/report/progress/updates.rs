//! The few lines that an Ansible task prints while it waits.

use std::time::Duration;

use super::{Progress, minutes};
use crate::report::CheckReport;
use health::verdict::{Reason, reason};
use text::{count, excerpt, printable};

/// A short wait says nothing.
const QUIET_START: Duration = Duration::from_secs(3);
/// The state of many checks is costly to gather.
const INTERVAL: Duration = Duration::from_millis(500);
const REMINDER: Duration = Duration::from_secs(30);
/// More changes than this at once are summed up in one line.
const MOST_AT_ONCE: usize = 5;
/// A check that returns to a reason more often is flapping, and only reminders tell of it.
const MOST_REPEATS: usize = 2;
/// After this many lines, each further one must wait for `SLOW_PACE`.
const BURST: u32 = 10;
const SLOW_PACE: Duration = Duration::from_secs(20);
const LONGEST_MESSAGE: usize = 300;

pub struct Updates {
    timeout: Duration,
    stable_for: Duration,
    polled_at: Duration,
    printed_at: Option<Duration>,
    /// When the lines so far would have been printed at `SLOW_PACE`.
    paced_until: Duration,
    /// For each check, the reasons that have been shown, in order.
    shown: Vec<Vec<Reason>>,
}

impl Updates {
    pub fn new(timeout: Duration, stable_for: Duration) -> Self {
        Self {
            timeout,
            stable_for,
            polled_at: Duration::ZERO,
            printed_at: None,
            paced_until: Duration::ZERO,
            shown: Vec::new(),
        }
    }

    /// The lines that are due when the run has lasted for `elapsed`.
    pub fn poll(&mut self, elapsed: Duration, progress: &dyn Fn() -> Progress) -> Vec<String> {
        if elapsed < QUIET_START.max(self.polled_at + INTERVAL) {
            return Vec::new();
        }
        self.polled_at = elapsed;
        let Progress { checks, time_left } = progress();
        let mut lines = self.changes(&checks, elapsed);
        match self.printed_at {
            _ if !lines.is_empty() => {}
            None => lines.push(self.summary(&checks)),
            Some(at) if elapsed >= at + REMINDER => {
                lines.push(format!("{}; {} left", self.summary(&checks), minutes(time_left)));
            }
            Some(_) => return lines,
        }
        self.printed_at = Some(elapsed);
        let limit =
            if self.timeout.is_zero() { String::new() } else { format!(" of {}", minutes(self.timeout)) };
        lines
            .iter()
            .map(|line| printable(&format!("waiting ({}{limit}): {line}", minutes(elapsed))))
            .collect()
    }

    fn changes(&mut self, checks: &[CheckReport], elapsed: Duration) -> Vec<String> {
        if self.paced_until >= elapsed + SLOW_PACE * BURST {
            return Vec::new();
        }
        self.shown.resize(checks.len(), Vec::new());
        let mut changed = Vec::new();
        for (check, shown) in
            checks.iter().zip(&mut self.shown).filter(|(check, shown)| is_news(check, shown))
        {
            shown.push(check.verdict.reason.clone());
            changed.push(check);
        }
        let lines: Vec<_> = match most_urgent(changed.iter().copied()) {
            Some(first) if changed.len() > MOST_AT_ONCE => {
                vec![format!("{}; {}", line(first), unready(checks))]
            }
            _ => changed.into_iter().map(line).collect(),
        };
        self.paced_until = self.paced_until.max(elapsed) + SLOW_PACE * lines.len() as u32;
        lines
    }

    fn summary(&self, checks: &[CheckReport]) -> String {
        let Some(check) = most_urgent(checks).filter(|check| !check.verdict.is_ready()) else {
            return if self.stable_for.is_zero() {
                "every check is ready, and that is being confirmed".to_owned()
            } else {
                format!("every check is ready, and must stay so for {}", minutes(self.stable_for))
            };
        };
        let state = if has_answered(check) { check.verdict.reason.as_str() } else { "no answer yet" };
        let others = if checks.len() > 1 { format!("; {}", unready(checks)) } else { String::new() };
        format!("{}: {state}{others}", title(check))
    }
}

fn has_answered(check: &CheckReport) -> bool {
    check.verdict.reason != reason::NOT_CHECKED
}

/// That a check is ready is news only if it was shown not to be.
fn is_news(check: &CheckReport, shown: &[Reason]) -> bool {
    let reason = &check.verdict.reason;
    has_answered(check)
        && shown.last().map_or(!check.verdict.is_ready(), |last| last != reason)
        && shown.iter().filter(|each| *each == reason).count() < MOST_REPEATS
}

fn most_urgent<'a>(checks: impl IntoIterator<Item = &'a CheckReport>) -> Option<&'a CheckReport> {
    checks.into_iter().min_by_key(|check| (check.verdict.is_ready(), !check.required, !has_answered(check)))
}

fn unready(checks: &[CheckReport]) -> String {
    let unready = checks.iter().filter(|check| !check.verdict.is_ready()).count();
    format!("{unready} of {} not ready", count(checks.len(), "check"))
}

/// The target of a `resource` check says what it is.
fn title(check: &CheckReport) -> String {
    let title = check.title();
    title.strip_prefix("resource ").unwrap_or(&title).to_owned()
}

fn line(check: &CheckReport) -> String {
    format!(
        "{}: {}: {}",
        title(check),
        check.verdict.reason,
        excerpt(&check.verdict.message, LONGEST_MESSAGE)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::verdict::Verdict;

    const TIMEOUT: Duration = Duration::from_secs(300);

    fn pending(reason: &'static str) -> Verdict {
        Verdict::pending(Reason::Own(reason), "why")
    }

    fn ready() -> Verdict {
        Verdict::ready(Reason::Own("Available"), "fine")
    }

    /// The lines of a run whose checks have, in each second, the verdicts that `at` gives.
    fn lines(seconds: u64, stable_for: u64, at: impl Fn(u64) -> Vec<Verdict>) -> Vec<String> {
        let mut updates = Updates::new(TIMEOUT, Duration::from_secs(stable_for));
        let report = |(n, verdict)| CheckReport::new("resource", format!("Deployment shop/web{n}"), verdict);
        let poll = |elapsed: Duration| {
            let checks = || at(elapsed.as_secs()).into_iter().enumerate().map(report).collect();
            updates.poll(elapsed, &|| Progress { checks: checks(), time_left: TIMEOUT - elapsed })
        };
        (0..seconds * 10).map(|tenths| Duration::from_millis(100 * tenths)).flat_map(poll).collect()
    }

    #[test]
    fn a_line_for_each_change_and_a_reminder_between() {
        let shown = lines(60, 0, |second| match second {
            0..2 => vec![pending("NotFound"), ready()],
            2..41 => vec![pending("ImagePullBackOff"), ready()],
            41..50 => vec![pending("RolloutInProgress"), ready()],
            _ => vec![ready(), pending("Gone\x1b")],
        });
        let expected = [
            "waiting (0:03 of 5:00): Deployment shop/web0: ImagePullBackOff: why",
            "waiting (0:33 of 5:00): Deployment shop/web0: ImagePullBackOff; 1 of 2 checks not ready; 4:27 left",
            "waiting (0:41 of 5:00): Deployment shop/web0: RolloutInProgress: why",
            "waiting (0:50 of 5:00): Deployment shop/web0: Available: fine",
            r"waiting (0:50 of 5:00): Deployment shop/web1: Gone\u{1b}: why",
        ];
        assert_eq!(shown, expected);
    }

    #[test]
    fn a_wait_with_nothing_wrong_is_explained_too() {
        assert_eq!(
            lines(10, 60, |_| vec![ready()]),
            ["waiting (0:03 of 5:00): every check is ready, and must stay so for 1:00"]
        );
        assert_eq!(
            lines(10, 0, |_| vec![Verdict::unknown(reason::NOT_CHECKED, "")]),
            ["waiting (0:03 of 5:00): Deployment shop/web0: no answer yet"]
        );
    }

    #[test]
    fn flapping_and_many_checks_print_a_few_lines() {
        let flapping = |second| if second % 2 == 0 { ready() } else { pending("Down") };
        assert_eq!(lines(30, 60, |second| vec![flapping(second)]).len(), 4);
        assert_eq!(
            lines(30, 0, |_| vec![pending("NotFound"); 200]),
            ["waiting (0:03 of 5:00): Deployment shop/web0: NotFound: why; 200 of 200 checks not ready"]
        );
        let one_by_one =
            |second| (0..200).map(|n| if n < second { ready() } else { pending("Down") }).collect();
        assert_eq!(lines(200, 0, one_by_one).len(), 20);
    }
}
