//! The parts of an `until`, and what they say about a task's result.

use serde_json::Value as Json;

use crate::{
    Task, is_one_of,
    jinja::{Expr, Value},
};

pub const UNREADABLE: &str = "Its `until` says something that no option of the module says exactly.";

pub struct Until<'a> {
    result: &'a str,
    /// All of them must hold. Tests that the attempt succeeded are left out.
    pub parts: Vec<Expr>,
}

impl<'a> Until<'a> {
    pub fn of(task: &'a Task) -> Self {
        let mut until = Until { result: task.register().unwrap_or_default(), parts: Vec::new() };
        task.conditions("until").into_iter().for_each(|condition| until.add(condition));
        until
    }

    fn add(&mut self, condition: Expr) {
        match condition {
            Expr::Binary(left, "and", right) => [*left, *right].into_iter().for_each(|part| self.add(part)),
            _ if self.is_success(&condition) => {}
            _ => self.parts.push(condition),
        }
    }

    fn is_success(&self, expr: &Expr) -> bool {
        let is_test = |expr: &Expr, names| match expr {
            Expr::Test(input, name, _) | Expr::Filter(input, name, _) => {
                input.as_name() == Some(self.result) && is_one_of(name, names)
            }
            _ => false,
        };
        match expr {
            Expr::Not(inner) => is_test(inner, "failed failure") || self.is_field(inner, "failed"),
            Expr::Binary(left, "==", right) => match **right {
                Expr::Literal(Value::Bool(false)) => self.is_field(left, "failed"),
                _ => self.is_field(without(left, "int"), "rc") && whole_number(right) == Some(0),
            },
            _ => is_test(expr, "succeeded success successful"),
        }
    }

    /// Whether `expr` is this field of the result.
    pub fn is_field(&self, expr: &Expr, field: &str) -> bool {
        expr.as_field().is_some_and(|(base, name)| base.as_name() == Some(self.result) && name == field)
    }

    /// The value of an option that stands for what `expr` gives: a text, or a variable.
    pub fn text_value(&self, expr: &Expr) -> Option<Json> {
        let text = match expr {
            _ if expr.reads(self.result) => return None,
            Expr::Call(callee, arguments) if callee.as_name() == Some("template") => {
                arguments.first()?.as_text().filter(|text| !text.contains(self.result))?.to_owned()
            }
            Expr::Literal(_) => expr.as_text()?.to_owned(),
            _ => format!("{{{{ {} }}}}", variable(expr)?),
        };
        // The tokens keep their escapes.
        (!text.is_empty() && !text.contains('\\')).then(|| text.into())
    }
}

/// `a` or `a.b.c`.
fn variable(expr: &Expr) -> Option<String> {
    match expr.as_field() {
        Some((base, field)) if is_identifier(field) => Some(format!("{}.{field}", variable(base)?)),
        _ => expr.as_name().map(str::to_owned),
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The input of these filters, where they have no arguments.
pub fn without<'e>(expr: &'e Expr, filters: &str) -> &'e Expr {
    match expr {
        Expr::Filter(input, name, arguments) if is_one_of(name, filters) && arguments.is_empty() => {
            without(input, filters)
        }
        _ => expr,
    }
}

/// The input of `default([])` or `default('')`.
pub fn without_empty_default(expr: &Expr) -> &Expr {
    match expr {
        Expr::Filter(input, name, arguments) if is_one_of(name, "default d") => match &arguments[..] {
            [Expr::List(items)] if items.is_empty() => input,
            [text] if text.as_text() == Some("") => input,
            _ => expr,
        },
        _ => expr,
    }
}

pub fn whole_number(expr: &Expr) -> Option<u64> {
    match expr {
        Expr::Literal(Value::Number(n)) if *n >= 0.0 && n.fract() == 0.0 => Some(*n as u64),
        _ => None,
    }
}

/// The input of `is defined`.
pub fn defined(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Test(input, name, _) if name == "defined" => Some(input),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    AtLeast(u64),
    Exactly(u64),
}

/// A test of a list or a text by its length. Any other expression is a test that it is not empty.
pub fn length(expr: &Expr) -> (&Expr, Length) {
    let compared = |left: &'_ Expr, operator, right| {
        matches!(without(left, "int"), Expr::Filter(_, name, _) if is_one_of(name, "length count"))
            .then_some(())?;
        match (operator, whole_number(right)?) {
            (">", n) | ("!=", n @ 0) => Some(Length::AtLeast(n.saturating_add(1))),
            (">=", n @ 1..) => Some(Length::AtLeast(n)),
            ("==", n) => Some(Length::Exactly(n)),
            ("<", 1) => Some(Length::Exactly(0)),
            _ => None,
        }
    };
    let is_empty = |expr: &Expr| expr.as_text() == Some("") || *expr == Expr::List(Vec::new());
    let (subject, length) = match expr {
        Expr::Binary(left, "==", right) if is_empty(right) => (&**left, Length::Exactly(0)),
        Expr::Binary(left, "!=", right) if is_empty(right) => (&**left, Length::AtLeast(1)),
        Expr::Binary(left, operator, right) => match compared(left, *operator, right) {
            Some(length) => (without(left, "int"), length),
            None => (expr, Length::AtLeast(1)),
        },
        Expr::Not(inner) => (&**inner, Length::Exactly(0)),
        _ => (expr, Length::AtLeast(1)),
    };
    (without_empty_default(without(subject, "length count list")), length)
}
