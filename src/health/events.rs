//! Events, which often hold the only account of why something is stuck.

use jiff::Timestamp;
use serde_json::Value;

use super::object::{Object, QUOTE, string, time};
use crate::text::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    kind: String,
    name: String,
    uid: String,
    pub reason: String,
    pub message: String,
    pub warns: bool,
    pub last_seen: Option<Timestamp>,
}

impl Event {
    /// Reads both `v1` and `events.k8s.io/v1`.
    pub fn of(event: &Value) -> Self {
        let about = event.get("involvedObject").unwrap_or(&event["regarding"]);
        let times = [
            &event["series"]["lastObservedTime"],
            &event["lastTimestamp"],
            &event["deprecatedLastTimestamp"],
            &event["eventTime"],
        ];
        Self {
            kind: string(&about["kind"]).to_owned(),
            name: string(&about["name"]).to_owned(),
            uid: string(&about["uid"]).to_owned(),
            reason: string(&event["reason"]).to_owned(),
            message: excerpt(string(event.get("message").unwrap_or(&event["note"])), QUOTE),
            warns: event["type"] == "Warning",
            last_seen: times.into_iter().find_map(time).or_else(|| Object(event).created()),
        }
    }

    /// An earlier object of the same name is another object.
    pub fn is_about(&self, kind: &str, name: &str, uid: &str) -> bool {
        self.kind == kind && self.name == name && (self.uid.is_empty() || uid.is_empty() || self.uid == uid)
    }
}
