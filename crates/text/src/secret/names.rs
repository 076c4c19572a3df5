//! Which names of variables, flags and fields stand for a credential.

use super::is_among;
use crate::excerpt;

const PASSWORDS: &str = "password passwords passwd passphrase pass pwd pw psk";
const OTHERS: &str =
    "token tokens secret key apikeys credential credentials creds auth authorization bearer cookie";
/// Words that end like a credential.
const LOOKALIKES: &str = "bypass compass monkey oauth oldpwd";
/// `existingSecret` names a Secret, and `topologyKey` a label.
const REFERENCES: [&str; 9] = [
    "existingsecret",
    "pullsecret",
    "tlssecret",
    "passwordkey",
    "topologykey",
    "labelkey",
    "publickey",
    "routingkey",
    "cachekey",
];
const ENCODINGS: [&str; 6] = ["data", "base", "base64", "b64", "value", "hash"];
/// In a variable's name these count at any place, as in `DB_PASSWORD_PROD`.
const CERTAIN: &str = "password passwd passphrase secret token apikey";
/// Unless one of these follows, and says that the variable is about a credential.
const ABOUT: &str = "age algorithm backend dir enabled endpoint engine expiration expires expiry file header host id \
    issuer length lifetime limit manager method mode name namespace path policy port provider ref region required \
    reset seconds server service store timeout ttl type uri url";

/// Whether a variable, a flag or a key of this name holds a credential.
pub fn is_credential(name: &str) -> bool {
    let mut words = name.split('_').skip_while(|word| !is_among(word, CERTAIN));
    let is_variable = !name.contains(char::is_lowercase);
    ends_in(name, PASSWORDS)
        || ends_in(name, OTHERS)
        || (is_variable && words.clone().count() > 1 && !words.any(|word| is_among(word, ABOUT)))
}

/// As `TLS_KEY=/etc/tls/tls.key` does. In a shell's environment, `PWD` is the directory.
pub(super) fn names_a_file(name: &str, value: &str) -> bool {
    let is_path = value.matches('/').count() > 1 && !value.contains(|c: char| c.is_uppercase() || c == '+');
    value.starts_with('/') && (name == "PWD" || (is_path && !is_password(name)))
}

pub(super) fn is_password(name: &str) -> bool {
    ends_in(name, PASSWORDS)
}

/// `-u`, also at the end of a cluster such as `-sku`, and its long forms.
pub(super) fn is_user_flag(word: &str) -> bool {
    matches!(word, "--user" | "--proxy-user")
        || (word.starts_with('-') && !word.starts_with("--") && word.ends_with(['u', 'U']))
}

/// A bare `key` in an object or a message is that of a label, a taint or a map.
pub(super) fn is_certain_credential(name: &str) -> bool {
    is_credential(name) && !is_among(name, "key")
}

fn ends_in(name: &str, endings: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['_', '-', '.'], "");
    let stem = ENCODINGS.iter().find_map(|end| letters.strip_suffix(end)).unwrap_or(&letters);
    let stem = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or(name);
    endings.split(' ').any(|end| stem.ends_with(end))
        && !is_among(last_word, LOOKALIKES)
        && !REFERENCES.iter().any(|reference| stem.ends_with(reference))
}

/// A key, and the value that has run into it, as in `{password:VALUE}` or `{password=VALUE}`.
pub(super) fn split_joined(key: &str) -> Option<(&str, &str)> {
    key.split_once([':', '=', ' ', '\u{a0}', '\u{ff1a}']).filter(|(_, value)| !value.is_empty())
}

/// An unknown key as it can be shown.
pub fn shown_key(key: &str) -> String {
    match split_joined(key) {
        Some((name, _)) => {
            format!("`{}...` (put a colon and a space between a key and its value)", excerpt(name, 60))
        }
        None => format!("`{}`", excerpt(key, 60)),
    }
}
