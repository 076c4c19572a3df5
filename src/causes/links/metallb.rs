//! MetalLB takes or rejects its configuration as a whole, and says which only in its ConfigurationStates.

use serde_json::Value;

use super::Finding;
use crate::causes::source::{Digest, Source, Unread};
use crate::cluster::Query;
use health::Judge;
use health::object::{Object, quoting, string};
use health::verdict::{Verdict, reason};

#[derive(Clone, PartialEq)]
struct Rejection(String);

impl Digest for Rejection {
    fn of(state: &Value, _: &Judge) -> Option<Self> {
        let (name, status) = (Object(state).name(), &state["status"]);
        let claim = format!("MetalLB has rejected its configuration, says ConfigurationState {name}");
        (status["result"] == "Invalid").then(|| Self(quoting(claim, string(&status["errorSummary"]))))
    }
}

pub async fn state(source: Source<'_>, namespace: &str) -> Result<Finding, Unread> {
    // Versions before 0.15.3 have no such kind.
    let Some(kind) = source.kind("metallb.io/v1beta1", "ConfigurationState").await? else {
        return Ok(Finding::Nothing);
    };
    let rejections = source.read_any::<Rejection>(&Query::within(&kind, namespace)).await?;
    Ok(rejections.first().map_or(Finding::Nothing, |Rejection(message)| {
        Finding::Replaces(Verdict::pending(reason::CONFIGURATION_REJECTED, message).hint(
            "Correct the pool, peer or advertisement that it names. \
             Until then MetalLB keeps its last valid configuration.",
        ))
    }))
}
