//! The variables and well-known files of the host, as a value that tests can replace.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub struct Environment {
    variables: HashMap<String, String>,
    root: PathBuf,
}

impl Environment {
    pub fn of_process() -> Self {
        let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
        Self::new("/", std::env::vars_os().map(|(name, value)| (text(name), text(value))))
    }

    pub fn new(root: impl Into<PathBuf>, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { variables: variables.into_iter().collect(), root: root.into() }
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn first_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    /// A file at a fixed place, named from the root.
    pub fn file(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// Expands a leading `~`, `~user` or `$HOME`, as Ansible does for paths.
    pub fn expand(&self, path: &Path) -> PathBuf {
        let mut parts = path.components();
        let home = match parts.next().and_then(|first| first.as_os_str().to_str()) {
            Some("~" | "$HOME" | "${HOME}") => self.get("HOME").map(PathBuf::from),
            Some(first) => first.strip_prefix('~').and_then(|user| self.home_of(user)),
            None => None,
        };
        home.map_or_else(|| path.to_owned(), |home| home.join(parts))
    }

    // `getpwnam` would load the host's NSS plugins, which a static binary does not survive.
    fn home_of(&self, user: &str) -> Option<PathBuf> {
        let accounts = std::fs::read(self.file("etc/passwd")).ok()?;
        let accounts = String::from_utf8_lossy(&accounts);
        let account = accounts.lines().find(|line| line.split(':').next() == Some(user))?;
        account.split(':').nth(5).map(PathBuf::from)
    }
}
