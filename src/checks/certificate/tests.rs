use std::time::Duration;

use serde_json::{Value, json};

use super::classify::{Grace, TimedVerdict, classify, publication};
use super::objects::{Certificate, Ingress};
use super::site::Site;
use super::step::IssuanceStep;
use health::testing::{now, object, patched, says};
use health::verdict::Status;

/// Issuance began a minute before `now()`.
const ISSUING: &str = "
metadata:
  name: shop-tls
  generation: 1
  creationTimestamp: '2026-01-01T00:00:00Z'
  managedFields: [{time: '2026-03-01T11:59:50Z', fieldsV1: {'f:spec': {}}}]
spec: {secretName: shop-tls, dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}
status:
  conditions:
  - {type: Ready, status: 'False', reason: DoesNotExist, observedGeneration: 1, lastTransitionTime: '2026-03-01T11:59:00Z'}
";

const ISSUED: &str = "
status:
  notAfter: '2026-04-01T00:00:00Z'
  conditions: [{type: Ready, status: 'True', observedGeneration: 1, lastTransitionTime: '2026-01-01T00:00:00Z'}]
";

const INGRESS: &str = "
metadata:
  creationTimestamp: '2026-03-01T11:59:00Z'
  annotations: {cert-manager.io/cluster-issuer: acme}
spec:
  tls: [{secretName: shop-tls, hosts: [shop.example.com]}]
  rules: [{host: shop.example.com}]
";

fn clock(grace: u64) -> Grace {
    Grace { now: now(), started: now(), grace: Duration::from_secs(grace) }
}

fn named(patch: &str, issuer_missing: bool, grace: u64) -> TimedVerdict {
    let certificate = Certificate::of(&patched(ISSUING, patch));
    classify(&Site::named("shop-tls", Some(&certificate)), issuer_missing, clock(grace))
}

fn of_ingress(
    patch: &str,
    hostname: Option<&str>,
    certificate: Option<&str>,
    grace: u64,
) -> (TimedVerdict, Option<String>) {
    let certificate = certificate.map(|patch| Certificate::of(&patched(ISSUING, patch)));
    let ingress = Ingress::of(&patched(INGRESS, patch));
    let site = Site::of_ingress(&ingress, hostname, &Vec::from_iter(&certificate)).remove(0);
    (classify(&site, false, clock(grace)), site.host)
}

#[test]
fn only_the_ready_stage_redirects_or_links_to_https() {
    let published = |status, host| {
        let details = publication(status, host);
        Value::from_iter(["stage", "url", "redirect"].map(|key| details[key].clone()))
    };
    assert_eq!(published(Status::Ready, Some("a.example")), json!(["ready", "https://a.example", true]));
    assert_eq!(published(Status::Pending, Some("a.example")), json!(["issuing", null, false]));
    assert_eq!(
        published(Status::Failed, Some("2001:db8::1")),
        json!(["unavailable", "http://[2001:db8::1]", false])
    );
    assert_eq!(published(Status::Failed, None), json!(["unavailable", null, false]));
}

#[test]
fn ready_wins_over_the_clock_the_failure_count_and_the_issuer() {
    says(&named(&format!("{ISSUED}  failedIssuanceAttempts: 3"), true, 0).verdict, "ready TLSReady");
}

#[test]
fn the_grace_runs_from_the_clusters_timestamp() {
    let waiting = named("{}", false, 100);
    says(&waiting.verdict, "pending CertificateIssuing");
    assert_eq!(waiting.lasts, Some(Duration::from_secs(40)));
    says(
        &named("{}", false, 60).verdict,
        "failed CertificateTimedOut: not issued within the grace of 60s since 2026-03-01T11:59:00Z",
    );
    says(&named("status: null", false, 3600).verdict, "failed CertificateTimedOut");
}

#[test]
fn an_edit_or_an_expiry_opens_a_new_window() {
    let left = |patch: &str| named(patch, false, 100).lasts.map(|left| left.as_secs());
    assert_eq!(left(&format!("{ISSUED}metadata: {{generation: 2}}")), Some(90));
    assert_eq!(left("metadata: {generation: 2}"), Some(90));
    assert_eq!(left(&ISSUED.replace("2026-04-01T00:00:00Z", "2026-03-01T11:59:30Z")), Some(70));
    assert_eq!(left(&ISSUED.replace("2026-04-01", "2026-02-01")), None);
}

#[test]
fn failure_is_read_from_the_count_and_not_from_the_issuing_condition() {
    let issuing = "conditions: [{type: Issuing, status: 'False', reason: Failed, message: rate limited}]";
    let counted = named(&format!("status: {{failedIssuanceAttempts: 1, {issuing}}}"), false, 100);
    says(&counted.verdict, "failed CertificateFailed: issuance has failed 1 time: rate limited");
    says(&named("status: {failedIssuanceAttempts: 2}", false, 100).verdict, "failed CertificateFailed");
    says(&named(&format!("status: {{{issuing}}}"), false, u64::MAX).verdict, "pending CertificateIssuing");
}

#[test]
fn a_missing_issuer_is_named() {
    says(&named("{}", true, 0).verdict, "failed ClusterIssuerNotFound: ClusterIssuer acme does not exist");
}

#[test]
fn a_certificate_to_come_is_timed_from_its_ingress() {
    says(
        &of_ingress("{}", None, None, 61).0.verdict,
        "pending CertificateIssuing: Certificate shop-tls has not been",
    );
    says(&of_ingress("{}", None, None, 60).0.verdict, "failed CertificateTimedOut");
    let annotated = |key: &str| {
        let fields = format!("{{'f:metadata': {{'f:annotations': {{'f:{key}': {{}}}}}}}}");
        let patch =
            format!("metadata: {{managedFields: [{{time: '2026-03-01T11:59:59Z', fieldsV1: {fields}}}]}}");
        of_ingress(&patch, None, None, 60).0.verdict.status
    };
    assert_eq!(annotated("cert-manager.io/cluster-issuer"), Status::Pending);
    assert_eq!(annotated("example.com/redirect"), Status::Failed);
}

#[test]
fn an_ingress_that_cert_manager_ignores_is_not_configured() {
    for patch in [
        "metadata: {annotations: null}",
        "metadata: {annotations: {cert-manager.io/cluster-issuer: ''}}",
        "metadata: {annotations: {cert-manager.io/issuer: other}}",
        "spec: {tls: null}",
        "spec: {tls: [{hosts: [shop.example.com]}]}",
        "spec: {tls: [{secretName: a, hosts: [shop.example.com]}, {secretName: a, hosts: [b.example.com]}]}",
    ] {
        let (stage, host) = of_ingress(patch, None, None, 100);
        says(&stage.verdict, "failed ClusterIssuerNotConfigured");
        assert_eq!(host.as_deref(), Some("shop.example.com"), "{patch}");
    }
    let by_default =
        "metadata: {annotations: {cert-manager.io/cluster-issuer: null, kubernetes.io/tls-acme: 'true'}}";
    says(&of_ingress(by_default, None, None, 100).0.verdict, "pending CertificateIssuing");
}

#[test]
fn a_certificate_written_by_hand_is_found_by_its_secret() {
    let by_hand = format!("{ISSUED}metadata: {{name: other}}");
    says(&of_ingress("metadata: {annotations: null}", None, Some(&by_hand), 0).0.verdict, "ready TLSReady");
}

#[test]
fn a_host_that_the_certificate_does_not_list_is_not_ready() {
    let two_hosts = "spec: {tls: [{secretName: shop-tls, hosts: [shop.example.com, www.example.com]}]}";
    let verdict = |hostname| of_ingress(two_hosts, hostname, Some(ISSUED), 100).0.verdict;
    says(&verdict(None), "pending CertificateIssuing: Certificate shop-tls does not list www.example.com");
    says(&verdict(Some("shop.example.com")), "ready");
    says(&verdict(Some("blog.example.com")), "failed NotFound");
}

#[test]
fn an_entry_without_hosts_publishes_only_a_host_that_its_certificate_lists() {
    let look = |rules: &str| {
        let ingress = format!("spec: {{tls: [{{secretName: shop-tls}}], rules: [{rules}]}}");
        let (stage, host) = of_ingress(&ingress, None, Some(ISSUED), 100);
        (stage.verdict.is_ready(), host.unwrap())
    };
    assert_eq!(look("{host: blog.example.com}"), (false, "blog.example.com".to_owned()));
    assert_eq!(
        look("{host: blog.example.com}, {host: shop.example.com}"),
        (true, "shop.example.com".to_owned())
    );
}

#[test]
fn a_wildcard_covers_one_label_and_never_stands_in_a_url() {
    let ingress = "spec: {tls: [{secretName: shop-tls, hosts: ['*.example.com']}]}";
    let wildcard = format!("{ISSUED}spec: {{dnsNames: ['*.example.com']}}");
    let look = |hostname| {
        let (stage, host) = of_ingress(ingress, hostname, Some(&wildcard), 0);
        (stage.verdict.is_ready(), host.unwrap())
    };
    assert_eq!(look(None), (true, "shop.example.com".to_owned()));
    assert_eq!(look(Some("a.example.com")), (true, "a.example.com".to_owned()));
    assert!(!look(Some("a.b.example.com")).0);
}

#[test]
fn the_request_of_the_latest_revision_explains() {
    let request = |revision: u8, ready: &str| {
        IssuanceStep::of(&object(&format!(
            "{{kind: CertificateRequest, status: {{conditions: [{{type: Ready, status: '{ready}', message: later}}]}},
              metadata: {{name: r{revision}, ownerReferences: [{{name: shop-tls, uid: c1}}],
                          annotations: {{cert-manager.io/certificate-revision: '{revision}'}}}}}}"
        )))
    };
    let trouble =
        |uid, steps: &[IssuanceStep]| IssuanceStep::holding_up("shop-tls", uid, steps)?.trouble.clone();
    let steps = [request(10, "False"), request(9, "False")];
    assert_eq!(trouble("c1", &steps).unwrap(), "CertificateRequest r10 is Pending: later");
    assert_eq!(trouble("c0", &steps), None);
    assert_eq!(trouble("c1", &[request(1, "False"), request(2, "True")]), None);
}
