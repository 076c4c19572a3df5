//! From a Service to an answer, for `webhook`, `http` and `tcp` alike.
//!
//! [`follow`] finds the backends. A [`Prober`] probes each of them, waits for the endpoints to settle,
//! and then tries the hop from the Service to them. What it says to a backend is up to a [`Protocol`]:
//! [`api_server`] probes as the API server calls a webhook, and [`client`] as any other client would.

pub mod api_server;
pub mod client;
mod failure;
mod foreign;
mod memory;
mod observed;
mod prober;
mod protocol;
mod report;
mod route;
mod service;
mod service_address;
mod settling;

pub use failure::Failure;
pub use memory::Attempt;
pub use observed::{Observed, RealCall};
pub use prober::Prober;
pub use protocol::{Protocol, Server};
pub use report::{BackendReport, no_route};
pub use route::{Address, BackendReply, ProbeError, Route, is_own_address, pod_proxy};
pub use service::{Backend, Routing, follow};
