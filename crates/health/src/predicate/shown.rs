//! How a message shows the values of an object: briefly, and without its secrets.

use serde_json::Value;
use text::secret::Secrets;
use text::{count, excerpt, some_of};

const LONGEST: usize = 100;
const MOST_ITEMS: usize = 8;

pub struct Shown(Secrets);

impl Shown {
    pub fn of(object: &Value) -> Self {
        Self(Secrets::of(object))
    }

    pub fn text(&self, text: &str, most: usize) -> String {
        excerpt(&self.0.hide(text), most)
    }

    /// A structure may hold anything, so only its size is shown.
    pub fn value(&self, value: &Value) -> String {
        match value {
            Value::String(text) => format!("{:?}", self.text(text, LONGEST)),
            Value::Object(fields) => format!("a mapping of {}", count(fields.len(), "key")),
            Value::Array(items) => self.list(&Vec::from_iter(items)),
            scalar => self.text(&scalar.to_string(), LONGEST),
        }
    }

    pub fn list(&self, items: &[&Value]) -> String {
        if items.iter().any(|item| item.is_object() || item.is_array()) {
            return format!("a list of {}", items.len());
        }
        format!("[{}]", some_of(items.iter().map(|item| self.value(item)), MOST_ITEMS))
    }
}

#[cfg(test)]
mod tests {
    use crate::predicate::{Expression, JsonPath, Predicate};
    use crate::testing::object;

    const POD: &str =
        "{apiVersion: v1, kind: Pod, spec: {containers: [{name: db, args: [--password, hunter2x],
        env: [{name: DB_PASSWORD, value: hunter2y}, {name: MODE, value: replica}]}]}}";

    fn message(expression: &str) -> String {
        Predicate::Expression(Expression::parse(expression).unwrap()).judge(&object(POD)).message
    }

    #[test]
    fn a_predicate_shows_no_password() {
        for expression in [
            "spec.containers.size() == 2",
            "size(spec) == 0",
            "spec.containers[0].args == []",
            "spec.containers.all(c, c.env.all(e, e.value == ''))",
            "spec.containers[0].env[0].value == 'hunter2y'",
            "int(spec.containers[0].env[0].value) == 1",
            "spec[spec.containers[0].env[0].value] == 1",
            "spec.containers + 1 == 2",
        ] {
            assert!(!message(expression).contains("hunter2"), "{}", message(expression));
        }
        for value in ["other", "hunter2y"] {
            let path = JsonPath::parse("{.spec.containers[0].env[0].value}").unwrap();
            let verdict = Predicate::JsonPath { path, values: vec![value.into()] }.judge(&object(POD));
            assert!(!verdict.message.contains("hunter2"), "{}", verdict.message);
        }
    }

    #[test]
    fn what_is_no_secret_is_shown() {
        assert!(message("spec.containers.size() == 2").ends_with("spec.containers is a list of 1"));
        assert!(message("spec.containers[0].env[1].value == 'primary'").ends_with(r#"is "replica""#));
    }
}
