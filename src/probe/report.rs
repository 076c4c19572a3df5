//! The verdict on each backend, and what they come to together.

use serde_json::{Map, Value, json};

use super::{Backend, Failure, Route, is_own_address};
use health::verdict::{Caveat, Link, Status, Verdict, reason};
use text::count;

pub struct BackendReport<'a> {
    pub backend: &'a Backend,
    /// A ready one's warnings say what went unverified.
    pub verdict: Verdict,
    /// With the route on which it showed, if it took one.
    pub failure: Option<(Failure, Option<Route>)>,
    /// The steps that were seen to work, such as `connection`.
    pub verified: Vec<&'static str>,
    /// Whether, healthy or not, it has shown itself to be the server that the Service is for.
    pub is_intended: bool,
    /// What the protocol adds to its entry in `details.backends`.
    pub details: Map<String, Value>,
}

impl<'a> BackendReport<'a> {
    /// Ready, until it is told to `fail`.
    pub fn new(backend: &'a Backend) -> Self {
        let verdict = Verdict::ready(reason::ANSWERING, "");
        Self {
            backend,
            verdict,
            failure: None,
            verified: Vec::new(),
            is_intended: false,
            details: Map::new(),
        }
    }

    pub fn fail(&mut self, failure: Failure, route: Option<Route>) {
        self.verdict = failure.verdict(&self.backend.name(), self.backend.port());
        if route == Some(Route::Direct) {
            self.verdict.message += ", as seen from this host";
        }
        if self.backend.is_terminating {
            self.verdict.append("it is terminating, but the Service still sends it connections");
        }
        self.failure = Some((failure, route));
    }

    pub fn is_healthy(&self) -> bool {
        self.verdict.is_ready() && !self.backend.is_terminating
    }

    fn is_on_its_way(&self) -> bool {
        matches!(self.failure, Some((Failure::NotReady(_) | Failure::NotAnEndpoint, _)))
    }

    /// A pod's address refuses this host, which is not its node, and no better route was to be had.
    fn may_be_another_machine(&self) -> bool {
        matches!(self.failure, Some((Failure::Refused, Some(Route::Direct))))
            && self.backend.pod.as_ref().is_some_and(|pod| !is_own_address(&pod.node_address))
            && !self.backend.address.as_ref().is_some_and(|address| is_own_address(&address.host))
    }

    pub fn link(&self) -> Link {
        let address = self.backend.address.as_ref().filter(|address| address.pod.is_some());
        let name = self.backend.name() + &address.map(|at| format!(" at {}", at.host)).unwrap_or_default();
        let (ok, note) = match &self.verified[..] {
            _ if !self.verdict.is_ready() => (Some(false), self.verdict.reason.to_string()),
            [] => (None, "not verified".to_owned()),
            steps => (Some(true), steps.join(", ")),
        };
        Link { name, ok, note, behind: Vec::new() }
    }

    /// Its entry in `details.backends`.
    pub fn details(&self) -> Value {
        let address = self.backend.address.as_ref();
        let mut details = json!({
            "pod": self.backend.pod_key.as_ref().map(|key| &key.name),
            "owner": self.backend.pod.as_ref().and_then(|pod| pod.owner.as_ref()),
            "address": address.map(|address| &address.host),
            "port": address.map(|address| address.port),
            "status": self.verdict.status,
            "reason": self.verdict.reason,
            "verified": self.verified,
            "unverified": self.verdict.warnings(),
        });
        for (key, value) in &self.details {
            details[key] = value.clone();
        }
        details
    }
}

/// The caveats of all backends, with one warning for each thing that went unverified.
pub fn caveats_of(reports: &[BackendReport]) -> Vec<Caveat> {
    let is_alike = |one: &Caveat, other: &Caveat| match (one, other) {
        (Caveat::Unverified { what: one, .. }, Caveat::Unverified { what: other, .. }) => one == other,
        _ => one == other,
    };
    let mut firsts: Vec<(Caveat, usize)> = Vec::new();
    for caveat in reports.iter().flat_map(|report| &report.verdict.caveats) {
        match firsts.iter_mut().find(|(first, _)| is_alike(first, caveat)) {
            Some((first, others)) => *others += usize::from(first != caveat),
            None => firsts.push((caveat.clone(), 0)),
        }
    }
    let with_others = |(first, others)| match first {
        Caveat::Unverified { what, warning } if others > 0 => {
            Caveat::unverified(what, format!("{warning} (likewise for {})", count(others, "other backend")))
        }
        first => first,
    };
    firsts.into_iter().map(with_others).collect()
}

/// How many backends of `owner` are healthy, or why that will not do. With `min_count` some pods may be
/// still on their way, but none that gets connections may be broken.
pub fn count_healthy(
    owner: &str,
    reports: &[BackendReport],
    min_count: Option<usize>,
) -> Result<usize, Verdict> {
    let faulty = || reports.iter().filter(|report| !report.verdict.is_ready());
    let is_foreign = |report: &BackendReport| report.verdict.reason == reason::FOREIGN_BACKEND;
    let healthy = reports.iter().filter(|report| report.is_healthy()).count();
    // A Ready pod that is in no EndpointSlice yet is about to get connections, and may be broken.
    let is_all_seen = faulty().all(|report| report.verdict.reason != reason::NO_ENDPOINTS);
    let has_enough = is_all_seen && min_count.is_some_and(|wanted| healthy >= wanted);
    let broken = faulty()
        .filter(|report| report.backend.address.is_some() && (is_foreign(report) || !report.is_on_its_way()))
        .min_by_key(|report| (!is_foreign(report), report.verdict.reason == reason::AWAITING_ANSWER));
    if let Some(culprit) = broken.or_else(|| faulty().next().filter(|_| !has_enough)) {
        let mut verdict = culprit.verdict.clone();
        faulty().for_each(|other| verdict.add_fault(other.backend.name(), &other.verdict));
        if reports.len() > 1 && culprit.failure.is_some() && !is_foreign(culprit) {
            verdict.message += &format!(" ({healthy} of {} healthy)", count(reports.len(), "backend"));
        }
        return Err(if culprit.may_be_another_machine() { no_route(verdict) } else { verdict });
    }
    if let Some(wanted) = min_count.filter(|_| !has_enough) {
        let message = format!("{owner} has {}, and {wanted} were asked for", count(healthy, "backend"));
        return Err(
            Verdict::pending(reason::NO_ENDPOINTS, message).hint("Scale its workload, or lower `min_count`.")
        );
    }
    Ok(healthy)
}

/// For a verdict that may only show this host's lack of a route.
pub fn no_route(verdict: Verdict) -> Verdict {
    Verdict { status: Status::Unknown, reason: reason::NO_ROUTE, ..verdict }.hint(
        "Run the check on a control-plane node, or grant the rights to pods/proxy and pods/portforward.",
    )
}
