//! The steps of probing a Service: each backend, a wait for the endpoints to settle, and the hop to them.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::sleep;

use super::memory::{Memory, Outcome, Progress, REPORT_INTERVAL};
use super::observed::{Hop, Stage};
use super::service_address::{self, Routed};
use super::settling::Rules;
use super::{Attempt, Observed, Protocol, RealCall, Server};
use crate::cluster::{Fault, Look, clock};
use health::verdict::{Verdict, reason};

/// A check that has no time to wait still lets endpoints settle, but only this far into the run.
const LONGEST_UNASKED_WAIT: Duration = Duration::from_secs(5);

/// A server's name and port, and whether it is advisory.
type ServerKey = (String, u16, bool);
/// What was seen of a hop holds only while this stays the same.
type HopKey = (ServerKey, Rules);

/// What a check remembers of its servers from one look to the next.
pub struct Prober<Target, Seen> {
    backends: Memory<Target, Seen>,
    addresses: Memory<HopKey, Routed>,
    calls: Memory<HopKey, RealCall>,
    rules: RefCell<HashMap<ServerKey, Rules>>,
    /// Those whose address has failed or whose endpoints have changed. Luck must not end their wait.
    in_doubt: RefCell<HashSet<ServerKey>>,
}

/// One server in one look.
struct Round<'a, P: Protocol> {
    server: &'a Server<P>,
    /// For each backend.
    targets: Vec<Option<P::Target>>,
    hop: HopKey,
    stage: Cell<Stage>,
    prober: &'a Prober<P::Target, P::Seen>,
}

impl<Target, Seen> Default for Prober<Target, Seen> {
    fn default() -> Self {
        let (backends, addresses, calls, rules, in_doubt) = Default::default();
        Self { backends, addresses, calls, rules, in_doubt }
    }
}

impl<Target: Clone + Eq + Hash, Seen: Outcome> Prober<Target, Seen> {
    /// `combine` gets the verdict on each server, or none for one whose probes are under way.
    pub async fn look<P: Protocol<Target = Target, Seen = Seen>>(
        &self,
        cx: &Look<'_>,
        servers: &[Server<P>],
        combine: impl Fn(Vec<Option<Verdict>>) -> Option<Verdict>,
    ) -> Result<Verdict, Fault> {
        let rounds = Vec::from_iter(servers.iter().map(|server| self.begin(server)));
        self.backends.keep_only(rounds.iter().flat_map(|round| round.targets.iter().flatten()));
        self.addresses.keep_only(rounds.iter().map(|round| &round.hop));
        self.calls.keep_only(rounds.iter().map(|round| &round.hop));
        self.rules.replace(rounds.iter().map(|round| round.hop.clone()).collect());

        let probes = try_join_all(rounds.iter().map(|round| round.probe(cx)));
        conclude_after(cx, probes, || combine(rounds.iter().map(|round| round.judge(cx)).collect())).await
    }

    fn begin<'a, P: Protocol<Target = Target, Seen = Seen>>(&'a self, server: &'a Server<P>) -> Round<'a, P> {
        let key = (server.name.clone(), server.routing.port, server.is_advisory);
        let rules = Rules::of(&server.routing, self.rules.borrow().get(&key));
        let targets = server.routing.backends.iter().map(|backend| server.protocol.target(backend)).collect();
        Round { server, targets, hop: (key, rules), stage: Cell::new(Stage::Backends), prober: self }
    }
}

/// Waits for `probes`. While they take long, what `judge` makes of them so far is reported.
pub(super) async fn conclude_after<T>(
    cx: &Look<'_>,
    probes: impl Future<Output = Result<T, Fault>>,
    judge: impl Fn() -> Option<Verdict>,
) -> Result<Verdict, Fault> {
    match cx.report_while(probes, REPORT_INTERVAL, &judge).await? {
        Ok(probed) => {
            probed.and_then(|_| judge().ok_or_else(|| Fault::unavailable("a probe left no result")))
        }
        Err(overtaken) => Ok(overtaken),
    }
}

impl<P: Protocol> Round<'_, P> {
    async fn probe(&self, cx: &Look<'_>) -> Result<(), Fault> {
        let (protocol, memory) = (&self.server.protocol, &self.prober.backends);
        let backends = self.targets.iter().flatten().map(|target| {
            memory.refresh_hedged(cx, target, async |attempt| protocol.probe(cx, target, attempt).await)
        });
        try_join_all(backends).await?;
        let Some(observed) = self.observed(cx) else {
            return Ok(());
        };
        let verdict = observed.count_healthy(self.server, &observed.reports(self.server)).err();
        if verdict.is_some_and(|verdict| !protocol.may_be_overruled(&verdict, &observed))
            || !self.settle(cx).await
        {
            return Ok(());
        }
        self.stage.set(Stage::LastHop);
        let address =
            self.prober.addresses.refresh(cx, &self.hop, async |_| Ok(self.try_address(cx, &observed).await));
        let call = self.prober.calls.refresh(cx, &self.hop, async |attempt: &Attempt<RealCall>| {
            Ok(match (protocol.real_call(cx, &observed).await?, &attempt.last) {
                (RealCall::Inconclusive(_), Some(failed @ RealCall::Failed(_))) => failed.clone(),
                (call, _) => call,
            })
        });
        tokio::try_join!(address, call).map(drop)
    }

    /// Whether the endpoints have settled. If not, the check runs again when they will have.
    async fn settle(&self, cx: &Look<'_>) -> bool {
        let (key, rules) = &self.hop;
        let Some(wait) = rules.unsettled_for(clock::now()).filter(|_| !self.server.is_advisory) else {
            return true;
        };
        self.stage.set(Stage::Settling);
        self.prober.in_doubt.borrow_mut().insert(key.clone());
        let waits_here = cx.time_left().is_zero() && cx.run_age() + wait < LONGEST_UNASKED_WAIT;
        if waits_here {
            sleep(wait).await;
        } else {
            cx.again_in(wait);
        }
        waits_here
    }

    async fn try_address(&self, cx: &Look<'_>, observed: &Observed<'_, P::Seen>) -> Routed {
        let Server { protocol, routing, .. } = self.server;
        let Some(address) = routing.service_address.filter(|_| protocol.is_inside(observed)) else {
            return Routed::Unknown;
        };
        let (key, backends) = (&self.hop.0, self.targets.iter().flatten().count());
        let is_in_doubt = self.prober.in_doubt.borrow().contains(key);
        let recognise = async |stream| protocol.recognise(cx, stream, address).await;
        let routed = service_address::verify(cx, address, backends, is_in_doubt, recognise).await;
        if matches!(routed, Routed::No { .. }) {
            self.prober.in_doubt.borrow_mut().insert(key.clone());
        }
        routed
    }

    /// None while a probe of a backend is under way that may yet end in good time.
    fn observed(&self, cx: &Look) -> Option<Observed<'_, P::Seen>> {
        let silence = || self.server.protocol.silence(cx);
        let seen = self.targets.iter().map(|target| match target {
            Some(target) => self.prober.backends.seen(target, silence).map(Some),
            None => Some(None),
        });
        let stage = self.stage.get();
        let hop = if stage == Stage::LastHop { self.hop_seen() } else { None };
        Some(Observed { routing: &self.server.routing, seen: seen.collect::<Option<_>>()?, stage, hop })
    }

    fn hop_seen(&self) -> Option<Hop> {
        match (self.prober.addresses.progress(&self.hop), self.prober.calls.progress(&self.hop)) {
            (Progress::UnderWay, _) | (_, Progress::UnderWay) => None,
            (routed, call) => Some(Hop { routed: routed.outcome(), call: call.outcome() }),
        }
    }

    /// Whatever is at fault gets probed again.
    fn judge(&self, cx: &Look) -> Option<Verdict> {
        let observed = self.observed(cx)?;
        let reports = observed.reports(self.server);
        let verdict = observed.verdict(self.server, &reports)?;
        if verdict.is_ready() || verdict.reason == reason::ENDPOINTS_SETTLING {
            return Some(verdict);
        }
        let is_hop_at_fault = observed.hop.is_some() && verdict.reason != reason::NO_ROUTE;
        let spares_the_healthy = is_hop_at_fault || reports.iter().any(|report| !report.verdict.is_ready());
        for (report, target) in reports.iter().zip(&self.targets) {
            if let Some(target) =
                target.as_ref().filter(|_| !(spares_the_healthy && report.verdict.is_ready()))
            {
                self.prober.backends.retry(cx, target);
            }
        }
        if observed.hop.is_some() {
            self.prober.addresses.retry(cx, &self.hop);
            self.prober.calls.retry(cx, &self.hop);
        }
        Some(verdict)
    }
}
