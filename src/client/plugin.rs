//! One run of an exec credential plugin.

use std::fmt;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::os;
use super::profile::Cluster;
use text::secret::Secrets;
use text::yaml;

pub const API_VERSIONS: [&str; 2] =
    ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

/// How long to wait for the end of the output, which a plugin's daemon may hold open for good.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(200);
const MOST_OUTPUT: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Plugin {
    pub command: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub api_version: &'static str,
    pub install_hint: Option<String>,
    pub wants_cluster: bool,
    pub needs_terminal: bool,
}

pub struct ExecCredential {
    pub token: Option<String>,
    pub certificate_and_key: Option<(String, String)>,
    pub expires: Option<Timestamp>,
}

#[derive(Default)]
struct Output {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Plugin {
    /// The value of `KUBERNETES_EXEC_INFO`.
    pub fn request(&self, cluster: &Cluster, authority: Option<&[u8]>) -> Result<String, String> {
        if self.needs_terminal {
            return Err(format!(
                "{self} has interactiveMode: Always, but gets no terminal here; use IfAvailable"
            ));
        }
        let mut spec = json!({"interactive": false});
        if self.wants_cluster {
            let fields = [
                ("server", json!(cluster.server)),
                ("tls-server-name", json!(cluster.tls_server_name)),
                ("insecure-skip-tls-verify", json!(cluster.insecure.then_some(true))),
                ("certificate-authority-data", json!(authority.map(|pem| STANDARD.encode(pem)))),
                ("proxy-url", json!(cluster.proxy)),
                ("disable-compression", json!(cluster.disable_compression.then_some(true))),
            ];
            spec["cluster"] = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
            spec["cluster"]["config"] = cluster.plugin_config.clone();
        }
        Ok(json!({"kind": "ExecCredential", "apiVersion": self.api_version, "spec": spec}).to_string())
    }

    /// An error continues a sentence about the plugin.
    pub async fn run(&self, request: &str, limit: Duration) -> Result<ExecCredential, String> {
        let mut child = Command::new(self.program())
            .args(&self.arguments)
            .envs(self.variables.iter().cloned())
            .env("KUBERNETES_EXEC_INFO", request)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| self.cannot_start(&error))?;
        let mut group = Group(child.id());
        let mut output = Output::default();
        let problem = match timeout(limit, output.collect(&mut child)).await {
            Ok(Ok(status)) if status.success() => match self.read_answer(&output.stdout) {
                Ok(answer) => {
                    // What a good run leaves behind, such as an agent or a browser, is meant to stay.
                    group.0 = None;
                    return Ok(answer);
                }
                Err(problem) => problem,
            },
            Ok(Ok(status)) => format!("failed ({status})"),
            Ok(Err(error)) => format!("failed ({error})"),
            Err(_) => format!("did not answer within {} s", limit.as_secs()),
        };
        let said = self.secrets(&output.stdout).last_words(&String::from_utf8_lossy(&output.stderr));
        Err(if said.is_empty() { problem } else { format!("{problem}: {said}") })
    }

    /// What it was given, and what it answered. Any of its own variables may be a credential.
    fn secrets(&self, stdout: &[u8]) -> Secrets {
        let mut secrets = Secrets::of(&serde_json::from_slice(stdout).unwrap_or_default());
        secrets.add_arguments(self.arguments.iter().map(String::as_str));
        self.variables.iter().for_each(|(_, value)| secrets.add(value));
        for (name, value) in std::env::vars_os() {
            secrets.add_named(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    /// As in kubectl, our own PATH is searched, even if the plugin is given another.
    fn program(&self) -> PathBuf {
        let is_program =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
        let is_bare = self.command.components().count() == 1;
        let path = std::env::var_os("PATH").filter(|_| is_bare).unwrap_or_default();
        std::env::split_paths(&path)
            .filter(|directory| directory.is_absolute())
            .map(|directory| directory.join(&self.command))
            .find(is_program)
            .unwrap_or_else(|| self.command.clone())
    }

    fn cannot_start(&self, error: &io::Error) -> String {
        match (error.kind(), &self.install_hint) {
            (ErrorKind::NotFound, Some(hint)) => {
                format!("was not found: {}", text::excerpt(hint, 300))
            }
            (ErrorKind::NotFound, None) => {
                "was not found: install it, or check PATH (`become` changes it)".into()
            }
            _ => format!("cannot be started: {error}"),
        }
    }

    fn read_answer(&self, stdout: &[u8]) -> Result<ExecCredential, String> {
        let as_yaml = || Some(yaml::documents(&yaml::decode(stdout).ok()?).ok()?.into_iter().next()?.value);
        let answer: Value = serde_json::from_slice(stdout).ok().or_else(as_yaml).unwrap_or_default();
        if !answer.is_object() || !(answer["kind"] == "ExecCredential" || answer["kind"].is_null()) {
            return Err("did not print an ExecCredential".into());
        }
        if answer["apiVersion"] != self.api_version {
            return Err(format!("did not answer in {}, the apiVersion in the kubeconfig", self.api_version));
        }
        let field =
            |name: &str| answer["status"][name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let token = field("token");
        let certificate_and_key = match (field("clientCertificateData"), field("clientKeyData")) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) if token.is_some() => None,
            (None, None) => return Err("gave neither a token nor a certificate".into()),
            _ => return Err("gave only one of clientCertificateData and clientKeyData".into()),
        };
        let expires = field("expirationTimestamp").map(|time| time.parse()).transpose();
        let expires = expires.map_err(|_| "gave an expirationTimestamp that is not an RFC 3339 time")?;
        Ok(ExecCredential { token, certificate_and_key, expires })
    }
}

/// Arguments may be secret, also when they were mistakenly written into `command`.
impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let command = self.command.to_string_lossy();
        match command.split_once(char::is_whitespace).filter(|_| !self.command.exists()) {
            Some((first, _)) => write!(f, "credential plugin \"{first} ...\""),
            None => write!(f, "credential plugin {command}"),
        }
    }
}

impl Output {
    async fn collect(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let mut reading = std::pin::pin!(async {
            tokio::join!(keep(stdout, &mut self.stdout), keep(stderr, &mut self.stderr))
        });
        tokio::select! {
            _ = &mut reading => child.wait().await,
            status = child.wait() => {
                let _ = timeout(OUTPUT_TIMEOUT, reading).await;
                status
            }
        }
    }
}

/// Keeps the start and reads on, so that a talkative plugin is not blocked.
async fn keep(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    let _ = (&mut pipe).take(MOST_OUTPUT).read_to_end(kept).await;
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}

/// Kills the plugin and all that it started, when dropped.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            os::kill_group(leader);
        }
    }
}
