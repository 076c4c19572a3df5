//! JSON has a reader of its own: it is faster, and takes values one after another with no `---`.

use serde_json::{Deserializer, Value};

use super::{Document, Error, Position};

/// `None` if the text does not start like JSON.
pub fn documents<T>(text: &str, keep: &dyn Fn(Document) -> T) -> Option<Result<Vec<T>, Error>> {
    skip_gap(text).starts_with(['{', '[']).then(|| stream(text, keep))
}

fn skip_gap(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}'])
}

fn stream<T>(text: &str, keep: &dyn Fn(Document) -> T) -> Result<Vec<T>, Error> {
    let mut documents = Vec::new();
    let (mut line, mut counted) = (1, 0);
    let mut rest = skip_gap(text);
    loop {
        let start = text.len() - rest.len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let mut values = Deserializer::from_str(rest).into_iter();
        match values.next() {
            None => return Ok(documents),
            Some(Ok(Value::Null)) => {}
            Some(Ok(value)) => documents.push(keep(Document { line, value })),
            Some(Err(error)) => return Err(explain(&error, Position::after(&text[..start]))),
        }
        rest = skip_gap(&rest[values.byte_offset()..]);
    }
}

fn explain(error: &serde_json::Error, start: Position) -> Error {
    let indent = if error.line() > 1 { 1 } else { start.column };
    let position = Position {
        line: start.line + error.line().saturating_sub(1),
        column: indent + error.column().saturating_sub(1),
    };
    let message = error.to_string();
    match message.split(" at line ").next().unwrap_or_default() {
        "recursion limit exceeded" => Error::too_deep(position),
        _ if error.is_eof() => Error::at(position, "the JSON ends too early: is it cut off?"),
        cause => Error::at(position, format!("invalid JSON: {cause}")),
    }
}
