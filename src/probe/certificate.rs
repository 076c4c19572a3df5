//! Getting a backend's certificate, and being sure that it is the backend's.

use std::time::Duration;

use futures::future::try_join;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::review::Answer;
use super::stream::Handshake;
use super::{Probe, Route};

const DIAL_HEAD_START: Duration = Duration::from_millis(60);

impl Probe<'_> {
    /// A direct dial that shows a trusted certificate settles it. Otherwise a port-forward has the last word.
    pub(super) async fn shake_hands(&self, proxy_took: Option<Duration>) -> Handshake {
        let over = async |route| {
            let mut line = self.line(route);
            let Some(proxy_took) = proxy_took else {
                return line.shake_hands().await;
            };
            // Giving up on a cluster that is merely busy would pass a certificate unseen.
            line.patience += proxy_took * 3;
            // A dial may open to some other machine, but a forward that opens leads to the pod.
            let limit = line.patience * if route == Route::PortForward { 3 } else { 1 };
            let handshake = timeout(limit, line.shake_hands()).await;
            handshake.unwrap_or_else(|_| Handshake::missed(route, line.no_route("no answer")))
        };
        if self.target.pod.is_none() {
            return over(Route::Direct).await;
        }
        let dial_ended = Notify::new();
        // Whichever is conclusive ends both, as an `Err`.
        let direct = async {
            let handshake = over(Route::Direct).await;
            dial_ended.notify_one();
            if handshake.chain.as_ref().is_some_and(self.is_trusted) { Err(handshake) } else { Ok(handshake) }
        };
        let forwarded = async {
            let _ = timeout(DIAL_HEAD_START, dial_ended.notified()).await;
            let handshake = over(Route::PortForward).await;
            if handshake.chain.is_some() { Err(handshake) } else { Ok(handshake) }
        };
        match try_join(direct, forwarded).await {
            Err(conclusive) => conclusive,
            Ok((direct, forwarded)) => direct.or(forwarded),
        }
    }

    /// From outside the cluster, a pod's address may belong to another machine.
    pub(super) async fn disown_a_stranger(&self, handshake: &mut Handshake, through_proxy: &Answer) {
        let has_another_name =
            handshake.chain.as_ref().is_some_and(|chain| !chain.covers(&self.target.server_name));
        let Some(call) =
            self.target.calls.first().filter(|_| handshake.route == Route::Direct && has_another_name)
        else {
            return;
        };
        let line = self.line(Route::Direct);
        let direct = timeout(line.patience, line.post(&call.path, Vec::new())).await;
        if matches!(&direct, Ok(Ok(answer)) if !answer.resembles(through_proxy)) {
            *handshake = Handshake::missed(Route::Direct, line.no_route("another machine answers there"));
        }
    }
}
