//! The pods that outlive their workload: the garbage collector deletes them later, and they take time to stop.

use serde_json::Value;

use super::still_present;
use crate::cluster::{Fault, Look, Projection, Query};
use crate::options::objects::Declaration;
use health::object::kinds::{POD, group_of, is_custom_group};
use health::object::selector::{self, Selector};
use health::object::{Object, string};
use health::verdict::{Verdict, reason};
use text::count;

/// How to know a workload's pods once it is gone.
pub struct Workload {
    kind: String,
    selector: Selector,
}

#[derive(Clone, PartialEq)]
struct Pod {
    labels: Value,
    /// None if it was orphaned.
    controller_kind: Option<String>,
    /// The name of the controller that created it.
    creator: String,
    verdict: Verdict,
}

impl Pod {
    fn of(value: &Value) -> Self {
        let pod = Object(value);
        let generated_from = string(&pod.metadata()["generateName"]).trim_end_matches('-');
        Self {
            labels: pod.metadata()["labels"].clone(),
            controller_kind: pod.controller().map(|owner| string(&owner["kind"]).to_owned()),
            creator: pod.controller().map_or(generated_from, |owner| string(&owner["name"])).to_owned(),
            verdict: still_present(value),
        }
    }
}

impl Workload {
    pub fn of(object: &Declaration) -> Option<Self> {
        let kind = object.kind.built_in().map_or(&*object.kind.kind, |kind| &kind.name);
        let selector = match (group_of(object.kind.api_version.as_deref()?), kind) {
            ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet") => {
                selector::written(&object.value()["spec"]["selector"])
            }
            ("batch", "Job" | "CronJob") => "job-name".to_owned(),
            ("", "ReplicationController") => String::new(),
            (group, _) if is_custom_group(group) => String::new(),
            _ => return None,
        };
        Some(Self { kind: kind.to_owned(), selector: Selector::parse(&selector).unwrap_or_default() })
    }

    /// A selector may also match the pods of another workload, so the names must fit too.
    fn ran(&self, name: &str, pod: &Pod) -> bool {
        let (stem, suffix) = pod.creator.rsplit_once('-').unwrap_or_default();
        let (controller_kind, is_named_after_it) = match self.kind.as_str() {
            "Deployment" => ("ReplicaSet", stem == name),
            "CronJob" => ("Job", stem == name && suffix.parse::<u64>().is_ok()),
            kind => (kind, pod.creator == name),
        };
        is_named_after_it
            && pod.controller_kind.as_ref().is_none_or(|kind| kind == controller_kind)
            && self.selector.matches(&pod.labels)
    }

    /// None if the workload of this name has no pod left.
    pub async fn remaining_pods(
        &self,
        cx: &Look<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Verdict>, Fault> {
        let projection = Projection::new(Pod::of).metadata_only();
        let pods = match cx.view_if_allowed("pods", &Query::within(&POD, namespace), &projection).await? {
            Ok(pods) => pods,
            Err(caveat) => {
                return Ok(Some(Verdict::ready(reason::ABSENT, "it is gone").with_caveats([caveat])));
            }
        };
        let own = Vec::from_iter(pods.iter().filter(|(_, pod)| self.ran(name, pod)));
        Ok(own.first().map(|(key, pod)| {
            let left = count(own.len(), "pod");
            let message =
                format!("it is gone, but has left {left}; pod {}: {}", key.name, pod.verdict.message);
            Verdict { message, ..pod.verdict.clone() }.detail("pod", key.name.as_str())
        }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::options::objects::Objects;

    fn ran(workload: &str, controller: Option<&str>, creator: &str, app: &str) -> bool {
        let (api_version, kind) = workload.split_once(' ').unwrap();
        let spec = json!({"selector": {"matchLabels": {"app": "web"}}});
        let declared =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec});
        let owners =
            Vec::from_iter(controller.map(|kind| json!({"kind": kind, "name": creator, "controller": true})));
        let labels = json!({"app": app, "job-name": creator});
        let pod = json!({"metadata": {"generateName": format!("{creator}-"), "labels": labels, "ownerReferences": owners}});
        Workload::of(&Objects::from_definition(&declared).unwrap().items[0])
            .unwrap()
            .ran("web", &Pod::of(&pod))
    }

    #[test]
    fn a_pod_is_known_by_its_creator_and_its_labels() {
        assert!(ran("apps/v1 Deployment", Some("ReplicaSet"), "web-5d4f", "web"));
        assert!(ran("apps/v1 StatefulSet", None, "web", "web"));
        assert!(ran("batch/v1 CronJob", Some("Job"), "web-29000000", "any"));
        assert!(ran("batch/v1 Job", Some("Job"), "web", "any"));
        assert!(!ran("apps/v1 Deployment", Some("ReplicaSet"), "web-canary-5d4f", "web"));
        assert!(!ran("apps/v1 Deployment", Some("ReplicaSet"), "web-5d4f", "other"));
        assert!(!ran("apps/v1 Deployment", Some("StatefulSet"), "web-db", "web"));
        assert!(!ran("batch/v1 CronJob", Some("Job"), "web-migrate", "web"));
    }
}
