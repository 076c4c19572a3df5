//! Retries, their delay and the time limit of each attempt, as one `timeout`.

use std::fmt;

use serde_json::Value;

use super::Wait;
use crate::{
    Task,
    jinja::{Expr, Piece, mask},
};

const DEFAULT_RETRIES: u32 = 3;
const DEFAULT_DELAY: u32 = 5;

/// A whole number, or the Jinja that gives one.
#[derive(Clone, PartialEq)]
enum Amount {
    Known(u64),
    Product(String),
    Sum(String),
}

impl Amount {
    fn of(value: &Value) -> Option<Amount> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match mask(text.trim())[..] {
            [Piece::Text(number)] => {
                let number = number.parse::<f64>().ok().filter(|number| (0.0..1e7).contains(number))?;
                Some(Amount::Known(number.ceil() as u64))
            }
            [Piece::Text(""), Piece::Expression(source), Piece::Text("")] => Amount::of_jinja(source),
            _ => None,
        }
    }

    fn of_jinja(source: &str) -> Option<Amount> {
        let inner = source[2..source.len() - 2].trim_matches(['-', '+']).trim();
        Some(Amount::Product(match Expr::parse(inner) {
            expr if expr == Expr::Unparsed || expr.reads("omit") => return None,
            Expr::Filter(_, filter, _) if filter == "int" => inner.to_owned(),
            Expr::Name(_) | Expr::Index(..) | Expr::Filter(..) => format!("{inner} | int"),
            _ => format!("({inner}) | int"),
        }))
    }

    /// A duration as kubectl takes it: `90s`, `1m30s` or `{{ seconds }}s`.
    fn of_duration(text: &str) -> Option<Amount> {
        let part = |part: &str| {
            let (number, unit) = part.split_at_checked(part.len().checked_sub(1)?)?;
            let seconds = [("s", 1), ("m", 60), ("h", 3600)].into_iter().find(|(name, _)| *name == unit)?.1;
            Some(Amount::of(&number.into())?.times(Amount::Known(seconds)))
        };
        match text.contains('{') {
            true => part(text),
            false if text == "0" => Some(Amount::Known(0)),
            false => text.split_inclusive(['s', 'm', 'h']).map(part).reduce(|a, b| Some(a?.plus(b?)))?,
        }
    }

    fn plus(self, other: Amount) -> Amount {
        match (self, other) {
            (Amount::Known(a), Amount::Known(b)) => Amount::Known(a.saturating_add(b)),
            (Amount::Known(0), only) | (only, Amount::Known(0)) => only,
            (a, b) => Amount::Sum(format!("{a} + {b}")),
        }
    }

    fn times(self, other: Amount) -> Amount {
        let factor = |amount: Amount| match amount {
            Amount::Sum(sum) => format!("({sum})"),
            other => other.to_string(),
        };
        match (self, other) {
            (Amount::Known(a), Amount::Known(b)) => Amount::Known(a.saturating_mul(b)),
            (Amount::Known(1), only) | (only, Amount::Known(1)) => only,
            (a, b) => Amount::Product(format!("{} * {}", factor(a), factor(b))),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Amount::Known(number) => write!(f, "{number}"),
            Amount::Product(jinja) | Amount::Sum(jinja) => f.write_str(jinja),
        }
    }
}

pub fn is_zero_duration(text: &str) -> bool {
    Amount::of_duration(text) == Some(Amount::Known(0))
}

impl Wait {
    /// `attempt` is the seconds that one attempt may wait.
    pub(super) fn set_timeout(&mut self, task: &Task, attempt: Value) {
        self.set(if task.is_retried() { total(task, Amount::of(&attempt)) } else { Some(attempt) });
    }

    /// `attempt` is the value of kubectl's `--timeout`.
    pub(super) fn set_kubectl_timeout(&mut self, task: &Task, attempt: &str) {
        self.set(match task.is_retried() {
            true => total(task, Amount::of_duration(attempt)),
            false => (!attempt.starts_with(['-', '$'])).then(|| attempt.into()),
        });
    }

    fn set(&mut self, timeout: Option<Value>) {
        match timeout {
            Some(timeout) => self.timeout = timeout,
            None => self.doubt("Its retries, delay and time limit cannot be added up to one `timeout`."),
        }
    }
}

/// The longest that the task waits: one attempt, then each retry after its delay.
fn total(task: &Task, attempt: Option<Amount>) -> Option<Value> {
    let keyword =
        |key, default: u32| Amount::of(&task.keyword(key).map_or(default.into(), |node| node.to_json()));
    let attempt = attempt?;
    let round = match keyword("delay", DEFAULT_DELAY)?.plus(attempt.clone()) {
        // Ansible takes about a second for an attempt.
        Amount::Known(0) => Amount::Known(1),
        round => round,
    };
    Some(match keyword("retries", DEFAULT_RETRIES)?.times(round).plus(attempt) {
        Amount::Known(seconds) => seconds.into(),
        jinja => format!("{{{{ {jinja} }}}}").into(),
    })
}
