//! The comments of a text. The parser skips them, but tells where a `#` is part of a value.

use std::ops::Range;

use saphyr_parser::{Event, ScalarStyle};

use super::{Error, Position, events, lines};

/// The number of each line that has a comment, and the text after its `#`.
pub fn comments(text: &str) -> Result<Vec<(usize, String)>, Error> {
    let scalars: Vec<_> = events::read(text, |events| {
        events.filter_map(|event| event.map(|(event, span)| scalar(&event, span)).transpose()).collect()
    })?;
    let mut scalars = scalars.into_iter().peekable();
    let mut comments = Vec::new();
    // The parser's span of a quoted scalar takes in a comment after it, so quotes are followed here.
    let mut quote = None;
    for (line, text) in (1..).zip(lines(&events::without_byte_order_marks(text))) {
        let mut chars = (1..).zip(text.char_indices());
        while let Some((column, (at, c))) = chars.next() {
            let (here, rest) = (Position { line, column }, &text[at + c.len_utf8()..]);
            while scalars.next_if(|(span, _)| span.end <= here).is_some() {}
            match (quote, scalars.peek().filter(|(span, _)| span.start <= here)) {
                (Some('"'), _) if c == '\\' => drop(chars.next()),
                (Some('\''), _) if c == '\'' && rest.starts_with('\'') => drop(chars.next()),
                (Some(open), _) => quote = (c != open).then_some(open),
                // A tag or an anchor may come first.
                (None, Some((_, true))) if matches!(c, '"' | '\'') => quote = scalars.next().map(|_| c),
                (None, None | Some((_, true))) if c == '#' => {
                    comments.push((line, rest.to_owned()));
                    break;
                }
                _ => {}
            }
        }
    }
    Ok(comments)
}

/// Where a scalar stands, and whether it is in quotes.
fn scalar(event: &Event, span: Range<Position>) -> Option<(Range<Position>, bool)> {
    match event {
        // The line of a `|` or `>` may end in a comment.
        Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..) => {
            Some((Position { line: span.start.line + 1, column: 1 }..span.end, false))
        }
        Event::Scalar(text, ScalarStyle::Plain, ..) => (!text.is_empty()).then_some((span, false)),
        Event::Scalar(..) => Some((span, true)),
        _ => None,
    }
}
