//! The API server's pod proxy: it reaches a backend from the API server's own place in the network.
//!
//! A reply may come from the backend, from the API server, or from a proxy in front of that.

use http::StatusCode;
use serde_json::Value;

use super::{Address, BackendReply, Failure, ProbeError, twice};
use crate::cluster::{Client, Reply, object_path};
use health::object::kinds::{POD, SERVICE};
use health::object::string;
use text::excerpt;

/// What to request for `path` on that backend. None if it is no pod.
pub fn url(scheme: &str, address: &Address, path: &str) -> Option<String> {
    let (kind, key, port) = match &address.proxied_as {
        Some((service, port)) => (SERVICE, service, *port),
        None => (POD, address.pod.as_ref()?, address.port),
    };
    let collection = object_path(&kind, Some(&key.namespace), None);
    Some(format!("{collection}/{scheme}:{}:{port}/proxy{path}", key.name))
}

/// Sends a request for a [`url`], with no time limit.
/// `is_the_backends` is asked about an error that the backend and the API server would word alike.
pub async fn send(
    client: &Client,
    request: http::Request<Vec<u8>>,
    is_the_backends: impl AsyncFn(&BackendReply) -> bool,
) -> Result<BackendReply, ProbeError> {
    twice(async || attempt(client, request.clone(), &is_the_backends).await).await
}

async fn attempt(
    client: &Client,
    request: http::Request<Vec<u8>>,
    is_the_backends: impl AsyncFn(&BackendReply) -> bool,
) -> Result<BackendReply, ProbeError> {
    let action = if request.method() == http::Method::POST { "create pods/proxy" } else { "get pods/proxy" };
    let response = client.send(request).await.map_err(ProbeError::Api)?;
    let is_intercepted = client.is_from_a_middlebox(&response);
    // The API server always says for how long; a bare 429 is the backend's own.
    let is_throttled = response.status() == StatusCode::TOO_MANY_REQUESTS
        && response.headers().contains_key(http::header::RETRY_AFTER);
    if is_intercepted || is_throttled {
        client.honour_retry_after(&response);
    }
    let received = BackendReply::read(response).await;
    let reply = Reply { code: received.code, body: received.body.clone().into_bytes() };
    let fault = || client.refusal(&reply, action);
    match reply.status().and_then(|status| origin(reply.code, &status)) {
        Some(Origin::Route(error)) => Err(error),
        Some(Origin::ApiOrBackend) if !is_intercepted && is_the_backends(&received).await => Ok(received),
        Some(Origin::ApiOrBackend) => Err(ProbeError::Api(fault())),
        Some(Origin::Admission) => Err(ProbeError::Guarded(fault())),
        None if is_intercepted || is_throttled => Err(ProbeError::Api(fault())),
        None => Ok(received),
    }
}

enum Origin {
    Route(ProbeError),
    ApiOrBackend,
    Admission,
}

/// None if the `Status` is the backend's own: some servers are built on the API server's libraries.
fn origin(code: StatusCode, status: &Value) -> Option<Origin> {
    let message = string(&status["message"]);
    let mentions = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let no_route = || Origin::Route(ProbeError::NoRoute(excerpt(message, 200)));
    if let Some((_, cause)) = message.split_once("error trying to reach service: ") {
        return Some(Origin::Route(dial_error(cause)));
    }
    match code.as_u16() {
        _ if mentions(&["denied the request", "denied request"]) => Some(no_route()),
        _ if mentions(&["failed calling webhook"]) => Some(Origin::Admission),
        403 if mentions(&["pods/proxy", "services/proxy"]) => Some(no_route()),
        400 if mentions(&["address not allowed", "host assigned"]) => Some(no_route()),
        503 if mentions(&["no endpoints available for service"]) => Some(no_route()),
        404 if status["details"]["kind"] == "pods" => Some(Origin::Route(Failure::Gone.into())),
        401 | 500.. => Some(Origin::ApiOrBackend),
        _ => None,
    }
}

/// Whether an error of Go's HTTP client is that of the proxy in `HTTPS_PROXY`.
/// Of a CONNECT that is turned down, Go gives only the words of the status.
pub fn is_from_https_proxy(cause: &str) -> bool {
    let statuses = (400..600).filter_map(|code| StatusCode::from_u16(code).ok()?.canonical_reason());
    cause.contains("proxyconnect")
        || cause.contains("socks connect")
        || statuses.chain(["Gateway Time-out"]).any(|words| cause.trim().eq_ignore_ascii_case(words))
}

/// What Go's error says of the backend.
fn dial_error(cause: &str) -> ProbeError {
    let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let cause = excerpt(cause, 200);
    if is_from_https_proxy(&cause) {
        return ProbeError::Diverted(cause);
    }
    if mentions(&["certificate required", "bad certificate"]) {
        return ProbeError::NeedsClientCertificate;
    }
    if mentions(&["unrecognized name"]) {
        return ProbeError::NoRoute("it insists on a server name, which the pod proxy does not send".into());
    }
    let failure = if mentions(&["proxy error", "dialing proxy", "dial unix", "No agent", "tunnel closed"]) {
        Failure::Tunnel(cause)
    } else if mentions(&["connection refused"]) {
        Failure::Refused
    } else if mentions(&["does not look like a TLS handshake", "HTTP response to HTTPS client"]) {
        Failure::Handshake("it does not speak TLS".to_owned())
    } else if mentions(&["TLS handshake timeout"]) {
        Failure::Silent
    } else if mentions(&["timeout", "timed out", "deadline exceeded", "no route to host", "unreachable"])
        || mentions(&["Address is not allowed"])
    {
        Failure::Unreachable(cause)
    } else if mentions(&["tls:", "x509:"]) {
        Failure::Handshake(cause)
    } else if mentions(&["dial"]) {
        Failure::Tunnel(cause)
    } else {
        Failure::Dropped(cause)
    };
    failure.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gos_errors_are_told_apart() {
        for (cause, expected) in [
            ("dial tcp 10.0.0.1:1: connect: connection refused", "Backend(Refused"),
            ("net/http: TLS handshake timeout", "Backend(Silent"),
            ("dial tcp 10.0.0.1:1: i/o timeout", "Backend(Unreachable"),
            ("Address is not allowed", "Backend(Unreachable"),
            ("proxy error from 127.0.0.1:6443 while dialing 10.0.0.1:1, code 502", "Backend(Tunnel"),
            ("dial unix /run/konnectivity.sock: connect: connection refused", "Backend(Tunnel"),
            ("No agent available", "Backend(Tunnel"),
            ("EOF", "Backend(Dropped"),
            ("proxyconnect tcp: dial tcp 10.0.0.9:3128: connect: connection refused", "Diverted"),
            ("Forbidden", "Diverted"),
            ("remote error: tls: certificate required", "NeedsClientCertificate"),
        ] {
            let error = format!("{:?}", dial_error(cause));
            assert!(error.starts_with(expected), "{cause}: {error}");
        }
    }
}
