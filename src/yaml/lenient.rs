//! kubectl and Ansible accept a few things that the specification and our parser do not: quoted
//! text and `[...]` that go on at any indentation, `[-f, -]`, and `"text"#comment`. A text that
//! fails to parse gets those mended, and a second try.

use super::{Error, MAX_BYTES, Position};

/// The same lines with the same meaning, or `None` if there is nothing to mend.
pub fn mend(text: &str) -> Option<String> {
    let mut mended = String::with_capacity(text.len());
    let mut flow = Flow::default();
    // The column of the key or dash that the current value belongs to.
    let mut parent = 0_usize;
    let mut in_scalar = false;
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        let mut rest = line;
        if line.starts_with("---") {
            (flow, parent, in_scalar) = (Flow::default(), 0, false);
        } else if flow.is_open() {
            mended.push_str(&" ".repeat((parent + 2).saturating_sub(indent)));
            mended.push_str(&line[..indent]);
            rest = flow.copy(content, &mut mended);
        } else if !(content.trim().is_empty() || in_scalar && indent > parent) {
            let (column, value) = split_value(content);
            parent = column.map_or(parent, |column| indent + column);
            let is_flow = value.starts_with(['"', '\'', '[', '{']);
            in_scalar = !is_flow && !value.is_empty() && !value.starts_with('#');
            if is_flow {
                flow = Flow::default();
                let (head, tail) = line.split_at(line.trim_end().len() - value.len());
                mended.push_str(head);
                rest = flow.copy(tail, &mut mended);
            }
        }
        mended.push_str(rest);
        if mended.len() > MAX_BYTES {
            return None;
        }
    }
    (mended.len() > text.len() && !flow.is_open()).then_some(mended)
}

/// Moves an error in the mended text to its place in the original.
pub fn locate(error: Error, original: &str, mended: &str) -> Error {
    let Some(Position { line, column }) = error.position() else {
        return error;
    };
    let length = |text: &str| text.lines().nth(line - 1).map_or(0, str::len);
    let added = length(mended).saturating_sub(length(original));
    let column = column.saturating_sub(added).max(1);
    Error::at(Position { line, column }, error.cause())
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
    fn copy<'a>(&mut self, line: &'a str, out: &mut String) -> &'a str {
        let mut chars = line.chars();
        while let Some(c) = chars.next() {
            let rest = chars.as_str();
            if self.quote.is_none() && c == '#' && out.ends_with(char::is_whitespace) {
                return &line[line.len() - rest.len() - 1..];
            }
            out.push(c);
            match (self.quote, c) {
                (Some('"'), '\\') => out.extend(chars.next()),
                (Some('\''), '\'') if rest.starts_with('\'') => out.extend(chars.next()),
                (Some(quote), _) => self.quote = (c != quote).then_some(quote),
                (None, '"' | '\'') if !self.in_plain => self.quote = Some(c),
                (None, '-') if !self.in_plain && rest.starts_with([',', ']', '}']) => {
                    out.pop();
                    out.push_str("'-'");
                }
                (None, '[' | '{') => (self.depth, self.in_plain) = (self.depth + 1, false),
                (None, ']' | '}') => self.depth = self.depth.saturating_sub(1),
                (None, ',' | ':') => self.in_plain = false,
                (None, _) => self.in_plain |= !c.is_whitespace(),
            }
            if !self.is_open() {
                out.extend(rest.starts_with('#').then_some(' '));
                return rest;
            }
        }
        ""
    }
}
