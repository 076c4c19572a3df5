//! Typed reading of one mapping. Errors name the field and never its value, which may be secret.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use crate::client::files;
use crate::client::profile::Pem;

/// As in Go, a null, an empty string and a missing field are all the same.
pub struct Fields<'a> {
    map: &'a Value,
    pub place: String,
    pub directory: &'a Path,
}

impl<'a> Fields<'a> {
    pub fn new(map: &'a Value, place: String, directory: &'a Path) -> Result<Self, String> {
        match map {
            Value::Object(_) | Value::Null => Ok(Self { map, place, directory }),
            _ => Err(format!("{place} must be a mapping")),
        }
    }

    pub fn value(&self, key: &str) -> &'a Value {
        &self.map[key]
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a String> {
        self.map.as_object().into_iter().flat_map(|map| map.keys())
    }

    fn must_be(&self, key: &str, what: &str) -> String {
        format!("{key} of {} must be {what}", self.place)
    }

    pub fn text(&self, key: &str) -> Result<Option<String>, String> {
        let text = scalar(self.value(key)).ok_or_else(|| self.must_be(key, "a string"))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    pub fn secret(&self, key: &str) -> Result<Option<String>, String> {
        match self.text(key)? {
            Some(text) if text == "REDACTED" || text == "DATA+OMITTED" => {
                Err(format!("{key} of {} was left out by `kubectl config view`; add --raw", self.place))
            }
            text => Ok(text),
        }
    }

    pub fn flag(&self, key: &str) -> Result<bool, String> {
        match self.text(key).map(|word| word.unwrap_or_default().to_ascii_lowercase()).as_deref() {
            Ok("true" | "yes" | "on" | "y") => Ok(true),
            Ok("false" | "no" | "off" | "n" | "") => Ok(false),
            _ => Err(self.must_be(key, "true or false")),
        }
    }

    pub fn path(&self, key: &str) -> Result<Option<PathBuf>, String> {
        Ok(self.text(key)?.map(|path| files::beside(self.directory, &path)))
    }

    /// The file that `key` names, or the content of `key-data`.
    pub fn pem(&self, key: &'static str) -> Result<Option<Pem>, String> {
        let data_key = format!("{key}-data");
        match (self.path(key)?, self.secret(&data_key)?) {
            (Some(_), Some(_)) => Err(format!("{} has both {key} and {data_key}; remove one", self.place)),
            (Some(path), None) => Ok(Some(Pem::File(key, path))),
            (None, Some(data)) => {
                let packed: String = data.split_whitespace().collect();
                let bytes = STANDARD_NO_PAD.decode(packed.trim_end_matches('='));
                let bytes = bytes.map_err(|_| self.must_be(&data_key, "PEM text encoded in base64"))?;
                Ok(Some(Pem::Data(data_key, bytes)))
            }
            (None, None) => Ok(None),
        }
    }

    fn list(&self, key: &str) -> Result<&'a [Value], String> {
        match self.value(key) {
            Value::Array(items) => Ok(items),
            Value::Null => Ok(&[]),
            _ => Err(self.must_be(key, "a list")),
        }
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>, String> {
        self.list(key)?
            .iter()
            .map(|item| scalar(item).ok_or_else(|| self.must_be(key, "a list of strings")))
            .collect()
    }

    pub fn mappings(&self, key: &str) -> Result<Vec<Self>, String> {
        let item = |(index, item)| Self::new(item, format!("item {index} of {key}"), self.directory);
        (1..).zip(self.list(key)?).map(item).collect()
    }

    pub fn mapping(&self, key: &str) -> Result<Option<Self>, String> {
        let value = Some(self.value(key)).filter(|value| !value.is_null());
        value.map(|value| Self::new(value, format!("{key} of {}", self.place), self.directory)).transpose()
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}
