//! What is asked of each match, and what the check keeps of it.

use std::rc::Rc;

use serde_json::Value;

use super::returned::presentable;
use crate::causes::Assessment;
use crate::options::checks::resource::{Goal, State};
use health::leftover::Standing;
use health::object::{Object, strings};
use health::predicate::{self, Predicate};
use health::verdict::{Status, Verdict, reason};
use health::{self, Facts, Judge};
use text::some_of;

#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub assessment: Assessment,
    pub standing: Standing,
    /// Kept only for `return_resources`.
    pub object: Option<Rc<Value>>,
}

impl Judged {
    pub fn of(object: &Value, goal: &Goal, judge: &Judge, facts: Facts) -> Self {
        Self {
            assessment: unless_failed(assess(object, goal, judge, facts), object, goal),
            standing: if goal.state == State::Absent {
                Standing::Counts
            } else {
                Standing::of(Object(object))
            },
            object: goal.returned.as_ref().map(|returned| Rc::new(presentable(object, returned))),
        }
    }
}

fn assess(object: &Value, goal: &Goal, judge: &Judge, facts: Facts) -> Assessment {
    let verdict = match (goal.state, worst(&goal.predicates, object)) {
        (State::Absent, _) => {
            return Assessment {
                verdict: still_present(Object(object)),
                subject: None,
                is_provisional: false,
            };
        }
        (State::Ready, _) if has_left_the_quorum(Object(object), goal) => {
            Verdict::pending(reason::CONDITION_NOT_MET, "it was shut down, and will not run again")
                .hint("Delete it, if its controller has not replaced it.")
        }
        (State::Ready, None) => return Assessment::of(object, judge, facts),
        (State::Present, asked) => asked.unwrap_or_else(|| health::presence(object)),
        (State::Ready, Some(asked)) => {
            let verdict = in_the_light_of(asked, judge.readiness(object, facts), Object(object), goal);
            // The condition is True between a container's crashes too.
            if verdict.is_ready()
                && Object(object).is("", "Pod")
                && goal.predicates.iter().any(Predicate::asks_if_ready)
            {
                return Assessment { verdict, ..Assessment::of(object, judge, facts) };
            }
            verdict
        }
    };
    Assessment::with_verdict(object, verdict)
}

/// With the warnings of them all. None if there is no predicate.
fn worst(predicates: &[Predicate], object: &Value) -> Option<Verdict> {
    let verdicts = Vec::from_iter(predicates.iter().map(|predicate| predicate.judge(object)));
    let caveats = verdicts.iter().flat_map(|verdict| verdict.caveats.clone()).collect();
    Some(Verdict { caveats, ..verdicts.into_iter().max_by_key(|verdict| verdict.status)? })
}

/// A node that shuts down leaves its servers' pods behind as completed, which otherwise counts as ready.
fn has_left_the_quorum(object: Object, goal: &Goal) -> bool {
    goal.is_quorum
        && object.is("", "Pod")
        && object.phase() == "Succeeded"
        && object.spec()["restartPolicy"] == "Always"
        && (goal.predicates.is_empty() || goal.predicates.iter().any(Predicate::asks_if_ready))
}

/// Nothing passes until `fail_expression` is known to be false.
fn unless_failed(assessment: Assessment, object: &Value, goal: &Goal) -> Assessment {
    let may_pass = assessment.is_provisional && assessment.verdict.status != Status::Failed;
    match goal.fail_expression.as_ref().and_then(|expression| predicate::failure(expression, object)) {
        Some(objection)
            if objection.status == Status::Failed || assessment.verdict.is_ready() || may_pass =>
        {
            Assessment::with_verdict(object, objection)
        }
        _ => assessment,
    }
}

/// The user's own test replaces the rule of the kind, which may still know why it is not met.
fn in_the_light_of(mut asked: Verdict, readiness: Verdict, object: Object, goal: &Goal) -> Verdict {
    let awaits_failure = goal.predicates.iter().any(Predicate::awaits_failure);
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
    } else if object.is("", "Pod") && !readiness.is_ready() && readiness.reason.is_telling() {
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
        Verdict::pending(reason::STILL_PRESENT, format!("it exists, and is not being deleted{note}"))
            .hint("Delete it, or stop whatever creates it again.")
    } else {
        let hint = if object.metadata()["finalizers"].is_array() || object.is("", "Namespace") {
            presence.hint
        } else {
            "Allow more time. A pod goes only once its node confirms that it has stopped.".to_owned()
        };
        Verdict::pending(reason::STILL_PRESENT, presence.message).hint(hint)
    }
}
