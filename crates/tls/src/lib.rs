//! TLS by Go's rules, since the API server and kubectl are the judges that we must agree with.
//!
//! rustls speaks the protocol. Its usual verifier differs from Go's in both directions, so trust is
//! decided here. `docs/trust.md` lists the rules and their limits.

mod algorithm;
mod certificate;
mod chain;
mod client;
mod constraints;
mod der;
mod error;
mod extensions;
mod handshake;
mod identity;
mod names;
mod observer;
mod p521_exchange;
mod path;
mod pem;
mod policy;
mod roots;
mod signature;

pub use chain::{Chain, TrustError};
pub use client::{Trust, client_config, server_name, trust_error_in};
pub use error::HandshakeError;
pub use identity::Identity;
pub use observer::Observer;
pub use roots::Roots;

#[cfg(test)]
mod tests;
