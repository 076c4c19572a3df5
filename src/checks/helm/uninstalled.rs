//! `helm` with `state: absent`: the release is uninstalled, and its objects and their pods are gone.
//!
//! Helm deletes its record without waiting for them. Unless the record was seen, they must be searched for.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use async_trait::async_trait;
use futures::future::join_all;
use serde_json::Value;

use super::storage::{self, Revision, Storage};
use super::{RELEASE_NAME, RELEASE_NAMESPACE};
use crate::checks::absence::{Absence, HOOK, RESOURCE_POLICY, Remaining, kept_by};
use crate::checks::{Check, doctor, parts};
use crate::cluster::{Fault, FaultClass, Key, Look, Projection, Query};
use health::object::kinds::{self, Kind};
use health::object::{Object, string};
use health::verdict::{Caveat, Verdict, reason};
use text::some_of;

const CRON_JOB: Kind = Kind::new("batch/v1", "CronJob", "cronjobs", true);
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Pods, and what stands between them and a chart.
static WORKLOADS: [Kind; 7] = [
    kinds::DEPLOYMENT,
    kinds::STATEFUL_SET,
    kinds::DAEMON_SET,
    CRON_JOB,
    kinds::REPLICA_SET,
    kinds::JOB,
    kinds::POD,
];

/// The other built-in kinds that charts declare.
static OTHERS: [Kind; 20] = [
    kinds::API_SERVICE,
    kinds::CLAIM,
    kinds::CONFIG_MAP,
    kinds::CRD,
    kinds::DISRUPTION_BUDGET,
    kinds::INGRESS,
    kinds::INGRESS_CLASS,
    kinds::MUTATING_WEBHOOKS,
    kinds::NAMESPACE,
    kinds::SECRET,
    kinds::SERVICE,
    kinds::STORAGE_CLASS,
    kinds::VALIDATING_WEBHOOKS,
    kinds::VOLUME,
    Kind::new("v1", "ServiceAccount", "serviceaccounts", true),
    Kind::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", true),
    Kind::new(RBAC, "Role", "roles", true),
    Kind::new(RBAC, "RoleBinding", "rolebindings", true),
    Kind::new(RBAC, "ClusterRole", "clusterroles", false),
    Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings", false),
];

pub struct Uninstalled {
    release: Key,
    storage: Storage,
    /// The objects of the last revision that was seen.
    objects: RefCell<Option<(Revision, Rc<Absence>)>>,
}

/// What the search keeps of an object.
#[derive(Clone, PartialEq)]
struct Found {
    uid: String,
    /// The uid of the workload that controls it.
    controller: Option<String>,
    /// The release that its annotations name.
    release: Option<Key>,
    /// The release that its labels name, by the convention of most charts.
    instance: Option<String>,
    kept_by: Option<&'static str>,
    remaining: Remaining,
}

impl Found {
    fn of(value: &Value) -> Self {
        let (object, labels) = (Object(value), &value["metadata"]["labels"]);
        let is_workload = |owner: &&Value| {
            WORKLOADS
                .iter()
                .any(|kind| owner["kind"] == *kind.name && owner["apiVersion"] == *kind.api_version)
        };
        let release = object.annotation(RELEASE_NAME).zip(object.annotation(RELEASE_NAMESPACE));
        Self {
            uid: object.uid().to_owned(),
            controller: object.controller().filter(is_workload).map(|owner| string(&owner["uid"]).to_owned()),
            release: release
                .filter(|_| object.annotation(HOOK).is_none())
                .map(|(name, namespace)| Key { name: name.to_owned(), namespace: namespace.to_owned() }),
            instance: labels["app.kubernetes.io/instance"].as_str().map(str::to_owned),
            kept_by: kept_by(object.annotation(RESOURCE_POLICY)),
            remaining: Remaining::of(value),
        }
    }

    /// A pod does not name its release. So one whose workload is gone counts, unless it is labelled as another's.
    fn is_left_by(&self, release: &Key, existing: &HashSet<&str>) -> bool {
        match (&self.controller, &self.release) {
            (Some(controller), _) if existing.contains(controller.as_str()) => false,
            (_, Some(own)) => own == release,
            (Some(_), None) => self.instance.as_ref().is_none_or(|instance| instance.contains(&release.name)),
            (None, None) => false,
        }
    }
}

impl Uninstalled {
    pub fn new(name: &str, namespace: &str) -> Self {
        let release = Key { name: name.to_owned(), namespace: namespace.to_owned() };
        Self { release, storage: Storage::default(), objects: RefCell::default() }
    }

    async fn remember_objects(&self, cx: &Look<'_>, revision: &Revision) -> Result<(), Fault> {
        if self.objects.borrow().as_ref().is_none_or(|(known, _)| known != revision)
            && let Some(Ok(release)) = self.storage.unpack(cx, revision).await?
        {
            let objects = Absence::new(&release.objects, &self.release.namespace);
            self.objects.replace(Some((revision.clone(), Rc::new(objects))));
        }
        Ok(())
    }

    /// Looks through all namespaces, or else the release's own, by metadata alone.
    async fn search(&self, cx: &Look<'_>) -> Result<Verdict, Fault> {
        let (custom, mut caveats) = doctor::custom_kinds(cx, |_| true).await?;
        let Key { name, namespace } = &self.release;
        let projection = Projection::new(Found::of).metadata_only();
        let marked = WORKLOADS.iter().chain(&OTHERS).chain(custom.iter().map(|served| &served.kind));
        let marked = marked.map(|kind| Query::all(kind).labelled("app.kubernetes.io/managed-by=Helm"));
        let pods = Query::all(&kinds::POD).labelled(format!("app.kubernetes.io/instance={name}"));
        let own = WORKLOADS.iter().map(|kind| Query::within(kind, namespace));
        let queries = Vec::from_iter(own.chain(marked).chain([pods]));
        let results = join_all(queries.iter().map(async |query| match cx.view(query, &projection).await {
            Err(fault) if fault.is_forbidden() && query.kind.namespaced && query.namespace.is_none() => {
                cx.view(&Query { namespace: Some(namespace.clone()), ..query.clone() }, &projection).await
            }
            view => view,
        }))
        .await;

        let (mut views, mut unread) = (Vec::new(), Vec::new());
        for (Query { kind, .. }, result) in queries.iter().zip(results) {
            match result {
                Err(fault) if fault.class == FaultClass::NotServed => {}
                Err(fault) if fault.is_forbidden() || fault.message.contains("conversion webhook") => {
                    unread.extend((!unread.contains(&kind)).then_some(kind))
                }
                view => views.push((kind, view?)),
            }
        }
        let found =
            || views.iter().flat_map(|(kind, view)| view.iter().map(move |(key, found)| (kind, key, found)));
        let mut existing: HashSet<_> = found().map(|(.., found)| found.uid.as_str()).collect();
        if unread.iter().any(|kind| WORKLOADS.contains(kind)) {
            existing.extend(found().filter_map(|(.., found)| found.controller.as_deref()));
        }
        if !unread.is_empty() {
            let kinds = some_of(unread.iter().map(|kind| kind.resource()), 5);
            caveats.push(Caveat::unverified(
                "objects",
                format!("its {kinds} could not be listed, and may be left"),
            ));
        }
        // Elsewhere not every workload was listed, so a pod counts only while it is being deleted.
        let is_known = |key: &Key, found: &Found| {
            key.namespace == *namespace || found.release.is_some() || found.remaining.is_deleted
        };
        let mut seen = HashSet::new();
        let left = found().filter(|(_, key, found)| {
            is_known(key, found) && found.is_left_by(&self.release, &existing) && seen.insert(&found.uid)
        });
        let left = left.map(|(kind, key, found)| {
            parts::named(format!("{} {key}", kind.name), found.remaining.verdict(found.kept_by))
        });
        let gone = Verdict::ready(reason::ABSENT, "there is no such release, and nothing is left of it");
        Ok(parts::combine(left.collect(), gone.with_caveats(caveats)))
    }
}

#[async_trait(?Send)]
impl Check for Uninstalled {
    fn target(&self) -> String {
        self.release.to_string()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let Key { name, namespace } = &self.release;
        let newest = storage::newest(cx, namespace, name).await?;
        if let Some(revision) = &newest {
            self.remember_objects(cx, revision).await?;
        }
        let known = self.objects.borrow().as_ref().map(|(_, objects)| Rc::clone(objects));
        let installed = newest.filter(|revision| revision.status != "uninstalled").map(
            |Revision { number, status, .. }| {
                Verdict::pending(reason::STILL_PRESENT, format!("revision {number} is {status}"))
                    .hint(format!("Uninstall it, or let that finish: helm uninstall {name} -n {namespace}."))
                    .detail("revision", number)
                    .detail("release_status", status)
            },
        );
        match (installed, known) {
            // `helm uninstall --wait` waits for an object, whose finalizer is then the cause.
            (Some(mut installed), Some(objects)) if installed.details["release_status"] == "uninstalling" => {
                let left = objects.of_objects(cx).await?;
                if !left.is_ready() {
                    installed.append(&left.message);
                }
                Ok(installed)
            }
            (Some(installed), _) => Ok(installed),
            (None, Some(objects)) => objects.of_objects(cx).await,
            (None, None) => self.search(cx).await,
        }
    }
}
