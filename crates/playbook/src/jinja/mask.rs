//! Tells the literal parts of a string from those that Jinja fills in.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// `{{ ... }}`, braces included.
    Expression(&'a str),
    /// A whole `{% if %} ... {% endif %}` or the like, which may become anything.
    Control(&'a str),
}

pub fn is_templated(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

pub fn mask(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(start) = find_tag(text) {
        let (before, rest) = text.split_at(start);
        let strips_before = rest[2..].starts_with('-');
        pieces.push(Piece::Text(match strips_before {
            true => before.trim_end(),
            false => before,
        }));
        let Some((piece, length)) = take(rest) else {
            pieces.push(Piece::Control(rest));
            return pieces;
        };
        pieces.push(piece);
        text = &rest[length..];
        if rest[..length - 2].ends_with('-') {
            text = text.trim_start();
        }
    }
    pieces.push(Piece::Text(text));
    pieces
}

fn find_tag(text: &str) -> Option<usize> {
    let opens = |pair: &[u8]| matches!(pair, [b'{', b'{' | b'%' | b'#']);
    text.as_bytes().windows(2).position(opens)
}

/// The piece that `text` starts with, and its length. `None` if it never ends.
fn take(text: &str) -> Option<(Piece<'_>, usize)> {
    let first = tag_length(text)?;
    if text.starts_with("{#") {
        return Some((Piece::Text(""), first));
    }
    if text.starts_with("{{") {
        return Some((Piece::Expression(&text[..first]), first));
    }
    if statement(text) == "raw" {
        let mut tags = text.match_indices("{%").map(|(at, _)| at);
        let end = tags.find(|&at| at >= first && statement(&text[at..]) == "endraw")?;
        let length = end + tag_length(&text[end..])?;
        return Some((Piece::Text(&text[first..end]), length));
    }
    let (mut depth, mut end) = (0, 0);
    loop {
        match statement(&text[end..]) {
            "if" | "for" | "macro" | "filter" => depth += 1,
            "endif" | "endfor" | "endmacro" | "endfilter" => depth -= 1,
            _ => {}
        }
        end += tag_length(&text[end..])?;
        if depth <= 0 {
            return Some((Piece::Control(&text[..end]), end));
        }
        end += text[end..].find("{%")?;
    }
}

/// The first word of a `{% ... %}` tag.
fn statement(tag: &str) -> &str {
    let inner = tag[2..].trim_start_matches(['-', '+']).trim_start();
    let mut words = inner.split(|c: char| !c.is_ascii_alphabetic());
    words.next().unwrap_or_default()
}

/// Closing marks inside strings and dictionaries do not end a tag.
fn tag_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let close = match bytes[1] {
        b'#' => return text[2..].find("#}").map(|at| at + 4),
        b'{' => b"}}",
        _ => b"%}",
    };
    let (mut at, mut quote, mut braces) = (2, None, 0_usize);
    loop {
        match (quote, *bytes.get(at)?) {
            (Some(_), b'\\') => at += 1,
            (Some(open), byte) => quote = (byte != open).then_some(open),
            (None, _) if braces == 0 && bytes[at..].starts_with(close) => return Some(at + 2),
            (None, byte @ (b'"' | b'\'')) => quote = Some(byte),
            (None, b'{') => braces += 1,
            (None, b'}') => braces = braces.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
}
