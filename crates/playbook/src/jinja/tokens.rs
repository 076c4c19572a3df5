//! The tokens of a Jinja expression.

use super::is_word_char;

/// Bounds the size of the tree, and so every recursion over it.
const MAX_TOKENS: usize = 600;

const SYMBOLS: [&str; 27] = [
    "{{", "}}", "==", "!=", "<=", ">=", "//", "**", "<", ">", "+", "-", "*", "/", "%", "~", "|", ".", ",",
    ":", "=", "(", ")", "[", "]", "{", "}",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, a keyword or a symbol.
    Bare(&'a str),
    Quoted(&'a str),
    Number(f64),
}

pub fn tokenize(text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '"' | '\'' => quoted(rest, first)?,
            // In `items.0.name` the digit is an index.
            '0'..='9' => number(rest, tokens.last() != Some(&Token::Bare(".")))?,
            _ if is_word_char(first) => {
                let length = rest.find(|c| !is_word_char(c)).unwrap_or(rest.len());
                (Token::Bare(&rest[..length]), length)
            }
            _ => match *SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol))? {
                // Older playbooks put braces around conditions, or around parts of them.
                "{{" => (Token::Bare("("), 2),
                "}}" => (Token::Bare(")"), 2),
                symbol => (Token::Bare(symbol), symbol.len()),
            },
        };
        tokens.push(token);
        if tokens.len() > MAX_TOKENS {
            return None;
        }
        rest = rest[length..].trim_start();
    }
    Some(tokens)
}

fn quoted(text: &str, quote: char) -> Option<(Token<'_>, usize)> {
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (_, '\\') => drop(chars.next()),
            (end, c) if c == quote => return Some((Token::Quoted(&text[1..end]), end + 1)),
            _ => {}
        }
    }
}

fn number(text: &str, may_have_fraction: bool) -> Option<(Token<'_>, usize)> {
    let is_part = |c: char| c.is_ascii_digit() || (c == '.' && may_have_fraction);
    let length = text.find(|c| !is_part(c)).unwrap_or(text.len());
    Some((Token::Number(text[..length].parse().ok()?), length))
}
