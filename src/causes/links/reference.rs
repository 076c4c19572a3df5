//! One named object, judged by the rule of its kind.

use serde_json::Value;

use super::{Finding, about};
use crate::causes::Assessment;
use crate::causes::confirm::conclude;
use crate::causes::source::{Digest, Source, Unread};
use crate::cluster::{Query, clock};
use health::dependency::{Reference, Role};
use health::object::{items, string};
use health::verdict::{Verdict, reason};
use health::{Facts, Judge};

#[derive(Clone, PartialEq)]
struct Referenced {
    assessment: Assessment,
    /// The environment of a workload's containers.
    variables: Vec<(String, String)>,
}

impl Digest for Referenced {
    fn of(object: &Value, judge: &Judge) -> Option<Self> {
        let containers = items(&object["spec"]["template"]["spec"]["containers"]);
        let variables = containers.iter().flat_map(|container| items(&container["env"]));
        Some(Self {
            assessment: Assessment::of(object, judge, Facts { now: clock::now(), ..Facts::default() }),
            variables: variables
                .map(|it| (string(&it["name"]).to_owned(), string(&it["value"]).to_owned()))
                .collect(),
        })
    }
}

pub async fn examine(source: Source<'_>, own: &Verdict, reference: &Reference) -> Result<Finding, Unread> {
    let Reference { kind, namespace, name, role, made_for } = reference;
    if name.is_empty() || (*role == Role::Explains && own.is_ready()) {
        return Ok(Finding::Nothing);
    }
    let query = Query::within(kind, namespace).named(name);
    let is_required = matches!(role, Role::Decides(_));
    let found =
        if is_required { source.read::<Referenced>(&query).await } else { source.read_any(&query).await }?;
    let is_superseded = |object: &Referenced| {
        made_for
            .iter()
            .any(|(key, wanted)| object.variables.iter().any(|(name, value)| name == key && value != wanted))
    };
    let awaited = |reason, state| {
        Verdict::pending(reason, state).hint("Check that the controller which creates it is running.")
    };
    let mut verdict = match found.first() {
        Some(object) if is_superseded(object) => {
            awaited(reason::STALE_STATUS, "it was made for another version")
        }
        Some(object) => conclude(source, &object.assessment).await?,
        None if is_required => awaited(reason::NOT_FOUND, "it does not exist"),
        None => return Ok(Finding::Nothing),
    };
    if verdict.is_ready() && !is_required {
        return Ok(Finding::Nothing);
    }
    if *role == Role::Explains {
        verdict.status = own.status;
    }
    Ok(Finding::Adds(about(&format!("{} {name}", kind.name), verdict)))
}
