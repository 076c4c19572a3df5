//! The options of a `kube_converge` task, and how they are written as YAML.

use serde_json::Value;

use text::secret::conceal;
use text::yaml::{self, Dialect};

pub type Setting = (&'static str, Value);

/// A check and its options, in the order in which they are written.
#[derive(Clone, Debug)]
pub struct Check {
    pub settings: Vec<Setting>,
}

impl Check {
    pub fn new(name: &str) -> Check {
        Check { settings: vec![("check", name.into())] }
    }

    /// A null value is left out.
    pub fn with(mut self, option: &'static str, value: impl Into<Value>) -> Check {
        let value = value.into();
        if !value.is_null() {
            self.settings.push((option, value));
        }
        self
    }

    pub fn get(&self, option: &str) -> Option<&Value> {
        self.settings.iter().find(|(name, _)| *name == option).map(|(_, value)| value)
    }

    pub fn is(&self, name: &str) -> bool {
        self.get("check").is_some_and(|check| check == name)
    }

    /// The options as `key: value`, for a message. What may be a secret is `...`.
    pub fn shown(&self, cluster: &[Setting]) -> Vec<String> {
        let is_secret = self.get("kind").is_some_and(|kind| flow(kind).to_lowercase().starts_with("secret"));
        let cluster = cluster.iter().filter(|(option, _)| ["kubeconfig", "context", "host"].contains(option));
        let show = |(option, value): &Setting| match *option {
            "headers" => "headers: ...".to_owned(),
            "value" | "expression" if is_secret => format!("{option}: ..."),
            "kubeconfig" if value.as_str().is_none_or(|path| path.contains(['\n', '"'])) => {
                "kubeconfig: ...".to_owned()
            }
            "url" if value.as_str().is_some_and(|url| url.contains(['?', '@'])) => "url: ...".to_owned(),
            _ => conceal_line(&format!("{option}: {}", flow(value))),
        };
        self.settings.iter().chain(cluster).map(show).collect()
    }
}

/// A line of YAML without its credentials. A whole kubeconfig holds some, but the path of one does not.
pub fn conceal_line(line: &str) -> String {
    const KEY: &str = "kubeconfig: ";
    let is_path = |value: &str| {
        let value = value.trim_start_matches([' ', '"', '\'']);
        value.starts_with("{{") || value.starts_with(|c: char| c.is_alphabetic() || "/~$.".contains(c))
    };
    let without_key = line.replace(KEY, "path: ");
    match line.split(KEY).skip(1).all(is_path) && conceal(&without_key) == without_key {
        true => line.to_owned(),
        false => conceal(line),
    }
}

/// Null, the only item, or a list.
pub fn one_or_all<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    let mut all: Vec<Value> = items.into_iter().map(Into::into).collect();
    if all.len() > 1 { all.into() } else { all.pop().unwrap_or_default() }
}

/// A value on one line, which Ansible reads back as it is.
pub fn flow(value: &Value) -> String {
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c))
            && yaml::resolve(text, Dialect::Ansible).is_none()
            // It could be read as a date.
            && !text.chars().all(|c| c.is_ascii_digit() || c == '-')
    };
    let needs_no_escape = |text: &str| !text.contains(|c: char| c == '\'' || c.is_control());
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::String(text) if text.contains(['"', '\\']) && needs_no_escape(text) => format!("'{text}'"),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(entries) if !entries.is_empty() => {
            let entry =
                |(key, value): (&String, _)| format!("{}: {}", flow(&key.as_str().into()), flow(value));
            format!("{{ {} }}", Vec::from_iter(entries.iter().map(entry)).join(", "))
        }
        other => other.to_string(),
    }
}
