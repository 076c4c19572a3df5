//! Which updates the API server sends to a webhook, and finding an object that it would send.

use std::time::Duration;

use http::{HeaderValue, Method, StatusCode, header};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::cluster::{Look, Projection, Query, escape};
use health::object::kinds::{CRD, NAMESPACE, is_custom_group};
use health::object::selector::{self, Selector};
use health::object::{Object, items, string, strings};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/// What a wildcard stands for: kinds that are small, and that every cluster has.
const COMMON: [(&str, &str); 6] = [
    ("", "configmaps"),
    ("", "serviceaccounts"),
    ("", "namespaces"),
    ("", "services"),
    ("apps", "deployments"),
    ("", "pods"),
];
const PAGE: usize = 20;
const MOST_NAMESPACES: usize = 3;
const LIST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    /// Those for UPDATE.
    rules: Vec<Value>,
    namespace_selector: Value,
    object_selector: String,
    /// With `matchConditions`, which we do not evaluate, an accepted update may have called nothing.
    pub is_certain: bool,
}

/// A resource that one of the rules covers.
pub struct GuardedResource<'a> {
    scope: &'a Coverage,
    rule: &'a Value,
    group: String,
    plural: String,
}

/// An object that exists.
pub struct Sample {
    pub path: String,
    /// `configmaps shop/settings`.
    pub label: String,
}

impl Coverage {
    /// None if no dry run of an update can show that the call fails.
    pub fn of(hook: &Value) -> Option<Self> {
        let rules = items(&hook["rules"]).iter().filter(|rule| covers(&rule["operations"], "UPDATE"));
        let scope = Self {
            rules: rules.cloned().collect(),
            namespace_selector: hook["namespaceSelector"].clone(),
            object_selector: selector::written(&hook["objectSelector"]),
            is_certain: items(&hook["matchConditions"]).is_empty(),
        };
        let takes_dry_runs = ["None", "NoneOnDryRun"].contains(&string(&hook["sideEffects"]));
        (takes_dry_runs && hook["failurePolicy"] != "Ignore" && !scope.rules.is_empty()).then_some(scope)
    }

    /// Only Kubernetes' own and those of CRDs: an aggregated API need not honour a dry run.
    pub async fn resources(&self, cx: &Look<'_>) -> Vec<GuardedResource<'_>> {
        let mut resources: Vec<GuardedResource> = Vec::new();
        for rule in &self.rules {
            // `pods/*` covers pods too, while `pods/status` does not.
            let plurals = strings(&rule["resources"]).map(|name| name.strip_suffix("/*").unwrap_or(name));
            let plurals: Vec<_> = plurals.filter(|name| !name.contains('/')).collect();
            let groups = || strings(&rule["apiGroups"]);
            let named = groups().filter(|group| *group != "*" && !is_custom_group(group));
            let named = named.flat_map(|group| plurals.iter().map(move |plural| (group, *plural)));
            let mut known: Vec<_> = named.chain(COMMON).map(|(g, p)| (g.to_owned(), p.to_owned())).collect();
            if groups().any(|group| is_custom_group(group) || (group == "*" && !plurals.contains(&"*"))) {
                let names = cx.view(&Query::all(&CRD), &Projection::new(|_| ()).metadata_only()).await;
                let names = names
                    .iter()
                    .flat_map(|names| names.iter().filter_map(|(key, ())| key.name.split_once('.')));
                known.extend(names.map(|(plural, group)| (group.to_owned(), plural.to_owned())));
            }
            for (group, plural) in known {
                let is_covered = covers(&rule["apiGroups"], &group)
                    && plurals.iter().any(|name| *name == "*" || *name == plural);
                // The API server calls no webhook for admission's own kinds.
                let is_barred =
                    ["*", "secrets"].contains(&&*plural) || group == "admissionregistration.k8s.io";
                let is_new = resources.iter().all(|other| (&other.group, &other.plural) != (&group, &plural));
                if is_covered && !is_barred && is_new {
                    resources.push(GuardedResource { scope: self, rule, group, plural });
                }
            }
        }
        resources
    }

    /// The namespaces that are known to match, and whether one does. Names need no right to read them.
    async fn namespaces(&self, cx: &Look<'_>) -> (Vec<String>, Option<Selector>) {
        let (selector, written) = (&self.namespace_selector, selector::written(&self.namespace_selector));
        let (labels, expressions) =
            (selector["matchLabels"].as_object(), items(&selector["matchExpressions"]));
        let keys = labels.into_iter().flatten().map(|(key, _)| key.as_str());
        if keys.chain(expressions.iter().map(|each| string(&each["key"]))).all(|key| key == NAME_LABEL) {
            let names = expressions.iter().flat_map(|each| strings(&each["values"]));
            let names = names.chain(selector["matchLabels"][NAME_LABEL].as_str()).map(str::to_owned);
            return (names.collect(), Some(Selector::parse(&written).unwrap_or_default()));
        }
        let view = cx
            .view(&Query::all(&NAMESPACE).labelled(written), &Projection::new(|_| ()).metadata_only())
            .await;
        (view.iter().flat_map(|view| view.iter().map(|(key, ())| key.name.clone())).collect(), None)
    }
}

impl GuardedResource<'_> {
    /// `home` is a namespace in which a user with narrow rights may have some.
    pub async fn sample(&self, cx: &Look<'_>, home: &str) -> Option<Sample> {
        let limit = LIST_TIMEOUT + cx.client().round_trip() * 12;
        timeout(limit, self.search(cx, home)).await.ok()?
    }

    async fn search(&self, cx: &Look<'_>, home: &str) -> Option<Sample> {
        let (root, (known, by_name)) = tokio::join!(self.root(cx), self.scope.namespaces(cx));
        let root = root?;
        let is_selected = |namespace: &str| match &by_name {
            Some(selector) => selector.matches(&json!({NAME_LABEL: namespace})),
            None => known.iter().any(|name| name == namespace),
        };
        let is_sent = |object: &Object| match object.namespace() {
            "" if self.rule["scope"] == "Namespaced" => false,
            "" => self.plural != "namespaces" || is_selected(object.name()),
            namespace => self.rule["scope"] != "Cluster" && is_selected(namespace),
        };
        let namespaces =
            [home].into_iter().chain(known.iter().map(String::as_str).filter(|name| *name != home));
        let namespaces =
            namespaces.filter(|name| !name.is_empty() && is_selected(name)).take(MOST_NAMESPACES);
        for namespace in [""].into_iter().chain(namespaces) {
            let (plural, labels) = (&self.plural, escape(&self.scope.object_selector));
            let url = format!("{}/{plural}?limit={PAGE}&labelSelector={labels}", within(&root, namespace));
            let (code, page) = get(cx, &url, METADATA_LIST).await?;
            let mut objects = items(&page["items"]).iter().map(Object);
            if let Some(object) = objects.find(|object| !object.is_deleted() && is_sent(object)) {
                let (namespace, name) = (object.namespace(), object.name());
                return Some(Sample {
                    path: format!("{}/{plural}/{}", within(&root, namespace), escape(name)),
                    label: format!("{plural} {}", format!("{namespace}/{name}").trim_start_matches('/')),
                });
            }
            let has_more = code == StatusCode::FORBIDDEN || !string(&page["metadata"]["continue"]).is_empty();
            if namespace.is_empty() && !has_more {
                break;
            }
        }
        None
    }

    /// The path of a version that is served, and that the rule covers.
    async fn root(&self, cx: &Look<'_>) -> Option<String> {
        let (group, versions) = (&self.group, &self.rule["apiVersions"]);
        if group.is_empty() {
            return covers(versions, "v1").then(|| "/api/v1".to_owned());
        }
        let version = match strings(versions).collect::<Vec<_>>()[..] {
            [only] if only != "*" => only.to_owned(),
            _ => {
                let (_, served) = get(cx, &format!("/apis/{}", escape(group)), "application/json").await?;
                let served = items(&served["versions"]).iter().map(|each| string(&each["version"]));
                served.into_iter().find(|version| covers(versions, version))?.to_owned()
            }
        };
        Some(format!("/apis/{}/{}", escape(group), escape(&version)))
    }
}

fn covers(list: &Value, wanted: &str) -> bool {
    strings(list).any(|each| each == "*" || each == wanted)
}

fn within(root: &str, namespace: &str) -> String {
    if namespace.is_empty() { root.to_owned() } else { format!("{root}/namespaces/{}", escape(namespace)) }
}

async fn get(cx: &Look<'_>, url: &str, accept: &'static str) -> Option<(StatusCode, Value)> {
    let mut request = cx.client().request(Method::GET, url).ok()?;
    request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(accept));
    let reply = cx.client().call(request).await.ok()?;
    Some((reply.code, serde_json::from_slice(&reply.body).ok()?))
}
