//! The result of a run, and its renderings.

pub mod json;
pub mod junit;
pub mod progress;
pub mod text;
mod tree;

use std::cmp::Reverse;
use std::time::Duration;

use crate::options::DOCTOR;
use ::text::{count, printable};
use health::verdict::{Reason, Status, Verdict, reason};

/// How many causes `msg` spells out. The rest are in `checks`.
pub const MOST_CAUSES: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// The checks' verdicts tell the rest.
    Concluded,
    Interrupted(&'static str),
    /// Bad arguments or configuration.
    Refused(String),
    /// A fault of our own.
    Broken(String),
}

pub struct Report {
    pub ending: Ending,
    pub checks: Vec<CheckReport>,
    /// Whether the one check's details also stand at the top level.
    pub single: bool,
    /// Under Ansible's `--check`, what is not ready only warns.
    pub check_mode: bool,
    pub elapsed: Duration,
    pub api_retries: u64,
    /// Those that belong to no check.
    pub warnings: Vec<String>,
    /// The source of the credentials, and the server.
    pub connection: Option<(String, String)>,
}

#[derive(Clone)]
pub struct CheckReport {
    pub id: Option<String>,
    pub check: &'static str,
    pub target: String,
    pub required: bool,
    pub verdict: Verdict,
    /// Until it became ready, or else until the run ended.
    pub elapsed: Duration,
    pub timeline: Vec<Change>,
}

#[derive(Clone)]
pub struct Change {
    pub elapsed: Duration,
    pub status: Status,
    pub reason: Reason,
}

impl CheckReport {
    pub fn new(check: &'static str, target: String, verdict: Verdict) -> Self {
        Self {
            id: None,
            check,
            target,
            required: true,
            verdict,
            elapsed: Duration::ZERO,
            timeline: Vec::new(),
        }
    }

    /// `webhook shop/policy`, with the user's `id` if there is one.
    pub fn title(&self) -> String {
        let id = self.id.as_ref().map(|id| format!(" [{id}]")).unwrap_or_default();
        format!("{} {}{id}", self.check, self.target)
    }

    pub fn line(&self) -> String {
        format!("{}: {}: {}", self.title(), self.verdict.reason, self.verdict.message)
    }

    /// A check that had no time to answer says less than any that did.
    fn severity(&self) -> Option<Status> {
        (self.verdict.reason != reason::NOT_CHECKED).then_some(self.verdict.status)
    }

    fn blocks(&self) -> bool {
        self.required && !self.verdict.is_ready()
    }

    /// Whether the cluster could not be read or refuses the question, which no earlier task would have changed.
    fn fails_in_check_mode(&self) -> bool {
        let unobserved = [reason::API_UNAVAILABLE, reason::UNAUTHORIZED, reason::FORBIDDEN];
        match self.verdict.status {
            Status::Unknown => unobserved.contains(&self.verdict.reason),
            _ => self.verdict.reason == reason::REQUEST_REJECTED,
        }
    }
}

impl Report {
    pub fn of(checks: Vec<CheckReport>) -> Self {
        Self {
            ending: Ending::Concluded,
            checks,
            single: false,
            check_mode: false,
            elapsed: Duration::ZERO,
            api_retries: 0,
            warnings: Vec::new(),
            connection: None,
        }
    }

    pub fn refused(cause: String) -> Self {
        Self { ending: Ending::Refused(cause), ..Self::of(Vec::new()) }
    }

    pub fn broken(cause: String) -> Self {
        Self { ending: Ending::Broken(cause), ..Self::of(Vec::new()) }
    }

    /// The required checks that are not ready: the worst first, and then in the order given.
    fn blockers(&self) -> Vec<&CheckReport> {
        let mut blockers: Vec<_> = self.checks.iter().filter(|check| check.blocks()).collect();
        // The doctor's own order is that of cause and effect.
        if blockers.iter().all(|check| check.check != DOCTOR) {
            blockers.sort_by_key(|check| Reverse(check.severity()));
        }
        blockers
    }

    fn fails_the_run(&self, check: &CheckReport) -> bool {
        check.blocks() && (!self.check_mode || check.fails_in_check_mode())
    }

    pub fn has_converged(&self) -> bool {
        self.rc() == 0 && !self.checks.iter().any(CheckReport::blocks)
    }

    /// 0 converged, 1 not converged, 2 bad arguments or configuration, 3 cluster not observable.
    /// In check mode, 0 says only that the task does not fail.
    pub fn rc(&self) -> u8 {
        let failures = self.checks.iter().filter(|check| self.fails_the_run(check));
        let worst = failures.max_by_key(|check| check.severity());
        match (&self.ending, worst.map(|check| check.verdict.status)) {
            (Ending::Refused(_), _) => 2,
            (Ending::Broken(_), _) | (Ending::Concluded, Some(Status::Unknown)) => 3,
            (Ending::Concluded, None) if !self.checks.is_empty() => 0,
            _ => 1,
        }
    }

    pub fn msg(&self) -> String {
        let blockers = self.blockers();
        let mut causes: Vec<_> = blockers.iter().take(MOST_CAUSES).map(|check| check.line()).collect();
        if blockers.len() > MOST_CAUSES {
            causes.push(format!("and {} more", blockers.len() - MOST_CAUSES));
        }
        match (&self.ending, &self.checks[..]) {
            (Ending::Refused(cause) | Ending::Broken(cause), _) => causes.insert(0, cause.clone()),
            (Ending::Interrupted(signal), _) => causes.insert(0, format!("interrupted by {signal}")),
            (Ending::Concluded, [only]) => causes = vec![only.line()],
            (Ending::Concluded, _) if causes.is_empty() => causes.push(self.tally()),
            (Ending::Concluded, _) => {}
        }
        printable(&causes.join("; "))
    }

    /// `2 of 3 checks ready`.
    pub fn tally(&self) -> String {
        let ready = self.checks.iter().filter(|check| check.verdict.is_ready()).count();
        format!("{ready} of {} ready", count(self.checks.len(), "check"))
    }

    pub fn hint(&self) -> Option<&str> {
        self.blockers().first().map(|check| check.verdict.hint.as_str())
    }

    /// What could not be verified, and every check that is not ready and yet does not fail the run.
    pub fn all_warnings(&self) -> Vec<String> {
        let of_checks = self.checks.iter().flat_map(|check| {
            let unmet = (!check.verdict.is_ready() && !self.fails_the_run(check)).then(|| check.line());
            let own =
                check.verdict.warnings().into_iter().map(|warning| format!("{}: {warning}", check.title()));
            unmet.into_iter().chain(own)
        });
        self.warnings.iter().cloned().chain(of_checks).map(|warning| printable(&warning)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(target: &str, status: Status, required: bool) -> CheckReport {
        CheckReport {
            required,
            ..CheckReport::new(
                "namespace",
                target.into(),
                Verdict::new(status, Reason::Own("Why"), "because"),
            )
        }
    }

    #[test]
    fn the_worst_required_check_decides() {
        use Status::*;
        let cases: [(&[Status], u8); 5] = [
            (&[], 1),
            (&[Ready], 0),
            (&[Ready, Pending], 1),
            (&[Pending, Unknown], 3),
            (&[Unknown, Failed], 1),
        ];
        for (statuses, rc) in cases {
            assert_eq!(
                Report::of(statuses.iter().map(|s| check("a", *s, true)).collect()).rc(),
                rc,
                "{statuses:?}"
            );
        }
    }

    #[test]
    fn an_optional_check_only_warns() {
        let report = Report::of(vec![check("a", Status::Ready, true), check("b\x1b", Status::Failed, false)]);
        assert_eq!((report.rc(), report.msg()), (0, "1 of 2 checks ready".to_owned()));
        assert_eq!(report.all_warnings(), [r"namespace b\u{1b}: Why: because"]);
    }

    #[test]
    fn check_mode_warns_unless_the_cluster_cannot_be_read() {
        let in_check_mode = |checks| Report { check_mode: true, ..Report::of(checks) };
        let failed = check("a", Status::Failed, true);
        let report = in_check_mode(vec![failed.clone()]);
        assert_eq!((report.rc(), report.has_converged()), (0, false));
        assert_eq!(report.all_warnings(), ["namespace a: Why: because"]);
        assert!(in_check_mode(vec![check("a", Status::Ready, true)]).has_converged());

        let down =
            CheckReport::new("api", "server".into(), Verdict::unknown(reason::API_UNAVAILABLE, "down"));
        assert_eq!(in_check_mode(vec![failed, down]).rc(), 3);
    }

    #[test]
    fn an_interrupted_run_has_not_converged() {
        let report = Report {
            ending: Ending::Interrupted("SIGINT"),
            ..Report::of(vec![check("a", Status::Ready, true)])
        };
        assert_eq!((report.rc(), report.msg()), (1, "interrupted by SIGINT".to_owned()));
    }
}
