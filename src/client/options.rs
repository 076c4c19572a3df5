//! The connection options, completed from the `K8S_AUTH_*` variables of kubernetes.core.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::misplaced;
use super::profile::{Pem, Profile, User};
use super::{Connection, ProxyHeaders};

pub struct Options<'a> {
    /// As written in the task or on the command line.
    pub given: &'a Connection,
    pub context: Option<String>,
    pub host: Option<String>,
    pub proxy: Option<String>,
    pub no_proxy: Option<String>,
    pub proxy_headers: ProxyHeaders,
    api_key: Option<String>,
    username: Option<String>,
    password: Option<String>,
    ca_cert: Option<PathBuf>,
    client_cert: Option<PathBuf>,
    client_key: Option<PathBuf>,
    validate_certs: Option<bool>,
    impersonate_user: Option<String>,
    impersonate_groups: Vec<String>,
}

impl<'a> Options<'a> {
    pub fn new(given: &'a Connection, environment: &Environment) -> Self {
        let variable = |name| environment.get(name).map(str::to_owned);
        let text =
            |option: &Option<String>, name| option.clone().filter(|text| !text.is_empty()).or(variable(name));
        let path = |option: &Option<PathBuf>, names| {
            let option = option.as_deref().filter(|path| !path.as_os_str().is_empty());
            option.or(environment.first_of(names).map(Path::new)).map(|path| environment.expand(path))
        };
        // As in kubernetes.core, any other word leaves verification on.
        let validate = (environment.first_of(&["K8S_AUTH_VALIDATE_CERTS", "K8S_AUTH_VERIFY_SSL"]))
            .map(|word| !matches!(word.to_ascii_lowercase().as_str(), "0" | "false" | "no"));
        Self {
            given,
            context: text(&given.context, "K8S_AUTH_CONTEXT"),
            host: text(&given.host, "K8S_AUTH_HOST"),
            proxy: text(&given.proxy, "K8S_AUTH_PROXY"),
            no_proxy: text(&given.no_proxy, "K8S_AUTH_NO_PROXY"),
            proxy_headers: given.proxy_headers.clone().unwrap_or_else(|| ProxyHeaders {
                proxy_basic_auth: variable("K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH"),
                basic_auth: variable("K8S_AUTH_PROXY_HEADERS_BASIC_AUTH"),
                user_agent: variable("K8S_AUTH_PROXY_HEADERS_USER_AGENT"),
            }),
            api_key: text(&given.api_key, "K8S_AUTH_API_KEY"),
            username: text(&given.username, "K8S_AUTH_USERNAME"),
            password: text(&given.password, "K8S_AUTH_PASSWORD"),
            ca_cert: path(&given.ca_cert, &["K8S_AUTH_CA_CERT", "K8S_AUTH_SSL_CA_CERT"]),
            client_cert: path(&given.client_cert, &["K8S_AUTH_CLIENT_CERT", "K8S_AUTH_CERT_FILE"]),
            client_key: path(&given.client_key, &["K8S_AUTH_CLIENT_KEY", "K8S_AUTH_KEY_FILE"]),
            validate_certs: given.validate_certs.or(validate),
            impersonate_user: text(&given.impersonate_user, "K8S_AUTH_IMPERSONATE_USER"),
            impersonate_groups: match variable("K8S_AUTH_IMPERSONATE_GROUPS") {
                Some(groups) if given.impersonate_groups.is_empty() => {
                    groups.split(',').map(|group| group.trim().to_owned()).collect()
                }
                _ => given.impersonate_groups.clone(),
            },
        }
    }

    /// Refuses a secret where it would be sent to DNS, or come back in the API server's messages.
    pub fn refuse_misplaced_secrets(&self) -> Result<(), String> {
        for (option, address) in [("host", &self.host), ("proxy", &self.proxy)] {
            if address.as_deref().is_some_and(misplaced::is_no_address) {
                return Err(format!("{option} looks like a secret, not an address; write it as a URL"));
            }
        }
        let mut acting = self.impersonate_user.iter().chain(&self.impersonate_groups);
        if acting.any(|name| misplaced::is_content(name)) {
            return Err("impersonate_user and impersonate_groups take names, not a token or key".into());
        }
        Ok(())
    }

    fn basic(&self) -> Option<(String, String)> {
        self.username.clone().zip(self.password.clone())
    }

    /// Whether the options say both where to go and as whom, so that no kubeconfig is looked for.
    pub fn suffice(&self) -> bool {
        let knows_trust = self.ca_cert.is_some() || self.validate_certs == Some(false);
        let knows_user =
            self.api_key.is_some() || self.basic().is_some() || (self.client_cert.is_some() && knows_trust);
        self.host.is_some() && knows_user
    }

    /// Options win over what a kubeconfig says.
    pub fn overlay(&self, profile: &mut Profile) {
        let cluster = &mut profile.cluster;
        if let Some(host) = &self.host {
            // Guessing plain HTTP would give the token away.
            cluster.server =
                if host.contains("://") { host.clone() } else { format!("https://{}", host.trim()) };
            cluster.tls_server_name = None;
        }
        if let Some(path) = &self.ca_cert {
            cluster.authority = Some(Pem::File("ca_cert", path.clone()));
            cluster.insecure = false;
        }
        if let Some(validate) = self.validate_certs {
            cluster.insecure = !validate;
            cluster.authority.take_if(|_| !validate);
        }
        if self.basic().is_none() && (self.given.username.is_some() || self.given.password.is_some()) {
            profile
                .warnings
                .push("username and password count only together, and one alone is ignored".into());
        }
        self.overlay_user(&mut profile.user);
    }

    fn overlay_user(&self, user: &mut User) {
        let key = self.client_key.clone().map(|path| Pem::File("client_key", path));
        let name = match (&self.client_cert, &self.api_key, self.basic()) {
            (Some(_), ..) => Some("client_cert"),
            (_, Some(_), _) => Some("api_key"),
            (.., Some(_)) => {
                self.username.as_deref().filter(|name| !misplaced::may_be_secret(name)).or(Some("username"))
            }
            _ => None,
        };
        // The server prefers a certificate to a token, so the kubeconfig's must not go along.
        if let Some(name) = name {
            *user = User {
                name: name.to_owned(),
                certificate: self.client_cert.clone().map(|path| Pem::File("client_cert", path)),
                // One file may hold both.
                key: self.client_cert.clone().map(|path| Pem::File("client_cert", path)),
                token: self.api_key.clone(),
                basic: self.basic().filter(|_| self.api_key.is_none()),
                impersonation: std::mem::take(&mut user.impersonation),
                from_options: true,
                ..User::default()
            };
        }
        user.key = key.or(user.key.take());
        if let Some(name) = &self.impersonate_user {
            user.impersonation.user = Some(name.clone());
        }
        if !self.impersonate_groups.is_empty() {
            user.impersonation.groups.clone_from(&self.impersonate_groups);
        }
    }
}
