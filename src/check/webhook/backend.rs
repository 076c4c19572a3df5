//! The last link: the verdict on one backend, from what was seen of it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::registration::{Destination, Hook, Site};
use super::service::Backend;
use crate::probe::{Failure, Route, Sighting};
use crate::tls::{Chain, Distrust, Roots};
use crate::verdict::Verdict;

/// The CAs that each of a site's webhooks is verified against.
pub struct Trust<'a> {
    server_name: String,
    bundles: Vec<(&'a Hook, Roots)>,
    now: Timestamp,
}

impl<'a> Trust<'a> {
    pub fn of(site: &'a Site, now: Timestamp) -> Self {
        let mut bundles: Vec<(&Hook, Roots)> = Vec::new();
        for hook in &site.hooks {
            if bundles
                .iter()
                .all(|(other, _)| other.ca_bundle != hook.ca_bundle)
            {
                let roots = if hook.ca_bundle.is_empty() {
                    Roots::system()
                } else {
                    Roots::from_pem(&hook.ca_bundle)
                };
                bundles.push((hook, roots));
            }
        }
        Self {
            server_name: site.destination.server_name(),
            bundles,
            now,
        }
    }

    pub fn accepts(&self, chain: &Chain) -> bool {
        self.bundles
            .iter()
            .any(|(_, roots)| chain.verify(roots, &self.server_name, self.now).is_ok())
    }

    /// A bundle that cannot work whatever is served. No public CA signs the name of a Service.
    fn missing_bundle(&self, is_certificate_seen: bool) -> Option<Verdict> {
        self.bundles
            .iter()
            .find_map(|(hook, roots)| match hook.ca_bundle.is_empty() {
                false => roots.why_empty().map(|why| no_bundle(hook, &why)),
                true if !is_certificate_seen
                    && matches!(hook.destination, Destination::Service { .. }) =>
                {
                    Some(no_bundle(hook, "is empty"))
                }
                _ => None,
            })
    }

    /// `Ok(Some)` says why trust could not be decided.
    fn judge(&self, who: &str, chain: &Chain) -> Result<Option<String>, Verdict> {
        let mut undecided = None;
        for (hook, roots) in &self.bundles {
            let Err(distrust) = chain.verify(roots, &self.server_name, self.now) else {
                continue;
            };
            let is_public = hook.ca_bundle.is_empty();
            let is_service = matches!(hook.destination, Destination::Service { .. });
            let message = format!("{who}: {distrust}");
            return Err(match distrust {
                _ if is_public && is_service => no_bundle(hook, "is empty"),
                Distrust::Untrusted(_) if is_public && roots.is_empty() => {
                    undecided = Some("the caBundle is empty and this host has no system CAs".to_owned());
                    continue;
                }
                Distrust::Undecidable(why) => {
                    undecided = Some(why);
                    continue;
                }
                Distrust::Untrusted(_) if is_public => no_bundle(hook, "is empty, and no CA of this host signed the certificate"),
                Distrust::Untrusted(_) => Verdict::pending("UntrustedCertificate", message).hint(format!(
                    "Put the CA that signed it into the caBundle of {}, issue a sound certificate, or restart a pod that still serves an old one.",
                    hook.registered_by
                )),
                Distrust::NameMismatch(_) => Verdict::pending("CertificateNameMismatch", message)
                    .hint(format!("Issue the certificate with {} among its subject alternative names.", self.server_name)),
                Distrust::Expired(_) => Verdict::pending("CertificateExpired", message)
                    .hint("Renew the certificate and restart what serves it; if the dates look right, check the clocks."),
            });
        }
        Ok(undecided)
    }
}

fn no_bundle(hook: &Hook, state: &str) -> Verdict {
    Verdict::pending("CaBundleMissing", format!("the caBundle of webhook {} in {} {state}", hook.name, hook.registered_by))
        .hint("Set it to the CA of the webhook's certificate, or check whatever injects it, such as cert-manager's cainjector.")
}

/// A backend and all that is known of it.
pub struct Finding<'a> {
    pub backend: &'a Backend,
    /// A ready one's warnings say what went unverified.
    pub verdict: Verdict,
    /// What it does wrong, as words that follow "which".
    pub fault: Option<String>,
    /// Whether it serves a certificate made out to this webhook.
    pub has_the_name: bool,
    pub verified: Vec<&'static str>,
    sighting: Option<&'a Sighting>,
}

impl<'a> Finding<'a> {
    /// `sighting` is none if the backend was not probed.
    pub fn new(
        backend: &'a Backend,
        sighting: Option<&'a Sighting>,
        trust: &Trust,
        wants_http: bool,
    ) -> Self {
        let chain = sighting
            .and_then(|sighting| sighting.certificate.as_ref().ok())
            .map(|(chain, _)| chain);
        let mut finding = Self {
            backend,
            verdict: Verdict::ready("Answering", ""),
            fault: None,
            has_the_name: chain.is_some_and(|chain| chain.covers(&trust.server_name)),
            verified: Vec::new(),
            sighting,
        };
        if let Err((fault, verdict)) = finding.examine(chain, trust, wants_http) {
            finding.fault = Some(fault);
            finding.verdict = verdict;
        }
        finding
    }

    fn examine(
        &mut self,
        chain: Option<&Chain>,
        trust: &Trust,
        wants_http: bool,
    ) -> Result<(), (String, Verdict)> {
        let who = self.backend.name();
        let broken = |reason, fault: String, hint: &str| {
            let verdict = Verdict::pending(reason, format!("{who} {fault}")).hint(hint);
            Err((fault, verdict))
        };
        let unready = self
            .backend
            .pod
            .as_ref()
            .and_then(|pod| pod.unready.as_ref());
        let not_ready = |why| {
            broken(
                "BackendNotReady",
                format!("is not Ready ({why})"),
                "Read the pod's events and log: kubectl describe pod, kubectl logs.",
            )
        };
        let Some((_, port)) = &self.backend.address else {
            let hint = "If this lasts, check that kube-controller-manager runs and that the pod's node exists.";
            return unready.map_or_else(
                || {
                    broken(
                        "NoEndpoints",
                        "is Ready, but in no EndpointSlice of the Service yet".into(),
                        hint,
                    )
                },
                not_ready,
            );
        };
        let distrusted = |verdict: Verdict| {
            (
                verdict
                    .message
                    .trim_start_matches(&format!("{who}: "))
                    .to_owned(),
                verdict,
            )
        };
        let failure = self.sighting.and_then(|sighting| sighting.failure.as_ref());
        let failure =
            failure.map(|(failure, route)| (explain(failure, *port, chain.is_some()), *route));
        if let Some(((reason, fault, hint), route)) = failure
            .clone()
            .filter(|((reason, ..), _)| *reason != "BadResponse")
        {
            // A handshake ends at an unsound certificate, which is then the cause to name.
            if let Some(chain) = chain.filter(|_| reason == "TlsHandshakeFailed") {
                trust.judge(&who, chain).map_err(distrusted)?;
            }
            let seen_from = if route == Route::Direct {
                ", as seen from this host"
            } else {
                ""
            };
            return broken(reason, format!("{fault}{seen_from}"), hint);
        }
        if chain.is_some()
            || failure.is_some()
            || self.sighting.is_some_and(|sighting| sighting.http.is_ok())
        {
            self.verified.extend(["connection", "tls"]);
        }

        if let Some(verdict) = trust.missing_bundle(chain.is_some()) {
            return Err(distrusted(verdict));
        }
        match self.sighting.map(|sighting| &sighting.certificate) {
            Some(Ok((chain, _))) => match trust.judge(&who, chain).map_err(distrusted)? {
                Some(why) => self.unverified("certificate", &why),
                None => self.verified.push("trust"),
            },
            Some(Err(why)) => self.unverified("certificate", why),
            None => {}
        }
        if let Some(((reason, fault, hint), _)) = failure {
            return broken(reason, fault, hint);
        }
        match self
            .sighting
            .filter(|_| wants_http)
            .map(|sighting| &sighting.http)
        {
            Some(Ok(_)) => self.verified.push("http"),
            Some(Err(why)) => self.unverified("HTTP answer", why),
            None => {}
        }
        // A Service that publishes unready addresses sends calls to such a pod too.
        unready.map_or(Ok(()), not_ready)
    }

    fn unverified(&mut self, what: &str, why: &str) {
        self.verdict.warnings.push(format!(
            "the {what} of {} could not be verified: {why}",
            self.backend.name()
        ));
    }

    pub fn service_is_routed(&self) -> Option<bool> {
        self.sighting?.service_is_routed
    }

    /// Whether all that speaks against it is a direct dial, which from outside the cluster proves little.
    pub fn is_refused_directly(&self) -> bool {
        self.sighting.is_some_and(|sighting| {
            matches!(sighting.failure, Some((Failure::Refused(_), Route::Direct)))
        })
    }

    pub fn details(&self) -> Value {
        let mut details = json!({
            "pod": self.backend.pod_key.as_ref().map(|key| &key.name),
            "owner": self.backend.pod.as_ref().and_then(|pod| pod.owner.as_ref()),
            "address": self.backend.address.as_ref().map(|(host, _)| host),
            "port": self.backend.address.as_ref().map(|(_, port)| port),
            "status": self.verdict.status,
            "reason": self.verdict.reason,
            "verified": self.verified,
            "unverified": self.verdict.warnings,
            "http_via": self.sighting.and_then(|sighting| sighting.http.as_ref().ok()).map(|route| route.as_str()),
        });
        if let Some((chain, route)) = self
            .sighting
            .and_then(|sighting| sighting.certificate.as_ref().ok())
            && let Some(leaf) = chain.leaf()
        {
            details["certificate"] = json!({
                "via": route.as_str(), "subject": leaf.subject, "issuer": leaf.issuer, "names": leaf.names,
                "not_after": leaf.not_after.to_string(), "sha256": leaf.sha256,
            });
        }
        details
    }
}

/// The reason, the words that follow the backend's name, and the hint.
fn explain(
    failure: &Failure,
    port: u16,
    shook_hands: bool,
) -> (&'static str, String, &'static str) {
    const LISTEN: &str = "Nothing listens there yet. Read its log, check the Service's targetPort, and give it a readiness probe on that port.";
    const NETWORK: &str = "Check the network from the control plane to the pod: firewalls, NetworkPolicies and the CNI.";
    const TLS: &str = "A webhook must serve HTTPS on that port: check its TLS settings and the Service's targetPort.";
    const PATH: &str = "Make the path in the webhook's clientConfig one that the server handles.";
    const LOG: &str = "Read its log: it runs, but does not serve yet.";
    match failure {
        Failure::Refused(how) if how.is_empty() => {
            ("ConnectionRefused", format!("refuses port {port}"), LISTEN)
        }
        Failure::Refused(how) => ("ConnectionRefused", how.clone(), LISTEN),
        Failure::Unreachable(cause) => (
            "BackendTimeout",
            format!("cannot be reached by the API server: {cause}"),
            NETWORK,
        ),
        Failure::Silent => (
            "BackendTimeout",
            format!("does not answer on port {port}"),
            "Read its log, and check for a firewall or NetworkPolicy between the control plane and it.",
        ),
        Failure::Handshake(cause) => (
            "TlsHandshakeFailed",
            format!("fails the TLS handshake on port {port}: {cause}"),
            TLS,
        ),
        Failure::Dropped(cause) if shook_hands => (
            "BadResponse",
            format!("closes the connection without an answer: {cause}"),
            LOG,
        ),
        Failure::Dropped(cause) => (
            "TlsHandshakeFailed",
            format!("closes the connection on port {port}: {cause}"),
            TLS,
        ),
        Failure::WrongPath(answer) => ("BadResponse", answer.clone(), PATH),
        Failure::Unavailable(answer) => ("BadResponse", answer.clone(), LOG),
    }
}
