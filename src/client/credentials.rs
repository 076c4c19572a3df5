//! What proves to the server who we are, and what proves to us who it is.

use std::sync::Arc;

use http::HeaderValue;
use rustls::ClientConfig;

use super::profile::{Cluster, Profile, User};
use super::renewal::Renewal;
use super::token_file::TokenFile;
use crate::net::{Login, UriExt, basic_authorization, secret_header};
use tls::{self, Identity, Roots, Trust};

/// What one request is sent with.
pub struct Authentication {
    pub authorization: Option<HeaderValue>,
    pub tls: Arc<ClientConfig>,
}

pub enum Credentials {
    Fixed(Arc<Authentication>),
    TokenFile(TokenFile, Arc<ClientConfig>),
    Plugin(Box<Renewal>),
}

impl Credentials {
    pub fn new(
        profile: &Profile,
        identity: Option<Identity>,
        server: &http::Uri,
        login_in_url: Option<Login>,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let (cluster, mut user) = (&profile.cluster, &profile.user);
        let anonymous = User::anonymous();
        if !server.is_tls() && !user.from_options && user.has_credentials() {
            warnings.push(format!(
                "{} is plain HTTP, so the credentials of {} are not sent",
                server.base(),
                user.name
            ));
            user = &anonymous;
        }
        let authority =
            cluster.authority.as_ref().filter(|_| server.is_tls()).map(|pem| pem.load()).transpose()?;
        let trust = trust(cluster, authority.as_deref())?;
        let tls = tls::client_config(trust.clone(), identity)?;

        if let Some(plugin) = user.plugin.as_ref().filter(|_| !user.has_own_credentials()) {
            let request = plugin.request(cluster, authority.as_deref())?;
            return Ok(Self::Plugin(Box::new(Renewal::new(plugin.clone(), request, trust, tls))));
        }
        let login = user.basic.as_ref().or(login_in_url.as_ref());
        let authorization = match &user.token {
            Some(token) => {
                Some(bearer(token).map_err(|problem| format!("the token of {} {problem}", user.name))?)
            }
            None => login.and_then(|login| secret_header(&basic_authorization(login))),
        };
        Ok(match user.token_file.clone() {
            Some(path) => Self::TokenFile(TokenFile::open(path, authorization)?, tls),
            None => Self::Fixed(Arc::new(Authentication { authorization, tls })),
        })
    }

    pub async fn current(&self) -> Result<Arc<Authentication>, String> {
        match self {
            Self::Fixed(authentication) => Ok(authentication.clone()),
            Self::TokenFile(file, tls) => {
                Ok(Arc::new(Authentication { authorization: Some(file.current()?), tls: tls.clone() }))
            }
            Self::Plugin(renewal) => renewal.current().await,
        }
    }

    /// Notes what the server made of `authentication`.
    pub fn answered(&self, authentication: &Arc<Authentication>, accepted: bool) {
        if let Self::Plugin(renewal) = self {
            renewal.answered(authentication, accepted);
        }
    }

    pub fn held_up_by(&self) -> Option<String> {
        if let Self::Plugin(renewal) = self { renewal.held_up_by() } else { None }
    }
}

fn trust(cluster: &Cluster, authority: Option<&[u8]>) -> Result<Trust, String> {
    match (cluster.authority.as_ref().zip(authority), cluster.insecure) {
        (Some((pem, _)), true) => {
            Err(format!("insecure-skip-tls-verify contradicts {}; remove one", pem.origin()))
        }
        (None, true) => Ok(Trust::Insecure),
        (None | Some((_, [])), false) => Ok(Trust::Roots(Roots::system())),
        (Some((pem, bytes)), false) => {
            Trust::of_bundle(bytes).map_err(|problem| format!("{} {problem}", pem.origin()))
        }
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
