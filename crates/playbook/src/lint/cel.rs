//! An `until` on the one object of a `k8s_info` task, as the module's `expression`.

use crate::{
    Task, is_one_of,
    jinja::{Expr, Value},
};

/// `None` unless every condition compares fields, or only requires that the object is there.
pub fn of_until(task: &Task) -> Option<String> {
    let result = task.register()?;
    let until = task.conditions("until");
    let conditions = until.iter().flat_map(conjuncts).filter(|condition| !is_guard(condition, result));
    let translated: Vec<_> =
        conditions.map(|condition| comparison(condition, result)).collect::<Option<_>>()?;
    (!translated.is_empty()).then(|| translated.join(" && "))
}

fn conjuncts(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Binary(left, "and", right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![expr],
    }
}

fn is_guard(expr: &Expr, result: &str) -> bool {
    match expr {
        Expr::Test(input, name, _) => name == "defined" && is_resources(input, result),
        Expr::Binary(left, ">", right) if **right == Expr::Literal(Value::Number(0.0)) => {
            matches!(&**left, Expr::Filter(input, name, _) if name == "length" && is_resources(input, result))
        }
        _ => is_resources(expr, result),
    }
}

fn is_resources(expr: &Expr, result: &str) -> bool {
    expr.as_field().is_some_and(|(base, field)| base.as_name() == Some(result) && field == "resources")
}

fn comparison(expr: &Expr, result: &str) -> Option<String> {
    match expr {
        Expr::Binary(left, operator, right) if is_one_of(operator, "== != < <= > >=") => {
            Some(format!("{} {operator} {}", operand(left, result)?, operand(right, result)?))
        }
        _ => None,
    }
}

fn operand(expr: &Expr, result: &str) -> Option<String> {
    let is_first = |expr: &Expr| matches!(expr, Expr::Index(list, at) if is_resources(list, result) && **at == Expr::Literal(Value::Number(0.0)));
    match expr {
        Expr::Literal(Value::Bool(value)) => Some(value.to_string()),
        Expr::Literal(Value::Number(number)) => Some(number.to_string()),
        Expr::Literal(Value::Text(text)) if !text.contains(['\'', '\\']) => Some(format!("'{text}'")),
        _ => match expr.as_field().filter(|(_, field)| field.chars().all(|c| c.is_ascii_alphabetic()))? {
            (base, field) if is_first(base) => Some(field.to_owned()),
            (base, field) => Some(format!("{}.{field}", operand(base, result)?)),
        },
    }
}
