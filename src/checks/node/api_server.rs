//! Whether a control-plane node's own API server is ready, where no static pod says so, as on k3s.
//! The kubeconfig may lead to any other, through a load balancer.
//!
//! An API server lists itself in the Service `kubernetes` once it is ready. It removes itself when it
//! is stopped, but after a crash it stays listed until the others notice.

use std::time::Duration;

use http::{Request, StatusCode, header};
use serde_json::Value;
use tokio::time::timeout;

use super::no_objection;
use super::node_info::NodeInfo;
use crate::checks::api::readiness;
use crate::cluster::{Fault, Look, Projection, Query, View};
use crate::net;
use health::object::kinds::{ENDPOINT_SLICE, NODE};
use health::object::{items, strings};
use health::verdict::{Verdict, reason};
use text::{bracketed, some_of};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
/// A listing lapses after 15 s, and each API server corrects the list every 10 s.
const LONGEST_STALE_LISTING: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
struct Slice {
    addresses: Vec<String>,
    port: Option<u16>,
}

impl Slice {
    fn of(slice: &Value) -> Self {
        let addresses =
            items(&slice["endpoints"]).iter().flat_map(|endpoint| strings(&endpoint["addresses"]));
        let port = slice["ports"][0]["port"].as_u64().and_then(|port| port.try_into().ok());
        Self { addresses: addresses.map(str::to_owned).collect(), port }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Listing {
    Listed,
    Missing,
    /// Some API server advertises an address that no node has, so it may be this one.
    Unclear,
}

/// What `/readyz` at the node's own address gave.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Direct {
    Ready,
    NotReady,
    /// It wants credentials.
    Listening,
    Refused,
    NoRoute,
}

pub async fn look(cx: &Look<'_>, node: &NodeInfo) -> Result<Verdict, Fault> {
    let query = Query::within(&ENDPOINT_SLICE, "default").named("kubernetes");
    let slices = match cx.view_if_allowed("api-server", &query, &Projection::new(Slice::of)).await? {
        Ok(slices) => slices,
        Err(unverified) => return Ok(no_objection().with_caveats([unverified])),
    };
    let listed = slices.first().map_or(&[][..], |slice| &slice.addresses);
    let own = listed.iter().find(|address| node.addresses.contains(address));
    if own.is_some() && listed.len() == 1 {
        return readiness(cx).await;
    }
    let listing = if own.is_some() { Listing::Listed } else { unlisted(cx, listed).await? };
    let direct = match own.or(node.addresses.first()).zip(slices.first().and_then(|slice| slice.port)) {
        Some((address, port)) => timeout(ANSWER_TIMEOUT, ask(address, port)).await.unwrap_or(Direct::NoRoute),
        None => Direct::NoRoute,
    };
    let verdict = judge(listing, direct, listed, cx.run_age());
    cx.again_in(Duration::from_millis(if verdict.is_ready() { 5000 } else { 500 }));
    Ok(verdict)
}

async fn unlisted(cx: &Look<'_>, listed: &[String]) -> Result<Listing, Fault> {
    let nodes = cx.view_if_allowed("nodes", &Query::all(&NODE), &NodeInfo::projection(cx)).await?;
    let is_of_a_node =
        |address| nodes.iter().flat_map(View::values).any(|node| node.addresses.contains(address));
    Ok(if !listed.is_empty() && listed.iter().all(is_of_a_node) {
        Listing::Missing
    } else {
        Listing::Unclear
    })
}

/// The address comes from the cluster, so the request carries no credentials.
async fn ask(address: &str, port: u16) -> Direct {
    let stream = match net::dial(address, port).await {
        Ok(stream) => stream,
        Err(error) if error.kind() == std::io::ErrorKind::ConnectionRefused => return Direct::Refused,
        Err(_) => return Direct::NoRoute,
    };
    let request = Request::get("/readyz").header(header::HOST, bracketed(address)).body(Vec::new());
    let (Ok(stream), Ok(request)) = (net::inspect(stream, address).await.outcome, request) else {
        return Direct::NoRoute;
    };
    match net::exchange(stream, request, async |response| response.status()).await {
        Ok(StatusCode::OK) => Direct::Ready,
        Ok(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Direct::Listening,
        Ok(code) if code.is_server_error() => Direct::NotReady,
        _ => Direct::NoRoute,
    }
}

fn judge(listing: Listing, direct: Direct, listed: &[String], waited: Duration) -> Verdict {
    let ready = Verdict::ready(reason::READY, "its API server is ready");
    let problem = match (listing, direct) {
        (_, Direct::Ready) | (Listing::Listed, Direct::Listening) => return ready,
        (_, Direct::NotReady) => "says that it is not ready".to_owned(),
        (Listing::Missing, _) => format!("is not among those that are ready ({})", some_of(listed, 5)),
        // What goes on refusing while it stays listed is a firewall, or another host with that address.
        (_, Direct::Refused) if waited < LONGEST_STALE_LISTING => "refuses connections".to_owned(),
        _ => return ready.unverified("api-server", "its own API server could not be asked from this host"),
    };
    Verdict::pending(reason::API_NOT_READY, format!("its own API server {problem}"))
        .hint("Read the log of the API server on that node, and etcd's.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::says;

    #[test]
    fn a_listing_or_an_answer_against_it_holds_and_no_route_is_unverified() {
        use {Direct::*, Listing::*};
        for (listing, direct, waited, expected, unverified) in [
            (Missing, Ready, 0, "ready", 0),
            (Listed, Listening, 0, "ready", 0),
            (Listed, NotReady, 60, "pending ApiNotReady: its own API server says", 0),
            (Missing, Listening, 60, "pending ApiNotReady: its own API server is not among", 0),
            (Missing, NoRoute, 60, "pending ApiNotReady", 0),
            (Listed, Refused, 10, "pending ApiNotReady: its own API server refuses", 0),
            (Listed, Refused, 60, "ready", 1),
            (Listed, NoRoute, 0, "ready", 1),
            (Unclear, Listening, 0, "ready", 1),
        ] {
            let verdict = judge(listing, direct, &["192.0.2.2".to_owned()], Duration::from_secs(waited));
            says(&verdict, expected);
            assert_eq!(verdict.unverified_links().len(), unverified, "{listing:?} {direct:?}");
        }
    }
}
