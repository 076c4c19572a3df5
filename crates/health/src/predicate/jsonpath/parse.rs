//! From the text of a path to its steps.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde_json::Value;

use super::path::{Comparison, JsonPath, Operand, Step};
use text::excerpt;

/// Each operator, and the outcomes of a comparison that satisfy it. `None` is a difference in type.
const OPERATORS: [(&str, &[Option<Ordering>]); 6] = [
    ("==", &[Some(Equal)]),
    ("!=", &[Some(Less), Some(Greater), None]),
    ("<=", &[Some(Less), Some(Equal)]),
    (">=", &[Some(Greater), Some(Equal)]),
    ("<", &[Some(Less)]),
    (">", &[Some(Greater)]),
];

pub fn parse(text: &str) -> Result<JsonPath, String> {
    let text = text.trim();
    let mut parser = Parser { rest: text, in_filter: false };
    let (steps, end) = parser.whole().map_err(|expected| {
        let column = text[..text.len() - parser.rest.len()].chars().count() + 1;
        format!("expected {expected} at character {column}; a path looks like {{.status.phase}}")
    })?;
    let value = match parser.rest.strip_prefix('=') {
        Some("") => return Err("expected a value after =".to_owned()),
        value => value.map(|value| value.trim_matches(['"', '\'']).to_owned()),
    };
    Ok(JsonPath { text: excerpt(&text[..text.len() - end], 200), steps, value })
}

struct Parser<'a> {
    rest: &'a str,
    in_filter: bool,
}

/// The error is what was expected instead.
type Parsed<T> = Result<T, &'static str>;

impl Parser<'_> {
    /// The steps, and how much text follows the path.
    fn whole(&mut self) -> Parsed<(Vec<Step>, usize)> {
        let quoted = self.eat("'");
        let braced = self.eat("{");
        self.eat("$");
        let mut steps = Vec::new();
        if self.rest.starts_with(char::is_alphabetic) {
            steps.push(self.key()?);
        }
        steps.extend(self.steps()?);
        if steps.is_empty() {
            return Err("a field");
        }
        if braced {
            self.expect("}")?;
        }
        if quoted {
            self.expect("'")?;
        }
        if !self.rest.is_empty() && (!self.rest.starts_with('=') || self.rest.starts_with("==")) {
            return Err("the end of the path");
        }
        Ok((steps, self.rest.len()))
    }

    fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        while self.rest.starts_with(['.', '[']) {
            if self.eat("[") {
                steps.push(self.bracket()?);
                continue;
            }
            if self.eat("..") {
                steps.push(Step::Descendants);
            } else {
                self.expect(".")?;
            }
            if !self.rest.starts_with('[') {
                steps.push(self.key()?);
            }
        }
        Ok(steps)
    }

    fn key(&mut self) -> Parsed<Step> {
        let key = self.until(|c| c.is_whitespace() || ".,[]{}()$@=!<>'\"".contains(c));
        match key.as_str() {
            "" => Err("a field"),
            "*" => Ok(Step::Children),
            _ => Ok(Step::Key(key)),
        }
    }

    fn bracket(&mut self) -> Parsed<Step> {
        let step = if self.eat("?") {
            self.filter()?
        } else {
            let mut members = vec![self.member()?];
            while self.eat(",") {
                members.push(self.member()?);
            }
            Step::Union(members)
        };
        self.expect("]")?;
        Ok(step)
    }

    fn member(&mut self) -> Parsed<Step> {
        if self.eat("*") {
            return Ok(Step::Children);
        }
        if let Some(key) = self.quoted()? {
            return Ok(Step::Key(key));
        }
        let start = self.integer();
        if !self.eat(":") {
            return start.map(Step::Index).ok_or("an index, a quoted key, * or a filter");
        }
        let end = self.integer();
        let stride = if self.eat(":") { self.integer().unwrap_or(1) } else { 1 };
        let stride = usize::try_from(stride).ok().filter(|stride| *stride > 0).ok_or("a step above 0")?;
        Ok(Step::Slice { start, end, stride })
    }

    fn filter(&mut self) -> Parsed<Step> {
        if std::mem::replace(&mut self.in_filter, true) {
            return Err("no filter inside a filter");
        }
        self.expect("(")?;
        self.expect("@")?;
        let path = self.steps()?;
        let comparison = match OPERATORS.into_iter().find(|(operator, _)| self.eat(operator)) {
            Some((_, accepts)) => Some(Comparison { accepts, operand: self.operand()? }),
            None => None,
        };
        self.expect(")").map_err(
            |close| {
                if comparison.is_some() { close } else { "==, !=, <, <=, >, >= or )" }
            },
        )?;
        self.in_filter = false;
        Ok(Step::Filter(path, comparison))
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if self.eat("@") {
            return self.steps().map(Operand::Path);
        }
        if let Some(text) = self.quoted()? {
            return Ok(Operand::Literal(text.into()));
        }
        match self.until(|c| c == ')' || c.is_whitespace()).parse() {
            Ok(value @ (Value::Bool(_) | Value::Number(_))) => Ok(Operand::Literal(value)),
            _ => Err("quoted text, a number, true or false"),
        }
    }

    fn quoted(&mut self) -> Parsed<Option<String>> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            return Ok(None);
        };
        let text = self.until(|c| quote.contains(c));
        self.expect(quote).map_err(|_| "a closing quote")?;
        Ok(Some(text))
    }

    fn integer(&mut self) -> Option<i64> {
        let text = self.rest.trim_start();
        let (digits, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '-').unwrap_or(text.len()));
        let number = digits.parse().ok()?;
        self.rest = rest;
        Some(number)
    }

    /// The text up to a character that `ends` it. A backslash takes the next character as it is.
    fn until(&mut self, ends: impl Fn(char) -> bool) -> String {
        let mut text = String::new();
        let mut chars = self.rest.chars();
        while let Some(c) = chars.next().filter(|c| !ends(*c)) {
            text.extend(if c == '\\' { chars.next() } else { Some(c) });
            self.rest = chars.as_str();
        }
        text
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(token) }
    }
}
