//! What Ansible and the action plugin say about a task, beside its options, and what that does to the result.

use serde_json::{Map, Value};

use crate::report::{self, Report};
use text::ascii_json;

/// From this release on, Ansible prints warnings and a failure's `msg` even under `no_log`.
const PRINTS_UNDER_NO_LOG: [u32; 2] = [2, 19];

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub check_mode: bool,
    pub shows_progress: bool,
    hides_messages: bool,
    /// The action plugin gives it, to get a failure as the command line would show it.
    width: Option<usize>,
}

impl Settings {
    pub fn of(arguments: &Map<String, Value>) -> Self {
        let get = |name| arguments.get(name).unwrap_or(&Value::Null);
        let no_log = get("_ansible_no_log") == true;
        let version = get("_ansible_version").as_str().unwrap_or_default();
        let version: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let width = get("_ansible_kube_converge_width").as_u64().filter(|_| !no_log);
        Self {
            check_mode: get("_ansible_check_mode") == true,
            shows_progress: width.is_some(),
            hides_messages: no_log && version[..] >= PRINTS_UNDER_NO_LOG[..],
            width: width.map(|columns| columns as usize),
        }
    }

    pub fn render(self, report: &Report) -> String {
        let mut result = report::json::value(report);
        let has_failed = report.rc() != 0;
        if has_failed && self.width.is_some() && !report.checks.is_empty() {
            let text = report::text::render(report, self.width);
            result["_ansible_kube_converge_report"] = anstream::adapter::strip_str(&text).to_string().into();
        }
        if self.hides_messages {
            for warning in result["warnings"].as_array_mut().into_iter().flatten() {
                *warning = "kube_converge has a warning, and no_log hides it".into();
            }
            if has_failed {
                result["hidden_msg"] = result["msg"].take();
                result["msg"] = "kube_converge failed, and no_log hides why".into();
            }
        }
        ascii_json(&result.to_string())
    }
}
