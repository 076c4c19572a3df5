//! What an expression gives if one variable has a supposed value and all others are unknown.

use super::{Abort, Expr, Value, filters};

impl Expr {
    /// `Err` only if the expression is certain to abort.
    pub fn evaluate(&self, variable: &str, value: &Value) -> Result<Value, Abort> {
        let of = |expr: &Expr| expr.evaluate(variable, value);
        let all = |exprs: &[Expr]| exprs.iter().map(of).collect::<Result<Vec<_>, _>>();
        Ok(match self {
            Expr::Unparsed => Value::Unknown,
            Expr::Literal(literal) => literal.clone(),
            Expr::Name(name) if name == variable => value.clone(),
            Expr::Name(_) => Value::Unknown,
            Expr::List(items) => Value::List(all(items)?),
            Expr::Dict(_) => Value::Opaque,
            Expr::Index(base, key) => of(base)?.index(&of(key)?),
            Expr::Call(callee, arguments) => match callee.as_field() {
                Some((base, name)) => filters::method(of(base)?, name, &all(arguments)?)?,
                None => Value::Unknown,
            },
            Expr::Filter(input, name, arguments) => filters::filter(of(input)?, name, &all(arguments)?)?,
            Expr::Test(input, name, arguments) => {
                Value::from_truth(filters::test(&of(input)?, name, &all(arguments)?)?)
            }
            Expr::Not(inner) => Value::from_truth(of(inner)?.truth()?.map(|truth| !truth)),
            Expr::Binary(left, operator @ ("and" | "or"), right) => {
                short_circuit(of(left)?, *operator == "or", || of(right))?
            }
            Expr::Binary(left, operator, right) => binary(of(left)?, operator, of(right)?)?,
            Expr::If(parts) => match of(&parts[0])?.truth()? {
                Some(true) => of(&parts[1])?,
                Some(false) => of(&parts[2])?,
                None => Value::Unknown,
            },
        })
    }

    /// Whether all conditions hold. Ansible stops at the first that does not.
    pub fn all_hold(all: &[Expr], variable: &str, value: &Value) -> Result<Option<bool>, Abort> {
        let mut so_far = Value::Bool(true);
        for condition in all {
            so_far = short_circuit(so_far, false, || condition.evaluate(variable, value))?;
        }
        so_far.truth()
    }
}

/// `and` stops at false, `or` at true.
fn short_circuit(
    left: Value,
    stops_at: bool,
    right: impl FnOnce() -> Result<Value, Abort>,
) -> Result<Value, Abort> {
    match left.truth()? {
        Some(truth) if truth == stops_at => Ok(left),
        Some(_) => right(),
        // The left side may be a guard, so an abort on the right is not certain.
        None => Ok(match right().and_then(|right| right.truth()) {
            Ok(Some(truth)) if truth == stops_at => Value::Bool(truth),
            _ => Value::Unknown,
        }),
    }
}

fn binary(left: Value, operator: &str, right: Value) -> Result<Value, Abort> {
    Ok(match (&left, operator, &right) {
        (Value::Undefined, _, _) | (_, _, Value::Undefined) => return Err(Abort),
        (Value::Number(a), "+", Value::Number(b)) => Value::Number(a + b),
        (Value::Number(a), "-", Value::Number(b)) => Value::Number(a - b),
        _ => Value::from_truth(left.compare(operator, &right)),
    })
}
