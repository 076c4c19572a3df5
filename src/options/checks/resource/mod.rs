//! The options of `resource`.

mod goal;
mod kubectl;
mod objects;

use std::collections::HashSet;

use serde_json::Value;

#[cfg(test)]
pub use self::goal::condition;
pub use self::goal::{Goal, Returned, State};
use super::{Definition, Shorthand, Spec, positional};
use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::table::{Type, opt};
use crate::options::{Invalid, names};
use health::object::kinds::Spelling;

#[rustfmt::skip]
pub const DEFINITION: Definition = Definition {
    name: "resource",
    summary: "Wait until objects of any kind are ready, present or absent",
    options: &[
        opt("kind", Type::Raw, "The kind, spelt as for kubectl, or a list of kinds whose matches count together. KIND/NAME, such as deploy/web, gives the name too.").repeated("KIND"),
        opt("api_version", Type::Str, "The API version, where the kind alone is ambiguous.").alias(&["api", "version"]),
        opt("name", Type::Raw, "The object's name, or a list of names that must all exist. KIND/NAME gives the kind too. Without a name, every match counts.").repeated("NAME"),
        opt("label_selectors", Type::List, "Label selectors, all of which must match.").long("selector").short('l').repeated("SELECTOR"),
        opt("field_selectors", Type::List, "Field selectors, all of which must match.").long("field-selector").repeated("SELECTOR"),
        opt("all_namespaces", Type::Bool, "Look in every namespace.").short('A').default("false"),
        opt("state", Type::Str, "The state that every match must be in.").choices(&["ready", "present", "absent"]),
        opt("condition", Type::Raw, "A condition to wait for: Type, Type=Status, or a mapping of type, status and reason. Of a list, all must hold.")
            .alias(&["wait_condition"]).repeated("CONDITION").flag_help("A condition to wait for: Type or Type=Status. Of several, all must hold"),
        opt("jsonpath", Type::Str, "A JSONPath, such as {.status.phase}. Without `value`, it must find something that is not empty, false or 0."),
        opt("value", Type::Raw, "What the JSONPath must find. Of a list, any one will do.").repeated("VALUE"),
        opt("expression", Type::Str, "CEL over the object's top-level keys that must be true, such as status.readyReplicas >= 2."),
        opt("fail_expression", Type::Str, "CEL that ends the wait as failed when it is true."),
        opt("min_count", Type::Int, "How many objects must match.").default("1"),
        opt("min_ready", Type::Int, "Pass when this many matches are in the state asked for, whatever the others are."),
        opt("return_resources", Type::Bool, "Return the matching objects, without any Secret's data.").default("false"),
        opt("hidden_fields", Type::List, "Fields to leave out of the returned objects, such as spec.containers[0].env.").repeated("FIELD"),
        opt("metadata_only", Type::Bool, "Return only the metadata of the objects.").default("false"),
        opt("wait", Type::Bool, "If false, look once, whatever the timeout.").default("true"),
        opt("wait_sleep", Type::Duration, "Accepted for a pasted k8s_info task, and not used: changes are watched."),
    ],
    positionals: &[
        positional("kind", "KIND[/NAME]", "The kind, spelt as kubectl allows, or several joined by commas").required(),
        positional("name", "NAME", "The objects; without one, every match").many(),
    ],
    shorthand: Some(Shorthand {
        flags: &[opt("for", Type::Str, "As in kubectl wait: create, delete, condition=TYPE or jsonpath={PATH}=VALUE.").repeated("FOR")],
        expand: kubectl::expand,
    }),
    examples: &[
        "resource deploy/web -n shop",
        "resource deploy,sts,ds -n shop",
        "resource node a b c --min-ready 2",
        "resource pods -l app=web -A --min-count 3",
        "resource crd/certificates.cert-manager.io --for condition=Established",
        "resource pvc/data --jsonpath '{.status.phase}' --value Bound",
        "resource sts/db --expression 'status.readyReplicas>=2'",
        "resource ns/old --for delete",
    ],
    read,
};

#[derive(Clone, Debug)]
pub struct Resource {
    pub kinds: Vec<Spelling>,
    /// Without any, every object matches.
    pub names: Vec<String>,
    /// All label selectors, joined by commas.
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub all_namespaces: bool,
    pub min_count: usize,
    pub min_ready: Option<usize>,
    pub goal: Goal,
}

impl Resource {
    /// None unless the names limit them.
    pub fn most_matches(&self) -> Option<usize> {
        (!self.names.is_empty() && !self.all_namespaces).then(|| self.names.len() * self.kinds.len())
    }
}

fn read(fields: &Fields) -> Result<Spec, Invalid> {
    fields.get("wait_sleep", coerce::duration)?;
    let (kinds, names) = objects::read(fields)?;
    let resource = Resource {
        kinds,
        names,
        labels: selectors(fields, "label_selectors", names::label_selector)?,
        fields: selectors(fields, "field_selectors", names::field_selector)?,
        all_namespaces: fields.flag("all_namespaces")?,
        min_count: fields.get("min_count", coerce::count)?.unwrap_or(1),
        min_ready: fields.get("min_ready", coerce::count)?,
        goal: goal::read(fields)?,
    };
    require_attainable(&resource, fields)?;
    Ok(Spec::Resource(resource.into()))
}

fn require_attainable(resource: &Resource, fields: &Fields) -> Result<(), Invalid> {
    let goal = &resource.goal;
    let asks_of_matches = !goal.predicates.is_empty()
        || goal.fail_expression.is_some()
        || resource.min_count > 1
        || resource.min_ready.is_some();
    if goal.state == State::Absent && asks_of_matches {
        let message = "`state: absent` excludes `condition`, `jsonpath`, `expression`, `fail_expression`, `min_count` and `min_ready`";
        return Err(fields.invalid("state", message));
    }
    let is_unknown = |option| fields.may_have(option) && fields.raw(option).is_none();
    let most = resource.most_matches().filter(|_| !is_unknown("all_namespaces") && !is_unknown("kind"));
    for (option, wanted) in [("min_count", Some(resource.min_count)), ("min_ready", resource.min_ready)] {
        if let Some(most) = most.filter(|most| wanted > Some(*most)) {
            let objects = if most == 1 { "one object".to_owned() } else { format!("{most} objects") };
            let message = format!("`name` matches {objects}, so a `{option}` above {most} can never be met");
            return Err(fields.invalid("name", message));
        }
    }
    Ok(())
}

/// An empty list is refused: an unset variable must not widen a check.
pub(super) fn one_or_more<T>(value: &Value, read: impl Fn(&Value) -> Coerced<T>) -> Coerced<Vec<T>> {
    match value {
        Value::Array(items) if items.is_empty() => Err("one value or a list of at least one"),
        Value::Array(items) => items.iter().map(read).collect(),
        one => Ok(vec![read(one)?]),
    }
}

pub(super) fn distinct<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    words.filter(|word| seen.insert(*word)).map(str::to_owned).collect()
}

pub(super) fn selectors(
    fields: &Fields,
    name: &str,
    syntax: fn(&str) -> Coerced<()>,
) -> Result<Option<String>, Invalid> {
    let joined = fields.get(name, |value| {
        let selectors = coerce::texts(&coerce::structure(value))?;
        selectors.iter().try_for_each(|selector| syntax(selector))?;
        Ok(selectors.join(","))
    })?;
    Ok(joined.filter(|joined| !joined.is_empty()))
}
