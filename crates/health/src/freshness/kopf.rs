//! Operators built on kopf write no `observedGeneration`, but record the spec that they last handled.

use serde_json::Value;

use super::unobserved;
use crate::object::{Object, is_blank, quoting, string};
use crate::verdict::Verdict;

const RECORD: &str = "last-handled-configuration";
const DEFAULT_PREFIX: &str = "kopf.zalando.org";

pub fn behind(object: Object) -> Option<Verdict> {
    let annotations = || {
        let all = object.metadata()["annotations"].as_object().into_iter().flatten();
        all.filter_map(|(key, value)| Some((key.split_once('/')?, value)))
    };
    let parsed = |text: &Value| serde_json::from_str::<Value>(text.as_str()?).ok().filter(Value::is_object);

    // Each handler has an annotation of its own until they have all finished.
    let handlers = annotations().filter(|((prefix, name), _)| *prefix == DEFAULT_PREFIX && *name != RECORD);
    let retried =
        handlers.filter_map(|((_, name), text)| Some((name, parsed(text)?))).find(|(_, progress)| {
            progress["started"].is_string() && progress["success"] != true && progress["failure"] != true
        });
    if let Some((handler, progress)) = retried {
        let claim = format!("its operator has not finished the step {handler}");
        return Some(
            unobserved(quoting(claim, string(&progress["message"]))).hint("Read its operator's log."),
        );
    }

    let records = annotations().filter(|((_, name), _)| *name == RECORD).map(|(_, text)| text);
    let records = Vec::from_iter(records.chain([&object.status()["kopf"][RECORD]]).filter_map(parsed));
    let is_current = |record: &Value| {
        record["spec"] == *object.spec() || (is_blank(&record["spec"]) && is_blank(object.spec()))
    };
    // Of several records, some may be left from an operator that is gone.
    (!records.is_empty() && !records.iter().any(is_current))
        .then(|| unobserved("its operator last handled another spec than the present one"))
}

#[cfg(test)]
mod tests {
    use crate::testing::cases;

    #[test]
    fn the_operator_must_have_handled_the_present_spec() {
        let annotated = |key: &str, json: &str| format!("metadata: {{annotations: {{{key}: '{json}'}}}}");
        let record = |prefix: &str, size: u8| {
            annotated(
                &format!("{prefix}/last-handled-configuration"),
                &format!(r#"{{"spec": {{"size": {size}}}}}"#),
            )
        };
        let retried = r#"{"started": "2026-03-01", "retries": 2, "success": false, "message": "no quota"}"#;
        cases(
            "{apiVersion: example.com/v1, kind: Widget, spec: {size: 2}, status: {phase: Running}}",
            &[
                (&record("kopf.zalando.org", 2), "ready"),
                (
                    &record("kopf.zalando.org", 1),
                    "pending StaleStatus: its operator last handled another spec",
                ),
                (&record("widgets.example.com", 1), "pending StaleStatus"),
                (r#"status: {kopf: {last-handled-configuration: '{"spec": {}}'}}"#, "pending StaleStatus"),
                (&annotated("kopf.zalando.org/last-handled-configuration", "no JSON"), "ready"),
                (
                    &annotated("kopf.zalando.org/create", retried),
                    "pending StaleStatus: its operator has not finished the step create: no quota",
                ),
            ],
        );
    }
}
