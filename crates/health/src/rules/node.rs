//! Nodes, and the components of the control plane.

use serde_json::json;

use super::{Area, Row, row};
use crate::conventional;
use crate::dependency::Dependency;
use crate::object::Object;
use crate::placement::Taint;
use crate::verdict::{Reason, Verdict, reason};

pub const ROWS: &[Row] = &[
    row(&[""], &["Node"], |object, _| node(object))
        .depends_on(|object| vec![Dependency::Lease { node: object.name().to_owned() }])
        .area(Area::Nodes),
    row(&[""], &["ComponentStatus"], |object, _| component(object)),
];

const KUBELET_ALONE: &str =
    "To wait for the kubelet alone, use the check `resource` with `condition: Ready`.";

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
    if let Some(pressure) = object.conditions().find(|it| it.is_true() && it.name().ends_with("Pressure")) {
        let reason = Reason::quoted(pressure.name()).unwrap_or(reason::CONDITION_NOT_MET);
        return Verdict::pending(reason, pressure.describe()).hint(format!(
            "Free that resource on the node, whose kubelet evicts pods meanwhile. {KUBELET_ALONE}"
        ));
    }
    if let Some(taint) = Taint::on(object).find(Taint::is_for_start_up) {
        let message = format!("it still has the start-up taint {taint}, which keeps pods off it");
        return Verdict::pending(reason::STARTUP_TAINT, message).hint(format!(
            "Check the network plugin, cloud controller or driver that removes the taint. {KUBELET_ALONE}"
        ));
    }
    let verdict = Verdict::ready(reason::READY, "its kubelet is ready");
    if object.spec()["unschedulable"] == true {
        return verdict.warning("it is cordoned, so it takes no new pods");
    }
    verdict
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
    fn a_start_up_taint_or_pressure_holds_a_node() {
        let tainted = |key| format!("spec: {{taints: [{{key: {key}, effect: NoSchedule}}]}}");
        let pressure = |status| {
            format!(
                "status: {{conditions: [{{type: Ready, status: 'True'}}, {{type: DiskPressure, status: '{status}'}}]}}"
            )
        };
        cases(
            NODE,
            &[
                (&tainted("node.cloudprovider.kubernetes.io/uninitialized"), "pending StartupTaint"),
                (&tainted("node.cilium.io/agent-not-ready"), "pending StartupTaint"),
                (&tainted("node-role.kubernetes.io/control-plane"), "ready"),
                (&pressure("True"), "pending DiskPressure"),
                (&pressure("False"), "ready"),
            ],
        );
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
