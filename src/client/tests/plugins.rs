use std::time::Duration;

use serde_json::json;

use super::{Host, authorization, kubeconfig};
use crate::client::Access;
use crate::client::plugin::Plugin;
use crate::client::{Connection, Kubeconfig};

const VERSION: &str = "client.authentication.k8s.io/v1";

/// `script` runs in the host's root, where `$RUN` counts its runs and `answer FIELDS` prints a token.
fn with_plugin(host: &Host, script: &str) -> Access {
    let prelude = format!(
        r#"cd "$0"; echo >> runs; RUN=$(wc -l < runs)
        answer() {{ echo '{{"kind": "ExecCredential", "apiVersion": "{VERSION}", "status": {{'"$1"'"token": "t'$RUN'"}}}}'; }}"#
    );
    let exec = json!({"apiVersion": VERSION, "command": "sh", "args": ["-c", format!("{prelude}\n{script}"), host.path("")]});
    let kubeconfig = Some(Kubeconfig::Inline(kubeconfig("https://api", json!({"exec": exec}))));
    host.resolve(&Connection { kubeconfig, ..Connection::default() }).unwrap()
}

/// Longer than the pause after one run that came to nothing.
async fn pause() {
    tokio::time::sleep(Duration::from_millis(1100)).await;
}

async fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = found() {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

async fn child_of(host: &Host) -> u32 {
    eventually(|| std::fs::read_to_string(host.path("child")).ok()?.trim().parse().ok()).await
}

fn has_ended(pid: u32) -> Option<()> {
    std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .map_or(true, |stat| stat.contains(") Z"))
        .then_some(())
}

#[tokio::test]
async fn one_run_serves_all_requests_and_outlives_the_first() {
    let host = Host::new();
    let access = with_plugin(&host, "cat; echo $$ > child; until [ -e go ]; do sleep 0.01; done; answer");
    tokio::select! {
        early = authorization(&access) => panic!("{early:?}"),
        _ = child_of(&host) => {}
    }
    assert_eq!(access.held_up_by().unwrap(), "credential plugin sh has not answered");
    host.write("go", "");
    let tokens = futures::future::join_all((0..5).map(|_| authorization(&access))).await;
    assert_eq!(tokens, vec![Ok("Bearer t1".to_owned()); 5]);
    pause().await;
    assert_eq!(authorization(&access).await.unwrap(), "Bearer t1");
    assert_eq!(access.held_up_by(), None);
}

#[tokio::test]
async fn an_expired_token_is_renewed_but_not_in_a_spin() {
    let host = Host::new();
    let access = with_plugin(&host, r#"answer '"expirationTimestamp": "2001-01-01T00:00:00Z",'"#);
    assert_eq!(authorization(&access).await.unwrap(), "Bearer t1");
    assert_eq!(authorization(&access).await.unwrap(), "Bearer t1");
    pause().await;
    assert_eq!(authorization(&access).await.unwrap(), "Bearer t2");
}

#[tokio::test]
async fn a_refusal_counts_only_against_the_token_that_was_sent() {
    let host = Host::new();
    let access = with_plugin(&host, "answer");
    let credentials = &access.transport.credentials;
    let first = credentials.current().await.unwrap();
    for _ in 0..2 {
        credentials.answered(&first, false);
        pause().await;
        assert_eq!(authorization(&access).await.unwrap(), "Bearer t2");
    }
}

#[tokio::test]
async fn a_failure_is_explained_and_tried_again_later() {
    let host = Host::new();
    let access = with_plugin(&host, "[ $RUN = 2 ] || { echo 'please log in' >&2; exit 3; }; answer");
    for _ in 0..2 {
        let problem = authorization(&access).await.unwrap_err();
        assert_eq!(problem, "credential plugin sh failed (exit status: 3): please log in");
    }
    pause().await;
    assert_eq!(authorization(&access).await.unwrap(), "Bearer t2");
}

#[tokio::test]
async fn a_bad_answer_is_not_quoted() {
    for (script, cause) in [
        ("echo hunter2", "did not print an ExecCredential"),
        ("answer | sed s,/v1,/v1beta1,", "did not answer in"),
        ("answer | sed s/token/other/", "neither a token"),
        (r#"answer '"clientKeyData": "hunter2",'"#, "only one of"),
        (
            r#"answer '"clientKeyData": "hunter2", "clientCertificateData": "hunter2",'"#,
            "unusable client certificate",
        ),
        (r#"answer '"expirationTimestamp": "hunter2",'"#, "RFC 3339"),
    ] {
        let problem = authorization(&with_plugin(&Host::new(), script)).await.unwrap_err();
        assert!(problem.contains(cause) && !problem.contains("hunter2"), "{problem}");
    }
}

#[tokio::test]
async fn a_daemon_that_holds_the_output_open_is_not_waited_for() {
    let host = Host::new();
    let access = with_plugin(&host, "(while [ -e runs ]; do sleep 0.1; done) & answer");
    assert_eq!(authorization(&access).await.unwrap(), "Bearer t1");
}

#[tokio::test]
async fn a_hung_plugin_is_killed_with_its_children() {
    let host = Host::new();
    let script =
        format!("sleep 600 & echo $! > {}; echo 'open a browser' >&2; wait", host.path("child").display());
    let plugin = Plugin { command: "sh".into(), arguments: vec!["-c".into(), script], ..Plugin::default() };
    let problem = plugin.run("", Duration::from_secs(3)).await.err().unwrap();
    assert_eq!(problem, "did not answer within 3 s: open a browser");
    let child = child_of(&host).await;
    eventually(|| has_ended(child)).await;
}

#[test]
fn dropping_the_runtime_kills_the_plugins_children() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let host = Host::new();
    let access = with_plugin(&host, "sleep 600 & echo $! > child; wait");
    let child = runtime().block_on(async {
        tokio::select! {
            early = authorization(&access) => panic!("{early:?}"),
            child = child_of(&host) => child,
        }
    });
    runtime().block_on(eventually(|| has_ended(child)));
}
