//! The only waiting loop and the only deadline.

mod access_wait;
mod confirmation;
mod last_look;
mod record;
mod runner;
mod supervisor;
#[cfg(test)]
mod tests;
mod tracker;

use std::time::Duration;

use futures::future::join_all;

use tokio::time::{Instant, sleep};

pub use self::runner::Runner;
use crate::causes::logs::attach_logs;
use crate::client;
use crate::cluster::{Client, Cluster};
use crate::options::Request;
use crate::report::progress::Progress;
use crate::report::{Ending, Report};
use access_wait::AccessWait;
use health::verdict::{Verdict, reason};
use supervisor::Supervisor;
use tracker::Tracker;

const REDRAW: Duration = Duration::from_millis(100);
/// A `timeout` of 0 looks once, but not for ever.
const LONGEST_SINGLE_LOOK: Duration = Duration::from_secs(120);

/// Called several times a second with a way to get the state, which costs nothing if unused.
pub type Observer<'a> = &'a mut dyn FnMut(&dyn Fn() -> Progress);

/// `interrupted` ends with the name of a signal.
async fn converge(
    request: &Request,
    began: Instant,
    interrupted: impl Future<Output = &'static str>,
    observer: Observer<'_>,
) -> Report {
    let mut interrupted = std::pin::pin!(interrupted);
    if !request.checks.iter().any(|check| Tracker::new(request, check, None, began).needs_cluster()) {
        return supervise(request, None, began, interrupted, observer).await;
    }
    let wait = AccessWait::default();
    let (access, ending) = tokio::select! {
        biased;
        access = wait.until_access(request, began + request.timeout) => (access, Ending::Concluded),
        name = &mut interrupted => (Err(wait.cause()), Ending::Interrupted(name)),
    };
    match access {
        Ok(access) => {
            let client = Client::new(access, request.timeout.is_zero());
            supervise(request, Some(client), began, interrupted, observer).await
        }
        Err(client::Error::Invalid(cause)) => Report::refused(cause),
        Err(client::Error::NotYet(cause)) => {
            let verdict = Verdict::unknown(reason::API_UNAVAILABLE, cause)
                .hint("Check the kubeconfig's path, and that whatever writes it has started.");
            let trackers = trackers(request, None, began);
            trackers.iter().for_each(|tracker| tracker.record_unobserved(verdict.clone()));
            report(request, &trackers, began, ending)
        }
    }
}

async fn supervise(
    request: &Request,
    client: Option<Client>,
    began: Instant,
    interrupted: impl Future<Output = &'static str>,
    observer: Observer<'_>,
) -> Report {
    let trackers = trackers(request, client.as_ref(), began);
    let deadline = began + request.timeout;
    let waits_until = (!request.timeout.is_zero()).then_some(deadline);
    let cluster = Cluster::new(client, request.judge.clone(), waits_until, request.stable_for);

    let supervisor = Supervisor::new(&trackers, &cluster, request, began);
    let follow = async {
        join_all(trackers.iter().map(|tracker| tracker.follow(&cluster))).await;
        std::future::pending().await
    };
    let show = async {
        loop {
            sleep(REDRAW).await;
            observer(&|| Progress {
                checks: trackers.iter().map(Tracker::report).collect(),
                time_left: deadline - Instant::now(),
            });
        }
    };
    let ending = tokio::select! {
        biased;
        name = interrupted => Ending::Interrupted(name),
        never = follow => never,
        () = supervisor.until_the_end() => Ending::Concluded,
        never = show => never,
    };
    let mut report = report(request, &trackers, began, ending);
    if let Some(client) = &cluster.client {
        if report.ending == Ending::Concluded {
            attach_logs(client, report.checks.iter_mut().map(|check| &mut check.verdict), request.logs).await;
        }
        let access = &client.access;
        report.warnings.clone_from(&access.warnings);
        report.api_retries = client.retries();
        report.connection = Some((access.source.clone(), access.server.clone()));
    }
    report
}

fn trackers<'a>(request: &'a Request, client: Option<&Client>, began: Instant) -> Vec<Tracker<'a>> {
    let namespace = client.and_then(|client| client.access.namespace.as_deref());
    request.checks.iter().map(|check| Tracker::new(request, check, namespace, began)).collect()
}

fn report(request: &Request, trackers: &[Tracker], began: Instant, ending: Ending) -> Report {
    Report {
        single: request.single,
        check_mode: request.check_mode,
        elapsed: began.elapsed(),
        ending,
        ..Report::of(trackers.iter().map(Tracker::report).collect())
    }
}
