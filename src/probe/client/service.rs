//! The [`Protocol`] of `http` and `tcp`.

use std::net::SocketAddr;

use serde_json::json;
use tokio::net::TcpStream;

use super::{Attempt, Via, unfinished};
use crate::cluster::{Fault, Key, Look};
use crate::options::checks::server::{self, Port};
use crate::probe::route::is_node;
use crate::probe::{Address, Backend, BackendReport, Failure, Observed, Prober, Protocol, Routing, Server};
use crate::probe::{follow, is_own_address};
use health::verdict::{Status, Verdict};

/// What `http` or `tcp` asks of a backend, or of the Service's own address.
pub trait Request {
    async fn make(&self, via: &Via<'_>, address: &Address) -> Result<Verdict, Fault>;
}

pub struct Service {
    pub key: Key,
    port: Port,
    min_count: Option<usize>,
    prober: Prober<Address, Verdict>,
}

impl Service {
    pub fn new(options: &server::Service, default_namespace: &str) -> Self {
        let namespace = options.name.namespace.as_deref().unwrap_or(default_namespace).to_owned();
        let key = Key { namespace, name: options.name.name.clone() };
        Self { key, port: options.port.clone(), min_count: options.min_count, prober: Prober::default() }
    }

    pub async fn look<R: Request>(
        &self,
        cx: &Look<'_>,
        request: impl Fn(&Routing) -> R,
    ) -> Result<Verdict, Fault> {
        let routing = match follow(cx, &self.key, &self.port).await? {
            Ok(routing) => routing,
            Err(verdict) => return Ok(verdict.detail("backends", json!([]))),
        };
        let mut pods = routing.backends.iter().filter_map(|backend| backend.pod.as_ref());
        let own_node = pods.find(|pod| is_own_address(&pod.node_address));
        let is_inside = is_node(cx, own_node.map_or("", |pod| &pod.node_address)).await;
        let protocol = AsClient { request: request(&routing), service: self, is_inside };
        let name = format!("Service {}", self.key);
        let server = Server { name, routing, protocol, min_count: self.min_count, is_advisory: false };
        self.prober.look(cx, &[server], |mut only| only.remove(0)).await
    }
}

struct AsClient<'a, R> {
    request: R,
    service: &'a Service,
    is_inside: bool,
}

impl<R: Request> Protocol for AsClient<'_, R> {
    type Target = Address;
    type Seen = Verdict;
    const NOUN: &'static str = "server";

    fn target(&self, backend: &Backend) -> Option<Address> {
        backend.address.clone()
    }

    async fn probe(&self, cx: &Look<'_>, address: &Address, attempt: &Attempt) -> Result<Verdict, Fault> {
        self.request.make(&Via::new(cx, attempt, self.is_inside), address).await
    }

    fn silence(&self, _: &Look) -> Verdict {
        unfinished()
    }

    fn examine(&self, report: &mut BackendReport, seen: Option<&Verdict>, _: &Observed<Verdict>) {
        // `min_count` excuses a pod that is not Ready, but not if it gets connections and fails them.
        let is_inexcusable = self.service.min_count.is_some() && seen.is_some_and(|seen| !seen.is_ready());
        if let Some(unready) = report.backend.unreadiness().filter(|_| !is_inexcusable) {
            return report.fail(unready, None);
        }
        let Some(seen) = seen.cloned() else {
            return;
        };
        if seen.status == Status::Pending {
            report.fail(Failure::Other { reason: seen.reason, why: seen.message, hint: seen.hint }, None);
            report.verdict.details = seen.details;
        } else {
            report.verified.extend(seen.is_ready().then_some("answers"));
            report.verdict =
                Verdict { message: format!("{}: {}", report.backend.name(), seen.message), ..seen };
        }
    }

    fn is_inside(&self, _: &Observed<Verdict>) -> bool {
        self.is_inside
    }

    async fn recognise(&self, cx: &Look<'_>, stream: TcpStream, address: SocketAddr) -> Result<(), String> {
        let (attempt, address) =
            (Attempt::new(cx), Address::of_host(&address.ip().to_string(), address.port()));
        let via = Via::new(cx, &attempt, true).beginning_with(stream);
        let verdict = self.request.make(&via, &address).await.map_err(|fault| fault.message)?;
        if verdict.is_ready() { Ok(()) } else { Err(verdict.message) }
    }

    fn describe_pass(
        &self,
        mut pass: Verdict,
        reports: &[BackendReport],
        observed: &Observed<Verdict>,
    ) -> Verdict {
        let healthy = reports.iter().find(|report| report.is_healthy());
        pass.details = healthy.map(|report| report.verdict.details.clone()).unwrap_or_default();
        pass.message += " answering";
        let Some(address) = observed.routing.service_address else {
            return pass;
        };
        if observed.is_routed() == Some(true) {
            pass.append(&format!("so is its address {address}"));
            return pass;
        }
        let warning = format!(
            "the address {address} of the Service {} could not be verified: this host does not route Services",
            self.service.key
        );
        pass.unverified("service", warning)
    }
}
