//! From connection options to a client, with the meaning that kubectl gives a kubeconfig.
//!
//! kube's own configuration, TLS and authentication layers are not used: they refuse files
//! that kubectl takes, quote secrets in errors, and run plugins without a time limit.

mod connection;
mod connector;
mod credentials;
mod environment;
mod expiry;
mod files;
mod kubeconfig;
mod misplaced;
mod options;
mod os;
mod plugin;
mod profile;
mod proxy;
mod renewal;
mod source;
#[cfg(test)]
mod tests;
mod token_file;
mod transport;
mod transport_error;

use std::sync::Arc;

pub use connection::{Connection, Kubeconfig, ProxyHeaders};
pub use files::read_text;
pub use misplaced::is_unquotable;
pub use transport_error::TransportError;

use crate::net::{self, UriExt};
use connector::Endpoint;
use credentials::Credentials;
use environment::Environment;
use options::Options;
use transport::Transport;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A kubeconfig that was named is missing or still empty.
    #[error("{0}")]
    NotYet(String),
    /// Waiting will not help.
    #[error("{0}")]
    Invalid(String),
}

/// The way to one cluster, as one user.
pub struct Access {
    /// Where the settings came from, such as the path of a kubeconfig.
    pub source: String,
    /// The API server's URL, without any password.
    pub server: String,
    /// The context's or the service account's namespace.
    pub namespace: Option<String>,
    /// The best name for the user that is known without asking the cluster, for the message
    /// about a 401. It notes credentials that have expired.
    pub user: String,
    pub warnings: Vec<String>,
    transport: Arc<Transport>,
}

impl Access {
    /// Reads files and environment variables. It runs nothing and dials nothing.
    pub fn resolve(connection: &Connection) -> Result<Self, Error> {
        Self::resolve_in(connection, &Environment::of_process())
    }

    fn resolve_in(connection: &Connection, environment: &Environment) -> Result<Self, Error> {
        let options = Options::new(connection, environment);
        options.refuse_misplaced_secrets().map_err(Error::Invalid)?;
        let mut profile = source::find(&options, environment)?;
        options.overlay(&mut profile);

        let in_source = |problem| Error::Invalid(format!("{}: {problem}", profile.source));
        let mut warnings = profile.warnings.clone();
        let (server, login) = profile.cluster.url(&mut warnings).map_err(in_source)?;
        let proxy = proxy::choose(&server, &profile.cluster, &options, environment, &mut warnings)
            .map_err(in_source)?;
        let identity = profile.user.identity().map_err(in_source)?;
        let user = expiry::describe(&profile.user, identity.as_ref(), jiff::Timestamp::now());
        let credentials =
            Credentials::new(&profile, identity, &server, login, &mut warnings).map_err(in_source)?;
        let headers = transport::fixed_headers(&profile.user.impersonation).map_err(in_source)?;
        let address = server.base();
        let endpoint =
            Endpoint::new(server, proxy, profile.cluster.tls_server_name.as_deref()).map_err(in_source)?;
        Ok(Self {
            source: profile.source,
            server: address,
            namespace: profile.namespace,
            user,
            warnings,
            transport: Arc::new(Transport::new(endpoint, credentials, headers)),
        })
    }

    /// A client with connections of its own. Credentials are shared between clients.
    pub fn client(&self) -> kube::Client {
        self.transport.client(self.namespace.as_deref().unwrap_or("default"))
    }

    /// Why requests are silent, if they are held up before they reach the cluster.
    pub fn held_up_by(&self) -> Option<String> {
        let resolving = || {
            let host = self.transport.endpoint.first_hop();
            net::is_resolving(host).then(|| format!("cannot resolve {host}: no answer from DNS"))
        };
        self.transport.credentials.held_up_by().or_else(resolving)
    }
}
