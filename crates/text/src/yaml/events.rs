//! The parser's events, with their places in the text as it was written.

use std::{borrow::Cow, cell::Cell, ops::Range, rc::Rc};

use saphyr_parser::{Event, Marker, Parser, ScanError, Span};

use super::{Error, Position, lenient};

/// The parser holds all that is between two brackets before it gives the first event of it. In a
/// text of this size, that must be bounded.
const LARGE_TEXT: usize = 8 << 20;
const MAX_BRACKETED_ENTRIES: usize = 200_000;

pub type Events<'t> = Box<dyn Iterator<Item = Result<(Event<'t>, Range<Position>), Error>> + 't>;

/// What `consume` makes of the events. If the text needs repair, it is called a second time.
pub fn read<T>(text: &str, consume: impl Fn(Events) -> Result<T, Error>) -> Result<T, Error> {
    // The parser would take a NUL for the end of the input, and drop the rest.
    if let Some(at) = text.find('\0') {
        let position = Position::after(&text[..at]);
        return Err(Error::at(position, "a NUL byte: this is not text"));
    }
    let text = without_byte_order_marks(text);
    consume(events(&text, &|position| position)).or_else(|error| match lenient::repair(&text) {
        Some(repaired) => consume(events(&repaired.text, &|position| repaired.original(position))),
        None => Err(error),
    })
}

/// Each of several concatenated files may bring its own.
pub fn without_byte_order_marks(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains("\n\u{feff}") { text.replace("\n\u{feff}", "\n").into() } else { text.into() }
}

fn events<'t>(text: &'t str, original: &'t dyn Fn(Position) -> Position) -> Events<'t> {
    let place = move |marker: Marker| original(Position { line: marker.line(), column: marker.col() + 1 });
    let placed = move |event: Result<(Event<'t>, Span), ScanError>| match event {
        Ok((event, span)) => Ok((event, place(span.start)..place(span.end))),
        Err(error) => Err(explain(&error, place(*error.marker()), text)),
    };
    if text.len() < LARGE_TEXT {
        return Box::new(Parser::new_from_str(text).map(placed));
    }
    let held = Rc::new(Cell::new(0));
    let counter = Rc::clone(&held);
    let chars = text.chars().take_while(move |c| {
        counter.set(counter.get() + usize::from(*c == ','));
        counter.get() <= MAX_BRACKETED_ENTRIES
    });
    let mut last = Position::START;
    Box::new(Parser::new_from_iter(chars).map(placed).map(move |event| {
        if held.take() > MAX_BRACKETED_ENTRIES {
            let limit = format!("the limit of {MAX_BRACKETED_ENTRIES} entries");
            let cause = format!("brackets hold more than {limit}: write plain JSON, or YAML without them");
            return Err(Error::at(last, cause));
        }
        event.inspect(|(_, span)| last = span.end)
    }))
}

fn explain(error: &ScanError, at: Position, text: &str) -> Error {
    let line = text.lines().nth(at.line.saturating_sub(1)).unwrap_or("");
    // A bad key is noticed only on one of the next lines.
    let near = text.lines().take(at.line).skip(at.line.saturating_sub(3));
    let cause = match error.info() {
        "recursion limit exceeded" => return Error::too_deep(at),
        _ if line.trim_start_matches(' ').starts_with('\t') => {
            "a tab in the indentation: YAML allows only spaces"
        }
        info if info.ends_with("found a tab") => {
            "a tab in the indentation just below: YAML allows only spaces"
        }
        _ if text.starts_with("//") || line.trim_start().starts_with("//") => {
            "`//` starts no comment in JSON or YAML: remove it"
        }
        _ if line.starts_with("```") => "a Markdown code fence: remove it",
        _ if near.clone().any(|line| line.contains('\u{a0}')) => {
            "a non-breaking space on this line or just above: use a plain one"
        }
        _ if line.starts_with("<<<<<<< ") => "an unresolved merge conflict",
        info if info.starts_with("unexpected character") => {
            "a value cannot start with this character: put it in quotes"
        }
        info if info.starts_with("mapping values are not allowed") => {
            "a colon is not allowed here: check the indentation, or put the value in quotes"
        }
        info if info.ends_with("quoted scalar, found unexpected end of stream") => {
            "this quote is never closed"
        }
        info => info,
    };
    Error::at(at, format!("invalid YAML: {cause}"))
}
