//! How the user asked to reach the cluster. It holds secrets, so it is not `Debug`.

use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Connection {
    pub kubeconfig: Option<Kubeconfig>,
    pub context: Option<String>,
    pub host: Option<String>,
    pub api_key: Option<String>,
    pub ca_cert: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub validate_certs: Option<bool>,
    pub proxy: Option<String>,
}

#[derive(Clone)]
pub enum Kubeconfig {
    Path(PathBuf),
    Inline(serde_json::Value),
}
