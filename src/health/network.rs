//! Services and Ingresses are ready once they have an address.

use super::object::{Object, items, string};
use crate::verdict::Verdict;

pub fn service(object: Object) -> Verdict {
    if object.spec()["type"] != "LoadBalancer" {
        return Verdict::ready("Ready", "it exists, and needs no load balancer");
    }
    addressed(
        object,
        "Check that a load balancer such as MetalLB runs, and has a free address for this Service.",
    )
}

pub fn ingress(object: Object) -> Verdict {
    addressed(
        object,
        "Check that an ingress controller serves its class, and that the controller has an address.",
    )
}

fn addressed(object: Object, hint: &str) -> Verdict {
    let addresses: Vec<&str> = items(&object.status()["loadBalancer"]["ingress"])
        .iter()
        .filter_map(|entry| {
            [string(&entry["ip"]), string(&entry["hostname"])]
                .into_iter()
                .find(|a| !a.is_empty())
        })
        .collect();
    if addresses.is_empty() {
        Verdict::pending("ConditionNotMet", "no address has been assigned to it").hint(hint)
    } else {
        Verdict::ready("Ready", format!("its address is {}", addresses.join(", ")))
            .detail("addresses", addresses)
    }
}
