//! A path's steps, and what they select.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct JsonPath {
    pub(super) text: String,
    pub steps: Vec<Step>,
    /// From the spelling `{.status.phase}=Running`.
    pub(super) value: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Children,
    Descendants,
    Index(i64),
    Slice { start: Option<i64>, end: Option<i64>, stride: usize },
    Union(Vec<Step>),
    Filter(Vec<Step>, Option<Comparison>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub(super) accepts: &'static [Option<Ordering>],
    pub(super) operand: Operand,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Literal(Value),
    Path(Vec<Step>),
}

impl JsonPath {
    /// Reads `{.status.phase}`, `.status.phase` or `status.phase`, each with an optional `=VALUE`.
    pub fn parse(text: &str) -> Result<Self, String> {
        super::parse::parse(text)
    }

    pub fn find<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        select(&self.steps, root)
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn select<'a>(steps: &[Step], root: &'a Value) -> Vec<&'a Value> {
    steps.iter().fold(vec![root], |values, step| {
        // Without this, unions and descents would multiply the same nodes at every step.
        let mut seen = HashSet::new();
        let found = values.into_iter().flat_map(|value| step.apply(value));
        found.filter(|value| seen.insert(std::ptr::from_ref(*value))).collect()
    })
}

impl Step {
    fn apply<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let list = value.as_array().map_or(&[][..], Vec::as_slice);
        let position = |index: i64| {
            if index < 0 { index + list.len() as i64 } else { index }
        };
        match self {
            Self::Key(key) => value.get(key).into_iter().collect(),
            Self::Children => {
                value.as_object().map_or_else(|| list.iter().collect(), |map| map.values().collect())
            }
            Self::Descendants => {
                let below = Self::Children.apply(value).into_iter().flat_map(|child| self.apply(child));
                std::iter::once(value).chain(below).collect()
            }
            Self::Index(index) => {
                usize::try_from(position(*index)).ok().and_then(|i| list.get(i)).into_iter().collect()
            }
            Self::Slice { start, end, stride } => {
                let bound = |index: i64| usize::try_from(position(index)).unwrap_or(0);
                let (start, end) = (start.map_or(0, bound), end.map_or(list.len(), bound));
                list.iter().take(end).skip(start).step_by(*stride).collect()
            }
            Self::Union(steps) => steps.iter().flat_map(|step| step.apply(value)).collect(),
            Self::Filter(path, comparison) => {
                let passes = |item: &&Value| {
                    let mut found = select(path, item).into_iter();
                    found
                        .any(|left| comparison.as_ref().is_none_or(|comparison| comparison.holds(left, item)))
                };
                list.iter().filter(passes).collect()
            }
        }
    }
}

impl Comparison {
    fn holds(&self, left: &Value, item: &Value) -> bool {
        let rights = match &self.operand {
            Operand::Literal(value) => vec![value],
            Operand::Path(steps) => select(steps, item),
        };
        rights.into_iter().any(|right| {
            self.accepts.contains(&match (left, right) {
                (Value::Number(left), Value::Number(right)) => left.as_f64().partial_cmp(&right.as_f64()),
                (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
                _ => (left == right).then_some(Ordering::Equal),
            })
        })
    }
}
