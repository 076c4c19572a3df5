//! Telling a secret that was put in the wrong setting, so that no error quotes it.

use std::path::{Component, Path};

use text::secret::looks_random;

pub const NOT_SHOWN: &str = "(name not shown, as it may be a secret)";

/// Whether it is YAML or JSON, whole or cut off, where a path may stand too.
pub fn is_document(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(['{', '[']) || ["\n", ": ", "\":", "':"].iter().any(|mark| text.contains(mark))
}

/// Whether it is surely a key, a token or a document.
pub fn is_content(text: &str) -> bool {
    // The last four start PEM, a JWT, and a kubeconfig as YAML and as JSON, in base64.
    let marks = ["-----BEGIN", "LS0tLS1", "eyJhbGci", "YXBpVmVyc2lvbj", "eyJhcGlWZXJzaW9u"];
    text.len() > 1024 || text.contains('\n') || marks.iter().any(|mark| text.contains(mark))
}

/// Whether it is content, or an address with a password or a query.
pub fn is_unquotable(text: &str) -> bool {
    let has = |first, then| text.split_once(first).is_some_and(|(_, rest)| rest.contains(then));
    is_content(text.trim()) || has(':', '@') || has('?', '=')
}

/// Whether it is unquotable, or has a part that people do not put in names.
pub fn may_be_secret(text: &str) -> bool {
    let is_uuid = text.len() >= 32 && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    let is_token = is_uuid || is_one_long_word(text) || words.any(looks_random);
    is_unquotable(text) || is_document(text) || text.contains('=') || is_token
}

fn is_one_long_word(text: &str) -> bool {
    text.len() >= 24 && text::is_word(text, "")
}

/// With a scheme, a port or a domain it is an address, however random its first labels are.
pub fn is_no_address(text: &str) -> bool {
    let last_label = text.rsplit('.').next().unwrap_or(text);
    let is_host_name = text.len() < 24 && text::is_word(text, "-");
    is_content(text.trim()) || (!text.contains(':') && !is_host_name && may_be_secret(last_label.trim()))
}

/// It exists, starts in a directory that does, or is shaped like a file's name.
pub fn is_quotable_path(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let is_top = |part: &&Path| {
        matches!(part.components().next_back(), Some(Component::Normal(_) | Component::CurDir))
    };
    let is_word = |word: &str| word.len() <= 10 && word.chars().all(|c| c.is_ascii_lowercase());
    let has_extension = text.rsplit_once('.').is_some_and(|(_, extension)| is_word(extension));
    let is_shaped = text.contains('/') || text.contains("config") || has_extension;
    path.ancestors().filter(is_top).any(Path::exists) || (is_shaped && !may_be_secret(&text))
}

pub fn shown_path(path: &Path) -> String {
    if is_quotable_path(path) { path.display().to_string() } else { NOT_SHOWN.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_quoted_and_secrets_are_not() {
        for path in ["k3s.yaml", "kubeconfig", "/no/such/prod-eu-west-1", "out/ca", "/dev/a8f7a6s5d4f3g2h1/x"]
        {
            assert!(is_quotable_path(Path::new(path)), "{path}");
        }
        assert!(!is_quotable_path(Path::new("https://me:pw@proxy.test/ca.crt")));
        for secret in
            ["hunter2", "abcdef.0123456789abcdef", "/x8Qa7Lm2Zr9Tb4/Kp==", "token: a/b", "sha256~a.B"]
        {
            assert!(!is_quotable_path(Path::new(secret)), "{secret}");
        }
    }

    #[test]
    fn a_random_label_does_not_make_an_address_a_secret() {
        for address in ["0123456789ABCDEF0123456789ABCDEF.gr7.eks.test", "k8s-master-01", "k8smaster001"] {
            assert!(!is_no_address(address), "{address}");
        }
        for secret in
            ["abcdef.0123456789abcdef", "eyJhbGciOiJSUzI1NiJ9.e30.c2ln", "hunter2hunter2hunter2hunter2"]
        {
            assert!(is_no_address(secret), "{secret}");
        }
    }
}
