//! Where this host stands in the cluster's network, and so what its own dials prove.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::cluster::{Look, Projection, Query};
use crate::net::{close, inspect};
use health::object::kinds::SERVICE;
use health::object::string;

const DIAL_TIMEOUT: Duration = Duration::from_millis(280);

pub fn is_own_address(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| UdpSocket::bind((ip, 0)).is_ok())
}

/// Whether this host is the node with that address, or another one.
pub async fn is_node(cx: &Look<'_>, node_address: &str) -> bool {
    is_own_address(node_address) || routes_services(cx).await == Some(true)
}

/// Whether the Service `kubernetes`, which always works, works from here. None if we may not read it.
pub async fn routes_services(cx: &Look<'_>) -> Option<bool> {
    let address = Projection::filtering(|service| {
        let port = service["spec"]["ports"][0]["port"].as_u64()?.try_into().ok()?;
        Some(SocketAddr::new(string(&service["spec"]["clusterIP"]).parse().ok()?, port))
    });
    let query = Query::within(&SERVICE, "default").named("kubernetes");
    let address = *cx.view(&query, &address).await.ok()?.first()?;
    let Ok(Ok(stream)) = timeout(DIAL_TIMEOUT, TcpStream::connect(address)).await else {
        return Some(false);
    };
    // Only so that the API server logs no broken handshake.
    if let Ok(Ok(stream)) =
        timeout(DIAL_TIMEOUT, inspect(stream, "kubernetes")).await.map(|seen| seen.outcome)
    {
        close(stream).await;
    }
    Some(true)
}
