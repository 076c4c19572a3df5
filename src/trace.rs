//! The log of requests and changes of reason.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

/// Libraries stay silent at every level, because theirs may quote credentials or bodies.
pub fn start(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    let subscriber = tracing_subscriber::fmt()
        .with_writer(writer)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .with_max_level(Level::DEBUG)
        .log_internal_errors(false)
        .finish()
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG));
    // It fails only if a log is already being kept.
    let _ = tracing::subscriber::set_global_default(subscriber);
}
