//! Helm's description of a failure quotes the API server, which quotes what it was sent.

use text::secret::{HIDDEN, Secrets};

use crate::options::objects::Objects;

/// Of a description, more than any message shows.
const MOST_READ: usize = 16 << 10;
/// Larger values would take too much memory as a tree.
const LARGEST_VALUES: usize = 4 << 20;

/// `values` are the user's and the chart's own, as JSON. The names of the release and its objects stay.
pub fn without_secrets(description: &str, release: &str, values: &[&str], objects: &Objects) -> String {
    let is_routine = |start| {
        description.strip_prefix(start).is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
    };
    if ["Install complete", "Upgrade complete", "Rollback to "].into_iter().any(is_routine) {
        return description.to_owned();
    }
    if values.iter().any(|values| values.len() > LARGEST_VALUES) {
        return HIDDEN.to_owned();
    }
    let mut secrets = Secrets::default();
    values.iter().for_each(|values| secrets.add_from(&serde_json::from_str(values).unwrap_or_default()));
    objects.items.iter().for_each(|object| secrets.add_from(&object.value()));
    let names = objects.items.iter().filter_map(|object| object.name.as_deref());
    names.chain([release]).for_each(|name| secrets.remove(name));
    let text = without_objects(description);
    secrets.hide(&text[..text.floor_char_boundary(MOST_READ)])
}

/// The API server may print a whole object before it names the fault. That holds values which are
/// not known here, such as those of the revision before.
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
    format!("{before}{HIDDEN}: {}", &rest[ends.max().unwrap_or(rest.len())..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_cause_stays() {
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {key: c3dvcmRmaXNo}}";
        let objects = Objects::from_text("", secret).unwrap();
        let values =
            [r#"{"secret": "login", "nodePort": 30080, "logLevel": "error"}"#, r#"{"password": "changeme"}"#];
        let shown = |text| without_secrets(text, "shop", &values, &objects);
        assert_eq!(shown("login: swordfish and changeme are weak"), "login: [hidden] and [hidden] are weak");
        let cause = "error: nodePort: Invalid value: 30080: expected a string, got 7";
        assert_eq!(shown(cause), cause);
    }

    #[test]
    fn an_object_goes_in_the_notation_of_older_servers_too() {
        for object in [r#"core.PodTemplateSpec{Args:[]string{"a}: b"}}"#, r#""map[data:map[a:b]]""#] {
            let text = format!("spec: Invalid value: {object}: field is immutable");
            assert_eq!(without_objects(&text), "spec: Invalid value: [hidden]: field is immutable");
        }
    }
}
