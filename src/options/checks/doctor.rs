//! The options of `doctor`, which stands for one check of each area.

use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Definition, Spec};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{CheckRequest, Invalid, Reading, coerce};
use health::object::{items, string};
use health::rules::Area;
use text::yaml;

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "doctor",
    summary: "Look at the whole cluster: what has not converged, and why",
    options: &[
        opt("baseline", Type::Raw, "The registered result of an earlier `doctor`, or a file that holds it. What was already unhealthy then only warns.")
            .flag_help("A file with the output of an earlier `doctor -o json`; what was already unhealthy then only warns"),
    ],
    positionals: &[],
    shorthand: None,
    examples: &["doctor", "doctor --context staging -o json", "doctor --baseline before.json --timeout 5m"],
    read,
};

#[derive(Clone)]
pub struct Doctor {
    pub area: Area,
    /// Limits what lives in a namespace.
    pub namespace: Option<String>,
    /// What was unhealthy in an earlier run, by the name of its area.
    pub baseline: Option<Rc<Baseline>>,
}

pub type Baseline = HashMap<String, Vec<Unhealthy>>;

/// An entry of `details.unhealthy`: as much of a problem as a later run compares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unhealthy {
    /// The object or, if its name is generated, its owner.
    pub workload: String,
    pub reason: String,
    /// How many of its pods are not ready, and at least 1.
    pub count: u64,
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    let given = fields.raw("baseline").filter(|given| fields.reading == Reading::ToRun || !given.is_string());
    let baseline = given.map(baseline).transpose().map_err(|cause| fields.invalid("baseline", cause))?;
    Ok(Spec::Doctor(Doctor { area: Area::Api, namespace: None, baseline: baseline.map(Rc::new) }))
}

fn baseline(given: &Value) -> Result<Baseline, String> {
    const NOT_A_RESULT: &str = "`baseline` is not the result of a `doctor` run: \
        give the whole registered result, or a file with the output of `kube-converge doctor -o json`";
    let mut result = coerce::structure(given).into_owned();
    if result.as_str().is_some_and(|path| !path.is_empty() && !path.contains(['\n', '{'])) {
        let path = coerce::path(&result)?;
        let text = yaml::read(&path).map_err(|error| format!("`baseline`: {}", error.in_file(&path)))?;
        let first = yaml::documents(&text).ok().and_then(|documents| documents.into_iter().next());
        result = first.ok_or(NOT_A_RESULT)?.value;
    }
    let mut baseline = Baseline::new();
    for area in items(&result["checks"]).iter().filter(|check| check["check"] == DEFINITION.name) {
        let unhealthy = match &area["details"]["unhealthy"] {
            Value::Null => Vec::new(),
            listed => Vec::deserialize(listed).map_err(|_| NOT_A_RESULT)?,
        };
        baseline.entry(string(&area["target"]).to_owned()).or_default().extend(unhealthy);
    }
    if baseline.is_empty() { Err(NOT_A_RESULT.to_owned()) } else { Ok(baseline) }
}

/// Only a namespace that the user gave limits it, and not the context's.
pub fn by_area(check: CheckRequest, run_namespace: Option<&String>) -> Vec<CheckRequest> {
    let Spec::Doctor(doctor) = &check.spec else {
        return vec![check];
    };
    let namespace = check.namespace.as_ref().or(run_namespace);
    let of_area = |&area: &Area| CheckRequest {
        id: check.id.as_ref().map(|id| format!("{id}:{}", area.name())),
        spec: Spec::Doctor(Doctor { area, namespace: namespace.cloned(), ..doctor.clone() }),
        ..check.clone()
    };
    Area::ROOT_CAUSES_FIRST.iter().map(of_area).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_result_of_doctor_is_a_baseline() {
        let unhealthy = json!([{"workload": "Deployment shop/web", "reason": "Error", "count": 2}]);
        let area = |check, unhealthy| json!({"checks": [{"check": check, "target": "workloads", "details": {"unhealthy": unhealthy}}]});
        let result = area("doctor", unhealthy.clone());
        for given in [result.to_string().into(), result] {
            assert_eq!(baseline(&given).unwrap()["workloads"][0].count, 2);
        }
        let skipped = json!({"skipped": true});
        for other in
            [area("api", unhealthy), area("doctor", json!([1])), skipped, json!([]), json!(""), json!(true)]
        {
            assert!(baseline(&other).unwrap_err().contains("not the result"), "{other}");
        }
    }
}
