//! `health_rules`: Flux's `healthCheckExprs`, alone or within a Kustomization, inline or in a file.

use serde_json::{Map, Value};

use super::{coerce, names};
use crate::client::is_unquotable;
use health::Judge;
use health::object::kinds::group_of;
use health::object::one_or_many;
use health::predicate::{Expression, HealthRule};
use text::secret::shown_key;
use text::yaml;
use text::{excerpt, is_word, nearest};

const FLUX_KEY: &str = "healthCheckExprs";
const KEYS: [&str; 5] = ["apiVersion", "kind", "current", "failed", "inProgress"];

/// A string is YAML, or else the path of a file, which is skipped unless `opens_files`.
pub fn read(given: &Value, opens_files: bool) -> Result<Judge, String> {
    let mut rules = Vec::new();
    let sources = one_or_many(given);
    for (index, source) in sources.iter().enumerate() {
        let documents = match source.as_str().map(str::trim) {
            // Roles pass an empty string for a setting that their user left alone.
            Some("") => continue,
            Some(text) if !is_yaml(text) && !opens_files => continue,
            Some(_) => documents(source),
            None => Ok(vec![source.clone()]),
        };
        let place = if sources.len() > 1 { format!("health_rules[{index}]") } else { "health_rules".into() };
        documents
            .and_then(|documents| add_all(&documents, &mut rules))
            .map_err(|cause| format!("`{place}`: {cause}"))?;
    }
    Ok(Judge::with(rules))
}

fn is_yaml(text: &str) -> bool {
    text.starts_with(['[', '{']) || text.contains('\n') || text.contains(": ")
}

fn documents(source: &Value) -> Result<Vec<Value>, String> {
    let text = coerce::text(source)?;
    let documents = if is_yaml(text.trim()) {
        yaml::documents(&text).map_err(|error| error.to_string())
    } else {
        let path = coerce::path(source)?;
        if is_unquotable(&text) && !path.exists() {
            return Err("it is neither YAML nor a file, and is not shown, as it may be a secret".to_owned());
        }
        yaml::read(&path).and_then(|text| yaml::documents(&text)).map_err(|error| error.in_file(&path))
    };
    Ok(documents?.into_iter().map(|document| document.value).collect())
}

fn add_all(documents: &[Value], rules: &mut Vec<HealthRule>) -> Result<(), String> {
    let entries: Vec<&Value> = documents.iter().flat_map(entries).collect();
    if entries.is_empty() && documents != [Value::Array(Vec::new())] {
        return Err(format!("it holds no rule, and no object with `spec.{FLUX_KEY}`"));
    }
    for entry in entries {
        let rule =
            rule(entry.as_object().ok_or("a rule is a mapping with `apiVersion`, `kind` and `current`")?)?;
        match rules.iter().find(|other| other.is_for(&rule.group, rule.kind.as_deref())) {
            None => rules.push(rule),
            // Kustomizations that are read together often repeat a rule.
            Some(other) if *other == rule => {}
            Some(_) => {
                let kind = rule.kind.unwrap_or(format!("the group {:?}", rule.group));
                return Err(format!("there are two rules for {kind}"));
            }
        }
    }
    Ok(())
}

/// An object with no rules, such as a GitRepository beside its Kustomization, gives none.
fn entries(value: &Value) -> Vec<&Value> {
    let inner = [&value[FLUX_KEY], &value["spec"][FLUX_KEY], &value["items"], value];
    match inner.into_iter().find_map(Value::as_array) {
        Some(items) => items.iter().flat_map(entries).collect(),
        None if value.get("metadata").is_some() => Vec::new(),
        None => vec![value],
    }
}

fn rule(entry: &Map<String, Value>) -> Result<HealthRule, String> {
    if let Some(key) = entry.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let advice = nearest(key, KEYS).map_or_else(
            || format!("the keys are {}", KEYS.join(", ")),
            |near| format!("did you mean `{near}`?"),
        );
        return Err(format!("a rule has the unknown key {}; {advice}", shown_key(key)));
    }
    let text = |key: &str| {
        let text = entry.get(key).filter(|value| !value.is_null()).map(coerce::text).transpose();
        text.map(|text| text.filter(|text| !text.is_empty())).map_err(|_| format!("`{key}` must be a string"))
    };
    let api_version = text("apiVersion")?.ok_or("a rule needs `apiVersion`")?;
    names::api_version(&api_version).map_err(|expected| format!("`apiVersion` must be {expected}"))?;
    let kind = text("kind")?;
    // A plural or a short name would match nothing, and leave the object to the built-in rule.
    if kind.as_ref().is_some_and(|kind| !kind.starts_with(char::is_uppercase) || !is_word(kind, "-")) {
        return Err("a rule's `kind` must be spelt as in an object, such as CephCluster".to_owned());
    }
    let subject = excerpt(kind.as_ref().unwrap_or(&api_version), 80);
    let expression = |key: &str| {
        let parsed = text(key)?.as_deref().map(Expression::parse).transpose();
        parsed.map_err(|cause| format!("`{key}` for {subject} is not valid: {cause}"))
    };
    Ok(HealthRule {
        group: group_of(&api_version).to_owned(),
        in_progress: expression("inProgress")?,
        failed: expression("failed")?,
        current: expression("current")?.ok_or_else(|| format!("the rule for {subject} needs `current`"))?,
        kind,
    })
}
