//! Services, Ingresses and endpoints: their addresses, and the objects that their traffic goes to.

use std::net::IpAddr;

use serde_json::Value;

use super::{Area, Row, Stage, row};
use crate::dependency::{Backend, Dependency, IngressClass, Issuer, Service};
use crate::object::{Object, items, string, strings};
use crate::verdict::{Verdict, reason};
use text::count;

pub const ROWS: &[Row] = &[
    row(&[""], &["Service"], |object, _| service(object))
        .depends_on(|object| Vec::from_iter(Service::of(object).map(Dependency::Endpoints)))
        .stage(Stage::Traffic)
        .area(Area::Services),
    row(&["networking.k8s.io", "extensions"], &["Ingress"], |object, _| ingress(object))
        .depends_on(ingress_dependencies)
        .stage(Stage::Traffic)
        .area(Area::Services),
    row(&[""], &["Endpoints"], |object, _| endpoints(object)),
    row(&["discovery.k8s.io"], &["EndpointSlice"], |object, _| endpoints(object)),
];

/// Each holds the addresses that a Service asks its load balancer for, and wins over `loadBalancerIP`.
const ADDRESS_ANNOTATIONS: [&str; 8] = [
    "metallb.io/loadBalancerIPs",
    "metallb.universe.tf/loadBalancerIPs",
    "lbipam.cilium.io/ips",
    "io.cilium/lb-ipam-ips",
    "kube-vip.io/loadbalancerIPs",
    "projectcalico.org/loadBalancerIPs",
    "service.beta.kubernetes.io/azure-load-balancer-ipv4",
    "service.beta.kubernetes.io/azure-load-balancer-ipv6",
];

fn service(object: Object) -> Verdict {
    if object.spec()["type"] != "LoadBalancer" {
        return Verdict::ready(reason::READY, "it exists");
    }
    let assigned = Vec::from_iter(object.load_balancer_addresses());
    let external = Vec::from_iter(strings(&object.spec()["externalIPs"]));
    if assigned.is_empty() && external.is_empty() {
        return no_address().hint(
            "Check that a load balancer controller, such as the cloud's or MetalLB, runs and has a free \
             address. If the Service needs none, give it another type.",
        );
    }
    let held =
        Vec::from_iter(assigned.iter().chain(&external).filter_map(|each| each.parse::<IpAddr>().ok()));
    // A load balancer that is known by a host name alone does not show its addresses.
    let missing =
        requested_addresses(object).into_iter().find(|(_, ip)| !held.is_empty() && !held.contains(ip));
    let addresses = if assigned.is_empty() { external } else { assigned };
    match missing {
        Some((field, wanted)) => Verdict::pending(
            reason::ADDRESS_MISMATCH,
            format!("it asks for {wanted} in {field}, but its address is {}", addresses.join(", ")),
        )
        .hint(format!(
            "Check that the load balancer can give {wanted}: it must be in a pool, and free. \
             If any address will do, remove {field}."
        ))
        .detail("addresses", addresses),
        None => with_addresses(addresses),
    }
}

/// Each with the field that asks for it.
fn requested_addresses(service: Object) -> Vec<(&'static str, IpAddr)> {
    let addresses = |field: &'static str, list: &str| {
        let listed = list.split([',', ' ', '"', '[', ']']).filter_map(|each| each.parse::<IpAddr>().ok());
        // kube-vip takes 0.0.0.0 to mean DHCP.
        Vec::from_iter(listed.filter(|ip| !ip.is_unspecified()).map(|ip| (field, ip)))
    };
    let annotated =
        ADDRESS_ANNOTATIONS.iter().filter_map(|key| Some(addresses(key, service.annotation(key)?)));
    let annotated = Vec::from_iter(annotated.flatten());
    if annotated.is_empty() {
        addresses("spec.loadBalancerIP", string(&service.spec()["loadBalancerIP"]))
    } else {
        annotated
    }
}

/// Some controllers never write an address. Its class tells whether this one does.
fn ingress(object: Object) -> Verdict {
    let addresses = Vec::from_iter(object.load_balancer_addresses());
    if !addresses.is_empty() {
        return with_addresses(addresses);
    }
    no_address().for_lack_of_indicator().hint(
        "Check that an ingress controller serves its class, and that the controller has an address. \
         If it never publishes one, use `state: present` or an `http` check.",
    )
}

fn no_address() -> Verdict {
    Verdict::pending(reason::CONDITION_NOT_MET, "no address has been assigned to it")
}

fn with_addresses(addresses: Vec<&str>) -> Verdict {
    Verdict::ready(reason::READY, format!("its address is {}", addresses.join(", ")))
        .detail("addresses", addresses)
}

fn ingress_dependencies(ingress: Object) -> Vec<Dependency> {
    let mut dependencies = ingress_backends(ingress);
    if ingress.load_balancer_addresses().next().is_none() {
        let (namespace, class) = (ingress.namespace().to_owned(), IngressClass::of(ingress));
        dependencies.push(Dependency::IngressClass { namespace, class });
    }
    dependencies
}

/// The Services and TLS Secrets that an Ingress needs.
pub fn ingress_backends(ingress: Object) -> Vec<Dependency> {
    let (spec, namespace) = (ingress.spec(), ingress.namespace());
    let paths = items(&spec["rules"]).iter().flat_map(|rule| items(&rule["http"]["paths"]));
    let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]);
    let services = backends.filter_map(|backend| {
        let (name, port) = (backend["service"]["name"].as_str()?, &backend["service"]["port"]);
        // AWS's load balancer controller takes this for an action in an annotation, with no Service.
        (port["name"] != "use-annotation")
            .then(|| service_backend(namespace, name, port.get("name").unwrap_or(&port["number"])))
    });
    let secrets = items(&spec["tls"]).iter().map(|tls| string(&tls["secretName"]));
    let secrets = secrets.filter(|name| !name.is_empty()).map(|name| Dependency::Secret {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        is_issued_by_cert_manager: Issuer::of_ingress(ingress).is_some(),
    });
    distinct(services.chain(secrets))
}

pub(super) fn service_backend(namespace: &str, name: &str, port: &Value) -> Dependency {
    let port = port.as_str().map(str::to_owned).or_else(|| port.as_i64().map(|number| number.to_string()));
    Dependency::Backend(Backend { namespace: namespace.to_owned(), name: name.to_owned(), port })
}

pub(super) fn distinct(dependencies: impl Iterator<Item = Dependency>) -> Vec<Dependency> {
    let mut distinct = Vec::new();
    for dependency in dependencies {
        if !distinct.contains(&dependency) {
            distinct.push(dependency);
        }
    }
    distinct
}

/// How many addresses an Endpoints object or an EndpointSlice lists: ready, and not yet ready.
pub fn count_endpoints(object: Object) -> (usize, usize) {
    let in_subsets = |list: &str| {
        items(&object.0["subsets"]).iter().map(|subset| items(&subset[list]).len()).sum::<usize>()
    };
    let conditions = || items(&object.0["endpoints"]).iter().map(|endpoint| &endpoint["conditions"]);
    let staying = || conditions().filter(|each| each["terminating"] != true);
    // With `publishNotReadyAddresses`, every endpoint is called ready.
    let ready = staying().filter(|each| each["ready"] != false && each["serving"] != false).count();
    let unready = staying().count() - ready;
    (ready + in_subsets("addresses"), unready + in_subsets("notReadyAddresses"))
}

/// These exist as soon as their Service does, so their existence proves nothing.
fn endpoints(object: Object) -> Verdict {
    let (reason, message) = match count_endpoints(object) {
        (1.., _) => return Verdict::ready(reason::READY, "it lists a ready address"),
        (0, 0) => (reason::NO_ENDPOINTS, "it lists no ready address".to_owned()),
        (0, unready) => (
            reason::BACKEND_NOT_READY,
            format!("it lists no ready address, and {} not ready", count(unready, "endpoint")),
        ),
    };
    Verdict::pending(reason, message)
        .hint(
            "Check the Service's selector and its pods. If the object need only exist, use `state: present`.",
        )
        .only_by_name()
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, judge};

    const LOAD_BALANCER: &str = "{apiVersion: v1, kind: Service, spec: {type: LoadBalancer},
        status: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}}}";

    #[test]
    fn only_a_load_balancer_waits_for_an_address() {
        cases(
            LOAD_BALANCER,
            &[
                ("{}", "ready Ready: its address is 192.0.2.9"),
                ("status: {loadBalancer: {ingress: [{}]}}", "pending ConditionNotMet"),
                ("status: null", "pending ConditionNotMet: no address"),
                ("{status: null, spec: {externalIPs: [192.0.2.1]}}", "ready Ready: its address is 192.0.2.1"),
                ("{status: null, spec: {type: ClusterIP}}", "ready"),
            ],
        );
        assert!(!judge(LOAD_BALANCER, "status: null").lacks_indicator);
    }

    #[test]
    fn a_load_balancer_needs_the_address_that_it_asks_for() {
        let annotated = |key: &str, value: &str| format!("metadata: {{annotations: {{{key}: '{value}'}}}}");
        let metallb = "metallb.io/loadBalancerIPs";
        let dual = "status: {loadBalancer: {ingress: [{ip: 192.0.2.9}, {ip: '2001:db8::1'}]}}";
        cases(
            LOAD_BALANCER,
            &[
                (
                    "spec: {loadBalancerIP: 192.0.2.20}",
                    "pending AddressMismatch: it asks for 192.0.2.20 in spec.loadBalancerIP, but its address is 192.0.2.9",
                ),
                ("spec: {loadBalancerIP: 192.0.2.9}", "ready"),
                ("spec: {loadBalancerIP: 0.0.0.0}", "ready"),
                (
                    "{spec: {loadBalancerIP: 192.0.2.20}, status: {loadBalancer: {ingress: [{hostname: lb}]}}}",
                    "ready",
                ),
                (&annotated("metallb.universe.tf/loadBalancerIPs", "192.0.2.20"), "pending AddressMismatch"),
                (
                    &annotated("projectcalico.org/loadBalancerIPs", r#"["192.0.2.20"]"#),
                    "pending AddressMismatch",
                ),
                (&annotated(metallb, "192.0.2.9, 2001:db8::1"), "pending AddressMismatch"),
                (&format!("{}\n{dual}", annotated(metallb, "192.0.2.9,2001:DB8:0::1")), "ready"),
                (
                    &format!("{}\nspec: {{loadBalancerIP: 192.0.2.20}}", annotated(metallb, "192.0.2.9")),
                    "ready",
                ),
            ],
        );
    }

    #[test]
    fn an_ingress_waits_for_an_address() {
        cases(
            "{apiVersion: networking.k8s.io/v1, kind: Ingress}",
            &[
                ("status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}", "ready"),
                ("status: {loadBalancer: {}}", "pending ConditionNotMet"),
                ("{}", "pending ConditionNotMet"),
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
    fn endpoints_without_a_ready_address_hold_only_by_name() {
        let whole = "{apiVersion: v1, kind: Endpoints}";
        cases(
            whole,
            &[
                ("{}", "pending NoEndpoints"),
                ("subsets: [{notReadyAddresses: [{ip: 10.0.0.1}]}]", "pending BackendNotReady"),
                ("subsets: [{addresses: [{ip: 10.0.0.1}]}]", "ready"),
            ],
        );
        cases(
            "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice}",
            &[
                ("endpoints: [{conditions: {ready: false}}]", "pending BackendNotReady"),
                ("endpoints: [{conditions: {ready: false, terminating: true}}]", "pending NoEndpoints"),
                ("endpoints: [{addresses: [10.0.0.1]}]", "ready"),
            ],
        );
        let among_others = judge(whole, "{}").among_others();
        assert!(among_others.is_ready());
        assert_eq!(among_others.warnings(), ["it lists no ready address"]);
    }
}
