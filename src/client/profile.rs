//! The settings for one cluster and one user, wherever they came from.
//! They hold secrets, so nothing here is `Debug`.

use std::path::PathBuf;

use http::Uri;

use super::files;
use super::plugin::Plugin;
use crate::net::{Login, UriExt, url};
use tls::Identity;

#[derive(Default)]
pub struct Profile {
    pub source: String,
    pub namespace: Option<String>,
    pub cluster: Cluster,
    pub user: User,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Cluster {
    pub server: String,
    pub authority: Option<Pem>,
    pub insecure: bool,
    pub tls_server_name: Option<String>,
    pub proxy: Option<String>,
    pub disable_compression: bool,
    /// What the kubeconfig holds for a credential plugin about this cluster.
    pub plugin_config: serde_json::Value,
}

#[derive(Default)]
pub struct User {
    pub name: String,
    pub certificate: Option<Pem>,
    pub key: Option<Pem>,
    pub token: Option<String>,
    pub token_file: Option<PathBuf>,
    pub basic: Option<(String, String)>,
    pub plugin: Option<Plugin>,
    pub impersonation: Impersonation,
    /// kubectl keeps a kubeconfig's credentials off plain HTTP; kubernetes.core sends its options.
    pub from_options: bool,
}

#[derive(Default)]
pub struct Impersonation {
    pub user: Option<String>,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: Vec<(String, String)>,
}

/// PEM text, with the name of the setting that gave it.
pub enum Pem {
    File(&'static str, PathBuf),
    Data(String, Vec<u8>),
}

impl Pem {
    pub fn load(&self) -> Result<Vec<u8>, String> {
        match self {
            Self::File(setting, path) => files::read_text(setting, path).map(String::into_bytes),
            Self::Data(_, bytes) => Ok(bytes.clone()),
        }
    }

    pub fn origin(&self) -> String {
        match self {
            Self::File(setting, path) => format!("{setting} {}", path.display()),
            Self::Data(setting, _) => setting.clone(),
        }
    }
}

impl Cluster {
    pub fn url(&self, warnings: &mut Vec<String>) -> Result<(Uri, Option<Login>), String> {
        let (url, login) = url::parse_server(&self.server, &["http", "https"])
            .map_err(|problem| format!("the server's address {problem}; write it as https://HOST:PORT"))?;
        if !self.server.contains("://") {
            warnings.push(format!(
                "the server's address has no https://, so it means {}, as it does to kubectl",
                url.base()
            ));
        }
        Ok((url, login))
    }
}

impl User {
    pub fn anonymous() -> Self {
        Self { name: "anonymous".into(), ..Self::default() }
    }

    pub fn identity(&self) -> Result<Option<Identity>, String> {
        let Some(certificate) = &self.certificate else {
            return Ok(None);
        };
        let Some(key) = &self.key else {
            return Err(format!("{} needs client-key or client-key-data", certificate.origin()));
        };
        match Identity::from_pem(&certificate.load()?, &key.load()?) {
            Ok(identity) => Ok(Some(identity)),
            Err(error) => Err(format!("{} with {}: {error}", certificate.origin(), key.origin())),
        }
    }

    pub fn has_credentials(&self) -> bool {
        self.has_own_credentials() || self.plugin.is_some()
    }

    /// With any of these, kubectl does not run the plugin.
    pub fn has_own_credentials(&self) -> bool {
        self.certificate.is_some()
            || self.token.is_some()
            || self.token_file.is_some()
            || self.basic.is_some()
    }
}
