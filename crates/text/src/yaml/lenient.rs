//! kubectl, Helm and Ansible accept a few things that the specification and our parser do not: quoted
//! text and `[...]` that go on at any indentation, `[-f, -]`, `"it\'s"`, a comment straight after a
//! quote or a `|`, and a `|` under its key. A text that fails to parse is repaired, and tried again.
//!
//! Ports of libyaml take most of these, but refuse tabs and flow mappings that our parser reads.

use super::{MAX_BYTES, Position, lines};

/// A text with characters put in, and never a line.
pub struct Repaired {
    pub text: String,
    /// Where characters were put in, how many, and how many stand before them on that line.
    insertions: Vec<(Position, usize, usize)>,
    end: Position,
}

impl Repaired {
    /// The place that a character had before the repair.
    pub fn original(&self, at: Position) -> Position {
        let before = &self.insertions[..self.insertions.partition_point(|(start, ..)| *start < at)];
        let added = match before.last() {
            Some(&(start, count, earlier)) if start.line == at.line => {
                earlier + count.min(at.column - start.column)
            }
            _ => 0,
        };
        Position { column: at.column - added, ..at }
    }

    fn copy(&mut self, text: &str) {
        self.text.push_str(text);
        self.end.column += text.chars().count();
    }

    fn insert(&mut self, text: &str) {
        if !text.is_empty() {
            self.insertions.push((self.end, text.len(), self.end.column - self.original(self.end).column));
            self.copy(text);
        }
    }

    fn end_line(&mut self) {
        self.text.push('\n');
        self.end = Position { line: self.end.line + 1, column: 1 };
    }
}

/// The same lines with the same meaning, or `None` if there is nothing to repair.
pub fn repair(text: &str) -> Option<Repaired> {
    let mut repaired =
        Repaired { text: String::with_capacity(text.len()), insertions: Vec::new(), end: Position::START };
    let mut flow = Flow::default();
    // The column of the key or dash that the current value belongs to.
    let mut parent = 0_usize;
    let (mut in_scalar, mut awaits_value) = (false, false);
    for (index, line) in lines(text).enumerate() {
        if index > 0 {
            repaired.end_line();
        }
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        let mut rest = line;
        if line.starts_with("---") {
            (flow, parent, in_scalar) = (Flow::default(), 0, false);
        } else if flow.is_open() {
            repaired.insert(&" ".repeat((parent + 2).saturating_sub(indent)));
            repaired.copy(&line[..indent]);
            rest = flow.copy(content, &mut repaired);
        } else if !(content.trim().is_empty() || in_scalar && indent > parent) {
            let (column, value) = split_value(content);
            parent = column.map_or(parent, |column| indent + column);
            let is_flow = value.starts_with(['"', '\'', '[', '{']);
            in_scalar = !is_flow && !value.is_empty() && !value.starts_with('#');
            let (head, tail) = line.split_at(line.trim_end().len() - value.len());
            if value.starts_with(['|', '>']) {
                if awaits_value && column.is_none() && indent == parent {
                    repaired.insert(" ");
                }
                rest = tail.trim_start_matches(|c: char| "|>+-".contains(c) || c.is_ascii_digit());
                repaired.copy(&line[..line.len() - rest.len()]);
                repaired.insert(if rest.starts_with('#') { " " } else { "" });
            }
            awaits_value = !is_flow && !in_scalar && (column.is_some() || awaits_value);
            if is_flow {
                flow = Flow::default();
                repaired.copy(head);
                rest = flow.copy(tail, &mut repaired);
            }
        }
        repaired.copy(rest);
        if repaired.text.len() > MAX_BYTES {
            return None;
        }
    }
    (!repaired.insertions.is_empty() && !flow.is_open()).then_some(repaired)
}

/// The column of a line's last dash or key, and the value that follows it.
fn split_value(line: &str) -> (Option<usize>, &str) {
    let line = line.trim_end();
    let (mut column, mut rest) = (None, line);
    while rest == "-" || rest.starts_with("- ") {
        column = Some(line.len() - rest.len());
        rest = rest[1..].trim_start();
    }
    if let Some(value) = after_key(rest) {
        column = Some(line.len() - rest.len());
        rest = value.trim_start();
    }
    while rest.starts_with(['&', '!']) {
        rest = rest.split_once(' ').map_or("", |(_, r)| r.trim_start());
    }
    (column, rest)
}

fn after_key(text: &str) -> Option<&str> {
    match text.chars().next()? {
        '[' | '{' | '#' => None,
        quote @ ('"' | '\'') => text[1..].split_once(quote)?.1.strip_prefix(':'),
        _ => match text.split_once(": ") {
            Some((_, value)) => Some(value),
            None => text.ends_with(':').then_some(""),
        },
    }
}

/// How far a quoted scalar or a flow collection has come.
#[derive(Default)]
struct Flow {
    depth: usize,
    quote: Option<char>,
    in_plain: bool,
}

impl Flow {
    fn is_open(&self) -> bool {
        self.depth > 0 || self.quote.is_some()
    }

    /// Copies the part of `line` that is inside the value, and returns the rest.
    fn copy<'a>(&mut self, line: &'a str, out: &mut Repaired) -> &'a str {
        let mut chars = line.chars();
        loop {
            let here = chars.as_str();
            let Some(c) = chars.next() else { return "" };
            let next = chars.clone().next();
            let mut quotes = "";
            match (self.quote, c) {
                (None, '#') if out.text.ends_with(char::is_whitespace) => return here,
                // `\'` becomes `\x27`.
                (Some('"'), '\\') if next == Some('\'') => {
                    chars.next();
                    out.copy("\\");
                    out.insert("x2");
                    out.copy("7");
                    continue;
                }
                (Some('"'), '\\') => drop(chars.next()),
                (Some('\''), '\'') if next == Some('\'') => drop(chars.next()),
                (Some(quote), _) => self.quote = (c != quote).then_some(quote),
                (None, '"' | '\'') if !self.in_plain => self.quote = Some(c),
                (None, '-') if !self.in_plain && matches!(next, Some(',' | ']' | '}')) => quotes = "'",
                (None, '[' | '{') => (self.depth, self.in_plain) = (self.depth + 1, false),
                (None, ']' | '}') => self.depth = self.depth.saturating_sub(1),
                (None, ',' | ':') => self.in_plain = false,
                (None, _) => self.in_plain |= !c.is_whitespace(),
            }
            let rest = chars.as_str();
            out.insert(quotes);
            out.copy(&here[..here.len() - rest.len()]);
            out.insert(quotes);
            if !self.is_open() {
                out.insert(if rest.starts_with('#') { " " } else { "" });
                return rest;
            }
        }
    }
}
