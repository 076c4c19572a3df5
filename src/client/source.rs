//! The order in which settings are looked for.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::kubeconfig::Kubeconfig;
use super::options::Options;
use super::profile::{Cluster, Pem, Profile, User};
use super::{Error, files, misplaced};
use crate::client::Kubeconfig as Named;

const K3S: &str = "etc/rancher/k3s/k3s.yaml";
const DISTRIBUTIONS: [&str; 3] = [K3S, "etc/rancher/rke2/rke2.yaml", "etc/kubernetes/admin.conf"];
const SERVICE_ACCOUNT: &str = "var/run/secrets/kubernetes.io/serviceaccount";

pub fn find(options: &Options, environment: &Environment) -> Result<Profile, Error> {
    let only_options =
        || Profile { source: "the host option".into(), user: User::anonymous(), ..Profile::default() };
    match &options.given.kubeconfig {
        Some(Named::Inline(value)) => {
            return inline(Kubeconfig::from_value(value, Path::new("")), options);
        }
        Some(Named::Path(path)) if !path.as_os_str().is_empty() => {
            return named(path, options, environment);
        }
        _ => {}
    }
    if options.suffice() && options.given.context.as_deref().is_none_or(str::is_empty) {
        return Ok(only_options());
    }
    if let Some(list) = environment.first_of(&["K8S_AUTH_KUBECONFIG", "KUBECONFIG"]) {
        return named(Path::new(list), options, environment);
    }

    let home = environment.get("HOME").map(|home| Path::new(home).join(".kube/config"));
    let usual: Vec<PathBuf> =
        home.into_iter().chain(DISTRIBUTIONS.map(|path| environment.file(path))).collect();
    let mut hidden = None;
    for path in &usual {
        // In someone else's home there may be no such directory at all.
        if let Some(Err(error)) = path.parent().map(Path::metadata)
            && error.kind() == ErrorKind::PermissionDenied
        {
            hidden.get_or_insert_with(|| files::unreadable("kubeconfig", path, &error));
            continue;
        }
        match merged(std::slice::from_ref(path), options) {
            Err(Error::NotYet(_)) => {}
            found => return undisputed(found?, options, environment),
        }
    }
    if options.context.is_none() {
        if let Some(profile) = in_cluster(environment) {
            return Ok(profile);
        }
        if options.host.is_some() {
            return Ok(only_options());
        }
    }
    Err(Error::Invalid(hidden.unwrap_or_else(|| {
        format!(
            "no kubeconfig found at {}, and no service account: \
             name one with the kubeconfig option or KUBECONFIG, and it is waited for",
            list(&usual, ", ")
        )
    })))
}

/// `k3s kubectl` prefers its own file to `~/.kube/config`, and kubernetes.core the pod's service account.
/// If either leads elsewhere, the tasks beside ours may have changed another cluster than we would check.
fn undisputed(profile: Profile, options: &Options, environment: &Environment) -> Result<Profile, Error> {
    if options.host.is_some() {
        return Ok(profile);
    }
    let rivals = [
        ("`k3s kubectl`", merged(&[environment.file(K3S)], options).ok()),
        ("kubernetes.core", in_cluster(environment).filter(|_| options.context.is_none())),
    ];
    for (tool, rival) in rivals {
        if let Some(rival) = rival.filter(|rival| !is_same_cluster(&profile.cluster, &rival.cluster)) {
            return Err(Error::Invalid(format!(
                "no kubeconfig is named, and the defaults lead to different clusters: {} to one, and {}, \
                 which {tool} would take, to another. Set the kubeconfig option or KUBECONFIG",
                profile.source, rival.source
            )));
        }
    }
    Ok(profile)
}

/// A copy of a kubeconfig often has another address of the same cluster, but the same CA.
fn is_same_cluster(one: &Cluster, other: &Cluster) -> bool {
    let certificates = |cluster: &Cluster| {
        let pem = cluster.authority.as_ref().and_then(|authority| authority.load().ok());
        let text = String::from_utf8_lossy(&pem.unwrap_or_default()).replace(char::is_whitespace, "");
        let blocks = text.split("-----BEGINCERTIFICATE-----").skip(1);
        HashSet::<String>::from_iter(blocks.filter_map(|block| Some(block.split_once('-')?.0.to_owned())))
    };
    let address = |cluster: &Cluster| cluster.server.trim_end_matches('/').replace("localhost", "127.0.0.1");
    address(one) == address(other) || !certificates(one).is_disjoint(&certificates(other))
}

fn inline(config: Result<Kubeconfig, String>, options: &Options) -> Result<Profile, Error> {
    let source = "the kubeconfig option";
    let profile = config.and_then(|config| config.select(source, options));
    profile.map_err(|problem| Error::Invalid(format!("{source}: {problem}")))
}

/// A path, a list of paths, or the text of a kubeconfig as `lookup('file')` gives it.
fn named(name: &Path, options: &Options, environment: &Environment) -> Result<Profile, Error> {
    let text = name.to_string_lossy();
    if misplaced::is_document(&text) && !name.exists() {
        let config = Kubeconfig::from_bytes(text.as_bytes(), Path::new(""));
        return inline(config.map_err(|error| error.to_string()), options);
    }
    let name = if text.ends_with('\n') { Path::new(text.trim_end()) } else { name };
    if misplaced::is_content(text.trim_end()) && !name.exists() {
        return Err(Error::Invalid(
            "kubeconfig must be a path, a mapping or YAML text; is it still in base64?".into(),
        ));
    }
    let whole = environment.expand(name);
    if whole.exists() {
        return merged(&[whole], options);
    }
    let paths = std::env::split_paths(name).filter(|path| !path.as_os_str().is_empty());
    let paths: Vec<PathBuf> = paths.map(|path| environment.expand(&path)).collect();
    if paths.is_empty() {
        return Err(Error::Invalid(format!("the kubeconfig list {text:?} names no file")));
    }
    merged(&paths, options)
}

/// As in kubectl, missing files are passed over and the first file to say something wins.
fn merged(paths: &[PathBuf], options: &Options) -> Result<Profile, Error> {
    let mut config = Kubeconfig::default();
    let mut read = Vec::new();
    for path in paths {
        let bytes = match files::read(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                continue;
            }
            bytes => bytes.map_err(|error| Error::Invalid(files::unreadable("kubeconfig", path, &error)))?,
        };
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let next = Kubeconfig::from_bytes(&bytes, absolute.parent().unwrap_or(&absolute));
        config.merge(next.map_err(|error| Error::Invalid(error.in_file(path)))?);
        read.push(path.clone());
    }
    if read.is_empty() {
        // A secret with colons in it must not be shown piece by piece.
        let is_secret = paths.iter().any(|path| !misplaced::is_quotable_path(path));
        let names = if is_secret { misplaced::NOT_SHOWN.to_owned() } else { list(paths, ":") };
        return Err(Error::NotYet(format!("kubeconfig {names} does not exist")));
    }
    let source = list(&read, ":");
    if config.is_empty() && options.host.is_none() {
        return Err(Error::NotYet(format!("kubeconfig {source} is empty")));
    }
    config.select(&source, options).map_err(|problem| Error::Invalid(format!("{source}: {problem}")))
}

fn list(paths: &[PathBuf], separator: &str) -> String {
    paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(separator)
}

fn in_cluster(environment: &Environment) -> Option<Profile> {
    let host = environment.get("KUBERNETES_SERVICE_HOST")?;
    let port = environment.get("KUBERNETES_SERVICE_PORT")?;
    let account = environment.file(SERVICE_ACCOUNT);
    let token_file = Some(account.join("token")).filter(|path| path.is_file())?;
    let namespace = (environment.get("POD_NAMESPACE").map(str::to_owned))
        .or_else(|| Some(std::fs::read_to_string(account.join("namespace")).ok()?.trim().to_owned()));
    let authority = Some(account.join("ca.crt")).filter(|path| path.exists());
    Some(Profile {
        source: "in-cluster service account".into(),
        namespace: namespace.filter(|name| !name.is_empty()),
        cluster: Cluster {
            server: if host.contains(':') {
                format!("https://[{host}]:{port}")
            } else {
                format!("https://{host}:{port}")
            },
            authority: authority.map(|path| Pem::File("the CA", path)),
            ..Cluster::default()
        },
        user: User {
            name: "the pod's service account".into(),
            token_file: Some(token_file),
            ..User::default()
        },
        warnings: Vec::new(),
    })
}
