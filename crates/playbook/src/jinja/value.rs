//! Values of which only a part may be known.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Could be anything, or undefined.
    Unknown,
    /// Defined, and otherwise unknown.
    Opaque,
    /// Known to be missing. Only `default` and `is defined` can take it.
    Undefined,
    None,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Value>),
    /// A mapping whose other keys are unknown.
    Record(BTreeMap<String, Value>),
}

/// Ansible would end the task with a templating error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Abort;

impl Value {
    pub fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
        Value::Record(fields.map(|(key, value)| (key.to_owned(), value)).into())
    }

    pub fn from_truth(truth: Option<bool>) -> Value {
        truth.map_or(Value::Unknown, Value::Bool)
    }

    pub fn is_known(&self) -> bool {
        match self {
            Value::Unknown | Value::Opaque | Value::Record(_) => false,
            Value::List(items) => items.iter().all(Value::is_known),
            _ => true,
        }
    }

    pub fn truth(&self) -> Result<Option<bool>, Abort> {
        Ok(match self {
            Value::Undefined => return Err(Abort),
            Value::Unknown | Value::Opaque => None,
            Value::None => Some(false),
            Value::Bool(value) => Some(*value),
            Value::Number(number) => Some(*number != 0.0),
            Value::Text(text) => Some(!text.is_empty()),
            Value::List(items) => Some(!items.is_empty()),
            Value::Record(_) => Some(true),
        })
    }

    pub fn field(&self, name: &str) -> Value {
        self.index(&Value::Text(name.to_owned()))
    }

    /// In Ansible, a part of something undefined is undefined too, and not yet an error.
    pub fn index(&self, key: &Value) -> Value {
        match (self, key) {
            (Value::Undefined | Value::None, _) => Value::Undefined,
            (Value::Record(fields), Value::Text(name)) => fields.get(name).cloned().unwrap_or(Value::Unknown),
            (Value::List(items), Value::Number(n)) => {
                let at = if *n < 0.0 { items.len() as f64 + n } else { *n };
                let item = items.get(at as usize).filter(|_| at >= 0.0);
                item.cloned().unwrap_or(Value::Undefined)
            }
            (Value::Text(text), Value::Number(_)) if text.is_empty() => Value::Undefined,
            _ => Value::Unknown,
        }
    }

    pub fn contains(&self, needle: &Value) -> Option<bool> {
        match (self, needle) {
            (Value::Text(text), Value::Text(needle)) => Some(text.contains(needle)),
            (Value::List(items), _) if items.is_empty() => Some(false),
            (Value::List(items), _) if self.is_known() && needle.is_known() => Some(items.contains(needle)),
            (Value::Record(fields), Value::Text(key)) => fields.contains_key(key).then_some(true),
            _ => None,
        }
    }

    pub fn compare(&self, operator: &str, other: &Value) -> Option<bool> {
        let order = match (self, other) {
            (Value::Number(a), Value::Number(b)) => a.partial_cmp(b),
            (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
            _ => None,
        };
        match operator {
            "in" => other.contains(self),
            "==" => (self.is_known() && other.is_known()).then(|| self == other),
            "!=" => self.compare("==", other).map(|equal| !equal),
            "<" => order.map(|order| order.is_lt()),
            "<=" => order.map(|order| order.is_le()),
            ">" => order.map(|order| order.is_gt()),
            ">=" => order.map(|order| order.is_ge()),
            _ => None,
        }
    }
}
