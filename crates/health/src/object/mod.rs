//! Reading an object whose shape nobody has vouched for: what is missing or mistyped reads as empty.

pub mod kinds;
pub mod selector;

use jiff::Timestamp;
use serde_json::Value;

use self::kinds::group_of;
use crate::verdict::Reason;
use text::excerpt;

/// How much of a controller's own text a message quotes.
pub const QUOTE: usize = 400;

#[derive(Clone, Copy)]
pub struct Object<'a>(pub &'a Value);

impl<'a> Object<'a> {
    pub fn group(self) -> &'a str {
        group_of(string(&self.0["apiVersion"]))
    }

    pub fn kind(self) -> &'a str {
        string(&self.0["kind"])
    }

    pub fn is(self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn metadata(self) -> &'a Value {
        &self.0["metadata"]
    }

    pub fn spec(self) -> &'a Value {
        &self.0["spec"]
    }

    pub fn status(self) -> &'a Value {
        &self.0["status"]
    }

    pub fn name(self) -> &'a str {
        string(&self.metadata()["name"])
    }

    pub fn namespace(self) -> &'a str {
        string(&self.metadata()["namespace"])
    }

    pub fn uid(self) -> &'a str {
        string(&self.metadata()["uid"])
    }

    pub fn annotation(self, key: &str) -> Option<&'a str> {
        self.metadata()["annotations"][key].as_str()
    }

    pub fn created(self) -> Option<Timestamp> {
        time(&self.metadata()["creationTimestamp"])
    }

    /// Who wrote which fields, and in which second. A write that only removes a field leaves no trace here.
    pub fn managed_fields(self) -> &'a [Value] {
        items(&self.metadata()["managedFields"])
    }

    /// When a manager whose fields pass the test last wrote.
    pub fn last_written(self, test: impl Fn(&Value) -> bool) -> Option<Timestamp> {
        let entries = self.managed_fields().iter().filter(|entry| test(&entry["fieldsV1"]));
        entries.filter_map(|entry| time(&entry["time"])).max()
    }

    pub fn spec_written(self) -> Option<Timestamp> {
        self.last_written(|fields| fields["f:spec"].is_object())
    }

    pub fn is_deleted(self) -> bool {
        self.metadata()["deletionTimestamp"].is_string()
    }

    /// The reference to the owner that manages this object.
    pub fn controller(self) -> Option<&'a Value> {
        let owners = items(&self.metadata()["ownerReferences"]);
        owners.iter().find(|owner| owner["controller"] == true)
    }

    /// Its controller or else its first owner, for messages.
    pub fn owner(self) -> Option<&'a Value> {
        self.controller().or_else(|| items(&self.metadata()["ownerReferences"]).first())
    }

    /// Of a Service or an Ingress: IP addresses or host names.
    pub fn load_balancer_addresses(self) -> impl Iterator<Item = &'a str> {
        items(&self.status()["loadBalancer"]["ingress"]).iter().filter_map(|entry| {
            [string(&entry["ip"]), string(&entry["hostname"])].into_iter().find(|address| !address.is_empty())
        })
    }

    pub fn phase(self) -> &'a str {
        string(&self.status()["phase"])
    }

    pub fn generation(self) -> Option<i64> {
        integer(&self.metadata()["generation"])
    }

    pub fn observed_generation(self) -> Option<i64> {
        integer(&self.status()["observedGeneration"])
    }

    /// A counter of the status, which Kubernetes leaves out when it is zero.
    pub fn count(self, field: &str) -> i64 {
        integer(&self.status()[field]).unwrap_or(0)
    }

    pub fn conditions(self) -> impl Iterator<Item = Condition<'a>> {
        items(&self.status()["conditions"]).iter().map(Condition)
    }

    /// Types are compared without regard to case, as kubectl does.
    /// Of a history of one type, the last entry counts.
    pub fn condition(self, name: &str) -> Option<Condition<'a>> {
        self.conditions().filter(|condition| condition.name().eq_ignore_ascii_case(name)).last()
    }

    pub fn true_condition(self, name: &str) -> Option<Condition<'a>> {
        self.condition(name).filter(|condition| condition.is_true())
    }
}

#[derive(Clone, Copy)]
pub struct Condition<'a>(pub &'a Value);

impl<'a> Condition<'a> {
    pub fn name(self) -> &'a str {
        string(&self.0["type"])
    }

    pub fn status(self) -> &'a str {
        match &self.0["status"] {
            Value::Bool(true) => "True",
            Value::Bool(false) => "False",
            other => other.as_str().unwrap_or("Unknown"),
        }
    }

    pub fn is_true(self) -> bool {
        self.status().eq_ignore_ascii_case("True")
    }

    pub fn reason(self) -> &'a str {
        string(&self.0["reason"])
    }

    pub fn reason_or(self, fallback: Reason) -> Reason {
        Reason::quoted(self.reason()).unwrap_or(fallback)
    }

    pub fn message(self) -> String {
        excerpt(string(&self.0["message"]), QUOTE)
    }

    pub fn since(self) -> Option<Timestamp> {
        time(&self.0["lastTransitionTime"])
    }

    pub fn observed_generation(self) -> Option<i64> {
        integer(&self.0["observedGeneration"])
    }

    /// `Ready is False (Reason): message`.
    pub fn describe(self) -> String {
        let state = format!("{} is {}", self.name(), self.status());
        match self.reason() {
            "" => quoting(state, &self.message()),
            reason => quoting(format!("{state} ({})", excerpt(reason, QUOTE)), &self.message()),
        }
    }
}

/// `claim: evidence`, or the claim alone.
pub fn quoting(claim: impl Into<String>, evidence: &str) -> String {
    let claim = claim.into();
    if evidence.trim().is_empty() { claim } else { format!("{claim}: {}", excerpt(evidence, QUOTE)) }
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of a list, or any other value as the only one.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

/// Some controllers keep their generation in a string.
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

pub fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// Holds no information: null, empty, or made only of such values.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(values) => values.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
