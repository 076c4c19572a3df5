//! What is asked of each match, and what the check keeps of it.

use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value;

use crate::health::cause::{Link, is_telling};
use crate::health::leftover::Standing;
use crate::health::object::{Object, strings};
use crate::health::{self, KindFacts};
use crate::request::checks::{Resource, State};
use crate::text::some_of;
use crate::verdict::{Status, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub verdict: Verdict,
    pub standing: Standing,
    /// Kept only where there is something to explain.
    pub link: Option<Box<Link>>,
    /// Kept only for `return_resources`.
    pub object: Option<Rc<Value>>,
}

impl Judged {
    pub fn of(object: &Value, wanted: &Resource, kind: KindFacts, now: Timestamp) -> Self {
        let verdict = verdict(object, wanted, kind, now);
        let should_stay = wanted.state != State::Absent;
        let has_cause = !verdict.is_ready() && should_stay;
        Self {
            standing: if should_stay { Standing::of(Object(object)) } else { Standing::Counts },
            link: has_cause.then(|| Box::new(Link::of(object))),
            object: wanted.return_resources.then(|| Rc::new(presentable(object))),
            verdict,
        }
    }
}

fn verdict(object: &Value, wanted: &Resource, kind: KindFacts, now: Timestamp) -> Verdict {
    let condition =
        wanted.condition.iter().map(|c| health::condition(object, &c.r#type, &c.status, c.reason.as_deref()));
    let jsonpath = wanted.jsonpath.iter().map(|path| health::jsonpath(object, path, wanted.value.as_deref()));
    let asked = condition.chain(jsonpath).max_by_key(|verdict| verdict.status);
    match (wanted.state, asked) {
        (State::Absent, _) => still_present(Object(object)),
        (State::Present, asked) => asked.unwrap_or_else(|| health::presence(object)),
        (State::Ready, None) => health::readiness(object, kind, now),
        (State::Ready, Some(asked)) => {
            in_the_light_of(asked, health::readiness(object, kind, now), Object(object), wanted)
        }
    }
}

/// The user's own test replaces the rule of the kind, which may still know why it is not met, or never will be.
fn in_the_light_of(mut asked: Verdict, readiness: Verdict, object: Object, wanted: &Resource) -> Verdict {
    let mentions_failure = |text: &str| text.to_lowercase().contains("fail");
    let awaits_failure =
        wanted.condition.as_ref().is_some_and(|condition| mentions_failure(&condition.r#type))
            || wanted.jsonpath.as_ref().is_some_and(|path| mentions_failure(&path.to_string()));
    if asked.is_ready() {
        // `Available` holds all through a rollout, and after one that has failed.
        let is_unfinished = object.group() == "apps" && !readiness.is_ready();
        if is_unfinished {
            asked.warning(format!("it is as asked, but {}", readiness.message))
        } else {
            asked
        }
    } else if readiness.status == Status::Failed && !awaits_failure {
        readiness
    } else if object.is("", "Pod") && !readiness.is_ready() && is_telling(&readiness.reason) {
        asked.message += &format!("; {}", readiness.message);
        Verdict { status: asked.status, message: asked.message, ..readiness }
    } else {
        asked
    }
}

fn still_present(object: Object) -> Verdict {
    let presence = health::presence(object.0);
    if presence.is_ready() {
        let finalizers = some_of(strings(&object.metadata()["finalizers"]), 5);
        let note = if finalizers.is_empty() { finalizers } else { format!(" (finalizers: {finalizers})") };
        Verdict::pending("StillPresent", format!("it exists, and is not being deleted{note}"))
            .hint("Delete it, or stop whatever creates it again.")
    } else {
        let hint = if object.metadata()["finalizers"].is_array() || object.is("", "Namespace") {
            presence.hint
        } else {
            "Allow more time. A pod goes only once its node confirms that it has stopped.".to_owned()
        };
        Verdict::pending("StillPresent", presence.message).hint(hint)
    }
}

/// The object without its bookkeeping and, if it is a Secret, without its values.
fn presentable(object: &Value) -> Value {
    let is_secret = Object(object).is("", "Secret");
    let mut shown = object.clone();
    if let Some(metadata) = shown.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
        // kubectl, kapp, Rancher and OpenShift each keep a copy of the data in an annotation of their own.
        if is_secret {
            metadata.remove("annotations");
        }
    }
    if let Some(fields) = shown.as_object_mut().filter(|_| is_secret) {
        fields.retain(|key, _| key != "data" && key != "stringData");
    }
    shown
}
