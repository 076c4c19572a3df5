//! Values that are known to be secret, wherever and however a text repeats them.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::*;
use serde_json::Value;

use super::names::{is_certain_credential, is_credential, names_a_file, split_joined};
use super::{is_among, labels, shapes, without};

/// A shorter value is hidden only as a whole word, so that `fail` leaves `failed` alone.
const SHORTEST_WITHIN_A_WORD: usize = 8;
const SHORTEST: usize = 3;

/// It holds every spelling of each value, so it is not `Debug`.
#[derive(Clone, Default, PartialEq)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Those of a Kubernetes object, a container, or a chart's values.
    pub fn of(value: &Value) -> Self {
        let mut secrets = Self::default();
        secrets.add_from(value);
        secrets
    }

    pub fn add(&mut self, secret: &str) {
        if is_among(secret.trim(), "true false") {
            return;
        }
        let decoded = BASE64_STANDARD.decode(secret).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for secret in [secret].into_iter().chain(decoded.as_deref()) {
            let quoted = |text: &str| text.escape_debug().to_string().replace("\\'", "'");
            let go_json =
                quoted(secret).replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
            let in_url = percent_encoding::utf8_percent_encode(secret, percent_encoding::NON_ALPHANUMERIC);
            let spellings = [
                secret.trim().to_owned(),
                BASE64_STANDARD.encode(secret),
                quoted(secret),
                quoted(&quoted(secret)),
                go_json,
                in_url.to_string().replace("%2D", "-").replace("%2E", ".").replace("%5F", "_"),
            ];
            let lines = secret.lines().map(str::trim).filter(|line| line.len() >= 2 * SHORTEST_WITHIN_A_WORD);
            let all = spellings.into_iter().chain(lines.map(str::to_owned));
            self.0.extend(all.filter(|_| secret.trim().len() >= SHORTEST));
        }
    }

    /// The value of a variable or a header, if its name says that it is a credential.
    pub fn add_named(&mut self, name: &str, value: &str) {
        if is_credential(name) && !names_a_file(name, value) {
            self.add(value);
            // What follows `Bearer` or `Basic` may be repeated alone.
            if let Some((scheme, token)) = value.split_once(' ')
                && is_among(scheme, "bearer basic")
            {
                self.add(token);
            }
        }
    }

    /// The values of flags such as `--password VALUE` and `--token=VALUE`.
    pub fn add_arguments<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
        let mut previous = "";
        for argument in arguments {
            if previous.starts_with("--") && !previous.contains('=') && !argument.starts_with('-') {
                self.add_named(previous, argument);
            }
            match argument.split_once('=').filter(|(name, _)| name.starts_with('-') && !name.contains(' ')) {
                Some((name, value)) => self.add_named(name, value),
                None => self.add_labelled_in(argument),
            }
            previous = argument;
        }
    }

    /// A Secret's data, and whatever stands under a credential's name, at any depth.
    pub fn add_from(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_labelled_in(text),
            Value::Array(items) => {
                self.add_arguments(items.iter().filter_map(Value::as_str));
                items.iter().for_each(|item| self.add_from(item));
            }
            Value::Object(fields) => {
                let is_file = |name| names_a_file(name, value["value"].as_str().unwrap_or_default());
                if value["name"].as_str().is_some_and(|name| is_credential(name) && !is_file(name)) {
                    self.add_all(&value["value"]);
                }
                for (name, field) in fields.iter().filter(|(name, _)| *name != "managedFields") {
                    self.add_field(name, field, value["kind"] == "Secret");
                }
            }
            _ => {}
        }
    }

    fn add_field(&mut self, name: &str, field: &Value, is_of_secret: bool) {
        match field {
            Value::Null => {
                split_joined(name).iter().for_each(|(_, value)| self.add(value.trim_matches(['"', '\''])))
            }
            _ if is_of_secret && is_among(name, "data stringData") => self.add_all(field),
            Value::Object(_) if is_among(name, "secrets credentials") => self.add_all(field),
            Value::String(_) | Value::Number(_) if is_certain_credential(name) => self.add_all(field),
            Value::Array(items) if is_certain_credential(name) && items.iter().all(Value::is_string) => {
                self.add_all(field)
            }
            _ => self.add_from(field),
        }
    }

    fn add_all(&mut self, value: &Value) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Number(number) => self.add(&number.to_string()),
            Value::String(text) => {
                self.add(text);
                self.add_labelled_in(text);
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_all(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    if field.is_null() { self.add_field(name, field, true) } else { self.add_all(field) }
                }
            }
        }
    }

    /// The password in a connection string, a script or a configuration file.
    fn add_labelled_in(&mut self, text: &str) {
        labels::find(text).into_iter().for_each(|value| self.add(&text[value]));
        for word in text.split_whitespace().filter(|word| word.contains("://")) {
            shapes::password_in_address(word).into_iter().for_each(|password| self.add(&word[password]));
        }
    }

    /// For a value that other messages show anyway, such as the name of an object.
    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// The text without these values, and without what its labels and shapes give away.
    pub fn hide(&self, text: &str) -> String {
        let known = self.0.iter().flat_map(|secret| occurrences(text, secret));
        without(text, known.chain(labels::find(text)).chain(shapes::find(text)).collect())
    }

    /// Hides these values, and nothing else, in every string of an object.
    pub fn hide_values_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = without(text, self.0.iter().flat_map(|it| occurrences(text, it)).collect())
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_values_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_values_in(field)),
            _ => {}
        }
    }

    /// What a program said as it failed, on one line: the line of its panic, and its last lines.
    pub fn last_words(&self, output: &str) -> String {
        const MOST_LINES: usize = 5;
        let output = self.hide(output);
        let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
        // A stack follows these, where other programs end with the cause.
        let is_panic = |line: &&str| {
            ["panic: ", "fatal error: ", "Exception in thread ", "Unhandled exception"]
                .iter()
                .any(|start| line.starts_with(start))
                || line.contains("' panicked at ")
        };
        let is_stack = |line: &&&str| line.starts_with(['\t', ' ']) || line.starts_with("goroutine ");
        let said = match lines.iter().position(is_panic) {
            Some(at) => {
                let causes = lines[at..].iter().rfind(|line| line.starts_with("Caused by: "));
                lines[at..].iter().take_while(|line| !is_stack(line)).take(2).chain(causes).copied().collect()
            }
            None => lines[lines.len().saturating_sub(MOST_LINES)..].to_vec(),
        };
        crate::excerpt(&said.join(" "), 400)
    }
}

fn occurrences<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> {
    let found = text.match_indices(secret).map(|(at, _)| at..at + secret.len());
    found.filter(|at| {
        let is_within_word = text[..at.start].ends_with(char::is_alphanumeric)
            || text[at.end..].starts_with(char::is_alphanumeric);
        // A variable such as `DB_SECRET` may hold only the name of a Secret.
        let is_name = text[..at.start].ends_with("secret \"") && text[at.end..].starts_with("\" not found");
        !is_name && (secret.len() >= SHORTEST_WITHIN_A_WORD || !is_within_word)
    })
}
