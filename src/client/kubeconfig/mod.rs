//! Kubeconfig files: merging them, and choosing a context.

mod entries;
mod fields;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::misplaced;
use super::options::Options;
use super::profile::{Profile, User};
use fields::Fields;
use text::yaml;

#[derive(Default)]
pub struct Kubeconfig {
    current_context: Option<String>,
    clusters: Entries,
    contexts: Entries,
    users: Entries,
}

type Entries = BTreeMap<String, Entry>;

/// Read only if it is chosen, so that a fault in another cluster's entry does no harm.
struct Entry {
    value: Value,
    /// Of the file that it came from, for relative paths.
    directory: PathBuf,
}

impl Kubeconfig {
    /// Like kubectl, this reads the first document, whatever follows it.
    pub fn from_bytes(bytes: &[u8], directory: &Path) -> Result<Self, yaml::Error> {
        let text = yaml::decode(bytes)?;
        let documents = yaml::documents(&text).or_else(|error| {
            let starts = text.match_indices("\n---").take(2).map(|(end, _)| yaml::documents(&text[..end]));
            starts.flatten().find(|found| !found.is_empty()).ok_or(error)
        })?;
        match documents.first() {
            Some(first) => Self::from_value(&first.value, directory).map_err(yaml::Error::new),
            None => Ok(Self::default()),
        }
    }

    pub fn from_value(value: &Value, directory: &Path) -> Result<Self, String> {
        let top = Fields::new(value, "a kubeconfig".into(), directory)?;
        if top.text("kind")?.is_some_and(|kind| kind != "Config") {
            return Err("this is not a kubeconfig: its kind is not Config".into());
        }
        let known = ["apiVersion", "kind", "clusters", "contexts", "users", "current-context", "preferences"];
        if value
            .as_object()
            .is_some_and(|map| !map.is_empty() && !known.iter().any(|key| map.contains_key(*key)))
        {
            return Err("this is not a kubeconfig: it has no clusters, contexts or users".into());
        }
        let entries = |list: &str, kind: &str| {
            let mut entries = Entries::new();
            for item in top.mappings(list)? {
                let name = item.text("name")?.unwrap_or_default();
                let entry = Entry { value: item.value(kind).clone(), directory: directory.to_owned() };
                if entries.insert(name.clone(), entry).is_some() {
                    return Err(format!("two {list} are named {name:?}; remove or rename one"));
                }
            }
            Ok(entries)
        };
        Ok(Self {
            current_context: top.text("current-context")?,
            clusters: entries("clusters", "cluster")?,
            contexts: entries("contexts", "context")?,
            users: entries("users", "user")?,
        })
    }

    /// Adds what `later` says and no earlier file did. Entries are taken whole, never mixed.
    pub fn merge(&mut self, later: Self) {
        self.current_context = self.current_context.take().or(later.current_context);
        for (ours, theirs) in [
            (&mut self.clusters, later.clusters),
            (&mut self.contexts, later.contexts),
            (&mut self.users, later.users),
        ] {
            for (name, entry) in theirs {
                ours.entry(name).or_insert(entry);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.clusters.is_empty() && self.contexts.is_empty() && self.users.is_empty()
    }

    pub fn select(&self, source: &str, options: &Options) -> Result<Profile, String> {
        let mut profile = Profile { source: source.into(), user: User::anonymous(), ..Profile::default() };
        let has_host = options.host.is_some();
        let name = options.context.as_deref().or(self.current_context.as_deref()).unwrap_or_default();
        let context = match find(&self.contexts, "context", name)? {
            Some(context) => context,
            None if !name.is_empty() => return Err(missing(&self.contexts, "context", name)),
            None if has_host => return Ok(profile),
            None => {
                let choice = names(&self.contexts, "context");
                return Err(format!(
                    "there is no current-context; set it, or use the context option ({choice})"
                ));
            }
        };
        profile.namespace = context.text("namespace")?;

        let cluster_name = context.text("cluster")?.unwrap_or_default();
        match find(&self.clusters, "cluster", &cluster_name)? {
            Some(cluster) => profile.cluster = entries::cluster(&cluster)?,
            None if has_host => {}
            None => {
                return Err(format!(
                    "context {name:?}: {}",
                    missing(&self.clusters, "cluster", &cluster_name)
                ));
            }
        }
        if profile.cluster.server.is_empty() && !has_host {
            return Err(format!("cluster {cluster_name:?} has no server"));
        }

        let user_name = context.text("user")?.unwrap_or_default();
        match find(&self.users, "user", &user_name)? {
            Some(user) => profile.user = entries::user(&user_name, &user)?,
            None if user_name.is_empty() => {}
            None => profile.warnings.push(format!("{source}: {}", missing(&self.users, "user", &user_name))),
        }
        Ok(profile)
    }
}

fn find<'a>(entries: &'a Entries, kind: &str, name: &str) -> Result<Option<Fields<'a>>, String> {
    entries
        .get(name)
        .map(|entry| Fields::new(&entry.value, format!("{kind} {name:?}"), &entry.directory))
        .transpose()
}

fn missing(entries: &Entries, kind: &str, name: &str) -> String {
    match text::nearest(name, entries.keys().map(String::as_str)) {
        None if misplaced::may_be_secret(name) => {
            format!("there is no {kind} {} ({})", misplaced::NOT_SHOWN, names(entries, kind))
        }
        Some(near) => format!("there is no {kind} {name:?}; did you mean {near:?}?"),
        None => format!("there is no {kind} {name:?} ({})", names(entries, kind)),
    }
}

fn names(entries: &Entries, kind: &str) -> String {
    if entries.is_empty() {
        format!("it has no {kind}s")
    } else {
        format!("it has {}", text::some_of(entries.keys().map(|name| format!("{name:?}")), 8))
    }
}
