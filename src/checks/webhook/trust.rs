//! Whether the API server would trust a backend's certificate, by each webhook's `caBundle`.

use jiff::Timestamp;

use super::registration::{Hook, Server};
use crate::probe::{BackendReport, Failure};
use health::verdict::{Verdict, reason};
use tls::{Chain, Roots, TrustError};

/// The CAs that each of a server's webhooks is verified against.
pub struct CaBundles<'a> {
    server_name: String,
    bundles: Vec<(&'a Hook, Roots)>,
    now: Timestamp,
}

/// What has to change for a certificate to be trusted.
pub enum Untrusted {
    Bundle(Box<Verdict>),
    Certificate(Failure),
}

impl Untrusted {
    pub fn blame(self, report: &mut BackendReport) {
        match self {
            Self::Bundle(verdict) => report.verdict = *verdict,
            Self::Certificate(failure) => report.fail(failure, None),
        }
    }
}

impl<'a> CaBundles<'a> {
    pub fn of(server: &'a Server, now: Timestamp) -> Self {
        let mut bundles: Vec<(&Hook, Roots)> = Vec::new();
        for hook in &server.hooks {
            if bundles.iter().all(|(other, _)| other.ca_bundle != hook.ca_bundle) {
                let roots = if hook.ca_bundle.is_empty() {
                    Roots::system()
                } else {
                    Roots::from_pem(&hook.ca_bundle)
                };
                bundles.push((hook, roots));
            }
        }
        Self { server_name: server.destination.server_name(), bundles, now }
    }

    /// Whether all of the webhooks have the same.
    pub fn is_one(&self) -> bool {
        self.bundles.len() == 1
    }

    pub fn accepts(&self, chain: &Chain) -> bool {
        self.bundles.iter().any(|(_, roots)| chain.verify(roots, &self.server_name, self.now).is_ok())
    }

    pub fn is_named_in(&self, chain: &Chain) -> bool {
        chain.covers(&self.server_name)
    }

    /// A bundle that cannot work whatever is served. No public CA signs the name of a Service.
    pub fn missing(&self, is_certificate_seen: bool) -> Option<Verdict> {
        self.bundles.iter().find_map(|(hook, roots)| match hook.ca_bundle.is_empty() {
            false => roots.why_empty().map(|why| no_bundle(hook, &why)),
            true if !is_certificate_seen && hook.destination.service().is_some() => {
                Some(no_bundle(hook, "is empty"))
            }
            _ => None,
        })
    }

    /// `Ok(Some)` says why trust could not be decided.
    pub fn judge(&self, chain: &Chain) -> Result<Option<String>, Untrusted> {
        let mut undecided = None;
        for (hook, roots) in &self.bundles {
            let Err(error) = chain.verify(roots, &self.server_name, self.now) else {
                continue;
            };
            let is_public = hook.ca_bundle.is_empty();
            let bundle = |state| Err(Untrusted::Bundle(Box::new(no_bundle(hook, state))));
            let (reason, why, hint) = match error {
                _ if is_public && hook.destination.service().is_some() => return bundle("is empty"),
                TrustError::Untrusted(_) if is_public && roots.is_empty() => {
                    undecided = Some("the caBundle is empty and this host has no system CAs".to_owned());
                    continue;
                }
                TrustError::Undecidable(why) => {
                    undecided = Some(why);
                    continue;
                }
                TrustError::Untrusted(_) if is_public => {
                    return bundle("is empty, and no CA of this host signed the certificate");
                }
                TrustError::Untrusted(why) => {
                    let hint = format!(
                        "Put the CA that signed it into the caBundle of {}, issue a valid certificate, \
                         or restart a pod that still serves an old one.",
                        hook.registered_by
                    );
                    (reason::UNTRUSTED_CERTIFICATE, why, hint)
                }
                TrustError::NameMismatch(why) => {
                    let name = &self.server_name;
                    let hint =
                        format!("Issue the certificate with {name} among its subject alternative names.");
                    (reason::CERTIFICATE_NAME_MISMATCH, why, hint)
                }
                TrustError::Expired(why) => {
                    let hint = "Renew it and restart what serves it; \
                        if the dates look right, check the API server's clock.";
                    (reason::CERTIFICATE_EXPIRED, why, hint.to_owned())
                }
            };
            return Err(Untrusted::Certificate(Failure::Other { reason, why, hint }));
        }
        Ok(undecided)
    }
}

fn no_bundle(hook: &Hook, state: &str) -> Verdict {
    Verdict::pending(
        reason::CA_BUNDLE_MISSING,
        format!("the caBundle of webhook {} in {} {state}", hook.name, hook.registered_by),
    )
    .hint(
        "Set it to the CA of the webhook's certificate, \
         or check whatever injects it, such as cert-manager's cainjector.",
    )
}
