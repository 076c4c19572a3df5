//! `api`: the API server reports itself ready, and has the version that was asked for.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::join;
use serde::Deserialize;

use super::Check;
use crate::cluster::{Client, Fault, FaultClass, Look, Reply};
use crate::options::checks::api::Version;
use health::verdict::{Verdict, reason};
use text::{excerpt, some_of};

/// Neither answer can be watched.
const RETRY: Duration = Duration::from_millis(500);
const RECHECK: Duration = Duration::from_secs(5);

pub struct Api {
    pub version: Option<Version>,
}

#[async_trait(?Send)]
impl Check for Api {
    fn target(&self) -> String {
        "server".to_owned()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let (readiness, version) = join(readiness(cx), version(cx.client())).await;
        Ok(match (readiness?, version) {
            (verdict, Ok(actual)) => self.with_version(cx, verdict, &actual).detail("version", actual),
            (verdict, Err(_)) if !verdict.is_ready() => verdict,
            (verdict, Err(fault))
                if self.version.is_none()
                    && matches!(fault.class, FaultClass::Forbidden | FaultClass::NotServed) =>
            {
                verdict.unverified("version", format!("its version could not be read: {}", fault.message))
            }
            (_, Err(fault)) => return Err(fault),
        })
    }
}

impl Api {
    fn with_version(&self, cx: &Look, verdict: Verdict, actual: &str) -> Verdict {
        match &self.version {
            Some(wanted) if verdict.is_ready() && !wanted.matches(actual) => {
                cx.again_in(RETRY);
                let message = format!("the API server has version {actual}, not {wanted}");
                Verdict::pending(reason::VERSION_MISMATCH, message).hint(
                    "Check that the upgrade has restarted it. \
                     Behind a load balancer, set `host` to the server that was upgraded.",
                )
            }
            _ => verdict,
        }
    }
}

pub(super) async fn readiness(cx: &Look<'_>) -> Result<Verdict, Fault> {
    const ACTION: &str = "get /readyz";
    let client = cx.client();
    let reply = client.get("/readyz?verbose").await?;
    let verdict = judge(&reply).ok_or_else(|| match reply.code.is_success() {
        true => client.garbled(ACTION),
        false => client.refusal(&reply, ACTION),
    })?;
    cx.again_in(if verdict.is_ready() { RECHECK } else { RETRY });
    Ok(verdict)
}

async fn version(client: &Client) -> Result<String, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Info {
        git_version: String,
    }
    let info: Info = client.decode(&client.get("/version").await?, "get /version")?;
    Ok(excerpt(&info.git_version, 100))
}

/// None if the answer is not the API server's own report: a login page also says 200.
fn judge(reply: &Reply) -> Option<Verdict> {
    let text = reply.text();
    let last_line = text.lines().last()?.trim();
    if reply.code.is_success() && (last_line == "ok" || last_line.ends_with("check passed")) {
        return Some(Verdict::ready(reason::READY, "the API server reports itself ready"));
    }
    let failing: Vec<_> =
        text.split("[-]").skip(1).filter_map(|rest| rest.split_whitespace().next()).collect();
    (!failing.is_empty()).then(|| {
        Verdict::pending(
            reason::API_NOT_READY,
            format!("the API server's own checks fail: {}", some_of(&failing, 5)),
        )
        .hint("Read the API server's log, and etcd's if that is among them.")
        .detail("failing", failing)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(code: u16, body: &str) -> Option<Verdict> {
        judge(&Reply { code: code.try_into().unwrap(), body: body.into() })
    }

    #[test]
    fn only_the_servers_own_report_is_a_verdict() {
        assert!(verdict(200, "[+]ping ok\nreadyz check passed\n").unwrap().is_ready());
        let failing =
            verdict(500, "[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed\n").unwrap();
        assert_eq!(failing.message, "the API server's own checks fail: etcd");
        assert_eq!(verdict(200, "<html>Sign in</html>"), None);
        assert_eq!(verdict(503, "no upstream"), None);
    }
}
