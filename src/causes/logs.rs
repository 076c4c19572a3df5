//! The last lines of a container at fault. They are read once, when the run has ended.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use crate::cluster::{Client, object_path};
use health::object::kinds::POD;
use health::verdict::{Caveat, Culprit, Verdict};
use text::excerpt;

const MOST_LINES: usize = 200;
const MOST_BYTES: usize = 16 << 10;
/// The server's limit cuts off the end, which matters most, so it is only a safeguard.
const MOST_FETCHED: usize = 4 << 20;
/// Of the problems of one check.
const MOST_CONTAINERS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(2);

/// With no lines asked for, the hint says how to get them.
pub async fn attach_logs(client: &Client, verdicts: impl Iterator<Item = &mut Verdict>, lines: usize) {
    let lines = lines.min(MOST_LINES);
    let each = verdicts.filter(|verdict| !verdict.is_ready()).map(async |verdict| {
        let Some(problems) = &mut verdict.problems else {
            return attach(client, verdict, lines).await;
        };
        let parts = problems.listed.iter_mut().map(|part| &mut part.verdict);
        let at_fault = parts.filter(|part| part.culprit.is_some()).take(MOST_CONTAINERS);
        join_all(at_fault.map(|part| attach(client, part, lines))).await;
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
    if lines == 0 {
        verdict.hint += " Set `logs: 20` (--logs 20) to get the container's last lines here.";
        return;
    }
    // The container may have been restarted since it was judged.
    let either = async {
        match read(client, culprit, culprit.is_previous, lines).await {
            Ok(log) if !log.is_empty() => Ok(log),
            first => read(client, culprit, !culprit.is_previous, lines).await.or(first),
        }
    };
    culprit.log = Some(timeout(PATIENCE, either).await.unwrap_or_else(|_| Err("no answer".to_owned())));
    verdict.caveats.extend(verdict.unread_log().map(Caveat::Warning));
}

async fn read(
    client: &Client,
    culprit: &Culprit,
    previous: bool,
    lines: usize,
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
    Ok(tail(&String::from_utf8_lossy(&reply.body), lines))
}

fn tail(log: &str, lines: usize) -> Vec<String> {
    let end = &log[log.ceil_char_boundary(log.len().saturating_sub(MOST_BYTES))..];
    let all: Vec<&str> = end.lines().collect();
    all[all.len().saturating_sub(lines)..].iter().map(|&line| line.to_owned()).collect()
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
