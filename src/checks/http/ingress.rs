//! `ingress`: each host of an Ingress, at each of its addresses, with no help from DNS.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::ingress_rules::{Ingress, only_host};
use super::url::Pinned;
use crate::causes;
use crate::checks::{Check, parts};
use crate::cluster::{Fault, Look, Projection, Query};
use crate::net::{UriExt, has_route_to};
use crate::options::checks::http::{Http, IngressSite};
use crate::probe::client::{Addresses, Attempt};
use health::object::kinds::INGRESS;
use health::verdict::{Caveat, Part, Verdict, reason};
use text::{count, some_of};

const OTHERWISE: &str =
    "To test only the request, give the address as `url` and the host as a `Host` header.";

pub struct ByIngress {
    pub options: Http,
    pub namespace: String,
    pub site: IngressSite,
    pub probes: Addresses<Pinned>,
}

#[async_trait(?Send)]
impl Check for ByIngress {
    fn target(&self) -> String {
        format!("ingress {}/{}", self.namespace, self.site.name)
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let query = Query::within(&INGRESS, &self.namespace).named(&self.site.name);
        let only = only_host(&self.site, &self.options).map(str::to_owned);
        let projection = Projection::keyed(only, |only, value| Some(Ingress::of(only.as_deref(), value)));
        let view = cx.view(&query, &projection).await?;
        let Some(ingress) = view.first() else {
            return Ok(Verdict::pending(reason::NOT_FOUND, "the Ingress does not exist")
                .hint("Check its name and namespace, and that whatever creates it has been applied."));
        };
        // Their fault is the cause of whatever a request would meet, also at a path that is not fetched.
        let wiring = causes::follow(cx, Verdict::ready(reason::ANSWERING, ""), &ingress.dependencies).await?;
        if !wiring.is_ready() {
            let hint = format!("{} {OTHERWISE}", wiring.hint);
            return Ok(wiring.hint(hint));
        }
        let mut targets = match ingress.targets(&self.site, &self.options) {
            Ok(targets) => targets,
            Err(verdict) => return Ok(verdict),
        };
        let unroutable = take_other_family(&mut targets);
        let probe = async |target: &Pinned, attempt: &Attempt| target.get(&self.options, attempt).await;
        let mut verdict =
            self.probes.probe(cx, &targets, probe, |verdicts| conclude(&targets, verdicts)).await?;
        if !unroutable.is_empty() {
            verdict.caveats.push(Caveat::unverified(
                "address",
                format!("{} could not be verified: this host has no route to it", some_of(unroutable, 3)),
            ));
        }
        Ok(verdict.with_caveats(wiring.caveats))
    }
}

/// A dual-stack Ingress is healthy also when seen from a host that has only one of the families.
fn take_other_family(targets: &mut Vec<Pinned>) -> BTreeSet<String> {
    let is_v6 = |target: &Pinned| target.address.contains(':');
    let routed: BTreeSet<_> =
        targets.iter().filter(|target| has_route_to(&target.address)).map(is_v6).collect();
    let others = targets.extract_if(.., |target| !routed.is_empty() && !routed.contains(&is_v6(target)));
    others.map(|target| target.address).collect()
}

fn conclude(targets: &[Pinned], mut verdicts: Vec<Verdict>) -> Verdict {
    if let ([target], [verdict]) = (targets, &mut verdicts[..]) {
        verdict.message += &format!(" (at {})", target.address);
        return verdict.clone();
    }
    let details = verdicts.iter().min_by_key(|verdict| verdict.is_ready()).map(|worst| worst.details.clone());
    let distinct = |part: fn(&Pinned) -> &str| targets.iter().map(part).collect::<BTreeSet<_>>();
    let (hosts, addresses) = (distinct(|target| target.url.hostname()), distinct(|target| &target.address));
    let message = format!(
        "{} answering at {}: {}",
        count(hosts.len(), "host"),
        some_of(addresses, 3),
        some_of(hosts, 3)
    );
    let parts = targets.iter().zip(verdicts).map(|(target, verdict)| Part {
        target: format!("{} at {}", target.url.hostname(), target.address),
        verdict,
    });
    let all_ready =
        Verdict { details: details.unwrap_or_default(), ..Verdict::ready(reason::ANSWERING, message) };
    parts::combine(parts.collect(), all_ready)
}
