//! Which rule judges an object: the user's own for its kind, or else the built-in one.

use std::rc::Rc;

use serde_json::Value;

use crate::facts::Facts;
use crate::object::Object;
use crate::predicate::HealthRule;
use crate::readiness::readiness;
use crate::verdict::Verdict;

/// The rules of one run. Equal judges give equal verdicts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judge(Rc<[HealthRule]>);

impl Judge {
    pub fn with(rules: Vec<HealthRule>) -> Self {
        Self(rules.into())
    }

    /// A rule for the kind wins over one for its whole group.
    pub fn rule_for(&self, group: &str, kind: &str) -> Option<&HealthRule> {
        let find = |kind| self.0.iter().find(|rule| rule.is_for(group, kind));
        find(Some(kind)).or_else(|| find(None))
    }

    /// None unless the user has a rule for the object.
    pub fn by_own_rule(&self, object: &Value) -> Option<Verdict> {
        Some(self.rule_for(Object(object).group(), Object(object).kind())?.judge(object))
    }

    pub fn readiness(&self, object: &Value, facts: Facts) -> Verdict {
        self.by_own_rule(object).unwrap_or_else(|| readiness(object, facts))
    }
}
