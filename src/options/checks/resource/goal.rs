//! What `resource` asks of each match.

use serde_json::Value;

use super::one_or_more;
use crate::options::Invalid;
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use health::predicate::{Expression, JsonPath, Predicate, WantedCondition};

/// Checks with equal goals share a view.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Goal {
    pub state: State,
    /// They replace the rule of the kind.
    pub predicates: Vec<Predicate>,
    pub fail_expression: Option<Expression>,
    pub returned: Option<Returned>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ready,
    Present,
    Absent,
}

/// How much of each match the result holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Returned {
    pub hidden_fields: Vec<String>,
    pub metadata_only: bool,
}

pub fn read(fields: &Fields) -> Result<Goal, Invalid> {
    fields.needs("value", "jsonpath")?;
    let conditions = fields.get("condition", |value| one_or_more(&coerce::structure(value), condition))?;
    let values = fields.get("value", |value| one_or_more(value, coerce::text))?.unwrap_or_default();
    let path = parsed(fields, "jsonpath", JsonPath::parse)?.map(|path| Predicate::JsonPath { path, values });
    let expression = parsed(fields, "expression", Expression::parse)?.map(Predicate::Expression);
    let hidden_fields = fields.get("hidden_fields", |value| coerce::texts(&coerce::structure(value)))?;
    let returned = Returned {
        hidden_fields: hidden_fields.unwrap_or_default(),
        metadata_only: fields.flag("metadata_only")?,
    };
    Ok(Goal {
        state: match fields.choice("state")? {
            "present" => State::Present,
            "absent" => State::Absent,
            _ => State::Ready,
        },
        predicates: conditions
            .into_iter()
            .flatten()
            .map(Predicate::Condition)
            .chain(path)
            .chain(expression)
            .collect(),
        fail_expression: parsed(fields, "fail_expression", Expression::parse)?,
        returned: fields.flag("return_resources")?.then_some(returned),
    })
}

fn parsed<T>(
    fields: &Fields,
    option: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Invalid> {
    let parsed = fields.get(option, coerce::text)?.as_deref().map(parse).transpose();
    parsed.map_err(|cause| fields.invalid(option, format!("`{option}` is not valid: {cause}")))
}

pub fn condition(value: &Value) -> Coerced<WantedCondition> {
    const EXPECTED: &str = "Type, Type=Status, or a mapping of type, status and reason";
    let (r#type, status, reason) = match &*coerce::structure(value) {
        Value::String(text) => {
            // kubectl wait writes it as --for=condition=Ready.
            let text = text.strip_prefix("condition=").unwrap_or(text);
            let (r#type, status) = text.split_once('=').unwrap_or((text, "True"));
            (r#type.to_owned(), status.to_owned(), None)
        }
        Value::Object(map) if map.keys().all(|key| ["type", "status", "reason"].contains(&key.as_str())) => {
            let field = |key| map.get(key).filter(|v| !v.is_null()).map(coerce::text).transpose();
            let field = |key| field(key).map_err(|_| EXPECTED);
            (field("type")?.ok_or(EXPECTED)?, field("status")?.unwrap_or("True".to_owned()), field("reason")?)
        }
        _ => return Err(EXPECTED),
    };
    let status = match coerce::boolean(&status.as_str().into()) {
        Ok(true) => "True",
        Ok(false) => "False",
        Err(_) if status.trim().eq_ignore_ascii_case("unknown") => "Unknown",
        Err(_) => return Err("a condition whose status is True, False or Unknown"),
    };
    if r#type.trim().is_empty() {
        return Err(EXPECTED);
    }
    Ok(WantedCondition { r#type: r#type.trim().to_owned(), status: status.to_owned(), reason })
}
