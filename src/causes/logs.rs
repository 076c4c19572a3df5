//! The last words and log lines of a container at fault. They are read once, when the run has ended.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::timeout;

use crate::cluster::{Client, object_path};
use health::object::kinds::{POD, SECRET};
use health::object::{Object, items, string};
use health::rules::pod::container::{Container, containers};
use health::verdict::{Caveat, Culprit, Verdict};
use text::secret::{Secrets, WITHHELD};
use text::{excerpt, without_ci_commands};

const MOST_LINES: usize = 200;
const MOST_BYTES: usize = 16 << 10;
/// The server's limit cuts off the end, which matters most, so it is only a safeguard.
const MOST_FETCHED: usize = 4 << 20;
/// Of the problems of one check.
const MOST_CONTAINERS: usize = 3;
const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// With no lines asked for, the hint says how to get them.
pub async fn attach_logs(client: &Client, verdicts: impl Iterator<Item = &mut Verdict>, lines: usize) {
    let lines = lines.min(MOST_LINES);
    let each = verdicts.filter(|verdict| !verdict.is_ready()).map(async |verdict| {
        let Some(problems) = &mut verdict.problems else {
            return attach(client, verdict, lines).await;
        };
        let parts = problems.listed.iter_mut().map(|part| &mut part.verdict);
        let at_fault = parts.filter(|part| part.culprit.is_some()).take(MOST_CONTAINERS);
        let messages = at_fault.map(async |part| {
            let before = part.message.clone();
            attach(client, part, lines).await;
            (before, part.message.clone())
        });
        for (before, after) in join_all(messages).await {
            verdict.message = verdict.message.replace(&before, &after);
        }
        // The check speaks for its worst problem.
        if let Some(worst) = problems.listed.first().filter(|worst| worst.verdict.culprit.is_some()) {
            verdict.hint.clone_from(&worst.verdict.hint);
        }
        verdict.culprit = problems.listed.iter().find_map(|part| part.verdict.culprit.clone());
        verdict
            .caveats
            .extend(problems.listed.iter().flat_map(|part| part.verdict.unread_log()).map(Caveat::Warning));
    });
    join_all(each).await;
}

async fn attach(client: &Client, verdict: &mut Verdict, lines: usize) {
    let Some(culprit) = &mut verdict.culprit else { return };
    let mut secrets = Secrets::default();
    if (lines > 0 || verdict.message.contains(WITHHELD))
        && let Ok(Some(pod)) = timeout(READ_TIMEOUT, pod_of(client, culprit)).await
    {
        secrets.add_from(&pod);
        if timeout(READ_TIMEOUT, add_secrets_of(client, &pod, &mut secrets)).await == Ok(true) {
            let words = secrets.last_words(termination_message(&pod, &culprit.container));
            verdict.message = verdict.message.replacen(WITHHELD, &words, 1);
        }
    }
    if lines == 0 {
        let Culprit { namespace, pod, container, is_previous, .. } = &**culprit;
        let previous = if *is_previous { " --previous" } else { "" };
        let command = format!("kubectl logs -n {namespace} {pod} -c {container}{previous}");
        verdict.hint += &format!(" For its log, run `{command}`, or set `logs: 20`.");
        return;
    }
    // The container may have been restarted since it was judged.
    let either = async {
        match read(client, culprit, culprit.is_previous, lines, &secrets).await {
            Ok(log) if !log.is_empty() => Ok(log),
            first => read(client, culprit, !culprit.is_previous, lines, &secrets).await.or(first),
        }
    };
    culprit.log = Some(timeout(READ_TIMEOUT, either).await.unwrap_or_else(|_| Err("no answer".to_owned())));
    verdict.caveats.extend(verdict.unread_log().map(Caveat::Warning));
}

async fn read(
    client: &Client,
    culprit: &Culprit,
    previous: bool,
    lines: usize,
    secrets: &Secrets,
) -> Result<Vec<String>, String> {
    let pod = object_path(&POD, Some(&culprit.namespace), Some(&culprit.pod));
    let container = &culprit.container;
    let url = format!(
        "{pod}/log?container={container}&previous={previous}&tailLines={lines}&limitBytes={MOST_FETCHED}"
    );
    let reply = client.get(&url).await.map_err(|fault| fault.message)?;
    // The kubelet says this with a 200.
    if !reply.code.is_success() || reply.body.starts_with(b"unable to retrieve container logs") {
        return Err(excerpt(&reply.text(), 300));
    }
    Ok(tail(&secrets.hide(&String::from_utf8_lossy(&reply.body)), lines))
}

/// What does not exist, such as an optional Secret, comes as the API server's `Status`.
async fn get(client: &Client, url: &str) -> Option<Value> {
    let reply = client.get(url).await.ok().filter(|reply| reply.code.is_success() || reply.code == 404)?;
    serde_json::from_slice(&reply.body).ok()
}

/// By a list, which is the right that checks have.
async fn pod_of(client: &Client, culprit: &Culprit) -> Option<Value> {
    let pods = object_path(&POD, Some(&culprit.namespace), None);
    let list = get(client, &format!("{pods}?fieldSelector=metadata.name%3D{}", culprit.pod)).await?;
    list["items"].get(0).cloned()
}

/// The Secrets that the pod's containers use. Tells whether all of them could be read.
async fn add_secrets_of(client: &Client, pod: &Value, secrets: &mut Secrets) -> bool {
    let names: BTreeSet<_> = containers(Object(pod)).flat_map(Container::secrets).collect();
    let namespace = pod["metadata"]["namespace"].as_str();
    let read = async |name| get(client, &object_path(&SECRET, namespace, Some(name))).await;
    let found = join_all(names.into_iter().map(read)).await;
    found.iter().flatten().for_each(|secret| secrets.add_from(secret));
    found.iter().all(Option::is_some)
}

fn termination_message<'a>(pod: &'a Value, container: &str) -> &'a str {
    let statuses = ["containerStatuses", "initContainerStatuses"].map(|list| items(&pod["status"][list]));
    let status = statuses.into_iter().flatten().find(|status| status["name"] == container);
    let runs = status.into_iter().flat_map(|status| [&status["state"], &status["lastState"]]);
    runs.map(|run| string(&run["terminated"]["message"])).find(|said| !said.is_empty()).unwrap_or_default()
}

fn tail(log: &str, lines: usize) -> Vec<String> {
    let end = &log[log.ceil_char_boundary(log.len().saturating_sub(MOST_BYTES))..];
    let all: Vec<&str> = end.lines().collect();
    all[all.len().saturating_sub(lines)..].iter().map(|line| without_ci_commands(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_log_is_kept() {
        assert_eq!(tail("a\nb\nc\n", 2), ["b", "c"]);
        let kept = tail(&format!("{}\nlast words\n", "é".repeat(MOST_BYTES)), 10);
        assert_eq!(kept[1], "last words");
        assert!((MOST_BYTES - 4..=MOST_BYTES).contains(&kept.concat().len()));
    }
}
