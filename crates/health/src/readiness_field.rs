//! A custom resource whose status says nothing may be of a kind with nothing to say, or just not be ready.
//! Its CRD and the others of its kind tell which.

use serde_json::{Value, json};

use crate::indicators::{Weight, indicators, is_state_of_whole};
use crate::object::kinds::is_custom_group;
use crate::object::{Object, is_blank, items, string};
use crate::predicate::JsonPath;
use crate::verdict::{Verdict, reason};
use crate::{rules, suspension};

const CONDITIONS: [&str; 3] = ["Ready", "Available", "Healthy"];
const COLUMNS: [&str; 8] = ["ready", "status", "phase", "state", "health", "healthy", "available", "synced"];

/// A custom resource with no rule, in whose status nothing says that the whole is healthy.
#[derive(Clone, Debug, PartialEq)]
pub struct Unreported {
    pub api_version: String,
    /// A mapping with the status alone, for paths to start from.
    root: Value,
}

/// Where objects of a kind say whether they are ready.
#[derive(Clone, Debug, PartialEq)]
pub struct ReadinessField {
    path: JsonPath,
    /// How we know, as a clause.
    source: String,
}

/// What a CRD says about the status of one of its versions.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub columns: Vec<ReadinessField>,
    /// If not, the other objects of the kind need not be read.
    pub allows_status: bool,
}

impl Unreported {
    /// `verdict` is the one by the built-in rule.
    pub fn of(object: Object, verdict: &Verdict) -> Option<Self> {
        let is_unreported = (verdict.is_ready() || verdict.lacks_indicator)
            && is_custom_group(object.group())
            && object.true_condition("Ready").is_none()
            && rules::own(object.group(), object.kind()).is_none()
            && object.spec()["replicas"] != 0
            && suspension::switch(object).is_none()
            && !indicators(object).iter().any(|indicator| indicator.weight == Weight::Summary);
        is_unreported.then(|| Self {
            api_version: string(&object.0["apiVersion"]).to_owned(),
            root: json!({"status": object.status()}),
        })
    }

    /// Pending if there are such fields and it has none of them. A word that we do not know is an answer too.
    pub fn awaiting<'a>(&self, fields: impl IntoIterator<Item = &'a ReadinessField>) -> Option<Verdict> {
        let mut first = None;
        for field in fields {
            if field.path.find(&self.root).into_iter().any(|value| !is_blank(value)) {
                return None;
            }
            first.get_or_insert(field);
        }
        let state = match is_blank(&self.root) {
            true => "its controller has not written a status yet",
            false => "its status does not say yet whether it is ready",
        };
        Some(Verdict::pending(reason::STALE_STATUS, format!("{state}, although {}", first?.source)).hint(
            "Check that its controller is running. If it only needs to exist, use `state: present`, \
             or give its kind a rule with `current: 'true'` in `health_rules`.",
        ))
    }
}

impl ReadinessField {
    /// The field in which this object says whether it is ready.
    pub fn reported_by(object: Object) -> Option<Self> {
        let condition = CONDITIONS.into_iter().find_map(|name| object.condition(name)).map(|condition| {
            let name = condition.name();
            (format!(".status.conditions[?(@.type=='{name}')].status"), format!("the condition {name}"))
        });
        let (path, field) = condition.or_else(|| {
            let mut fields = object.status().as_object()?.iter();
            let (key, _) = fields.find(|(key, value)| is_state_of_whole(object, key, value))?;
            Some((format!(".status.{key}"), format!("status.{key}")))
        })?;
        Some(Self { path: JsonPath::parse(&path).ok()?, source: format!("others of its kind have {field}") })
    }

    fn printed_in(column: &Value) -> Option<Self> {
        let (name, path) = (string(&column["name"]), string(&column["jsonPath"]));
        let is_of_condition = path.starts_with(".status.conditions[");
        let last_key = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_named_so = COLUMNS.iter().any(|word| word.eq_ignore_ascii_case(name))
            || ["phase", "state", "health", "ready"].iter().any(|key| path == format!(".status.{key}"));
        // These stay empty while all is well: a complaint, a count of what is spare, or a condition such as Failed.
        let may_stay_empty = if is_of_condition {
            let is_good = |name: &str| {
                ["ready", "available", "healthy", "synced"].iter().any(|good| name.contains(good))
            };
            path.contains("type") && path.contains("==") && !is_good(&path.to_lowercase())
        } else {
            ["message", "reason", "error"].iter().any(|word| last_key.contains(word))
                || (name.eq_ignore_ascii_case("available") && column["type"] == "integer")
        };
        if !path.starts_with(".status") || !is_named_so || may_stay_empty {
            return None;
        }
        let source = format!("its CRD prints {} as the column {name}", &path[1..]);
        Some(Self { path: JsonPath::parse(path).ok()?, source })
    }
}

impl Definition {
    /// `spec` is the CRD's.
    pub fn of(spec: &Value, api_version: &str) -> Option<Self> {
        let (_, name) = api_version.split_once('/')?;
        let version = items(&spec["versions"]).iter().find(|version| version["name"] == name)?;
        let schema = &version["schema"]["openAPIV3Schema"];
        Some(Self {
            columns: items(&version["additionalPrinterColumns"])
                .iter()
                .filter_map(ReadinessField::printed_in)
                .collect(),
            allows_status: version["subresources"]["status"].is_object()
                || schema["properties"]["status"].is_object()
                || schema["x-kubernetes-preserve-unknown-fields"] == true,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{live, patched, says};

    const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget}";
    const READY: &str = r#".status.conditions[?(@.type=="Ready")].status"#;

    fn awaiting(patch: &str, fields: &[ReadinessField]) -> Option<Verdict> {
        let widget = patched(WIDGET, patch);
        Unreported::of(Object(&widget), &live(&widget))?.awaiting(fields)
    }

    fn columns(name: &str, path: &str) -> Vec<ReadinessField> {
        let spec = json!({"versions": [{"name": "v1", "additionalPrinterColumns": [{"name": name, "jsonPath": path}]}]});
        Definition::of(&spec, "example.com/v1").unwrap().columns
    }

    fn others(status: &str) -> Vec<ReadinessField> {
        Vec::from_iter(ReadinessField::reported_by(Object(&patched(WIDGET, &format!("status: {status}")))))
    }

    #[test]
    fn a_printed_column_must_be_filled() {
        let silent = "status: {observedGeneration: 1, id: a}";
        says(
            &awaiting(silent, &columns("Status", ".status.phase")).unwrap(),
            "pending StaleStatus: its status does not say yet whether it is ready, \
             although its CRD prints status.phase as the column Status",
        );
        for patch in ["{}", silent, "status: {conditions: [{type: Synced, status: 'True'}]}"] {
            assert!(!awaiting(patch, &columns("READY", READY)).unwrap().lacks_indicator, "{patch}");
        }
        for patch in [
            "status: {phase: Primary}",
            "status: {ready: true}",
            "spec: {replicas: 0}",
            "spec: {suspend: true}",
        ] {
            assert_eq!(awaiting(patch, &columns("Phase", ".status.phase")), None, "{patch}");
        }
    }

    #[test]
    fn other_columns_prove_nothing() {
        for (name, path) in [
            ("Age", ".metadata.creationTimestamp"),
            ("State", ".spec.state"),
            ("Status", ".status.errorMessage"),
            ("Status", r#".status.conditions[?(@.type=="Failed")].reason"#),
            ("Last Backup Status", ".status.lastBackup.phase"),
        ] {
            assert_eq!(columns(name, path), [], "{path}");
        }
    }

    #[test]
    fn it_must_have_what_others_of_its_kind_have() {
        for status in ["{conditions: [{type: Ready, status: 'False'}]}", "{phase: Running}", "{ready: true}"]
        {
            let verdict = awaiting("status: {id: a}", &others(status)).unwrap();
            assert!(verdict.message.contains("others of its kind have"), "{status}");
        }
        assert_eq!(awaiting("status: {phase: Standby}", &others("{phase: Running}")), None);
        // Some kinds speak only when something is wrong.
        for status in ["{conditions: [{type: NotReady, status: 'True'}]}", "{state: Failed}", "{id: b}"] {
            assert_eq!(others(status), [], "{status}");
        }
    }
}
