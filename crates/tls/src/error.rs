//! Why a handshake failed, in plain words.

use rustls::{AlertDescription as Alert, Error, InvalidMessage, PeerIncompatible};

use super::{TrustError, handshake};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HandshakeError {
    /// The API server might manage what we cannot.
    #[error("{0}")]
    Unsupported(String),
    #[error("the server does not speak TLS")]
    NotTls,
    /// The API server would fail too.
    #[error("{0}")]
    Failed(String),
}

impl From<&Error> for HandshakeError {
    fn from(error: &Error) -> Self {
        use HandshakeError::{Failed, NotTls, Unsupported};
        if let Some(why) = handshake::trust_error(error) {
            return match why {
                TrustError::Undecidable(why) => Unsupported(why.clone()),
                why => Failed(why.to_string()),
            };
        }
        match error {
            Error::InvalidMessage(
                InvalidMessage::InvalidContentType | InvalidMessage::UnknownProtocolVersion,
            ) => NotTls,
            Error::AlertReceived(Alert::ProtocolVersion)
            | Error::PeerIncompatible(PeerIncompatible::ServerDoesNotSupportTls12Or13) => {
                Failed("the server speaks neither TLS 1.2 nor TLS 1.3".into())
            }
            Error::AlertReceived(Alert::HandshakeFailure | Alert::InsufficientSecurity) => Unsupported(
                "the server accepts none of our cipher suites, curves or signature algorithms".into(),
            ),
            Error::AlertReceived(Alert::CertificateRequired) => {
                Unsupported("the server requires a client certificate".into())
            }
            Error::AlertReceived(Alert::NoApplicationProtocol) => {
                Failed("the server does not offer HTTP/1.1".into())
            }
            Error::AlertReceived(Alert::InternalError | Alert::UnrecognisedName) => Failed(
                "the server ended the TLS handshake, as one does that has no certificate for the name".into(),
            ),
            Error::AlertReceived(alert) => {
                Failed(format!("the server ended the TLS handshake with the alert {alert:?}"))
            }
            Error::NoCertificatesPresented => Failed("the server presents no certificate".into()),
            // rustls is stricter than Go about the finer points of the protocol.
            other => Unsupported(format!("the TLS handshake is not one that we can follow: {other}")),
        }
    }
}
