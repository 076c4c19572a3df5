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

/// The runs of letters, digits and underscores in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|w| !w.is_empty())
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
