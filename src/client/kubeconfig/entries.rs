//! What the fields of a cluster and of a user mean.

use super::fields::Fields;
use crate::client::files;
use crate::client::plugin::{API_VERSIONS, Plugin};
use crate::client::profile::{Cluster, Impersonation, User};

pub fn cluster(fields: &Fields) -> Result<Cluster, String> {
    let extensions = fields.mappings("extensions")?;
    let for_plugin = extensions.iter().find(|item| item.value("name") == "client.authentication.k8s.io/exec");
    Ok(Cluster {
        server: fields.text("server")?.unwrap_or_default(),
        authority: fields.pem("certificate-authority")?,
        insecure: fields.flag("insecure-skip-tls-verify")?,
        tls_server_name: fields.text("tls-server-name")?,
        proxy: fields.text("proxy-url")?,
        disable_compression: fields.flag("disable-compression")?,
        plugin_config: for_plugin.map(|item| item.value("extension").clone()).unwrap_or_default(),
    })
}

pub fn user(name: &str, fields: &Fields) -> Result<User, String> {
    let basic = match (fields.text("username")?, fields.secret("password")?) {
        (None, None) => None,
        (name, password) => Some((name.unwrap_or_default(), password.unwrap_or_default())),
    };
    let mut user = User {
        name: name.to_owned(),
        certificate: fields.pem("client-certificate")?,
        key: fields.pem("client-key")?,
        token: fields.secret("token")?,
        token_file: fields.path("tokenFile")?,
        basic,
        plugin: fields.mapping("exec")?.map(|exec| plugin(&exec)).transpose()?,
        impersonation: impersonation(fields)?,
        from_options: false,
    };
    if user.basic.is_some() && (user.token.is_some() || user.token_file.is_some()) {
        return Err(format!("{} has both a token and a username or password; remove one", fields.place));
    }
    if let Some(provider) = fields.mapping("auth-provider")? {
        if user.plugin.is_some() {
            return Err(format!("{} has both exec and auth-provider; remove one", fields.place));
        }
        user.token = user.token.or(Some(id_token(&provider)?));
    }
    Ok(user)
}

fn impersonation(fields: &Fields) -> Result<Impersonation, String> {
    let mut extra = Vec::new();
    if let Some(map) = fields.mapping("as-user-extra")? {
        for key in map.keys() {
            extra.extend(map.texts(key)?.into_iter().map(|value| (key.clone(), value)));
        }
    }
    Ok(Impersonation {
        user: fields.text("as")?,
        uid: fields.text("as-uid")?,
        groups: fields.texts("as-groups")?,
        extra,
    })
}

fn plugin(fields: &Fields) -> Result<Plugin, String> {
    let needs = |what: &str| format!("{} needs {what}", fields.place);
    let command = fields.text("command")?.ok_or_else(|| needs("a command"))?;
    let version = fields.text("apiVersion")?;
    let api_version = (API_VERSIONS.into_iter().find(|known| version.as_deref() == Some(known)))
        .ok_or_else(|| needs(&format!("the apiVersion {}", API_VERSIONS.join(" or "))))?;
    let needs_terminal = match fields.text("interactiveMode")?.as_deref() {
        None | Some("Never" | "IfAvailable") => false,
        Some("Always") => true,
        Some(_) => return Err(needs("the interactiveMode Never, IfAvailable or Always")),
    };
    let variable = |item: &Fields| {
        let name = item.text("name")?.ok_or_else(|| needs("a name for each item of env"))?;
        Ok((name, item.text("value")?.unwrap_or_default()))
    };
    Ok(Plugin {
        // A bare name is looked up in PATH.
        command: if command.contains('/') {
            files::beside(fields.directory, &command)
        } else {
            command.into()
        },
        arguments: fields.texts("args")?,
        variables: fields.mappings("env")?.iter().map(variable).collect::<Result<_, String>>()?,
        api_version,
        install_hint: fields.text("installHint")?,
        wants_cluster: fields.flag("provideClusterInfo")?,
        needs_terminal,
    })
}

/// Refreshing would use up a one-time refresh token, and so mean rewriting the kubeconfig.
fn id_token(provider: &Fields) -> Result<String, String> {
    let place = &provider.place;
    if provider.text("name")?.as_deref() != Some("oidc") {
        return Err(format!("{place} is not oidc, the only one that kubectl still has; use an exec plugin"));
    }
    let token = provider.mapping("config")?.map(|config| config.text("id-token")).transpose()?.flatten();

    token.ok_or_else(|| format!("{place} has no id-token; run any kubectl command to fetch one"))
}
