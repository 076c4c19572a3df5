//! Getting a backend's certificate, and being sure that it is the backend's.

use std::cell::Cell;
use std::time::Duration;

use futures::future::try_join;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::Probe;
use super::handshake::Handshake;
use crate::probe::{BackendReply, Failure, ProbeError, Route};

const DIAL_HEAD_START: Duration = Duration::from_millis(60);

impl Probe<'_> {
    /// A direct dial that shows a trusted certificate settles it. Otherwise a port-forward has the last word.
    /// Also tells whether the dial was refused.
    pub(super) async fn shake_hands(&self, proxy_took: Option<Duration>) -> (Handshake, bool) {
        let (is_open, is_refused) = (Cell::new(false), Cell::new(false));
        let over = async |route| {
            let mut connector = self.connector(route);
            // Giving up on a cluster that is merely busy would pass a certificate unseen.
            connector.timeout += proxy_took.unwrap_or_default() * 3;
            let handshake = async {
                let connection = connector.open().await;
                if route == Route::Direct {
                    is_open.set(connection.is_ok());
                    is_refused.set(matches!(connection, Err(ProbeError::Backend(Failure::Refused))));
                }
                self.shake_hands_over(connector, connection).await
            };
            if proxy_took.is_none() {
                return handshake.await;
            }
            // A dial may open to some other machine, but a forward that opens leads to the pod.
            let limit = connector.timeout * if route == Route::PortForward { 3 } else { 1 };
            let handshake = timeout(limit, handshake).await;
            handshake.unwrap_or_else(|_| Handshake::missed(route, connector.no_route("no answer")))
        };
        if self.target.address.pod.is_none() {
            return (over(Route::Direct).await, is_refused.get());
        }
        let dial_ended = Notify::new();
        // Whichever is conclusive ends both, as an `Err`.
        let direct = async {
            let handshake = over(Route::Direct).await;
            dial_ended.notify_one();
            if handshake.chain.as_ref().is_some_and(self.is_trusted) { Err(handshake) } else { Ok(handshake) }
        };
        let forwarded = async {
            // The loser of a race would leave a broken handshake in the server's log.
            if timeout(DIAL_HEAD_START, dial_ended.notified()).await.is_err() && is_open.get() {
                let _ = timeout(self.connector(Route::Direct).timeout, dial_ended.notified()).await;
            }
            let handshake = over(Route::PortForward).await;
            if handshake.chain.is_some() { Err(handshake) } else { Ok(handshake) }
        };
        let handshake = match try_join(direct, forwarded).await {
            Err(conclusive) => conclusive,
            Ok((direct, forwarded)) => direct.or(forwarded),
        };
        (handshake, is_refused.get())
    }

    /// From outside the cluster, a pod's address may belong to another machine.
    pub(super) async fn disown_a_stranger(&self, handshake: &mut Handshake, through_proxy: &BackendReply) {
        let has_another_name =
            handshake.chain.as_ref().is_some_and(|chain| !chain.covers(&self.target.server_name));
        let Some(call) =
            self.target.calls.first().filter(|_| handshake.route == Route::Direct && has_another_name)
        else {
            return;
        };
        let connector = self.connector(Route::Direct);
        let direct = timeout(connector.timeout, self.post(connector, &call.path, Vec::new())).await;
        if matches!(&direct, Ok(Ok(reply)) if !reply.resembles(through_proxy)) {
            *handshake =
                Handshake::missed(Route::Direct, connector.no_route("another machine answers there"));
        }
    }
}
