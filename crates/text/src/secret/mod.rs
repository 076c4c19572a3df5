//! The one redactor. It hides three things in what we quote: values that are [known](Secrets) to be
//! secret, what follows a credential's label, and what has the shape of a key or a token.
//!
//! Names of hosts, objects, variables and classes are the cause of a fault, and stay.

mod command;
mod known;
mod labels;
mod names;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use command::conceal;
pub use known::Secrets;
pub use names::{is_credential, shown_key};
pub use shapes::looks_random;

pub const HIDDEN: &str = "[hidden]";
/// Stands for a termination message until the Secrets that its container uses have been read.
pub const WITHHELD: &str = "[not shown, as it may repeat a Secret]";

/// The text without what its labels and shapes give away.
pub fn hide(text: &str) -> String {
    Secrets::default().hide(text)
}

/// The parts may overlap, and come in any order.
fn without(text: &str, mut parts: Vec<Range<usize>>) -> String {
    parts.retain(|part| !part.is_empty());
    parts.sort_by_key(|part| part.start);
    let (mut shown, mut done) = (String::new(), 0);
    for part in parts {
        if part.start > done || done == 0 {
            shown.extend([&text[done..part.start], HIDDEN]);
        }
        done = done.max(part.end);
    }
    shown + &text[done..]
}

/// Each longest run of characters that pass the test, with its offset.
fn runs(text: &str, is_part: impl Fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let runs = text.split(move |c| !is_part(c)).filter(|run| !run.is_empty());
    runs.map(move |run| (run.as_ptr().addr() - text.as_ptr().addr(), run))
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|each| each.eq_ignore_ascii_case(word))
}
