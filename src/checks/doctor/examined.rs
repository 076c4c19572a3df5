//! What `doctor` keeps of one object. Nothing here does I/O.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::causes::Assessment;
use health::object::kinds::{group_of, is_custom_group};
use health::object::{Object, integer, string, strings, time};
use health::rules::{self, Manages};
use health::verdict::Status;
use health::{Facts, Judge};

/// How long a kubelet may take to remove a pod after its grace period.
const POD_REMOVAL: SignedDuration = SignedDuration::from_secs(10);
/// How long the garbage collector may take to remove a finished Job with its pods.
const JOB_REMOVAL: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, PartialEq)]
pub struct Examined {
    /// None if it is plainly healthy.
    pub assessment: Option<Box<Assessment>>,
    pub attempt: Option<Box<Attempt>>,
    /// What stands for it in a baseline, if its own name is generated.
    pub workload: Option<String>,
    pub unready_pods: u64,
    /// It is being deleted, and until then that is normal.
    pub terminates_by: Option<Timestamp>,
}

/// One of the objects that a CronJob or a custom resource makes, and may have gone on without.
#[derive(Clone, PartialEq)]
pub struct Attempt {
    /// `CronJob shop/backup`.
    pub owner: String,
    pub created: Option<Timestamp>,
    pub is_scheduled: bool,
    /// Whether it takes the place of the earlier ones.
    pub supersedes: bool,
}

impl Examined {
    /// None for an object that its owner's verdict covers.
    pub fn of(value: &Value, judge: &Judge, facts: Facts) -> Option<Self> {
        let object = Object(value);
        // Not every operator marks itself as the controller of its own kinds.
        let controller = if is_custom_group(object.group()) { object.owner() } else { object.controller() };
        let owner_kind =
            controller.map(|owner| (group_of(string(&owner["apiVersion"])), string(&owner["kind"])));
        if owner_kind.is_some_and(|owner_kind| is_covered(object, owner_kind)) {
            return None;
        }
        let assessment = Assessment::of(value, judge, facts);
        let status = assessment.verdict.status;
        let owner = controller.map(|owner| label(string(&owner["kind"]), object, string(&owner["name"])));
        let is_scheduled = owner_kind == Some(("batch", "CronJob"));
        let is_operated =
            owner_kind.is_some_and(|(group, _)| is_custom_group(group)) && is_custom_group(object.group());
        let attempt = owner.clone().filter(|_| is_scheduled || is_operated).map(|owner| {
            let supersedes = status == Status::Ready || (is_scheduled && status == Status::Failed);
            Box::new(Attempt { owner, created: object.created(), is_scheduled, supersedes })
        });
        let is_healthy =
            status == Status::Ready && !assessment.is_provisional && assessment.verdict.caveats.is_empty();
        Some(Self {
            assessment: (!is_healthy).then(|| Box::new(assessment)),
            attempt,
            workload: workload(object, owner).filter(|_| !is_healthy),
            unready_pods: unready_pods(object),
            terminates_by: terminates_by(object),
        })
    }
}

fn is_covered(object: Object, (group, kind): (&str, &str)) -> bool {
    match rules::of(group, kind).manages {
        Manages::Pods => object.is("", "Pod"),
        Manages::ReplicaSets => object.is("apps", "ReplicaSet"),
        // A Certificate's verdict names its CertificateRequest, Order or Challenge, and their solver.
        _ => matches!(group, "cert-manager.io" | "acme.cert-manager.io"),
    }
}

fn label(kind: &str, beside: Object, name: &str) -> String {
    match beside.namespace() {
        "" => format!("{kind} {name}"),
        namespace => format!("{kind} {namespace}/{name}"),
    }
}

fn workload(object: Object, owner: Option<String>) -> Option<String> {
    let prefix = object.metadata()["generateName"].as_str();
    let is_replaced = prefix.is_some() || matches!(object.kind(), "Pod" | "ReplicaSet" | "Job");
    // A static pod belongs to its Node, and keeps its name.
    let is_static = object.controller().is_some_and(|owner| owner["kind"] == "Node");
    owner
        .filter(|_| is_replaced && !is_static)
        .or_else(|| Some(label(object.kind(), object, &format!("{}*", prefix?))))
}

fn unready_pods(object: Object) -> u64 {
    let unready = match (object.group(), object.kind()) {
        ("apps", "DaemonSet") => object.count("desiredNumberScheduled") - object.count("numberReady"),
        ("apps", _) => integer(&object.spec()["replicas"]).unwrap_or(1) - object.count("readyReplicas"),
        _ => 0,
    };
    unready.try_into().unwrap_or(0)
}

fn terminates_by(object: Object) -> Option<Timestamp> {
    // A pod's is the end of its grace period.
    let deadline = time(&object.metadata()["deletionTimestamp"])?;
    let is_held =
        strings(&object.metadata()["finalizers"]).any(|name| name != "batch.kubernetes.io/job-tracking");
    let is_finished = ["Complete", "Failed"].iter().any(|name| object.true_condition(name).is_some());
    let allowance = match (object.group(), object.kind()) {
        ("", "Pod") if is_held => SignedDuration::ZERO,
        ("", "Pod") => POD_REMOVAL,
        ("batch", "Job") if is_finished => JOB_REMOVAL,
        _ => return None,
    };
    deadline.checked_add(allowance).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::object;

    fn examined(kind: &str, metadata: &str, rest: &str) -> Option<Examined> {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        let text = format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a, namespace: shop, {metadata}}}, {rest}}}"
        );
        Examined::of(&object(&text), &Judge::default(), Facts::default())
    }

    fn owned_by(owner: &str) -> String {
        let (api_version, kind) = owner.split_once(' ').unwrap();
        format!("ownerReferences: [{{apiVersion: {api_version}, kind: {kind}, name: b, controller: true}}]")
    }

    #[test]
    fn a_generated_name_gives_way_to_the_owner() {
        let workload = |kind, metadata: &str| examined(kind, metadata, "").unwrap().workload;
        assert_eq!(workload("v1 Pod", &owned_by("example.com/v1 Db")).unwrap(), "Db shop/b");
        assert_eq!(workload("batch/v1 Job", &owned_by("batch/v1 CronJob")).unwrap(), "CronJob shop/b");
        assert_eq!(workload("v1 Pod", "generateName: run-").unwrap(), "Pod shop/run-*");
        assert_eq!(workload("v1 Pod", &owned_by("v1 Node")), None);
        assert_eq!(workload("apps/v1 Deployment", &owned_by("example.com/v1 Db")), None);
    }

    #[test]
    fn what_its_owner_explains_is_left_out() {
        assert!(examined("v1 Pod", &owned_by("apps/v1 ReplicaSet"), "").is_none());
        assert!(
            examined("acme.cert-manager.io/v1 Order", &owned_by("cert-manager.io/v1 CertificateRequest"), "")
                .is_none()
        );
    }

    #[test]
    fn only_a_pod_or_a_finished_job_may_take_its_time_to_go() {
        let deleted = "deletionTimestamp: '2026-03-01T12:00:00Z'";
        let by = |kind, metadata: &str, rest| {
            examined(kind, metadata, rest).unwrap().terminates_by.map(|at| at.to_string())
        };
        assert_eq!(by("v1 Pod", deleted, "").unwrap(), "2026-03-01T12:00:10Z");
        assert_eq!(
            by("v1 Pod", &format!("{deleted}, finalizers: [a.b/c]"), "").unwrap(),
            "2026-03-01T12:00:00Z"
        );
        let complete = "status: {conditions: [{type: Complete, status: 'True'}]}";
        assert_eq!(by("batch/v1 Job", deleted, complete).unwrap(), "2026-03-01T12:01:00Z");
        assert_eq!(by("batch/v1 Job", deleted, ""), None);
        assert_eq!(by("apps/v1 Deployment", deleted, ""), None);
    }
}
