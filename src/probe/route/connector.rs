//! Our own connection to a backend, dialled or port-forwarded.

use std::io::ErrorKind;
use std::time::Duration;

use futures::future::{Fuse, FutureExt, LocalBoxFuture};
use k8s_openapi::api::core::v1::Pod;
use tokio::time::timeout;

use super::{Address, Failure, ProbeError, Route, twice};
use crate::client::TransportError;
use crate::cluster::{Client, Key};
use crate::net::{self, Stream};
use text::excerpt;

/// With the round trips that it takes, this bounds what a missing route costs.
const OPEN_TIMEOUT: Duration = Duration::from_millis(700);
/// A port-forward's error follows the end of its data closely.
const FORWARD_ERROR_DELAY: Duration = Duration::from_millis(200);

pub struct BackendConnection {
    pub stream: Box<dyn Stream>,
    /// What the kubelet has to say if a port-forward breaks.
    forward_error: Fuse<LocalBoxFuture<'static, Option<String>>>,
}

/// One of our own ways to one backend.
#[derive(Clone, Copy)]
pub struct Connector<'a> {
    client: &'a Client,
    address: &'a Address,
    pub route: Route,
    /// A route that takes longer than this to open is one that we do not have.
    pub timeout: Duration,
}

impl<'a> Connector<'a> {
    pub fn new(client: &'a Client, address: &'a Address, route: Route) -> Self {
        let congestion = client.latest_round_trip().min(OPEN_TIMEOUT);
        Self { client, address, route, timeout: OPEN_TIMEOUT + (client.round_trip() * 8).max(congestion * 5) }
    }

    pub async fn open(self) -> Result<BackendConnection, ProbeError> {
        let opening = async {
            match (&self.address.pod, self.route) {
                (Some(pod), Route::PortForward) => twice(async || self.forward(pod).await).await,
                _ => self.dial().await,
            }
        };
        timeout(self.timeout, opening).await.unwrap_or_else(|_| Err(self.no_route("no answer")))
    }

    /// Does `work` over a connection. A port-forward opens even when nothing listens, so if
    /// `has_met_nobody` holds of the result, the kubelet's error is waited for.
    pub async fn run<T>(
        self,
        BackendConnection { stream, mut forward_error }: BackendConnection,
        work: impl AsyncFnOnce(Box<dyn Stream>) -> T,
        has_met_nobody: impl FnOnce(&T) -> bool,
    ) -> Result<T, ProbeError> {
        let result = tokio::select! {
            biased;
            result = work(stream) => result,
            Some(error) = &mut forward_error => return Err(self.forward_broke(&error)),
        };
        if self.route == Route::PortForward
            && has_met_nobody(&result)
            && let Ok(Some(error)) = timeout(FORWARD_ERROR_DELAY, forward_error).await
        {
            return Err(self.forward_broke(&error));
        }
        Ok(result)
    }

    pub fn no_route(self, cause: &str) -> ProbeError {
        let cause = excerpt(cause.split(" (os error").next().unwrap_or(cause), 200);
        ProbeError::NoRoute(match self.route {
            Route::PortForward => format!("port-forward: {cause}"),
            _ => format!("dialling {} from this host: {cause}", self.address),
        })
    }

    /// A refusal here is one of the pod's localhost, where a healthy server need not listen.
    pub fn forward_broke(self, error: &str) -> ProbeError {
        if error.to_lowercase().contains("connection refused") {
            return Failure::Refused.into();
        }
        self.no_route(error)
    }

    async fn dial(self) -> Result<BackendConnection, ProbeError> {
        match net::dial(&self.address.host, self.address.port).await {
            Ok(stream) => {
                Ok(BackendConnection { stream: Box::new(stream), forward_error: Fuse::terminated() })
            }
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => Err(Failure::Refused.into()),
            Err(error) => Err(self.no_route(&error.to_string())),
        }
    }

    async fn forward(self, pod: &Key) -> Result<BackendConnection, ProbeError> {
        let port = self.address.port;
        self.client.wait_out_retry_after().await;
        let pods = kube::Api::<Pod>::namespaced(self.client.kube(), &pod.namespace);
        let mut forwarder = pods.portforward(&pod.name, &[port]).await.map_err(|error| match error {
            kube::Error::Api(status) => self.no_route(&status.message),
            other => self.no_route(&TransportError::of(&other).to_string()),
        })?;
        let stream = forwarder.take_stream(port).ok_or_else(|| self.no_route("no stream"))?;
        let error =
            forwarder.take_error(port).map_or_else(Fuse::terminated, |error| error.boxed_local().fuse());
        Ok(BackendConnection { stream: Box::new(stream), forward_error: error })
    }
}
