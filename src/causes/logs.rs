//! The last lines of a container at fault. They are read once, when the run has ended.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::timeout;

use crate::cluster::{Client, object_path};
use health::object::items;
use health::object::kinds::{Kind, POD, SECRET};
use health::verdict::{Caveat, Culprit, Verdict};
use text::secret::Secrets;
use text::{excerpt, without_ci_commands};

const MOST_LINES: usize = 200;
const MOST_BYTES: usize = 16 << 10;
/// The server's limit cuts off the end, which matters most, so it is only a safeguard.
const MOST_FETCHED: usize = 4 << 20;
/// Of the problems of one check.
const MOST_CONTAINERS: usize = 3;
/// What comes before a termination message.
const QUOTE: &str = ", saying \"";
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
    // A termination message may repeat what only a Secret knows.
    let secrets = match lines > 0 || verdict.message.contains(QUOTE) {
        true => timeout(READ_TIMEOUT, secrets_of(client, culprit)).await.ok().flatten(),
        false => None,
    };
    if let (Some(secrets), Some((ours, quoted))) = (&secrets, verdict.message.split_once(QUOTE)) {
        verdict.message = format!("{ours}{QUOTE}{}", secrets.hide(quoted));
    }
    if lines == 0 {
        let Culprit { namespace, pod, container, is_previous, .. } = &**culprit;
        let previous = if *is_previous { " --previous" } else { "" };
        let command = format!("kubectl logs -n {namespace} {pod} -c {container}{previous}");
        verdict.hint += &format!(" To read the log, run `{command}`, or set `logs: 20`.");
        return;
    }
    let Some(secrets) = secrets else {
        culprit.log = Some(Err("its pod could not be read, so its secrets cannot be hidden".to_owned()));
        return verdict.caveats.extend(verdict.unread_log().map(Caveat::Warning));
    };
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

/// Those in the pod's spec, and in the Secrets that it takes variables from, where the user may read them.
async fn secrets_of(client: &Client, culprit: &Culprit) -> Option<Secrets> {
    let get = async |kind: Kind, name: &str| {
        let reply = client.get(&object_path(&kind, Some(&culprit.namespace), Some(name))).await.ok()?;
        serde_json::from_slice::<Value>(&reply.body).ok().filter(|_| reply.code.is_success())
    };
    let pod = get(POD, &culprit.pod).await?;
    let containers = items(&pod["spec"]["containers"]).iter().chain(items(&pod["spec"]["initContainers"]));
    let sources = containers.flat_map(|container| {
        let variables = items(&container["env"]).iter().map(|each| &each["valueFrom"]["secretKeyRef"]);
        variables.chain(items(&container["envFrom"]).iter().map(|each| &each["secretRef"]))
    });
    let names: BTreeSet<_> = sources.filter_map(|source| source["name"].as_str()).collect();
    let mut secrets = Secrets::of(&pod);
    for secret in join_all(names.into_iter().map(|name| get(SECRET, name))).await.iter().flatten() {
        secrets.add_from(secret);
    }
    Some(secrets)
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
