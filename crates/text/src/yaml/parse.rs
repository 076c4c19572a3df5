//! From YAML text to trees.

use base64::prelude::*;
use saphyr_parser::{Event, ScalarStyle, Tag};

use super::{
    Dialect, Error, Node,
    builder::{Builder, MERGE, Mode},
    events, scalar,
    tree::Content,
};

/// The root of every document that is not empty.
pub fn parse(text: &str, dialect: Dialect) -> Result<Vec<Node>, Error> {
    parse_into(text, dialect, Mode::Whole, &|root| root)
}

pub(super) fn parse_into<T>(
    text: &str,
    dialect: Dialect,
    mode: Mode,
    keep: &dyn Fn(Node) -> T,
) -> Result<Vec<T>, Error> {
    events::read(text, |events| {
        let mut builder = Builder::new(dialect, mode);
        let mut kept = Vec::new();
        for event in events {
            let (event, span) = event?;
            match event {
                Event::Scalar(text, style, anchor, tag) => {
                    let is_binary =
                        tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema() && tag.suffix == "binary");
                    let text = match is_binary && dialect == Dialect::Kubectl {
                        true => {
                            binary(&text).ok_or_else(|| Error::at(span.start, "`!!binary` needs base64"))?
                        }
                        false => text.into_owned(),
                    };
                    let content = scalar(text, style, tag.as_deref(), dialect);
                    builder.scalar(content, span.start, anchor)?;
                }
                Event::SequenceStart(anchor, _) => builder.open_sequence(span.start, anchor)?,
                Event::MappingStart(anchor, _) => builder.open_mapping(span.start, anchor)?,
                Event::SequenceEnd | Event::MappingEnd => builder.close()?,
                Event::Alias(anchor) => builder.alias(anchor, span.start)?,
                _ => {}
            }
            kept.extend(builder.take_root().map(keep));
        }
        Ok(kept)
    })
}

/// kubectl sends the bytes as a JSON string, in which Go replaces each byte that is not UTF-8.
fn binary(base64: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(base64.replace(['\n', '\r'], "")).ok()?;
    let chunks = bytes.utf8_chunks();
    Some(chunks.map(|chunk| chunk.valid().to_owned() + &"\u{fffd}".repeat(chunk.invalid().len())).collect())
}

fn scalar(text: String, style: ScalarStyle, tag: Option<&Tag>, dialect: Dialect) -> Content {
    let (is_typed, tag) = match tag.map(|tag| (tag.is_yaml_core_schema(), tag.suffix.as_str())) {
        Some((true, "null" | "bool" | "int" | "float")) => (true, None),
        Some((_, tag)) => (false, Some(tag)),
        None if style == ScalarStyle::Plain => (true, (text == "<<").then_some(MERGE)),
        None => (false, None),
    };
    let typed = is_typed.then(|| scalar::resolve(&text, dialect)).flatten();
    Content::Scalar { text, typed, tag: tag.map(str::to_owned) }
}
