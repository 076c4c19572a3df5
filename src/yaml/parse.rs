//! Builds trees from the parser's events, without recursion and within the limits.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, Tag};

use super::{
    Dialect, Entry, Error, MAX_ALIASED_VALUES, MAX_BYTES, MAX_DEPTH, Node, Position, lenient, scalar,
    tree::Content,
};

/// The root of every document that is not empty.
pub fn parse(text: &str, dialect: Dialect) -> Result<Vec<Node>, Error> {
    parse_into(text, dialect, &|root| root)
}

pub(super) fn parse_into<T>(text: &str, dialect: Dialect, keep: &dyn Fn(Node) -> T) -> Result<Vec<T>, Error> {
    // The parser would take a NUL for the end of the input, and drop the rest.
    if let Some(at) = text.find('\0') {
        let position = Position::after(&text[..at]);
        return Err(Error::at(position, "a NUL byte: this is not text"));
    }
    // Each of several concatenated files may bring its own byte order mark.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    build(&text, dialect, keep).or_else(|error| match lenient::mend(&text) {
        Some(mended) => build(&mended, dialect, keep).map_err(|e| lenient::locate(e, &text, &mended)),
        None => Err(error),
    })
}

fn build<T>(text: &str, dialect: Dialect, keep: &dyn Fn(Node) -> T) -> Result<Vec<T>, Error> {
    let mut builder = Builder::new(dialect);
    let mut kept = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| explain(&error, text))?;
        builder.take(event, span)?;
        kept.extend(builder.root.take().map(keep));
    }
    Ok(kept)
}

fn position(marker: Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

fn explain(error: &ScanError, text: &str) -> Error {
    let at = position(*error.marker());
    let line = text.lines().nth(at.line.saturating_sub(1)).unwrap_or("");
    // A bad key is noticed only on one of the next lines.
    let near = text.lines().take(at.line).skip(at.line.saturating_sub(3));
    let cause = match error.info() {
        "recursion limit exceeded" => return Error::too_deep(at),
        _ if line.trim_start_matches(' ').starts_with('\t') => {
            "a tab in the indentation: YAML allows only spaces"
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

/// What a node would cost if its aliases were written out.
#[derive(Clone, Copy, Default)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

impl Weight {
    fn add(&mut self, child: Weight) {
        self.values += child.values;
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

/// A sequence or mapping whose end has not come yet.
struct Open {
    start: Position,
    anchor: usize,
    children: Vec<Node>,
    weight: Weight,
}

struct Builder {
    dialect: Dialect,
    /// The document that has just ended.
    root: Option<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, Weight)>,
    aliased: Weight,
}

impl Builder {
    fn new(dialect: Dialect) -> Self {
        Self { dialect, root: None, open: Vec::new(), anchors: HashMap::new(), aliased: Weight::default() }
    }

    fn take(&mut self, event: Event, span: Span) -> Result<(), Error> {
        let start = position(span.start);
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let weight = Weight { values: 1, bytes: text.len(), depth: 0 };
                let node = self.scalar(text.into_owned(), style, tag.as_deref(), span);
                self.finish(node, weight, anchor);
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if self.open.len() + 1 >= MAX_DEPTH {
                    return Err(Error::too_deep(start));
                }
                self.open.push(Open {
                    start,
                    anchor,
                    children: Vec::new(),
                    weight: Weight { values: 1, bytes: 0, depth: 1 },
                });
            }
            Event::SequenceEnd | Event::MappingEnd => self.close(event == Event::MappingEnd)?,
            Event::Alias(anchor) => self.alias(anchor, start)?,
            _ => {}
        }
        Ok(())
    }

    fn scalar(&self, text: String, style: ScalarStyle, tag: Option<&Tag>, span: Span) -> Node {
        let is_typed = match tag {
            Some(tag) if tag.is_yaml_core_schema() => {
                matches!(tag.suffix.as_str(), "null" | "bool" | "int" | "float")
            }
            Some(_) => false,
            None => style == ScalarStyle::Plain,
        };
        let typed = is_typed.then(|| scalar::resolve(&text, self.dialect)).flatten();
        let tag = tag.filter(|tag| !tag.is_yaml_core_schema()).map(|tag| tag.suffix.clone());
        Node { start: position(span.start), content: Rc::new(Content::Scalar { text, typed, tag }) }
    }

    fn alias(&mut self, anchor: usize, start: Position) -> Result<(), Error> {
        let Some((node, weight)) = self.anchors.get(&anchor).cloned() else {
            return Err(Error::at(start, "an alias refers to a value that holds it"));
        };
        self.aliased.add(weight);
        if self.aliased.values > MAX_ALIASED_VALUES || self.aliased.bytes > MAX_BYTES {
            let cause = format!(
                "aliases expand beyond the limit of {MAX_ALIASED_VALUES} values or {} MiB",
                MAX_BYTES >> 20
            );
            return Err(Error::at(start, cause));
        }
        if self.open.len() + weight.depth >= MAX_DEPTH {
            return Err(Error::too_deep(start));
        }
        let here = Node { start, content: node.content };
        self.finish(here, weight, 0);
        Ok(())
    }

    fn close(&mut self, is_mapping: bool) -> Result<(), Error> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let content = if is_mapping {
            Content::Mapping(entries(&open.children, self.dialect)?)
        } else {
            Content::Sequence(open.children)
        };
        let node = Node { start: open.start, content: Rc::new(content) };
        self.finish(node, open.weight, open.anchor);
        Ok(())
    }

    fn finish(&mut self, node: Node, weight: Weight, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), weight));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight.add(weight);
                parent.children.push(node);
            }
            None if node.is_null() => {}
            None => self.root = Some(node),
        }
    }
}

/// Pairs up keys and values, applies merge keys, and lets the last of equal keys win.
fn entries(children: &[Node], dialect: Dialect) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut defaults = Vec::new();
    for [key, value] in children.as_chunks().0 {
        let name = key_name(key)?;
        if name != "<<" {
            entries.push(Entry { key: name, start: key.start, value: value.clone() });
            continue;
        }
        // kubectl lets a merge override the keys above it; Ansible does not.
        let merged = match dialect {
            Dialect::Kubectl => &mut entries,
            Dialect::Ansible => &mut defaults,
        };
        let sources = value.items().unwrap_or(std::slice::from_ref(value));
        for source in sources.iter().rev() {
            merged.extend_from_slice(
                source
                    .entries()
                    .ok_or_else(|| Error::at(source.start, "`<<` needs a mapping or a list of mappings"))?,
            );
        }
    }
    entries.splice(..0, defaults);
    let mut seen = HashSet::with_capacity(entries.len());
    let mut wins: Vec<bool> = entries.iter().rev().map(|e| seen.insert(&e.key)).collect();
    entries.retain(|_| wins.pop().unwrap_or(true));
    Ok(entries)
}

fn key_name(key: &Node) -> Result<String, Error> {
    match &*key.content {
        Content::Scalar { text, typed, .. } => {
            Ok(typed.as_ref().map_or_else(|| text.clone(), ToString::to_string))
        }
        _ => Err(Error::at(
            key.start,
            "a key must be a plain value: is this a `{{ template }}` that was not rendered or not quoted?",
        )),
    }
}
