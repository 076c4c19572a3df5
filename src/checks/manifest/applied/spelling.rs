//! Values that the API server or a controller stores in another spelling than they were given in.

use jiff::SignedDuration;
use serde_json::Value;

/// Whether the map of this name holds keys of the user's choosing, whose values are stored as given.
pub fn is_user_map(name: &str) -> bool {
    matches!(
        name,
        "data" | "binaryData" | "labels" | "annotations" | "nodeSelector" | "matchLabels" | "selector"
    )
}

/// Whether two values of the field `key` in `parent` mean the same.
pub fn is_same(parent: &str, key: &str, declared: &Value, live: &Value) -> bool {
    let both = |read: &dyn Fn(&Value) -> Option<f64>| read(declared).is_some_and(|it| Some(it) == read(live));
    match (declared, live) {
        _ if declared == live => true,
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::String(a), Value::String(b)) if parent == "binaryData" || key == "caBundle" => {
            a.replace(['\r', '\n'], "") == *b
        }
        _ if is_user_map(parent) => false,
        _ if is_quantity(parent, key) => both(&thousandths),
        _ => key != "value" && live.as_str().is_some_and(|text| text.ends_with('s')) && both(&seconds),
    }
}

pub fn is_quantity(parent: &str, key: &str) -> bool {
    const MAPS: &str =
        "limits requests hard capacity overhead podFixed default defaultRequest max min maxLimitRequestRatio";
    MAPS.split(' ').any(|map| map == parent)
        || matches!((parent, key), (_, "sizeLimit" | "divisor" | "averageValue") | ("target", "value"))
}

/// A quantity, rounded up as the API server does.
pub fn thousandths(value: &Value) -> Option<f64> {
    let amount = value.as_f64().or_else(|| {
        let text = value.as_str()?.trim();
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = &text[digits.len()..];
        let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().zip(-3..);
        let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().zip(1..);
        let mut factors = decimal
            .map(|(unit, power)| (unit, 1000_f64.powi(power)))
            .chain(binary.map(|(unit, power)| (unit, 1024_f64.powi(power))));
        Some(digits.parse::<f64>().ok()? * factors.find(|(known, _)| **known == unit)?.1)
    })?;
    // Single precision drops the error of the multiplication, where a fraction can still be told.
    let scaled = amount * 1000.0;
    Some(if scaled < 1e6 { f64::from(scaled as f32).ceil() } else { scaled.round() })
}

/// Go writes the duration `90m` back as `1h30m0s`.
fn seconds(value: &Value) -> Option<f64> {
    Some(value.as_str()?.parse::<SignedDuration>().ok()?.as_secs_f64())
}

/// Admission policies spell out the registry, and pin a tag to its digest.
pub fn is_same_image(declared: &str, running: &str) -> bool {
    agree(declared, running, |image| {
        let image = image.trim_start_matches("index.").trim_start_matches("docker.io/");
        image.trim_start_matches("library/")
    })
}

/// Whether only the registry and the path before the image's own name differ.
pub fn is_moved_image(declared: &str, running: &str) -> bool {
    agree(declared, running, |image| image.rsplit('/').next().unwrap_or(image))
}

fn agree(declared: &str, running: &str, essence: fn(&str) -> &str) -> bool {
    let short = |image| essence(str::trim(image)).trim_end_matches(":latest");
    let unpinned = running.split('@').next().unwrap_or(running);
    [running, unpinned].into_iter().any(|running| short(running) == short(declared))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quantity_is_its_amount() {
        let same = |a, b| is_same("limits", "cpu", &a, &b);
        assert!(same(json!(0.5), json!("500m")));
        assert!(same(json!("1.1"), json!("1100m")));
        assert!(same(json!("0.0001"), json!("1m")));
        assert!(same(json!("1.5Gi"), json!("1536Mi")));
        assert!(same(json!("0.1Gi"), json!("107374182400m")));
        assert!(same(json!("129e6"), json!("129M")));
        assert!(!same(json!("1G"), json!("1Gi")));
        assert!(!same(json!("501m"), json!("500m")));
        assert!(!same(json!("much"), json!("more")));
    }

    #[test]
    fn a_users_own_text_is_compared_as_text() {
        assert!(is_same("spec", "duration", &json!("90m"), &json!("1h30m0s")));
        assert!(!is_same("env", "value", &json!("1m"), &json!("60s")));
        assert!(!is_same("env", "value", &json!("0.5"), &json!("500m")));
        assert!(!is_same("data", "sizeLimit", &json!("1.0"), &json!("1")));
    }

    #[test]
    fn only_another_spelling_is_the_same_image() {
        assert!(is_same_image("nginx", "docker.io/library/nginx:latest@sha256:1"));
        assert!(is_same_image("a/b:1@sha256:1", "a/b:1@sha256:1"));
        assert!(!is_same_image("a/b:1@sha256:2", "a/b:1@sha256:1"));
        assert!(!is_same_image("a/b:1.1", "a/b:1.10"));
        assert!(!is_same_image("quay.io/a/b:1", "a/b:1"));
        assert!(is_moved_image("quay.io/a/b:1", "mirror:5000/quay/a/b:1"));
        assert!(!is_moved_image("quay.io/a/b:2", "mirror:5000/quay/a/b:1"));
    }
}
