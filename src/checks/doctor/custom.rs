//! The custom resources of a cluster, with one list for each kind.

use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tokio::time::timeout;

use super::findings::Findings;
use super::forbidden;
use super::survey::{self, Survey};
use crate::checks::helm::Charts;
use crate::cluster::{Fault, FaultClass, Look, Lookup, Projection, Query, Served};
use health::object::kinds::{CRD, HELM_CHART_CONFIG, Spelling};
use health::rules::{self, Row};
use health::verdict::Caveat;
use text::{count, some_of};

const UNVERIFIED: &str = "custom resources";
const MOST_KINDS: usize = 150;
const AT_ONCE: usize = 8;
/// A kind whose conversion webhook is down cannot be listed, which the area of webhooks reports.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn survey(cx: &Look<'_>, charts: &Charts, namespace: Option<&str>) -> Result<Findings, Fault> {
    // A HelmChartConfig is judged with its HelmChart.
    let is_wanted = |served: &Served| {
        row(served).area.is_none()
            && (namespace.is_none() || served.kind.namespaced)
            && served.kind != HELM_CHART_CONFIG
    };
    let (kinds, mut caveats) = kinds(cx, is_wanted).await?;
    let lists = stream::iter(&kinds).map(|served| timeout(LIST_TIMEOUT, Survey::of(cx, served, namespace)));
    let lists: Vec<_> = lists.buffered(AT_ONCE).collect().await;

    let (mut surveys, mut denied) = (Vec::new(), Vec::new());
    for (served, list) in kinds.iter().zip(lists) {
        let resource = served.kind.resource();
        match list {
            Ok(Ok(survey)) => surveys.push(survey),
            Ok(Err(fault)) if fault.is_forbidden() => denied.push(resource),
            Ok(Err(fault)) if fault.class == FaultClass::NotServed => {}
            // An outage is waited out.
            Ok(Err(fault)) if !fault.message.contains("conversion webhook") => return Err(fault),
            Ok(Err(fault)) => caveats.push(Caveat::unverified(UNVERIFIED, fault.message)),
            Err(_) => {
                cx.ping_api_server().await?;
                caveats.push(Caveat::unverified(
                    UNVERIFIED,
                    format!("the list of {resource} did not end in time"),
                ));
            }
        }
    }
    caveats.extend((!denied.is_empty()).then(|| forbidden(UNVERIFIED, &some_of(&denied, 5))));
    Ok(survey::findings(cx, charts, &surveys, "custom resource").await?.with_caveats(caveats))
}

/// The wanted kinds that CRDs define, the likeliest to have a status first. The caveats name what is left out.
pub async fn kinds(
    cx: &Look<'_>,
    is_wanted: impl Fn(&Served) -> bool,
) -> Result<(Vec<Served>, Vec<Caveat>), Fault> {
    let names = Projection::new(|_| ()).metadata_only();
    let definitions = match cx.view_if_allowed(UNVERIFIED, &Query::all(&CRD), &names).await? {
        Ok(definitions) => definitions,
        Err(caveat) => return Ok((Vec::new(), vec![caveat])),
    };
    // A CRD is called PLURAL.GROUP.
    let lookups = try_join_all(
        definitions.iter().map(async |(key, ())| cx.kind(&Spelling::new(&key.name, None)).await),
    );
    let served = lookups.await?.into_iter().filter_map(|lookup| match lookup {
        Lookup::Served(served) => Some(served),
        Lookup::Unserved(_) => None,
    });
    let mut kinds: Vec<_> = served.filter(is_wanted).collect();
    kinds.sort_by_key(|served| (row(served).kinds.is_empty(), !served.custom_with_status));
    let beyond = kinds.split_off(kinds.len().min(MOST_KINDS));
    let caveat = (!beyond.is_empty()).then(|| {
        let names = some_of(beyond.iter().map(|served| served.kind.resource()), 5);
        let warning =
            format!("{} beyond the first {MOST_KINDS} went unexamined: {names}", count(beyond.len(), "kind"));
        Caveat::unverified(UNVERIFIED, warning)
    });
    Ok((kinds, Vec::from_iter(caveat)))
}

fn row(served: &Served) -> &'static Row {
    rules::of(served.kind.group(), &served.kind.name)
}
