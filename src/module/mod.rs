//! Ansible's protocol for binary modules: a file of JSON arguments in, one JSON result out.
//!
//! Nothing else may be printed. Over SSH, standard error is merged into standard output.

mod background;
mod os;
mod settings;

use std::cell::RefCell;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use serde_json::{Map, Value};

use self::settings::Settings;
use crate::engine::Runner;
use crate::options::Request;
use crate::report::progress::{Progress, Updates};
use crate::report::{Ending, Report};
use crate::trace;
use text::yaml;

/// Where the first panic happened. Its message is not kept, since it could quote a secret.
static PANIC: OnceLock<String> = OnceLock::new();

/// How a run ended.
struct Outcome {
    /// One line of JSON.
    result: String,
    rc: u8,
    is_interrupted: bool,
}

impl Outcome {
    fn of(report: &Report, settings: &OnceLock<Settings>) -> Self {
        Self {
            result: settings.get().copied().unwrap_or_default().render(report),
            rc: report.rc(),
            is_interrupted: matches!(report.ending, Ending::Interrupted(_)),
        }
    }

    fn print(self) -> u8 {
        print(&self.result);
        self.rc
    }
}

fn print(line: &str) {
    // With standard output closed, there is nobody to tell.
    let _ = writeln!(std::io::stdout(), "{line}");
}

pub fn run(arguments_file: &Path) -> u8 {
    panic::set_hook(Box::new(|panic| {
        PANIC.get_or_init(|| panic.location().map(ToString::to_string).unwrap_or_default());
    }));
    let read = || yaml::read(arguments_file).map_err(|error| error.in_file(arguments_file));
    match std::env::var(background::VARIABLE) {
        Ok(command) => background::obey(&command, read),
        Err(_) => wait(read, &|_| {}, &Outcome::print),
    }
}

/// Runs the checks. `show` gets each line of progress; `deliver` gets the outcome and gives the exit status.
fn wait(
    read: impl FnOnce() -> Result<String, String>,
    show: &dyn Fn(String),
    deliver: &(dyn Fn(Outcome) -> u8 + Sync),
) -> u8 {
    let began = Instant::now();
    let settings = OnceLock::new();
    let updates = RefCell::new(None);
    let cut_short = |report: &Report| deliver(Outcome::of(report, &settings));
    let read = |runner: &mut Runner| {
        let request = request(runner, read, &settings)?;
        if request.progress && settings.get().is_some_and(|settings| settings.shows_progress) {
            updates.replace(Some(Updates::new(request.timeout, request.stable_for)));
        }
        Ok(request)
    };
    let mut observe = |progress: &dyn Fn() -> Progress| {
        if let Some(updates) = updates.borrow_mut().as_mut() {
            updates.poll(began.elapsed(), progress).into_iter().for_each(show);
        }
    };
    deliver(whatever_happens(&settings, || Runner::run(&cut_short, read, &mut observe)))
}

fn whatever_happens(settings: &OnceLock<Settings>, run: impl FnOnce() -> Report) -> Outcome {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| Outcome::of(&run(), settings)));
    // The runtime swallows the panic of a background task, but the hook has seen it.
    outcome.ok().filter(|_| PANIC.get().is_none()).unwrap_or_else(|| {
        let place = PANIC.get().map_or("an unknown place", String::as_str);
        let cause = format!("kube-converge has a bug and stopped at {place}; nothing was verified");
        Outcome::of(&Report::broken(cause), settings)
    })
}

fn request(
    runner: &mut Runner,
    read: impl FnOnce() -> Result<String, String>,
    settings: &OnceLock<Settings>,
) -> Result<Request, String> {
    if let Some(path) = std::env::var_os("KUBE_CONVERGE_LOG").filter(|path| !path.is_empty()) {
        let file = std::fs::File::options().create(true).append(true).open(&path);
        trace::start(file.map_err(|error| format!("KUBE_CONVERGE_LOG: {}: {error}", path.display()))?);
    }
    let options = options(&runner.read(None, read)?)?;
    let settings = settings.get_or_init(|| Settings::of(&options));
    let request = runner
        .read(Request::timeout_in(&options), || Request::parse(&options))
        .map_err(|invalid| invalid.to_string())?;
    Ok(if settings.check_mode { request.in_check_mode() } else { request })
}

fn options(text: &str) -> Result<Map<String, Value>, String> {
    let arguments =
        serde_json::from_str(text).map_err(|error| format!("the arguments are not JSON: {error}"))?;
    let Value::Object(mut options) = arguments else {
        return Err("the arguments must be a JSON object".to_owned());
    };
    // Python modules get their arguments wrapped, and people debug with files of that form.
    Ok(match options.remove("ANSIBLE_MODULE_ARGS") {
        Some(Value::Object(wrapped)) => wrapped,
        _ => options,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_still_gives_one_failed_result() {
        let Outcome { result, rc, .. } = whatever_happens(&OnceLock::new(), || panic!("hunter2"));
        let result: Value = serde_json::from_str(&result).unwrap();
        assert_eq!((rc, &result["failed"], &result["converged"]), (3, &true.into(), &false.into()));
        assert!(!result.to_string().contains("hunter2"));
    }
}
