use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Host, authorization, kubeconfig};
use crate::client::Error;
use crate::client::{Connection, Kubeconfig};

fn at(path: &str) -> Connection {
    Connection { kubeconfig: Some(Kubeconfig::Path(path.into())), ..Connection::default() }
}

fn inline(value: Value) -> Connection {
    Connection { kubeconfig: Some(Kubeconfig::Inline(value)), ..Connection::default() }
}

fn invalid(host: &Host, connection: &Connection) -> String {
    match host.resolve(connection).err() {
        Some(Error::Invalid(problem)) => problem,
        other => panic!("not invalid: {other:?}"),
    }
}

#[test]
fn each_source_gives_way_to_the_one_before() {
    let mut host = Host::new();
    let source = |host: &Host| host.resolve(&Connection::default()).unwrap().source;
    assert!(invalid(&host, &Connection::default()).contains("etc/rancher/k3s/k3s.yaml"));

    host.set("KUBERNETES_SERVICE_HOST", "fd00::1");
    host.set("KUBERNETES_SERVICE_PORT", "443");
    host.write("var/run/secrets/kubernetes.io/serviceaccount/token", "t");
    host.write("var/run/secrets/kubernetes.io/serviceaccount/namespace", "jobs\n");
    let access = host.resolve(&Connection::default()).unwrap();
    assert_eq!(
        (access.server.as_str(), access.namespace.as_deref()),
        ("https://[fd00::1]:443", Some("jobs"))
    );

    let config = kubeconfig("https://[fd00::1]:443", json!({}));
    for name in [
        "etc/kubernetes/admin.conf",
        "etc/rancher/rke2/rke2.yaml",
        "etc/rancher/k3s/k3s.yaml",
        "home/.kube/config",
    ] {
        let path = host.write(name, &config);
        assert_eq!(source(&host), path);
    }
    for variable in ["KUBECONFIG", "K8S_AUTH_KUBECONFIG"] {
        let path = host.write(variable, &config);
        host.set(variable, &path);
        assert_eq!(source(&host), path);
    }
    let path = host.write("option", &config);
    assert_eq!(host.resolve(&at(&path)).unwrap().source, path);
}

#[test]
fn defaults_that_lead_to_different_clusters_are_refused() {
    let mut host = Host::new();
    let signed_by = |ca: &str, server: &str| {
        let mut config = kubeconfig(server, json!({}));
        config["clusters"][0]["cluster"]["certificate-authority"] = ca.into();
        config
    };
    let new_ca = || rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
    let (k3s_ca, other_ca) = (host.write("k3s.crt", new_ca()), host.write("other.crt", new_ca()));
    let k3s = host.write("etc/rancher/k3s/k3s.yaml", signed_by(&k3s_ca, "https://127.0.0.1:6443"));
    let home = host.write("home/.kube/config", signed_by(&other_ca, "https://elsewhere"));
    let refusal = invalid(&host, &Connection::default());
    assert!([&home, &k3s, "`k3s kubectl`"].iter().all(|words| refusal.contains(words)), "{refusal}");
    assert_eq!(host.resolve(&at(&home)).unwrap().source, home);

    host.write("home/.kube/config", signed_by(&k3s_ca, "https://node1:6443"));
    assert_eq!(host.resolve(&Connection::default()).unwrap().source, home);

    host.set("KUBERNETES_SERVICE_HOST", "10.43.0.1");
    host.set("KUBERNETES_SERVICE_PORT", "443");
    host.write("var/run/secrets/kubernetes.io/serviceaccount/token", "t");
    assert!(invalid(&host, &Connection::default()).contains("kubernetes.core"));
    host.write(
        "var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
        std::fs::read_to_string(k3s_ca).unwrap(),
    );
    assert_eq!(host.resolve(&Connection::default()).unwrap().source, home);
}

#[test]
fn a_named_file_is_waited_for_and_never_replaced() {
    let host = Host::new();
    host.write("home/.kube/config", kubeconfig("https://api", json!({})));
    let late = at(&host.path("late").to_string_lossy());
    assert!(matches!(host.resolve(&late), Err(Error::NotYet(_))));
    for empty in ["", "# soon\n", "apiVersion: v1\nkind: Config\nclusters: null\n"] {
        host.write("late", empty);
        assert!(matches!(host.resolve(&late), Err(Error::NotYet(_))), "{empty}");
    }
    for broken in ["a: [", "kind: Pod", "hosts: all", "text"] {
        let path = host.write("late", broken);
        assert!(invalid(&host, &late).starts_with(&path));
    }
}

#[test]
fn home_directories_are_expanded() {
    let host = Host::new();
    let path = host.write("home/config", kubeconfig("https://api", json!({})));
    host.write("etc/passwd", format!("pi:x:1000:1000::{}:/bin/sh\n", host.path("home").display()));
    for name in ["~/config", "~pi/config", "$HOME/config", "~/missing:~/config"] {
        assert_eq!(host.resolve(&at(name)).unwrap().source, path);
    }
}

#[tokio::test]
async fn options_beat_variables_and_variables_beat_the_file() {
    let mut host = Host::new();
    let mut connection = inline(kubeconfig("https://file", json!({"token": "file\n"})));
    assert_eq!(authorization(&host.resolve(&connection).unwrap()).await.unwrap(), "Bearer file");
    host.set("K8S_AUTH_HOST", "variable:6443");
    host.set("K8S_AUTH_API_KEY", "variable");
    connection.api_key = Some("option".into());
    let access = host.resolve(&connection).unwrap();
    assert_eq!(
        (access.server.as_str(), access.namespace.as_deref()),
        ("https://variable:6443", Some("shop"))
    );
    assert_eq!(authorization(&access).await.unwrap(), "Bearer option");

    host.write("home/.kube/config", "broken: [");
    assert_eq!(host.resolve(&Connection::default()).unwrap().source, "the host option");
}

#[tokio::test]
async fn a_token_file_is_read_for_each_request() {
    let host = Host::new();
    host.write("token", "first\r\n");
    let config = host.write("kube/config", kubeconfig("https://api", json!({"tokenFile": "../token"})));
    let access = host.resolve(&at(&config)).unwrap();
    assert_eq!(authorization(&access).await.unwrap(), "Bearer first");
    let path = host.write("token", "\u{feff}second");
    assert_eq!(authorization(&access).await.unwrap(), "Bearer second");
    host.write("token", "");
    assert_eq!(authorization(&access).await.unwrap(), "Bearer second");
    let fresh = host.resolve(&at(&config)).unwrap();
    assert_eq!(authorization(&fresh).await.unwrap_err(), format!("token file {path} is empty"));
}

#[tokio::test]
async fn a_kubeconfigs_token_stays_off_plain_http() {
    let access = Host::new().resolve(&inline(kubeconfig("http://api", json!({"token": "t"})))).unwrap();
    assert_eq!(authorization(&access).await.unwrap(), "");
    assert!(access.warnings[0].contains("not sent"));
}

#[test]
fn errors_name_the_field_and_never_the_secret() {
    let host = Host::new();
    for (user, cause) in [
        (json!({"token": ["hunter2"]}), "token of user \"me\" must be a string"),
        (json!({"token": "hunter2\nhunter2"}), "line break"),
        (json!({"token": "hunter2", "password": "hunter2"}), "both a token and"),
        (json!({"client-key-data": "hunter2!"}), "base64"),
        (
            json!({"client-certificate-data": "YQ==", "client-key": "LS0tLS1hunter2"}),
            "looks like the content",
        ),
        (json!({"tokenFile": "eyJhbGcihunter2"}), "looks like the content"),
        (json!({"as-groups": ["admins"]}), "need `as`"),
        (json!({"exec": {"command": "x", "args": ["hunter2"]}}), "apiVersion"),
        (json!({"auth-provider": {"name": "gcp", "config": {"access-token": "hunter2"}}}), "exec plugin"),
        (json!("hunter2"), "must be a mapping"),
    ] {
        let problem = invalid(&host, &inline(kubeconfig("https://api", user)));
        assert!(problem.contains(cause) && !problem.contains("hunter2"), "{problem}");
    }
    assert!(!invalid(&host, &at("users:\n- token: hunter2\n  [")).contains("hunter2"));
    let misspelt =
        Connection { context: Some("mian".into()), ..inline(kubeconfig("https://api", json!({}))) };
    assert!(invalid(&host, &misspelt).ends_with("did you mean \"main\"?"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_accepted_server_is_a_valid_uri(server in r"(https?://)?[a1é:@\[\].%]{0,8}(/\PC{0,6})?", other in r"[\PC\n]{0,12}") {
        let mut host = Host::new();
        host.set("HTTPS_PROXY", &server);
        host.set("NO_PROXY", &other);
        let user = json!({"token": other, "as": other, "as-user-extra": {other.clone(): [other]}});
        if let Ok(access) = host.resolve(&inline(kubeconfig(&server, user))) {
            prop_assert!(format!("{}/api", access.server).parse::<http::Uri>().is_ok(), "{}", access.server);
        }
    }
}
