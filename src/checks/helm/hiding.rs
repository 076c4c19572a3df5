//! Helm's description of a failure quotes the API server, which quotes what it was sent.

use std::collections::HashSet;

use crate::options::objects::{Objects, secrets};

/// Of a description, more than any message shows.
const MOST_READ: usize = 16 << 10;
/// Larger values would take too much memory as a tree.
const LARGEST_VALUES: usize = 4 << 20;

/// `values` is JSON. The names of the release and its objects stay, as other messages show them too.
pub fn without_values(description: &str, release: &str, values: &str, objects: &Objects) -> String {
    if values.len() > LARGEST_VALUES {
        return "[hidden]".to_owned();
    }
    let mut secrets = Vec::from_iter(objects.items.iter().flat_map(secrets::of));
    secrets::leaves(&serde_json::from_str(values).unwrap_or_default(), &mut secrets);
    let names: HashSet<_> = objects
        .items
        .iter()
        .flat_map(|object| [object.name.as_deref(), Some(&object.kind.kind)])
        .flatten()
        .chain([release])
        .collect();
    secrets.retain(|secret| !names.contains(secret.as_str()) && secret.parse::<bool>().is_err());
    let text = without_objects(description);
    let text = &text[..text.floor_char_boundary(MOST_READ)];
    // A value of the wrong type is printed in Go's own notation.
    let text = text.split(", got ").next().unwrap_or_default().to_owned();
    secrets::spellings(&secrets).iter().fold(text, |text, spelling| hidden(&text, spelling))
}

/// The API server may print a whole object before it names the fault. That holds values which are
/// not known here, such as the chart's own and those of the revision before.
fn without_objects(text: &str) -> String {
    const BEFORE: &str = "Invalid value: ";
    let is_object = |value: &str| {
        value.starts_with("\"map[") || value.split([':', ' ']).next().is_some_and(|start| start.contains('{'))
    };
    let mut starts = text.match_indices(BEFORE).map(|(at, _)| at + BEFORE.len());
    let Some((before, rest)) = starts.find(|at| is_object(&text[*at..])).map(|at| text.split_at(at)) else {
        return text.to_owned();
    };
    let ends = ["}: ", "}\": ", "]\": "].into_iter().filter_map(|end| Some(rest.rfind(end)? + end.len()));
    format!("{before}[hidden]: {}", &rest[ends.max().unwrap_or(rest.len())..])
}

/// A short value is hidden only as a whole word, so that `fail` leaves `failed` alone.
fn hidden(text: &str, secret: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(secret) {
        let is_within_word = secret.len() < 8
            && (before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric));
        shown.extend([before, if is_within_word { secret } else { "[hidden]" }]);
        rest = after;
    }
    shown + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_secrets_go_and_names_stay() {
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {key: c3dvcmRmaXNo}}";
        let objects = Objects::from_text("", secret).unwrap();
        let values =
            r#"{"a": ["hunter2", "login", "shop", "fail", "a&b"], "pin": 123456, "text": "x\"y\nz"}"#;
        let text = r#"Upgrade "shop" failed: login: hunter2 aHVudGVyMg== swordfish 123456 a\u0026b "x\"y\nz", got 7"#;
        assert_eq!(
            without_values(text, "shop", values, &objects),
            r#"Upgrade "shop" failed: login: [hidden] [hidden] [hidden] [hidden] [hidden] "[hidden]""#
        );
    }

    #[test]
    fn an_object_goes_in_the_notation_of_older_servers_too() {
        for object in [r#"core.PodTemplateSpec{Args:[]string{"a}: b"}}"#, r#""map[data:map[a:b]]""#] {
            let text = format!("spec: Invalid value: {object}: field is immutable");
            assert_eq!(without_objects(&text), "spec: Invalid value: [hidden]: field is immutable");
        }
    }
}
