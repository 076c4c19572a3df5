//! Tests of the whole module, on a made-up host. tests/cluster compares it with kubectl.

mod plugins;
mod sources;

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Access, Environment, Error};
use crate::client::Connection;

struct Host {
    root: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

impl Host {
    fn new() -> Self {
        let mut host = Self { root: tempfile::tempdir().unwrap(), variables: Vec::new() };
        host.set("HOME", &host.path("home").to_string_lossy());
        host
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    fn write(&self, name: &str, content: impl ToString) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content.to_string()).unwrap();
        path.to_string_lossy().into_owned()
    }

    fn resolve(&self, connection: &Connection) -> Result<Access, Error> {
        Access::resolve_in(connection, &Environment::new(self.root.path(), self.variables.clone()))
    }
}

fn kubeconfig(server: &str, user: Value) -> Value {
    json!({
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "main", "user": "me", "namespace": "shop"}}],
        "clusters": [{"name": "main", "cluster": {"server": server}}],
        "users": [{"name": "me", "user": user}],
    })
}

async fn authorization(access: &Access) -> Result<String, String> {
    let authentication = access.transport.credentials.current().await?;
    Ok(authentication.authorization.as_ref().map_or("", |value| value.to_str().unwrap()).to_owned())
}
