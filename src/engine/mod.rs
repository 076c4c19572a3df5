//! The only waiting loop and the only deadline.

mod access_wait;
mod confirmation;
mod early_failure;
mod faults;
mod last_look;
mod record;
mod runner;
mod supervisor;
#[cfg(test)]
mod tests;
mod tracker;
mod watchdog;

use std::cell::LazyCell;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep};

pub use self::runner::Runner;
use crate::causes::logs::attach_logs;
use crate::client;
use crate::cluster::{Client, Cluster};
use crate::options::Request;
use crate::options::checks::http::ignored_trust_options;
use crate::report::progress::Progress;
use crate::report::{Ending, Report};
use access_wait::AccessWait;
use health::verdict::{Verdict, reason};
use last_look::LastLook;
use supervisor::Supervisor;
use tracker::Tracker;
use watchdog::Watchdog;

const REDRAW: Duration = Duration::from_millis(100);
/// A `timeout` of 0 looks once, but not for ever.
const LONGEST_SINGLE_LOOK: Duration = Duration::from_secs(120);

/// Logs are read once the run has ended.
const TIME_FOR_LOGS: Duration = Duration::from_secs(3);

/// Called several times a second with a way to get the state, which costs nothing if unused.
pub type Observer<'a> = &'a mut dyn FnMut(&dyn Fn() -> Progress);

/// What all the checks of a run have in common.
#[derive(Clone, Copy)]
struct Run<'a> {
    request: &'a Request,
    began: Instant,
    watchdog: &'a Watchdog,
}

/// `interrupted` ends with the name of a signal.
async fn converge(
    run: Run<'_>,
    interrupted: impl Future<Output = &'static str>,
    observer: Observer<'_>,
) -> Report {
    let Run { request, began, watchdog } = run;
    watchdog.set_deadline(Some(LastLook::limit(began, request.timeout)));
    let mut interrupted = std::pin::pin!(interrupted);
    if !(0..request.checks.len()).any(|index| Tracker::new(run, index, None).needs_cluster()) {
        return supervise(run, None, interrupted, observer).await;
    }
    let wait = AccessWait::default();
    let waiting = LazyCell::new(|| run.trackers(None));
    let without_access = |cause: &str| {
        let verdict = Verdict::unknown(reason::API_UNAVAILABLE, cause)
            .hint("Check the kubeconfig's path, and that whatever writes it has started.");
        waiting.iter().for_each(|tracker| tracker.record_unobserved(verdict.clone()));
        &waiting[..]
    };
    let (access, ending) = tokio::select! {
        biased;
        access = wait.until_access(request, began + request.timeout) => (access, Ending::Concluded),
        name = &mut interrupted => (Err(client::Error::NotYet(wait.cause())), Ending::Interrupted(name)),
        never = run.show(observer, || without_access(&wait.cause())) => never,
    };
    match access {
        Ok(access) => {
            let client = Client::new(access, request.timeout.is_zero());
            supervise(run, Some(client), interrupted, observer).await
        }
        Err(client::Error::Invalid(cause)) => Report::refused(cause),
        Err(client::Error::NotYet(cause)) => run.report(without_access(&cause), None, ending),
    }
}

async fn supervise(
    run: Run<'_>,
    client: Option<Client>,
    interrupted: impl Future<Output = &'static str>,
    observer: Observer<'_>,
) -> Report {
    let Run { request, began, watchdog } = run;
    let trackers = run.trackers(client.as_ref());
    let checks = trackers.iter().map(Tracker::report_if_stuck).collect();
    watchdog.set_report(Report { checks, ..run.report(&[], client.as_ref(), Ending::Concluded) });
    let deadline = (!request.timeout.is_zero()).then_some(began + request.timeout);
    let cluster = Cluster::new(client, request.judge.clone(), deadline, request.stable_for);

    let supervisor = Supervisor::new(&trackers, &cluster, request, began);
    let follow = async {
        join_all(trackers.iter().map(|tracker| tracker.follow(&cluster))).await;
        std::future::pending().await
    };
    let ending = tokio::select! {
        biased;
        name = interrupted => Ending::Interrupted(name),
        never = follow => never,
        () = supervisor.until_the_end() => Ending::Concluded,
        never = run.show(observer, || &trackers) => never,
    };
    watchdog.set_deadline(Some(Instant::now() + TIME_FOR_LOGS));
    if request.logs > 0 {
        watchdog.set_report(run.report(&trackers, cluster.client.as_ref(), ending.clone()));
    }
    let mut report = run.report(&trackers, cluster.client.as_ref(), ending);
    if report.ending == Ending::Concluded {
        if let Some(client) = &cluster.client {
            attach_logs(client, report.checks.iter_mut().map(|check| &mut check.verdict), request.logs).await;
        }
        for (check, tracker) in report.checks.iter_mut().zip(&trackers) {
            if let Some(advice) = tracker.advice_on_timeout() {
                check.verdict.hint = format!("{} {advice}", check.verdict.hint).trim_start().to_owned();
            }
        }
    }
    report
}

impl<'a> Run<'a> {
    fn trackers(self, client: Option<&Client>) -> Vec<Tracker<'a>> {
        let namespace = client.and_then(|client| client.access.namespace.as_deref());
        (0..self.request.checks.len()).map(|index| Tracker::new(self, index, namespace)).collect()
    }

    async fn show<'t, T>(self, observer: Observer<'_>, trackers: impl Fn() -> &'t [Tracker<'a>]) -> T
    where
        'a: 't,
    {
        loop {
            sleep(REDRAW).await;
            observer(&|| Progress {
                checks: trackers().iter().map(Tracker::report).collect(),
                time_left: self.began + self.request.timeout - Instant::now(),
            });
        }
    }

    fn report(self, trackers: &[Tracker], client: Option<&Client>, ending: Ending) -> Report {
        let access = client.map(|client| &client.access);
        Report {
            ending,
            checks: trackers.iter().map(Tracker::report).collect(),
            single: self.request.single,
            check_mode: self.request.check_mode,
            elapsed: self.began.elapsed(),
            api_retries: client.map_or(0, Client::retries),
            warnings: match access {
                Some(access) => access.warnings.clone(),
                None => Vec::from_iter(ignored_trust_options(self.request)),
            },
            connection: access.map(|access| (access.source.clone(), access.server.clone())),
        }
    }
}
