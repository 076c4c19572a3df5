//! What an object cannot tell about itself.

use jiff::Timestamp;

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// A CRD with a status subresource defines the kind.
    pub custom_with_status: bool,
    pub now: Timestamp,
}
