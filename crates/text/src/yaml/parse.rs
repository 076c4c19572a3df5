//! From YAML text to trees.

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
                    let content = scalar(text.into_owned(), style, tag.as_deref(), dialect);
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
