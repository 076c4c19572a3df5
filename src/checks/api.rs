//! `api`: the API server reports itself ready.

use std::time::Duration;

use async_trait::async_trait;

use super::Check;
use crate::cluster::{Fault, Look, Reply};
use health::verdict::{Verdict, reason};
use text::some_of;

const ACTION: &str = "get /readyz";

pub struct Api;

#[async_trait(?Send)]
impl Check for Api {
    fn target(&self) -> String {
        "server".to_owned()
    }

    async fn look(&self, cx: &Look) -> Result<Verdict, Fault> {
        let client = cx.client();
        let reply = client.get("/readyz?verbose").await?;
        let verdict = judge(&reply).ok_or_else(|| match reply.code.is_success() {
            true => client.garbled(ACTION),
            false => client.refusal(&reply, ACTION),
        })?;
        cx.again_in(Duration::from_millis(if verdict.is_ready() { 5000 } else { 500 }));
        Ok(verdict)
    }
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
