//! TLS for our own connection to the API server.

use std::error::Error;
use std::sync::Arc;

use super::handshake::{self, Handshake};
use super::{Identity, Roots};
use crate::text::causes;

/// Without `roots`, any certificate is accepted.
pub fn client_config(
    roots: Option<Roots>,
    identity: Option<Identity>,
) -> Result<rustls::ClientConfig, String> {
    let handshake = Arc::new(Handshake { roots, identity, ..Handshake::default() });
    handshake.config().map_err(|error| format!("cannot set up TLS: {error}"))
}

/// Why we refused the server's certificate, if that is what caused `error`.
pub fn distrust_in(error: &(dyn Error + 'static)) -> Option<String> {
    causes(error).find_map(|error| handshake::distrust(error.downcast_ref()?)).map(ToString::to_string)
}
