//! What is asked of each match, and what the check keeps of it.

use std::rc::Rc;

use serde_json::Value;

use super::returned::presentable;
use crate::causes::Assessment;
use crate::checks::absence::still_present;
use crate::options::checks::resource::{Goal, State};
use health::object::Object;
use health::predicate::{self, Predicate};
use health::replacement::Replaceable;
use health::rules::{self, Manages};
use health::verdict::{Status, Verdict, reason};
use health::{self, Facts, Judge};

#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub assessment: Assessment,
    pub replaceable: Replaceable,
    /// A Job that deletes itself once it has ended, and whose outcome must outlast it.
    pub outlasts_deletion: bool,
    /// Kept only for `return_resources`.
    pub object: Option<Rc<Value>>,
}

impl Judged {
    pub fn of(object: &Value, goal: &Goal, judge: &Judge, facts: Facts) -> Self {
        Self {
            assessment: unless_failed(assess(object, goal, judge, facts), object, goal),
            replaceable: match goal.state {
                State::Absent => Replaceable::No,
                _ => Replaceable::of(Object(object)),
            },
            outlasts_deletion: goal.state == State::Ready && health::is_finished_job_with_ttl(Object(object)),
            object: goal.returned.as_ref().map(|returned| Rc::new(presentable(object, returned))),
        }
    }
}

fn assess(object: &Value, goal: &Goal, judge: &Judge, facts: Facts) -> Assessment {
    let verdicts = goal.predicates.iter().map(|predicate| predicate.judge(object));
    match (goal.state, verdicts.max_by_key(|verdict| verdict.status)) {
        (State::Absent, _) => Assessment::settled(still_present(object)),
        (State::Present, None) => Assessment::settled(health::presence(object)),
        (State::Present, Some(asked)) => Assessment::with_verdict(object, asked),
        (State::Ready, None) => Assessment::of(object, judge, facts),
        (State::Ready, Some(asked)) => {
            let readiness = judge.readiness(object, facts);
            let verdict = match asked.is_ready() {
                true => despite_rollout(asked, readiness, Object(object), goal),
                false => with_cause_from_rule(asked, readiness, Object(object), goal),
            };
            if verdict.is_ready() && asks_if_it_runs(Object(object), goal) {
                return Assessment { verdict, ..Assessment::of(object, judge, facts) };
            }
            Assessment::with_verdict(object, verdict)
        }
    }
}

/// These conditions are True between a container's crashes too, and for a while after a kubelet has died.
fn asks_if_it_runs(object: Object, goal: &Goal) -> bool {
    let asks = |test: fn(&Predicate) -> bool| goal.predicates.iter().any(test);
    match (object.group(), object.kind()) {
        ("", "Pod" | "Node") => asks(Predicate::asks_if_ready),
        ("apps", _) => asks(Predicate::asks_if_available),
        _ => false,
    }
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

/// `Available` is True all through a rollout, and after one that has failed.
fn despite_rollout(asked: Verdict, mut readiness: Verdict, object: Object, goal: &Goal) -> Verdict {
    let is_workload =
        rules::of(object.group(), object.kind()).manages != Manages::Nothing && object.group() != "batch";
    let is_rolling = is_workload
        || readiness.reason == reason::ROLLOUT_IN_PROGRESS
        || object.true_condition("Progressing").is_some();
    if readiness.is_ready() || !is_rolling {
        return asked;
    }
    let is_paused = readiness.reason == reason::DEPLOYMENT_PAUSED || object.phase() == "Paused";
    if goal.predicates.iter().any(Predicate::asks_if_available) && !is_paused {
        readiness.message = format!("Available is True, but {}", readiness.message);
        readiness.hint += " To pass on the condition alone, add `state: present`.";
        readiness
    } else if is_workload {
        asked.warning(format!("it meets the condition given, but {}", readiness.message))
    } else {
        asked
    }
}

/// The user's own test replaces the rule of the kind, which may still know why it is not met.
fn with_cause_from_rule(mut asked: Verdict, readiness: Verdict, object: Object, goal: &Goal) -> Verdict {
    if readiness.status == Status::Failed && !goal.predicates.iter().any(Predicate::awaits_failure) {
        readiness
    } else if object.is("", "Pod") && !readiness.is_ready() && readiness.reason.is_telling() {
        asked.message += &format!("; {}", readiness.message);
        Verdict { status: asked.status, message: asked.message, ..readiness }
    } else {
        asked
    }
}
