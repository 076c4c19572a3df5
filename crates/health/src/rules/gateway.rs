//! The Gateway API. Nothing here fails for good: what is refused is taken once the other side changes.

use serde_json::Value;

use super::network::{distinct, service_backend};
use super::{Row, operated, optional_status};
use crate::dependency::Dependency;
use crate::freshness::is_current;
use crate::object::{Condition, Object, items, string};
use crate::rule_builder::{RuleBuilder, pending};
use crate::verdict::{Verdict, reason};

const GROUP: &[&str] = &["gateway.networking.k8s.io"];

pub const ROWS: &[Row] = &[
    operated(GROUP, &["GatewayClass"], |object, _| RuleBuilder::of(object).requires("Accepted").verdict()),
    operated(GROUP, &["Gateway", "ListenerSet"], |object, _| gateway(object)),
    operated(GROUP, &["HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"], |object, _| {
        route(object)
    })
    .depends_on(route_backends),
    operated(GROUP, &["BackendTLSPolicy"], |object, _| policy(object)),
    operated(GROUP, &["ReferenceGrant"], optional_status),
];

fn gateway(object: Object) -> Verdict {
    let mut builder = RuleBuilder::of(object)
        .requires_if_set("Accepted")
        .requires("Programmed")
        .requires_if_set("ResolvedRefs");
    let (declared, reported) = (items(&object.spec()["listeners"]), items(&object.status()["listeners"]));
    let is_in =
        |listeners: &[Value], name: &Value| listeners.iter().any(|listener| listener["name"] == *name);
    if let Some(new) = declared.iter().find(|it| !reported.is_empty() && !is_in(reported, &it["name"])) {
        builder = builder
            .unless(Some(pending(None, format!("listener {} has no status yet", string(&new["name"])))));
    }
    for listener in reported.iter().filter(|it| declared.is_empty() || is_in(declared, &it["name"])) {
        builder = builder.within(&format!("listener {}", string(&listener["name"])), listener);
        builder = builder
            .forbids(&["Conflicted"])
            .requires_if_set("Accepted")
            .requires_if_set("ResolvedRefs")
            .requires_if_set("Programmed");
    }
    builder.advising("Check its class and address, and each listener's port and certificate.")
}

/// Entries for parents that the spec no longer names may remain, and do not count.
fn route(object: Object) -> Verdict {
    let (declared, reported) = (items(&object.spec()["parentRefs"]), items(&object.status()["parents"]));
    if declared.is_empty() && reported.is_empty() {
        return Verdict::ready(reason::READY, "it exists")
            .warning("it names no parent, so it gets no traffic");
    }
    let answers = |entry: &Value, parent: &Value| is_same_parent(object, &entry["parentRef"], parent);
    // So may one from before a sectionName or port was added or removed, beside its successor.
    let is_fresh =
        |entry: &Value| items(&entry["conditions"]).iter().any(|it| is_current(object, Condition(it)));
    let speaks_for = |entry: &Value, parent: &Value| {
        answers(entry, parent)
            && (is_fresh(entry) || !reported.iter().any(|it| answers(it, parent) && is_fresh(it)))
    };
    let counted = reported
        .iter()
        .filter(|entry| declared.is_empty() || declared.iter().any(|it| speaks_for(entry, it)));
    let builder = counted.fold(RuleBuilder::of(object), |builder, entry| {
        let builder = builder.within(&parent_name(&entry["parentRef"]), entry).requires("Accepted");
        builder.requires_if_set("ResolvedRefs").requires_if_set("Programmed").forbids(&["PartiallyInvalid"])
    });
    match declared.iter().find(|parent| !reported.iter().any(|entry| answers(entry, parent))) {
        Some(silent) => pending(None, format!("{} has not accepted it", parent_name(silent)))
            .hint("Check that this parent exists, and that its controller runs."),
        None => builder.advising("Check its backends, and the listener's hostname and allowedRoutes. A backend in another namespace needs a ReferenceGrant."),
    }
}

/// The Services that get a share of its traffic.
fn route_backends(route: Object) -> Vec<Dependency> {
    if items(&route.spec()["parentRefs"]).is_empty() {
        return Vec::new();
    }
    let backends = items(&route.spec()["rules"]).iter().flat_map(|rule| items(&rule["backendRefs"]));
    let services = backends.filter(|backend| {
        let is_service =
            string(&backend["group"]).is_empty() && matches!(string(&backend["kind"]), "" | "Service");
        is_service && backend["weight"] != 0
    });
    distinct(services.map(|backend| {
        let namespace = backend["namespace"].as_str().unwrap_or(route.namespace());
        service_backend(namespace, string(&backend["name"]), &backend["port"])
    }))
}

/// It has a status only for the Gateways whose routes use its Service.
fn policy(object: Object) -> Verdict {
    let ancestors = items(&object.status()["ancestors"]);
    let builder = ancestors.iter().fold(RuleBuilder::of(object), |builder, entry| {
        builder
            .within(&parent_name(&entry["ancestorRef"]), entry)
            .requires("Accepted")
            .requires_if_set("ResolvedRefs")
    });
    Verdict { lacks_indicator: ancestors.is_empty(), ..builder.verdict() }
}

fn is_same_parent(route: Object, reported: &Value, declared: &Value) -> bool {
    let namespace = |parent: &Value| parent["namespace"].as_str().unwrap_or(route.namespace()).to_owned();
    // Some controllers leave out what they take for a default.
    let agrees =
        |key: &str| reported[key].is_null() || declared[key].is_null() || reported[key] == declared[key];
    reported["name"] == declared["name"]
        && (route.namespace().is_empty() || namespace(reported) == namespace(declared))
        && ["kind", "sectionName", "port"].into_iter().all(agrees)
}

fn parent_name(parent: &Value) -> String {
    let section = parent["sectionName"].as_str().map(|name| format!(", listener {name}")).unwrap_or_default();
    format!("{} {}{section}", parent["kind"].as_str().unwrap_or("Gateway"), string(&parent["name"]))
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn a_gateway_and_its_listeners_must_be_programmed() {
        let listener = |condition| format!("listeners: [{{name: https, conditions: [{condition}]}}]");
        statuses(
            "gateway.networking.k8s.io/v1 Gateway",
            &[
                (&listener("{type: Conflicted, status: 'False'}"), "Programmed=True", "ready"),
                (
                    &listener("{type: ResolvedRefs, status: 'False', reason: InvalidCertificateRef}"),
                    "Programmed=True",
                    "pending InvalidCertificateRef: listener https: ResolvedRefs is False",
                ),
                ("", "Programmed=Unknown/Pending", "pending Pending"),
                ("", "", "pending"),
            ],
        );
    }

    #[test]
    fn each_ancestor_must_accept_a_policy() {
        statuses(
            "gateway.networking.k8s.io/v1 BackendTLSPolicy",
            &[
                ("ancestors: [{conditions: [{type: Accepted, status: 'True'}]}]", "", "ready"),
                ("ancestors: [{controllerName: a}]", "", "pending"),
            ],
        );
    }

    #[test]
    fn each_parent_must_accept_a_route() {
        let entry = |name: &str, status: &str| {
            let condition = format!("{{type: Accepted, status: '{status}', observedGeneration: 2}}");
            format!("{{parentRef: {{name: {name}, namespace: shop}}, conditions: [{condition}]}}")
        };
        let (accepted, refused) = (entry("a", "True"), entry("b", "False"));
        let left_over = entry("a, sectionName: http", "False").replace("Generation: 2", "Generation: 1");
        cases(
            &format!(
                "{{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {{namespace: shop, generation: 2}},
                  spec: {{parentRefs: [{{name: a}}]}}, status: {{parents: [{accepted}, {refused}]}}}}"
            ),
            &[
                ("{}", "ready Ready: Gateway a: Accepted is True"),
                ("spec: {parentRefs: [{name: a}, {name: b}]}", "pending ConditionNotMet: Gateway b: Accepted is False"),
                ("spec: {parentRefs: [{name: a, namespace: edge}]}", "pending ConditionNotMet: Gateway a has not"),
                ("metadata: {generation: 3}", "pending StaleStatus"),
                (&format!("status: {{parents: [{left_over}, {accepted}]}}"), "ready"),
                (&format!("status: {{parents: [{left_over}]}}"), "pending StaleStatus"),
                ("status: null", "pending"),
            ],
        );
    }
}
