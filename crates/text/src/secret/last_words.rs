//! A failed program's last words, which name the cause and may also hold secrets.
//!
//! Hidden are values that the program was given or printed as its answer, whatever follows a
//! label such as `token:`, and words that look random.

const HIDDEN: &str = "[hidden]";
const LABELS: [&str; 9] =
    ["token", "secret", "password", "passwd", "passphrase", "key", "credential", "authorization", "cookie"];
const MOST_LINES: usize = 5;
const MOST_CHARACTERS: usize = 400;

/// From its standard error.
pub fn of_plugin(
    stderr: &[u8],
    stdout: &[u8],
    arguments: &[String],
    variables: &[(String, String)],
) -> String {
    hide(String::from_utf8_lossy(stderr).into_owned(), known_secrets(stdout, arguments, variables))
}

/// From its termination message. Most of its variables are ordinary settings, and the cause may well name one.
pub fn of_container<'a>(
    message: &str,
    arguments: &[String],
    variables: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let is_secret = |name: &str| {
        name.split('_').any(|word| is_label(word) || ["PWD", "PW"].contains(&word) || word.ends_with("PASS"))
    };
    let variables = variables.filter(|(name, _)| is_secret(name)).map(|(_, value)| value.to_owned());
    hide(message.to_owned(), variables.chain(labelled_arguments(arguments)).collect())
}

fn hide(mut said: String, mut known: Vec<String>) -> String {
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in known.iter().filter(|secret| secret.len() >= 4) {
        said = said.replace(secret, HIDDEN);
    }
    let mut in_pem = false;
    let outside_pem = |line: &&str| {
        let inside = in_pem || line.contains("-----BEGIN");
        in_pem = inside && !line.contains("-----END");
        !inside && !line.trim().is_empty()
    };
    let lines: Vec<&str> = said.lines().filter(outside_pem).collect();
    let last = lines[lines.len().saturating_sub(MOST_LINES)..].join("\n");
    crate::excerpt(&mask(&last), MOST_CHARACTERS)
}

fn known_secrets(stdout: &[u8], arguments: &[String], variables: &[(String, String)]) -> Vec<String> {
    let answer: serde_json::Value = serde_json::from_slice(stdout).unwrap_or_default();
    let mut known: Vec<String> = answer["status"]["token"].as_str().map(str::to_owned).into_iter().collect();
    known.extend(variables.iter().map(|(_, value)| value.clone()));
    let inherited = std::env::vars_os().filter(|(name, _)| is_label(&name.to_string_lossy()));
    known.extend(inherited.filter_map(|(_, value)| value.into_string().ok()));
    known.extend(labelled_arguments(arguments));
    known
}

fn labelled_arguments(arguments: &[String]) -> Vec<String> {
    let mut known = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        match argument.split_once('=') {
            Some((name, value)) if is_label(name) => known.push(value.to_owned()),
            None if argument.starts_with('-') && is_label(argument) => {
                known.extend(arguments.get(index + 1).cloned())
            }
            _ => {}
        }
    }
    known
}

fn is_label(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    LABELS.iter().any(|label| word.trim_end_matches("data").ends_with(label))
}

fn mask(text: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || "\"'`=:,;&?@(){}<>\\".contains(c);
    let mut shown = String::new();
    let (mut previous, mut rest) = ("", text);
    while !rest.is_empty() {
        let (gap, after) = rest.split_at(rest.find(|c| !is_gap(c)).unwrap_or(rest.len()));
        let (word, after) = after.split_at(after.find(is_gap).unwrap_or(after.len()));
        let labelled = is_label(previous) && gap.contains(['=', ':']);
        let announced = ["bearer", "basic"].contains(&previous.to_ascii_lowercase().as_str());
        let in_url = gap == ":" && after.starts_with('@');
        // Prose, as in "cannot get token: connection refused", is the very cause that is wanted.
        let is_prose = gap == ": " && after.starts_with(' ') && word.chars().all(char::is_alphabetic);
        let hide = !word.is_empty() && ((labelled && !is_prose) || announced || in_url || looks_random(word));
        shown.extend([gap, if hide { HIDDEN } else { word }]);
        (previous, rest) = (word, after);
    }
    shown
}

pub fn looks_random(word: &str) -> bool {
    // A path or URL is judged piece by piece, so that ordinary ones stay readable.
    let is_path = word.starts_with(['/', '~', '.']);
    let random = |piece: &str| {
        let (letters, digits) = (piece.contains(char::is_alphabetic), piece.contains(char::is_numeric));
        let is_word = piece.chars().all(char::is_alphabetic);
        let says_so = !is_word
            && piece.trim_end_matches('.').to_ascii_lowercase().contains("secret")
            && piece.len() > 8;
        piece.len() >= 32 || (piece.len() >= 12 && letters && digits) || says_so
    };
    if is_path { word.split(['/', '.']).any(random) } else { random(word) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(stderr: &str) -> String {
        let arguments = ["--client-secret", "correct horse", "--password=tr0ub"].map(str::to_owned);
        let variables = [("PIN".to_owned(), "swordfish".to_owned())];
        of_plugin(stderr.as_bytes(), br#"{"status": {"token": "opensesame"}}"#, &arguments, &variables)
    }

    #[test]
    fn causes_stay_readable() {
        for cause in [
            "Error loading SSO Token: Token for corp does not exist",
            "Unable to locate credentials. You can configure credentials by running \"aws configure\".",
            "cannot get token: connection refused by https://login.example.test/oauth2/token",
            "open /home/me/.config/gcloud/credentials.db: no such file or directory",
        ] {
            assert_eq!(shown(cause), cause);
        }
    }

    #[test]
    fn secrets_do_not() {
        for (stderr, secret) in [
            ("+ login correct horse", "horse"),
            ("wrong: tr0ub", "tr0ub"),
            ("PIN swordfish refused", "swordfish"),
            ("got opensesame", "opensesame"),
            ("> Authorization: Bearer abc", "abc"),
            (r#"{"refresh_token": "abc", "a": 1}"#, "abc"),
            ("GET /x?api_key=abc&b=1", "abc"),
            ("password: abc\nfailed", "abc"),
            ("via http://me:abc@proxy", "abc"),
            ("using eyJhbGciOiJSUzI1NiJ9.e30.c2ln now", "eyJ"),
            ("-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\nfailed", "abc"),
        ] {
            let shown = shown(stderr);
            assert!(!shown.is_empty() && !shown.contains(secret), "{shown}");
        }
    }
}
