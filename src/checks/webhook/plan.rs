//! What one look has to find out about one server, and how far it has got.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use super::registration::{Destination, Server};
use super::trust::CaBundles;
use crate::backends::{self, Backend, Port, Routing};
use crate::cluster::{Fault, Look, clock};
use crate::options::checks::webhook::Depth;
use crate::probe::Target;
use health::verdict::Verdict;

/// A webhook that only warns may not hold up the run for long.
const ADVISORY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Plan<'a> {
    pub server: &'a Server,
    pub bundles: CaBundles<'a>,
    pub routing: Result<Routing, Verdict>,
    /// For each backend; none if it is not probed.
    pub targets: Vec<Option<Target>>,
    pub stage: Cell<PlanStage>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PlanStage {
    Backends,
    Settling,
    /// `is_early`: the deadline has left no time for the endpoints to settle.
    LastHop {
        is_early: bool,
    },
}

impl<'a> Plan<'a> {
    pub async fn make(cx: &Look<'_>, server: &'a Server, depth: Depth) -> Result<Self, Fault> {
        let routing = match &server.destination {
            Destination::Service { key, port } => backends::follow(cx, key, &Port::Number(*port)).await?,
            Destination::Url { port, .. } => Ok(Routing::to_host(&server.destination.server_name(), *port)),
        };
        let backends = routing.iter().flat_map(|routing| &routing.backends);
        let targets = backends.map(|backend| target(server, backend, depth)).collect();
        let bundles = CaBundles::of(server, clock::now());
        Ok(Self { server, bundles, routing, targets, stage: Cell::new(PlanStage::Backends) })
    }
}

fn target(server: &Server, backend: &Backend, depth: Depth) -> Option<Target> {
    let address = backend.address.clone().filter(|_| depth != Depth::None)?;
    let timeout = server.hooks.iter().map(|hook| hook.timeout).max()?;
    let calls: BTreeSet<_> = server.hooks.iter().map(|hook| hook.call.clone()).collect();
    Some(Target {
        address,
        node_address: backend.pod.as_ref().map(|pod| pod.node_address.clone()).unwrap_or_default(),
        server_name: server.destination.server_name(),
        authority: server.destination.authority(),
        calls: Vec::from_iter(calls),
        depth,
        timeout: if server.is_advisory { timeout.min(ADVISORY_TIMEOUT) } else { timeout },
    })
}
