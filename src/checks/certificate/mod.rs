//! `certificate`: cert-manager has issued it, so that a site may be linked and redirected to HTTPS.

mod classify;
mod diagnose;
mod earlier;
mod objects;
mod served;
mod site;
mod solver;
mod step;
#[cfg(test)]
mod tests;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use serde_json::{Map, Value};

use self::classify::{Grace, classify, publication};
use self::objects::Ingress;
use self::site::Site;
use super::Check;
use crate::causes::{follow, until_explained};
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query, clock};
use crate::options::checks::certificate::{self as options, CertificateSubject};
use health::object::kinds::{CERTIFICATE, INGRESS, Spelling};
use health::verdict::{Status, Verdict, reason};

/// No run lasts until a certificate's expiry, and a timer that far off would overflow.
const LONGEST_TIMER: Duration = Duration::from_secs(24 * 3600);

pub struct Certificate {
    wanted: options::Certificate,
    namespace: String,
}

impl Certificate {
    pub fn new(wanted: &options::Certificate, namespace: &str) -> Self {
        Self { wanted: wanted.clone(), namespace: namespace.to_owned() }
    }

    pub fn named(namespace: &str, name: &str, grace: Duration) -> Self {
        let subject = CertificateSubject::Named(name.to_owned());
        Self::new(&options::Certificate { subject, grace, address: None }, namespace)
    }

    fn hostname(&self) -> Option<&str> {
        match &self.wanted.subject {
            CertificateSubject::Ingress { hostname, .. } => hostname.as_deref(),
            CertificateSubject::Named(_) => None,
        }
    }

    fn clock(&self, cx: &Look) -> Grace {
        let now = clock::now();
        Grace { now, started: now.saturating_sub(cx.run_age()).unwrap_or(now), grace: self.wanted.grace }
    }

    /// `None` if cert-manager is not installed.
    async fn certificates(
        &self,
        cx: &Look<'_>,
        name: Option<&str>,
    ) -> Result<Option<Vec<objects::Certificate>>, Fault> {
        let query = Query { name: name.map(str::to_owned), ..Query::within(&CERTIFICATE, &self.namespace) };
        let projection = Projection::keyed(cx.judge().clone(), |judge, value| {
            Some(objects::Certificate::judged(value, judge))
        });
        match cx.view(&query, &projection).await {
            Ok(view) => Ok(Some(view.values().cloned().collect())),
            Err(fault) if fault.class == FaultClass::NotServed => {
                // A server that is starting must not make a site look as if it had no certificate.
                let kind = Spelling::new(&CERTIFICATE.name, Some(&CERTIFICATE.api_version));
                match cx.kind_for_certain(&kind).await? {
                    Lookup::Unserved(_) => Ok(None),
                    Lookup::Served(_) => Err(fault),
                }
            }
            Err(fault) => Err(fault),
        }
    }

    /// Asks by name first, which needs no right to list and nearly always suffices.
    async fn certificates_for(
        &self,
        cx: &Look<'_>,
        ingress: &Ingress,
    ) -> Result<Option<Vec<objects::Certificate>>, Fault> {
        let secrets = Site::of_ingress(ingress, self.hostname(), &[]).into_iter().map(|site| site.name);
        let secrets: Vec<String> = secrets.filter(|secret| !secret.is_empty()).collect();
        let found = try_join_all(secrets.iter().map(|secret| self.certificates(cx, Some(secret)))).await?;
        let Some(found) = found.into_iter().collect::<Option<Vec<_>>>().map(|found| found.concat()) else {
            return Ok(None);
        };
        if secrets.iter().all(|secret| found.iter().any(|certificate| certificate.secret() == secret)) {
            return Ok(Some(found));
        }
        match self.certificates(cx, None).await {
            Err(fault) if fault.is_forbidden() => Ok(Some(found)),
            all => all,
        }
    }

    async fn look_at_ingress(&self, cx: &Look<'_>, name: &str) -> Result<Verdict, Fault> {
        let query = Query::within(&INGRESS, &self.namespace).named(name);
        let ingresses = cx.view(&query, &Projection::new(Ingress::of)).await?;
        let Some(ingress) = ingresses.first() else {
            let left = self.clock(cx).left(None).inspect(|left| cx.again_in(LONGEST_TIMER.min(*left)));
            let status = if left.is_some() { Status::Pending } else { Status::Failed };
            let verdict =
                Verdict::new(status, reason::NOT_FOUND, format!("the Ingress {name} does not exist"))
                    .hint("Check its name and namespace, and that whatever creates it has been applied.");
            return Ok(published(verdict, self.hostname()));
        };
        let certificates = self.certificates_for(cx, ingress).await?;
        let sites =
            Site::of_ingress(ingress, self.hostname(), &certificates.iter().flatten().collect::<Vec<_>>());
        let verdict = self.judge(cx, &sites, certificates.is_some()).await?;
        match (&sites[..], self.hostname()) {
            ([site], Some(_)) if !verdict.is_ready() => {
                earlier::noted(cx, site, self.wanted.address.as_ref(), verdict).await
            }
            _ => Ok(verdict),
        }
    }

    /// The worst site decides the stage. The first gives the host, so that the URL does not wander.
    async fn judge(&self, cx: &Look<'_>, sites: &[Site<'_>], is_installed: bool) -> Result<Verdict, Fault> {
        let host = sites.iter().find_map(|site| site.host.as_deref());
        let worded = |site: &Site, mut verdict: Verdict| {
            if sites.len() > 1 {
                verdict.message =
                    format!("{}: {}", site.host.as_ref().unwrap_or(&site.name), verdict.message);
            }
            published(verdict, host)
        };
        let verdicts =
            try_join_all(sites.iter().map(|site| self.judge_site(cx, site, is_installed, worded))).await?;
        let listed = sites.iter().zip(&verdicts).map(|(site, verdict)| {
            let mut details = publication(verdict.status, site.host.as_deref());
            details.insert("certificate".to_owned(), site.name.as_str().into());
            details.insert("reason".to_owned(), verdict.reason.as_str().into());
            details
        });
        let listed = Value::from_iter(listed);
        let caveats = verdicts.iter().flat_map(|verdict| verdict.caveats.clone()).collect();
        let worst = verdicts.into_iter().rev().max_by_key(|verdict| verdict.status);
        Ok(Verdict { caveats, ..worst.expect("there is always a site") }.detail("sites", listed))
    }

    async fn judge_site(
        &self,
        cx: &Look<'_>,
        site: &Site<'_>,
        is_installed: bool,
        worded: impl Fn(&Site, Verdict) -> Verdict,
    ) -> Result<Verdict, Fault> {
        let stage = classify(site, false, self.clock(cx));
        if let Some(lasts) = stage.lasts {
            cx.again_in(lasts.min(LONGEST_TIMER));
        }
        let worded = |verdict| worded(site, verdict);
        let verdict = match site.certificate.filter(|it| stage.verdict.is_ready() && it.by_own_rule.is_none())
        {
            Some(certificate) => match follow(cx, stage.verdict, &certificate.dependencies).await? {
                overruled if !overruled.is_ready() => return Ok(worded(overruled)),
                issued => issued,
            },
            None => stage.verdict,
        };
        match (verdict, &self.wanted.address) {
            (issued, Some(address)) if issued.is_ready() => {
                served::confirm(cx, site, address, issued, worded).await
            }
            (verdict, _) if verdict.is_ready() || site.obstacle.is_some() => Ok(worded(verdict)),
            (verdict, _) if !is_installed => Ok(worded(not_installed(verdict))),
            (verdict, _) => {
                let explained = diagnose::with_cause(cx, &self.namespace, site, self.clock(cx));
                until_explained(cx, &worded(verdict), async { worded(explained.await) }).await
            }
        }
    }
}

fn not_installed(mut verdict: Verdict) -> Verdict {
    if verdict.status == Status::Pending {
        verdict.reason = reason::KIND_NOT_SERVED;
    }
    verdict.message += "; the cluster does not serve certificates.cert-manager.io";
    verdict.hint("Install cert-manager with its CRDs.")
}

fn published(mut verdict: Verdict, host: Option<&str>) -> Verdict {
    verdict.details.extend(publication(verdict.status, host));
    verdict
}

#[async_trait(?Send)]
impl Check for Certificate {
    fn target(&self) -> String {
        let namespace = &self.namespace;
        match &self.wanted.subject {
            CertificateSubject::Named(name) => format!("{namespace}/{name}"),
            CertificateSubject::Ingress { name, hostname: None } => format!("of Ingress {namespace}/{name}"),
            CertificateSubject::Ingress { name, hostname: Some(host) } => {
                format!("for {host} of Ingress {namespace}/{name}")
            }
        }
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        match &self.wanted.subject {
            CertificateSubject::Ingress { name, .. } => self.look_at_ingress(cx, name).await,
            CertificateSubject::Named(name) => {
                let found = self.certificates(cx, Some(name)).await?;
                let site = Site::named(name, found.iter().flatten().next());
                self.judge(cx, &[site], found.is_some()).await
            }
        }
    }

    fn details_when_unobserved(&self) -> Map<String, Value> {
        publication(Status::Unknown, self.hostname())
    }
}
