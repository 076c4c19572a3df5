//! JSON has a reader of its own: it is faster, and takes values one after another with no `---`.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Value};

use super::{
    Dialect, Error, Node, Position,
    builder::{Builder, Mode},
    scalar::go_float,
    tree::Content,
};

/// `None` if the text does not start like JSON.
pub fn parse_into<T>(text: &str, mode: Mode, keep: &dyn Fn(Node) -> T) -> Option<Result<Vec<T>, Error>> {
    skip_gap(text).starts_with(['{', '[']).then(|| stream(text, mode, keep))
}

fn skip_gap(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}'])
}

fn stream<T>(text: &str, mode: Mode, keep: &dyn Fn(Node) -> T) -> Result<Vec<T>, Error> {
    let mut builder = Builder::new(Dialect::Kubectl, mode);
    let mut kept = Vec::new();
    let (mut line, mut counted) = (1, 0);
    let mut rest = skip_gap(text);
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        // Only a stream tells where a value ends, and only a lone value can be read into a builder.
        let mut values = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let reader = NodeVisitor { builder: &mut builder, start: Position { line, column: 1 } };
        (values.next().transpose())
            .and_then(|_| reader.deserialize(&mut Deserializer::from_str(rest)))
            .map_err(|error| explain(&error, Position::after(&text[..start])))?;
        kept.extend(builder.take_root().map(keep));
        rest = skip_gap(&rest[values.byte_offset()..]);
    }
    Ok(kept)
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
        limit if error.is_data() => Error::at(position, limit),
        cause => Error::at(position, format!("invalid JSON: {cause}")),
    }
}

/// Hands one value to a builder. All its nodes get the place where the document starts.
struct NodeVisitor<'a> {
    builder: &'a mut Builder,
    start: Position,
}

impl NodeVisitor<'_> {
    fn inner(&mut self) -> NodeVisitor<'_> {
        NodeVisitor { builder: self.builder, start: self.start }
    }

    fn scalar<E: de::Error>(self, text: &str, typed: Option<Value>) -> Result<(), E> {
        let content = Content::Scalar { text: text.to_owned(), typed, tag: None };
        self.builder.scalar(content, self.start, 0).map_err(refusal)
    }
}

fn refusal<E: de::Error>(error: Error) -> E {
    E::custom(error.cause())
}

impl<'de> DeserializeSeed<'de> for NodeVisitor<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for NodeVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar("", Some(Value::Null))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.scalar("", Some(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.scalar("", Some(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.scalar("", Some(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.scalar("", Some(go_float(value).into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.scalar(text, None)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.builder.open_sequence(self.start, 0).map_err(refusal)?;
        while items.next_element_seed(self.inner())?.is_some() {}
        self.builder.close().map_err(refusal)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.builder.open_mapping(self.start, 0).map_err(refusal)?;
        while entries.next_key_seed(self.inner())?.is_some() {
            entries.next_value_seed(self.inner())?;
        }
        self.builder.close().map_err(refusal)
    }
}
