//! What proves to the server who we are, and what proves to us who it is.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use rustls::ClientConfig;

use super::profile::{Cluster, Profile, User};
use super::renewal::Renewal;
use super::token_file::TokenFile;
use super::url::Url;
use crate::tls::{self, Identity, Roots};

/// The credentials for one request.
pub struct Pass {
    pub authorization: Option<HeaderValue>,
    pub tls: Arc<ClientConfig>,
}

pub enum Credentials {
    Fixed(Arc<Pass>),
    TokenFile(TokenFile, Arc<ClientConfig>),
    Plugin(Box<Renewal>),
}

impl Credentials {
    pub fn new(
        profile: &Profile,
        identity: Option<Identity>,
        server: &Url,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let (cluster, mut user) = (&profile.cluster, &profile.user);
        let anonymous = User::anonymous();
        if !server.is_tls() && !user.from_options && user.has_credentials() {
            warnings
                .push(format!("{server} is plain HTTP, so the credentials of {} are not sent", user.name));
            user = &anonymous;
        }
        let authority =
            cluster.authority.as_ref().filter(|_| server.is_tls()).map(|pem| pem.load()).transpose()?;
        let roots = roots(cluster, authority.as_deref())?;
        let tls = Arc::new(tls::client_config(roots.clone(), identity)?);

        if let Some(plugin) = user.plugin.as_ref().filter(|_| !user.has_own_credentials()) {
            let request = plugin.request(cluster, authority.as_deref())?;
            return Ok(Self::Plugin(Box::new(Renewal::new(plugin.clone(), request, roots, tls))));
        }
        let login = user.basic.as_ref().or(server.login.as_ref());
        let authorization = match &user.token {
            Some(token) => {
                Some(bearer(token).map_err(|problem| format!("the token of {} {problem}", user.name))?)
            }
            None => login.and_then(|login| secret_header(&basic(login))),
        };
        Ok(match user.token_file.clone() {
            Some(path) => Self::TokenFile(TokenFile::open(path, authorization)?, tls),
            None => Self::Fixed(Arc::new(Pass { authorization, tls })),
        })
    }

    pub async fn pass(&self) -> Result<Arc<Pass>, String> {
        match self {
            Self::Fixed(pass) => Ok(pass.clone()),
            Self::TokenFile(file, tls) => {
                Ok(Arc::new(Pass { authorization: Some(file.current()?), tls: tls.clone() }))
            }
            Self::Plugin(renewal) => renewal.pass().await,
        }
    }

    /// Notes what the server made of `pass`.
    pub fn answered(&self, pass: &Arc<Pass>, accepted: bool) {
        if let Self::Plugin(renewal) = self {
            renewal.answered(pass, accepted);
        }
    }

    pub fn held_up_by(&self) -> Option<String> {
        if let Self::Plugin(renewal) = self { renewal.held_up_by() } else { None }
    }
}

/// `None` accepts any certificate.
fn roots(cluster: &Cluster, authority: Option<&[u8]>) -> Result<Option<Roots>, String> {
    match (cluster.authority.as_ref().zip(authority), cluster.insecure) {
        (Some((pem, _)), true) => {
            Err(format!("insecure-skip-tls-verify contradicts {}; remove one", pem.origin()))
        }
        (None, true) => Ok(None),
        (None | Some((_, [])), false) => Ok(Some(Roots::system())),
        (Some((pem, bytes)), false) => match Roots::from_pem(bytes) {
            roots if roots.is_empty() => Err(format!("{} holds no PEM certificate", pem.origin())),
            roots => Ok(Some(roots)),
        },
    }
}

/// An error continues a sentence about the token.
pub fn bearer(token: &str) -> Result<HeaderValue, &'static str> {
    match token.trim() {
        "" => Err("is empty"),
        token => {
            secret_header(&format!("Bearer {token}")).ok_or("holds a line break or another control character")
        }
    }
}

pub fn basic((user, password): &(String, String)) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

pub fn secret_header(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(text.as_bytes()).ok()?;
    value.set_sensitive(true);
    Some(value)
}
