//! Each link and its healthy twin, among saved objects. A cluster is read by the same code.

use health::testing::{object, patched, says};
use health::verdict::Verdict;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::causes::saved;

/// The verdict on the first object.
fn first(objects: &[Value]) -> Verdict {
    saved::judge(objects.len(), &|position| objects[position].clone(), &Default::default()).remove(0).verdict
}

#[track_caller]
fn passes(objects: &[Value]) {
    let verdict = first(objects);
    says(&verdict, "ready");
    assert_eq!(verdict.caveats, []);
}

#[track_caller]
fn holds(objects: &[Value], reason: &str, words: &str) -> Verdict {
    let verdict = first(objects);
    says(&verdict, &format!("pending {reason}:"));
    assert!(verdict.message.contains(words), "{}", verdict.message);
    verdict
}

#[track_caller]
fn only_warns(objects: &[Value], words: &str) {
    let verdict = first(objects);
    says(&verdict, "ready");
    assert!(verdict.warnings().concat().contains(words), "{:?}", verdict.caveats);
    assert!(verdict.unverified_links().is_empty());
}

fn service(patch: &str) -> Value {
    patched(
        "{apiVersion: v1, kind: Service, metadata: {name: shop},
          spec: {selector: {app: web}, ports: [{name: main, port: 80, targetPort: http}]}}",
        patch,
    )
}

fn slice(patch: &str) -> Value {
    patched(
        "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {labels: {kubernetes.io/service-name: shop}},
          ports: [{name: main}], endpoints: [{conditions: {ready: true}}]}",
        patch,
    )
}

fn empty() -> Value {
    slice("endpoints: []")
}

fn deployment(patch: &str) -> Value {
    patched(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, generation: 1},
          spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}},
          status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}}",
        patch,
    )
}

const UNAVAILABLE: &str = "status: {availableReplicas: 0}";

fn pod(patch: &str) -> Value {
    patched(
        "{apiVersion: v1, kind: Pod,
          metadata: {name: web-1-a, labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-1}]},
          spec: {nodeName: a, containers: [{name: app, ports: [{name: http}]}]},
          status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}",
        patch,
    )
}

fn crashing() -> Value {
    pod(
        "status: {conditions: [], containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]}",
    )
}

fn ingress(backend: &str, patch: &str) -> Value {
    let base = format!(
        "{{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {{name: site}},
          spec: {{rules: [{{http: {{paths: [{{backend: {{service: {backend}}}}}]}}}}]}},
          status: {{loadBalancer: {{ingress: [{{ip: 192.0.2.1}}]}}}}}}"
    );
    patched(&base, patch)
}

const TO_SHOP: &str = "{name: shop, port: {number: 80}}";

fn secret(name: &str) -> Value {
    object(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}}}"))
}

#[test]
fn a_service_needs_a_ready_endpoint_with_each_named_port() {
    passes(&[service("{}"), slice("{}")]);
    passes(&[service("spec: {type: ExternalName}")]);
    holds(&[service("{}"), slice("ports: []")], "ServicePortMismatch", "a port named http");
    passes(&[service("spec: {ports: [{port: 80, targetPort: 8080}]}"), slice("ports: []")]);
    holds(
        &[service("{}"), slice("endpoints: [{conditions: {ready: false}}]")],
        "BackendNotReady",
        "none of its pods",
    );
    holds(&[service("{}"), empty(), deployment(UNAVAILABLE)], "BackendNotReady", "Deployment web: 0 of 1");
    holds(&[service("{}"), empty(), deployment(UNAVAILABLE), crashing()], "CrashLoopBackOff", "pod web-1-a");
}

#[test]
fn saved_pods_stand_in_for_slices() {
    passes(&[service("{}"), pod("{}")]);
    holds(&[service("{}"), pod("spec: {containers: []}")], "ServicePortMismatch", "named http");
    assert_eq!(Vec::from_iter(first(&[service("{}")]).unverified_links()), ["endpoints"]);
}

#[test]
fn a_selector_that_plainly_meant_a_workload_is_a_fault() {
    let beside = |patch| [service(patch), empty(), deployment("{}")];
    holds(&beside("spec: {selector: {app: wbe}}"), "NoEndpoints", "Deployment web has app=web, not app=wbe");
    holds(&beside("spec: {selector: {app: null, App: web}}"), "NoEndpoints", "has app=web, not App=web");
    holds(
        &beside("{metadata: {name: web-svc}, spec: {selector: {tier: a}}}"),
        "NoEndpoints",
        "web lacks tier=a",
    );
    holds(&beside("spec: {selector: {app: webapp}}"), "NoEndpoints", "has app=web, not app=webapp");
    holds(&beside("spec: {selector: {app: null, k8s-app: web}}"), "NoEndpoints", "not k8s-app=web");
    let named = deployment("metadata: {name: shop-api}");
    holds(&[service("spec: {selector: {app: shop-api}}"), empty(), named], "NoEndpoints", "not app=shop-api");
    let bare = pod("metadata: {ownerReferences: null, labels: {app: webb}}");
    holds(&[service("{}"), empty(), bare], "NoEndpoints", "Pod web-1-a has app=webb");
}

#[test]
fn a_service_that_may_be_empty_by_design_only_warns() {
    let labelled = |labels| deployment(&format!("spec: {{template: {{metadata: {{labels: {labels}}}}}}}"));
    let selecting = |selector| service(&format!("spec: {{selector: {selector}}}"));
    only_warns(&[selecting("{app: null, component: etcd}"), empty(), deployment("{}")], "matches no pod");
    only_warns(&[selecting("{role: replica}"), empty(), labelled("{role: primary}")], "not role=replica");
    only_warns(&[selecting("{version: v2}"), empty(), labelled("{version: v1}")], "not version=v2");
    only_warns(&[selecting("{app: db-ro}"), empty(), labelled("{app: db-rw}")], "not app=db-ro");
    only_warns(&[selecting("{app: web-preview}"), empty(), deployment("{}")], "not app=web-preview");
    only_warns(&[service("{}"), empty(), deployment("spec: {replicas: 0}")], "scaled to zero");
    only_warns(&[selecting("null"), empty()], "no selector");
}

#[test]
fn an_empty_service_that_gets_traffic_is_a_fault() {
    holds(
        &[service("{}"), empty(), ingress(TO_SHOP, "{}")],
        "NoEndpoints",
        "Ingress site sends traffic to it",
    );
    only_warns(&[service("{}"), empty(), ingress("{name: other}", "{}")], "matches no pod");
    holds(&[service("{}"), empty(), route("{name: shop, port: 80}")], "NoEndpoints", "HTTPRoute site sends");
}

#[test]
fn an_ingress_needs_each_backend_and_secret() {
    let to = |backend| [ingress(backend, "{}"), service("{}"), slice("{}")];
    passes(&to(TO_SHOP));
    passes(&to("{name: shop, port: {name: main}}"));
    passes(&to("{name: redirect, port: {name: use-annotation}}"));
    passes(&[ingress(TO_SHOP, "{}"), service("spec: {type: ExternalName, ports: []}")]);
    holds(&to("{name: shpo, port: {number: 80}}"), "ServiceNotFound", "Service shpo does not exist");
    holds(
        &to("{name: shop, port: {number: 8080}}"),
        "ServicePortMismatch",
        "no port 8080 (it has 80 named main)",
    );
    holds(&[ingress(TO_SHOP, "{}"), service("{}"), empty()], "NoEndpoints", "Service shop: it has no ready");

    let secured = |name| {
        [
            ingress(TO_SHOP, "spec: {tls: [{secretName: tls}, {hosts: [a]}]}"),
            service("{}"),
            slice("{}"),
            secret(name),
        ]
    };
    passes(&secured("tls"));
    holds(&secured("other"), "SecretNotFound", "TLS Secret tls does not exist");
}

#[test]
fn an_ingress_with_no_address_is_compared_with_its_class() {
    let bare = || ingress("{}", "{status: null, spec: {ingressClassName: traefik}}");
    let class = |name| {
        object(&format!(
            "{{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {{name: {name}}}}}"
        ))
    };
    let other =
        |class| ingress("{}", &format!("{{metadata: {{name: other}}, spec: {{ingressClassName: {class}}}}}"));
    assert!(
        !holds(&[bare(), class("nginx")], "IngressClassNotFound", "the cluster has nginx").lacks_indicator
    );
    assert!(
        !holds(&[bare(), class("traefik"), other("traefik")], "ConditionNotMet", "same class has one")
            .lacks_indicator
    );

    let unknown = holds(&[bare(), class("traefik"), other("nginx")], "ConditionNotMet", "no address");
    assert!(unknown.lacks_indicator && unknown.unverified_links().contains("address"));
}

fn route(backends: &str) -> Value {
    object(&format!(
        "{{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {{name: site}},
          spec: {{parentRefs: [{{name: a}}], rules: [{{backendRefs: [{backends}]}}]}},
          status: {{parents: [{{parentRef: {{name: a}}, conditions: [{{type: Accepted, status: 'True'}}]}}]}}}}"
    ))
}

#[test]
fn a_route_needs_each_backend_that_gets_traffic() {
    let to = |backends| [route(backends), service("{}"), slice("{}")];
    passes(&to(
        "{name: shop, port: 80}, {name: canary, port: 80, weight: 0}, {name: a, kind: Bucket, group: b.io}",
    ));
    holds(&to("{name: shop, port: 80}, {name: canary, port: 80}"), "ServiceNotFound", "canary");
    holds(&[route("{name: shop, port: 80}"), service("{}"), empty()], "NoEndpoints", "Service shop");
}

#[test]
fn a_route_of_traefik_needs_its_services_and_sends_them_traffic() {
    let to = |services| {
        object(&format!(
            "{{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {{name: site}},
              spec: {{routes: [{{services: [{services}]}}]}}}}"
        ))
    };
    let own = "{name: shop, port: 80}, {name: api@internal}, {name: mirror, kind: TraefikService}";
    passes(&[to(own), service("{}"), slice("{}")]);
    holds(&[to("{name: shpo, port: 80}"), service("{}"), slice("{}")], "ServiceNotFound", "shpo");
    holds(&[service("{}"), empty(), to(own)], "NoEndpoints", "IngressRoute site sends");
}

fn node(patch: &str) -> Value {
    patched(
        "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {conditions: [{type: Ready, status: 'True'}]}}",
        patch,
    )
}

fn lease(age: i64) -> Value {
    let renewed = Timestamp::now() - SignedDuration::from_secs(age);
    object(&format!(
        "{{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {{name: a, namespace: kube-node-lease}},
          spec: {{leaseDurationSeconds: 40, renewTime: '{renewed}'}}}}"
    ))
}

#[test]
fn a_node_needs_its_lease_renewed_if_it_has_one() {
    passes(&[node("{}")]);
    passes(&[node("{}"), lease(1)]);
    let tainted = node("spec: {taints: [{key: readiness.k8s.io/NetworkReady, effect: NoSchedule}]}");
    holds(&[tainted], "StartupTaint", "NetworkReady");
    holds(&[node("{}"), lease(16)], "KubeletNotResponding", "should every 10 s");
}

#[test]
fn a_pod_leads_to_a_dead_or_cordoned_node() {
    let unready = || pod("status: {conditions: [{type: Ready, status: 'False'}]}");
    let dead = node("status: {conditions: [{type: Ready, status: Unknown}]}");
    holds(&[deployment(UNAVAILABLE), unready(), dead], "NodeNotReady", "its node a is not ready");
    holds(&[deployment(UNAVAILABLE), unready(), node("{}"), lease(30)], "NodeNotReady", "its Lease");

    let old_event = "{apiVersion: v1, kind: Event, type: Warning, reason: NodeNotReady, involvedObject: {kind: Pod, name: web-1-a}}";
    holds(
        &[deployment(UNAVAILABLE), unready(), node("{}"), object(old_event)],
        "RolloutInProgress",
        "0 of 1",
    );

    let unplaced = pod("{spec: {nodeName: null}, status: {conditions:
        [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '1 node(s) were unschedulable'}]}}");
    let verdict =
        holds(&[unplaced, node("spec: {unschedulable: true}")], "Unschedulable", "node a is cordoned");
    assert!(verdict.hint.contains("`kubectl uncordon a`"));
}

#[test]
fn a_load_balancer_of_k3s_leads_to_its_pod() {
    let balancer = || service("{metadata: {namespace: shop}, spec: {type: LoadBalancer}}");
    let labels =
        "{svccontroller.k3s.cattle.io/svcname: shop, svccontroller.k3s.cattle.io/svcnamespace: shop}";
    let svclb = pod(&format!(
        "{{metadata: {{name: svclb-a, namespace: kube-system, labels: {labels}}}, spec: {{nodeName: null}},
          status: {{conditions: [{{type: PodScheduled, status: 'False', message: no free ports}}]}}}}"
    ));
    assert!(holds(&[balancer(), svclb], "Unschedulable", "kube-system/svclb-a").hint.contains("k3s"));
    assert!(!holds(&[balancer(), pod("{}")], "ConditionNotMet", "no address").hint.contains("k3s"));
    let refusal = "{apiVersion: v1, kind: Event, type: Warning, reason: AllocationFailed, message: no IPs,
        involvedObject: {kind: Service, namespace: shop, name: shop}}";
    holds(&[balancer(), object(refusal)], "AllocationFailed", "no IPs");
}

fn cluster(patch: &str) -> Value {
    patched(
        "{apiVersion: kubernetes.dask.org/v1, kind: DaskCluster, metadata: {name: a, uid: c}, status: {phase: Running}}",
        patch,
    )
}

#[test]
fn a_custom_resource_needs_the_workloads_that_it_owns() {
    let owned_by = |kind, uid| {
        format!("ownerReferences: [{{apiVersion: kubernetes.dask.org/v1, kind: {kind}, uid: {uid}}}]")
    };
    let workload = |kind, uid, patch| deployment(&format!("metadata: {{{}}}\n{patch}", owned_by(kind, uid)));
    passes(&[cluster("{}"), workload("DaskCluster", "c", "")]);
    passes(&[cluster("{}"), workload("DaskCluster", "other", UNAVAILABLE)]);
    passes(&[
        cluster("{}"),
        workload("DaskCluster", "c", "spec: {replicas: 0}\nstatus: {replicas: 0, updatedReplicas: 0}"),
    ]);
    holds(
        &[cluster("{}"), workload("DaskCluster", "c", UNAVAILABLE), crashing()],
        "CrashLoopBackOff",
        "Deployment web",
    );

    let group = |owner| {
        cluster(&format!(
            "{{kind: DaskWorkerGroup, metadata: {{uid: g, {}}}}}",
            owned_by("DaskCluster", owner)
        ))
    };
    holds(
        &[cluster("{}"), group("c"), workload("DaskWorkerGroup", "g", UNAVAILABLE)],
        "RolloutInProgress",
        "web",
    );
    passes(&[cluster("{}"), group("other"), workload("DaskWorkerGroup", "g", UNAVAILABLE)]);
}

#[test]
fn a_status_that_says_nothing_is_compared_with_the_others_of_its_kind() {
    let silent = || cluster("status: {phase: null, workers: 2}");
    says(&first(&[silent()]), "ready");
    holds(&[silent(), cluster("metadata: {name: b}")], "StaleStatus", "others of its kind have status.phase");
}

#[test]
fn a_stale_status_leads_to_an_operator_that_is_not_running() {
    let stale = || cluster("{metadata: {generation: 2}, status: {observedGeneration: 1}}");
    let named = |name, patch| deployment(&format!("metadata: {{name: {name}}}\n{patch}"));
    let stopped = "spec: {replicas: 0}";
    holds(
        &[stale(), named("dask-kubernetes-operator", stopped)],
        "StaleStatus",
        "its operator, is scaled to zero",
    );
    holds(&[stale(), named("dask-operator", UNAVAILABLE)], "StaleStatus", "its operator, is not ready");
    for others in [
        [named("dask-operator", ""), named("dask-operator-webhook", stopped)],
        [named("kafka-operator", stopped), named("dask-notebook", stopped)],
    ] {
        assert!(!first(&[&[stale()], &others[..]].concat()).message.contains("Deployment"));
    }
}

#[test]
fn a_certificate_needs_its_secret_and_the_issuer_of_its_ingress() {
    let certificate = || {
        object(
            "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {ownerReferences: [{kind: Ingress, name: site}]},
              spec: {secretName: tls, issuerRef: {kind: ClusterIssuer, name: staging}},
              status: {conditions: [{type: Ready, status: 'True'}]}}",
        )
    };
    let naming = |issuer| ingress("{}", &format!("metadata: {{annotations: {{cert-manager.io/{issuer}}}}}"));
    let same = || naming("cluster-issuer: staging");
    passes(&[certificate(), secret("tls"), same()]);
    holds(&[certificate(), secret("other"), same()], "CertificateIssuing", "Secret tls does not exist");
    holds(
        &[certificate(), secret("tls"), naming("cluster-issuer: live")],
        "IssuerMismatch",
        "ClusterIssuer live",
    );
    holds(
        &[certificate(), secret("tls"), naming("issuer: staging")],
        "IssuerMismatch",
        "names Issuer staging",
    );
}

#[test]
fn metallb_must_not_have_rejected_its_configuration() {
    let peer = || object("{apiVersion: metallb.io/v1beta2, kind: BGPPeer}");
    let state = |status| {
        object(&format!("{{apiVersion: metallb.io/v1beta1, kind: ConfigurationState, status: {status}}}"))
    };
    says(&first(&[peer()]), "ready");
    says(&first(&[peer(), state("{result: Valid}")]), "ready");
    holds(
        &[peer(), state("{result: Invalid, errorSummary: no BFD profile}")],
        "ConfigurationRejected",
        "no BFD profile",
    );
}
