//! The user's own objects, from `definition` or `src`.

pub mod files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use self::files::{File, TEMPLATE_ADVICE, files_at, has_jinja, is_template};
use super::names;
use health::object::kinds::{Spelling, group_of, is_custom_group};
use health::object::string;
use text::yaml::{self, Document, Items};

/// Far more than any real manifest declares.
const MOST_OBJECTS: usize = 20_000;

/// An object with a valid `apiVersion`, `kind` and name. It may be a Secret, so it is not `Debug`.
#[derive(Clone)]
pub struct Declaration {
    pub kind: Spelling,
    /// Absent only if the object has `generateName`.
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// None unless it was read from a regular file.
    pub file: Option<Arc<File>>,
    /// As text it takes far less memory than as a `Value`.
    json: Arc<str>,
}

#[derive(Clone, Default)]
pub struct Objects {
    /// What a report calls them: the file's name, or `of Deployment web and 2 more`.
    pub origin: String,
    pub items: Vec<Declaration>,
}

impl Objects {
    pub fn from_definition(definition: &Value) -> Result<Self, String> {
        let objects =
            Self::new("definition".to_owned(), in_definition(definition, "`definition`")?)?.unless_empty()?;
        let labels = objects.items.iter().map(|object| object.label(None));
        Ok(Self { origin: format!("of {}", text::some_of(labels, 1)), ..objects })
    }

    /// The objects in this YAML, which may be none.
    pub fn from_text(origin: &str, text: &str) -> Result<Self, String> {
        Self::new(origin.to_owned(), in_definition(&text.into(), origin)?)
    }

    pub fn from_paths(paths: &[PathBuf]) -> Result<Self, String> {
        Self::read(paths)?.unless_empty()
    }

    /// The objects in these files and directories, which may be none.
    pub fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let origin = text::some_of(paths.iter().map(|path| path.display().to_string()), 3);
        let files = all(paths.iter().map(|path| files_at(path)))?;
        Self::new(origin, all(files.iter().map(|file| in_file(file)))?)
    }

    fn new(origin: String, items: Vec<Declaration>) -> Result<Self, String> {
        if items.len() > MOST_OBJECTS {
            return Err(format!("{origin}: more than {MOST_OBJECTS} objects"));
        }
        Ok(Self { origin, items })
    }

    fn unless_empty(self) -> Result<Self, String> {
        if self.items.is_empty() {
            return Err(format!(
                "{} is empty: it declares no objects, so there is nothing to check",
                self.origin
            ));
        }
        Ok(self)
    }
}

/// The items of all these lists, or the first error.
fn all<T>(lists: impl IntoIterator<Item = Result<Vec<T>, String>>) -> Result<Vec<T>, String> {
    Ok(lists.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

fn in_file(file: &Path) -> Result<Vec<Declaration>, String> {
    let objects =
        |Document { line, value }, items| in_list(value, items, &format!("{}:{line}", file.display()));
    let source = File::at(file).map(Arc::new);
    let text = yaml::read(file).map_err(|error| error.in_file(file))?;
    if is_template(file) && has_jinja(&text) {
        return Err(format!("{} is a Jinja template: {TEMPLATE_ADVICE}", file.display()));
    }
    match yaml::objects_into(&text, &objects).map_err(|error| error.in_file(file)).and_then(all) {
        Ok(objects) => {
            Ok(objects.into_iter().map(|object| Declaration { file: source.clone(), ..object }).collect())
        }
        Err(cause) if has_jinja(&text) => {
            Err(format!("{cause}; if it is a Jinja template, {TEMPLATE_ADVICE}"))
        }
        Err(cause) => Err(cause),
    }
}

fn in_definition(definition: &Value, place: &str) -> Result<Vec<Declaration>, String> {
    match definition {
        Value::String(text) => {
            let objects =
                |Document { line, value }, items| in_list(value, items, &format!("{place}, line {line}"));
            all(yaml::objects_into(text, &objects).map_err(|error| format!("{place}, {error}"))?)
        }
        Value::Array(items) => all((1..)
            .zip(items)
            .map(|(number, item)| in_definition(item, &format!("{place}, item {number}")))),
        object => in_value(object.clone(), place),
    }
}

fn in_value(value: Value, place: &str) -> Result<Vec<Declaration>, String> {
    in_list(value, Box::new(std::iter::empty()), place)
}

/// If `value` is a list, `more` are items that the reader has taken out of it.
fn in_list(mut value: Value, more: Items, place: &str) -> Result<Vec<Declaration>, String> {
    match take_items(&mut value, more) {
        Some(items) => {
            all((1..).zip(items).map(|(number, item)| in_value(item, &format!("{place}, item {number}"))))
        }
        None if value.is_null() => Ok(Vec::new()),
        None => Ok(vec![Declaration::new(&value).map_err(|cause| format!("{place}: {cause}"))?]),
    }
}

impl Declaration {
    /// `Deployment shop/web`.
    pub fn label(&self, namespace: Option<&str>) -> String {
        let prefix = || Some(self.value()["metadata"]["generateName"].as_str()?.to_owned());
        let name = self.name.clone().or_else(prefix).unwrap_or_default();
        let namespace = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{name}", self.kind.kind)
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json).expect("it was written from a value within the limit on nesting")
    }

    /// Cheaper than [`Self::value`], for an object that may be large.
    pub fn annotation(&self, key: &str) -> Option<String> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Value,
        }
        let head: Head = serde_json::from_str(&self.json).ok()?;
        head.metadata["annotations"][key].as_str().map(str::to_owned)
    }

    fn new(value: &Value) -> Result<Self, String> {
        if !value.is_object() {
            return Err(
                "not a Kubernetes object: expected a mapping with apiVersion, kind and metadata".to_owned()
            );
        }
        let field = |path: &str, syntax: &dyn Fn(&str) -> Result<(), &'static str>| {
            let checked = match value.pointer(&format!("/{}", path.replace('.', "/"))) {
                None | Some(Value::Null) => Ok(None),
                Some(Value::String(text)) if text.is_empty() => Ok(None),
                Some(Value::String(text)) => syntax(text).map(|()| Some(text.clone())),
                Some(_) => Err("a string"),
            };
            checked.map_err(|expected| format!("`{path}` must be {expected}"))
        };
        let missing = |path| format!("the object has no `{path}`");
        let api_version = field("apiVersion", &names::api_version)?.ok_or_else(|| missing("apiVersion"))?;
        let kind = field("kind", &names::kind)?.ok_or_else(|| missing("kind"))?;
        // The API server is the judge of a name beyond what a URL can carry.
        let name = field("metadata.name", &|name| match has_jinja(name) {
            true => Err("a name, not a template"),
            false => names::object(&Spelling::new("", None), name),
        })?;
        if name.is_none() && !value["metadata"]["generateName"].is_string() {
            return Err(missing("metadata.name"));
        }
        let namespace = field("metadata.namespace", &names::label)?;
        Ok(Self {
            kind: Spelling::new(&kind, Some(&api_version)),
            name,
            namespace,
            file: None,
            json: value.to_string().into(),
        })
    }
}

/// The members of a sequence or a `List`. Those of a typed list, such as `PodList`, lack their kind.
fn take_items(value: &mut Value, more: Items) -> Option<Items> {
    if let Value::Array(items) = value {
        return Some(Box::new(std::mem::take(items).into_iter().chain(more)));
    }
    let item_kind = value["kind"].as_str()?.strip_suffix("List")?.to_owned();
    // A custom kind may be called AllowList. A list has no name.
    let is_named = ["name", "generateName"].iter().any(|key| !string(&value["metadata"][key]).is_empty());
    if is_named && !item_kind.is_empty() && is_custom_group(group_of(string(&value["apiVersion"]))) {
        value.get_mut("items")?.as_array_mut()?.extend(more);
        return None;
    }
    let api_version = value["apiVersion"].clone();
    let items = value.get_mut("items")?.as_array_mut().map(std::mem::take).unwrap_or_default();
    Some(Box::new(items.into_iter().chain(more).map(move |mut item| {
        if let Some(fields) = item.as_object_mut().filter(|_| !item_kind.is_empty()) {
            fields.entry("kind").or_insert(item_kind.as_str().into());
            fields.entry("apiVersion").or_insert(api_version.clone());
        }
        item
    })))
}
