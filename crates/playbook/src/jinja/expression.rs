//! Parses a Jinja expression, with Jinja's precedence.

use super::{
    Value, is_templated, is_word_char,
    tokens::{Token, tokenize},
};

const MAX_NESTING: usize = 24;

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 6] = [
    &["or"],
    &["and"],
    &["==", "!=", "<", "<=", ">", ">=", "in"],
    &["+", "-"],
    &["~"],
    &["*", "/", "//", "%", "**"],
];
const COMPARISON: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// Text that is not understood.
    Unparsed,
    Literal(Value),
    Name(String),
    List(Vec<Expr>),
    /// Keys and values in turn.
    Dict(Vec<Expr>),
    /// `a.b` or `a[b]`.
    Index(Box<Expr>, Box<Expr>),
    /// A function or method and its arguments. A slice is a call of `slice`.
    Call(Box<Expr>, Vec<Expr>),
    Filter(Box<Expr>, String, Vec<Expr>),
    Test(Box<Expr>, String, Vec<Expr>),
    Not(Box<Expr>),
    Binary(Box<Expr>, &'static str, Box<Expr>),
    /// Condition, then, else.
    If(Box<[Expr; 3]>),
}

impl Expr {
    pub fn parse(text: &str) -> Expr {
        let parsed = tokenize(text).and_then(|tokens| {
            let mut parser = Parser { rest: &tokens, nesting: 0 };
            parser.expression().filter(|_| parser.rest.is_empty())
        });
        parsed.unwrap_or(Expr::Unparsed)
    }

    /// This expression and all inside it.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let expr = pending.pop()?;
            match expr {
                Expr::Unparsed | Expr::Literal(_) | Expr::Name(_) => {}
                Expr::List(items) | Expr::Dict(items) => pending.extend(items),
                Expr::Index(a, b) | Expr::Binary(a, _, b) => pending.extend([&**b, &**a]),
                Expr::Call(a, rest) | Expr::Filter(a, _, rest) | Expr::Test(a, _, rest) => {
                    pending.extend(rest);
                    pending.push(a);
                }
                Expr::Not(inner) => pending.push(inner),
                Expr::If(parts) => pending.extend(parts.iter()),
            }
            Some(expr)
        })
    }

    pub fn as_name(&self) -> Option<&str> {
        match self {
            Expr::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Expr::Literal(Value::Text(text)) => Some(text),
            _ => None,
        }
    }

    /// The two halves of `base.field` or `base['field']`.
    pub fn as_field(&self) -> Option<(&Expr, &str)> {
        match self {
            Expr::Index(base, field) => Some((base, field.as_text()?)),
            _ => None,
        }
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.parts().any(|part| part.as_name() == Some(variable))
    }

    fn text(text: &str) -> Expr {
        Expr::Literal(Value::Text(text.to_owned()))
    }

    fn negated_if(self, negated: bool) -> Expr {
        if negated { Expr::Not(self.into()) } else { self }
    }
}

struct Parser<'t> {
    rest: &'t [Token<'t>],
    nesting: usize,
}

impl<'t> Parser<'t> {
    fn next(&mut self) -> Option<Token<'t>> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, bare: &str) -> bool {
        let found = self.rest.first() == Some(&Token::Bare(bare));
        found && self.next().is_some()
    }

    fn name(&mut self) -> Option<&'t str> {
        match self.next()? {
            Token::Bare(name) if name.starts_with(is_word_char) => Some(name),
            _ => None,
        }
    }

    fn expression(&mut self) -> Option<Expr> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return None;
        }
        let mut expr = self.binary(0)?;
        if self.eat("if") {
            let condition = self.binary(0)?;
            let otherwise = match self.eat("else") {
                true => self.expression()?,
                false => Expr::Literal(Value::Unknown),
            };
            expr = Expr::If([condition, expr, otherwise].into());
        }
        self.nesting -= 1;
        Some(expr)
    }

    fn binary(&mut self, level: usize) -> Option<Expr> {
        let Some(operators) = LEVELS.get(level) else {
            return self.filtered();
        };
        let mut negated = false;
        while level == COMPARISON && self.eat("not") {
            negated = !negated;
        }
        let mut left = self.binary(level + 1)?;
        loop {
            let not_in = level == COMPARISON && self.eat("not");
            let Some(operator) = operators.iter().find(|operator| self.eat(operator)) else {
                return (!not_in).then(|| left.negated_if(negated));
            };
            let right = self.binary(level + 1)?;
            left = Expr::Binary(left.into(), operator, right.into()).negated_if(not_in);
        }
    }

    fn filtered(&mut self) -> Option<Expr> {
        let negative = self.eat("-");
        let mut expr = match self.postfixed()? {
            Expr::Literal(Value::Number(n)) if negative => Expr::Literal(Value::Number(-n)),
            other if negative => Expr::Binary(Expr::Literal(Value::Number(0.0)).into(), "-", other.into()),
            other => other,
        };
        loop {
            if self.eat("|") {
                let name = self.plugin_name()?;
                let arguments = match self.eat("(") {
                    true => self.items(")")?,
                    false => Vec::new(),
                };
                expr = Expr::Filter(expr.into(), name, arguments);
            } else if self.eat("is") {
                let negated = self.eat("not");
                let name = self.plugin_name()?;
                expr = Expr::Test(expr.into(), name, self.test_arguments()?).negated_if(negated);
            } else {
                return Some(expr);
            }
        }
    }

    /// The last part of a name such as `ansible.builtin.default`.
    fn plugin_name(&mut self) -> Option<String> {
        let mut name = self.name()?;
        while self.eat(".") {
            name = self.name()?;
        }
        Some(name.to_owned())
    }

    /// A test may take one argument without brackets: `is eq 3`.
    fn test_arguments(&mut self) -> Option<Vec<Expr>> {
        if self.eat("(") {
            return self.items(")");
        }
        match self.rest.first() {
            Some(Token::Quoted(_) | Token::Number(_) | Token::Bare("[" | "true" | "false")) => {
                Some(vec![self.postfixed()?])
            }
            _ => Some(Vec::new()),
        }
    }

    fn postfixed(&mut self) -> Option<Expr> {
        let mut expr = self.primary()?;
        loop {
            if self.eat(".") {
                let field = match self.next()? {
                    Token::Bare(name) => Expr::text(name),
                    Token::Number(n) => Expr::Literal(Value::Number(n)),
                    Token::Quoted(_) => return None,
                };
                expr = Expr::Index(expr.into(), field.into());
            } else if self.eat("[") {
                expr = self.subscript(expr)?;
            } else if self.eat("(") {
                expr = Expr::Call(expr.into(), self.items(")")?);
            } else {
                return Some(expr);
            }
        }
    }

    fn subscript(&mut self, base: Expr) -> Option<Expr> {
        let (mut bounds, mut is_slice) = (Vec::new(), false);
        while !self.eat("]") {
            match self.eat(":") {
                true => is_slice = true,
                false => bounds.push(self.expression()?),
            }
        }
        Some(if is_slice {
            let method = Expr::Index(base.into(), Expr::text("slice").into());
            Expr::Call(method.into(), bounds)
        } else {
            Expr::Index(base.into(), bounds.pop()?.into())
        })
    }

    fn primary(&mut self) -> Option<Expr> {
        Some(match self.next()? {
            Token::Number(n) => Expr::Literal(Value::Number(n)),
            // Jinja inside quotes may read variables, so it stays in the tree.
            Token::Quoted(text) if is_templated(text) => {
                Expr::Call(Expr::Name("template".into()).into(), vec![Expr::text(text)])
            }
            Token::Quoted(text) => Expr::text(text),
            Token::Bare("true" | "True") => Expr::Literal(Value::Bool(true)),
            Token::Bare("false" | "False") => Expr::Literal(Value::Bool(false)),
            Token::Bare("none" | "None") => Expr::Literal(Value::None),
            Token::Bare("[") => Expr::List(self.items("]")?),
            Token::Bare("{") => Expr::Dict(self.items("}")?),
            Token::Bare("(") => match <[Expr; 1]>::try_from(self.items(")")?) {
                Ok([inner]) => inner,
                Err(tuple) => Expr::List(tuple),
            },
            Token::Bare(name) if name.starts_with(is_word_char) => Expr::Name(name.to_owned()),
            Token::Bare(_) => return None,
        })
    }

    /// Expressions up to `close`. The names of keyword arguments are dropped.
    fn items(&mut self, close: &str) -> Option<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if let [Token::Bare(_), Token::Bare("="), rest @ ..] = self.rest {
                self.rest = rest;
            }
            items.push(self.expression()?);
            if !self.eat(",") && !self.eat(":") {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }
}
