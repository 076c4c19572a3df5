//! What is a key or a token by its shape alone.

use std::ops::Range;

use super::runs;

/// How the tokens of JWT, GitHub, GitLab, Slack, Stripe, Vault, OpenShift, AWS and Google begin.
const PREFIXES: &str = "eyJ ghp_ gho_ ghs_ github_pat_ glpat- xoxb- xoxp- sk_live_ sk- hvs. sha256~ \
    AKIA ASIA AIza ya29.";
const SHORTEST_TOKEN: usize = 20;

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter(pem_blocks(text));
    for (start, word) in runs(text, |c| c.is_ascii_alphanumeric() || "+/_.~-".contains(c)) {
        let word = word.trim_end_matches('.');
        let is_digest = ["sha256:", "sha512:", "sha1:"].iter().any(|kind| text[..start].ends_with(kind));
        // A path is judged part by part, so that the rest of it stays readable.
        let is_path = word.starts_with(['/', '.', '~']) || word.contains('.');
        let parts = runs(word, |c| c != '/' || !is_path).filter(|(_, part)| !is_digest && is_token(part));
        found.extend(parts.map(|(at, part)| start + at..start + at + part.len()));
    }
    found.extend(runs(text, |c| !c.is_whitespace()).filter_map(|(start, word)| {
        let secret = password_in_address(word).or_else(|| token_in_address(word))?;
        Some(start + secret.start..start + secret.end)
    }));
    found
}

/// A block that is cut off is hidden to the end.
fn pem_blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = done + text[done..].find("-----BEGIN")?;
        let after_end = text[start..].split_once("-----END").and_then(|(_, end)| end.split_once("-----"));
        done = text.len() - after_end.map_or(0, |(_, rest)| rest.len());
        Some(start..done)
    })
}

/// In `https://me:VALUE@host` or `me:VALUE@tcp(host)`, where the password may hold any character.
pub fn password_in_address(word: &str) -> Option<Range<usize>> {
    let end = word.rfind('@').filter(|&at| !word[at..].starts_with("@sha"))?;
    let after_quote = || word[..end].rfind(['"', '\'']).map_or(0, |quote| quote + 1);
    let user = word[..end].find("://").map_or_else(after_quote, |scheme| scheme + 3);
    Some(user + word[user..end].find(':')? + 1..end)
}

/// In `https://VALUE@host`, as Git hosts take a token.
fn token_in_address(word: &str) -> Option<Range<usize>> {
    let start = ["https://", "http://"].iter().find_map(|scheme| Some(word.find(scheme)? + scheme.len()))?;
    let authority = word[start..].split(['/', '?', '"', '\'']).next()?;
    Some(start..start + authority.rfind('@')?)
}

fn is_token(word: &str) -> bool {
    let has_prefix = PREFIXES.split(' ').any(|prefix| word.starts_with(prefix));
    let is_bootstrap_token = word.split_once('.').is_some_and(|(id, secret)| {
        (id.len(), secret.len()) == (6, 16) && secret.chars().all(char::is_alphanumeric) && has_digit(word)
    });
    (has_prefix && word.len() >= SHORTEST_TOKEN && (has_digit(word) || has_both_cases(word)))
        || is_bootstrap_token
        || (!is_name(word) && word.split(|c: char| !c.is_ascii_alphanumeric()).any(looks_random))
}

/// Hosts and objects often have a random part.
fn is_name(word: &str) -> bool {
    let is_domain = word.rsplit_once('.').is_some_and(|(_, top)| top.chars().all(|c| c.is_ascii_lowercase()));
    is_domain || (word.contains('-') && !word.contains(|c: char| c.is_ascii_uppercase()))
}

/// Whether a run of letters and digits is long, and mostly not made of words.
pub fn looks_random(run: &str) -> bool {
    let shortest = match (has_digit(run), has_both_cases(run)) {
        _ if !run.contains(char::is_alphabetic) => return false,
        (true, true) => 12,
        (true, false) | (false, true) => 16,
        (false, false) => 32,
    };
    let is_hexadecimal = || run.chars().all(|c| c.is_ascii_hexdigit());
    run.len() >= shortest && (is_hexadecimal() || letters_in_words(run) * 2 < run.len())
}

/// Words are told by their case, as in `OAuth2TokenResolver`, and by their vowels.
fn letters_in_words(run: &str) -> usize {
    let is_same_word = |a: &u8, b: &u8| {
        (a.is_ascii_alphabetic() && b.is_ascii_lowercase())
            || (a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let is_word = |part: &&[u8]| {
        let vowels = part.iter().filter(|c| b"aeiouy".contains(&c.to_ascii_lowercase())).count();
        part.len() >= 3 && vowels * 6 >= part.len() && (part.len() > 3 || part[1].is_ascii_lowercase())
    };
    run.as_bytes().chunk_by(is_same_word).filter(is_word).map(<[u8]>::len).sum()
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

fn has_both_cases(word: &str) -> bool {
    word.contains(char::is_uppercase) && word.contains(char::is_lowercase)
}
