//! How the user asked to reach the cluster. It holds secrets, so it is not `Debug`.

use std::path::PathBuf;

use serde_json::Value;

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
    pub no_proxy: Option<String>,
    pub proxy_headers: Option<ProxyHeaders>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub impersonate_user: Option<String>,
    pub impersonate_groups: Vec<String>,
}

/// As urllib3's `make_headers` takes them. A login is `USER:PASSWORD`.
#[derive(Clone, Default)]
pub struct ProxyHeaders {
    pub proxy_basic_auth: Option<String>,
    pub basic_auth: Option<String>,
    pub user_agent: Option<String>,
}

#[derive(Clone)]
pub enum Kubeconfig {
    Path(PathBuf),
    Inline(Value),
}
