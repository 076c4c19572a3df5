//! What follows a credential's label: `DB_PASS=VALUE`, `"token": "VALUE"`, `--password VALUE`.

use std::ops::Range;

use super::names::{is_certain_credential, is_password, is_user_flag, names_a_file};
use super::{HIDDEN, is_among, runs};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// How an error goes on after its subject, as in "cannot get token: connection refused".
const PROSE: &str = "a access an and auth authentication bad can cannot connection context could denied dial \
    empty eof error exit expected expired failed false field file flag forbidden get illegal invalid is key \
    missing must no none not null open or parameter permission post read request required secret secrets server \
    the this timed timeout token too true unable unauthorized unbound unexpected unknown unsupported was yes";
/// The API server's words before the value of a field.
const FIELD_ERRORS: [&str; 3] = ["Invalid value: ", "Unsupported value: ", "Duplicate value: "];
/// After these, `secret:` goes on with the name of a Secret.
const VERBS: [&str; 6] = ["get ", "getting ", "find ", "fetch ", "read ", "reading "];
const SCHEMES: [&str; 7] = ["ApiKey ", "Negotiate ", "Bearer ", "bearer ", "Basic ", "Token ", "token "];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for (start, label) in runs(text, |c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        if found.last().is_some_and(|value| start < value.end) {
            continue;
        }
        let (before, after) = (&text[..start], &text[start + label.len()..]);
        let rest = match is_certain_credential(label) || signs_a_url(label, before) {
            true => value_after(label, before, after),
            false => password_after_user(label, after),
        };
        if let Some(rest) = rest {
            let (at, value) = (text.len() - rest.len(), extent(label, rest));
            if !names_a_file(label, &rest[value.clone()]) {
                found.push(at + value.start..at + value.end);
            }
        }
    }
    found
}

/// Elsewhere than in a query, `signature` is a word of an error.
fn signs_a_url(label: &str, before: &str) -> bool {
    is_among(label.rsplit('-').next().unwrap_or(label), "sig signature") && before.ends_with(['?', '&'])
}

/// As in `curl -u me:VALUE`. In `--user 1000:1000` it would be a group.
fn password_after_user<'a>(flag: &str, after: &'a str) -> Option<&'a str> {
    let login = after.strip_prefix([' ', '=']).filter(|_| is_user_flag(flag))?;
    let (user, password) = login.split_once(':')?;
    let is_name = !user.contains(char::is_whitespace) && user.parse::<u32>().is_err();
    (is_name && !password.starts_with("//")).then_some(password)
}

/// The text from the label's value on, if it has one that may be secret.
fn value_after<'a>(label: &str, before: &str, after: &'a str) -> Option<&'a str> {
    let unquoted = after.trim_start_matches(['"', '\'', '\\', ']']);
    let next = unquoted.trim_start_matches([' ', '\t']);
    let is_quoted = |text: &str| text.trim_start_matches('\\').starts_with(QUOTES);
    let value = if let Some(operand) = next.strip_prefix("==").or(next.strip_prefix("!=")) {
        Some(operand.trim_start()).filter(|operand| is_quoted(operand))?
    } else if let Some(value) = next.strip_prefix("=>").or(next.strip_prefix('=')) {
        // `password= user=me` has none.
        if next == unquoted && !next.starts_with("=>") { value } else { value.trim_start() }
    } else if let Some(value) = next.strip_prefix(':') {
        let is_host_or_image = after == next && !value.starts_with([' ', '\t']) && may_be_host(label, before);
        let value = value.trim_start_matches([' ', '\t']);
        let is_header = label.to_ascii_lowercase().ends_with("authorization");
        let after_scheme = SCHEMES.iter().find_map(|scheme| value.strip_prefix(scheme).filter(|_| is_header));
        match FIELD_ERRORS.iter().find_map(|words| value.strip_prefix(words)).or(after_scheme) {
            Some(value) => value,
            None if is_quoted(value) => value,
            None if is_host_or_image || before.ends_with('/') || is_prose(before, value) => return None,
            None if label == "secret" && VERBS.iter().any(|verb| before.ends_with(verb)) => return None,
            None => value,
        }
    } else if before.ends_with('<') {
        after.strip_prefix('>').filter(|value| value.contains("</"))?
    } else {
        let has_value = match is_quoted(next) {
            true => label.starts_with("--") || is_password(label),
            false => {
                (label.starts_with("--") || is_among(label, "bearer"))
                    && !next.starts_with('-')
                    && !is_prose(before, next)
            }
        };
        (after.starts_with(' ') && has_value).then_some(next)?
    };
    let is_stand_in = [HIDDEN, "***", "{{", "${", "$(", "<nil>"].iter().any(|mark| value.starts_with(mark));
    (!is_stand_in).then_some(value)
}

/// Go prints a map or a struct with no space after its colons.
fn may_be_host(label: &str, before: &str) -> bool {
    let is_in_map = before.rfind("map[") > before.rfind(']');
    !is_password(label) && !is_in_map && !label.contains(|c: char| c.is_uppercase() || c == '_')
}

/// Whether the sentence goes on, or names what is missing.
fn is_prose(before: &str, value: &str) -> bool {
    let (word, rest) = value.split_at(value.find(char::is_whitespace).unwrap_or(value.len()));
    let is_error = |word| is_among(word, "exec oauth2 rpc x509 NoCredentialProviders");
    let is_wrapped_error = word.strip_suffix(':').is_some_and(is_error);
    let clause = before.rsplit([';', ',', '\n']).next().unwrap_or(before);
    let is_missing = clause.split_whitespace().rev().take(2).any(|word| is_among(word, "missing"));
    is_among(word.trim_end_matches([':', ',', '.', ')']), PROSE)
        || is_wrapped_error
        || is_missing
        || rest.starts_with(" not found")
}

/// Where the value stands in a text that begins with it.
fn extent(label: &str, text: &str) -> Range<usize> {
    let line = &text[..text.find('\n').unwrap_or(text.len())];
    let escapes = line.len() - line.trim_start_matches('\\').len();
    if line[escapes..].starts_with(QUOTES) {
        let (quote, inner) = line.split_at(escapes + 1);
        let mut ends = inner.match_indices(quote).filter(|(at, _)| !inner[..*at].ends_with('\\'));
        return quote.len()..quote.len() + ends.next().map_or(inner.len(), |(at, _)| at);
    }
    if is_among(label, "cookie set-cookie") {
        return 0..line.len();
    }
    let word = &line[..line.find(char::is_whitespace).unwrap_or(line.len())];
    let word = word.split_once(&format!("</{label}>")).map_or(word, |(value, _)| value);
    // A password may hold these marks too, so one ends it only before another `NAME=`.
    let begins_pair = |rest: &str| {
        let mut after_name = rest.chars().skip_while(|c| c.is_ascii_alphabetic() || *c == '_');
        rest.starts_with(char::is_alphabetic) && after_name.next() == Some('=')
    };
    let end = word.match_indices([';', '&', ',']).find(|(at, _)| begins_pair(&word[at + 1..]));
    let value = end.map_or(word, |(at, _)| &word[..at]);
    0..value.trim_end_matches([';', ',', ':', ')', '}', ']', '"', '\'', '\\']).len()
}
