//! Pods of another workload that a Service's selector catches too.

use super::service::Pod;
use super::{BackendReport, Routing};
use health::verdict::{Verdict, reason};

/// Names the faulty pods that are no replicas of the server, which messages call `noun`.
pub fn blame_foreign_pods(reports: &mut [BackendReport], routing: &Routing, noun: &str) {
    let pods = |is_chosen: &dyn Fn(&BackendReport, &Pod) -> bool| -> Vec<Pod> {
        let chosen = |report: &BackendReport| report.backend.pod.clone().filter(|pod| is_chosen(report, pod));
        reports.iter().filter_map(chosen).collect()
    };
    let mut own = pods(&|report, _| report.verdict.is_ready() || report.is_intended);
    if own.is_empty() {
        // While no pod answers, the one that declares the port is taken for the server.
        own = pods(&|_, pod| routing.target_port.is_some_and(|port| pod.declares(port)));
    }
    let own: Vec<_> = own.iter().collect();
    for report in reports.iter_mut().filter(|_| !own.is_empty()) {
        let (Some(pod), Some((failure, _))) = (&report.backend.pod, &report.failure) else {
            continue;
        };
        if report.verdict.reason == reason::AWAITING_ANSWER || own.iter().any(|own| pod.is_replica_of(own)) {
            continue;
        }
        let (owner, clause) =
            (pod.owner.as_deref().unwrap_or("no owner"), failure.clause(report.backend.port()));
        let mut message = format!("the Service also selects pod {} ({owner}), {clause}", pod.name);
        let hint = match pod.lacks_label_of(&own) {
            Some(label) => {
                message += &format!("; only the {noun}'s own pods have the label {label}");
                format!("Add {label} to the Service's selector.")
            }
            None => {
                format!("Give the {noun}'s pods a label of their own, and add it to the Service's selector.")
            }
        };
        report.verdict = Verdict::pending(reason::FOREIGN_BACKEND, message).hint(hint);
    }
}
