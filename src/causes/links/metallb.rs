//! MetalLB takes or rejects its configuration as a whole, and says which only in its ConfigurationStates.

use jiff::Timestamp;
use serde_json::Value;

use super::Finding;
use crate::causes::aging::Young;
use crate::causes::source::{Digest, Source, Unread};
use crate::cluster::Query;
use health::Judge;
use health::object::{Object, quoting, string};
use health::verdict::{Verdict, reason};

#[derive(Clone, PartialEq)]
struct State {
    rejection: Option<String>,
}

impl Digest for State {
    fn of(state: &Value, _: &Judge) -> Option<Self> {
        let (name, status) = (Object(state).name(), &state["status"]);
        let claim = format!("MetalLB has rejected its configuration, says ConfigurationState {name}");
        let rejection =
            (status["result"] == "Invalid").then(|| quoting(claim, string(&status["errorSummary"])));
        Some(Self { rejection })
    }
}

pub async fn state(
    source: Source<'_>,
    namespace: &str,
    written: Option<Timestamp>,
) -> Result<Finding, Unread> {
    // Versions before 0.15.3 have no such kind.
    let Some(kind) = source.kind("metallb.io/v1beta1", "ConfigurationState").await? else {
        return Ok(Finding::Nothing);
    };
    let states = source.read_any::<State>(&Query::within(&kind, namespace)).await?;
    if let Some(message) = states.iter().find_map(|state| state.rejection.as_ref()) {
        let verdict = Verdict::pending(reason::CONFIGURATION_REJECTED, message).hint(
            "Correct the pool, peer or advertisement that it names. \
             Until then MetalLB keeps its last valid configuration.",
        );
        return Ok(Finding::Replaces(verdict.consequence()));
    }
    // A state does not say which configuration it is about.
    let too_soon =
        Verdict::pending(reason::JUST_CHANGED, "it was written a moment ago, and MetalLB may yet reject it")
            .hint("It counts as ready once MetalLB has had about five seconds to object.");
    let young =
        states.first().and(written).and_then(|written| Young::write(written, too_soon).pending(source));
    Ok(young.map_or(Finding::Nothing, Finding::Replaces))
}
