//! kubectl and Ansible let quoted text and `[...]` go on at any indentation. The specification and
//! our parser do not, so a text that fails to parse gets those lines indented and a second try.

use super::MAX_BYTES;

/// The same lines with the same meaning, or `None` if no line needs more indentation.
pub fn reindent(text: &str) -> Option<String> {
    let mut mended = String::with_capacity(text.len());
    let mut flow = Flow::default();
    // The column of the key or dash that the current value belongs to.
    let mut parent = 0_usize;
    let mut in_scalar = false;
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if line.starts_with("---") {
            (flow, parent, in_scalar) = (Flow::default(), 0, false);
        } else if flow.is_open() {
            mended.push_str(&" ".repeat((parent + 2).saturating_sub(indent)));
            flow.scan(content);
        } else if !content.trim().is_empty() && !(in_scalar && indent > parent) {
            let (column, value) = split_value(content);
            parent = column.map_or(parent, |column| indent + column);
            let is_flow = value.starts_with(['"', '\'', '[', '{']);
            in_scalar = !is_flow && !value.is_empty() && !value.starts_with('#');
            if is_flow {
                flow = Flow::default();
                flow.scan(value);
            }
        }
        mended.push_str(line);
        if mended.len() > MAX_BYTES {
            return None;
        }
    }
    (mended.len() > text.len() && !flow.is_open()).then_some(mended)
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

    fn scan(&mut self, line: &str) {
        let mut chars = line.chars().peekable();
        let mut after_space = true;
        while let Some(c) = chars.next() {
            match (self.quote, c) {
                (Some('"'), '\\') => drop(chars.next()),
                (Some('\''), '\'') if chars.next_if_eq(&'\'').is_some() => {}
                (Some(quote), _) => self.quote = (c != quote).then_some(quote),
                (None, '#') if after_space => return,
                (None, '"' | '\'') if !self.in_plain => self.quote = Some(c),
                (None, '[' | '{') => (self.depth, self.in_plain) = (self.depth + 1, false),
                (None, ']' | '}') => self.depth = self.depth.saturating_sub(1),
                (None, ',' | ':') => self.in_plain = false,
                (None, _) => self.in_plain |= !c.is_whitespace(),
            }
            if !self.is_open() {
                return;
            }
            after_space = c.is_whitespace();
        }
    }
}
