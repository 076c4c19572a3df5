//! Ansible's protocol for binary modules: a file of JSON arguments in, one JSON result out.
//!
//! Nothing else may be printed. Over SSH, standard error is merged into standard output.

use std::io::Write;
use std::panic::{self, UnwindSafe};
use std::path::Path;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use crate::engine::Runner;
use crate::options::Request;
use crate::report::{self, Report};
use crate::trace;
use text::ascii_json;
use text::yaml;

/// Where the first panic happened. Its message is not kept, since it could quote a secret.
static PANIC: OnceLock<String> = OnceLock::new();

pub fn run(arguments_file: &Path) -> u8 {
    panic::set_hook(Box::new(|panic| {
        PANIC.get_or_init(|| panic.location().map(ToString::to_string).unwrap_or_default());
    }));
    let width = OnceLock::new();
    let cut_short = |report: &Report| print((render(report, None), report.rc()));
    print(whatever_happens(&width, || {
        Runner::run(&cut_short, |runner| request(runner, arguments_file, &width), &mut |_| {})
    }))
}

fn print((result, rc): (String, u8)) -> u8 {
    // With standard output closed, there is nobody to tell.
    let _ = writeln!(std::io::stdout(), "{result}");
    rc
}

fn whatever_happens(width: &OnceLock<usize>, run: impl FnOnce() -> Report + UnwindSafe) -> (String, u8) {
    let render = |report: Report| (render(&report, width.get().copied()), report.rc());
    // The runtime swallows the panic of a background task, but the hook has seen it.
    panic::catch_unwind(|| render(run())).ok().filter(|_| PANIC.get().is_none()).unwrap_or_else(|| {
        let place = PANIC.get().map_or("an unknown place", String::as_str);
        render(Report::broken(format!(
            "kube-converge has a bug and stopped at {place}; nothing was verified"
        )))
    })
}

/// The action plugin gives a `width`, to get a failure as the command line would show it.
fn render(report: &Report, width: Option<usize>) -> String {
    let mut result = report::json::value(report);
    if width.is_some() && report.rc() != 0 && !report.checks.is_empty() {
        let text = report::text::render(report, width);
        result["_ansible_kube_converge_report"] = anstream::adapter::strip_str(&text).to_string().into();
    }
    ascii_json(&result.to_string())
}

fn request(runner: &mut Runner, arguments_file: &Path, width: &OnceLock<usize>) -> Result<Request, String> {
    if let Some(path) = std::env::var_os("KUBE_CONVERGE_LOG").filter(|path| !path.is_empty()) {
        let file = std::fs::File::options().create(true).append(true).open(&path);
        trace::start(file.map_err(|error| format!("KUBE_CONVERGE_LOG: {}: {error}", path.display()))?);
    }
    let text =
        runner.read(None, || yaml::read(arguments_file)).map_err(|error| error.in_file(arguments_file))?;
    let options = options(&text)?;
    if let Some(columns) = options.get("_ansible_kube_converge_width").and_then(Value::as_u64) {
        width.get_or_init(|| columns as usize);
    }
    runner
        .read(Request::timeout_in(&options), || Request::parse(&options))
        .map_err(|invalid| invalid.to_string())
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
        let (result, rc) = whatever_happens(&OnceLock::new(), || panic!("hunter2"));
        let result: Value = serde_json::from_str(&result).unwrap();
        assert_eq!((rc, &result["failed"], &result["converged"]), (3, &true.into(), &false.into()));
        assert!(!result.to_string().contains("hunter2"));
    }
}
