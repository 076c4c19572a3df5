//! A rule as a list of steps. The object is ready when it takes them all, and the steps that it does not take
//! explain it, in their order. A field is given by its path within the status, such as `ceph.health`.

use serde_json::Value;

use super::indicators::{Indicator, Weight, explanation, indicators, names_success};
use crate::freshness::{outdated, unobserved};
use crate::object::{Condition, Object, QUOTE, integer, is_blank, items, quoting, string};
use crate::verdict::{Reason, Status, Verdict, reason};
use text::excerpt;

const HINT: &str = "Look at its events with `kubectl describe`, and at its controller's logs.";
pub const GIVEN_UP: &str = "Its controller has given up: fix the cause and apply it again.";
const MOST_QUOTED: usize = 3;

pub struct RuleBuilder<'a> {
    object: Object<'a>,
    /// Where conditions are looked for, and how a message says so.
    part: &'a Value,
    place: String,
    evidence: Vec<String>,
    unmet: Vec<Verdict>,
    /// What has not been reported, which matters only while nothing else speaks against it.
    missing: Option<String>,
    warnings: Vec<String>,
}

impl<'a> RuleBuilder<'a> {
    pub fn of(object: Object<'a>) -> Self {
        let (evidence, unmet, warnings) = Default::default();
        Self { object, part: object.status(), place: String::new(), evidence, unmet, missing: None, warnings }
    }

    /// The steps that follow read the conditions of `part`.
    pub fn within(self, name: &str, part: &'a Value) -> Self {
        Self { part, place: format!("{name}: "), ..self }
    }

    /// The condition must be True.
    pub fn requires(mut self, name: &str) -> Self {
        if self.condition(name).is_none() {
            self.missing.get_or_insert(format!("{}it has no {name} condition yet", self.place));
        }
        self.requires_if_set(name)
    }

    /// The condition must be True, if it is there.
    pub fn requires_if_set(mut self, name: &str) -> Self {
        let Some(condition) = self.condition(name) else { return self };
        match outdated(self.object, condition) {
            Some(stale) => self.unless(Some(stale)),
            None if condition.is_true() => {
                self.evidence.push(format!("{}{name} is True", self.place));
                self
            }
            None => self.unless(Some(unmet(condition))),
        }
    }

    /// None of the conditions may be True.
    pub fn forbids(self, names: &[&str]) -> Self {
        names.iter().fold(self, |builder, name| {
            let found = builder.condition(name).filter(|condition| condition.is_true());
            let verdict = found.map(|found| outdated(builder.object, found).unwrap_or_else(|| unmet(found)));
            builder.unless(verdict)
        })
    }

    /// It has failed for good if the condition passes this test.
    pub fn fails_on(self, name: &str, is_final: impl Fn(Condition) -> bool) -> Self {
        let verdict = self.condition(name).filter(|found| is_final(*found)).map(|found| {
            let named = Reason::quoted(name).filter(|_| found.is_true()).unwrap_or(reason::FAILED);
            outdated(self.object, found)
                .unwrap_or_else(|| Verdict::failed(found.reason_or(named), found.describe()).hint(GIVEN_UP))
        });
        self.unless(verdict)
    }

    /// A condition that is False by the user's choice is worth a warning.
    pub fn warns_without(mut self, name: &str) -> Self {
        let found = self.condition(name).filter(|condition| condition.status() == "False");
        self.warnings.extend(found.map(|condition| format!("{}{}", self.place, condition.describe())));
        self
    }

    /// The field must hold one of these words.
    pub fn is(self, path: &str, words: &[&str]) -> Self {
        self.has(path).if_set_is(path, words)
    }

    pub fn has(mut self, path: &str) -> Self {
        if is_blank(self.field(path).1) {
            self.missing.get_or_insert(format!("it has no {path} yet"));
        }
        self
    }

    /// The field must hold one of these words, if it is set.
    pub fn if_set_is(mut self, path: &str, words: &[&str]) -> Self {
        match self.says(path, words) {
            Some((true, _)) => self.evidence.push(format!("its {path} is {}", word(self.field(path).1))),
            Some((false, verdict)) => self.unmet.push(verdict),
            None => {}
        }
        self
    }

    /// It has failed for good if the field holds one of these words.
    pub fn fails_in(mut self, path: &str, words: &[&str]) -> Self {
        if let Some((true, verdict)) = self.says(path, words) {
            let reason = if verdict.reason.is_telling() { verdict.reason } else { reason::FAILED };
            self.unmet.push(Verdict::failed(reason, verdict.message).hint(GIVEN_UP));
        }
        self
    }

    /// The count, which is left out when it is zero, must reach `wanted`.
    pub fn counts(mut self, path: &str, wanted: i64) -> Self {
        let count = integer(self.field(path).1).unwrap_or(0);
        let text = format!("its {path} is {count} of {wanted}");
        if count < wanted {
            self.unmet.push(pending(Some(reason::ROLLOUT_IN_PROGRESS), text));
        } else {
            self.evidence.push(text);
        }
        self
    }

    /// Nothing else in the status may tell of trouble.
    pub fn forbids_errors(mut self) -> Self {
        let trouble =
            indicators(self.object).into_iter().filter(|indicator| indicator.weight == Weight::Trouble);
        self.unmet.extend(trouble.map(objection));
        self
    }

    /// A step of the rule's own making.
    pub fn unless(mut self, verdict: Option<Verdict>) -> Self {
        let placed = |verdict: Verdict| Verdict { message: self.place.clone() + &verdict.message, ..verdict };
        self.unmet.extend(verdict.map(placed));
        self
    }

    /// The verdict, with a hint of the rule's own for the steps that it has not taken.
    pub fn advising(self, hint: &str) -> Verdict {
        let verdict = self.verdict();
        if verdict.hint == HINT { verdict.hint(hint) } else { verdict }
    }

    pub fn verdict(mut self) -> Verdict {
        if is_blank(self.object.status()) {
            return unobserved("its controller has not written a status yet");
        }
        self.evidence.truncate(MOST_QUOTED);
        let evidence =
            if self.evidence.is_empty() { "it exists".to_owned() } else { self.evidence.join(", ") };
        sum_up(self.unmet).or_else(|| Some(pending(None, self.missing?))).unwrap_or_else(|| {
            self.warnings.into_iter().fold(Verdict::ready(reason::READY, evidence), Verdict::warning)
        })
    }

    fn condition(&self, name: &str) -> Option<Condition<'a>> {
        let mut conditions = items(&self.part["conditions"]).iter().map(Condition);
        conditions.rfind(|condition| condition.name().eq_ignore_ascii_case(name))
    }

    /// The mapping that holds a field, and its value.
    fn field(&self, path: &str) -> (&'a Value, &'a Value) {
        let status = self.object.status();
        path.split('.').fold((status, status), |(_, holder), key| (holder, &holder[key]))
    }

    /// Whether a field that is set holds one of the words, and what to say if that is bad.
    fn says(&self, path: &str, words: &[&str]) -> Option<(bool, Verdict)> {
        let (holder, value) = self.field(path);
        let found = Some(word(value)).filter(|_| !is_blank(value))?;
        let message = quoting(format!("its {path} is {found}"), explanation(holder));
        let verdict = pending(Reason::quoted(string(&holder["reason"])), message);
        Some((words.iter().any(|word| word.eq_ignore_ascii_case(&found)), verdict))
    }
}

fn word(value: &Value) -> String {
    excerpt(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), QUOTE)
}

pub fn pending(reason: Option<Reason>, message: impl Into<String>) -> Verdict {
    Verdict::pending(reason.unwrap_or(reason::CONDITION_NOT_MET), message).hint(HINT)
}

pub fn unmet(condition: Condition) -> Verdict {
    pending(Reason::quoted(condition.reason()), condition.describe())
}

pub fn objection(indicator: Indicator) -> Verdict {
    pending(indicator.reason, indicator.text)
}

/// One verdict out of several objections: a failure, or else the first, followed by those that add something.
pub fn sum_up(mut objections: Vec<Verdict>) -> Option<Verdict> {
    objections.sort_by_key(|verdict| verdict.status != Status::Failed);
    let mut objections = objections.into_iter();
    let mut sum = objections.next()?;
    let mut quoted = 1;
    for next in objections.filter(|next| next.reason != reason::STALE_STATUS) {
        // Controllers copy one message into several conditions.
        let is_news =
            !sum.message.contains(next.message.rsplit(": ").next().unwrap_or_default().trim_end_matches('.'));
        if is_news && quoted < MOST_QUOTED {
            sum.append(&next.message);
            quoted += 1;
        }
        // After a failed upgrade, Flux's Ready is False with the reason RollbackSucceeded.
        let is_vague = sum.reason == reason::CONDITION_NOT_MET || names_success(sum.reason.as_str());
        if is_vague && next.reason.is_telling() {
            sum.reason = next.reason;
        }
    }
    Some(sum)
}
