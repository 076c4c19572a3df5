//! What the command line shows while it waits. Ansible shows `Updates`.

mod updates;

use std::io::Write;
use std::time::Duration;

use console::Term;

pub use self::updates::Updates;
use super::CheckReport;
use super::text::{BOLD, DIM, colour, mark, paint};

use text::printable;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

/// The state of a run that is still going.
pub struct Progress {
    pub checks: Vec<CheckReport>,
    pub time_left: Duration,
}

pub enum Display {
    /// One line for each check, redrawn in place.
    Live { lines: usize, frame: usize },
    /// One line for each change, for a pipe or CI. Holds when each check last changed.
    Log { shown: Vec<Option<Duration>> },
}

impl Display {
    pub fn for_stdout() -> Self {
        let is_set = |name| std::env::var(name).is_ok_and(|value| !matches!(&*value, "" | "0" | "false"));
        let is_dumb = std::env::var("TERM").is_ok_and(|term| term == "dumb");
        if Term::stdout().is_term() && !is_dumb && !is_set("CI") {
            Self::Live { lines: 0, frame: 0 }
        } else {
            Self::log()
        }
    }

    pub fn log() -> Self {
        Self::Log { shown: Vec::new() }
    }

    pub fn show(&mut self, progress: &Progress) {
        match self {
            Self::Live { lines, frame } => {
                *frame += 1;
                let (height, width) = Term::stdout().size();
                let drawn = live_lines(progress, *frame, usize::from(height), usize::from(width));
                redraw(std::mem::replace(lines, drawn.len()), &drawn);
            }
            Self::Log { shown } => print(&changes(&progress.checks, shown)),
        }
    }

    /// Makes way for the result.
    pub fn finish(&mut self, checks: &[CheckReport]) {
        match self {
            Self::Live { lines, .. } => redraw(*lines, &[]),
            // The result tells of a run that had no wait, or no change, by itself.
            Self::Log { shown } if shown.iter().any(Option::is_some) => print(&changes(checks, shown)),
            Self::Log { .. } => {}
        }
    }
}

fn print(lines: &[String]) {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    // A reader that has gone away does not change the verdict.
    let _ = anstream::stdout().write_all(text.as_bytes());
}

fn redraw(previous: usize, lines: &[String]) {
    let coloured = anstream::stdout().current_choice() != anstream::ColorChoice::Never;
    let mut text = if previous == 0 { String::new() } else { format!("\r\x1b[{previous}A") };
    for line in lines {
        text += "\x1b[2K";
        text += &if coloured { line.into() } else { console::strip_ansi_codes(line) };
        text += "\n";
    }
    let _ = Term::stdout().write_str(&(text + "\x1b[J"));
}

fn changes(checks: &[CheckReport], shown: &mut Vec<Option<Duration>>) -> Vec<String> {
    shown.resize(checks.len(), None);
    let mut lines = Vec::new();
    for (check, shown) in checks.iter().zip(shown) {
        let latest = check.timeline.last().map(|change| change.elapsed);
        for change in check.timeline.iter().filter(|change| Some(change.elapsed) > *shown) {
            let message = if Some(change.elapsed) == latest {
                format!(": {}", check.verdict.message)
            } else {
                String::new()
            };
            let status = paint(colour(change.status), &format!("{:<7}", change.status.as_str()));
            let text = printable(&format!("{}: {}{message}", check.title(), change.reason));
            lines.push((change.elapsed, format!("{:>6.1}s {status} {text}", change.elapsed.as_secs_f64())));
        }
        *shown = latest;
    }
    lines.sort_by_key(|(elapsed, _)| *elapsed);
    lines.into_iter().map(|(_, line)| line).collect()
}

fn live_lines(progress: &Progress, frame: usize, height: usize, width: usize) -> Vec<String> {
    // Lines that scroll off the screen could not be redrawn, so ready checks give way first.
    let room = height.saturating_sub(2).max(1);
    let mut checks: Vec<_> = progress.checks.iter().collect();
    let mut hidden = None;
    if checks.len() > room {
        checks.sort_by_key(|check| check.verdict.is_ready());
        hidden = Some(paint(DIM, &format!("  and {} more", checks.len() - room)));
        checks.truncate(room);
    }
    let time_left = paint(DIM, &format!("{} left", minutes(progress.time_left)));
    let lines = checks.into_iter().map(|check| {
        let (verdict, title) = (&check.verdict, paint(BOLD, &check.title()));
        let reason = paint(colour(verdict.status), verdict.reason.as_str());
        if verdict.is_ready() {
            return fit(&format!("{} {title}  {reason}", mark(verdict.status)), width);
        }
        let spinner = paint(colour(verdict.status), SPINNER[frame % SPINNER.len()]);
        let state = if check.timeline.is_empty() { paint(DIM, "looking") } else { reason };
        // On a narrow screen the title gives way to the reason and the time.
        let tail = format!("  {state}  {time_left}");
        let title = fit(&title, width.saturating_sub(console::measure_text_width(&tail) + 2).max(8));
        let message = if check.timeline.is_empty() { String::new() } else { printable(&verdict.message) };
        let line = format!("{spinner} {title}{tail}");
        let has_room = console::measure_text_width(&line) + 12 < width;
        fit(&if has_room { format!("{line}  {message}") } else { line }, width)
    });
    lines.chain(hidden).collect()
}

/// `1:05`.
fn minutes(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

fn fit(line: &str, width: usize) -> String {
    console::truncate_str(line, width.saturating_sub(1), "…").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Change;
    use health::verdict::{Verdict, reason};

    #[test]
    fn live_lines_fit_any_screen_and_keep_the_reason() {
        let verdict = Verdict::pending(reason::CONNECTION_REFUSED, "pod 控制器 refuses port 9443\x1b[2J");
        let change =
            Change { elapsed: Duration::ZERO, status: verdict.status, reason: verdict.reason.clone() };
        let target = "metallb-system/metallb-webhook-service".to_owned();
        let check = CheckReport { timeline: vec![change], ..CheckReport::new("webhook", target, verdict) };
        let progress = Progress { checks: vec![check; 30], time_left: Duration::from_secs(90) };
        for width in [0, 1, 10, 45, 80, 200] {
            let lines = live_lines(&progress, 0, 24, width);
            assert_eq!(lines.len(), 23);
            let first = console::strip_ansi_codes(&lines[0]);
            assert!(console::measure_text_width(&first) <= width.max(1), "{first}");
            assert!(width < 45 || first.contains("ConnectionRefused  1:30 left"), "{first}");
            assert!(!lines[0].contains("\x1b[2J"));
        }
    }
}
