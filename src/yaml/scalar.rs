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
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let text = text.replace('_', "");
            integer(&text, dialect).or_else(|| float(&text, dialect)).map(Value::Number)
        }
        _ => None,
    }
}

fn integer(text: &str, dialect: Dialect) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        Some(("0o" | "0O", digits)) if dialect == Dialect::Kubectl => (8, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Number::from_i128(if text.starts_with('-') { -size } else { size })
}

fn float(text: &str, dialect: Dialect) -> Option<Number> {
    let value: f64 = text.parse().ok()?;
    match dialect {
        Dialect::Ansible if !text.contains('.') => None,
        // Go writes a whole float as an integer.
        Dialect::Kubectl if value.fract() == 0.0 && value.abs() < 9e18 => Some((value as i64).into()),
        _ => Number::from_f64(value),
    }
}
