//! A file that could not be read or written.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::Serialize;

use text::{printable, yaml};

#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub error: yaml::Error,
}

impl Unreadable {
    pub(crate) fn new(path: &Path, error: yaml::Error) -> Self {
        let path = path.to_owned();
        Self { path, error }
    }

    pub(super) fn from_walk(path: &Path, error: ignore::Error) -> Self {
        match error {
            ignore::Error::WithPath { path, err } => Self::from_walk(&path, *err),
            ignore::Error::WithDepth { err, .. } => Self::from_walk(path, *err),
            ignore::Error::Io(error) => Self::new(path, error.into()),
            other => Self::new(path, yaml::Error::new(printable(&other.to_string()))),
        }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.error.in_file(&self.path))
    }
}

impl Serialize for Unreadable {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let position = self.error.position();
        serde_json::json!({
            "path": self.path.to_string_lossy(),
            "line": position.map(|position| position.line),
            "column": position.map(|position| position.column),
            "message": self.error.cause(),
        })
        .serialize(serializer)
    }
}
