//! The kinds that the API server lists.
//!
//! Groups are asked one by one, so that a broken APIService spoils only its own.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use http::{HeaderValue, Method, StatusCode, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::query::version_path;
use super::{Client, Fault};
use health::object::kinds::{Kind, Spelling};
use health::object::{items, string};

/// Newer servers answer this with every group's resources at once.
const AGGREGATED: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const LATELY: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Served {
    pub kind: Kind,
    /// Whether it is a custom resource with a status subresource.
    pub custom_with_status: bool,
    other_names: Vec<String>,
    /// When the request began that first gave this.
    pub(super) seen_at: Instant,
}

impl Served {
    fn new(kind: Kind, has_status: bool, other_names: Vec<String>, seen_at: Instant) -> Self {
        Self { custom_with_status: has_status && kind.is_custom(), kind, other_names, seen_at }
    }

    pub(super) fn built_in(kind: &Kind) -> Self {
        Self::new(kind.clone(), false, Vec::new(), Instant::now())
    }

    /// A kind's own name goes before another's short name.
    pub(super) fn find<'a>(
        mut all: impl Iterator<Item = &'a Self> + Clone,
        spelling: &Spelling,
    ) -> Option<&'a Self> {
        let name = spelling.parts().0;
        let has_other_name =
            |served: &&Self| served.other_names.iter().any(|other| other.eq_ignore_ascii_case(name));
        all.clone().find(|served| spelling.names(&served.kind)).or_else(|| all.find(has_other_name))
    }
}

/// An answer that concurrent checks share, with the time at which it was asked for.
struct Shared<T>(Mutex<Option<(Instant, SharedResult<T>)>>);

type SharedResult<T> = Result<Rc<T>, Fault>;

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Shared<T> {
    async fn get(&self, since: Instant, fetch: impl Future<Output = SharedResult<T>>) -> SharedResult<T> {
        let mut kept = self.0.lock().await;
        if let Some((_, answer)) = kept.as_ref().filter(|(at, _)| *at >= since) {
            return answer.clone();
        }
        kept.insert((Instant::now(), Box::pin(fetch).await)).1.clone()
    }

    fn was_asked_lately(&self) -> bool {
        self.0.try_lock().ok().is_none_or(|kept| kept.as_ref().is_some_and(|(at, _)| at.elapsed() < LATELY))
    }
}

type Kinds = Rc<Vec<Served>>;
/// An API version, with its kinds if they came along.
type Version = (String, Option<Kinds>);

#[derive(Default)]
pub struct Catalogue {
    versions: Shared<Vec<Version>>,
    /// The last list of versions with its ETag, since it can be large and is asked for often.
    tagged: RefCell<Option<(HeaderValue, Rc<Vec<Version>>)>>,
    kinds: RefCell<HashMap<String, Rc<Shared<Vec<Served>>>>>,
    /// These never change.
    core_kinds: RefCell<Option<Kinds>>,
}

impl Catalogue {
    /// How many API versions are being asked for, each by a request of its own.
    pub fn busy_versions(&self) -> usize {
        self.kinds.borrow().values().filter(|shared| shared.was_asked_lately()).count()
    }

    /// The kinds of each API version that is wanted, best first, and the faults of the rest.
    pub async fn kinds(
        &self,
        client: &Client,
        is_wanted: &dyn Fn(&str) -> bool,
        since: Instant,
    ) -> Result<(Vec<Kinds>, Vec<Fault>), Fault> {
        let versions = self.versions.get(since, self.fetch_versions(client)).await?;
        let wanted = versions.iter().filter(|(version, _)| is_wanted(version));
        let answers = join_all(wanted.map(async |(version, kinds)| match kinds {
            Some(kinds) => Ok(Rc::clone(kinds)),
            None => self.kinds_of(client, version, since).await,
        }))
        .await;
        Ok((
            answers.iter().flatten().cloned().collect(),
            answers.into_iter().filter_map(Result::err).collect(),
        ))
    }

    /// What has become of a kind that was served.
    pub async fn again(&self, client: &Client, kind: &Kind, since: Instant) -> Result<Option<Served>, Fault> {
        let kinds = self.kinds_of(client, &kind.api_version, since).await?;
        Ok(kinds.iter().find(|served| served.kind.plural == kind.plural).cloned())
    }

    pub async fn kinds_of(&self, client: &Client, api_version: &str, since: Instant) -> Result<Kinds, Fault> {
        let is_core = api_version == "v1";
        if let Some(kinds) = self.core_kinds.borrow().clone().filter(|_| is_core) {
            return Ok(kinds);
        }
        let shared = Rc::clone(self.kinds.borrow_mut().entry(api_version.to_owned()).or_default());
        let kinds = shared.get(since, fetch_kinds(client, api_version)).await?;
        if is_core {
            self.core_kinds.replace(Some(Rc::clone(&kinds)));
        }
        Ok(kinds)
    }

    async fn fetch_versions(&self, client: &Client) -> SharedResult<Vec<Version>> {
        const ACTION: &str = "get the list of API groups";
        let (began, tagged) = (Instant::now(), self.tagged.borrow().clone());
        let mut request = client.request(Method::GET, "/apis")?;
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(AGGREGATED));
        request.headers_mut().extend(tagged.iter().map(|(tag, _)| (header::IF_NONE_MATCH, tag.clone())));
        let (reply, tag) = client.call_with_tag(request).await?;
        if let Some((_, versions)) = tagged.filter(|_| reply.code == StatusCode::NOT_MODIFIED) {
            return Ok(versions);
        }
        let answer: Value = client.decode(&reply, ACTION)?;
        let mut versions = vec![("v1".to_owned(), None)];
        if answer["kind"] == "APIGroupDiscoveryList" {
            versions
                .extend(items(&answer["items"]).iter().flat_map(|group| aggregated_versions(group, began)));
        } else {
            for mut group in client.decode::<APIGroupList>(&reply, ACTION)?.groups {
                group.versions.sort_by_key(|version| Some(version) != group.preferred_version.as_ref());
                versions.extend(group.versions.into_iter().map(|version| (version.group_version, None)));
            }
        }
        // Every API server has groups, so an answer without any is not one's.
        if versions.len() == 1 {
            return Err(client.garbled(ACTION));
        }
        let versions = Rc::new(versions);
        self.tagged.replace(tag.map(|tag| (tag, Rc::clone(&versions))));
        Ok(versions)
    }
}

fn kind(api_version: &str, name: &str, plural: &str, namespaced: bool) -> Kind {
    let [api_version, name, plural] = [api_version, name, plural].map(|text| text.to_owned().into());
    Kind { api_version, name, plural, namespaced }
}

fn aggregated_versions(group: &Value, seen_at: Instant) -> impl Iterator<Item = Version> {
    items(&group["versions"]).iter().map(move |version| {
        let api_version = format!("{}/{}", string(&group["metadata"]["name"]), string(&version["version"]));
        let kinds = items(&version["resources"]).iter().map(|resource| {
            let (name, plural) = (string(&resource["responseKind"]["kind"]), string(&resource["resource"]));
            let other_names = items(&resource["shortNames"]).iter().chain([&resource["singularResource"]]);
            Served::new(
                kind(&api_version, name, plural, resource["scope"] == "Namespaced"),
                items(&resource["subresources"]).iter().any(|sub| sub["subresource"] == "status"),
                other_names.map(|name| string(name).to_owned()).collect(),
                seen_at,
            )
        });
        let kinds = (version["freshness"] != "Stale").then(|| Rc::new(kinds.collect()));
        (api_version, kinds)
    })
}

async fn fetch_kinds(client: &Client, api_version: &str) -> Result<Kinds, Fault> {
    let seen_at = Instant::now();
    let reply = client.get(&version_path(api_version)).await?;
    if reply.code == StatusCode::NOT_FOUND && api_version != "v1" {
        return Ok(Rc::default());
    }
    let action = format!("get the kinds of {api_version}");
    let list: APIResourceList = client.decode(&reply, &action)?;
    if list.group_version.is_empty() {
        return Err(client.garbled(&action));
    }
    let kinds = list.resources.iter().filter(|resource| !resource.name.contains('/')).map(|resource| {
        Served::new(
            kind(api_version, &resource.kind, &resource.name, resource.namespaced),
            list.resources.iter().any(|other| other.name.strip_suffix("/status") == Some(&resource.name)),
            resource.short_names.iter().flatten().chain([&resource.singular_name]).cloned().collect(),
            seen_at,
        )
    });
    Ok(Rc::new(kinds.collect()))
}
