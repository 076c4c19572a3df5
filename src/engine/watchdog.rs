//! Checks share one thread, and work that does not yield, such as reading a pipe or parsing a huge
//! answer, would hold up the deadline and the signals. So another thread stands ready with a result.

use std::future::pending;
use std::mem::replace;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use crate::report::{CheckReport, Ending, Report};

/// How long a run that is under way gets to end by itself.
const GRACE: Duration = Duration::from_millis(600);

pub struct Watchdog {
    deadline: watch::Sender<Option<Instant>>,
    /// It has no checks while the input is being read.
    report: Mutex<Report>,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { deadline: watch::Sender::new(None), report: Mutex::new(Report::of(Vec::new())) }
    }
}

impl Watchdog {
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.send_replace(deadline);
    }

    fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The result, should nothing more be seen.
    pub fn set_report(&self, report: Report) {
        *self.report() = report;
    }

    pub fn set_check(&self, index: usize, check: CheckReport) {
        if let Some(slot) = self.report().checks.get_mut(index) {
            *slot = check;
        }
    }

    /// The result of a run that has not ended although it should have.
    pub async fn until_overdue(&self, began: Instant, signal: impl Future<Output = &'static str>) -> Report {
        let interrupted = async {
            let name = signal.await;
            sleep(GRACE).await;
            name
        };
        let ending = tokio::select! {
            name = interrupted => Ending::Interrupted(name),
            () = self.until_deadline() => match self.report().checks.is_empty() {
                true => Ending::Interrupted("the timeout, while its input was still being read"),
                false => Ending::Concluded,
            },
        };
        let (mut report, elapsed) = (replace(&mut *self.report(), Report::of(Vec::new())), began.elapsed());
        report.checks.iter_mut().for_each(|check| check.elapsed = elapsed);
        Report { ending, elapsed, ..report }
    }

    async fn until_deadline(&self) {
        let mut changes = self.deadline.subscribe();
        loop {
            let deadline = *changes.borrow_and_update();
            let overdue = async {
                match deadline {
                    Some(deadline) => sleep_until(deadline + GRACE).await,
                    None => pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = overdue => return,
            }
        }
    }
}
