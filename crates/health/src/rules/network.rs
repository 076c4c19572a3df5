//! Services and Ingresses are ready once they have an address. Endpoints have no status to wait for.

use super::{Area, Row, row};
use crate::dependency::Dependency;
use crate::object::{Object, items};
use crate::verdict::{Verdict, reason};

pub const ROWS: &[Row] = &[
    row(&[""], &["Service"], |object, _| service(object)).area(Area::Services),
    row(&["networking.k8s.io", "extensions"], &["Ingress"], |object, _| ingress(object)),
    row(&[""], &["Endpoints"], |object, _| endpoints(object)),
    row(&["discovery.k8s.io"], &["EndpointSlice"], |object, _| endpoints(object)),
];

fn service(object: Object) -> Verdict {
    if object.spec()["type"] != "LoadBalancer" {
        return Verdict::ready(reason::READY, "it exists, and needs no load balancer");
    }
    addressed(
        object,
        "Check that a load balancer such as MetalLB runs, and has a free address for this Service.",
    )
}

fn ingress(object: Object) -> Verdict {
    addressed(
        object,
        "Check that an ingress controller serves its class, and that the controller has an address.",
    )
}

/// The Services and TLS Secrets that an Ingress needs.
pub fn ingress_backends(_: Object) -> Vec<Dependency> {
    Vec::new()
}

/// An Endpoints object or an EndpointSlice, which exists as soon as its Service does.
fn endpoints(object: Object) -> Verdict {
    let has_backend =
        items(&object.0["subsets"]).iter().any(|subset| !items(&subset["addresses"]).is_empty())
            || items(&object.0["endpoints"]).iter().any(|endpoint| endpoint["conditions"]["ready"] != false);
    if has_backend {
        return Verdict::ready(reason::READY, "it lists a ready address");
    }
    Verdict::ready(reason::READY, "it exists").warning(
        "it lists no ready address: to wait for one, use a webhook check, the workload or `jsonpath`",
    )
}

fn addressed(object: Object, hint: &str) -> Verdict {
    let addresses: Vec<_> = object.load_balancer_addresses().collect();
    if addresses.is_empty() {
        Verdict::pending(reason::CONDITION_NOT_MET, "no address has been assigned to it")
            .for_lack_of_indicator()
            .hint(hint)
    } else {
        Verdict::ready(reason::READY, format!("its address is {}", addresses.join(", ")))
            .detail("addresses", addresses)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge};

    #[test]
    fn only_a_load_balancer_waits_for_an_address() {
        cases(
            "{apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, status: {loadBalancer: {}}}",
            &[
                (
                    "status: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}}",
                    "ready Ready: its address is 192.0.2.7",
                ),
                ("status: {loadBalancer: {ingress: [{}]}}", "pending"),
                ("{}", "pending ConditionNotMet: no address"),
                ("spec: {type: ClusterIP}", "ready"),
            ],
        );
    }

    #[test]
    fn an_ingress_waits_for_an_address() {
        cases(
            "{apiVersion: networking.k8s.io/v1, kind: Ingress}",
            &[
                ("status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}", "ready"),
                ("status: {loadBalancer: {}}", "pending"),
                ("{}", "pending"),
            ],
        );
    }

    #[test]
    fn a_service_of_another_group_is_not_a_core_one() {
        cases(
            "{apiVersion: serving.knative.dev/v1, kind: Service}",
            &[(
                "status: {conditions: [{type: Ready, status: 'False', reason: RevisionMissing}]}",
                "pending RevisionMissing",
            )],
        );
    }

    #[test]
    fn endpoints_without_a_ready_address_warn() {
        let warns = |kind: &str, patch: &str| {
            let verdict = judge(kind, patch);
            assert!(verdict.is_ready());
            !verdict.caveats.is_empty()
        };
        let (whole, slice) =
            ("{apiVersion: v1, kind: Endpoints}", "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice}");
        assert!(warns(whole, "subsets: [{notReadyAddresses: [{ip: 10.0.0.1}]}]"));
        assert!(!warns(whole, "subsets: [{addresses: [{ip: 10.0.0.1}]}]"));
        assert!(warns(slice, "endpoints: [{conditions: {ready: false}}]"));
        assert!(!warns(slice, "endpoints: [{addresses: [10.0.0.1]}]"));
    }
}
