//! A token that the kubelet or another agent replaces while we wait.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use http::HeaderValue;

use super::credentials::bearer;
use super::files;

pub struct TokenFile {
    path: PathBuf,
    /// Serves while the file is missing or empty, as it is in the middle of a rewrite.
    last: Mutex<Option<HeaderValue>>,
}

impl TokenFile {
    /// Without a `token` to fall back on, the file must be there from the start.
    pub fn open(path: PathBuf, token: Option<HeaderValue>) -> Result<Self, String> {
        let last = match token {
            Some(token) => Some(token),
            None => bearer(&files::read_text("token file", &path)?).ok(),
        };
        Ok(Self { path, last: Mutex::new(last) })
    }

    pub fn current(&self) -> Result<HeaderValue, String> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        match self.read() {
            Ok(token) => Ok(last.insert(token).clone()),
            Err(problem) => last.clone().ok_or(problem),
        }
    }

    fn read(&self) -> Result<HeaderValue, String> {
        let text = files::read_text("token file", &self.path)?;
        bearer(&text).map_err(|problem| format!("token file {} {problem}", self.path.display()))
    }
}
