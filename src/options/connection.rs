//! Reads the options that say how to reach the cluster.

use serde_json::Value;

use super::Invalid;
use super::coerce::{self, Coerced};
use super::fields::Fields;

pub(super) use crate::client::Connection;
use crate::client::{Kubeconfig, ProxyHeaders};

/// Roles pass an empty string for a setting that their user left alone.
pub(super) fn read(fields: &Fields) -> Result<Connection, Invalid> {
    let text = |name| Ok(fields.get(name, coerce::text)?.filter(|text| !text.is_empty()));
    let path = |name| Ok(fields.get(name, coerce::path)?.filter(|path| !path.as_os_str().is_empty()));
    let list = |name| fields.get(name, coerce::list).map(Option::unwrap_or_default);
    let kubeconfig = fields.get("kubeconfig", |value| match coerce::structure(value).into_owned() {
        Value::String(text) if text.is_empty() => Ok(None),
        Value::String(text) => Ok(Some(Kubeconfig::Path(text.into()))),
        mapping @ Value::Object(_) => Ok(Some(Kubeconfig::Inline(mapping))),
        _ => Err("a path or a mapping"),
    })?;
    fields.flag("persist_config")?;
    Ok(Connection {
        kubeconfig: kubeconfig.flatten(),
        context: text("context")?,
        host: text("host")?,
        api_key: text("api_key")?,
        ca_cert: path("ca_cert")?,
        client_cert: path("client_cert")?,
        client_key: path("client_key")?,
        validate_certs: fields.get("validate_certs", coerce::boolean)?,
        proxy: text("proxy")?,
        no_proxy: Some(list("no_proxy")?.join(",")).filter(|hosts| !hosts.is_empty()),
        proxy_headers: fields.get("proxy_headers", proxy_headers)?.flatten(),
        username: text("username")?,
        password: text("password")?,
        impersonate_user: text("impersonate_user")?,
        impersonate_groups: list("impersonate_groups")?,
    })
}

fn proxy_headers(value: &Value) -> Coerced<Option<ProxyHeaders>> {
    const EXPECTED: &str = "a mapping with proxy_basic_auth, basic_auth or user_agent";
    let mut headers = None::<ProxyHeaders>;
    for (key, value) in coerce::pairs(value, '=').map_err(|_| EXPECTED)? {
        let headers = headers.get_or_insert_default();
        let field = match key.as_str() {
            "proxy_basic_auth" => &mut headers.proxy_basic_auth,
            "basic_auth" => &mut headers.basic_auth,
            "user_agent" => &mut headers.user_agent,
            _ => return Err(EXPECTED),
        };
        *field = Some(value).filter(|value| !value.is_empty());
    }
    Ok(headers)
}
