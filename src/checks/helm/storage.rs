//! Where Helm keeps its releases: a Secret or a ConfigMap for each revision, with labels that tell its state.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use base64::prelude::*;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Mutex;

use super::release::Release;
use crate::cluster::{Fault, Key, Look, Projection, Query, object_path};
use health::object::kinds::Kind;
use health::object::{Object, string};

pub const SECRET: Kind = Kind::new("v1", "Secret", "secrets", true);
pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap", "configmaps", true);

#[derive(Clone, PartialEq)]
pub struct Revision {
    pub release: Key,
    pub number: u64,
    pub status: String,
    pub created: Option<Timestamp>,
    pub store: Kind,
    /// The name of its Secret or ConfigMap.
    pub record: String,
    version: String,
}

impl Revision {
    fn of(record: &Value) -> Option<Self> {
        let (object, labels) = (Object(record), &record["metadata"]["labels"]);
        let (name, number) = (labels["name"].as_str()?, labels["version"].as_str()?.parse().ok()?);
        (object.name() == format!("sh.helm.release.v1.{name}.v{number}")).then(|| Self {
            release: Key { name: name.to_owned(), namespace: object.namespace().to_owned() },
            number,
            status: string(&labels["status"]).to_owned(),
            created: object.created(),
            store: if object.kind() == SECRET.name { SECRET } else { CONFIG_MAP },
            record: object.name().to_owned(),
            version: string(&object.metadata()["resourceVersion"]).to_owned(),
        })
    }
}

/// The newest revision of each release in one store. Only metadata is downloaded.
pub async fn newest_in(
    cx: &Look<'_>,
    store: &Kind,
    namespace: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<Revision>, Fault> {
    let labels = name.map_or("owner=helm".to_owned(), |name| format!("owner=helm,name={name}"));
    let query = Query { namespace: namespace.map(str::to_owned), ..Query::all(store) }.labelled(labels);
    let view = cx.view(&query, &Projection::filtering(Revision::of).metadata_only()).await?;
    let mut revisions = Vec::from_iter(view.values());
    revisions.sort_by_key(|revision| revision.number);
    let newest = BTreeMap::from_iter(revisions.into_iter().map(|revision| (&revision.release, revision)));
    Ok(newest.into_values().cloned().collect())
}

/// The newest revision of one release. A user needs the right to only the store that holds it.
pub async fn newest(cx: &Look<'_>, namespace: &str, name: &str) -> Result<Option<Revision>, Fault> {
    let newest_in =
        async |store: Kind| newest_in(cx, &store, Some(namespace), Some(name)).await.map(|mut all| all.pop());
    let in_secrets = newest_in(SECRET).await;
    if !in_secrets.as_ref().map_or_else(Fault::is_forbidden, Option::is_none) {
        return in_secrets;
    }
    match newest_in(CONFIG_MAP).await {
        Ok(None) => in_secrets,
        Err(fault) if fault.is_forbidden() => in_secrets,
        in_config_maps => in_config_maps,
    }
}

/// The error says why the record cannot be read.
pub type Unpacked = Result<Rc<Release>, String>;

/// Keeps each release's latest download, which may be a megabyte.
#[derive(Default)]
pub struct Storage(Mutex<HashMap<Key, (Revision, Unpacked)>>);

impl Storage {
    /// None if the revision has just been deleted, which its view will report.
    pub async fn unpack(&self, cx: &Look<'_>, revision: &Revision) -> Result<Option<Unpacked>, Fault> {
        let mut kept = self.0.lock().await;
        if let Some((_, release)) = kept.get(&revision.release).filter(|(earlier, _)| earlier == revision) {
            return Ok(Some(release.clone()));
        }
        // A list, so that no further right is needed.
        let collection = object_path(&revision.store, Some(&revision.release.namespace), None);
        let reply = cx
            .client()
            .get(&format!("{collection}?fieldSelector=metadata.name%3D{}", revision.record))
            .await?;
        let list: Value = cx.client().decode(&reply, &format!("list {}", revision.store.resource()))?;
        let Some(record) = list["items"].get(0) else {
            return Ok(None);
        };
        let mut encoded = string(&record["data"]["release"]).as_bytes().to_vec();
        if revision.store == SECRET {
            encoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        }
        let release = Release::unpack(&encoded).map(Rc::new);
        kept.insert(revision.release.clone(), (revision.clone(), release.clone()));
        Ok(Some(release))
    }

    /// The release, if its newest revision is deployed and can be read.
    pub async fn deployed(&self, cx: &Look<'_>, namespace: &str, name: &str) -> Option<Rc<Release>> {
        let revision =
            newest(cx, namespace, name).await.ok()?.filter(|newest| newest.status == "deployed")?;
        self.unpack(cx, &revision).await.ok()??.ok()
    }
}
