//! Verdicts by CEL: `expression`, `fail_expression` and the rules of `health_rules`.

use serde_json::Value;

use super::cel::{EmptyLists, Evaluation, Expression, MOST_STEPS, Missing};
use super::shown::Shown;
use crate::freshness::{terminating, unobserved, unsettled};
use crate::object::{Object, quoting};
use crate::verdict::{Verdict, reason};

/// One entry of Flux's `healthCheckExprs`.
#[derive(Clone, Debug, PartialEq)]
pub struct HealthRule {
    pub group: String,
    /// None is every kind of the group.
    pub kind: Option<String>,
    pub in_progress: Option<Expression>,
    pub failed: Option<Expression>,
    pub current: Expression,
}

impl HealthRule {
    pub fn is_for(&self, group: &str, kind: Option<&str>) -> bool {
        let is_same_kind = match (self.kind.as_deref(), kind) {
            (Some(own), Some(kind)) => own.eq_ignore_ascii_case(kind),
            (own, kind) => own == kind,
        };
        self.group == group && is_same_kind
    }

    /// In Flux's order: the generation, `inProgress`, `failed`, `current`.
    pub fn judge(&self, object: &Value) -> Verdict {
        let test = |name, expression| Test { name, expression, object };
        terminating(Object(object))
            .or_else(|| other_generation(object))
            .or_else(|| test("the rule's inProgress", self.in_progress.as_ref()?).in_progress())
            .or_else(|| test("the rule's failed", self.failed.as_ref()?).failure())
            .unwrap_or_else(|| {
                let verdict = test("the rule's current", &self.current).requirement();
                if verdict.is_ready() { Verdict { reason: reason::READY, ..verdict } } else { verdict }
            })
    }
}

/// Flux leaves a generation that is a string to the rule, since some controllers keep a hash there.
fn other_generation(object: &Value) -> Option<Verdict> {
    let observed = object["status"]["observedGeneration"].as_i64()?;
    let generation = object["metadata"]["generation"].as_i64().filter(|own| *own != observed)?;
    Some(unobserved(format!("the status describes generation {observed}, but the spec is at {generation}")))
}

pub fn requirement(expression: &Expression, object: &Value) -> Verdict {
    unsettled(Object(object)).unwrap_or_else(|| Test { name: "expression", expression, object }.requirement())
}

/// None if `fail_expression` is known to be false.
pub fn failure(expression: &Expression, object: &Value) -> Option<Verdict> {
    unsettled(Object(object)).or_else(|| Test { name: "fail_expression", expression, object }.failure())
}

struct Test<'a> {
    name: &'static str,
    expression: &'a Expression,
    object: &'a Value,
}

impl Test<'_> {
    fn requirement(&self) -> Verdict {
        match self.expression.evaluate(self.object, EmptyLists::AllowedInExists) {
            Evaluation::True => Verdict::ready(reason::CONDITION_MET, format!("{} is true", self.subject())),
            Evaluation::VacuouslyTrue => Verdict::pending(reason::CONDITION_NOT_MET, self.vacuous())
                .hint("Allow more time. If an empty list should pass, write it as `!list.exists(x, ...)`."),
            other => self.unmet(other),
        }
    }

    fn in_progress(&self) -> Option<Verdict> {
        match self.expression.evaluate(self.object, EmptyLists::Refused) {
            Evaluation::False => None,
            other => Some(self.unmet(other)),
        }
    }

    fn failure(&self) -> Option<Verdict> {
        match self.expression.evaluate(self.object, EmptyLists::Refused) {
            Evaluation::False => None,
            Evaluation::True => Some(
                Verdict::failed(reason::FAIL_CONDITION_MET, self.with_evidence("is true"))
                    .hint("Look at its status and events with `kubectl describe`."),
            ),
            other => Some(self.unmet(other)),
        }
    }

    fn unmet(&self, outcome: Evaluation) -> Verdict {
        let not_yet = |message| Verdict::pending(reason::CONDITION_NOT_MET, message);
        let wait = "Allow more time, or look at its status and events with `kubectl describe`.";
        match outcome {
            Evaluation::True => not_yet(self.with_evidence("is true")).hint(wait),
            Evaluation::False => not_yet(self.with_evidence("is false")).hint(wait),
            // A condition that has not been written yet is no failure.
            Evaluation::VacuouslyTrue => not_yet(self.vacuous())
                .hint("Allow more time, or write it with `exists`, which is false of an empty list."),
            Evaluation::Missing(Missing { field, near }) => {
                let near = near.map(|near| format!(" Or did you mean {near}?")).unwrap_or_default();
                not_yet(format!("{field} is not set, which {} needs", self.subject())).hint(format!(
                    "Allow more time. If it may stay unset, as a zero count does, use has().{near}"
                ))
            }
            Evaluation::Error(cause) => {
                let message = self.with_evidence(&format!("gives no answer ({cause})"));
                Verdict::pending(reason::EXPRESSION_ERROR, message)
                    .hint("It must give true or false: compare it with the output of `kubectl get -o yaml`.")
            }
            Evaluation::TooCostly => Verdict::failed(
                reason::EXPRESSION_ERROR,
                format!("{} is too costly: the limit is {MOST_STEPS} steps", self.subject()),
            )
            .hint("Simplify it. Macros within macros multiply the lengths of their lists."),
            Evaluation::OutOfTime => Verdict::failed(
                reason::EXPRESSION_ERROR,
                format!("{} is too costly for so many objects, and was stopped", self.subject()),
            )
            .hint("Simplify it, or select fewer objects. Macros within macros multiply the lengths of their lists."),
        }
    }

    /// The text may hold the value that a Secret is compared with.
    fn subject(&self) -> String {
        if Object(self.object).is("", "Secret") {
            self.name.to_owned()
        } else {
            format!("{} `{}`", self.name, Shown::of(self.object).text(self.expression.text(), 100))
        }
    }

    fn with_evidence(&self, claim: &str) -> String {
        quoting(format!("{} {claim}", self.subject()), &self.expression.evidence(self.object))
    }

    fn vacuous(&self) -> String {
        self.with_evidence("is true only because a list is empty")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{object, says};

    const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, status: {conditions: []}}";

    fn parsed(text: &str) -> Expression {
        Expression::parse(text).unwrap()
    }

    #[test]
    fn an_empty_list_meets_no_requirement_and_shows_no_failure() {
        let widget = object(WIDGET);
        let all = parsed("status.conditions.all(c, c.status == 'True')");
        let none = parsed("!status.conditions.exists(c, c.status == 'False')");
        let rule = |current: &Expression| HealthRule {
            group: String::new(),
            kind: None,
            in_progress: None,
            failed: None,
            current: current.clone(),
        };
        for verdict in [requirement(&all, &widget), rule(&all).judge(&widget)] {
            says(&verdict, "pending ConditionNotMet");
            assert!(verdict.message.contains("is true only because a list is empty"));
        }
        for verdict in [requirement(&none, &widget), rule(&none).judge(&widget)] {
            assert!(verdict.is_ready() && verdict.caveats.is_empty());
        }
        for expression in [all, none] {
            says(&failure(&expression, &widget).unwrap(), "pending ConditionNotMet");
        }
    }
}
