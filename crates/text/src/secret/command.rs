//! Hides credentials in commands and YAML that the user wrote, before we quote them.

use super::names::is_user_flag;
use super::{is_credential, looks_random};

/// Shorter than the usual mark, and plain text in YAML.
const HIDDEN: &str = "***";
const QUOTES: [char; 3] = ['"', '\'', '\\'];

/// Keys of YAML whose values often hold one.
const HOLDERS: &str = "data stringData definition kubeconfig proxy headers proxy_headers stdin";
/// How the name of an environment variable ends if its value can be shown.
const HARMLESS: &str = "CONFIG PATH HOME DIR FILE _NS NAME NAMESPACE CONTEXT HOST PORT URL USER \
    LANG LC_ALL IFS VERSION TIMEOUT COUNT RETRIES DELAY REPLICAS POD NODE LABEL SELECTOR";

/// What is secret, from an offset in a word on.
enum Extent {
    Word(usize),
    Rest(usize),
}

/// The text with `***` for each credential. It is cut off at one whose end cannot be told.
pub fn conceal(text: &str) -> String {
    let mut shown = String::new();
    let mut scan = Scan::default();
    let mut rest = text;
    while !rest.is_empty() {
        let (gap, word);
        (gap, rest) = rest.split_at(rest.len() - rest.trim_start().len());
        (word, rest) = rest.split_at(word_length(rest));
        shown += gap;
        match scan.secret_in(word, rest) {
            Some(Extent::Word(at)) if holds_no_literal(&word[at..]) => shown += word,
            Some(Extent::Word(at)) if is_whole(&word[at..]) => shown.extend([&word[..at], HIDDEN]),
            Some(Extent::Word(at) | Extent::Rest(at)) => {
                return format!("{shown}{}", &word[..at]).trim_end().to_owned() + " ...";
            }
            None => shown += word,
        }
    }
    shown
}

fn ends_in(name: &str, ends: &str) -> bool {
    ends.split(' ').any(|end| name.ends_with(end))
}

/// Blanks inside `{{ ... }}` end no word.
fn word_length(text: &str) -> usize {
    let mut in_jinja = false;
    let ends_word = |&(at, c): &(usize, char)| {
        in_jinja = text[at..].starts_with("{{") || (in_jinja && !text[at..].starts_with("}}"));
        c == '\n' || (c.is_whitespace() && !in_jinja)
    };
    text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at)
}

/// Nothing, or only the name of a variable.
fn holds_no_literal(value: &str) -> bool {
    let inner = value.trim_matches(QUOTES);
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || "_{}".contains(c));
    let jinja = inner.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    matches!(value, "''" | "\"\"")
        || jinja.is_some_and(|source| !source.contains(['"', '\'', '}']))
        || inner.strip_prefix('$').is_some_and(|rest| rest.starts_with('(') || is_name(rest))
}

/// `$pods` or `"${pods}"`, which a shell expands.
fn is_expansion(word: &str) -> bool {
    let name = word.trim_matches('"').strip_prefix('$');
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic() || "_{}".contains(c)))
}

/// Whether the command that goes on in `rest` writes into a pipe or a file.
fn is_redirected(rest: &str) -> bool {
    let line = rest.lines().next().unwrap_or_default();
    line.ends_with('\\') || line.replace(">&2", "").contains(['|', '>'])
}

/// Whether the value surely ends with its word.
fn is_whole(value: &str) -> bool {
    let inner = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    !value.is_empty() && !inner.unwrap_or(value).contains(QUOTES)
}

/// What the words so far say about the next.
#[derive(Default)]
struct Scan<'a> {
    previous: &'a str,
    /// A short flag that takes a password with a program that was named, as `-p` does with many.
    password_flag: Option<&'static str>,
    /// The words are those of an `echo` that feeds another program or a file.
    is_input: bool,
}

impl<'a> Scan<'a> {
    fn secret_in(&mut self, word: &'a str, rest: &str) -> Option<Extent> {
        // The dash of a list, and the mark that a line goes on.
        if matches!(word, "" | "-" | "\\") {
            return None;
        }
        let bare = word.trim_matches(['"', '\'', '\\', '[', ']', ',']);
        let previous = std::mem::replace(&mut self.previous, bare);
        self.is_input &= !word.starts_with(['|', '>']);
        let is_value = matches!(previous, "-p" | "<<<" | "Bearer" | "bearer")
            || Some(previous) == self.password_flag
            || (previous.starts_with('-') && !previous.contains('=') && is_credential(previous))
            || previous == "--from-literal"
            || (is_user_flag(previous) && word.contains(':'))
            || (previous == "-U" && word.contains('%'));
        if is_value || (self.is_input && !word.starts_with('-') && !is_expansion(word)) {
            self.previous = "";
            return Some(Extent::Word(0));
        }
        if let Some(extent) = assigned_in(word) {
            self.is_input |= word.ends_with("echo") || word.ends_with("printf");
            return Some(match extent {
                // `--set 'password=two words'`
                Extent::Word(at) if previous.starts_with("--") && word.starts_with(QUOTES) => {
                    Extent::Rest(at)
                }
                other => other,
            });
        }
        let start = word.find(bare).unwrap_or(0);
        match bare.rsplit(['/', '(', '`', '"', '\'', '|', ';']).next().unwrap_or_default() {
            "htpasswd" => return Some(Extent::Rest(word.len())),
            "login" if previous.ends_with("vault") => return Some(Extent::Rest(word.len())),
            "unseal" if previous == "operator" => return Some(Extent::Rest(word.len())),
            "echo" | "printf" => self.is_input = is_redirected(rest),
            "agent" | "server" if previous.ends_with("k3s") || previous.ends_with("rke2") => {
                self.password_flag = Some("-t")
            }
            "ipmitool" | "sqlcmd" | "unzip" | "zip" => self.password_flag = Some("-P"),
            "redis-cli" => self.password_flag = Some("-a"),
            program if program.starts_with("ldap") => self.password_flag = Some("-w"),
            "-p" if matches!(previous, "mkdir" | "cp" | "ssh" | "logs") => self.previous = "",
            "=" | "==" | "!=" if is_credential(previous) || is_in_data(previous) => self.previous = "-p",
            // `config set users.me.token VALUE`
            name if previous == "set" && is_credential(name) => self.previous = "-p",
            _ if word.starts_with("<<<") && word.len() > 3 => return Some(Extent::Word(3)),
            _ if word.contains("<<") && !matches!(word, "<<<" | "<<:") => {
                return Some(Extent::Rest(word.len()));
            }
            _ if word.contains("-----BEGIN") => return Some(Extent::Rest(0)),
            _ if bare.len() > 2 && bare.starts_with("-p") => return Some(Extent::Word(start + 2)),
            _ if (bare.starts_with("-u") || bare.starts_with("--user=")) && bare.contains(':') => {
                return Some(Extent::Word(0));
            }
            _ if word.split(|c: char| !c.is_ascii_alphanumeric()).any(looks_random) => {
                return Some(Extent::Word(0));
            }
            _ => {}
        }
        None
    }
}

/// A field under `data`, where a Secret keeps its values, or one that has been decoded.
fn is_in_data(field: &str) -> bool {
    field.split(['.', '[', '|', '"', '\'', '(', ')']).any(|part| matches!(part, "data" | "b64decode"))
}

/// The value of `NAME=VALUE` or `NAME: VALUE` that may be secret, or a URL's user and password.
fn assigned_in(word: &str) -> Option<Extent> {
    word.match_indices(['=', ':']).find_map(|(at, mark)| {
        let before = word[..at].trim_end_matches(['"', '\'', '\\', ']', ' ']);
        let name = before.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next()?;
        let value = &word[at + 1..];
        let is_variable = name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        // A comparison, as in `NR==2`, or a count.
        let is_harmless = value.starts_with('=')
            || value.trim_end_matches(';').parse::<u8>().is_ok()
            || ends_in(&format!("_{name}"), HARMLESS);
        match mark {
            "=" if is_credential(name) || name == "--from-literal" || (is_variable && !is_harmless) => {
                Some(Extent::Word(at + 1))
            }
            "=" => None,
            _ if value.starts_with("//") => value.contains('@').then_some(Extent::Word(at + 3)),
            // What follows the host of a URL is a port.
            _ if before.contains("://") => None,
            _ => (is_credential(name) || HOLDERS.split(' ').any(|key| key == name))
                .then_some(Extent::Rest(at + 1)),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_the_rest_is_kept() {
        for (text, shown) in [
            ("sshpass -p abc ssh a kubectl", "sshpass -p *** ssh a kubectl"),
            ("PGPASS=abc GH_PAT='abc' pw=abc psql", "PGPASS=*** GH_PAT=*** pw=*** psql"),
            ("mysql -pabc -h db", "mysql -p*** -h db"),
            ("kubectl --token \\\n  abc -n a", "kubectl --token \\\n  *** -n a"),
            ("--from-literal=a=abc --set=db.password=abc", "--from-literal=*** --set=db.password=***"),
            ("curl -u me:abc -ume:abc https://me:abc@a/b", "curl -u *** *** https://***"),
            ("curl http://auth:80/?api_key=abc -s", "curl http://auth:80/?api_key=*** -s"),
            ("echo -n abc d | sudo -S a <<< abc", "echo -n *** *** | sudo -S a <<< ***"),
            ("smbclient -U me%abc", "smbclient -U ***"),
            ("redis-cli -h a -a abc ping", "redis-cli -h a -a *** ping"),
            ("argv: [sshpass, \"-p\", abc, ssh]", "argv: [sshpass, \"-p\", *** ssh]"),
            ("- --password\n- abc\n- b", "- --password\n- ***\n- b"),
            ("until: r.json.token == 'abc'", "until: r.json.token == ***"),
            ("curl -sku me:abc --oauth2-bearer abc a", "curl -sku *** --oauth2-bearer *** a"),
            ("PW=$(echo abc | base64 -d) API_TOKENS=abc", "PW=$(echo *** | base64 -d) API_TOKENS=***"),
            ("echo abc \\\n  | sudo -S a", "echo *** \\\n  | sudo -S a"),
            ("kubectl config set users.me.token abc", "kubectl config set users.me.token ***"),
            ("k3s agent -t abc; ipmitool -P abc", "k3s agent -t *** ipmitool -P ***"),
            ("r.data.a == 'abc' or r.a | b64decode != 'abc'", "r.data.a == *** or r.a | b64decode != ***"),
            ("join eyJhbGciOiJSUzI1NiJ9abc.e30 now", "join *** now"),
        ] {
            assert_eq!(conceal(text), shown);
        }
    }

    #[test]
    fn a_credential_without_a_clear_end_cuts_the_text() {
        for (text, shown) in [
            ("sshpass -p 'a b' ssh", "sshpass -p ..."),
            ("sshpass -p ''a b'' ssh", "sshpass -p ..."),
            ("A=\\\"a b\\\" c", "A= ..."),
            ("--token {{ t | default('abc') }}", "--token ..."),
            ("{password:a b}", "{password: ..."),
            ("api_key: |\n  abc", "api_key: ..."),
            ("curl -H 'Authorization: Basic abc'", "curl -H 'Authorization: ..."),
            ("htpasswd -b f me abc", "htpasswd ..."),
            ("helm --set 'db.password=a b'", "helm --set 'db.password= ..."),
            ("vault operator unseal abc", "vault operator unseal ..."),
            ("cat <<EOF\nabc", "cat <<EOF ..."),
        ] {
            assert_eq!(conceal(text), shown);
        }
    }

    #[test]
    fn names_alone_are_no_credentials() {
        for text in [
            "until: _keycloak_sts.resources[0].status.readyReplicas == 1",
            "until: join_token.rc == 0 and password_file.stat.exists",
            "KUBECONFIG=/a/b kubectl -n keycloak get secret api-key kube-proxy-token -o name",
            "kubectl --token {{ vault_token }} --password \"$PW\" --server https://a:6443",
            "mkdir -p /a && echo waiting",
            "date -u +%s",
            "NS=shop POD=web i=0 READY=0; ssh -p 2222 a kubectl logs -p web",
            "echo \"$pods\" | awk 'NR>1 && NF==5' || echo waiting >&2",
            "kubectl get pods | grep -w Running | awk '$3==\"é\"'",
        ] {
            assert_eq!(conceal(text), text);
        }
    }
}
