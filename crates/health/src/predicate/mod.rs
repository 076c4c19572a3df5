//! The user's own tests of an object. They are values, so that equal ones can share a view.

mod cel;
mod condition;
mod expression;
mod jsonpath;
mod shown;

use serde_json::Value;

pub use self::cel::{Expression, stop_at as stop_expressions_at};
pub use self::condition::WantedCondition;
pub use self::expression::{HealthRule, failure};
pub use self::jsonpath::JsonPath;
use crate::verdict::Verdict;

#[derive(Clone, Debug, PartialEq)]
pub enum Predicate {
    Condition(WantedCondition),
    /// Any one of the values will do. Without any, the path must find something.
    JsonPath {
        path: JsonPath,
        values: Vec<String>,
    },
    Expression(Expression),
}

impl Predicate {
    pub fn judge(&self, object: &Value) -> Verdict {
        match self {
            Self::Condition(wanted) => {
                condition::condition(object, &wanted.r#type, &wanted.status, wanted.reason.as_deref())
            }
            Self::JsonPath { path, values } => jsonpath::jsonpath(object, path, values),
            Self::Expression(expression) => expression::requirement(expression, object),
        }
    }

    pub fn asks_if_ready(&self) -> bool {
        matches!(self, Self::Condition(wanted) if condition::asks_if_ready(&wanted.r#type, &wanted.status))
    }

    pub fn asks_if_available(&self) -> bool {
        matches!(self, Self::Condition(wanted)
            if wanted.r#type.eq_ignore_ascii_case("Available") && wanted.status.eq_ignore_ascii_case("True"))
    }

    /// Whether the user waits for a failure, which must then not end the wait as failed.
    pub fn awaits_failure(&self) -> bool {
        let subject = match self {
            Self::Condition(wanted) => wanted.r#type.clone(),
            Self::JsonPath { path, .. } => path.to_string(),
            Self::Expression(expression) => expression.text().to_owned(),
        };
        subject.to_lowercase().contains("fail")
    }
}
