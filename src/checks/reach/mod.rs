//! What `http` and `tcp` share: the steps of a connection, repeated attempts, and the backends of a Service.

mod attempts;
mod backend;
mod service;
mod step;

pub use attempts::{Attempt, Attempts};
pub use backend::{Protocol, Way, forward};
pub use service::Service;
pub use step::{Step, dial, secure, through_proxy};
