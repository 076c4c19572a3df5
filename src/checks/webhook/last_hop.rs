//! The hop from the API server to the backends, which a probe of each backend does not take.

use std::cell::RefCell;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::timeout;

use super::memory::{Memory, ProbeOutcome, ProbeProgress};
use super::plan::Plan;
use super::real_call::{self, RealCall};
use super::registration::{Destination, Server};
use crate::backends::pod_proxy::is_from_https_proxy;
use crate::backends::service_address::{Routed, Sampler};
use crate::backends::{Address, Routing, close};
use crate::cluster::{Fault, Look};
use health::verdict::{Verdict, reason};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);

/// What was seen of a hop holds only while this stays the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HopKey(Destination, bool, Vec<Option<Address>>, Option<Timestamp>);

impl HopKey {
    pub fn of(server: &Server, routing: &Routing) -> Self {
        let addresses = routing.backends.iter().map(|backend| backend.address.clone()).collect();
        Self(server.destination.clone(), server.is_advisory, addresses, routing.changed)
    }
}

impl ProbeOutcome for Routed {
    fn has_failed(&self) -> bool {
        matches!(self, Self::No { .. })
    }
}

/// What was seen. Each is none while it is overdue.
pub struct Hop {
    pub routed: Option<Routed>,
    pub call: Option<RealCall>,
}

pub struct LastHops {
    routes: Memory<HopKey, Routed>,
    calls: Memory<HopKey, RealCall>,
    pub sampler: Sampler,
}

impl LastHops {
    pub fn new() -> Self {
        Self { routes: Memory::new(), calls: Memory::new(), sampler: Sampler::default() }
    }

    pub fn keep_only(&self, keys: &[HopKey]) {
        self.routes.keep_only(keys);
        self.calls.keep_only(keys);
    }

    /// `reaches_pods`: this host has dialled a backend itself. `home` is for [`real_call::make`].
    pub async fn refresh(
        &self,
        cx: &Look<'_>,
        plan: &Plan<'_>,
        routing: &Routing,
        reaches_pods: bool,
        home: Option<&str>,
    ) -> Result<(), Fault> {
        let key = HopKey::of(plan.server, routing);
        let route = self.routes.refresh(cx, &key, async |_, _| {
            Ok(if reaches_pods { self.dial(cx, plan, routing).await } else { Routed::Unknown })
        });
        let call = self.calls.refresh(cx, &key, async |last, _| {
            let Some(home) = home else {
                return Ok(RealCall::Impossible("`end_to_end` is off".to_owned()));
            };
            Ok(match (real_call::make(cx, plan.server, home).await?, last) {
                (RealCall::Inconclusive(_), Some(failed @ RealCall::Failed { .. })) => failed,
                (call, _) => call,
            })
        });
        tokio::try_join!(route, call).map(drop)
    }

    async fn dial(&self, cx: &Look<'_>, plan: &Plan<'_>, routing: &Routing) -> Routed {
        let Some(address) = routing.service_address else {
            return Routed::Unknown;
        };
        let (name, trusted) = (plan.server.destination.server_name(), RefCell::new(None));
        let shake_hands = async |stream| {
            let seen = timeout(HANDSHAKE_PATIENCE, tls::inspect(stream, &name)).await;
            let seen = seen.map_err(|_| "no answer to a TLS handshake".to_owned())?;
            let error = match seen.outcome {
                Ok(stream) => {
                    close(stream).await;
                    None
                }
                Err(error) => Some(error.to_string()),
            };
            let chain = seen.chain.ok_or(error.unwrap_or_default())?;
            if trusted.borrow().as_ref() != Some(&chain) && !plan.bundles.accepts(&chain) {
                return Err("a server with another certificate answers".to_owned());
            }
            trusted.replace(Some(chain));
            Ok(())
        };
        self.sampler.verify(cx, address, routing.backends.len(), shake_hands).await
    }

    /// None while either may yet end in good time.
    pub fn seen(&self, key: &HopKey) -> Option<Hop> {
        fn done<V>(progress: ProbeProgress<V>) -> Option<Option<V>> {
            match progress {
                ProbeProgress::UnderWay => None,
                ProbeProgress::Overdue { .. } => Some(None),
                ProbeProgress::Done(outcome) => Some(Some(outcome)),
            }
        }
        Some(Hop { routed: done(self.routes.progress(key))?, call: done(self.calls.progress(key))? })
    }

    pub fn retry(&self, cx: &Look, key: &HopKey) {
        self.routes.retry(cx, key);
        self.calls.retry(cx, key);
    }
}

impl Hop {
    pub fn is_answered(&self) -> bool {
        matches!(self.call, Some(RealCall::Answered { .. }))
    }

    /// Why a server whose backends are sound is not ready.
    pub fn objection(&self, server: &Server, routing: &Routing, was_diverted: bool) -> Option<Verdict> {
        // An API server with aggregator routing does not use the Service's address. But an address
        // that works now and then is in use, and one call that got through says nothing of the next.
        let is_unused =
            self.is_answered() && matches!(self.routed, Some(Routed::No { is_partly: false, .. }));
        let owner = server.destination.to_string();
        let unrouted = self.routed.as_ref().zip(routing.service_address).filter(|_| !is_unused);
        if let Some(verdict) = unrouted.and_then(|(routed, address)| routed.verdict(&owner, address)) {
            return Some(verdict);
        }
        let awaited =
            |what| Verdict::pending(reason::AWAITING_ANSWER, format!("the backends are sound, but {what}"));
        match (&self.call, &self.routed) {
            (Some(RealCall::Failed { object, cause }), routed) => {
                let suspects_proxy = was_diverted || *routed == Some(Routed::Yes);
                Some(failed_call(routing, object, cause, suspects_proxy))
            }
            (None, _) => {
                Some(awaited("the API server has not answered a dry run that calls them").hint(PATH))
            }
            (_, None) => Some(awaited("the Service's address is slow to answer").hint(PATH)),
            _ => None,
        }
    }
}

const PATH: &str = "Check the API server's way to the webhook: kube-proxy on the control-plane nodes, \
    its tunnel, and its HTTPS_PROXY and NO_PROXY. Then read the webhook's log.";

fn failed_call(routing: &Routing, object: &str, cause: &str, suspects_proxy: bool) -> Verdict {
    let message = format!("the API server's own call fails, in a dry run of {object}: {cause}");
    let mut verdict = Verdict::pending(reason::WEBHOOK_UNAVAILABLE, message);
    let hint = if is_from_https_proxy(cause) {
        verdict.append("it goes to the proxy in the API server's HTTPS_PROXY");
        "Add .svc, or the webhook's host, to the API server's NO_PROXY."
    } else if routing.service_address.is_some_and(|address| cause.contains(&address.to_string())) {
        verdict.reason = reason::SERVICE_NOT_ROUTED;
        "Check kube-proxy, or whatever replaces it, on the control-plane nodes."
    } else if routing.is_alias && cause.contains("unsupported service type") {
        "With aggregator routing the API server cannot call an ExternalName Service: register the webhook by URL."
    } else if routing.is_headless && cause.contains("ClusterIP") {
        "Give the Service a cluster IP."
    } else {
        if suspects_proxy && ["deadline", "imeout", "EOF"].iter().any(|word| cause.contains(word)) {
            verdict.append("unless the webhook is at fault, a proxy or tunnel of the API server is");
        }
        PATH
    };
    verdict.hint(hint)
}
