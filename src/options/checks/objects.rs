//! The options that give a check the user's own objects.

use crate::options::coerce::{self, Coerced};
use crate::options::fields::Fields;
use crate::options::objects::{Objects, files};
use crate::options::table::{Opt, Type, opt};
use crate::options::{Invalid, Reading};

#[rustfmt::skip]
pub const OBJECTS: [Opt; 3] = [
    opt("definition", Type::Raw, "An object, a list of objects, or YAML text with any number of documents.").secret().no_flag(),
    opt("src", Type::Path, "A manifest file, a directory of them, or a list of either, on the host where the check runs.")
        .long("filename").short('f').repeated("PATH").required_flag().flag_help("A manifest file, a directory of them, or - for standard input"),
    opt("template", Type::Raw, "A Jinja template on the controller, or a list of them, as in kubernetes.core. Only in Ansible.").secret().no_flag(),
];

pub fn objects(fields: &Fields) -> Result<Objects, Invalid> {
    if fields.may_have("template") {
        fields.at_most_one_of(&["definition", "src", "template"])?;
        let unrendered = "`template` is rendered by the action plugin, which did not run: call the module \
            through its role or collection, or write `definition: \"{{ lookup('template', FILE) }}\"`";
        return match fields.reading {
            Reading::ToRun => Err(fields.invalid("template", unrendered)),
            Reading::ToValidate => Ok(Objects::default()),
        };
    }
    fields.require_one_of(&["definition", "src"])?;
    let given = fields.raw("src").and_then(|src| coerce::texts(src).ok()).unwrap_or_default();
    if let Some(refusal) = given.iter().find_map(|src| files::refusal(src)) {
        return Err(fields.invalid("src", refusal));
    }
    let paths = fields.get("src", |value| {
        let paths = coerce::texts(value)?;
        if paths.is_empty() || paths.contains(&String::new()) {
            return Err("a path");
        }
        paths.into_iter().map(|path| coerce::path(&path.into())).collect::<Coerced<Vec<_>>>()
    })?;
    let objects = match (fields.raw("definition"), paths) {
        (Some(definition), _) => Objects::from_definition(definition),
        (None, Some(paths)) if fields.reading == Reading::ToRun => Objects::from_paths(&paths),
        _ => Ok(Objects::default()),
    };
    let option = if fields.may_have("src") { "src" } else { "definition" };
    objects.map_err(|cause| fields.invalid(option, cause))
}
