//! The file of `kube-converge run`: the module's options, or just the list of checks.

use std::path::Path;

use serde_json::{Map, Value};

use crate::options::Invalid;
use text::yaml::{self, Dialect, Node};

pub struct CheckFile<'a> {
    path: &'a Path,
    root: Node,
}

impl<'a> CheckFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self, String> {
        let documents = yaml::read(path).and_then(|text| yaml::parse(&text, Dialect::Kubectl));
        let mut documents =
            documents.map_err(|error| error.in_file(path))?.into_iter().filter(|node| !node.is_null());
        let path_shown = path.display();
        match (documents.next(), documents.next()) {
            (_, Some(second)) => Err(format!(
                "{path_shown}:{}: a second document; put all checks in one `checks` list",
                second.start.line
            )),
            (Some(root), None) if root.items().is_some() || root.entries().is_some() => {
                Ok(Self { path, root })
            }
            _ => Err(format!("{path_shown}: expected a mapping with `check` or `checks`")),
        }
    }

    pub fn options(&self) -> Map<String, Value> {
        match self.root.to_json() {
            Value::Object(options) => options,
            checks => Map::from_iter([("checks".to_owned(), checks)]),
        }
    }

    /// The refusal, with the line of the option or else of its check.
    pub fn locate(&self, invalid: &Invalid) -> String {
        let checks = self.root.get("checks").unwrap_or(&self.root).items();
        let holder = invalid.item.and_then(|index| checks?.get(index)).unwrap_or(&self.root);
        let start = holder.entry(&invalid.option).map_or(holder.start, |entry| entry.start);
        format!("{}:{}: {invalid}", self.path.display(), start.line)
    }
}
