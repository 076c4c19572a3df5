//! Nodes, and the components of the control plane.

use serde_json::json;

use super::{Area, Row, row};
use crate::conventional;
use crate::object::Object;
use crate::placement::Taint;
use crate::verdict::{Caveat, Verdict, reason};

pub const ROWS: &[Row] = &[
    row(&[""], &["Node"], |object, _| node(object)).area(Area::Nodes),
    row(&[""], &["ComponentStatus"], |object, _| component(object)),
];

fn node(object: Object) -> Verdict {
    let hint = "Check the kubelet and the network plugin on that node.";
    let Some(ready) = object.condition("Ready") else {
        return Verdict::pending(reason::CONDITION_NOT_MET, "its kubelet has not reported yet").hint(hint);
    };
    if !ready.is_true() {
        return Verdict::pending(ready.reason_or(reason::CONDITION_NOT_MET), ready.describe()).hint(hint);
    }
    if let Some(network) = object.true_condition("NetworkUnavailable") {
        return Verdict::pending(reason::NETWORK_UNAVAILABLE, network.describe()).hint(hint);
    }
    let mut verdict = Verdict::ready(reason::READY, "its kubelet is ready");
    if object.spec()["unschedulable"] == true {
        verdict = verdict.warning("it is cordoned, so it takes no new pods");
    }
    let unfinished = Taint::on(object).filter(Taint::is_for_start_up);
    verdict.caveats.extend(unfinished.map(|taint| {
        Caveat::Warning(format!("it still has the start-up taint {taint}, which keeps pods off it"))
    }));
    let pressures = object.conditions().filter(|c| c.is_true() && c.name().ends_with("Pressure"));
    pressures.fold(verdict, |verdict, pressure| verdict.warning(pressure.describe()))
}

/// Its conditions stand where other kinds have their status.
fn component(object: Object) -> Verdict {
    conventional::by(Object(&json!({"status": object.0})), "Healthy")
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge};

    const NODE: &str = "{apiVersion: v1, kind: Node, status: {conditions: [{type: Ready, status: 'True'}]}}";

    #[test]
    fn a_node_needs_its_kubelet_and_its_network() {
        cases(
            NODE,
            &[
                ("{}", "ready"),
                (
                    "status: {conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown}]}",
                    "pending NodeStatusUnknown",
                ),
                (
                    "status: {conditions: [{type: Ready, status: 'True'}, {type: NetworkUnavailable, status: 'True'}]}",
                    "pending NetworkUnavailable",
                ),
                ("status: null", "pending ConditionNotMet"),
            ],
        );
    }

    #[test]
    fn a_cordon_only_warns() {
        let verdict = judge(NODE, "spec: {unschedulable: true}");
        assert!(verdict.is_ready() && verdict.warnings()[0].contains("cordoned"));
    }

    #[test]
    fn a_start_up_taint_warns() {
        let warnings =
            |key| judge(NODE, &format!("spec: {{taints: [{{key: {key}, effect: NoSchedule}}]}}")).warnings();
        assert!(
            warnings("node.cloudprovider.kubernetes.io/uninitialized")[0]
                .contains("uninitialized:NoSchedule")
        );
        assert_eq!(warnings("node.cilium.io/agent-not-ready").len(), 1);
        assert!(warnings("node-role.kubernetes.io/control-plane").is_empty());
    }

    #[test]
    fn a_component_must_be_healthy() {
        cases(
            "{apiVersion: v1, kind: ComponentStatus}",
            &[
                ("conditions: [{type: Healthy, status: 'True'}]", "ready"),
                (
                    "conditions: [{type: Healthy, status: 'False'}]",
                    "pending ConditionNotMet: Healthy is False",
                ),
            ],
        );
    }
}
