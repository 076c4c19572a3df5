//! `--for`, as `kubectl wait` has it.

use serde_json::{Map, Value};

use crate::options::coerce;

pub fn expand(options: &mut Map<String, Value>) -> Result<(), &'static str> {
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

fn take(options: &mut Map<String, Value>, option: &str) -> Vec<String> {
    options.remove(option).and_then(|value| coerce::texts(&value).ok()).unwrap_or_default()
}
