//! Every backend of a Service, and then the Service's own address.

use std::net::SocketAddr;

use serde_json::{Value, json};

use super::backend::{self, Protocol, Way};
use super::{Attempt, Attempts};
use crate::backends::service_address::{Routed, Sampler};
use crate::backends::{self, Address, Backend, BackendReport, Failure, Port, Routing};
use crate::cluster::{Fault, Key, Look};
use crate::options::checks::server::ServiceName;
use health::verdict::{Link, Status, Verdict, reason};
use text::count;

pub struct Service {
    pub key: Key,
    port: Port,
    of_backends: Attempts,
    of_address: Attempts,
    sampler: Sampler,
}

impl Service {
    pub fn new(service: &ServiceName, port: &Port, default_namespace: &str) -> Self {
        let namespace = service.namespace.as_deref().unwrap_or(default_namespace).to_owned();
        let key = Key { namespace, name: service.name.clone() };
        let (of_backends, of_address, sampler) = Default::default();
        Self { key, port: port.clone(), of_backends, of_address, sampler }
    }

    fn name(&self) -> String {
        format!("Service {}", self.key)
    }

    pub async fn look<P: Protocol>(
        &self,
        cx: &Look<'_>,
        protocol: impl Fn(&Routing) -> P,
    ) -> Result<Verdict, Fault> {
        let routing = match backends::follow(cx, &self.key, &self.port).await? {
            Ok(routing) => routing,
            Err(verdict) => return Ok(verdict.detail("backends", json!([]))),
        };
        let protocol = protocol(&routing);
        let mut pods = routing.backends.iter().filter_map(|backend| backend.pod.as_ref());
        let own_node = pods.find(|pod| backends::is_own_address(&pod.node_address));
        let is_inside = backends::is_node(cx, own_node.map_or("", |pod| &pod.node_address)).await;

        let probe = async |backend: &Backend, attempt: &Attempt| match &backend.address {
            Some(address) => backend::probe(cx, &protocol, address, is_inside, attempt).await,
            None => Ok(Verdict::ready(reason::UNVERIFIED, "")),
        };
        let conclude = |verdicts| self.conclude(&routing, verdicts);
        let sound = self.of_backends.run(cx, &routing.backends, probe, conclude).await?;
        let Some(address) = routing.service_address.filter(|_| sound.is_ready()) else {
            return Ok(sound);
        };
        let verify = async |attempt: &Attempt| {
            let host = address.ip().to_string();
            let own = Address { host, port: address.port(), pod: None, proxied_as: None };
            let recognise =
                async |stream| match protocol.ask(Way::Direct(Box::new(stream)), &own, attempt).await {
                    Ok(verdict) if verdict.is_ready() => Ok(()),
                    Ok(verdict) => Err(verdict.message),
                    Err(error) => Err(backend::cause(error)),
                };
            let routed = if is_inside {
                self.sampler.verify(cx, address, routing.backends.len(), recognise).await
            } else {
                Routed::Unknown
            };
            self.with_address(sound.clone(), address, &routed)
        };
        self.of_address.run_one(cx, verify).await
    }

    fn conclude(&self, routing: &Routing, verdicts: Vec<Verdict>) -> Verdict {
        let mut reports: Vec<_> = routing.backends.iter().zip(verdicts).map(report).collect();
        backends::blame_foreign_pods(&mut reports, routing, "server");
        let mut verdict = match backends::conclude(&self.name(), &reports, None) {
            Ok(sound) => Verdict {
                details: reports.first().map(|report| report.verdict.details.clone()).unwrap_or_default(),
                ..Verdict::ready(
                    reason::ANSWERING,
                    format!("{} of the {} answering", count(sound, "backend"), self.name()),
                )
            },
            Err(verdict) => verdict,
        };
        let verdicts = || reports.iter().map(|report| &report.verdict);
        verdict.caveats =
            verdicts().flat_map(|each| &each.caveats).chain(&routing.caveats).cloned().collect();
        let behind = reports.iter().map(BackendReport::link).collect();
        let chain = Link { name: self.name(), ok: Some(true), note: routing.summary.clone(), behind };
        verdict.detail("backends", reports.iter().map(BackendReport::details).collect::<Value>()).chain(chain)
    }

    fn with_address(&self, mut sound: Verdict, address: SocketAddr, routed: &Routed) -> Verdict {
        if let Some(unrouted) = routed.verdict(&self.name(), address) {
            let (details, chain) =
                (sound.details, sound.chain.map(|link| Link { ok: Some(false), ..*link }.into()));
            return Verdict { details, chain, ..unrouted }.detail("step", "connection");
        }
        if *routed == Routed::Yes {
            sound.append(&format!("so is its address {address}"));
            return sound;
        }
        sound.unverified(
            "service",
            format!(
                "{address}, the address of the {}, could not be verified: this host does not route Services",
                self.name()
            ),
        )
    }
}

fn report((backend, probed): (&Backend, Verdict)) -> BackendReport<'_> {
    let mut report = BackendReport::new(backend);
    if let Some(unready) = backend.unreadiness() {
        report.fail(unready, None);
    } else if probed.status == Status::Pending {
        report.fail(Failure::Other { reason: probed.reason, why: probed.message, hint: probed.hint }, None);
        report.verdict.details = probed.details;
    } else {
        report.verified.extend(probed.is_ready().then_some("answers"));
        report.verdict = Verdict { message: format!("{}: {}", backend.name(), probed.message), ..probed };
    }
    report
}
