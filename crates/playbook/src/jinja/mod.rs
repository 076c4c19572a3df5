//! Jinja is never rendered. In commands it is masked; conditions are parsed, and tried against
//! results that a rule supposes.

mod evaluate;
mod expression;
mod filters;
mod mask;
mod tokens;
mod value;

pub use expression::Expr;
pub use filters::search;
pub use mask::{Piece, is_templated, mask};
pub use value::{Abort, Value};

use tokens::{Token, tokenize};

/// The runs of letters, digits and underscores in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|w| !w.is_empty())
}

/// The variables that some Jinja may read. In doubt, that is every word of it.
pub fn variables(source: &str) -> Vec<&str> {
    // These reach a variable as a field or by a quoted name.
    let is_indirect = words(source).any(|word| matches!(word, "hostvars" | "vars"));
    let Some(tokens) = tokenize(source).filter(|_| !is_indirect) else {
        return words(source).collect();
    };
    let before = [Token::Bare("(")].into_iter().chain(tokens.iter().copied());
    let names = before.zip(&tokens).flat_map(|(before, token)| match (before, *token) {
        (Token::Bare("." | "|"), Token::Bare(_)) => words(""),
        (_, Token::Bare(name)) => words(name),
        (_, Token::Quoted(text)) if is_templated(text) => words(text),
        _ => words(""),
    });
    names.collect()
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
