//! Where Helm keeps its releases: a Secret or a ConfigMap for each revision, with labels that tell its state.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use base64::prelude::*;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::release::Release;
use crate::cluster::{Fault, Key, Look, Projection, Query, object_path};
use health::object::kinds::{CONFIG_MAP, Kind, SECRET};
use health::object::{Object, string};
use health::verdict::{Verdict, reason};

/// The label by which k3s notes the configuration that it has installed, and the annotation of its Job.
pub const CONFIG_HASH: &str = "helmcharts.helm.cattle.io/configHash";
/// How long unpacking may take before it is reported.
const UNPACKING_WAIT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub struct Revision {
    pub release: Key,
    pub number: u64,
    pub status: String,
    pub created: Option<Timestamp>,
    pub config_hash: Option<String>,
    /// The revision before, if that has failed.
    pub after_failure: Option<Box<Revision>>,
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
            config_hash: labels[CONFIG_HASH].as_str().map(str::to_owned),
            after_failure: None,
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
    let mut histories = BTreeMap::<_, Vec<_>>::new();
    revisions.into_iter().for_each(|revision| histories.entry(&revision.release).or_default().push(revision));
    let newest = histories.into_values().filter_map(|mut history| {
        let newest = history.pop()?.clone();
        let failed = history.pop().filter(|before| before.status == "failed");
        Some(Revision { after_failure: failed.cloned().map(Box::new), ..newest })
    });
    Ok(newest.collect())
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

type Unpacking = Shared<LocalBoxFuture<'static, Unpacked>>;

/// Keeps the latest downloads, which may be a megabyte each, by the namespace and name of their record.
#[derive(Default)]
pub struct Storage(Mutex<HashMap<Key, (Revision, Unpacking)>>);

impl Storage {
    /// None if the revision has just been deleted, which its view will report.
    pub async fn unpack(&self, cx: &Look<'_>, revision: &Revision) -> Result<Option<Unpacked>, Fault> {
        let Some(unpacking) = self.download(cx, revision).await? else {
            return Ok(None);
        };
        let so_far = || {
            let Revision { number, release, .. } = revision;
            let message =
                format!("revision {number} of release {release} is very large, and is still being read");
            Some(Verdict::pending(reason::NOT_CONCLUDED, message).hint("Allow more time."))
        };
        // Whatever else changes meanwhile, the next look would need the same record.
        while unpacking.peek().is_none() {
            let _ = cx.report_while(unpacking.clone(), UNPACKING_WAIT, so_far).await?;
        }
        Ok(Some(unpacking.await))
    }

    async fn download(&self, cx: &Look<'_>, revision: &Revision) -> Result<Option<Unpacking>, Fault> {
        let key = Key { name: revision.record.clone(), ..revision.release.clone() };
        let mut kept = self.0.lock().await;
        if let Some((_, unpacking)) =
            kept.get(&key).filter(|(earlier, _)| earlier.version == revision.version)
        {
            return Ok(Some(unpacking.clone()));
        }
        // A list, so that no further right is needed.
        let collection = object_path(&revision.store, Some(&key.namespace), None);
        let reply =
            cx.client().get(&format!("{collection}?fieldSelector=metadata.name%3D{}", key.name)).await?;
        let list: Value = cx.client().decode(&reply, &format!("list {}", revision.store.resource()))?;
        let Some(record) = list["items"].get(0) else {
            return Ok(None);
        };
        let mut encoded = string(&record["data"]["release"]).as_bytes().to_vec();
        if revision.store == SECRET {
            encoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        }
        // A megabyte can hold YAML that takes many seconds to read, and all checks share one thread.
        let unpacking = spawn_blocking(move || Release::unpack(&encoded))
            .map(|done| done.unwrap_or_else(|_| Err("cannot be read".to_owned())).map(Rc::new));
        let unpacking = unpacking.boxed_local().shared();
        kept.retain(|_, (other, _)| other.release != revision.release || other.number + 1 >= revision.number);
        kept.insert(key, (revision.clone(), unpacking.clone()));
        Ok(Some(unpacking))
    }

    /// The release, if its newest revision is deployed and can be read.
    pub async fn deployed(&self, cx: &Look<'_>, namespace: &str, name: &str) -> Option<Rc<Release>> {
        let read = async {
            match newest(cx, namespace, name).await?.filter(|newest| newest.status == "deployed") {
                Some(revision) => self.unpack(cx, &revision).await,
                None => Ok(None),
            }
        };
        let read = read.await;
        if read.as_ref().is_err_and(|fault| !fault.is_forbidden()) {
            cx.again_in(RETRY);
        }
        read.ok()??.ok()
    }
}
