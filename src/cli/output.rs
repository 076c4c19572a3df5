//! Where and in what form a command's result goes.

use std::cell::Cell;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use clap::ArgMatches;

use crate::engine::Runner;
use crate::options::Request;
use crate::report::progress::Display;
use crate::report::{Report, json, junit, text};
use crate::trace;

pub struct Output {
    format: String,
    junit_file: Option<PathBuf>,
    verbose: bool,
}

impl Output {
    pub fn of(matches: &ArgMatches) -> Self {
        Self {
            format: matches.get_one::<String>("output").cloned().unwrap_or_default(),
            junit_file: matches.get_one::<PathBuf>("junit").cloned(),
            verbose: matches.get_count("verbose") > 0,
        }
    }

    pub fn plain(format: &str) -> Self {
        Self { format: format.to_owned(), junit_file: None, verbose: false }
    }

    pub fn converge(&self, read: impl FnOnce(&mut Runner) -> Result<Request, String>) -> u8 {
        if self.verbose {
            trace::start(io::stderr);
        }
        let shows_progress = Cell::new(false);
        let read = |runner: &mut Runner| {
            let request = read(runner)?;
            shows_progress.set(request.progress && self.format == "text" && !request.timeout.is_zero());
            Ok(request)
        };
        // A trace would tear through lines that are being redrawn.
        let mut display = if self.verbose { Display::log() } else { Display::for_stdout() };
        let report = Runner::run(&|report| self.report(report), read, &mut |progress| {
            if shows_progress.get() {
                display.show(&progress());
            }
        });
        if shows_progress.get() {
            display.finish(&report.checks);
        }
        self.report(&report)
    }

    /// Prints the result and returns the exit status.
    pub fn report(&self, report: &Report) -> u8 {
        let width = console::Term::stdout().size_checked().map(|(_, width)| usize::from(width));
        let printed = match self.format.as_str() {
            "json" => print(&(json::render(report) + "\n")),
            "junit" => print(&junit::render(report)),
            _ if report.checks.is_empty() => complain(text::render(report, width).trim_end()),
            _ => print(&text::render(report, width)),
        };
        let written =
            self.junit_file.as_ref().map_or(0, |path| match std::fs::write(path, junit::render(report)) {
                Ok(()) => 0,
                Err(error) => complain(&format!("error: cannot write {}: {error}", path.display())),
            });
        [report.rc(), printed, written].into_iter().find(|rc| *rc != 0).unwrap_or(0)
    }
}

/// A reader that stops early, such as `head`, is no error.
pub fn write(text: &str) -> io::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Returns the exit status.
pub fn print(text: &str) -> u8 {
    write(text).map_or_else(|error| complain(&format!("error: cannot print: {error}")), |()| 0)
}

fn complain(text: &str) -> u8 {
    let _ = writeln!(anstream::stderr(), "{text}");
    2
}
