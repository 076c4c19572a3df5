//! The runtime, the clock and the signals of a run, which start before its input is read.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::LocalSet;
use tokio::time::Instant;

use super::watchdog::Watchdog;
use super::{LONGEST_SINGLE_LOOK, Observer, Run, converge};
use crate::options::Request;
use crate::report::Report;

/// Prints a result, and returns the exit status.
type Print<'a> = &'a (dyn Fn(&Report) -> u8 + Sync);

pub struct Runner<'a> {
    began: Instant,
    watchdog: &'a Watchdog,
}

struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    async fn next(&mut self) -> &'static str {
        tokio::select! {
            _ = self.interrupt.recv() => "SIGINT",
            _ = self.terminate.recv() => "SIGTERM",
        }
    }
}

fn runtime_with_signals() -> io::Result<(Runtime, Signals)> {
    // The run itself gets a turn after this many of the connections' tasks. Tokio's 61 busy ones can take seconds.
    let runtime = Builder::new_current_thread().event_interval(8).enable_all().build()?;
    let signals = {
        let _inside = runtime.enter();
        Signals { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? }
    };
    Ok((runtime, signals))
}

impl Runner<'_> {
    /// Runs the request that `read` gives, or refuses it. `print` is only for a run that is stuck past
    /// its deadline or a signal: another thread calls it, and ends the process.
    pub fn run(
        print: Print,
        read: impl FnOnce(&mut Runner) -> Result<Request, String>,
        observer: Observer,
    ) -> Report {
        let runtimes = runtime_with_signals().and_then(|main| Ok((main, runtime_with_signals()?)));
        let ((runtime, mut signals), (guard_runtime, mut guard_signals)) = match runtimes {
            Ok(both) => both,
            Err(error) => return Report::broken(format!("cannot start: {error}")),
        };
        let (began, watchdog) = (Instant::now(), &Watchdog::default());
        let (running, ended) = oneshot::channel::<()>();
        let guard = async move {
            tokio::select! {
                biased;
                _ = ended => {}
                report = watchdog.until_overdue(began, guard_signals.next()) => {
                    std::process::exit(print(&report).into())
                }
            }
        };
        let report = std::thread::scope(|scope| {
            // Without a thread to spare, the run is still worth making.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || guard_runtime.block_on(guard));
            let _running = running;
            read(&mut Runner { began, watchdog }).map_or_else(Report::refused, |request| {
                // A connection that is dropped with the unfinished tasks may still spawn one.
                let _inside = runtime.enter();
                let run = Run { request: &request, began, watchdog };
                LocalSet::new().block_on(&runtime, converge(run, signals.next(), observer))
            })
        });
        // Dropping its tasks ends any credential plugin; a hung thread is not waited for.
        runtime.shutdown_background();
        report
    }

    /// Does work that may block, such as reading a pipe, under the run's `timeout` if that is known.
    pub fn read<T>(&mut self, timeout: Option<Duration>, work: impl FnOnce() -> T) -> T {
        let longest = timeout.map(|timeout| if timeout.is_zero() { LONGEST_SINGLE_LOOK } else { timeout });
        self.watchdog.set_deadline(longest.map(|longest| self.began + longest));
        work()
    }
}
