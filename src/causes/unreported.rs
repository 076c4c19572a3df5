//! Asks the CRD, and then the others of its kind, whether a custom resource should say that it is ready.

use serde_json::Value;

use super::Subject;
use super::source::{Digest, Source, Unread};
use crate::cluster::{Fault, Query};
use health::Judge;
use health::object::kinds::{CRD, Kind};
use health::object::{Object, items, string};
use health::readiness_field::{Definition, ReadinessField, Unreported};
use health::verdict::Verdict;

/// Objects of one kind report alike, so a few tell enough.
const MOST_COMPARED: usize = 16;

/// Of one CRD, by API version.
#[derive(Clone, PartialEq)]
struct Definitions(Vec<(String, Definition)>);

impl Digest for Definitions {
    fn of(crd: &Value, _: &Judge) -> Option<Self> {
        let spec = &crd["spec"];
        let versions = items(&spec["versions"]).iter().filter_map(|version| {
            let api_version = format!("{}/{}", string(&spec["group"]), string(&version["name"]));
            let definition = Definition::of(spec, &api_version)?;
            Some((api_version, definition))
        });
        Some(Self(versions.collect()))
    }
}

impl Digest for ReadinessField {
    fn of(object: &Value, _: &Judge) -> Option<Self> {
        Self::reported_by(Object(object))
    }
}

pub async fn expect_readiness(
    source: Source<'_>,
    mut verdict: Verdict,
    subject: &Subject,
    unreported: &Unreported,
) -> Result<Verdict, Fault> {
    let kind = match source.kind(&unreported.api_version, &subject.kind).await {
        Ok(Some(kind)) => kind,
        Ok(None) => return Ok(verdict),
        Err(unread) => return Ok(verdict.with_caveats([unread.caveat("crd")?])),
    };
    match source.read_any::<Definitions>(&Query::all(&CRD).named(&kind.resource())).await {
        Err(unread) => verdict.caveats.push(unread.caveat("crd")?),
        Ok(found) => {
            let mut versions = found.iter().flat_map(|Definitions(versions)| versions);
            match versions.find(|(api_version, _)| *api_version == unreported.api_version) {
                Some((_, Definition { columns, .. })) if !columns.is_empty() => {
                    return Ok(unreported.awaiting(columns).unwrap_or(verdict));
                }
                Some((_, definition)) if !definition.allows_status => return Ok(verdict),
                _ => {}
            }
        }
    }
    Ok(match like_the_others(source, &kind, &subject.namespace, unreported).await {
        Ok(pending) => pending.unwrap_or(verdict),
        Err(unread) => verdict.with_caveats([unread.caveat("status")?]),
    })
}

async fn like_the_others(
    source: Source<'_>,
    kind: &Kind,
    namespace: &str,
    unreported: &Unreported,
) -> Result<Option<Verdict>, Unread> {
    let others = source.read_widely::<ReadinessField>(kind, namespace).await?;
    Ok(unreported.awaiting(others.iter().take(MOST_COMPARED)))
}
