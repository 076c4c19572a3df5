//! What an unquoted scalar means. Both readers that matter follow YAML 1.1, each in its own way.

use serde_json::{Number, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// go-yaml 2, then conversion to JSON.
    Kubectl,
    /// PyYAML.
    Ansible,
}

/// Null, a boolean or a number; `None` for a string.
pub fn resolve(text: &str, dialect: Dialect) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        "y" | "Y" if dialect == Dialect::Kubectl => Some(true.into()),
        "n" | "N" if dialect == Dialect::Kubectl => Some(false.into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => None,
        _ if dialect == Dialect::Kubectl => go_number(&text.replace('_', "")).map(Value::Number),
        _ => python_number(text).map(Value::Number),
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// The integer that `digits` spell, with the sign of `text`.
fn integer(text: &str, digits: &str, radix: u32) -> Option<Number> {
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Number::from_i128(if text.starts_with('-') { -size } else { size })
}

fn go_number(text: &str) -> Option<Number> {
    let (radix, digits) = match unsigned(text).split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        _ if unsigned(text).starts_with('0') => (8, unsigned(text)),
        _ => (10, unsigned(text)),
    };
    integer(text, digits, radix).or_else(|| go_float(text.parse().ok()?))
}

/// Go writes a whole float as an integer.
pub fn go_float(value: f64) -> Option<Number> {
    let is_whole = value.fract() == 0.0 && value.abs() < 9e18;
    if is_whole { Some((value as i64).into()) } else { Number::from_f64(value) }
}

fn python_number(text: &str) -> Option<Number> {
    let plain = unsigned(text).replace('_', "");
    let number = match unsigned(text).as_bytes() {
        [b'0', b'x', ..] => return integer(text, &plain[2..], 16),
        [b'0', b'b', ..] => return integer(text, &plain[2..], 2),
        [b'0', ..] if !text.contains('.') => return integer(text, &plain, 8),
        [b'0'..=b'9', ..] => unsigned(text),
        [b'.', b'0'..=b'9', ..] if text.starts_with('.') => text,
        _ => return None,
    };
    let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let whole = if whole.is_empty() { 0 } else { base_60(whole)? };
    if fraction.is_empty() {
        return integer(text, &whole.to_string(), 10);
    }
    // An exponent needs its sign, and cannot follow base 60.
    let is_exponent =
        |digits: &str| digits.starts_with(['+', '-']) && !digits.contains('_') && !text.contains(':');
    if !fraction.split_once(['e', 'E']).is_none_or(|(_, digits)| is_exponent(digits)) {
        return None;
    }
    let size: f64 = format!("{whole}{}", fraction.replace('_', "")).parse().ok()?;
    Number::from_f64(if text.starts_with('-') { -size } else { size })
}

/// `1:30` is 90.
fn base_60(text: &str) -> Option<u64> {
    let mut places = text.split(':');
    let first = places.next()?.replace('_', "").parse().ok()?;
    places.try_fold(first, |sum: u64, place| {
        let digit =
            place.parse().ok().filter(|digit| *digit < 60 && place.len() <= 2 && !place.starts_with('+'));
        sum.checked_mul(60)?.checked_add(digit?)
    })
}
