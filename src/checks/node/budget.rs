//! PodDisruptionBudgets, as the eviction API applies them.

use serde_json::Value;

use super::no_objection;
use super::node_info::NodeInfo;
use super::pod_info::PodInfo;
use crate::cluster::Key;
use health::object::Object;
use health::object::selector::{self, Selector};
use health::verdict::{Verdict, reason};
use text::{count, some_of};

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    key: Key,
    /// An empty one selects every pod of its namespace.
    selector: String,
    /// `minAvailable: 2`, as the user wrote it.
    limit: String,
    always_allows_unready: bool,
    is_stale: bool,
    /// Why the controller cannot count its pods.
    failure: Option<String>,
    expected: i64,
    healthy: i64,
    desired: i64,
    allowed: i64,
}

impl Budget {
    /// None if it has no selector, and so selects nothing.
    pub fn of(value: &Value) -> Option<Self> {
        let (budget, spec) = (Object(value), &value["spec"]);
        let limit =
            ["minAvailable", "maxUnavailable"].map(|field| Some(format!("{field}: {}", spec.get(field)?)));
        let failure = budget.condition("DisruptionAllowed").filter(|each| each.reason() == "SyncFailed");
        Some(Self {
            key: Key::of(value),
            selector: selector::written(spec.get("selector")?),
            limit: limit.into_iter().flatten().next().unwrap_or("no limit".to_owned()).replace('"', ""),
            always_allows_unready: spec["unhealthyPodEvictionPolicy"] == "AlwaysAllow",
            is_stale: budget.observed_generation() < budget.generation(),
            failure: failure.map(|failure| failure.message()),
            expected: budget.count("expectedPods"),
            healthy: budget.count("currentHealthy"),
            desired: budget.count("desiredHealthy"),
            allowed: budget.count("disruptionsAllowed"),
        })
    }

    /// A pod that is not running, or is already being deleted, is evicted whatever its budgets say.
    fn guards(&self, pod: &PodInfo) -> bool {
        let selects =
            || Selector::parse(&self.selector).is_some_and(|selector| selector.matches(&pod.labels));
        pod.key.namespace == self.key.namespace
            && pod.must_leave()
            && pod.phase != "Pending"
            && pod.deletion.is_none()
            && (self.selector.is_empty() || selects())
    }

    /// Whether evicting the pod uses up one of the disruptions that are allowed.
    fn charges_for(&self, pod: &PodInfo) -> bool {
        pod.is_ready || !(self.always_allows_unready || (self.healthy >= self.desired && self.desired > 0))
    }

    /// The verdict on evicting all of `pods`, if they need anything of this budget.
    fn judge(&self, pods: &[PodInfo], others: Option<&[&NodeInfo]>) -> Option<Verdict> {
        let charged = Vec::from_iter(pods.iter().filter(|pod| self.guards(pod) && self.charges_for(pod)));
        let first = charged.first()?;
        let Self { key, limit, expected, healthy, desired, allowed, .. } = self;
        let blocks = |why: String, hint: &str| {
            let message =
                format!("PodDisruptionBudget {key} blocks the eviction of pod {}: {why}", first.key.name);
            Verdict::pending(reason::EVICTION_BLOCKED, message).hint(hint).detail("budget", key.to_string())
        };
        Some(if let Some(failure) = &self.failure {
            blocks(
                format!("its pods cannot be counted: {failure}"),
                "Correct the budget's selector, or give `minAvailable` as a number.",
            )
        } else if self.is_stale {
            let hint = "Allow more time, or check that kube-controller-manager is running.";
            Verdict { reason: reason::STALE_STATUS, ..blocks("its status is out of date".to_owned(), hint) }
        } else if *allowed <= 0 && desired >= expected {
            blocks(
                format!("with {limit} and {} it can never allow one", count(*expected as usize, "pod")),
                "Add a replica, or relax the budget. If an operator lifts it once the node is cordoned, cordon the node first.",
            )
        } else if *allowed <= 0 {
            blocks(
                format!(
                    "with {limit} it needs {desired} of its {expected} pods to stay healthy, and has {healthy}"
                ),
                "Wait for its pods that are not ready, or repair them. \
                 With `unhealthyPodEvictionPolicy: AlwaysAllow`, such a pod can always be evicted itself.",
            )
        } else if charged.len() as i64 > *allowed {
            // kubectl tries again, and gets on as each replacement becomes ready.
            let why = format!("it lets {allowed} of its {} pods on this node go", charged.len());
            let has_room = |others: &[&NodeInfo]| {
                charged.iter().all(|pod| others.iter().any(|node| node.admits(&pod.placement)))
            };
            match others.map(has_room) {
                Some(false) => blocks(
                    format!("{why}, and no other node can take their replacements"),
                    "Add or uncordon a node that fits these pods, or relax the budget.",
                ),
                Some(true) if charged.iter().all(|pod| pod.claims.is_empty()) => return None,
                _ => no_objection().unverified(
                    "replacements",
                    format!("PodDisruptionBudget {key}: {why}, so the drain ends only if their replacements can start elsewhere"),
                ),
            }
        } else {
            return None;
        })
    }
}

/// What the budgets have against evicting these pods. `others` are the nodes that take new pods, if known.
pub fn objections(budgets: &[&Budget], pods: &[PodInfo], others: Option<&[&NodeInfo]>) -> Vec<Verdict> {
    let overlap = pods.iter().find_map(|pod| {
        let names = Vec::from_iter(budgets.iter().filter(|each| each.guards(pod)).map(|each| &each.key.name));
        let message = format!(
            "pod {} has more than one PodDisruptionBudget ({}), so it cannot be evicted",
            pod.key,
            some_of(&names, 5)
        );
        let hint = "Change the selectors, or delete a budget, so that only one selects the pod.";
        (names.len() > 1).then(|| Verdict::pending(reason::EVICTION_BLOCKED, message).hint(hint))
    });
    overlap.into_iter().chain(budgets.iter().filter_map(|budget| budget.judge(pods, others))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::{patched, says};

    const BUDGET: &str = "
metadata: {name: web, namespace: shop, generation: 1}
spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}
status: {observedGeneration: 1, expectedPods: 3, currentHealthy: 2, desiredHealthy: 2, disruptionsAllowed: 0}
";
    const ALLOWS_ONE: &str = "status: {currentHealthy: 3, disruptionsAllowed: 1}";
    const UNREADY: &str = "status: {conditions: []}";

    /// Each budget, pod and other node is a patch.
    fn first_objection(budgets: &[&str], pods: &[&str], nodes: &[&str]) -> Verdict {
        let budgets = Vec::from_iter(budgets.iter().filter_map(|patch| Budget::of(&patched(BUDGET, patch))));
        let pods = Vec::from_iter(pods.iter().copied().map(PodInfo::example));
        let nodes = Vec::from_iter(nodes.iter().copied().map(NodeInfo::example));
        let objections = objections(&Vec::from_iter(&budgets), &pods, Some(&Vec::from_iter(&nodes)));
        objections.into_iter().next().unwrap_or_else(|| Verdict::ready(reason::DRAINABLE, ""))
    }

    #[test]
    fn one_pod_is_judged_as_by_the_eviction_api() {
        let always = "{spec: {unhealthyPodEvictionPolicy: AlwaysAllow}, status: {currentHealthy: 1}}";
        let failed =
            "status: {conditions: [{type: DisruptionAllowed, reason: SyncFailed, message: no scale}]}";
        for (budget, pod, why) in [
            (ALLOWS_ONE, "{}", None),
            ("{}", "{}", Some("with minAvailable: 2 it needs 2 of its 3 pods to stay healthy, and has 2")),
            (
                "status: {expectedPods: 2}",
                "{}",
                Some("with minAvailable: 2 and 2 pods it can never allow one"),
            ),
            (
                "{spec: {minAvailable: null, maxUnavailable: 0%}, status: {desiredHealthy: 3}}",
                "{}",
                Some("with maxUnavailable: 0% and 3 pods it can never allow one"),
            ),
            (failed, "{}", Some("its pods cannot be counted: no scale")),
            ("{metadata: {generation: 2}, status: {disruptionsAllowed: 1}}", "{}", Some("is out of date")),
            ("{}", UNREADY, None),
            ("status: {currentHealthy: 1}", UNREADY, Some("and has 1")),
            ("status: {currentHealthy: 0, desiredHealthy: 0}", UNREADY, Some("and has 0")),
            (always, UNREADY, None),
            (always, "{}", Some("and has 1")),
            ("{}", "status: {phase: Pending}", None),
            ("{}", "status: {phase: Failed}", None),
            ("{}", "metadata: {deletionTimestamp: '2026-03-01T12:00:00Z'}", None),
            ("{}", "metadata: {annotations: {kubernetes.io/config.mirror: u}}", None),
            ("{}", "metadata: {namespace: other}", None),
            ("{}", "metadata: {labels: {app: db}}", None),
            ("spec: {selector: {matchLabels: null}}", "metadata: {labels: null}", Some("and has 2")),
            ("spec: {selector: null}", "{}", None),
        ] {
            let verdict = first_objection(&[budget], &[pod], &[]);
            assert_eq!(verdict.is_ready(), why.is_none(), "{budget} {pod}");
            assert!(verdict.message.ends_with(why.unwrap_or_default()), "{}", verdict.message);
        }
    }

    #[test]
    fn two_budgets_block_even_if_both_allow_it() {
        let verdict = first_objection(&[ALLOWS_ONE, ALLOWS_ONE], &["{}"], &[]);
        says(&verdict, "pending EvictionBlocked: pod shop/web-1 has more than one PodDisruptionBudget");
    }

    #[test]
    fn more_pods_than_are_allowed_need_a_node_for_their_replacements() {
        let tainted = "spec: {taints: [{key: dedicated, effect: NoSchedule}]}";
        let with_claim = "spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}";
        for (pod, nodes, expected, unverified) in [
            ("{}", &[][..], "pending EvictionBlocked", 0),
            ("{}", &[tainted], "pending EvictionBlocked", 0),
            ("{}", &[tainted, "{}"], "ready", 0),
            ("spec: {nodeSelector: {disk: ssd}}", &["{}"], "pending EvictionBlocked", 0),
            (with_claim, &["{}"], "ready", 1),
        ] {
            let verdict = first_objection(&[ALLOWS_ONE], &[pod, pod], nodes);
            says(&verdict, expected);
            assert_eq!(verdict.unverified_links().len(), unverified);
        }
    }
}
