//! Calico, MetalLB and Traefik, and the network configuration that gets no status when all is well.

use super::network::{distinct, service_backend};
use super::{Row, openshift, operated, optional_status};
use crate::dependency::Dependency;
use crate::object::{Object, items, string};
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
    .depends_on(|object| {
        vec![Dependency::MetalLbState {
            namespace: object.namespace().to_owned(),
            written: object.spec_written(),
        }]
    }),
    operated(&["traefik.io", "traefik.containo.us"], &["IngressRoute"], optional_status)
        .depends_on(traefik_backends),
    operated(&["networking.istio.io", "security.istio.io", "telemetry.istio.io"], &[], optional_status),
    operated(&["cilium.io"], &["CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"], optional_status),
];

/// A name with `@` is a service of another of Traefik's providers.
fn traefik_backends(route: Object) -> Vec<Dependency> {
    let services = items(&route.spec()["routes"]).iter().flat_map(|rule| items(&rule["services"]));
    let used = services.filter(|it| it["kind"] != "TraefikService" && it["weight"] != 0);
    distinct(used.filter(|it| !string(&it["name"]).contains('@')).map(|it| {
        service_backend(
            it["namespace"].as_str().unwrap_or(route.namespace()),
            string(&it["name"]),
            &it["port"],
        )
    }))
}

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
