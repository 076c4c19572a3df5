//! The DaemonSet and static pods that belong on a node are there, and ready.

mod freshness;

use serde_json::Value;

pub use self::freshness::Boot;
use super::kubelet::Answer;
use super::liveness::{History, Liveness};
use super::node_info::NodeInfo;
use super::pod_info::{MIRROR, Owner, node_of};
use super::worst_of;
use crate::causes::{Assessment, Subject, confirm_all, latest_warning, until_explained, with_cause};
use crate::cluster::{Fault, Key, Look, Projection, Query, View, clock};
use health::object::kinds::{DAEMON_SET, POD};
use health::object::{Object, items, string, time};
use health::placement::Placement;
use health::verdict::{Reason, Status, Verdict, reason};
use health::{Facts, Judge};
use text::count;

#[derive(Clone, Debug, PartialEq)]
pub struct SystemPod {
    pub key: Key,
    owner: Owner,
    /// The one by which the kubelet knows it.
    uid: String,
    is_deleted: bool,
    /// The label by which kubeadm and RKE2 mark the parts of the control plane.
    pub component: String,
    /// Those that its status says are running.
    containers: Vec<Container>,
    pub assessment: Assessment,
}

#[derive(Clone, Debug, PartialEq)]
struct Container {
    name: String,
    started: Option<jiff::Timestamp>,
    has_readiness_probe: bool,
}

impl SystemPod {
    pub fn projection(cx: &Look) -> Projection<(String, Self)> {
        Projection::keyed(cx.judge().clone(), |judge, pod| Some((node_of(pod), Self::of(pod, judge)?)))
    }

    /// A static pod from the kubelet's own list, which need not have a mirror pod in the API.
    pub fn of_kubelet(pod: &Value, judge: &Judge) -> Option<Self> {
        Object(pod).annotation("kubernetes.io/config.source").filter(|source| *source != "api")?;
        let mut mirror = pod.clone();
        mirror["apiVersion"] = "v1".into();
        mirror["kind"] = "Pod".into();
        mirror["metadata"]["annotations"][MIRROR] = Object(pod).uid().into();
        Self::of(&mirror, judge)
    }

    fn of(value: &Value, judge: &Judge) -> Option<Self> {
        let pod = Object(value);
        let owner =
            Some(Owner::of(pod)).filter(|owner| matches!(owner, Owner::DaemonSet(_) | Owner::Kubelet))?;
        let containers = items(&pod.status()["containerStatuses"]).iter().filter_map(|status| {
            let spec = items(&pod.spec()["containers"]).iter().find(|spec| spec["name"] == status["name"])?;
            Some(Container {
                name: string(&status["name"]).to_owned(),
                started: time(&status["state"].get("running")?["startedAt"]),
                has_readiness_probe: spec["readinessProbe"].is_object(),
            })
        });
        Some(Self {
            key: Key::of(value),
            owner,
            uid: pod.annotation(MIRROR).unwrap_or(pod.uid()).to_owned(),
            is_deleted: pod.is_deleted(),
            component: string(&pod.metadata()["labels"]["component"]).to_owned(),
            containers: containers.collect(),
            assessment: Assessment::of(value, judge, Facts { now: clock::now(), ..Facts::default() }),
        })
    }

    pub fn is_static(&self) -> bool {
        self.owner == Owner::Kubelet
    }

    pub fn is_probed_api_server(&self) -> bool {
        self.is_static()
            && self.component == "kube-apiserver"
            && self.containers.iter().any(|each| each.has_readiness_probe)
    }

    /// A verdict on this pod, as one on its node. A pod that has failed is replaced, so that is not final.
    pub fn blamed(&self, mut verdict: Verdict) -> Verdict {
        verdict.message = match &self.owner {
            Owner::DaemonSet(set) => {
                format!("pod {} of DaemonSet {}: {}", self.key, set.name, verdict.message)
            }
            _ => format!("static pod {}: {}", self.key, verdict.message),
        };
        verdict.status = Status::Pending;
        verdict.detail("pod", self.key.name.as_str()).detail("namespace", self.key.namespace.as_str())
    }
}

#[derive(Clone, PartialEq)]
struct DaemonSet {
    placement: Placement,
    /// The one node that its template names, if any.
    node: Option<String>,
    subject: Subject,
}

impl DaemonSet {
    /// None if it is being deleted.
    fn of(value: &Value) -> Option<Self> {
        let set = Object(value);
        let node = set.spec()["template"]["spec"]["nodeName"].as_str().map(str::to_owned);
        (!set.is_deleted()).then(|| Self { placement: Placement::of(set), node, subject: Subject::of(value) })
    }

    fn belongs_on(&self, node: &NodeInfo) -> bool {
        node.admits(&self.placement) && self.node.as_ref().is_none_or(|named| *named == node.name)
    }
}

pub async fn look(
    cx: &Look<'_>,
    node: &NodeInfo,
    pods: &[SystemPod],
    liveness: &Liveness,
    history: &History,
) -> Result<Verdict, Fault> {
    let projection = Projection::filtering(DaemonSet::of);
    let sets = cx.view_if_allowed("daemonsets", &Query::all(&DAEMON_SET), &projection).await?;
    let expected = Vec::from_iter(sets.iter().flat_map(View::iter).filter(|(_, set)| set.belongs_on(node)));
    let mut required = required(pods, &Vec::from_iter(expected.iter().map(|(key, _)| *key)));
    if let Answer::Healthy(report) = &*liveness.answer {
        // The kubelet's status is newer than a mirror pod's, but only the mirror pod has events.
        let adds_to = |own: &&SystemPod| match required.iter().find(|mirror| mirror.uid == own.uid) {
            Some(mirror) => mirror.assessment.verdict.is_ready() && !own.assessment.verdict.is_ready(),
            None => true,
        };
        required.extend(Vec::from_iter(report.static_pods.iter().filter(adds_to)));
    }

    let mut problems = Vec::new();
    let assessments = confirm_all(cx, required.iter().map(|pod| &pod.assessment)).await?;
    for (pod, assessment) in required.iter().zip(assessments).filter(|(_, each)| !each.verdict.is_ready()) {
        problems.push(explained(cx, pod, &assessment).await?);
    }
    for (key, set) in expected {
        if !pods.iter().any(|pod| pod.owner == Owner::DaemonSet(key.clone())) {
            problems.push(missing(cx, node, key, set).await?);
        }
    }
    let doubt = freshness::doubt(&required, liveness, &mut history.boot.borrow_mut(), &node.boot_id);
    if doubt.is_some() || required.iter().any(|pod| pod.is_static() && !pod.assessment.verdict.is_ready()) {
        history.ask_again_soon(cx);
    }
    let ready = match required.len() {
        0 => "no DaemonSet or static pod belongs on it".to_owned(),
        pods => format!("it has {}, all ready", count(pods, "DaemonSet or static pod")),
    };
    let verdict = worst_of(problems).or(doubt).unwrap_or_else(|| Verdict::ready(reason::READY, ready));
    Ok(verdict.with_caveats(sets.err()))
}

/// Leaves out a DaemonSet's pod that is on its way out, or that has a ready one beside it.
fn required<'a>(pods: &'a [SystemPod], expected: &[&Key]) -> Vec<&'a SystemPod> {
    let is_required = |pod: &&SystemPod| {
        let Owner::DaemonSet(set) = &pod.owner else {
            return true;
        };
        let mut others = pods.iter().filter(|other| other.owner == pod.owner && other.key != pod.key);
        match (pod.assessment.verdict.is_ready(), pod.is_deleted) {
            (true, _) => true,
            (false, true) => expected.contains(&set) && others.all(|other| other.is_deleted),
            (false, false) => !others.any(|other| other.assessment.verdict.is_ready()),
        }
    };
    pods.iter().filter(is_required).collect()
}

async fn explained(cx: &Look<'_>, pod: &SystemPod, assessment: &Assessment) -> Result<Verdict, Fault> {
    let bare = pod.blamed(assessment.verdict.clone());
    let Some(subject) = &assessment.subject else {
        return Ok(bare);
    };
    let explained = async { pod.blamed(with_cause(cx, assessment.verdict.clone(), subject).await) };
    until_explained(cx, &bare, Box::pin(explained)).await
}

/// Why a DaemonSet has no pod on the node: the scheduler finds no room for it, or it was not created.
async fn missing(cx: &Look<'_>, node: &NodeInfo, key: &Key, set: &DaemonSet) -> Result<Verdict, Fault> {
    let query = Query { fields: Some("spec.nodeName=".to_owned()), ..Query::within(&POD, &key.namespace) };
    let projection = Projection::keyed(cx.judge().clone(), |judge, pod| {
        let required =
            &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let meant_for = string(&required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]);
        Some((meant_for.to_owned(), SystemPod::of(pod, judge)?))
    });
    let unscheduled = cx.view(&query, &projection).await?;
    let owner = Owner::DaemonSet(key.clone());
    if let Some((_, pod)) =
        unscheduled.values().find(|(meant_for, pod)| *meant_for == node.name && pod.owner == owner)
    {
        return explained(cx, pod, &pod.assessment).await;
    }
    let mut verdict =
        Verdict::pending(reason::ROLLOUT_IN_PROGRESS, format!("DaemonSet {key} has no pod on it"))
            .hint("Allow more time. If this lasts, check that kube-controller-manager is running.");
    if let Some(warning) = latest_warning(cx, &set.subject, None).await
        && warning.contains("FailedCreate")
    {
        verdict.append(&warning);
        verdict.reason = Reason::Quoted("FailedCreate".into());
        verdict = verdict.hint("Fix what keeps the DaemonSet from creating its pod.");
    }
    Ok(verdict)
}

#[cfg(test)]
impl SystemPod {
    /// A ready pod of the DaemonSet kube-system/cni, with a merge patch applied.
    fn example(patch: &str) -> Self {
        let pod = "
apiVersion: v1
kind: Pod
metadata:
  name: cni-1
  namespace: kube-system
  uid: u
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: cni, controller: true}]
spec: {nodeName: a, containers: [{name: agent, readinessProbe: {}}]}
status:
  phase: Running
  conditions: [{type: Ready, status: 'True'}]
  containerStatuses: [{name: agent, ready: true, state: {running: {startedAt: '2026-03-01T10:00:00Z'}}}]
";
        Self::of(&health::testing::patched(pod, patch), &Judge::default()).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daemon_set_needs_one_ready_pod_on_the_node() {
        let ready = || SystemPod::example("metadata: {name: ready}");
        let starting = || SystemPod::example("{metadata: {name: starting}, status: {conditions: []}}");
        let leaving =
            || SystemPod::example("metadata: {name: leaving, deletionTimestamp: '2026-03-01T12:00:00Z'}");
        let set = Key { name: "cni".to_owned(), namespace: "kube-system".to_owned() };
        for (pods, is_expected, names) in [
            (vec![ready(), starting(), leaving()], true, "ready"),
            (vec![starting(), leaving()], true, "starting"),
            (vec![leaving()], true, "leaving"),
            (vec![leaving()], false, ""),
        ] {
            let required = required(&pods, Some(&set).filter(|_| is_expected).as_slice());
            assert_eq!(String::from_iter(required.iter().map(|pod| pod.key.name.as_str())), names);
        }
    }
}
