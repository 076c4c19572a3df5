//! The runtime, the clock and the signals of a run, which start before its input is read.

use std::future::pending;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::LocalSet;
use tokio::time::{Instant, sleep_until};

use super::{LONGEST_SINGLE_LOOK, Observer, converge};
use crate::options::Request;
use crate::report::{Ending, Report};

/// Prints a result, and returns the exit status.
type Print<'a> = &'a (dyn Fn(&Report) -> u8 + Sync);

pub struct Runner<'a> {
    runtime: Runtime,
    began: Instant,
    signals: Signals,
    print: Print<'a>,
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

impl<'a> Runner<'a> {
    /// Runs the request that `read` gives, or refuses it. `print` is only for a run that ends while reading.
    pub fn run(
        print: Print<'a>,
        read: impl FnOnce(&mut Self) -> Result<Request, String>,
        observer: Observer,
    ) -> Report {
        let mut runner = match Self::new(print) {
            Ok(runner) => runner,
            Err(error) => return Report::broken(format!("cannot start: {error}")),
        };
        let report = read(&mut runner).map_or_else(Report::refused, |request| {
            // A connection that is dropped with the unfinished tasks may still spawn one.
            let _inside = runner.runtime.enter();
            let run = converge(&request, runner.began, runner.signals.next(), observer);
            LocalSet::new().block_on(&runner.runtime, run)
        });
        // Dropping its tasks ends any credential plugin; a hung thread is not waited for.
        runner.runtime.shutdown_background();
        report
    }

    fn new(print: Print<'a>) -> std::io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let signals = {
            let _inside = runtime.enter();
            Signals {
                interrupt: signal(SignalKind::interrupt())?,
                terminate: signal(SignalKind::terminate())?,
            }
        };
        Ok(Self { runtime, began: Instant::now(), signals, print })
    }

    /// Does work that may block, such as reading a pipe. Nothing can cut that short, so a signal or
    /// the end of `timeout` prints the result and ends the process from another thread.
    pub fn read<T>(&mut self, timeout: Option<Duration>, work: impl FnOnce() -> T) -> T {
        let Self { runtime, began, signals, print } = self;
        let deadline = async {
            match timeout {
                Some(Duration::ZERO) => sleep_until(*began + LONGEST_SINGLE_LOOK).await,
                Some(timeout) => sleep_until(*began + timeout).await,
                None => pending().await,
            }
        };
        let (working, done) = oneshot::channel::<()>();
        let guard = async {
            let ending = tokio::select! {
                biased;
                // Left unread, a signal ends the run that follows.
                _ = done => return,
                name = signals.next() => Ending::Interrupted(name),
                () = deadline => Ending::Interrupted("the timeout, while its input was still being read"),
            };
            let report = Report { ending, elapsed: began.elapsed(), ..Report::of(Vec::new()) };
            std::process::exit(print(&report).into());
        };
        std::thread::scope(|scope| {
            // Without a thread to spare, the work is still worth doing.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || runtime.block_on(guard));
            let _working = working;
            work()
        })
    }
}
