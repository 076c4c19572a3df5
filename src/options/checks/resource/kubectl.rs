//! The forms of `kubectl wait`: `KIND/NAME` and `--for`.

use serde_json::{Map, Value};

use crate::options::coerce;

pub fn expand(options: &mut Map<String, Value>) -> Result<(), &'static str> {
    expand_names(options)?;
    let goals = take(options, "for");
    if !goals.is_empty()
        && ["state", "condition", "jsonpath"].iter().any(|other| options.contains_key(*other))
    {
        return Err("--for cannot be used with --state, --condition or --jsonpath");
    }
    let mut conditions = Vec::new();
    for goal in &goals {
        let (option, value) = match (goal.as_str(), goal.split_once('=')) {
            ("create", _) => ("state", "present"),
            ("delete", _) => ("state", "absent"),
            (_, Some(test @ ("jsonpath", _))) => test,
            (_, Some(("condition", condition))) => {
                conditions.push(condition);
                continue;
            }
            _ => return Err("--for takes create, delete, condition=TYPE or jsonpath={PATH}=VALUE"),
        };
        if options.insert(option.to_owned(), value.into()).is_some() {
            return Err("--for can be repeated only for conditions; --expression can say more");
        }
    }
    if !conditions.is_empty() {
        options.insert("condition".to_owned(), conditions.into());
    }
    Ok(())
}

fn expand_names(options: &mut Map<String, Value>) -> Result<(), &'static str> {
    let first = options.get("kind").and_then(Value::as_str).unwrap_or_default().to_owned();
    let Some((kind, name)) = first.split_once('/') else {
        return Ok(());
    };
    let others = take(options, "name");
    let others = others.iter().map(|other| other.strip_prefix(kind)?.strip_prefix('/'));
    let names: Option<Value> = [Some(name)].into_iter().chain(others).collect();
    let names = names
        .ok_or("give objects of one kind, as KIND/NAME... or KIND NAME...; `run` takes several kinds")?;
    options.extend([("kind".to_owned(), kind.into()), ("name".to_owned(), names)]);
    Ok(())
}

fn take(options: &mut Map<String, Value>, option: &str) -> Vec<String> {
    options.remove(option).and_then(|value| coerce::texts(&value).ok()).unwrap_or_default()
}
