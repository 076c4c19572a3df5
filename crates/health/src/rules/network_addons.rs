//! Calico and MetalLB, and the network configuration that gets no status when all is well.

use super::{Row, openshift, operated, optional_status};
use crate::dependency::Dependency;
use crate::rule_builder::RuleBuilder;

pub const ROWS: &[Row] = &[
    operated(&["operator.tigera.io"], &["TigeraStatus"], |object, _| openshift::operator(object)),
    operated(&["metallb.io"], &["ConfigurationState"], |object, _| {
        RuleBuilder::of(object).is("result", &["Valid"]).forbids_errors().advising(
            "Correct the pool, peer or advertisement named. MetalLB keeps its last valid configuration.",
        )
    }),
    operated(
        &["metallb.io"],
        &["IPAddressPool", "L2Advertisement", "BGPAdvertisement", "BGPPeer", "BFDProfile", "Community"],
        optional_status,
    )
    .depends_on(|object| vec![Dependency::MetalLbState { namespace: object.namespace().to_owned() }]),
    operated(&["networking.istio.io", "security.istio.io", "telemetry.istio.io"], &[], optional_status),
    operated(&["cilium.io"], &["CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"], optional_status),
];

#[cfg(test)]
mod tests {
    use crate::testing::statuses;

    #[test]
    fn calico_must_be_available_and_not_degraded() {
        statuses(
            "operator.tigera.io/v1 TigeraStatus",
            &[
                ("", "Available=True Progressing=False Degraded=False", "ready"),
                ("", "Available=True Degraded=True/PodFailure", "pending PodFailure"),
            ],
        );
    }

    #[test]
    fn metallb_must_take_its_configuration() {
        statuses(
            "metallb.io/v1beta1 ConfigurationState",
            &[
                ("result: Valid", "", "ready"),
                ("result: Unknown", "", "pending"),
                (
                    "result: Invalid, errorSummary: pools overlap",
                    "",
                    "pending ConditionNotMet: its result is Invalid: pools overlap",
                ),
            ],
        );
        statuses("metallb.io/v1beta1 L2Advertisement", &[("", "", "ready")]);
    }
}
