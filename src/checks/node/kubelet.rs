//! Asks a kubelet through the API server, which takes the right to get `nodes/proxy`.

use std::collections::HashSet;
use std::time::Duration;

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::timeout;

use super::system_pods::SystemPod;
use crate::cluster::{Look, Reply, object_path};
use health::Judge;
use health::object::kinds::NODE;
use health::object::{Object, QUOTE, items, string};
use text::excerpt;

/// Behind a firewall the API server keeps dialling for half a minute.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

pub enum Answer {
    Healthy(Box<Report>),
    /// It says that it does not work, and why.
    Unhealthy(String),
    /// Nothing listens on its port.
    Refused(String),
    /// There is no right or no route to ask.
    Unavailable,
}

/// A pod's uid and a container's name.
pub type ContainerId = (String, String);

/// What the present kubelet process knows. A part that it does not serve is `None`.
#[derive(Default)]
pub struct Report {
    /// By the node's own clock, and up to a second early.
    pub started: Option<Timestamp>,
    /// The uids of the pods that it has taken on.
    pub pods: Option<HashSet<String>>,
    /// With the kubelet's own status for each.
    pub static_pods: Vec<SystemPod>,
    /// According to the container runtime.
    pub running: Option<HashSet<ContainerId>>,
    /// The containers that have passed a readiness probe since it started.
    pub probed: HashSet<ContainerId>,
}

/// Only `with_pods` are the two lists of pods fetched, which may be long.
pub async fn ask(cx: &Look<'_>, node: &str, with_pods: bool) -> Answer {
    let _turn = cx.turn_to_probe().await;
    let client = cx.client();
    let get = async |path: &str| {
        let url = format!("{}/proxy/{path}", object_path(&NODE, None, Some(node)));
        let call = client.call_out_of_turn(client.request(Method::GET, &url).ok()?);
        timeout(ANSWER_TIMEOUT + client.round_trip() * 2, call).await.ok()?.ok()
    };
    if let Some(answer) =
        get("healthz").await.map_or(Some(Answer::Unavailable), |reply| unless_healthy(&reply))
    {
        return answer;
    }
    let list = async |path| if with_pods { get(path).await } else { None };
    let (metrics, pods, running) = futures::join!(get("metrics/probes"), list("pods"), list("runningpods/"));
    // Its own failure may quote a refusal by the runtime, so that comes first.
    let cause = match &running {
        Some(reply) => is_own_failure(reply).then(|| excerpt(&reply.text(), QUOTE)),
        None => pods.is_some().then(|| "it gives no answer".to_owned()),
    };
    if let Some(cause) = cause {
        return Answer::Unhealthy(format!("its container runtime does not list the containers: {cause}"));
    }
    if let Some(refused) = [&metrics, &pods, &running].into_iter().flatten().find_map(refusal) {
        return refused;
    }
    let body = |reply: Option<Reply>| reply.filter(|reply| reply.code.is_success()).map(|reply| reply.body);
    let list =
        |reply| serde_json::from_slice::<Value>(&body(reply)?).ok().filter(|list| list["kind"] == "PodList");
    let mut report = Report::default();
    report.add_metrics(&String::from_utf8_lossy(&body(metrics).unwrap_or_default()));
    if let Some(pods) = list(pods) {
        report.add_pods(items(&pods["items"]), cx.judge());
    }
    report.running = list(running).map(|running| containers(items(&running["items"])));
    Answer::Healthy(Box::new(report))
}

fn unless_healthy(healthz: &Reply) -> Option<Answer> {
    let text = healthz.text();
    if healthz.code.is_success() && text.trim() == "ok" {
        return None;
    }
    let failing = Vec::from_iter(text.split("[-]").skip(1).filter_map(|rest| rest.split_whitespace().next()));
    Some(match failing[..] {
        [] => refusal(healthz).unwrap_or(Answer::Unavailable),
        _ => Answer::Unhealthy(format!("its own checks fail: {}", text::some_of(&failing, 5))),
    })
}

fn refusal(reply: &Reply) -> Option<Answer> {
    let text = reply.code.is_server_error().then(|| reply.text())?;
    let cause = text.trim_start_matches("error trying to reach service: ");
    cause.contains("connection refused").then(|| Answer::Refused(excerpt(cause, QUOTE)))
}

/// The API server gives its own errors as a `Status`.
fn is_own_failure(reply: &Reply) -> bool {
    reply.code == StatusCode::INTERNAL_SERVER_ERROR && reply.status().is_none()
}

fn containers(pods: &[Value]) -> HashSet<ContainerId> {
    let of_pod = |pod| {
        let containers = items(&Object(pod).spec()["containers"]).iter();
        containers.map(move |each| (Object(pod).uid().to_owned(), string(&each["name"]).to_owned()))
    };
    pods.iter().flat_map(of_pod).collect()
}

impl Report {
    fn add_metrics(&mut self, metrics: &str) {
        for line in metrics.lines() {
            let label = |name: &str| line.split_once(&format!("{name}=\""))?.1.split('"').next();
            if let Some(seconds) = line.strip_prefix("process_start_time_seconds ") {
                let milliseconds = seconds.parse().map(|seconds: f64| (seconds * 1000.0) as i64);
                self.started = milliseconds.ok().and_then(|since| Timestamp::from_millisecond(since).ok());
            } else if line.starts_with("prober_probe_total{")
                && (label("probe_type"), label("result")) == (Some("Readiness"), Some("successful"))
                && let Some((uid, container)) = label("pod_uid").zip(label("container"))
            {
                self.probed.insert((uid.to_owned(), container.to_owned()));
            }
        }
    }

    fn add_pods(&mut self, pods: &[Value], judge: &Judge) {
        self.pods = Some(pods.iter().map(|pod| Object(pod).uid().to_owned()).collect());
        self.static_pods = pods.iter().filter_map(|pod| SystemPod::of_kubelet(pod, judge)).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ok_is_healthy_and_only_a_refusal_or_a_failed_check_counts_against_it() {
        let answer = |code: u16, body: &str| match unless_healthy(&Reply {
            code: code.try_into().unwrap(),
            body: body.into(),
        }) {
            None => "healthy".to_owned(),
            Some(Answer::Unhealthy(why) | Answer::Refused(why)) => why,
            Some(_) => "unavailable".to_owned(),
        };
        assert_eq!(answer(200, "ok"), "healthy");
        assert_eq!(answer(200, "<html>Sign in</html>"), "unavailable");
        assert_eq!(answer(403, "cannot get resource nodes/proxy"), "unavailable");
        assert_eq!(answer(503, "error trying to reach service: no route to host"), "unavailable");
        assert_eq!(answer(503, "error trying to reach service: connection refused"), "connection refused");
        assert_eq!(answer(500, "[+]ping ok\n[-]syncloop failed: withheld"), "its own checks fail: syncloop");
    }

    #[test]
    fn metrics_give_the_start_and_the_readiness_probes_that_passed() {
        let mut report = Report::default();
        report.add_metrics(
            r#"# TYPE process_start_time_seconds gauge
process_start_time_seconds 1.7723664005e+09
prober_probe_total{container="a",pod_uid="u",probe_type="Readiness",result="successful"} 1
prober_probe_total{container="b",pod_uid="u",probe_type="Readiness",result="failed"} 1
prober_probe_total{container="c",pod_uid="u",probe_type="Liveness",result="successful"} 1"#,
        );
        assert_eq!(report.started, "2026-03-01T12:00:00.5Z".parse().ok());
        assert_eq!(report.probed, HashSet::from([("u".to_owned(), "a".to_owned())]));
    }
}
