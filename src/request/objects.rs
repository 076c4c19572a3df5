//! The user's own objects, from `definition` or `src`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::names;
use crate::kinds::Spelling;
use crate::yaml;

/// Far more than any real manifest declares.
const MOST_OBJECTS: usize = 20_000;

/// An object with a valid `apiVersion`, `kind` and name. It may be a Secret, so it is not `Debug`.
#[derive(Clone)]
pub struct Object {
    pub kind: Spelling,
    /// Absent only if the object has `generateName`.
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub value: Value,
}

#[derive(Clone, Default)]
pub struct Objects {
    /// The file's name, or `definition`.
    pub origin: String,
    pub items: Vec<Object>,
}

impl Objects {
    pub fn from_definition(definition: &Value) -> Result<Self, String> {
        let mut objects = Self { origin: "definition".to_owned(), items: Vec::new() };
        objects.add_definition(definition, "`definition`")?;
        objects.unless_empty()
    }

    pub fn from_paths(paths: &[PathBuf]) -> Result<Self, String> {
        Self::read(paths)?.unless_empty()
    }

    /// The objects in these files and directories, which may be none.
    pub fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let origin = crate::text::some_of(paths.iter().map(|path| path.display().to_string()), 3);
        let mut objects = Self { origin, items: Vec::new() };
        for path in paths {
            for file in files_at(path)? {
                let documents = yaml::read(&file).and_then(|text| yaml::documents(&text));
                for document in documents.map_err(|error| error.in_file(&file))? {
                    objects.add(document.value, &format!("{}:{}", file.display(), document.line))?;
                }
            }
        }
        Ok(objects)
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

    fn add_definition(&mut self, definition: &Value, place: &str) -> Result<(), String> {
        match definition {
            Value::String(text) => {
                yaml::documents(text).map_err(|error| format!("{place}, {error}"))?.into_iter().try_for_each(
                    |document| self.add(document.value, &format!("{place}, line {}", document.line)),
                )
            }
            Value::Array(items) => (1..)
                .zip(items)
                .try_for_each(|(number, item)| self.add_definition(item, &format!("{place}, item {number}"))),
            object => self.add(object.clone(), place),
        }
    }

    fn add(&mut self, mut value: Value, place: &str) -> Result<(), String> {
        if let Some(items) = take_items(&mut value) {
            return (1..)
                .zip(items)
                .try_for_each(|(number, item)| self.add(item, &format!("{place}, item {number}")));
        }
        if value.is_null() {
            return Ok(());
        }
        if self.items.len() == MOST_OBJECTS {
            return Err(format!("{place}: more than {MOST_OBJECTS} objects"));
        }
        self.items.push(Object::new(value).map_err(|cause| format!("{place}: {cause}"))?);
        Ok(())
    }
}

impl Object {
    /// `Deployment shop/web`.
    pub fn label(&self, namespace: Option<&str>) -> String {
        let name =
            self.name.as_deref().or(self.value["metadata"]["generateName"].as_str()).unwrap_or_default();
        let namespace = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{name}", self.kind.kind)
    }

    fn new(value: Value) -> Result<Self, String> {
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
        let name = field("metadata.name", &|name| names::object(&Spelling::new("", None), name))?;
        if name.is_none() && !value["metadata"]["generateName"].is_string() {
            return Err(missing("metadata.name"));
        }
        let namespace = field("metadata.namespace", &names::label)?;
        Ok(Self { kind: Spelling::new(&kind, Some(&api_version)), name, namespace, value })
    }
}

/// The members of a sequence or a `List`. Those of a typed list, such as `PodList`, lack their kind.
fn take_items(value: &mut Value) -> Option<Vec<Value>> {
    if let Value::Array(items) = value {
        return Some(std::mem::take(items));
    }
    let item_kind = value["kind"].as_str()?.strip_suffix("List")?.to_owned();
    let api_version = value["apiVersion"].clone();
    let mut items = match value.get_mut("items")?.take() {
        Value::Array(items) => items,
        _ => Vec::new(),
    };
    for item in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !item_kind.is_empty()) {
        item.entry("kind").or_insert(item_kind.as_str().into());
        item.entry("apiVersion").or_insert(api_version.clone());
    }
    Some(items)
}

/// The path itself, or the manifests in a directory, as `kubectl -f` takes them.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, String> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files: Vec<_> = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|error| format!("{}: {error}", path.display()))?;
    files.retain(|file| {
        file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json") && !file.is_dir()
    });
    files.sort();
    Ok(files)
}
