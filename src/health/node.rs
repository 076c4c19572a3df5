//! Nodes.

use super::object::Object;
use crate::verdict::Verdict;

pub fn node(object: Object) -> Verdict {
    let hint = "Check the kubelet and the network plugin on that node.";
    let Some(ready) = object.condition("Ready") else {
        return Verdict::pending("ConditionNotMet", "its kubelet has not reported yet").hint(hint);
    };
    if !ready.is_true() {
        return Verdict::pending(ready.reason_or("ConditionNotMet"), ready.describe()).hint(hint);
    }
    if let Some(network) = object.true_condition("NetworkUnavailable") {
        return Verdict::pending("NetworkUnavailable", network.describe()).hint(hint);
    }
    let mut verdict = Verdict::ready("Ready", "its kubelet is ready");
    if object.spec()["unschedulable"] == true {
        verdict = verdict.warning("it is cordoned, so it takes no new pods");
    }
    let pressures = object
        .conditions()
        .filter(|c| c.is_true() && c.name().ends_with("Pressure"));
    pressures.fold(verdict, |verdict, pressure| {
        verdict.warning(pressure.describe())
    })
}
