//! Text in and out: YAML and JSON with positions, the wording of messages, and quoting without secrets.

pub mod secret;
pub mod yaml;

use std::error::Error;
use std::{io, iter};

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (likeness(&word, &candidate.to_lowercase()), candidate))
        .filter(|(score, _)| *score >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

fn likeness(a: &str, b: &str) -> f64 {
    if a.len() > 4 * b.len() {
        return 0.0;
    }
    let by_edits = strsim::normalized_damerau_levenshtein(a, b);
    let abbreviates = a.len().min(b.len()) >= 4 && (a.contains(b) || b.contains(a));
    if abbreviates { by_edits.max(0.6) } else { by_edits }
}

/// Alphanumeric at both ends, with only `inner` characters besides.
pub fn is_word(word: &str, inner: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.starts_with(alphanumeric)
        && word.ends_with(alphanumeric)
        && word.chars().all(|c| alphanumeric(c) || inner.contains(c))
}

/// `1 pod`, `2 pods`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub fn some_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A host as it stands in a URL: an IPv6 address gets brackets.
pub fn bracketed(host: &str) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.to_owned() }
}

/// Whether a name of a certificate or an Ingress, perhaps a wildcard, stands for `host`.
pub fn host_matches(name: &str, host: &str) -> bool {
    name.eq_ignore_ascii_case(host)
        || name
            .strip_prefix("*.")
            .zip(host.split_once('.'))
            .is_some_and(|(a, (_, b))| a.eq_ignore_ascii_case(b))
}

/// Foreign text on one line, without the secrets that it shows, and cut to `most` characters.
pub fn excerpt(text: &str, most: usize) -> String {
    // Enough is read for a secret that straddles the cut.
    let text = secret::hide(&text[..text.floor_char_boundary(most.saturating_mul(4).saturating_add(4096))]);
    let line = without_ci_commands(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// A CI system obeys `##[error]` and `##vso[...]` anywhere in its log, and `::error::` at the start
/// of a line, where wrapping can put any word. A backslash breaks each.
pub fn without_ci_commands(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        let is_command = match c {
            '[' => before.trim_end_matches(char::is_alphabetic).ends_with("##"),
            ':' if before.is_empty() || before.ends_with(char::is_whitespace) => rest
                .strip_prefix("::")
                .is_some_and(|name| name.starts_with(char::is_alphabetic) && name.contains("::")),
            _ => false,
        };
        shown.extend(is_command.then_some('\\'));
        shown.push(c);
    }
    shown
}

/// Text that cannot drive a terminal or a CI system: control and direction characters become escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in without_ci_commands(text).chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The same JSON with every character beyond printable ASCII escaped.
pub fn ascii_json(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\n' | ' '..='~' => ascii.push(c),
            _ => ascii.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    ascii
}

/// An error and its causes, with those that an `io::Error` wraps, which its `source` skips.
pub fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_near() {
        let options = ["timeout", "namespace", "label_selectors", "name"];
        assert_eq!(nearest("timout", options), Some("timeout"));
        assert_eq!(nearest("selector", options), Some("label_selectors"));
        assert_eq!(nearest("NameSpce", options), Some("namespace"));
        assert_eq!(nearest("zzz", options), None);
    }

    #[test]
    fn long_lists_and_texts_are_cut() {
        assert_eq!(some_of(["a", "b", "c"], 2), "a, b and 1 more");
        assert_eq!(excerpt("é\n  é é", 3), "é é...");
    }

    #[test]
    fn commands_to_a_ci_system_stay_text() {
        let shown = printable("::error::a ##[error]b ##vso[task.complete] ::set-env name=A::b ::1 a::b::c");
        assert_eq!(shown, r"\::error::a ##\[error]b ##vso\[task.complete] \::set-env name=A::b ::1 a::b::c");
        assert_eq!(printable(&shown), shown);
    }

    #[test]
    fn escape_sequences_are_shown_not_sent() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}é"), r"a\u{1b}[2J\u{9b}\u{202e}é");
    }
}
